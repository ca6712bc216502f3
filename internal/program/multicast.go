package program

import (
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/smp"
)

type mftBlock = iba.MulticastForwardingTable

// noExits is what every empty block points to.
var noExits = new(mftBlock)

// Multicast keeps the multicast forwarding tables in line with a planner.
//
// Within a block of MLIDs every removal comes before any addition, so that what
// forwards is always part of the old tree or of the new one, and no packet can
// circle. Where a switch does not take a removal, its neighbours stop sending it
// those groups instead.
//
// Old content survives in a switch. Where MulticastFDBTop can hide it, every
// block is written before the top rises over it. On other switches the blocks
// that a tree needs are written first, and Scrub sees to the rest.
type Multicast struct {
	// Completed is told of a switch that has come to rest.
	Completed func(sw fabric.NodeIndex)
	// UseTop is use_mfttop.
	UseTop bool

	s        *smp.Session
	f        *fabric.Fabric
	troubles *Troubles
	tables   mftTables
	planned  bool

	switches map[fabric.NodeIndex]*mft
	detours  mftDetours
	order    mftOrder
	due      []fabric.NodeIndex
	answered []mcast.Block
}

// An mft is the progress of one switch's table.
type mft struct {
	pending        map[int]*mftChange // by element
	queue          []int
	covered        int // blocks of MLIDs that have been held against the plan
	out            int
	removals       int
	setsTop        bool
	topFirst       bool // see Unicast
	exposed        bool // it is cold, and its top has yet to hide its old content
	due, scrubbing bool
	gone           bool
}

type mftChange struct {
	sent    *mftBlock // all exits of the writes that were not confirmed, or nil
	sending bool
	queued  bool
	column  int
	// removes says that the block may forward something that it should not, and holds says that its column waits for that.
	removes, holds bool
}

// NewMulticast returns one that knows nothing of what the switches hold.
func NewMulticast(s *smp.Session, troubles *Troubles) *Multicast {
	m := &Multicast{
		s: s, f: s.Fabric, troubles: troubles, tables: mftTables{private: map[fabric.NodeIndex]bool{}},
		switches: map[fabric.NodeIndex]*mft{}, order: mftOrder{columns: map[int]*mftColumn{}},
	}
	m.detours = mftDetours{f: m.f, tables: &m.tables, switches: m.switches, stalled: map[fabric.NodeIndex]bool{}, narrowed: map[fabric.NodeIndex][]mcast.Block{}}
	return m
}

func mftOf(sw fabric.NodeIndex) Place { return Place{fabric.PortRef{Node: sw}, iba.AttrMFT} }

// Begin takes up a switch whose table is unknown, but for the blocks in held.
func (m *Multicast) Begin(sw fabric.NodeIndex, held fabric.MFT) {
	m.End(sw)
	m.tables.reset(sw, held)
	n := m.f.Nodes[sw]
	m.switches[sw] = &mft{pending: map[int]*mftChange{}, exposed: !n.CarriesTraffic() && n.HasMulticastTop()}
	m.Wake(sw)
}

// End drops a switch that has gone.
func (m *Multicast) End(sw fabric.NodeIndex) {
	t := m.switches[sw]
	if t == nil {
		return
	}
	for _, index := range t.sorted() {
		m.count(mcast.Block{Switch: sw, Index: index}, t, t.pending[index], false)
	}
	t.gone = true
	delete(m.switches, sw)
	m.answered = append(m.answered, m.detours.end(sw)...)
	m.tables.reset(sw, nil)
}

// Held returns what the switches are confirmed to hold.
func (m *Multicast) Held() fabric.Multicast { return m.tables.share() }

// Version changes whenever Held does.
func (m *Multicast) Version() int { return m.tables.version }

// Want takes the blocks that a plan has changed.
func (m *Multicast) Want(changed []mcast.Change) {
	for _, c := range changed {
		m.tables.want(c)
	}
	for _, c := range changed {
		if t := m.switches[c.Switch]; t != nil {
			m.review(c.Block, t)
			m.reviewNeighbours(c.Switch, t.column(m.f, c.Block))
			m.Wake(c.Switch) // it may hold the block already, above its top
		}
	}
	if !m.planned {
		m.planned = true
		m.WakeAll()
	}
}

// Wake has a switch looked at, since something that it may wait for has happened.
func (m *Multicast) Wake(sw fabric.NodeIndex) {
	if t := m.switches[sw]; t != nil && !t.due {
		t.due, m.due = true, append(m.due, sw)
	}
}

// WakeAll is Wake for every switch.
func (m *Multicast) WakeAll() {
	for sw := range m.f.Switches() {
		m.Wake(sw)
	}
}

// MayActivate reports whether a switch's table has nothing in effect that a link which goes Active must not get.
func (m *Multicast) MayActivate(sw fabric.NodeIndex, toHost bool) bool {
	t := m.switches[sw]
	return t == nil || m.troubles.Stubborn(mftOf(sw)) || !(t.exposed && m.UseTop) && !(toHost && t.removals > 0)
}

// Pending reports whether a switch has blocks that may differ from the plan.
func (m *Multicast) Pending(sw fabric.NodeIndex) bool {
	t := m.switches[sw]
	return t != nil && len(t.pending) > 0
}

// Relays reports whether some group's tree leads through a switch, from one link between switches to another.
func (m *Multicast) Relays(sw fabric.NodeIndex) bool {
	positions := m.f.Nodes[sw].Positions()
	for column := range m.tables.extent(sw, positions) {
		var trunks [iba.MFTBlockSize]uint8
		for r := range m.f.PortsOf(sw) {
			for e, mask := range m.tables.wanted(mcast.Block{Switch: sw, Index: column*positions + int(r.Num)/16}).Masks {
				if mask>>(r.Num%16)&1 != 0 && m.f.IsTrunk(r) {
					trunks[e]++
				}
			}
		}
		if slices.Max(trunks[:]) > 1 {
			return true
		}
	}
	return false
}

func (t *mft) column(f *fabric.Fabric, b mcast.Block) int {
	return b.Index / f.Nodes[b.Switch].Positions()
}

func (t *mft) sorted() []int { return slices.Sorted(maps.Keys(t.pending)) }

// review holds a block against the plan, and queues it if it differs.
func (m *Multicast) review(b mcast.Block, t *mft) {
	if t.column(m.f, b) >= blocksTo(m.f.Nodes[b.Switch].LastMLID()) {
		return
	}
	c, held, wanted := t.pending[b.Index], m.tables.held(b), m.detours.wanted(b)
	if held != nil && (held == wanted || *held == *wanted) && (c == nil || c.sent == nil) {
		if c != nil {
			m.count(b, t, c, false)
			delete(t.pending, b.Index)
			m.Wake(b.Switch)
		}
		return
	}
	if c == nil {
		c = new(mftChange)
		t.pending[b.Index] = c
	}
	m.count(b, t, c, m.tables.surplus(m.f, b, c, wanted) != *noExits)
	if !c.queued && !c.sending {
		c.queued, t.queue = true, append(t.queue, b.Index)
		m.Wake(b.Switch)
	}
}

// reviewNeighbours has the switches around a stalled one look at a block of MLIDs again.
func (m *Multicast) reviewNeighbours(sw fabric.NodeIndex, column int) {
	if m.detours.stalled[sw] {
		m.reviewAround(sw, column)
	}
}

func (m *Multicast) reviewAround(sw fabric.NodeIndex, column int) {
	for _, p := range m.f.PortsOf(sw) {
		if t := m.switches[p.Peer.Node]; t != nil {
			b := mcast.Block{Switch: p.Peer.Node, Index: column*m.f.Nodes[p.Peer.Node].Positions() + int(p.Peer.Num)/16}
			if *m.tables.wanted(b) != *noExits {
				m.review(b, t)
			}
		}
	}
}

// count keeps the number of removals that each column's additions wait for.
func (m *Multicast) count(b mcast.Block, t *mft, c *mftChange, removes bool) {
	if removes != c.removes {
		c.removes = removes
		t.removals += sign(removes)
	}
	holds := removes && !m.detours.stalled[b.Switch]
	if holds == c.holds {
		return
	}
	if holds {
		c.column = t.column(m.f, b)
	}
	c.holds = holds
	m.order.count(c.column, sign(holds))
}

func sign(up bool) int {
	if up {
		return 1
	}
	return -1
}

// Advance sends what has become possible, and reports whether there was anything to look at.
func (m *Multicast) Advance() (progress bool) {
	for _, b := range m.answered {
		if t := m.switches[b.Switch]; t != nil {
			m.review(b, t)
			m.reviewNeighbours(b.Switch, t.column(m.f, b))
			m.Wake(b.Switch)
		}
	}
	m.answered = m.answered[:0]
	for ; len(m.due)+len(m.order.cleared) > 0; progress = true {
		due := m.due
		m.due = nil
		m.order.release(func(b mcast.Block) {
			if t := m.switches[b.Switch]; t != nil && t.pending[b.Index] != nil {
				m.review(b, t)
			}
			m.Wake(b.Switch)
		})
		for _, sw := range due {
			if t := m.switches[sw]; t != nil {
				t.due = false
				m.pump(sw, t)
			}
		}
	}
	return progress
}

func (m *Multicast) setStalled(sw fabric.NodeIndex, t *mft, stalled bool) {
	if stalled == m.detours.stalled[sw] {
		return
	}
	m.detours.stalled[sw] = stalled
	if !stalled {
		m.answered = append(m.answered, m.detours.end(sw)...)
	}
	for _, index := range t.sorted() {
		m.review(mcast.Block{Switch: sw, Index: index}, t)
	}
	for column := range t.covered {
		m.reviewAround(sw, column)
	}
}

func (m *Multicast) pump(sw fabric.NodeIndex, t *mft) {
	at := mftOf(sw)
	extended := m.extend(sw, t)
	m.setStalled(sw, t, m.troubles.Failing(at) || m.s.Late(at.Port))
	if m.troubles.backingOff(at) || (t.topFirst || t.exposed) && m.setTop(sw, t) {
		return
	}
	for t.out < perSwitch && len(t.queue) > 0 {
		b := mcast.Block{Switch: sw, Index: t.queue[0]}
		t.queue = t.queue[1:]
		if c := t.pending[b.Index]; c != nil && c.queued {
			c.queued = false
			m.write(b, t, c)
		}
	}
	if !extended && len(t.queue) == 0 {
		m.Wake(sw)
		return
	}
	if len(t.pending) == 0 && !m.setTop(sw, t) {
		m.troubles.clear(at)
		m.setStalled(sw, t, m.s.Late(at.Port))
	}
	if t.out == 0 {
		m.Completed(sw)
	}
}

// extend reviews the blocks that a switch comes to need, and those that packets could then
// meet. It reports whether that is all: those above the top can wait for room in the queue.
func (m *Multicast) extend(sw fabric.NodeIndex, t *mft) (all bool) {
	const hiddenAhead = 16
	n := m.f.Nodes[sw]
	extent := min(m.tables.extent(sw, n.Positions()), blocksTo(n.LastMLID()))
	for ; m.planned && t.covered < extent; t.covered++ {
		if len(t.queue) >= hiddenAhead && t.covered >= blocksTo(n.MulticastTop()) && !t.topFirst {
			return false
		}
		for position := range n.Positions() {
			b := mcast.Block{Switch: sw, Index: t.covered*n.Positions() + position}
			if m.UseTop && n.HasMulticastTop() || m.tables.held(b) != nil || *m.tables.wanted(b) != *noExits {
				m.review(b, t)
			}
		}
	}
	return true
}

// write sends a block: while others have removals to make, only what its old and new content have in common.
func (m *Multicast) write(b mcast.Block, t *mft, c *mftChange) {
	held, next := m.tables.held(b), m.detours.wanted(b)
	if removals := m.order.removals(t.column(m.f, b)); held != nil && removals > 0 && !(c.holds && removals == 1) {
		common := *next
		for e := range common.Masks {
			common.Masks[e] &= held.Masks[e]
		}
		if common == *held && c.sent == nil {
			m.order.park(t.column(m.f, b), b)
			return
		}
		next = &common
	}
	// An MLID's entry is spread over the positions, and none of them may be left unknown.
	for position, positions := 0, m.f.Nodes[b.Switch].Positions(); held == nil && position < positions; position++ {
		if other := (mcast.Block{Switch: b.Switch, Index: b.Index/positions*positions + position}); t.pending[other.Index] == nil && m.tables.held(other) == nil {
			m.review(other, t)
		}
	}
	op, hidden := mftOp(m.f, b, m.troubles.urgency(mftOf(b.Switch), smp.Join)), t.column(m.f, b) >= fullBlocksTo(m.f.Nodes[b.Switch].MulticastTop())
	sent := next
	if c.sent != nil {
		sent = new(*c.sent)
		for e := range sent.Masks {
			sent.Masks[e] |= next.Masks[e]
		}
	}
	c.sent, c.sending, t.out = sent, true, t.out+1
	var data [iba.SMPDataSize]byte
	m.s.Do(iba.MethodSet, op, next.Append(data[:0]), func(reply []byte, err error) {
		var table mftBlock
		_ = table.Decode(reply) // it fits in an SMP, and is not looked at after an error
		if t.gone {
			return
		}
		c.sending, t.out = false, t.out-1
		switch {
		case err == nil && table == *next:
			c.sent = nil
			m.tables.confirm(b, next)
		case err == nil:
			c.sent = nil
			m.tables.confirm(b, new(table))
			m.fail(b.Switch, t, m.s.Failure(iba.MethodSet, mftOp(m.f, b, smp.Urgency{}), errOtherBlock), hidden)
		default:
			m.fail(b.Switch, t, err, hidden && rejected(err))
		}
		m.answered = append(m.answered, b)
	})
}

func (m *Multicast) fail(sw fabric.NodeIndex, t *mft, err error, aboveTop bool) {
	switch {
	case err == smp.ErrStale:
	case aboveTop && m.f.Nodes[sw].HasMulticastTop() && !m.troubles.Failing(mftOf(sw)):
		t.topFirst = true
	default:
		m.troubles.fail(mftOf(sw), err, func() { m.Wake(sw) })
	}
}
