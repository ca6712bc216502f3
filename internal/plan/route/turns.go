package route

import (
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/parallel"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// turns records which pairs of ports the routes that arrive join in each switch.
type turns struct {
	*graph.Graph
	at    []int   // switch s has its ports² cells from at[s] on
	worth []uint8 // by entry and exit port: the most valued kind of route that takes the turn

	hostRoutes, brokenHostRoutes int // from a switch with hosts to a host elsewhere
	blanks                       int // entries missing for LIDs in use
}

// Kinds of route, by how much it matters to keep them.
const (
	betweenSwitches uint8 = 1 + iota
	hostAndSwitch
	betweenHosts
)

func countTurns(p *Plan) *turns {
	at := make([]int, p.Size()+1)
	for s, id := range p.Switches {
		at[s+1] = at[s] + id.Ports*id.Ports
	}
	// Walks start at the hosts, so a later walk never values a turn more highly.
	origins := sequence(p.Size())
	slices.SortStableFunc(origins, func(a, b int32) int { return count(p.hosts[b] > 0) - count(p.hosts[a] > 0) })
	var mu sync.Mutex
	var parts []*turns
	parallel.Jobs(p.targets.width()/iba.LFTBlockSize, func() func(int) {
		t := &turns{Graph: p.Graph, at: at, worth: make([]uint8, at[p.Size()])}
		mu.Lock()
		defer mu.Unlock()
		parts = append(parts, t)
		w := turnWalker{p, t, make([]fate, p.Size())}
		return func(block int) {
			for lid := block * iba.LFTBlockSize; lid < min((block+1)*iba.LFTBlockSize, len(p.targets)); lid++ {
				w.walkAll(lid, origins)
			}
		}
	})
	all := parts[0]
	for _, t := range parts[1:] {
		all.hostRoutes, all.brokenHostRoutes, all.blanks = all.hostRoutes+t.hostRoutes, all.brokenHostRoutes+t.brokenHostRoutes, all.blanks+t.blanks
		for i, worth := range t.worth {
			all.worth[i] = max(all.worth[i], worth)
		}
	}
	return all
}

type fate uint8

const (
	unknown fate = iota
	lost
	arrives
)

type turnWalker struct {
	plan *Plan
	*turns
	fates []fate
}

func (w *turnWalker) walkAll(lid int, origins []int32) {
	p, t := w.plan, w.plan.targets[lid]
	if t.sw == none {
		for _, s := range origins {
			if c, next := p.hop(s, lid); next != none {
				w.turn(c, lid, betweenSwitches)
			}
		}
		return
	}
	clear(w.fates)
	w.fates[t.sw] = arrives // its own entry is easily put right
	for _, s := range origins {
		kind := betweenSwitches + uint8(count(p.hosts[s] > 0)+count(t.isHost()))
		if p.Island[s] != p.Island[t.sw] {
			continue
		}
		if fate := w.walk(s, lid, kind); kind == betweenHosts && s != t.sw {
			w.hostRoutes += count(fate == arrives)
			w.brokenHostRoutes += count(fate != arrives)
		}
	}
}

func (w *turnWalker) walk(s int32, lid int, kind uint8) fate {
	if w.fates[s] != unknown {
		return w.fates[s]
	}
	w.fates[s] = lost // which is also the answer if the route comes round to s again
	c, next := w.plan.hop(s, lid)
	w.blanks += count(c == none)
	if next == none || w.walk(next, lid, kind) != arrives {
		return lost
	}
	if next != w.plan.targets[lid].sw {
		w.turn(c, lid, kind)
	}
	w.fates[s] = arrives
	return arrives
}

// turn records where lid goes after channel c.
func (w *turnWalker) turn(c int32, lid int, kind uint8) {
	in := w.Channels[c]
	if out, next := w.plan.hop(in.To, lid); next != none {
		cell := &w.worth[w.cell(in.To, int(in.Back-w.First[in.To]), int(out-w.First[in.To]))]
		*cell = max(*cell, kind)
	}
}

func (t *turns) cell(s int32, in, out int) int { return t.at[s] + in*t.Switches[s].Ports + out }

// fit returns an order that the turns obey. Nothing passes through the lowest
// switch on its way between two others, so it takes such a switch away, again
// and again, preferring those that come late in preferred. If every switch is
// passed through, it takes the one where that matters least.
func (t *turns) fit(preferred []int32) []int32 {
	n := t.Size()
	through, gone := make([]int64, n), make([]bool, n)
	weight := [...]int64{betweenSwitches: 1, hostAndSwitch: 1 << 16, betweenHosts: 1 << 32}
	// joined weighs the turns between a port and those that lead to the switches left.
	joined := func(s int32, port int) (sum int64) {
		for other, c := range t.Ports(s) {
			if c.To != none && !gone[c.To] {
				sum += weight[t.worth[t.cell(s, port, other)]] + weight[t.worth[t.cell(s, other, port)]]
			}
		}
		return sum
	}
	for s := range int32(n) {
		for port := range t.Ports(s) {
			through[s] += joined(s, port)
		}
		through[s] /= 2
	}
	order := slices.Clone(preferred)
	for left := order; len(left) > 0; left = left[:len(left)-1] {
		pick := len(left) - 1
		for i := pick; i >= 0 && through[left[pick]] > 0; i-- {
			if through[left[i]] < through[left[pick]] {
				pick = i
			}
		}
		s := left[pick]
		copy(left[pick:], left[pick+1:])
		left[len(left)-1], gone[s] = s, true
		for _, c := range t.Ports(s) {
			if c.To != none {
				through[c.To] -= joined(c.To, int(c.Back-t.First[c.To]))
			}
		}
	}
	return order
}
