package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Adopt takes over the tables that a fabric holds, which may be partial or
// wrong. It finds the order of switches that they obey, or else the one that
// the fewest host routes break, keeps every route that arrives by that order,
// and makes the rest anew. Tables that a Plan wrote are kept whole.
func Adopt(f *fabric.Fabric, opts Options, live *fabric.Routes) (*Plan, error) {
	p, err := newPlan(f, opts)
	if err != nil {
		return nil, err
	}
	if live == nil {
		live = &fabric.Routes{}
	}
	p.readTables(live)
	turns := p.countTurns()
	if turns.hostRoutes == 0 {
		return p.afresh().publish(), nil
	}
	v, order := p.survey()
	var peeled bool
	p.hierarchy, peeled = p.recognise(turns, order)
	l := p.newLayout(v, p.policy.priority)
	if peeled {
		l = p.newLayout(flatSurvey(p.size()), p.policy.priority)
	}
	p.anchors = l.summits
	p.load = make([]int64, len(p.channels))

	m := newMender(p.edit(), p)
	if turns.blanks > 0 {
		m.fillBlanks(l)
	}
	var moved []entry
	for lid, faults := range m.allFaults() {
		if m.targets[lid].sw == none {
			m.clearStale(lid, faults)
		} else if faults != nil {
			m.plan(lid, faults)
			moved = m.apply(moved)
		}
	}
	m.countLoad()
	if !peeled && !m.stretched(v) {
		m.levels = order
	}
	m.rescale()
	m.settle(moved)
	m.uneven = turns.brokenHostRoutes > 0
	m.ideal.peak = m.score().peak * float64(count(!m.uneven))
	m.grown = turns.brokenHostRoutes > turns.hostRoutes/8
	return m.publish(), nil
}

// recognise returns a hierarchy for the turns in use. Where one of the orders
// that Compute tries fits, it takes that, so multicast trees stay as they were.
func (p *Plan) recognise(t *turns, central []int32) (h *hierarchy, peeled bool) {
	h = newHierarchy(p.graph, central)
	nearest := t.fit(h.topDown)
	if slices.Equal(nearest, h.topDown) {
		return h, false
	}
	for variant := range p.variants() {
		if h = newHierarchy(p.graph, p.peel(variant)); slices.Equal(t.fit(h.topDown), h.topDown) {
			return h, true
		}
	}
	return newHierarchy(p.graph, nearest), false
}

// readTables takes the live tables, sharing those that need no cleaning.
func (p *Plan) readTables(live *fabric.Routes) {
	top := int(min(live.Top, iba.MaxUnicastLID))
	p.targets = append(p.targets, filled(max(top+1-len(p.targets), 0), target{sw: none})...)
	p.tables = make([][]uint8, p.size())
	eachInParallel(p.tables, func(s int, table *[]uint8) {
		held := row(live, p.switches[s].node)
		*table = held[:min(len(held), p.width())]
		for lid, port := range *table {
			if port != fabric.NoRoute && (int(port) >= p.switches[s].ports || lid > top) {
				if &(*table)[0] == &held[0] {
					*table = slices.Clone(*table)
				}
				(*table)[lid] = fabric.NoRoute
			}
		}
	})
	p.tables = p.widen(p.tables)
}

// fillBlanks gives the entries that are missing the value that new tables would have.
func (d *draft) fillBlanks(l *layout) {
	fresh := *d.Plan
	fresh.spread(l)
	for s := range int32(d.size()) {
		for lid := range d.entries(s, fabric.NoRoute) {
			d.set(s, lid, fresh.tables[s][lid])
		}
	}
}

// allFaults lists, by LID, the switches whose entry is wrong by itself.
func (p *Plan) allFaults() [][]int32 {
	faults := make([][]int32, len(p.targets))
	inParallel(p.width()/iba.LFTBlockSize, func() func(int) {
		return func(block int) {
			for _, s := range p.topDown {
				for lid := block * iba.LFTBlockSize; lid < min((block+1)*iba.LFTBlockSize, len(p.targets)); lid++ {
					if inUse := p.targets[lid].sw != none; inUse && p.faulty(s, lid) || !inUse && p.unsafe(s, lid) {
						faults[lid] = append(faults[lid], s)
					}
				}
			}
		}
	})
	return faults
}
