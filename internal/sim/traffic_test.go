package sim_test

import (
	"math"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// expectRates compares the GB that some ports send in a second, and that their far ends receive.
func (r *rig) expectRates(when string, want map[fabric.PortRef]float64) {
	r.t.Helper()
	f, _ := line(iba.EDR)
	read := func(p fabric.PortRef) [2]float64 {
		return [2]float64{float64(r.Counters(p)[iba.PortXmitData]), float64(r.Counters(f.Port(p).Peer)[iba.PortRcvData])}
	}
	for p, rate := range want {
		before := read(p)
		time.Sleep(time.Second)
		for i, words := range read(p) {
			if got := (words - before[i]) * 4 / 1e9; math.Abs(got-rate) > 0.001 {
				r.t.Errorf("%s, end %d of %s counts %g GB, want %g", when, i, f.PortName(p), got, rate)
			}
		}
	}
}

func TestTrafficFollowsTheTables(t *testing.T) {
	active(t, func(r *rig) {
		r.expectRates("at first", map[fabric.PortRef]float64{at(a, 1): 0})
		r.console(`Traffic a[1] 2e9`)
		r.expectRates("with one sender", map[fabric.PortRef]float64{at(a, 1): 2, at(left, 3): 2, at(right, 1): 1, at(right, 3): 0})
		r.console(`Load 8`)
		r.expectRates("with all", map[fabric.PortRef]float64{at(a, 1): 2, at(b, 1): 1, at(right, 3): 1, at(right, 1): 1.5})
		r.console(`Forward left 4 9`)
		r.expectRates("without a route", map[fabric.PortRef]float64{at(left, 3): 1, at(right, 1): 0.5})
		r.console(`Traffic right[3] 3e9`)
		r.expectRates("by hand", map[fabric.PortRef]float64{at(right, 3): 3, at(left, 3): 1})
		r.console(`Load 100`)
		r.console(`PowerOff c`)
		r.expectRates("without c", map[fabric.PortRef]float64{at(left, 1): 12.5, at(right, 2): 0})
		equal(t, "what a host has sent since it was switched off", r.Counters(at(c, 1))[iba.PortXmitData], 0)
	})
}

func TestALinkCarriesNoMoreThanItCan(t *testing.T) {
	active(t, func(r *rig) {
		r.console(`Traffic b[1] 12e9`)
		r.console(`Traffic a[1] 12e9`)
		r.console(`Forward right 4 2`)
		r.expectRates("with 18 GB on offer", map[fabric.PortRef]float64{at(right, 2): 12.5})
	})
}
