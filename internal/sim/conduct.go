package sim

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Conduct is what a device's SMA does with one attribute. It outlasts a reboot.
type Conduct uint8

// The conducts.
const (
	Obeys    Conduct = iota
	Refuses          // a Set changes nothing, and is answered with an error
	Discards         // a Set changes nothing, and is answered as a Get is
	Ignores          // neither a Get nor a Set is answered
)

func (c Conduct) String() string { return [...]string{"obeys", "refuses", "discards", "ignores"}[c] }

// An sma is the habits of a device's subnet management agent.
type sma struct {
	conduct map[iba.AttributeID]Conduct
	service time.Duration
	idleAt  time.Time // when it has served all that waits
	waiting int
	boots   int

	quirks      *Quirks
	vendor      *Vendor
	mostWaiting int
	unlocked    bool           // see LocksSpeeds
	unreset     map[uint8]bool // see NeedsReset
}

// takes is how long the agent needs for a request.
func (a *sma) takes(h *iba.Header) time.Duration {
	if a.quirks != nil && h.Method == iba.MethodSet && h.Attribute == iba.AttrPortInfo && uint8(h.Modifier) == 0 {
		return max(a.service, a.quirks.Port0Time)
	}
	return a.service
}

// SetConduct decides how a node treats the SMPs of one attribute.
func (n *Network) SetConduct(node fabric.NodeIndex, attribute iba.AttributeID, conduct Conduct) {
	n.editDevice(node, func(d *device) {
		if d.sma.conduct == nil {
			d.sma.conduct = map[iba.AttributeID]Conduct{}
		}
		d.sma.conduct[attribute] = conduct
	})
}

// SetServiceTime replaces the ServiceTime of the options for one node.
func (n *Network) SetServiceTime(node fabric.NodeIndex, each time.Duration) {
	n.editDevice(node, func(d *device) { d.sma.service = each })
}

// serveSlowly has an SMP take effect, and be answered, once its device has got through those before it.
func (n *Network) serveSlowly(in *port, f *flight, h iba.Header) {
	a := &in.device.sma
	if a.waiting == n.opts.VL15Buffers {
		n.overflow(in)
		n.lose(f)
		return
	}
	wait := max(a.idleAt.Sub(n.now), 0) + a.takes(&h)
	a.idleAt, a.waiting = n.now.Add(wait), a.waiting+1
	a.mostWaiting = max(a.mostWaiting, a.waiting)
	f, boots := f.clone(), a.boots
	n.after(wait, func() {
		a.waiting--
		if a.boots != boots || in.device.silent {
			n.lose(f)
			return
		}
		f.at = max(f.at, n.clock)
		n.execute(in, f, &h)
	})
}
