package sim

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// TrapInterval is how often a device repeats a trap until it is repressed.
const TrapInterval = time.Second

type trap struct {
	from   *port
	tid    uint64
	notice iba.Notice
}

// A trapSender sends the devices' traps, and repeats each until it is repressed.
type trapSender struct {
	clock  *clock
	record *record
	launch func(*flight)

	raised  []*trap // to be sent when the change that raised them is complete
	lastTID uint64
}

// raise reports something about p. The new trap takes the place of an older one of its number.
func (s *trapSender) raise(p *port, number iba.TrapNumber) {
	end := p.endPort()
	if end.info.MasterSMLID == 0 {
		return
	}
	switch lid := end.info.LID; number {
	case iba.TrapLinkState:
		s.queueGeneric(end, number, iba.NoticeUrgent, (&iba.LinkStateDetails{SwitchLID: lid}).Append(nil))
	case iba.TrapLocalChange:
		s.raiseLocalChange(end, 0)
	default:
		s.queueGeneric(end, number, iba.NoticeUrgent, (&iba.PortDetails{LID: lid, PortNum: p.num}).Append(nil))
	}
}

func (s *trapSender) raiseLocalChange(end *port, flags uint16) {
	details := iba.LocalChangeDetails{
		LID: end.info.LID, CapabilityMask: end.info.CapabilityMask, CapabilityMask2: end.info.CapabilityMask2,
		OtherLocalChanges: flags != 0, ChangeFlags: flags,
	}
	s.queueGeneric(end, iba.TrapLocalChange, iba.NoticeInfo, details.Append(nil))
}

// raiseSecurity reports a bad key, unless the last one is still being reported.
func (s *trapSender) raiseSecurity(end *port, number iba.TrapNumber, details []byte) {
	if !slices.ContainsFunc(end.ownHost().traps, func(t *trap) bool { return t.notice.TrapNumber == number }) {
		s.queueGeneric(end, number, iba.NoticeSecurity, details)
	}
}

// raiseVendor reports something in the vendor's form of notice.
func (s *trapSender) raiseVendor(end *port, number iba.TrapNumber) {
	notice := iba.Notice{Type: iba.NoticeUrgent, ProducerType: end.device.info.VendorID, TrapNumber: iba.TrapNumber(end.device.info.DeviceID), IssuerLID: end.info.LID}
	be.PutUint16(notice.Details[2:], uint16(end.info.LID))
	be.PutUint16(notice.Details[len(notice.Details)-2:], uint16(number))
	s.queue(end, notice)
}

func (s *trapSender) queueGeneric(end *port, number iba.TrapNumber, kind uint8, details []byte) {
	notice := iba.Notice{IsGeneric: true, Type: kind, ProducerType: uint32(end.device.info.NodeType), TrapNumber: number, IssuerLID: end.info.LID}
	copy(notice.Details[:], details)
	s.queue(end, notice)
}

func (s *trapSender) queue(end *port, notice iba.Notice) {
	if end.info.MasterSMLID == 0 {
		return
	}
	s.lastTID++
	t, h := &trap{from: end, tid: s.lastTID, notice: notice}, end.ownHost()
	h.traps = append(slices.DeleteFunc(h.traps, func(old *trap) bool {
		return old.notice.TrapNumber == notice.TrapNumber && old.notice.VendorTrap() == notice.VendorTrap()
	}), t)
	s.raised = append(s.raised, t)
}

func (s *trapSender) sendRaised() {
	for i := 0; i < len(s.raised); i++ {
		s.send(s.raised[i])
	}
	s.raised = nil
}

// send sends a trap now and again later, for as long as it stands.
func (s *trapSender) send(t *trap) {
	p := t.from
	if !slices.Contains(p.host.traps, t) {
		return
	}
	s.clock.after(TrapInterval, func() { s.send(t) })
	if p.device.losesTraps || p.device.silent {
		return
	}
	s.record.stats.Traps++
	smp := iba.SMP{Header: iba.Header{
		BaseVersion: iba.BaseVersion, Class: iba.ClassSMP, ClassVersion: iba.SMPVersion,
		Method: iba.MethodTrap, TID: t.tid, Attribute: iba.AttrNotice,
	}}
	smp.SetNotice(&t.notice)
	s.launch(&flight{from: p, addr: mad.Address{LID: p.info.MasterSMLID, SL: p.info.MasterSMSL}, data: smp.Append(nil), at: s.clock.vl15})
}

// repress ends the trap that has the request's transaction ID and notice.
func (r *request) repress() {
	smp := iba.SMP{Data: *r.data}
	number, tid, h := smp.Notice().TrapNumber, r.TID, r.end.ownHost()
	h.traps = slices.DeleteFunc(h.traps, func(t *trap) bool { return t.tid == tid && t.notice.TrapNumber == number })
}
