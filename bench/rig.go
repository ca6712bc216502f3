package main

import (
	"os/exec"
	"strings"
	"sync"

	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/ibsim"
)

// A rig is a simulator of the trial's fabric. It runs programs on the hosts, and reads the devices.
type rig struct {
	*testkit.Lab
	t *trial
}

// ibsimHosts is the most that ibsim loads in reasonable time, which grows with the square of the size.
const ibsimHosts = 20000

// startRig runs ibsim, or heddle sim serve on a fabric that is too large for it.
func startRig(t *trial) rig {
	if len(t.hosts) > ibsimHosts {
		return startServe(t)
	}
	return startIBSim(t)
}

func startIBSim(t *trial) rig { return rig{testkit.StartIBSim(t, t.topologyFile(t)), t} }

// startServe lifts the limit on VL15 buffers, as ibsim has none.
func startServe(t *trial) rig {
	return rig{testkit.StartServe(t, t.topologyFile(t), "--vl15-buffers", "0"), t}
}

// dial attaches to a host over ibsim's protocol.
func (r rig) dial(host int) mad.Port {
	port, err := ibsim.Open(ibsim.Options{Socket: r.Name, Host: r.t.hostName(host)})
	check(r.t, err)
	return port
}

var preloadLibrary = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("ibsim-run", "printenv", "LD_PRELOAD").Output()
})

// stockCommand is Lab.Command without the shell of ibsim-run, which would count against the peer.
func (r rig) stockCommand(host, program string, args ...string) *exec.Cmd {
	testkit.Need(r.t, "ibsim-run")
	library, err := preloadLibrary()
	check(r.t, err)
	cmd := exec.Command(testkit.Need(r.t, program), args...)
	cmd.Env = append(r.Env(host), "LD_PRELOAD="+strings.TrimSpace(string(library)))
	return cmd
}
