package perf

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
)

func TestTotalsCountEverythingThatAPollCouldSee(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom([]iba.Counter{iba.SymbolErrorCounter, iba.LinkDownedCounter, iba.PortXmitData}).Draw(t, "counter")
		var port tally
		var held, want uint64
		now := time.Unix(1e9, 0)
		for range 40 {
			switch rapid.IntRange(0, 5).Draw(t, "step") {
			case 0:
				port.cleared(1 << c)
				held = 0
			case 1:
				port.restart()
				want = 0
			case 2: // someone else clears it, and it counts again, but not as far
				if held > 0 {
					held = rapid.Uint64Range(0, held-1).Draw(t, "after clearing")
					want += held
				}
			default:
				rise := min(rapid.Uint64Range(0, c.NarrowLimit()/3).Draw(t, "rise"), c.NarrowLimit()-held)
				held, want = held+rise, want+rise
			}
			now = now.Add(time.Minute)
			s := sample{valid: basicCounters, at: now, mbps: 100000}
			s.values[c] = held
			port.record(&s)
			if got := port.reading(now); got.Totals[c] != want || got.Saturated.Has(c) != (held == c.NarrowLimit()) {
				t.Fatalf("total %d, saturated %v; want %d with %d held", got.Totals[c], got.Saturated.Has(c), want, held)
			}
		}
	})
}

func TestAChangeOfCounterWidthIsNoTraffic(t *testing.T) {
	var port tally
	now := time.Unix(1e9, 0)
	for _, step := range []struct {
		wide  CounterSet
		value uint64
	}{{dataCounters, 1 << 40}, {0, 1000}, {0, 1500}, {dataCounters, 1 << 41}} {
		now = now.Add(time.Minute)
		s := sample{valid: basicCounters, wide: step.wide, at: now}
		s.values[iba.PortXmitData] = step.value
		port.record(&s)
	}
	if got := port.reading(now).Totals[iba.PortXmitData]; got != 1<<40+500 {
		t.Errorf("total is 1<<40 + %d, want + 500", got-1<<40)
	}
}
