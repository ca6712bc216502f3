package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// ErrTaken says that another attachment of the port has the method, or IsSM.
var ErrTaken = errors.New("in use by another program on the port")

// A Driver is what stands between a program and its port.
type Driver uint8

const (
	// Kernel behaves like Linux: it owns the upper 32 bits of a request's
	// transaction ID, and passes on the requests that the agents name.
	Kernel Driver = iota
	// Raw is the bare port, for a program that plays the kernel itself. Transaction
	// IDs are untouched, and it gets every packet that nobody else takes. That
	// includes datagrams, which are the packets to a QP above 1. They may be
	// multicast, and arrive with the QP that they were sent to.
	Raw
	// IBSim behaves like ibsim: it owns the upper 16 bits, gets every request while
	// it holds IsSM, and gets its own requests back when they are lost.
	IBSim
)

// AttachOptions describe an attachment.
type AttachOptions struct {
	Driver Driver
	Agents []mad.Agent
	// OneStream makes the transports of QP0 and QP1 one and the same.
	OneStream bool
	// Limited gives the Kernel driver the timeouts of requests, and Linux's limit on those that are unanswered.
	Limited bool
	// VPort, unless 0, is the virtual port that the program sends from.
	VPort uint16
}

// drivers are what all attachments share: their way onto the wire.
type drivers struct {
	guard    *guard
	clock    *clock
	record   *record
	wire     *wire
	traps    *trapSender
	lockstep lockstep
	lastTag  uint32

	// The MAD that is being sent, kept here to spare allocations.
	flight  flight
	scratch [iba.MADSize]byte
}

// An Attachment is a program's hold on an end port. It implements [mad.Port].
type Attachment struct {
	drivers      *drivers
	port         *port
	driver       Driver
	vport        uint16
	agents       []mad.Agent
	tag, tagMask uint64 // what it puts in transaction IDs
	smp, general *stream

	exchanged inbox
	kernel    map[iba.Class]*kernelAgent
	heldBack  int

	exchanging, stalled, closed bool
}

// Attach opens a host's port as the Linux kernel would. See FindPort for its name.
func (n *Network) Attach(host string, agents []mad.Agent) (mad.Port, error) {
	at, err := n.FindPort(host)
	if err != nil {
		return nil, err
	}
	a, err := n.AttachAt(at, AttachOptions{Agents: agents})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// AttachAt opens an end port, where number 0 on an adapter is its first cabled
// one. Any number of attachments may share a port.
func (n *Network) AttachAt(at fabric.PortRef, opts AttachOptions) (*Attachment, error) {
	n.guard.lock()
	defer n.guard.unlock()
	a := &Attachment{drivers: n.drivers, port: n.guard.devices.port(at).endPort(), driver: opts.Driver, vport: opts.VPort}
	if opts.Limited {
		a.kernel = map[iba.Class]*kernelAgent{}
	}
	if at.Num == 0 {
		a.port = a.port.device.firstEndPort()
	}
	for _, agent := range opts.Agents {
		if err := a.register(agent); err != nil {
			return nil, err
		}
	}
	a.smp = newStream(a)
	a.general = a.smp
	if !opts.OneStream {
		a.general = newStream(a)
	}
	a.chooseTag()
	h := a.port.ownHost()
	h.attachments = append(h.attachments, a)
	return a, nil
}

// chooseTag keeps the drivers' ranges apart, and clear of the 24 bits that a real kernel uses.
func (a *Attachment) chooseTag() {
	taken := func(other *Attachment) bool { return other.tag == a.tag }
	for a.driver != Raw && (a.tag == 0 || slices.ContainsFunc(a.port.ownHost().attachments, taken)) {
		a.drivers.lastTag++
		if serial := uint64(a.drivers.lastTag); a.driver == IBSim {
			a.tag, a.tagMask = (0x4000|serial&0x3fff)<<48, 0xffff<<48
		} else {
			a.tag, a.tagMask = (0x01000000|serial&0xffffff)<<32, 0xffffffff<<32
		}
	}
}

func (a *Attachment) register(agent mad.Agent) error {
	for _, other := range a.port.ownHost().attachments {
		for _, method := range agent.Methods {
			if other.serves(agent.Class, agent.Version, method, agent.OUI) {
				return fmt.Errorf("%v: class %#x method %v: %w", a.port, uint8(agent.Class), method, ErrTaken)
			}
		}
	}
	a.agents = append(a.agents, agent)
	return nil
}

func (a *Attachment) serves(class iba.Class, version uint8, method iba.Method, oui uint32) bool {
	return slices.ContainsFunc(a.agents, func(g mad.Agent) bool {
		return g.Class == class && g.Version == version && slices.Contains(g.Methods, method) && (!class.IsVendor2() || g.OUI == oui)
	})
}

// receiver finds the attachment that a MAD is for, or nil.
func (end *host) receiver(h *iba.Header, data []byte) *Attachment {
	if end == nil {
		return nil
	}
	var vendor iba.Vendor2Header
	if h.Class.IsVendor2() {
		vendor.Decode(data)
	}
	var raw *Attachment
	for _, a := range end.attachments {
		switch {
		case a.driver == Raw:
			raw = a
		case h.Method.IsResponse():
			if h.TID&a.tagMask == a.tag {
				return a
			}
		case a.driver == IBSim && end.manager == a || a.serves(h.Class, h.ClassVersion, h.Method, vendor.OUI):
			return a
		}
	}
	return raw
}

// Ref names the attachment's port.
func (a *Attachment) Ref() fabric.PortRef { return a.port.ref() }

// GUID is the port's.
func (a *Attachment) GUID() iba.GUID {
	a.drivers.guard.lock()
	defer a.drivers.guard.unlock()
	return a.port.guid
}

// LID is the port's present one.
func (a *Attachment) LID() iba.LID {
	a.drivers.guard.mu.Lock()
	defer a.drivers.guard.mu.Unlock()
	return a.port.info.LID
}

// Transports returns the streams of QP0 and QP1.
func (a *Attachment) Transports() (smp, general mad.Transport) { return a.smp, a.general }

// MaxInFlight is the kernel's limit, if it is Limited.
func (a *Attachment) MaxInFlight() int {
	if a.kernel == nil {
		return 0
	}
	return abi.MostUnanswered(iba.ClassDirectedSMP)
}

// SetIsSM changes the port's capability bit, which raises trap 144.
func (a *Attachment) SetIsSM(on bool) error {
	a.drivers.guard.lock()
	defer a.drivers.guard.unlock()
	if a.closed {
		return mad.ErrClosed
	}
	return a.setIsSM(on)
}

func (a *Attachment) setIsSM(on bool) error {
	p, h := a.port, a.port.host
	switch {
	case on == (h.manager == a):
		return nil
	case !on:
		h.manager = nil
	case h.manager == nil:
		h.manager = a
	default:
		return fmt.Errorf("%v: IsSM: %w", p, ErrTaken)
	}
	p.info.CapabilityMask ^= iba.CapIsSM
	a.drivers.traps.raise(p, iba.TrapLocalChange)
	return nil
}

// Close detaches, as the end of a process would.
func (a *Attachment) Close() error {
	a.drivers.guard.lock()
	defer a.drivers.guard.unlock()
	a.closed = true
	h := a.port.host
	h.attachments = slices.DeleteFunc(h.attachments, func(other *Attachment) bool { return other == a })
	a.wake()
	return a.setIsSM(false)
}

// Stall makes the program look frozen from outside, or thaws it. While it is
// stalled, what it sends is lost and what arrives for it waits.
func (a *Attachment) Stall(on bool) {
	a.drivers.guard.lock()
	defer a.drivers.guard.unlock()
	a.stall(on)
}

func (a *Attachment) stall(on bool) {
	a.stalled, a.drivers.record.unreliable = on, true
	a.wake()
	a.drivers.lockstep.wantBeat()
}

func (a *Attachment) wake() {
	a.smp.ready.Raise()
	a.general.ready.Raise()
}

func (a *Attachment) deliver(p mad.Packet, at time.Duration) {
	switch {
	case !a.expects(&p):
	case a.exchanging:
		a.exchanged.add(p, at)
	case a.drivers.clock.lockstep:
		a.drivers.lockstep.hold(&a.drivers.lockstep.arrived, a, p, at)
	default:
		a.push(p, at)
	}
}

func (a *Attachment) push(p mad.Packet, at time.Duration) {
	if p.QP == 0 {
		a.smp.push(p, at)
	} else {
		a.general.push(p, at)
	}
}

// send puts one of the attachment's packets on the wire.
func (a *Attachment) send(p *mad.Packet) {
	if hook := a.drivers.guard.hooks.onSend; hook != nil {
		hook(a.port.ref(), p.Data)
	}
	if a.driver == Raw && p.QP > 1 && p.QP != RedirectQP {
		a.sendDatagram(p)
		return
	}
	var h iba.Header
	if h.Decode(p.Data) != nil || h.Class.IsSMP() != (p.QP == 0) {
		a.drivers.record.violate(a.port, RuleAddress, fmt.Sprintf("%d bytes of class %#x cannot go to QP %d", len(p.Data), uint8(h.Class), p.QP))
		return
	}
	if a.admits(&h, p) {
		a.transmit(p, &h)
	}
}

func (a *Attachment) transmit(p *mad.Packet, h *iba.Header) {
	f := &a.drivers.flight
	f.from, f.vport, f.addr, f.sourceQP, f.at = a.port, a.vport, p.Address, min(p.QP, 1), a.drivers.clock.vl15
	switch {
	case isRMPP(h.Class, p.Data) && h.Method.IsResponse():
		f.data = p.Data // nothing on its way edits a response
	case isRMPP(h.Class, p.Data):
		f.data = slices.Clone(p.Data)
	case len(p.Data) > iba.MADSize:
		a.drivers.record.violate(a.port, RuleAddress, fmt.Sprintf("%d bytes need RMPP", len(p.Data)))
		return
	default:
		f.data = a.drivers.scratch[:]
		clear(f.data[copy(f.data, p.Data):])
	}
	if !h.Method.IsResponse() {
		be.PutUint64(f.data[tidOffset:], h.TID&^a.tagMask|a.tag)
		if a.driver == IBSim {
			f.reportTo, f.sent = a, *p
		}
	} else if a.driver == IBSim && h.Class == iba.ClassDirectedSMP {
		f.data[hopPointerOffset] = h.HopCount + 1 // ibsim never moves it, so its clients need not keep it
	}
	if h.Class.IsSMP() {
		f.at = max(f.at, a.port.host.nextSend)
		a.port.host.nextSend = f.at + sendTime
	}
	a.drivers.wire.launch(f)
	f.data, f.sent.Data, f.reportTo = nil, nil, nil // they may point into a large table
}

func isRMPP(class iba.Class, data []byte) bool {
	var h iba.RMPPHeader
	return (class == iba.ClassSA || class.IsVendor2()) && h.Decode(data[iba.HeaderSize:]) == nil && h.Flags&iba.RMPPActive != 0
}

func (a *Attachment) sendDatagram(sent *mad.Packet) {
	p := a.drivers.wire.forwarder.packetFrom(a.port, &sent.Address, false, len(sent.Data))
	p.isData = true
	p.spread(a.port, func(end *port) {
		for _, other := range end.ownHost().attachments {
			if other.driver == Raw {
				other.deliver(mad.Packet{Address: p.source(a.port, end, &sent.Address), Data: sent.Data}, 0)
			}
		}
	})
}
