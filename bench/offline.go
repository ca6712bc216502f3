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
	t.completeAndRecord(exec.Command(testkit.Heddle(t), "route", t.topologyFile()))
	if up := t.results.figure("up", t.spec, "time"); up.median(peer) != nil {
		t.peerName = up.peerName + " on ibsim"
		t.recordFor(peer, "time", seconds, *up.median(peer))
	}
}

func measureSimulate(t *trial) {
	if t.side == heddle {
		t.completeAndRecord(exec.Command(testkit.Heddle(t), "sm", "--once", "--simulate", t.topologyFile()))
	}
}
