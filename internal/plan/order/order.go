package order

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// A wait holds back some entries until another switch has confirmed them.
type wait struct {
	on      *change
	entries uint64
}

func (c *change) waitFor(on *change, entry uint64) {
	for i := range c.waits {
		if c.waits[i].on == on {
			c.waits[i].entries |= entry
			return
		}
	}
	c.waits, on.waiters = append(c.waits, wait{on, entry}), append(on.waiters, c)
}

// ready returns the entries that may be written now.
func (c *change) ready() uint64 {
	ready := c.pending &^ c.blocked
	for _, w := range c.waits {
		ready &^= w.entries & w.on.pending
	}
	return ready | c.cut
}

// isDue reports whether a change waits for nothing. Entries that mend routes do not wait for the others in their block.
func (c *change) isDue() bool {
	needed := cmp.Or(c.pending&c.urgent, c.pending)
	return c.state == waiting && (c.ready()&needed == needed || c.cut != 0)
}

func (t *Transition) offer(c *change) {
	if c.isDue() {
		t.release(c)
	}
}

func (t *Transition) release(c *change) {
	class, urgent := Leisurely, c.pending&c.urgent != 0
	if urgent && (c.traffic > 0 || len(c.waiters) > 0) {
		class = Traffic
	} else if urgent {
		class = Spare
	}
	t.setState(c, released)
	queue := &t.tables[c.sw].queues[class]
	*queue, t.woken = append(*queue, c), append(t.woken, c.sw)
}

// Wake works out what the latest calls have made possible, and lists the switches
// for which Next may have a write, those with the most traffic at stake first.
// The result is valid until the next call of any method.
func (t *Transition) Wake(f *fabric.Fabric) []fabric.NodeIndex {
	var stale []int
	for _, index := range t.review {
		if col := &t.columns[index]; col.stale {
			col.stale, col.blocked = false, false
			col.changes = slices.DeleteFunc(col.changes, func(c *change) bool { return c.state == done })
			if len(col.changes) > 0 {
				stale = append(stale, index)
			}
		}
	}
	if len(stale) > 0 {
		t.plan(f, stale)
	}
	for i := 0; i < len(t.review); i++ {
		t.unstick(&t.columns[t.review[i]])
	}
	woken := t.woken
	t.review, t.woken = t.review[:0], t.woken[:0]
	return woken
}

func (t *Transition) plan(f *fabric.Fabric, stale []int) {
	cables := readCables(f)
	parallel.Jobs(len(stale), func() func(int) {
		p := planner{f: f, target: t.target, tables: t.tables, stalled: t.stalled, cables: cables, changeAt: make([]*change, len(f.Nodes))}
		return func(job int) { p.plan(&t.columns[stale[job]], stale[job]) }
	})
	var ready []*change
	for _, index := range stale {
		for _, c := range t.columns[index].changes {
			if c.state == released {
				t.setState(c, waiting)
			}
			if c.isDue() {
				ready = append(ready, c)
			}
		}
	}
	slices.SortFunc(ready, func(a, b *change) int { return cmp.Or(b.traffic-a.traffic, a.index-b.index, int(a.sw-b.sw)) })
	for _, c := range ready {
		t.release(c)
	}
}

// moving reports whether a column has a write out that will soon be answered.
func (t *Transition) moving(col *column) bool {
	return col.out > 0 && (len(t.stalled) == 0 || slices.ContainsFunc(col.changes, func(c *change) bool {
		return (c.state == released || c.state == sending) && !t.stalled[c.sw]
	}))
}

// unstick writes parts of blocks, where whole ones wait for each other or for what may take long.
func (t *Transition) unstick(col *column) {
	defer func() { col.dirty = false }()
	if t.moving(col) {
		return
	}
	col.changes = slices.DeleteFunc(col.changes, func(c *change) bool { return c.state == done })
	if len(col.changes) == 0 {
		*col = column{}
		return
	}
	var explained uint64 // entries that wait for something outside the column
	for _, c := range col.changes {
		if c.state == waiting && c.ready() != 0 {
			t.release(c)
		}
		explained |= c.blocked
		if c.state != waiting {
			explained |= c.pending
		}
	}
	// Only tables that loop by themselves have entries that wait for each other.
	for _, c := range col.changes {
		if c.state == waiting && c.pending&^explained != 0 {
			for i := range c.waits {
				c.waits[i].entries &= explained
			}
			t.release(c)
		}
	}
}

// A planner works out the prerequisites of one column at a time.
type planner struct {
	f        *fabric.Fabric
	target   *fabric.Routes
	tables   []table
	stalled  map[fabric.NodeIndex]bool
	cables   cables
	changeAt []*change // by node
}

func (p *planner) plan(col *column, index int) {
	for _, c := range col.changes {
		p.changeAt[c.sw] = c
		c.waits, c.waiters, c.blocked = c.waits[:0], c.waiters[:0], 0
	}
	for _, c := range col.changes {
		for entries := c.pending; entries != 0; entries &= entries - 1 {
			e := bits.TrailingZeros64(entries)
			lid := iba.LID(index*blockSize + e)
			if !p.cables.exit(c.sw, c.held[e]).usable {
				c.urgent |= 1 << e
			}
			p.awaitPath(c, lid, 1<<e)
			p.awaitSenders(c, lid, 1<<e)
		}
		col.blocked = col.blocked || c.blocked != 0
	}
	for _, c := range col.changes {
		p.changeAt[c.sw] = nil
		c.hastenPrerequisites(c.urgent)
	}
}

func (c *change) hastenPrerequisites(entries uint64) {
	for _, w := range c.waits {
		if more := w.entries & entries &^ w.on.urgent; more != 0 {
			w.on.urgent |= more
			w.on.hastenPrerequisites(more)
		}
	}
}

// awaitPath has an entry wait for the first on its new path that has yet to change.
func (p *planner) awaitPath(c *change, lid iba.LID, entry uint64) {
	to := p.f.Owner(lid).PortRef
	inUse := to.Valid() && (to.Num == 0 || p.f.Port(to).Peer.Valid())
	for at, hops := c.sw, 0; hops < len(p.cables); hops++ {
		out := p.cables.exit(at, p.target.Exit(at, lid))
		if !out.usable && (inUse || out.peer != 0) {
			c.blocked |= entry
			return
		}
		at = out.peer
		switch on := p.changeAt[at]; {
		case at == 0:
			return
		case on != nil && on.pending&entry != 0:
			c.waitFor(on, entry)
			return
		case int(at) >= len(p.tables) || !p.tables[at].knows(c.index):
			c.blocked |= entry
			return
		}
	}
}

// awaitSenders has an entry that turns upward wait for the switches above that still send to it. It also counts the traffic.
func (p *planner) awaitSenders(c *change, lid iba.LID, entry uint64) {
	sw, e, depth := c.sw, int(lid)%blockSize, p.target.Depth
	climbs := func(to fabric.NodeIndex) bool { return to != 0 && int(to) < len(depth) && depth[to] < depth[sw] }
	turnsUp := climbs(p.cables.exit(sw, p.target.Exit(sw, lid)).peer) && (c.unsure&entry != 0 || !climbs(p.cables.exit(sw, c.held[e]).peer))
	counts, senders := c.counted&entry == 0 && p.f.Owner(lid).Num != 0, p.cables[sw].hosts
	if turnsUp || counts && senders == 0 {
		for _, in := range p.cables[sw].exits {
			if in.peer == 0 || !turnsUp && !in.toLeaf {
				continue
			}
			switch other := p.changeAt[in.peer]; {
			case other == nil || other.pending&entry == 0:
				if p.target.Exit(in.peer, lid) == in.num {
					senders += p.cables[in.peer].hosts
				}
			case other.held[e] == in.num || other.unsure&entry != 0:
				senders += p.cables[in.peer].hosts
				if turnsUp && in.usable && climbs(in.peer) {
					p.awaitSender(c, other, in, e)
				}
			}
		}
	}
	switch {
	case c.counted&entry == 0 && p.f.Owner(lid).PortRef == p.f.Origin: // traps go there, and news of other failures with them
		c.traffic += len(p.cables)
	case counts:
		c.traffic += senders
	}
	c.counted |= entry
}

// awaitSender does not wait for a stalled switch that is being routed around, which may never change, but for those that still feed it.
func (p *planner) awaitSender(c, sender *change, link exit, e int) {
	if !p.stalled[sender.sw] || !p.f.Port(fabric.PortRef{Node: link.peer, Num: link.num}).Avoid {
		c.waitFor(sender, 1<<e)
		return
	}
	for _, in := range p.cables[sender.sw].exits {
		if feeder := p.changeAt[in.peer]; feeder != nil && feeder != c && !p.stalled[in.peer] && feeder.held[e] == in.num {
			c.waitFor(feeder, 1<<e)
		}
	}
}
