package sim

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// Where the fields lie that change on the way. A MAD is edited in place, since
// decoding and encoding all of it would cost more than the rest of its journey.
const (
	classOffset       = 1
	methodOffset      = 3
	statusOffset      = 4
	hopPointerOffset  = 6
	tidOffset         = 8
	drSLIDOffset      = 32
	drDLIDOffset      = 34
	initialPathOffset = 128
	returnPathOffset  = 192
)

// A flight is a MAD on its way, and then the reply that a device makes of it.
type flight struct {
	from *port
	// addr is the destination, and after arrival the source.
	addr     mad.Address
	sourceQP uint32
	vport    uint16 // that sent it, until it has arrived
	data     []byte
	header   iba.Header    // of data, as it set out
	at       time.Duration // on the network's clock

	// reportTo, if any, gets sent back when the request or its reply is lost.
	reportTo *Attachment
	sent     mad.Packet
}

func (f *flight) isLocal() bool {
	var h iba.Header
	h.Decode(f.data)
	if h.Class == iba.ClassDirectedSMP && f.addr.LID == iba.PermissiveLID {
		return h.HopCount == 0
	}
	return f.from.owns(f.addr.LID)
}

func (f *flight) clone() *flight {
	c := *f
	c.data, c.sent.Data = slices.Clone(f.data), slices.Clone(f.sent.Data)
	return &c
}

// A wire carries MADs to the port that they are addressed to.
type wire struct {
	clock     *clock
	dice      *dice
	record    *record
	forwarder *forwarder
	vl15      *vl15
	arrive    func(in *port, f *flight)

	loss, duplicate float64 // see Options
	delay           time.Duration
}

// launch sends a MAD, with whatever random harm is asked for.
func (w *wire) launch(f *flight) {
	if w.loss == 0 && w.duplicate == 0 && w.delay == 0 || f.isLocal() {
		w.carry(f)
		return
	}
	w.record.unreliable = true
	w.dice.roll(f, 0, w.clock.now)
	if w.dice.chance(w.duplicate) {
		twin := f.clone()
		twin.reportTo = nil
		w.carryLater(twin)
	}
	switch {
	case w.dice.chance(w.loss):
		w.lose(f)
	case w.delay > 0:
		w.carryLater(f.clone())
	default:
		w.carry(f)
	}
}

func (w *wire) carryLater(f *flight) {
	w.clock.after(time.Duration(w.dice.random.Int64N(int64(w.delay)+1)), func() {
		f.at = max(f.at, w.clock.vl15)
		w.carry(f)
	})
}

func (w *wire) lose(f *flight) {
	w.record.stats.Lost++
	w.record.unreliable = true
	if f.reportTo != nil {
		f.sent.Undelivered = true
		f.reportTo.deliver(f.sent, f.at)
	}
}

// carry takes a MAD to its destination and hands it over.
func (w *wire) carry(f *flight) {
	h := &f.header
	h.Decode(f.data)
	w.dice.roll(f, 1, w.clock.now)
	var in *port
	switch {
	case f.from.device.off:
	case h.Class != iba.ClassDirectedSMP:
		in = w.routeMAD(f.from, f, h.Class)
	case h.Status&iba.StatusReturning == 0:
		in = w.directOut(f, h)
	default:
		in = w.directBack(f, h)
	}
	if in == nil || in.faults != nil && w.dice.chance(in.faults.lossOf(h.Attribute)) {
		w.lose(f)
		return
	}
	w.arrive(in, f)
}

// routeMAD follows the forwarding tables. It returns the port of arrival, or nil.
func (w *wire) routeMAD(from *port, f *flight, class iba.Class) *port {
	if class.IsSMP() && f.addr.LID == iba.PermissiveLID {
		return from
	}
	p := w.forwarder.packetFrom(from, &f.addr, class.IsSMP(), iba.MADSize)
	if !p.sendAs(from, f.vport, f.addr.PKeyIndex) {
		return nil
	}
	f.vport = 0
	in := p.unicast(from)
	if in != nil {
		qp := f.addr.QP
		f.addr = p.source(from, in.endPort(), &f.addr)
		f.addr.QP, f.sourceQP = f.sourceQP, qp
	}
	return in
}

// directOut follows a request's initial path, after a part routed by LID if it has one.
func (w *wire) directOut(f *flight, h *iba.Header) *port {
	if h.HopPointer != 0 || h.HopCount > iba.MaxHops || iba.LID(be.Uint16(f.data[drDLIDOffset:])) != iba.PermissiveLID {
		w.record.violate(f.from, RuleAddress, "a directed request needs hop pointer 0, at most 63 hops and a permissive DrDLID")
		return nil
	}
	in := w.routeMAD(f.from, f, h.Class)
	for hop := 1; in != nil && hop <= int(h.HopCount); hop++ {
		if in != f.from && !w.vl15.enqueue(in, f, transitTime) {
			return nil
		}
		in = w.step(in, f.data[initialPathOffset+hop], hop == 1)
		if in != nil {
			f.data[returnPathOffset+hop] = in.num
		}
	}
	f.data[hopPointerOffset] = h.HopCount + 1
	return in
}

// directBack follows a response's return path.
func (w *wire) directBack(f *flight, h *iba.Header) *port {
	if h.HopCount > iba.MaxHops || h.HopPointer != h.HopCount+1 {
		w.record.violate(f.from, RuleAddress, "a directed response must keep the hop pointer that its request arrived with")
		return nil
	}
	in := f.from
	for hop := int(h.HopCount); in != nil && hop > 0; hop-- {
		in = w.step(in, f.data[returnPathOffset+hop], hop == int(h.HopCount))
	}
	f.data[hopPointerOffset] = 0
	if lid := iba.LID(be.Uint16(f.data[drSLIDOffset:])); in != nil && lid != iba.PermissiveLID {
		f.addr.LID = lid
		return w.routeMAD(in.endPort(), f, h.Class)
	}
	return in
}

// step takes a directed SMP out of the node that it is in. Only a switch whose
// processor works passes one on, and an adapter sends by its own port alone.
func (w *wire) step(in *port, exit uint8, first bool) *port {
	d := in.device
	out := d.physicalPort(exit)
	if out == nil || d.sw == nil && (!first || out != in) || d.silent && !first {
		return nil
	}
	return w.forwarder.cross(out)
}

// answer turns a request that has arrived at end into its response, and sends that.
func (w *wire) answer(end *port, f *flight, status iba.Status) {
	h := &f.header
	if h.Class == iba.ClassDirectedSMP {
		status |= iba.StatusReturning
	}
	f.data[methodOffset] = byte(h.Method.Response())
	be.PutUint16(f.data[statusOffset:], uint16(status))
	f.from = end
	if tamper := end.device.tamper; tamper != nil {
		w.record.unreliable = true
		reply := padded(f.data, iba.MADSize)
		if !tamper(*h, reply) {
			w.lose(f)
			return
		}
		// What steers a reply home is not the agent's to change.
		reply[classOffset], reply[methodOffset] = f.data[classOffset], f.data[methodOffset]
		if h.Class == iba.ClassDirectedSMP {
			reply[statusOffset] |= byte(iba.StatusReturning >> 8)
			copy(reply[hopPointerOffset:tidOffset], f.data[hopPointerOffset:])
		}
		f.data = reply
	}
	w.launch(f)
}
