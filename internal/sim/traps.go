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

// raiseTrap reports something about p. The new trap takes the place of an older one of its number.
func (n *Network) raiseTrap(p *port, number iba.TrapNumber) {
	end := p.endPort()
	if end.info.MasterSMLID == 0 {
		return
	}
	switch lid := end.info.LID; number {
	case iba.TrapLinkState:
		n.queueTrap(end, number, iba.NoticeUrgent, (&iba.LinkStateDetails{SwitchLID: lid}).Append(nil))
	case iba.TrapLocalChange:
		n.raiseLocalChange(end, 0)
	default:
		n.queueTrap(end, number, iba.NoticeUrgent, (&iba.PortDetails{LID: lid, PortNum: p.num}).Append(nil))
	}
}

func (n *Network) raiseLocalChange(end *port, flags uint16) {
	details := iba.LocalChangeDetails{
		LID: end.info.LID, CapabilityMask: end.info.CapabilityMask, CapabilityMask2: end.info.CapabilityMask2,
		OtherLocalChanges: flags != 0, ChangeFlags: flags,
	}
	n.queueTrap(end, iba.TrapLocalChange, iba.NoticeInfo, details.Append(nil))
}

// raiseSecurityTrap reports a bad key, unless the last one is still being reported.
func (n *Network) raiseSecurityTrap(end *port, number iba.TrapNumber, details []byte) {
	if !slices.ContainsFunc(end.ownHost().traps, func(t *trap) bool { return t.notice.TrapNumber == number }) {
		n.queueTrap(end, number, iba.NoticeSecurity, details)
	}
}

// raiseVendorTrap reports something in the vendor's form of notice.
func (n *Network) raiseVendorTrap(end *port, number iba.TrapNumber) {
	notice := iba.Notice{Type: iba.NoticeUrgent, ProducerType: end.device.info.VendorID, TrapNumber: iba.TrapNumber(end.device.info.DeviceID), IssuerLID: end.info.LID}
	be.PutUint16(notice.Details[2:], uint16(end.info.LID))
	be.PutUint16(notice.Details[len(notice.Details)-2:], uint16(number))
	n.queueNotice(end, notice)
}

func (n *Network) queueTrap(end *port, number iba.TrapNumber, kind uint8, details []byte) {
	notice := iba.Notice{IsGeneric: true, Type: kind, ProducerType: uint32(end.device.info.NodeType), TrapNumber: number, IssuerLID: end.info.LID}
	copy(notice.Details[:], details)
	n.queueNotice(end, notice)
}

func (n *Network) queueNotice(end *port, notice iba.Notice) {
	if end.info.MasterSMLID == 0 {
		return
	}
	n.lastTID++
	t, h := &trap{from: end, tid: n.lastTID, notice: notice}, end.ownHost()
	h.traps = append(slices.DeleteFunc(h.traps, func(old *trap) bool {
		return old.notice.TrapNumber == notice.TrapNumber && old.notice.VendorTrap() == notice.VendorTrap()
	}), t)
	n.raised = append(n.raised, t)
}

func (n *Network) sendRaised() {
	for i := 0; i < len(n.raised); i++ {
		n.sendTrap(n.raised[i])
	}
	n.raised = nil
}

// sendTrap sends a trap now and again later, for as long as it stands.
func (n *Network) sendTrap(t *trap) {
	p := t.from
	if !slices.Contains(p.host.traps, t) {
		return
	}
	n.after(TrapInterval, func() { n.sendTrap(t) })
	if p.device.losesTraps || p.device.silent {
		return
	}
	n.stats.Traps++
	smp := iba.SMP{Header: iba.Header{
		BaseVersion: iba.BaseVersion, Class: iba.ClassSMP, ClassVersion: iba.SMPVersion,
		Method: iba.MethodTrap, TID: t.tid, Attribute: iba.AttrNotice,
	}}
	smp.SetNotice(&t.notice)
	n.launch(&flight{from: p, addr: mad.Address{LID: p.info.MasterSMLID, SL: p.info.MasterSMSL}, data: smp.Append(nil), at: n.clock})
}

// repress ends the trap that has the request's transaction ID and notice.
func (r *request) repress() {
	smp := iba.SMP{Data: *r.data}
	number, tid, h := smp.Notice().TrapNumber, r.TID, r.end.ownHost()
	h.traps = slices.DeleteFunc(h.traps, func(t *trap) bool { return t.tid == tid && t.notice.TrapNumber == number })
}
