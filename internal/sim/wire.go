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

// launch sends a MAD, with whatever random harm the options ask for.
func (n *Network) launch(f *flight) {
	opts := &n.opts
	if opts.Loss == 0 && opts.Duplicate == 0 && opts.Delay == 0 || f.isLocal() {
		n.carry(f)
		return
	}
	n.unreliable = true
	n.roll(f, 0)
	if n.chance(opts.Duplicate) {
		twin := f.clone()
		twin.reportTo = nil
		n.carryLater(twin)
	}
	switch {
	case n.chance(opts.Loss):
		n.lose(f)
	case opts.Delay > 0:
		n.carryLater(f.clone())
	default:
		n.carry(f)
	}
}

func (n *Network) carryLater(f *flight) {
	n.after(time.Duration(n.random.Int64N(int64(n.opts.Delay)+1)), func() {
		f.at = max(f.at, n.clock)
		n.carry(f)
	})
}

func (n *Network) lose(f *flight) {
	n.stats.Lost++
	n.unreliable = true
	if f.reportTo != nil {
		f.sent.Undelivered = true
		f.reportTo.deliver(f.sent, f.at)
	}
}

// carry takes a MAD to its destination and hands it over.
func (n *Network) carry(f *flight) {
	var h iba.Header
	h.Decode(f.data)
	n.roll(f, 1)
	var in *port
	switch {
	case f.from.device.off:
	case h.Class != iba.ClassDirectedSMP:
		in = n.routeMAD(f.from, f, h.Class)
	case h.Status&iba.StatusReturning == 0:
		in = n.directOut(f, &h)
	default:
		in = n.directBack(f, &h)
	}
	if in == nil || in.refusesAttribute(n, h.Attribute) {
		n.lose(f)
		return
	}
	n.dispatch(in, f, &h)
}

// routeMAD follows the forwarding tables. It returns the port of arrival, or nil.
func (n *Network) routeMAD(from *port, f *flight, class iba.Class) *port {
	if class.IsSMP() && f.addr.LID == iba.PermissiveLID {
		return from
	}
	p := n.packetFrom(from, &f.addr, class.IsSMP(), iba.MADSize)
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
func (n *Network) directOut(f *flight, h *iba.Header) *port {
	if h.HopPointer != 0 || h.HopCount > iba.MaxHops || iba.LID(be.Uint16(f.data[drDLIDOffset:])) != iba.PermissiveLID {
		n.violate(f.from, RuleAddress, "a directed request needs hop pointer 0, at most 63 hops and a permissive DrDLID")
		return nil
	}
	in := n.routeMAD(f.from, f, h.Class)
	for hop := 1; in != nil && hop <= int(h.HopCount); hop++ {
		if in != f.from && !n.enqueue(in, f, transitTime) {
			return nil
		}
		in = n.step(in, f.data[initialPathOffset+hop], hop == 1)
		if in != nil {
			f.data[returnPathOffset+hop] = in.num
		}
	}
	f.data[hopPointerOffset] = h.HopCount + 1
	return in
}

// directBack follows a response's return path.
func (n *Network) directBack(f *flight, h *iba.Header) *port {
	if h.HopCount > iba.MaxHops || h.HopPointer != h.HopCount+1 {
		n.violate(f.from, RuleAddress, "a directed response must keep the hop pointer that its request arrived with")
		return nil
	}
	in := f.from
	for hop := int(h.HopCount); in != nil && hop > 0; hop-- {
		in = n.step(in, f.data[returnPathOffset+hop], hop == int(h.HopCount))
	}
	f.data[hopPointerOffset] = 0
	if lid := iba.LID(be.Uint16(f.data[drSLIDOffset:])); in != nil && lid != iba.PermissiveLID {
		f.addr.LID = lid
		return n.routeMAD(in.endPort(), f, h.Class)
	}
	return in
}

// step takes a directed SMP out of the node that it is in. Only a switch whose
// processor works passes one on, and an adapter sends by its own port alone.
func (n *Network) step(in *port, exit uint8, first bool) *port {
	d := in.device
	out := d.physicalPort(exit)
	if out == nil || d.sw == nil && (!first || out != in) || d.silent && !first {
		return nil
	}
	return n.cross(out)
}

// cross takes a packet over the cable at out, and returns the far port or nil.
func (n *Network) cross(out *port) *port {
	if !out.isUp() || out.corrupts(n) || out.peer.corrupts(n) {
		return nil
	}
	return out.peer
}

// dispatch gives a MAD that has arrived to whoever a host's kernel would give it to.
func (n *Network) dispatch(in *port, f *flight, h *iba.Header) {
	end := in.endPort()
	asks := h.Method == iba.MethodGet || h.Method == iba.MethodSet
	switch {
	case h.Class.IsSMP() && (asks && h.Attribute != iba.AttrSMInfo || h.Method == iba.MethodTrapRepress):
		n.serveSMP(in, f, h)
		return
	case h.Class == iba.ClassPerf && asks:
		n.servePerf(end, f, h)
		return
	case h.Class == iba.ClassCongestion && asks && h.Attribute < firstVendorAttribute:
		serveCongestion(n, end, f, *h)
		return
	case h.Class == iba.ClassNVIDIA && asks && end.device.info.VendorID == iba.VendorNVIDIA:
		serveNVIDIA(n, end, f, h)
		return
	}
	switch a := end.receiver(h, f.data); {
	case f.sourceQP > 1 && !h.Method.IsResponse():
		n.lose(f)
	case a != nil:
		a.deliver(mad.Packet{Address: f.addr, Data: f.data}, f.at)
	case asks && !end.device.silent:
		f.data = f.data[:min(len(f.data), iba.MADSize)]
		n.answer(end, f, h, iba.StatusUnsupportedAttribute)
	default:
		n.lose(f)
	}
}

// answer turns a request that has arrived at end into its response, and sends that.
func (n *Network) answer(end *port, f *flight, h *iba.Header, status iba.Status) {
	if h.Class == iba.ClassDirectedSMP {
		status |= iba.StatusReturning
	}
	f.data[methodOffset] = byte(h.Method.Response())
	be.PutUint16(f.data[statusOffset:], uint16(status))
	f.from = end
	if tamper := end.device.tamper; tamper != nil {
		n.unreliable = true
		reply := padded(f.data, iba.MADSize)
		if !tamper(*h, reply) {
			n.lose(f)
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
	n.launch(f)
}
