package program

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/smp"
)

func mftOp(f *fabric.Fabric, b mcast.Block, u smp.Urgency) smp.Op {
	positions := f.Nodes[b.Switch].Positions()
	return smp.Op{Port: fabric.PortRef{Node: b.Switch}, Attribute: iba.AttrMFT, Modifier: uint32(b.Index%positions<<28 | b.Index/positions), Urgency: u}
}

// read records what a block holds, unless it is written meanwhile, and then calls done.
func (m *Multicast) read(b mcast.Block, u smp.Urgency, done func()) {
	t, before := m.switches[b.Switch], m.tables.held(b)
	smp.Get(m.s, mftOp(m.f, b, u), func(table mftBlock, err error) {
		if err == nil && !t.gone && t.pending[b.Index] == nil && m.tables.held(b) == before && (before == nil || *before != table) {
			m.tables.confirm(b, &table)
			if m.planned {
				m.answered = append(m.answered, b)
			}
		}
		done()
	})
}

// Survey reads the tables that traffic may be using, and gives done what they
// forward. Managers hand out MLIDs from the lowest up, so it stops at the first
// block that is empty on every switch.
func (m *Multicast) Survey(done func(map[iba.LID]fabric.Exits)) {
	var live []fabric.NodeIndex
	for sw, n := range m.f.Switches() {
		if n.CarriesTraffic() {
			live = append(live, sw)
		}
	}
	m.surveyBlock(live, 0, done)
}

func (m *Multicast) surveyBlock(live []fabric.NodeIndex, column int, done func(map[iba.LID]fabric.Exits)) {
	used := false
	all := countdown{pending: 1, done: func(error) {
		if used {
			m.surveyBlock(live, column+1, done)
		} else {
			done(m.tables.confirmed.Exits(m.f))
		}
	}}
	for _, sw := range live {
		n := m.f.Nodes[sw]
		if m.switches[sw] == nil || m.s.Late(fabric.PortRef{Node: sw}) {
			continue
		}
		// A top that a manager has set says for certain how far to look.
		used = used || column+1 < blocksTo(n.MulticastTop()) && n.MulticastTop() < n.LastMLID()
		for position := 0; column < blocksTo(n.MulticastTop()) && position < n.Positions(); position++ {
			b := mcast.Block{Switch: sw, Index: column*n.Positions() + position}
			note := func() {
				used = used || m.tables.held(b) != nil && *m.tables.held(b) != *noExits
				all.count(nil)
			}
			all.pending++
			if m.tables.held(b) == nil {
				m.read(b, smp.Activate, note)
			} else {
				note()
			}
		}
	}
	all.count(nil)
}

// Blocks is how many elements of a switch's table may be known.
func (m *Multicast) Blocks(sw fabric.NodeIndex) int {
	if m.switches[sw] == nil {
		return 0
	}
	return len(m.tables.confirmed[sw])
}

// Audit reads a block again, and has it mended if it is not as it was confirmed.
// That also finds one that a late or repeated Set has put back.
func (m *Multicast) Audit(sw fabric.NodeIndex, index int, u smp.Urgency) {
	if b := (mcast.Block{Switch: sw, Index: index}); m.planned && m.switches[sw] != nil && m.tables.held(b) != nil {
		m.read(b, u, func() {})
	}
}

// Scrub reads the unknown blocks that hold MLIDs in use and that no top hides, and has those with old content written.
func (m *Multicast) Scrub() {
	inUse := 0
	for _, t := range m.switches {
		inUse = max(inUse, t.covered)
	}
	for sw, n := range m.f.Switches() {
		t := m.switches[sw]
		if t == nil || t.scrubbing || m.UseTop && n.HasMulticastTop() {
			continue
		}
		t.scrubbing = true
		m.scrub(sw, t, 0, min(inUse, blocksTo(n.MulticastTop()))*n.Positions())
	}
}

func (m *Multicast) scrub(sw fabric.NodeIndex, t *mft, from, to int) {
	for index := from; index < to && !t.gone; index++ {
		if b := (mcast.Block{Switch: sw, Index: index}); m.tables.held(b) == nil && t.pending[index] == nil {
			m.read(b, smp.Routine, func() { m.scrub(sw, t, index+1, to) })
			return
		}
	}
	t.scrubbing = false
}
