package route

import (
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
)

// Traffic is what one rail of a job sends. Besides its phases, it may send all
// to all, or any shift, in which each rank sends to the k-th next.
type Traffic struct {
	Ranks  []iba.LID // 0 for a rank that is missing
	Phases [][]Flow  // the flows of a phase run at once
}

// A Flow goes from one rank to another.
type Flow struct{ From, To int }

// A Usage is what some traffic puts on the links, by the routes of one plan.
type Usage struct {
	switches []int32 // of its hosts
	channels []int32
	mean     []float32 // flows, when all send to all
	peak     []uint16  // flows, in the phase that has the most
}

// present returns t without the ranks that p has no host for, and their flows.
func (t Traffic) present(p *Plan) Traffic {
	ranks, phases := slices.Clone(t.Ranks), slices.Clone(t.Phases)
	for rank, lid := range ranks {
		if !p.targets.at(int(lid)).isHost() {
			ranks[rank] = 0
		}
	}
	for i, flows := range phases {
		phases[i] = slices.DeleteFunc(slices.Clone(flows), func(f Flow) bool { return ranks[f.From] == 0 || ranks[f.To] == 0 })
	}
	return Traffic{ranks, phases}
}

// Measure follows the traffic through the routes of p.
func (t Traffic) Measure(p *Plan) (u Usage) {
	t = t.present(p)
	alone := only(p, t.Ranks)
	for _, lid := range t.Ranks {
		if lid != 0 {
			u.switches = append(u.switches, p.targets[lid].sw)
		}
	}
	alone.hosts = countHosts(p.Graph, alone.targets)
	alone.countLoad()
	for c, pairs := range alone.load {
		if pairs > 0 {
			u.channels, u.mean = append(u.channels, int32(c)), append(u.mean, float32(pairs)/float32(len(t.Ranks)-1))
		}
	}
	u.peak = make([]uint16, len(u.channels))
	for _, flows := range t.Phases {
		clear(alone.load)
		for _, f := range flows {
			p.carry(alone.load, p.targets[t.Ranks[f.From]].sw, int(t.Ranks[f.To]), 1)
		}
		for i, c := range u.channels {
			u.peak[i] = max(u.peak[i], uint16(min(alone.load[c], math.MaxUint16)))
		}
	}
	return u
}
