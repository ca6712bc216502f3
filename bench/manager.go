package main

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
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

func (r rig) startManager(l launch) *manager {
	program, args := testkit.Heddle(r.t), []string{"sm"}
	if l.side == peer {
		if l.engine == "" {
			l.engine = r.t.bestEngine()
		}
		r.t.peerName = "OpenSM -R " + l.engine
		// -d2 has it write each line of its log at once.
		program, args = "opensm", []string{"-F", cmp.Or(l.options, os.DevNull), "-d2", "-R", l.engine, "--maxsmps", "64", "-A"}
	}
	args = slices.Concat(args, l.flags)
	var cmd *exec.Cmd
	switch host := r.t.hostName(l.host); {
	case l.transport == overUmad:
		cmd = r.Exec(host, program, args...)
	case l.side == peer:
		cmd = r.stockCommand(host, program, args...)
	default:
		cmd = exec.Command(program, append(args, "--transport", "ibsim")...)
		cmd.Env = r.Env(host)
	}
	p := r.StartManager(cmd)
	return &manager{p, newMeter(r.t, p)}
}

// bringUp returns a manager that has brought the subnet up and come to rest.
func (r rig) bringUp(l launch) *manager {
	m := r.startManager(l)
	m.WaitFor("SUBNET UP")
	if l.transport == overUmad {
		m.meter = m.child()
	}
	m.awaitRest(briefLull)
	return m
}
