package main

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A transport is a manager's way to the simulator.
type transport int

const (
	overIBSim transport = iota
	overUmad
)

// briefLull is longer than any pause that a manager makes in the middle of a job.
const briefLull = 200 * time.Millisecond

// A launch says how to run a manager. heddle keeps its defaults, and OpenSM gets its fastest settings.
type launch struct {
	side      side
	host      int
	transport transport
	engine    string   // OpenSM's, if not the best for the fabric
	options   string   // OpenSM's file of them, if any
	flags     []string // for both
}

// A manager is heddle sm or OpenSM, running.
type manager struct {
	*testkit.Process
	meter
}

func (t *trial) startManager(lab *testkit.Lab, l launch) *manager {
	program, args := testkit.Heddle(t), []string{"sm"}
	if l.side == peer {
		if l.engine == "" {
			l.engine = t.bestEngine()
		}
		t.peerName = "OpenSM -R " + l.engine
		// -d2 has it write each line of its log at once.
		program, args = "opensm", []string{"-F", cmp.Or(l.options, os.DevNull), "-d2", "-R", l.engine, "--maxsmps", "64", "-A"}
	}
	args = slices.Concat(args, l.flags)
	var cmd *exec.Cmd
	switch host := t.hostName(l.host); {
	case l.transport == overUmad:
		cmd = lab.Exec(host, program, args...)
	case l.side == peer:
		cmd = t.stockCommand(lab, host, program, args...)
	default:
		cmd = exec.Command(program, append(args, "--transport", "ibsim")...)
		cmd.Env = lab.Env(host)
	}
	p := lab.StartManager(cmd)
	return &manager{p, t.meter(p)}
}

// bringUp returns a manager that has brought the subnet up and come to rest.
func (t *trial) bringUp(lab *testkit.Lab, l launch) *manager {
	m := t.startManager(lab, l)
	m.WaitFor("SUBNET UP")
	if l.transport == overUmad {
		m.meter = m.child()
	}
	m.awaitRest(briefLull)
	return m
}

var preloadLibrary = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("ibsim-run", "printenv", "LD_PRELOAD").Output()
})

// stockCommand is Lab.Command without the shell of ibsim-run, which would count against the peer.
func (t *trial) stockCommand(lab *testkit.Lab, host, program string, args ...string) *exec.Cmd {
	testkit.Need(t, "ibsim-run")
	library, err := preloadLibrary()
	t.check(err)
	cmd := exec.Command(testkit.Need(t, program), args...)
	cmd.Env = append(lab.Env(host), "LD_PRELOAD="+strings.TrimSpace(string(library)))
	return cmd
}
