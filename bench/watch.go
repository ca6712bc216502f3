package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// measureWatch measures both sides in heddle's trial, beside one manager.
func measureWatch(t *trial) {
	if t.side != heddle {
		return
	}
	const beside3, besideIBDiagnet = "--once, beside three tools", "--once, beside ibdiagnet"
	lab := t.startLab()
	m := t.bringUp(lab, launch{side: heddle, flags: []string{"--no-perfmgr-poll"}})
	managerPeak := m.peakMemory()

	once := exec.Command(testkit.Heddle(t), "watch", "--once", "--transport", "ibsim", "-F", os.DevNull)
	once.Env = append(lab.Env(t.hostName(1)), "OSM_CACHE_DIR="+t.TempDir())
	p, peak := t.startAndWeigh(once)
	took := t.finish(p)
	if !strings.Contains(p.Output(), "(counters were read") {
		t.Fatalf("heddle watch has read no counters:\n%s", p.Output())
	}
	t.record(beside3, seconds, took)
	t.record("peak memory, beside the manager's", bytesUsed, peak)
	if !t.hasPeer {
		return
	}
	t.peerName = "heddle sm"
	t.recordFor(peer, "peak memory, beside the manager's", bytesUsed, managerPeak)

	together := 0.0
	for _, tool := range []string{"ibnetdiscover", "dump_fts", "ibqueryerrors"} {
		together += t.complete(t.stockCommand(lab, t.hostName(1), tool))
	}
	t.peerName = "ibnetdiscover, dump_fts, ibqueryerrors"
	t.recordFor(peer, beside3, seconds, together)

	t.record(besideIBDiagnet, seconds, took)
	t.peerName = "ibdiagnet -r"
	t.recordFor(peer, besideIBDiagnet, seconds, t.ibdiagnet(lab))
}

// ibdiagnet returns the seconds that it takes, or after which it is stopped.
func (t *trial) ibdiagnet(lab *testkit.Lab) float64 {
	dir := t.TempDir()
	p := testkit.Start(t, t.stockCommand(lab, t.hostName(1), "ibdiagnet", "-r", "-o", dir))
	for time.Since(p.Started) < testkit.Patience && !p.Exited() {
		time.Sleep(10 * time.Millisecond)
	}
	if !p.Exited() {
		t.peerName += ", stopped unfinished"
		return testkit.Patience.Seconds()
	}
	// Its exit status says nothing, since it may crash as it ends.
	if log, _ := os.ReadFile(filepath.Join(dir, "ibdiagnet.log")); !strings.Contains(string(log)+p.Output(), "credit loop") {
		t.Skipf("ibdiagnet has not got as far as the routes: %.300s", p.Output()[max(0, len(p.Output())-300):])
	}
	return p.Ended.Sub(p.Started).Seconds()
}
