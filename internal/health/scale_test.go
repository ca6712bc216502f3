package health_test

import (
	"cmp"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
)

// large returns the fabric that HEDDLE_TEST_CABLES names, or else one that is quick.
func large(quick string) string { return cmp.Or(os.Getenv("HEDDLE_TEST_CABLES"), quick) }

func TestADayOfHealthyNoiseGivesNoFinding(t *testing.T) {
	onFabric(t, large("fattree2:8,speed=NDR"), sim.Options{}, func(t *testing.T, r *rig) {
		for i, n := range r.Plan.Switches() {
			if i%4 == 0 {
				r.Hardware.SetManner(i, sim.WholeDBm)
			}
			if n.Ports[2].Peer.Valid() {
				r.console(`Swap "%s"[2] copper`, n.Label)
			}
		}
		r.watch()
		for range 24 * time.Hour / interval {
			r.readings(1)
			r.wantFindings()
		}
		for _, c := range r.cables() {
			if c.Status != "ok" {
				t.Fatalf("%+v", c)
			}
		}
		equal(t, "the log", r.log.String(), "")
	})
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// ft3888Ports is how many cabled ports 3,888 hosts have in three levels.
const ft3888Ports = 23328

func TestAReadingIsQuickAndSmall(t *testing.T) {
	onFabric(t, large("fattree2:36,speed=NDR"), sim.Options{}, func(t *testing.T, r *rig) {
		for i := range r.Plan.Present() {
			r.Defects.SetServiceTime(i, time.Millisecond)
		}
		r.watch()
		r.readings(1)
		first := r.Monitor.Stats().Took
		r.readings(1)
		ports := 2 * len(r.cables())
		equal(t, "the last device", r.inventory()[0].Status, "ok")
		later, with := r.Monitor.Stats().Took, liveHeap()
		r.stop()
		r.Monitor, r.memory = nil, nil
		held := with - liveHeap()
		t.Logf("%d ports: the first reading took %v and the next %v; they hold %.1f MiB, %d bytes a port", ports, first, later, float64(held)/(1<<20), held/ports)
		if first > time.Minute*time.Duration(ports)/ft3888Ports || held/ports > 440 || held/ports < 100 {
			t.Error("that is too much, or was not measured")
		}
	})
}

// repairs returns how long it takes to repair a lost link and then a lost switch, each at some moment of a reading or of none.
func repairs(t *testing.T, reading bool, after time.Duration) (took [2]time.Duration) {
	onFabric(t, large("fattree2:16,speed=NDR"), sim.Options{ServiceTime: time.Millisecond}, func(t *testing.T, r *rig) {
		var link, spine fabric.PortRef
		for i := range r.Plan.Switches() {
			if at := (fabric.PortRef{Node: i, Num: 1}); r.Plan.IsTrunk(at) { // it has no hosts
				link, spine = cmp.Or(link, at), fabric.PortRef{Node: i}
			}
		}
		for i, lost := range []fabric.PortRef{link, spine} {
			wait(time.Minute)
			if reading {
				r.watch()
			}
			wait(15*time.Second + after) // into the first reading
			heard := r.overhear()
			wait(20 * time.Millisecond)
			equal(t, "a reading is under way", len(*heard) > 0, reading)
			r.OnSend(nil)
			took[i] = r.TimeRepair(func() { r.Unlink(lost) })
			if reading {
				r.stop()
			}
		}
		r.Check(r.manager)
	})
	return took
}

func TestARepairIsNoSlowerDuringAReading(t *testing.T) {
	alone := repairs(t, false, 0)
	for _, after := range []time.Duration{20 * time.Millisecond, 200 * time.Millisecond} {
		for i, took := range repairs(t, true, after) {
			t.Logf("a %s's repair took %v alone, and %v after %v of a reading", [...]string{"link", "switch"}[i], alone[i], took, after)
			if took > alone[i]*12/10 {
				t.Error("that is over a fifth more")
			}
		}
	}
}
