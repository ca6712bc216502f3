package sm

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// serveSMPs answers the SMPs that are addressed to a manager. It runs on the
// wire's reader, so an answer never waits for the loop.
func (m *Manager) serveSMPs(batch []mad.Packet) {
	var replies []mad.Packet
	for _, p := range batch {
		var smp iba.SMP
		if smp.Decode(p.Data) != nil {
			continue
		}
		switch {
		case smp.Method == iba.MethodTrap && smp.Attribute == iba.AttrNotice:
			m.noteTrap(p.LID, smp.Notice())
			smp.Answer(0)
			smp.MKey = m.keyOf(p.LID)
		case smp.Method != iba.MethodGet && smp.Method != iba.MethodSet:
			continue
		case smp.Attribute == iba.AttrSMInfo:
			m.answerSMInfo(p.Address, &smp)
		default:
			smp.Answer(iba.StatusUnsupportedAttribute)
		}
		replies = append(replies, mad.Packet{Address: p.Address, Data: smp.Append(nil)})
	}
	_ = m.mux.Send(replies) // a port that has ended also ends Run
}

// noteTrap turns a trap into work. Only its sender is believed about who sent it.
func (m *Manager) noteTrap(from iba.LID, notice iba.Notice) {
	acting := false
	m.updateStatus(func(s *Status) { s.Traps, acting = s.Traps+1, s.Sweeping && m.Settings().SweepOnTrap })
	if !from.IsUnicast() {
		from = notice.IssuerLID // a directed trap has no source LID
	}
	var kind trapKind
	switch {
	case !notice.IsGeneric || !from.IsUnicast():
	case notice.TrapNumber == iba.TrapLinkState:
		kind = linkChanged
	case notice.TrapNumber == iba.TrapLocalChange, notice.TrapNumber == iba.TrapSystemImageGUID:
		kind = portChanged
	default:
		m.log.Warn(fmt.Sprintf("trap %d from %s", notice.TrapNumber, m.nameOf(from)), "event", "trap", "trap", int(notice.TrapNumber))
	}
	if kind != 0 && acting {
		m.inbox.post(func(w *work) { w.trap(from, kind) })
	}
	m.forwardTrap(notice)
}

func (m *Manager) nameOf(lid iba.LID) string {
	if s := m.Snapshot(); s != nil && s.Fabric.ByLID(lid).Valid() {
		return s.Fabric.Name(s.Fabric.ByLID(lid).Node)
	}
	return fmt.Sprintf("LID %d", lid)
}

// keyOf is the M_Key of the port at a LID.
func (m *Manager) keyOf(iba.LID) iba.Key { return m.Settings().MKey }
