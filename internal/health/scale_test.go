package health_test

import (
	"cmp"
	"os"
	"runtime"
	"slices"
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
				sim.HardwareOf(r.Network).SetManner(i, sim.WholeDBm)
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
			r.SetServiceTime(i, time.Millisecond)
		}
		r.watch()
		r.readings(1)
		first := r.Monitor.Stats().Took
		r.readings(1)
		ports := 2 * len(r.cables())
		equal(t, "the last device", r.inventory()[0].Status, "ok")
		later, with := r.Monitor.Stats().Took, liveHeap()
		r.stop()
		r.Monitor = nil
		held := with - liveHeap()
		t.Logf("%d ports: the first reading took %v and the next %v; they hold %.1f MiB, %d bytes a port", ports, first, later, float64(held)/(1<<20), held/ports)
		if first > time.Minute*time.Duration(ports)/ft3888Ports || held/ports > 350 || held/ports < 100 {
			t.Error("that is too much, or was not measured")
		}
	})
}

func TestARepairIsNoSlowerDuringAReading(t *testing.T) {
	var took []time.Duration
	for _, reading := range []bool{false, true} {
		onFabric(t, large("fattree2:16,speed=NDR"), sim.Options{ServiceTime: time.Millisecond}, func(t *testing.T, r *rig) {
			wait(time.Minute)
			if reading {
				r.watch()
			}
			wait(15*time.Second + 100*time.Millisecond) // into the first reading
			var cut fabric.PortRef
			for i, n := range r.Plan.Switches() {
				for port := range n.Ports {
					if at := (fabric.PortRef{Node: i, Num: uint8(port)}); r.Plan.IsTrunk(at) && !cut.Valid() {
						cut = at
					}
				}
			}
			heard := r.overhear()
			wait(20 * time.Millisecond)
			equal(t, "a reading is under way", len(*heard) > 0, reading)
			var writes []time.Time
			r.OnSet(func(sim.Set) { writes = append(writes, time.Now()) })
			began := time.Now()
			r.Unlink(cut)
			wait(5 * time.Second)
			// The evening of load follows after a pause.
			last := 0
			for last+1 < len(writes) && writes[last+1].Sub(writes[last]) < 50*time.Millisecond {
				last++
			}
			took = append(took, writes[last].Sub(began))
			r.Check(r.manager)
		})
	}
	t.Logf("the repair took %v alone, and %v during a reading", took[0], took[1])
	if slices.Min(took) == 0 || took[1] > took[0]*12/10 {
		t.Error("that is over a fifth more")
	}
}
