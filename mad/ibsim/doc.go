// Package ibsim is a [mad.Port] on the ibsim simulator, spoken natively over its
// sockets, with no preload library. ibsim carries single MADs only, so a longer
// message is cut to its first 256 bytes, and it knows no SL, P_Key or GRH.
package ibsim

// Options say where to attach.
type Options struct {
	Socket string // the simulator's name; by default $IBSIM_SOCKNAME, or else "sim"
	Host   string // a node's name or description; by default $SIM_HOST, or else the first node
}
