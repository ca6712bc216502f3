package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Repair returns a plan for f, a later copy of the fabric. It moves the routes
// that broke, adds those that are missing, and leaves the others where they
// are: a link that appears stays idle until Rebalance.
func (p *Plan) Repair(f *fabric.Fabric) (*Plan, error) {
	next := *p
	next.fabric, next.Graph = f, p.After(f)
	next.targets = readTargets(next.Graph, f, p.targets)
	next.hosts = countHosts(next.Graph, next.targets)
	c := differenceBetween(p, &next)
	if c.newSwitches > p.Size() || c.newHosts > max(2*p.targets.hostLIDs(), 1000) {
		return Compute(f, p.policy.options) // too little of the old plan is left to build on
	}
	if !slices.Equal(next.Channels, p.Channels) {
		next.hierarchy = p.refit(next.Graph, p.levels)
		next.uneven, next.grown = true, p.grown || next.GainedOver(p.Graph)
	}
	next.arrivals += c.newHosts
	if next.arrivals*8 > next.targets.hostLIDs() {
		next.uneven, next.grown = true, true
	}
	next.load = append(slices.Clip(p.load), make([]int64, len(next.Channels)-len(p.Channels))...)
	next.tables = widen(p.tables, next.Size(), next.targets.width())
	r := repair{draft: next.edit(), old: p}
	if c.switches > 8 || c.lids > 256 {
		return r.all(c).publish(), nil
	}
	r.run()
	return r.publish(), nil
}

// A difference counts what has come, gone or moved.
type difference struct {
	switches, lids        int
	newSwitches, newHosts int // of those, what the old plan had no place for
}

func differenceBetween(old, p *Plan) difference {
	c := difference{newSwitches: p.Size() - old.Size()}
	c.switches = c.newSwitches
	for s, live := range old.Live {
		c.switches += count(live != p.Live[s])
	}
	for lid, t := range p.targets {
		was := old.targets.at(lid)
		c.lids += count(t != was)
		c.newHosts += count(t.isHost() && !was.isHost())
	}
	return c
}

// all reads every entry, which beats following a change that is large.
func (r *repair) all(c difference) *Plan {
	if c.newSwitches > 0 || c.newHosts > 0 {
		v := resurvey(r.Plan)
		if r.levels != nil && c.newSwitches > 0 {
			r.levels, r.hierarchy = v.order, newHierarchy(r.Graph, v.order)
		}
		r.fillBlanks(newLayout(r.Plan, v))
	}
	faults, wrong := allFaults(r.Plan), 0
	for _, switches := range faults {
		wrong += len(switches)
	}
	// With this much broken, nearly every block is written either way, and new routes are ready sooner.
	if wrong > max(r.Size()*len(r.targets)/16, 1<<17) {
		return afresh(r.renumbered())
	}
	r.overhaul(r.old, faults)
	return r.Plan
}

// resurvey returns the kind of survey that p was routed by, for its fabric as that is now.
func resurvey(p *Plan) survey {
	if p.levels == nil {
		return flatSurvey(p.Size())
	}
	surveys := p.policy.surveys(p.Graph, p.targets)
	return surveys[min(p.ranking, len(surveys)-1)]
}

// A repair carries a plan over to a changed fabric. All along, load holds the
// old routes of the LIDs that it has not reached yet, and the new routes of the rest.
type repair struct {
	*draft
	old   *Plan
	seeds [][]int32 // by LID: the switches whose entry is no longer good

	sameOrder bool // of the switches, as in old
}

func (r *repair) run() {
	r.reweigh()
	r.sameOrder = slices.Equal(r.topDown, r.old.topDown)
	r.seeds = make([][]int32, len(r.targets))
	for s := range int32(r.Size()) {
		if r.Live[s] {
			r.inspect(s)
		}
	}
	var lids []int
	for lid, t := range r.targets {
		retargeted := t != r.old.targets.at(lid)
		if retargeted {
			r.drop(r.old, r.topDown, lid)
		}
		if t.sw == none {
			r.clearStale(lid, r.seeds[lid])
		} else if retargeted || r.seeds[lid] != nil {
			lids = append(lids, lid)
		}
	}
	r.settle(r.mend(r.old, lids, r.seeds, r.fix))
}

// fix routes one LID. If that has appeared or moved, whatever is good in the entries that were left for it stays.
func (r *repair) fix(m *mender, lid int) {
	retargeted := r.targets[lid] != r.old.targets.at(lid)
	m.orderly = r.sameOrder && !retargeted
	if retargeted {
		m.plan(lid, r.faults(lid))
		m.carryPlanned(r.topDown)
	} else {
		m.plan(lid, r.seeds[lid])
		m.drop(r.old, m.broken, lid)
		m.carryPlanned(m.broken)
	}
	m.collect()
}

// reweigh counts the old routes with the new numbers of hosts.
func (r *repair) reweigh() {
	for s, was := range r.old.hosts {
		if more := int64(r.hosts[s] - was); more != 0 {
			for lid, t := range r.old.targets {
				if t.isHost() {
					r.old.carry(r.load, int32(s), lid, more)
				}
			}
		}
	}
}

// drop removes the load that the hosts on some switches send to lid by the routes of old.
func (d *draft) drop(old *Plan, switches []int32, lid int) {
	if !old.targets.at(lid).isHost() {
		return
	}
	for _, s := range switches {
		if d.hosts[s] > 0 && int(s) < old.Size() {
			old.carry(d.load, s, lid, -d.weight*int64(d.hosts[s]))
		}
	}
}

// inspect finds the entries of s that the change has touched.
func (r *repair) inspect(s int32) {
	seed := func(lid int) { r.seeds[lid] = append(r.seeds[lid], s) }
	if int(s) >= r.old.Size() || !r.old.Live[s] {
		for lid := range r.targets {
			seed(lid)
		}
		return
	}
	if r.hierarchy == r.old.hierarchy {
		return
	}
	was := r.old.Ports(s)
	for port, now := range r.Ports(s) {
		switch {
		case now.To != was[port].To || now.Barred != was[port].Barred:
			for lid := range r.entries(s, uint8(port)) {
				seed(lid)
			}
		case now.To != none && r.climbs(s, now.To) != r.old.climbs(s, now.To):
			for lid := range r.entries(s, uint8(port)) {
				if r.unsafe(s, lid) {
					seed(lid)
				}
			}
		}
	}
	if r.Split || r.old.Split {
		for lid, t := range r.targets {
			if t.sw != none && r.faulty(s, lid) {
				seed(lid)
			}
		}
	}
}

// faults lists the switches whose entry for lid is wrong by itself.
func (r *repair) faults(lid int) (switches []int32) {
	for _, s := range r.topDown {
		if r.Live[s] && r.faulty(s, lid) {
			switches = append(switches, s)
		}
	}
	return switches
}
