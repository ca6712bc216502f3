package campaign

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var (
	seeds = flag.Int("seeds", 6, "how many seeds to run")
	first = flag.Int("first", 1, "the first seed")
	days  = flag.Float64("days", 0.125, "how long TestLongRun lasts, in simulated days")
	trace = flag.Bool("trace", false, "print the diary of passing seeds too, and every Set in it")
)

// roundsPerSeed is how many quiet points follow the bring-up.
const roundsPerSeed = 3

func TestEverythingAtOnce(t *testing.T) { playEach(t, *seeds, drawSite) }

func TestRareRuns(t *testing.T) {
	t.Setenv("OSM_CACHE_DIR", t.TempDir())
	for name, seed := range map[string]uint64{
		"a table is read while the top LID falls and rises":     1658,
		"a master hides ports from a rival that then wins":      730,
		"a switch that refused its multicast table retrains":    787,
		"a link is found from both ends at once":                2082,
		"a switch is first met under a garbled GUID":            2286,
		"both managers' cables move, behind their keys":         2183,
		"our own cable moves just before a drain":               4791,
		"a term ends before returned hosts have registered":     6351,
		"loss ends while other keys are being tried":            7254,
		"a standby restarts just before a rotation":             8945,
		"a switch restarts between the survey and the bring-up": 8989,
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { play(t, seed, drawSite) }) })
	}
}

func TestThreeManagers(t *testing.T) { playEach(t, *seeds, drawThreeManagers) }

func TestJobsComeAndGo(t *testing.T) {
	playEach(t, *seeds, func(d dice) site {
		s := drawSite(d)
		s.events = append(slices.Clone(s.events), slices.Repeat([]event{schedule}, len(s.events)/3)...)
		return s
	})
}

func TestFaultsThatAreNeverCured(t *testing.T) { playEach(t, *seeds, drawChronic) }

func TestEachEngineOnALargeFabric(t *testing.T) {
	eachSeed(t, max(*seeds/40, min(*seeds, len(engines))), func(t *testing.T, seed uint64) {
		synctest.Test(t, func(t *testing.T) {
			e := engines[seed%uint64(len(engines))]
			w := newWorld(t, seed, func(d dice) site { return drawLarge(d, e) })
			if routing := w.parts[0].master.Snapshot().Routing; routing.Engine != e.name {
				t.Fatalf("%s was not used: %s", e.name, routing.Reason)
			}
			for range roundsPerSeed {
				w.round()
			}
		})
	})
}

func play(t *testing.T, seed uint64, draw func(dice) site) *world {
	w := newWorld(t, seed, draw)
	for range roundsPerSeed {
		w.round()
	}
	return w
}

func playEach(t *testing.T, count int, draw func(dice) site) {
	eachSeed(t, count, func(t *testing.T, seed uint64) {
		synctest.Test(t, func(t *testing.T) { play(t, seed, draw) })
	})
}

func eachSeed(t *testing.T, count int, test func(t *testing.T, seed uint64)) {
	t.Setenv("OSM_CACHE_DIR", t.TempDir())
	var running = make(chan struct{}, runtime.GOMAXPROCS(0))
	for seed := *first; seed < *first+count; seed++ {
		running <- struct{}{}
		go func() {
			defer func() { <-running }()
			t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, uint64(seed)) })
		}()
	}
	for range cap(running) {
		running <- struct{}{}
	}
}

// TestLongRun has a round of faults every hour, and measures after each that
// everything is mended, so that the measurements are of equal states.
func TestLongRun(t *testing.T) {
	t.Setenv("OSM_CACHE_DIR", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, uint64(*first), drawLongRun)
		var early, peak footprint
		hours := max(int(*days*24), 2)
		for hour := range hours {
			next := time.Now().Add(time.Hour)
			w.round()
			w.mendEverything()
			w.settle()
			w.sleep(time.Until(next))
			now := measure()
			peak = peak.max(now)
			if hour <= hours/10 {
				early = peak
			}
			if hour%24 == 23 || hour == hours-1 {
				t.Logf("hour %d: %d goroutines, %d KiB", hour+1, now.goroutines, now.heap>>10)
			}
		}
		// The slack is for bounded pools that fill late, and for sweeps that are under way.
		if peak.goroutines > early.goroutines+8 || peak.heap > early.heap+early.heap/4+2<<20 {
			t.Errorf("the first tenth of the run needed %+v, and the rest %+v", early, peak)
		}
	})
}

type footprint struct {
	goroutines int
	heap       uint64
}

func (f footprint) max(other footprint) footprint {
	return footprint{max(f.goroutines, other.goroutines), max(f.heap, other.heap)}
}

func measure() footprint {
	synctest.Wait()
	runtime.GC()
	runtime.GC() // pools are emptied only by the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return footprint{runtime.NumGoroutine(), stats.HeapAlloc}
}
