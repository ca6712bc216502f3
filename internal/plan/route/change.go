package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
)

// An origin is shared by the plans that come from one by repairs and by jobs.
// Their switches and channels have the same numbers.
type origin struct{ _ byte }

// A Change remembers entries as they were before they moved for some traffic.
type Change struct {
	origin  *origin
	columns []column // the oldest first
}

// A column is some entries for one LID, which was delivered at a target.
type column struct {
	target  target
	entries []move
}

func (c column) lid() iba.LID { return iba.LID(c.entries[0].lid) }

func (c *Change) add(t target, was []move) {
	if len(was) > 0 {
		c.columns = append(c.columns, column{t, was})
	}
}

// Holds reports whether p has the change in it, and has not been routed afresh since.
func (c Change) Holds(p *Plan) bool { return c.origin == p.origin }

// Then returns c followed by a later change.
func (c Change) Then(later Change) Change {
	return Change{c.origin, slices.Concat(c.columns, later.columns)}
}

// Split returns the part for the LIDs in a set, and the rest.
func (c Change) Split(lids LIDSet) (in, rest Change) {
	in.origin, rest.origin = c.origin, c.origin
	for _, col := range c.columns {
		if lids.Has(col.lid()) {
			in.columns = append(in.columns, col)
		} else {
			rest.columns = append(rest.columns, col)
		}
	}
	return in, rest
}

// Undo returns p with entries as they were, mended where they no longer work.
func Undo(p *Plan, changes ...Change) *Plan {
	d, restored := p.edit(), make([][]int32, len(p.targets))
	var lids []int
	for _, c := range changes {
		for _, col := range slices.Backward(c.columns) {
			lid := int(col.lid())
			if !c.Holds(p) || p.targets.at(lid) != col.target {
				continue
			}
			if restored[lid] == nil {
				lids = append(lids, lid)
			}
			for _, e := range slices.Backward(col.entries) {
				d.set(e.sw, lid, e.port)
				restored[lid] = append(restored[lid], e.sw)
			}
		}
	}
	if lids == nil {
		return p
	}
	for _, lid := range lids {
		restored[lid] = slices.DeleteFunc(restored[lid], func(s int32) bool { return !d.Live[s] || !d.faulty(s, lid) && !d.unsafe(s, lid) })
	}
	moves := d.mend(p, lids, restored, func(m *mender, lid int) {
		m.plan(lid, restored[lid])
		m.collect()
	})
	d.addLoad(p, lids, -1)
	d.addLoad(d.Plan, lids, +1)
	d.settle(moves)
	d.uneven = d.uneven || len(moves) > 0
	return d.publish()
}

// only returns p with just some of its LIDs in use.
func only[LID int | iba.LID](p *Plan, lids []LID) *Plan {
	part := *p
	part.targets = filled(len(p.targets), target{sw: none})
	for _, lid := range lids {
		part.targets[lid] = p.targets[lid]
	}
	return &part
}

// addLoad adds or removes all that is sent to some LIDs by the routes of p.
func (d *draft) addLoad(p *Plan, lids []int, sign int64) {
	part := only(p, lids)
	part.countLoad()
	for c, flows := range part.load {
		d.load[c] += sign * flows
	}
}

// Recover is for adopted tables that were fitted to some traffic by an earlier
// manager. It returns, for each, a change from the routes that new tables would have.
func Recover(p *Plan, traffic []Traffic) (*Plan, []Change) {
	plain := newLayout(p, resurvey(p)).spread(p)
	changes := make([]Change, len(traffic))
	eachInParallel(changes, func(i int, c *Change) {
		c.origin = p.origin
		for _, lid := range traffic[i].present(p).Ranks {
			var was []move
			for s := int32(0); lid != 0 && int(s) < p.Size(); s++ {
				if port := plain[s][lid]; p.Live[s] && port != p.tables[s][lid] {
					was = append(was, move{sw: s, lid: uint16(lid), port: port})
				}
			}
			c.add(p.targets[lid], was)
		}
	})
	next := *p
	next.ideal.peak = min(p.ideal.peak, Undo(p, changes...).score().peak)
	return &next, changes
}

// RebalanceAround is Rebalance for a plan with changes in it. It balances the
// routes as they would be without those, and moves none to the LIDs in a set,
// unless new routes are better. Then the changes no longer hold.
func RebalanceAround(p *Plan, changes []Change, fixed LIDSet) *Plan {
	if !p.uneven {
		return p
	}
	bare := new(*Undo(p, changes...))
	bare.fixed = fixed
	even, _ := bare.Rebalance()
	even.fixed = nil
	if even.origin != p.origin {
		return even
	}
	d := p.edit()
	eachDifference(bare, even, func(s int32, lid int) { d.set(s, lid, even.tables[s][lid]) })
	for c := range d.load {
		d.load[c] += even.load[c] - bare.load[c]
	}
	d.uneven, d.grown, d.arrivals = false, false, 0
	return d.publish()
}

// A LIDSet holds unicast LIDs. Nil is empty.
type LIDSet []bool

// Has reports whether lid is in the set.
func (s LIDSet) Has(lid iba.LID) bool { return int(lid) < len(s) && s[lid] }

// With adds some LIDs other than 0, as append does.
func (s LIDSet) With(lids ...iba.LID) LIDSet {
	for _, lid := range lids {
		s = append(s, make(LIDSet, max(int(lid)+1-len(s), 0))...)
		s[lid] = lid != 0
	}
	return s
}

// MovedSince returns the LIDs whose routes differ from those of an earlier
// plan, unless that is nil or p has been routed afresh since.
func MovedSince(old, p *Plan) (moved LIDSet, related bool) {
	if old == nil || old.origin != p.origin {
		return nil, false
	}
	moved = make(LIDSet, p.targets.width())
	for lid, t := range p.targets {
		moved[lid] = t != old.targets.at(lid)
	}
	eachDifference(old, p, func(_ int32, lid int) { moved[lid] = true })
	return moved, true
}

// eachDifference visits the entries that both plans have, and that differ.
func eachDifference(old, p *Plan, visit func(s int32, lid int)) {
	for s, was := range old.tables {
		now := p.tables[s]
		for at := 0; at < len(was) && &now[0] != &was[0]; at += iba.LFTBlockSize {
			if *(*blockPorts)(now[at:]) == *(*blockPorts)(was[at:]) {
				continue
			}
			for lid := at; lid < at+iba.LFTBlockSize; lid++ {
				if now[lid] != was[lid] {
					visit(int32(s), lid)
				}
			}
		}
	}
}
