package sm

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// serveSMPs answers the SMPs that are addressed to a manager. It runs on the
// wire's reader, so an answer never waits for the loop.
func (m *Manager) serveSMPs(batch []mad.Packet) {
	var replies []mad.Packet
	for _, p := range batch {
		var request iba.SMP
		if request.Decode(p.Data) != nil {
			continue
		}
		switch {
		case request.Method == iba.MethodTrap && request.Attribute == iba.AttrNotice:
			if !p.LID.IsUnicast() { // a directed trap could name any sender
				continue
			}
			m.noteTrap(p.LID, request.Notice())
			request.Answer(0)
			request.MKey = m.keyAt(p.LID)
		case request.Method != iba.MethodGet && request.Method != iba.MethodSet:
			continue
		case request.Attribute != iba.AttrSMInfo:
			request.Answer(iba.StatusUnsupportedAttribute)
		case !m.answerSMInfo(&request):
			continue
		}
		replies = append(replies, mad.Packet{Address: p.Address, Data: request.Append(nil)})
	}
	_ = m.mux.Send(replies) // a port that has ended also ends Run
}

// portAt finds a LID in the snapshot. The fabric is nil if it is not there.
func (m *Manager) portAt(lid iba.LID) (*fabric.Fabric, fabric.PortRef) {
	if s := m.Snapshot(); s != nil && s.Fabric.ByLID(lid).Valid() {
		return s.Fabric, s.Fabric.ByLID(lid)
	}
	return nil, fabric.PortRef{}
}

func (m *Manager) keyAt(lid iba.LID) (key iba.Key) {
	if f, r := m.portAt(lid); f != nil {
		key, _ = m.keys.Key(f.Port(r).GUID, smp.Hop{}, 0)
	}
	return key
}

// noteTrap turns a trap into work. Only its source LID is believed about who sent it.
func (m *Manager) noteTrap(from iba.LID, notice iba.Notice) {
	acting := false
	m.updateStatus(func(s *subnet.Status) { s.Traps, acting = s.Traps+1, s.Sweeping && m.Settings().SweepOnTrap })
	var kind trapKind
	switch {
	case !notice.IsGeneric:
	case notice.TrapNumber == iba.TrapLinkState:
		kind = linkChanged
	case notice.TrapNumber == iba.TrapLocalChange, notice.TrapNumber == iba.TrapSystemImageGUID:
		kind = portChanged
	}
	f, r := m.portAt(from)
	count, first := m.traps.count(from, notice.TrapNumber)
	if count == trapBurst+1 && f != nil {
		m.log.Warn(fmt.Sprintf("%s sends a storm of traps, which are now merged", f.Name(r.Node)), "event", "trap_storm", "node", f.Name(r.Node))
	}
	if count == babbling && f != nil && m.Settings().BabblingPortPolicy {
		m.inbox.post(func(w *work) { w.suspect(culprit(f, r, &notice), suspectBabbling) })
	}
	if kind != 0 && acting {
		m.traps.pace(from, count, kind, func(kind trapKind) { m.inbox.post(func(w *work) { w.trap(from, kind) }) })
	}
	if kind == 0 && first && f != nil {
		at := culprit(f, r, &notice)
		m.log.Warn(fmt.Sprintf("%s: %s", f.PortName(at), describeTrap(&notice)), "event", "trap", "node", f.Name(at.Node), "port", int(at.Num))
	}
	if count <= trapBurst && notice.IssuerLID == from {
		m.forwardTrap(notice)
	}
}

// culprit is the port that a trap from the end port r is about.
func culprit(f *fabric.Fabric, r fabric.PortRef, notice *iba.Notice) fabric.PortRef {
	var details iba.PortDetails
	if r.Num == 0 && notice.TrapNumber >= iba.TrapLinkIntegrity && notice.TrapNumber <= iba.TrapFlowControl &&
		details.Decode(notice.Details[:]) == nil && int(details.PortNum) < len(f.Nodes[r.Node].Ports) {
		r.Num = details.PortNum
	}
	return r
}

// describeTrap leaves out the details, which may hold a key.
func describeTrap(notice *iba.Notice) string {
	if !notice.IsGeneric {
		return fmt.Sprintf("a trap of vendor 0x%06x", notice.ProducerType)
	}
	var offender iba.PortDetails // the security traps have the offender's LID in the same place
	_ = offender.Decode(notice.Details[:])
	switch notice.TrapNumber {
	case iba.TrapLinkIntegrity:
		return "too many physical errors (trap 129)"
	case iba.TrapBufferOverrun:
		return "too many buffer overruns (trap 130)"
	case iba.TrapFlowControl:
		return "flow control updates have stopped (trap 131)"
	case iba.TrapBadMKey:
		return fmt.Sprintf("a wrong M_Key from LID %d (trap 256)", offender.LID)
	case iba.TrapBadPKey:
		return fmt.Sprintf("a wrong P_Key from LID %d (trap 257)", offender.LID)
	case iba.TrapBadQKey:
		return fmt.Sprintf("a wrong Q_Key from LID %d (trap 258)", offender.LID)
	case iba.TrapBadPKeyAtSwitch:
		return "a wrong P_Key at a switch port (trap 259)"
	}
	return fmt.Sprintf("trap %d", notice.TrapNumber)
}
