package main

import (
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// measureWatch measures both sides in heddle's trial, beside one manager.
func measureWatch(t *trial) {
	if t.side != heddle {
		return
	}
	const besideTools = "--once, beside three tools"
	lab := startRig(t)
	m := lab.bringUp(launch{side: heddle, flags: []string{"--no-perfmgr-poll"}})
	managerPeak := m.peakMemory()

	once := exec.Command(testkit.Heddle(t), "watch", "--once", "--transport", "ibsim", "-F", os.DevNull)
	once.Env = lab.Env(t.hostName(1))
	took, peak := readAll(t, once)
	t.record(besideTools, seconds, took)
	t.record("peak memory, beside the manager's", bytesUsed, peak)
	if !t.hasPeer {
		return
	}
	t.peerName = "heddle sm"
	t.recordFor(peer, "peak memory, beside the manager's", bytesUsed, managerPeak)

	together := 0.0
	for _, tool := range []string{"ibnetdiscover", "dump_fts", queryErrors} {
		args := strings.Fields(tool)
		together += complete(t, lab.stockCommand(t.hostName(1), args[0], args[1:]...))
	}
	t.peerName = "ibnetdiscover, dump_fts, ibqueryerrors"
	t.recordFor(peer, besideTools, seconds, together)
	m.Stop()
	lab.Kill()
	besideIBDiagnet(t)
}

// readAll returns the seconds that a heddle watch --once took, and its peak memory.
func readAll(t testkit.T, once *exec.Cmd) (took, peak float64) {
	once.Env = append(once.Env, "OSM_CACHE_DIR="+t.TempDir())
	p, peak := startAndWeigh(t, once)
	took = finish(t, p)
	if !strings.Contains(p.Output(), "(counters were read") {
		t.Fatalf("heddle watch has read no counters:\n%s", p.Output())
	}
	return took, peak
}

// ibdiagnetPatience is far less than it needs on a large fabric.
const ibdiagnetPatience = time.Minute

// besideIBDiagnet runs both under heddle sim exec, since it does not start on ibsim.
func besideIBDiagnet(t *trial) {
	const name = "--once, beside ibdiagnet"
	testkit.Need(t, "ibdiagnet")
	lab := startServe(t)
	lab.bringUp(launch{side: heddle, flags: []string{"--no-perfmgr-poll"}})
	took, _ := readAll(t, lab.Exec(t.hostName(1), testkit.Heddle(t), "watch", "--once", "-F", os.DevNull))
	t.record(name, seconds, took)

	t.peerName = "ibdiagnet -r"
	p := testkit.Start(t, lab.Exec(t.hostName(1), "ibdiagnet", "-r", "-o", t.TempDir()))
	testkit.Eventually(t, "end of ibdiagnet", func() bool { return p.Exited() || time.Since(p.Started) > ibdiagnetPatience })
	switch {
	case !p.Exited():
		t.peerName += ", stopped unfinished"
		p.Kill()
	case !strings.Contains(p.Output(), "Checking credit loops"): // its exit status says nothing, since it crashes as it ends
		t.Fatalf("ibdiagnet has not got as far as the routes")
	}
	t.recordFor(peer, name, seconds, p.Ended.Sub(p.Started).Seconds())
}
