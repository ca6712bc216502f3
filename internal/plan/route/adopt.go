package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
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
	top := int(min(live.Top, iba.MaxUnicastLID))
	p.targets = append(p.targets, filled(max(top+1-len(p.targets), 0), target{sw: none})...)
	p.tables = readTables(p.Graph, live, p.targets.width())
	turns := countTurns(p)
	if turns.hostRoutes == 0 && turns.brokenHostRoutes > 0 {
		return afresh(p).publish(), nil
	}
	v := turns.recognise(p)
	l := newLayout(p, v)
	p.anchors, p.load = l.summits, make([]int64, len(p.Channels))
	d := p.edit()
	if turns.blanks > 0 {
		d.fillBlanks(l)
	}
	d.overhaul(p, allFaults(d.Plan))
	if v.order != nil && !v.stretched(d.Plan) {
		d.levels = v.order
	}
	d.uneven = turns.brokenHostRoutes > 0
	d.ideal.peak = d.score().peak * float64(count(!d.uneven))
	d.grown = turns.brokenHostRoutes > turns.hostRoutes/8
	return d.publish(), nil
}

// recognise gives p a hierarchy for the turns in use, and returns its survey. Where one of
// the orders that Compute tries fits, it takes that, so multicast trees stay as they were.
func (t *turns) recognise(p *Plan) survey {
	fits := func(order []int32) bool {
		p.hierarchy = newHierarchy(p.Graph, order)
		return slices.Equal(t.fit(p.topDown), p.topDown)
	}
	surveys := p.policy.surveys(p.Graph, p.targets)
	for i, v := range surveys {
		p.ranking = i
		if fits(v.order) {
			return v
		}
	}
	for variant := range variants(p.Graph, p.targets.width()) {
		if fits(peel(p.Graph, variant)) {
			return flatSurvey(p.Size())
		}
	}
	v := surveys[p.ranking]
	p.hierarchy = newHierarchy(p.Graph, t.fit(newHierarchy(p.Graph, v.order).topDown))
	return v
}

// readTables takes the live tables, sharing those that need no cleaning.
func readTables(g *graph.Graph, live *fabric.Routes, width int) [][]uint8 {
	top, tables := int(min(live.Top, iba.MaxUnicastLID)), make([][]uint8, g.Size())
	eachInParallel(tables, func(s int, table *[]uint8) {
		held := row(live, g.Switches[s].Node)
		*table = held[:min(len(held), width)]
		for lid, port := range *table {
			if port != fabric.NoRoute && (int(port) >= g.Switches[s].Ports || lid > top) {
				if &(*table)[0] == &held[0] {
					*table = slices.Clone(*table)
				}
				(*table)[lid] = fabric.NoRoute
			}
		}
	})
	return widen(tables, g.Size(), width)
}
