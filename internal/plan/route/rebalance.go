package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

const (
	// rebalanceWork bounds the time of evening out the load, in table entries looked at.
	rebalanceWork = 20 << 20
	// A link is left alone while it is this much busier than the busiest was in the whole fabric.
	tolerated = 1.1
	// If those bounds leave it this much busier, new routes are considered.
	intolerable = 1.5
	// worthMoving is the share of the busiest link's load that has to be left
	// after moving routes that work, at most.
	worthMoving = 0.97
	// worthRewriting is the same for replacing all routes when no capacity has been added.
	worthRewriting = 0.8
)

// Rebalance evens out the load after repairs, and reports whether that moved
// any route. Either way the result replaces p, and rebalancing it again does
// nothing. Once all that failed is back, so are the routes of Compute.
func (p *Plan) Rebalance() (*Plan, bool) {
	if !p.uneven {
		return p, false
	}
	best, blank := new(*p), p.renumbered()
	allBack := slices.Equal(blank.Channels, p.ideal.channels) && slices.Equal(blank.hosts, p.ideal.hosts)
	lopsided := false
	if !allBack {
		d := p.edit()
		finished := d.relieve(tolerated*p.ideal.peak, rebalanceWork, p.affordable())
		peak := d.score().peak
		if peak < worthMoving*p.score().peak {
			best = d.Plan
		}
		lopsided = !finished && p.ideal.peak > 0 && peak > intolerable*max(p.ideal.peak, p.lowerBound())
	}
	if allBack || p.grown || lopsided {
		fresh := afresh(blank)
		fresh.editInPlace().keepStale(p)
		if allBack || fresh.replaces(best, p) {
			best = fresh
		}
	}
	best.uneven, best.grown, best.arrivals = false, false, 0
	return best.publish(), best.blocksApart(p) > 0
}

// affordable is how many blocks evening out the load may write: a small part of what a sweep reads.
func (h *hierarchy) affordable() int { return max(len(h.links)/8, 64) }

// renumbered returns a plan without routes, as Compute would start from today,
// except that the hosts that p is waiting for are in it.
func (p *Plan) renumbered() *Plan {
	blank := &Plan{fabric: p.fabric, origin: new(origin), Graph: graph.New(p.fabric, nil), targets: slices.Clone(p.targets)}
	for lid, t := range p.targets {
		if t.sw != none {
			blank.targets[lid].sw = blank.Number[p.Switches[t.sw].Node]
		}
	}
	blank.hosts = countHosts(blank.Graph, blank.targets)
	blank.policy = readPolicy(p.fabric, blank.Graph, p.policy.options)
	return blank
}

// replaces reports whether fresh routes are better than patched ones by enough
// to pay for moving there from the current ones.
func (p *Plan) replaces(patched, current *Plan) bool {
	own, other := p.score(), patched.score()
	if !current.grown {
		return own.peak < worthRewriting*other.peak
	}
	return own.peak < worthMoving*other.peak ||
		own.peak <= other.peak && own.crowding < other.crowding && p.blocksApart(current) <= p.affordable()
}

// keepStale copies the entries for LIDs that are out of use, which saves writing
// them, and then shares the tables that are equal.
func (d *draft) keepStale(old *Plan) {
	var unused []int
	for lid, t := range d.targets {
		if t.sw == none {
			unused = append(unused, lid)
		}
	}
	stale := make([]bool, len(d.targets))
	for s, id := range d.Switches {
		was := old.routes.LFT[id.Node]
		for _, lid := range unused {
			d.tables[s][lid], stale[lid] = was[lid], stale[lid] || was[lid] != fabric.NoRoute
		}
	}
	for _, lid := range unused {
		if stale[lid] {
			d.clearStale(lid, d.topDown)
		}
	}
	for s, id := range d.Switches {
		if was := old.routes.LFT[id.Node]; slices.Equal(was, d.tables[s]) {
			d.tables[s] = was
		}
	}
}

// blocksApart counts the blocks that differ from those of an earlier plan for the same fabric.
func (p *Plan) blocksApart(old *Plan) (blocks int) {
	for s, id := range p.Switches {
		if !p.Live[s] {
			continue
		}
		now, was := p.tables[s], old.routes.LFT[id.Node]
		for at := 0; at < len(now) && &now[0] != &was[0]; at += iba.LFTBlockSize {
			blocks += count(*(*blockPorts)(now[at:]) != *(*blockPorts)(was[at:]))
		}
	}
	return blocks
}
