package program

import (
	"errors"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// blocksTo is the number of blocks of MLIDs that it takes to reach top, and fullBlocksTo of those that lie wholly below it.
func blocksTo(top iba.LID) int {
	return (int(top-iba.MaxUnicastLID) + iba.MFTBlockSize - 1) / iba.MFTBlockSize
}
func fullBlocksTo(top iba.LID) int { return int(top-iba.MaxUnicastLID) / iba.MFTBlockSize }

// wantedTop is false where a switch's MulticastFDBTop is to be left alone.
func (m *Multicast) wantedTop(sw fabric.NodeIndex, t *mft) (iba.LID, bool) {
	n := m.f.Nodes[sw]
	top := iba.LID(min(int(iba.MaxUnicastLID)+t.covered*iba.MFTBlockSize, int(n.LastMLID())))
	switch {
	case !n.HasMulticastTop():
		return 0, false
	case !m.UseTop: // unless it is in the way
		return n.LastMLID(), n.MulticastTop() < top
	case t.exposed:
		return iba.MaxUnicastLID, true
	}
	return top, m.planned
}

// setTop hides a cold switch's old content or puts its table into effect, and reports whether that has yet to be confirmed.
func (m *Multicast) setTop(sw fabric.NodeIndex, t *mft) (pending bool) {
	n := m.f.Nodes[sw]
	top, managed := m.wantedTop(sw, t)
	switch {
	case t.setsTop:
		return true
	case !managed || n.Switch.MulticastFDBTop == top:
		t.exposed = false
		return false
	}
	for column := blocksTo(n.MulticastTop()); column < blocksTo(top) && !t.topFirst; column++ {
		if m.order.removals(column) > 0 {
			m.order.park(column, mcast.Block{Switch: sw, Index: column * n.Positions()})
			return true
		}
	}
	op := smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrSwitchInfo, Urgency: m.troubles.urgency(mftOf(sw), smp.Join)}
	t.setsTop = true
	m.s.SwitchInfo(op, func(info *iba.SwitchInfo) { info.MulticastFDBTop = top }, func(_ iba.SwitchInfo, err error) {
		t.setsTop = false
		if t.gone {
			return
		}
		if err == nil && m.f.Nodes[sw].Switch.MulticastFDBTop != top {
			err = m.s.Failure(iba.MethodSet, op, errors.New("the switch keeps another MulticastFDBTop"))
		}
		if err != nil {
			m.fail(sw, t, err, false)
		}
		m.Wake(sw)
	})
	return true
}
