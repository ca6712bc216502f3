package program

import (
	"errors"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// scrubSlice is how many blocks one call of Scrub reads, so that it never holds up a repair for long.
const scrubSlice = 512

// Multicast keeps the multicast forwarding tables in line with a planner.
//
// Old content survives in a switch. Where MulticastFDBTop can hide it, every
// block is written before the top rises over it. On other switches the blocks
// that a tree needs are written first, and Scrub sees to the rest.
type Multicast struct {
	held    fabric.Multicast          // what is confirmed; a block is replaced, never edited
	private map[fabric.NodeIndex]bool // the rows that no copy from Held shares
	// pending are the blocks that may differ from the plan.
	pending map[mcast.Block]bool
	// covered is how many blocks of MLIDs, by switch, have been held against the plan.
	covered []int
	// topFirst are the switches that would not take a block above their top; see Unicast.
	topFirst map[fabric.NodeIndex]bool
	empty    iba.MulticastForwardingTable
}

// NewMulticast returns one that knows nothing of what the switches hold.
func NewMulticast() *Multicast {
	return &Multicast{private: map[fabric.NodeIndex]bool{}, pending: map[mcast.Block]bool{}, topFirst: map[fabric.NodeIndex]bool{}}
}

func (m *Multicast) grow(f *fabric.Fabric) {
	m.held = append(m.held, make(fabric.Multicast, len(f.Nodes)-len(m.held))...)
	m.covered = append(m.covered, make([]int, len(f.Nodes)-len(m.covered))...)
}

func (m *Multicast) forget(sw fabric.NodeIndex) { m.held[sw], m.covered[sw] = nil, 0 }

// Doubt deals with switches whose tables may not be what was confirmed. One
// that carries traffic is read again. On another, the top hides the old content
// before its links go Active.
func (m *Multicast) Doubt(s *smp.Session, switches []fabric.NodeIndex, useTop bool) error {
	m.grow(s.Fabric)
	for _, sw := range switches {
		n, known := s.Fabric.Nodes[sw], m.held[sw]
		if !n.IsSwitch() || n.Absent {
			continue
		}
		if !n.CarriesTraffic() {
			if m.forget(sw); useTop && n.HasMulticastTop() {
				setMulticastTop(s, sw, iba.MaxUnicastLID)
			}
			continue
		}
		for i, table := range known {
			if b := (mcast.Block{Switch: sw, Index: i}); table != nil {
				m.confirm(b, nil)
				m.pending[b] = true
				m.read(s, b, func(*iba.MulticastForwardingTable) {})
			}
		}
	}
	return s.Wait()
}

// Held returns what the switches are confirmed to hold.
func (m *Multicast) Held() fabric.Multicast {
	clear(m.private)
	return slices.Clone(m.held)
}

// confirm records what a block holds. Nil is unknown.
func (m *Multicast) confirm(b mcast.Block, table *iba.MulticastForwardingTable) {
	row := m.held[b.Switch]
	if !m.private[b.Switch] {
		row, m.private[b.Switch] = slices.Clone(row), true
	}
	row = append(row, make(fabric.MFT, max(b.Index+1-len(row), 0))...)
	if row[b.Index] = table; table != nil && *table == m.empty {
		row[b.Index] = &m.empty
	}
	m.held[b.Switch] = row
}

// MulticastOp addresses a block.
func MulticastOp(f *fabric.Fabric, b mcast.Block) smp.Op {
	positions := f.Nodes[b.Switch].Positions()
	return smp.Op{Port: fabric.PortRef{Node: b.Switch}, Attribute: iba.AttrMFT, Modifier: uint32(b.Index%positions<<28 | b.Index/positions)}
}

// blocksTo is the number of blocks of MLIDs that it takes to reach top.
func blocksTo(top iba.LID) int {
	return (int(top-iba.MaxUnicastLID) + iba.MFTBlockSize - 1) / iba.MFTBlockSize
}

func (m *Multicast) read(s *smp.Session, b mcast.Block, done func(*iba.MulticastForwardingTable)) {
	smp.Get(s, MulticastOp(s.Fabric, b), func(table iba.MulticastForwardingTable, err error) {
		if err == nil {
			m.confirm(b, &table)
			done(&table)
		}
	})
}

// Read reads the tables that traffic may be using. Managers hand out MLIDs from
// the lowest up, so it stops at the first block that is empty on every switch.
func (m *Multicast) Read(s *smp.Session) (map[iba.LID]fabric.Exits, error) {
	f := s.Fabric
	m.grow(f)
	var live []fabric.NodeIndex
	for sw, n := range f.Switches() {
		if n.CarriesTraffic() {
			live = append(live, sw)
		}
	}
	for block, used := 0, true; used; block++ {
		used = false
		for _, sw := range live {
			n := f.Nodes[sw]
			// A top that a manager has set says for certain how far to look.
			used = used || block+1 < blocksTo(n.MulticastTop()) && n.MulticastTop() < n.LastMLID()
			for position := 0; block < blocksTo(n.MulticastTop()) && position < n.Positions(); position++ {
				m.read(s, mcast.Block{Switch: sw, Index: block*n.Positions() + position}, func(table *iba.MulticastForwardingTable) {
					used = used || *table != m.empty
				})
			}
		}
		if err := s.Wait(); err != nil {
			return nil, err
		}
	}
	return m.held.Exits(f), nil
}

// Write makes the switches hold the plan, in which the given blocks have
// changed. Every removal comes before any addition, so that what forwards is
// always part of the old tree or of the new one, and no packet can circle.
func (m *Multicast) Write(s *smp.Session, plan *mcast.Planner, changed []mcast.Block, useTop bool) error {
	m.grow(s.Fabric)
	for _, b := range changed {
		m.pending[b] = true
	}
	m.extend(s.Fabric, plan, useTop)
	for _, removing := range []bool{true, false} {
		for _, b := range slices.Collect(maps.Keys(m.pending)) {
			m.advance(s, plan, b, removing)
		}
		if err := s.Wait(); err != nil {
			return err
		}
	}
	return m.setTops(s, plan, useTop)
}

// extend makes pending the blocks that a switch comes to need, and those that packets could then meet.
func (m *Multicast) extend(f *fabric.Fabric, plan *mcast.Planner, useTop bool) {
	for sw, n := range f.Switches() {
		extent := min(plan.Extent(sw), blocksTo(n.LastMLID()))
		for i := m.covered[sw] * n.Positions(); i < extent*n.Positions(); i++ {
			if b := (mcast.Block{Switch: sw, Index: i}); useTop && n.HasMulticastTop() || m.held[sw].At(i) != nil || plan.Wanted(b) != m.empty {
				m.pending[b] = true
			}
		}
		m.covered[sw] = extent
	}
	for _, b := range slices.Collect(maps.Keys(m.pending)) {
		n := f.Nodes[b.Switch]
		if n.Absent {
			m.forget(b.Switch)
		}
		if n.Absent || b.Index/n.Positions() >= blocksTo(n.LastMLID()) {
			delete(m.pending, b)
			continue
		}
		// An MLID's entry is spread over the positions, and none of them may be left unknown.
		for position := range n.Positions() {
			if b.Index = b.Index/n.Positions()*n.Positions() + position; m.held[b.Switch].At(b.Index) == nil {
				m.pending[b] = true
			}
		}
	}
}

// advance writes a pending block: while removing, only what the old and the new content have in common.
func (m *Multicast) advance(s *smp.Session, plan *mcast.Planner, b mcast.Block, removing bool) {
	held, wanted := m.held[b.Switch].At(b.Index), plan.Wanted(b)
	next := wanted
	for i := 0; removing && held != nil && i < iba.MFTBlockSize; i++ {
		next.Masks[i] &= held.Masks[i]
	}
	switch {
	case held != nil && *held == wanted:
		delete(m.pending, b)
		return
	case held != nil && *held == next:
		return
	case held == nil && !removing:
		return // it has just failed
	}
	op := MulticastOp(s.Fabric, b)
	smp.Set(s, op, &next, func(table iba.MulticastForwardingTable, err error) {
		if err == nil && table != next {
			err = s.Fail(iba.MethodSet, op, errOtherBlock)
		}
		if err != nil {
			if n := s.Fabric.Nodes[b.Switch]; rejected(err) && b.Index/n.Positions() >= int(n.MulticastTop()-iba.MaxUnicastLID)/iba.MFTBlockSize {
				m.topFirst[b.Switch] = true
			}
			m.confirm(b, nil)
			return
		}
		if m.confirm(b, &table); table == wanted {
			delete(m.pending, b)
		}
	})
}

func (m *Multicast) setTops(s *smp.Session, plan *mcast.Planner, useTop bool) error {
	unsure := map[fabric.NodeIndex]bool{}
	for b := range m.pending {
		unsure[b.Switch] = !m.topFirst[b.Switch]
	}
	for sw, n := range s.Fabric.Switches() {
		top := iba.LID(min(int(iba.MaxUnicastLID)+plan.Extent(sw)*iba.MFTBlockSize, int(n.LastMLID())))
		if !useTop {
			// The top is then left alone, unless it is in the way.
			if n.MulticastTop() >= top {
				continue
			}
			top = n.LastMLID()
		}
		if n.HasMulticastTop() && !unsure[sw] {
			setMulticastTop(s, sw, top)
		}
	}
	return s.Wait()
}

func setMulticastTop(s *smp.Session, sw fabric.NodeIndex, top iba.LID) {
	info, op := s.Fabric.Nodes[sw].Switch, smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrSwitchInfo}
	if info.MulticastFDBTop == top {
		return
	}
	info.MulticastFDBTop, info.PortStateChange = top, false
	smp.Set(s, op, &info, func(info iba.SwitchInfo, err error) {
		if err != nil {
			return
		}
		if s.Fabric.Edit(sw).Switch.MulticastFDBTop = info.MulticastFDBTop; info.MulticastFDBTop != top {
			s.Fail(iba.MethodSet, op, errors.New("the switch keeps another MulticastFDBTop"))
		}
	})
}

// Scrub reads some of the unknown blocks that hold MLIDs in use and that no top
// hides, and leaves those with old content pending. It reports whether it got
// anywhere, and so is worth calling again.
func (m *Multicast) Scrub(s *smp.Session, plan *mcast.Planner) (progress bool, err error) {
	f, inUse, budget := s.Fabric, 0, scrubSlice
	m.grow(f)
	for sw := range f.Switches() {
		inUse = max(inUse, plan.Extent(sw))
	}
	for sw, n := range f.Switches() {
		for i := 0; i < min(inUse, blocksTo(n.MulticastTop()))*n.Positions() && budget > 0; i++ {
			if b := (mcast.Block{Switch: sw, Index: i}); m.held[sw].At(i) == nil {
				budget--
				m.read(s, b, func(table *iba.MulticastForwardingTable) {
					if progress = true; *table != plan.Wanted(b) {
						m.pending[b] = true
					}
				})
			}
		}
	}
	err = s.Wait()
	return progress, err
}
