package main

import (
	"os/exec"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// measureRoute has no run of its own for the peer: OpenSM can only route a
// topology file by bringing it up on ibsim.
func measureRoute(t *trial) {
	if t.side != heddle {
		return
	}
	recordCommand(t, exec.Command(testkit.Heddle(t), "route", t.topologyFile(t)))
	if up := t.results.figure("up", t.spec, "time"); up.median(peer) != nil {
		t.peerName = up.peerName + " on ibsim"
		t.recordFor(peer, "time", seconds, *up.median(peer))
	}
}

func measureSimulate(t *trial) {
	if t.side == heddle {
		recordCommand(t, exec.Command(testkit.Heddle(t), "sm", "--once", "--simulate", t.topologyFile(t)))
	}
}

// completeAndRecord records a command's time, processor time and peak memory.
func recordCommand(t *trial, cmd *exec.Cmd) {
	p, peak := startAndWeigh(t, cmd)
	t.record("time", seconds, finish(t, p))
	t.record("CPU", seconds, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	t.record("peak memory", bytesUsed, peak)
}
