package reconcile

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sm/mirror"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A ledger notes which parts of which nodes may differ from what standbys were last sent.
type ledger struct {
	owner  Owner
	unsure []mirror.Parts // by node
}

func newLedger(s *smp.Session, owner Owner) *ledger {
	l := &ledger{owner: owner}
	s.Writing = func(op smp.Op) {
		switch op.Attribute {
		case iba.AttrLFT:
			l.mark(op.Port.Node, mirror.Unicast)
		case iba.AttrMFT:
			l.mark(op.Port.Node, mirror.Multicast)
		default:
			l.mark(op.Port.Node, mirror.Ports)
		}
	}
	return l
}

func (l *ledger) mark(i fabric.NodeIndex, what mirror.Parts) {
	if int(i) >= len(l.unsure) {
		l.unsure = append(l.unsure, make([]mirror.Parts, int(i)+1-len(l.unsure))...)
	}
	if l.unsure[i]&what != what {
		l.unsure[i] |= what
		l.owner.Unsure(i, l.unsure[i])
	}
}

func (l *ledger) note(c *discover.Changes) {
	for _, links := range [][]fabric.Link{c.Down, c.Up} {
		for _, link := range links {
			l.mark(link.A.Node, mirror.Ports)
		}
	}
	for _, sw := range c.Reset {
		l.mark(sw, mirror.Everything)
	}
}

// Holdings returns what the devices are confirmed to hold, if this is a moment at
// which little is on its way. From then on, the owner is told of each change anew.
func (r *Reconciler) Holdings() (h mirror.Holdings, ok bool) {
	m := r.master
	if m == nil || !m.up || !m.quiet(smp.Rebalance) || m.intake.busy() {
		return h, false
	}
	h = mirror.Holdings{Fabric: m.f.Clone(), LFT: make([][]uint8, len(m.f.Nodes)), MFT: m.multicast.Held(), Unsure: map[fabric.NodeIndex]mirror.Parts{}}
	held := m.unicast.Held()
	for i, n := range m.f.Present() {
		var unsure mirror.Parts
		for at := range m.f.PortsOf(i) {
			if m.s.Late(at) || m.explorer.Scanning(i) {
				unsure = mirror.Everything
			}
		}
		if n.IsSwitch() && m.unicast.Complete(i) && !held.Pending(i) {
			h.LFT[i] = held.Row(i, len(held.Wanted(i)))
		}
		if m.multicast.Pending(i) {
			unsure |= mirror.Multicast
		}
		if unsure != 0 {
			h.Unsure[i] = unsure
		}
	}
	for _, at := range m.troubles.Places() {
		h.Unsure[at.Port.Node] = mirror.Everything
	}
	clear(m.ledger.unsure)
	for i, unsure := range h.Unsure {
		if int(i) < len(m.ledger.unsure) {
			m.ledger.unsure[i] = unsure
		}
	}
	return h, true
}
