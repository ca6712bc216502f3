package named

import (
	"cmp"
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// runShortest routes by balanced shortest paths, whatever their turns.
func runShortest(job Job) (Plan, error) {
	w := newLoom(newSteering(job.Fabric, job.Options))
	w.weave(w.passes())
	p, err := w.onOneLane(w.tables)
	if err == nil && job.Live != nil {
		if kept, err := w.onOneLane(job.Live); err == nil {
			return kept, nil
		}
	}
	return p, err
}

func runDimensionOrder(job Job) (Plan, error) {
	job.Options.Scatter = 0 // the port order is the dimension order
	w := newLoom(newSteering(job.Fabric, job.Options))
	w.inOrder = true
	w.weave(1)
	return w.onOneLane(w.tables)
}

func runFile(job Job) (Plan, error) {
	g := newSteering(job.Fabric, job.Options)
	switch {
	case job.Options.Tables != nil:
		return g.onOneLane(job.Options.Tables.For(job.Fabric))
	case job.Options.Exits != nil:
		return g.onOneLane(g.spread(job.Options.Exits))
	}
	return nil, errors.New("it needs lfts_file (-U) or lid_matrix_dump_file (-M)")
}

// passes is how often a fabric's size allows it to be woven.
func (g *steering) passes() int {
	const work, most = 30_000_000, 4
	return min(1+work/max(g.countLinks()*int(g.f.TopLID()), 1), most)
}

// spread sends each LID by the least used of the exits toward its switch.
func (g *steering) spread(exits fabric.SavedExits) *fabric.Routes {
	tables, destinations := fabric.NewRoutes(g.f), g.destinations()
	for s, v := range g.Switches {
		var used [256]int
		for _, d := range destinations {
			best := uint8(fabric.NoRoute)
			for _, port := range exits[v.GUID][g.f.Nodes[g.Switches[d.sw].Node].Ports[0].GUID] {
				if best == fabric.NoRoute || used[port] < used[best] {
					best = port
				}
			}
			if d.sw == int32(s) {
				best = d.port
			}
			tables.LFT[v.Node][d.lid] = best
			used[best]++
		}
	}
	return tables
}

// onOneLane makes a plan of tables without changing any route between hosts.
// It may change routes to and from switches, where OpenSM's engines leave
// gaps and credit loops.
func (g *steering) onOneLane(tables *fabric.Routes) (Plan, error) {
	if p, err := route.Adopt(g.f, g.opts, tables); err == nil && g.sameBetweenHosts(tables, p.Routes()) {
		return borrowed{p}, nil
	}
	if g.loopsBetweenHosts(tables) {
		return nil, cmp.Or(verify.Routes(g.f, tables).Err(), errors.New("its routes close a credit loop"))
	}
	// The tables fit no ranking of the switches, as dimension order on a mesh does not.
	for _, g.root = range append([]iba.GUID{0}, g.crossroads(tables)...) {
		if p, err := mendOnLanes(g, tables, nil); err == nil && g.sameBetweenHosts(tables, p.Routes()) {
			return p, nil
		}
	}
	return nil, cmp.Or(verify.Routes(g.f, tables).Err(),
		errors.New("its routes use a drained link, or leave no multicast tree free of credit loops"))
}

// loopsBetweenHosts stops at the first credit loop, where trying to mend the tables around it would take minutes.
func (g *steering) loopsBetweenHosts(tables *fabric.Routes) bool {
	lane := newTurnSet(g, nil)
	return slices.ContainsFunc(g.destinations(), func(d destination) bool { return !lane.admitRoutes(tables, d) })
}

// sameBetweenHosts reports whether a has all the routes between hosts that b has.
func (g *steering) sameBetweenHosts(a, b *fabric.Routes) bool {
	compared := make([]bool, g.Size())
	for _, d := range g.destinations() {
		clear(compared)
		for from, hosts := range g.hosts {
			for s := int32(from); d.port != 0 && hosts > 0 && !compared[s]; {
				if exit := b.Exit(g.Switches[s].Node, d.lid); exit != fabric.NoRoute && exit != a.Exit(g.Switches[s].Node, d.lid) {
					return false
				}
				compared[s] = true
				if link := g.linkFor(b, s, d.lid); link != none {
					s = g.to(link)
				}
			}
		}
	}
	return true
}
