package route

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// Whatever breaks while a job runs, ending it leaves sound routes and a true count of the load.
func TestChangesAreUndoneAmidFailures(t *testing.T) {
	shapes := []string{"fattree2:6", "fattree3:4", "director:2,4,radix=4", "dragonfly+:3,4", "random:14,4,1"}
	changed := 0
	for seed := range 200 {
		whole := load(t, fmt.Sprintf("%s,shuffle,seed=%d", shapes[seed%len(shapes)], seed), 0)
		s, ring := storm{rand.New(rand.NewPCG(uint64(seed), 5)), whole, whole.Clone()}, Traffic{Phases: make([][]Flow, 1)}
		for _, port := range whole.Hosts() {
			if s.IntN(4) > 0 {
				ring.Ranks = append(ring.Ranks, port.LID)
			}
		}
		s.Shuffle(len(ring.Ranks), func(i, j int) { ring.Ranks[i], ring.Ranks[j] = ring.Ranks[j], ring.Ranks[i] })
		for rank := range ring.Ranks {
			ring.Phases[0] = append(ring.Phases[0], Flow{rank, (rank + 1) % len(ring.Ranks)})
		}
		first := compute(t, whole)
		p, change := ring.Route(first, nil)
		check(t, whole, p)
		replay(t, whole, first.Routes(), p.Routes(), true, s.Rand)
		changed += count(len(change.columns) > 0)
		for range 3 {
			s.strike()
			p = RebalanceAround(repaired(t, s.f, p), []Change{change}, LIDSet{}.With(ring.Ranks...))
			check(t, s.f, p)
			check(t, s.f, Undo(p, change))
		}
	}
	if changed < 100 {
		t.Errorf("only %d jobs moved any route", changed)
	}
}
