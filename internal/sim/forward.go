package sim

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/mad"
)

// A Cause is why a packet was dropped.
type Cause string

// The causes.
const (
	NoRoute      Cause = "no route"
	WrongPort    Cause = "delivered to a port that does not own the LID"
	Loop         Cause = "forwarding loop"
	LinkDown     Cause = "lost on the link"
	NotActive    Cause = "port not Active"
	TooLarge     Cause = "larger than the link's MTU"
	NoLane       Cause = "no lane for the SL"
	BadPartition Cause = "P_Key refused"
)

// A Drop is the end of a packet, or of one copy of it.
type Drop struct {
	At    fabric.PortRef
	Cause Cause
}

// A Datagram is a data packet.
type Datagram struct {
	From fabric.PortRef // an end port
	DLID iba.LID        // unicast or multicast
	SL   iba.SL
	// VPort is the virtual port that sends, or 0. DGUID picks among those that share DLID.
	VPort uint16
	DGUID iba.GUID
	// PKey is put in the packet whether or not the sender holds it, as a hostile
	// adapter could. 0 takes the key in the sender's slot 0.
	PKey  iba.PKey
	Bytes int
}

// A Hop is a packet's way out of a node.
type Hop struct {
	Exit fabric.PortRef
	VL   iba.VL
}

// A Journey is what became of a datagram.
type Journey struct {
	Receivers []fabric.PortRef // a port that got two copies is here twice
	Guests    []iba.GUID       // the virtual ports that got it, in place of their physical ones
	Hops      []Hop
	Drops     []Drop
}

// Inject sends a datagram through the tables that the devices hold. It shows in
// their counters, and a refused P_Key raises a trap.
func (n *Network) Inject(d Datagram) Journey {
	n.guard.lock()
	defer n.guard.unlock()
	from := n.guard.devices.port(d.From)
	p := n.forwarder.packetFrom(from, &mad.Address{LID: d.DLID, SL: d.SL}, false, d.Bytes)
	p.dGUID = d.DGUID
	if !p.sendAs(from, d.VPort, 0) {
		return Journey{Drops: []Drop{{d.From, NotActive}}}
	}
	p.journey, p.isData = new(Journey), true
	if d.PKey != 0 {
		p.pKey = d.PKey
	}
	p.spread(from, func(end *port) {
		if p.receiver == nil {
			p.journey.Receivers = append(p.journey.Receivers, end.ref())
		}
	})
	return *p.journey
}

// A forwarder takes packets over cables, and through the switches' tables.
type forwarder struct {
	dice  *dice
	meter *meter
	traps *trapSender
	nodes int // a packet that makes more hops is in a loop
}

// cross takes a packet over the cable at out, and returns the far port or nil.
func (fw *forwarder) cross(out *port) *port {
	if !out.isUp() || out.mayCorrupt() && fw.corrupts(out) || out.peer.mayCorrupt() && fw.corrupts(out.peer) {
		return nil
	}
	return out.peer
}

// mayCorrupt spares a sound port the dice, which would cost more than the rest of a hop.
func (p *port) mayCorrupt() bool { return p.faults != nil || p.phy != nil }

// corrupts decides whether a packet that passes p is lost.
func (fw *forwarder) corrupts(p *port) bool {
	return fw.dice.chance(p.faults.lossOf(0)) || fw.dice.chance(p.phy.lossRate())
}

// A packet is what switches see of anything that is routed by LID.
type packet struct {
	forwarder        *forwarder
	slid, dlid       iba.LID
	sl               iba.SL
	pKey             iba.PKey
	bytes            int
	isSMP            bool // it passes from Init on, in any partition, on VL15
	isData           bool // it is counted as traffic, which MADs are not
	dGUID            iba.GUID
	sender, receiver *virtualPort // nil for a physical port
	journey          *Journey     // nil unless somebody is watching
}

func (fw *forwarder) packetFrom(from *port, to *mad.Address, isSMP bool, bytes int) packet {
	p := packet{
		forwarder: fw, slid: from.info.LID | iba.LID(to.PathBits)&from.pathMask(), dlid: to.LID,
		sl: to.SL & 15, bytes: bytes, isSMP: isSMP,
	}
	if keys := from.tables.pKeys(); int(to.PKeyIndex) < len(keys) {
		p.pKey = keys[to.PKeyIndex]
	}
	if to.HasGRH {
		p.dGUID = to.GRH.GID.GUID()
	}
	return p
}

// sendAs makes it the packet of a virtual port, unless index is 0, and reports whether that can send.
func (p *packet) sendAs(from *port, index, pKeyIndex uint16) bool {
	p.sender = from.virtual().function(index)
	if p.sender == nil || p.sender.info.State != iba.PortActive {
		return index == 0
	}
	p.slid, p.pKey = from.virtual().lidOf(p.sender), padded(p.sender.pKeys, virtualPKeys)[pKeyIndex%virtualPKeys]
	return true
}

// reaches reports whether a virtual port takes the packet.
func (p *packet) reaches(v *virtualPort) bool {
	takes := v.info.State >= iba.PortArmed && slices.ContainsFunc(v.pKeys, p.pKey.Admits)
	if takes && p.journey != nil {
		p.journey.Guests = append(p.journey.Guests, v.info.PortGUID)
	}
	return takes
}

// source is the address that the receiver sees, for a packet that was sent to sent.
func (p *packet) source(from, to *port, sent *mad.Address) mad.Address {
	addr := mad.Address{LID: p.slid, SL: p.sl, PathBits: uint8(p.dlid & to.pathMask()), QP: sent.QP}
	if !p.isSMP {
		addr.PKeyIndex = uint16(to.tables.pKeySlot(p.pKey))
	}
	if p.receiver != nil {
		addr.PathBits, addr.PKeyIndex = 0, uint16(slices.IndexFunc(p.receiver.pKeys, p.pKey.Admits))
	}
	if sent.HasGRH {
		guids, own := from.guids(), to.guids()
		addr.HasGRH, addr.GRH = true, sent.GRH
		addr.GRH.GID = iba.MakeGID(from.info.GIDPrefix, guids[min(int(sent.GRH.GIDIndex), len(guids)-1)])
		if p.sender != nil {
			addr.GRH.GID = iba.MakeGID(from.info.GIDPrefix, p.sender.info.PortGUID)
		}
		addr.GRH.GIDIndex = uint8(max(slices.Index(own, sent.GRH.GID.GUID()), 0))
	}
	return addr
}

func (p *packet) drop(at *port, cause Cause) *port {
	if p.journey != nil {
		p.journey.Drops = append(p.journey.Drops, Drop{at.ref(), cause})
	}
	return nil
}

func (p *packet) discard(at *port, counter iba.Counter, cause Cause) *port {
	// Counting a manager's own early attempts would show errors on a healthy fabric.
	if p.isData {
		p.forwarder.meter.count(at, counter, 1)
	}
	return p.drop(at, cause)
}

// spread sends a unicast or multicast packet, and calls receive for each copy that an end port accepts.
func (p *packet) spread(from *port, receive func(end *port)) {
	switch {
	case from.device.off:
		p.drop(from, LinkDown)
	case p.dlid.IsMulticast():
		if in := p.depart(from); in != nil {
			p.flood(in, map[*port]bool{}, receive)
		}
	default:
		if in := p.unicast(from); in != nil {
			receive(in.endPort())
		}
	}
}

// depart returns the first port that a packet from an end port enters.
func (p *packet) depart(from *port) *port {
	if from.device.sw == nil {
		return p.leave(from, from)
	}
	if !p.isSMP && from.info.PortState != iba.PortActive {
		return p.drop(from, NotActive)
	}
	return from
}

// unicast returns the port by which the packet enters its destination, or nil.
func (p *packet) unicast(from *port) *port {
	if from.owns(p.dlid) {
		return p.accept(from)
	}
	in := p.depart(from)
	for hops := 0; in != nil; hops++ {
		d := in.device
		exit := uint8(0)
		if d.sw != nil {
			exit = d.exit(p.dlid)
		}
		switch out := d.physicalPort(exit); {
		case exit == 0 && in.endPort().owns(p.dlid):
			return p.accept(in)
		case exit == 0:
			return p.drop(in, WrongPort)
		case out == nil:
			return p.discard(in, iba.PortRcvSwitchRelayErrors, NoRoute)
		case out == in || hops > p.forwarder.nodes:
			return p.discard(in, iba.PortRcvSwitchRelayErrors, Loop)
		default:
			in = p.leave(in, out)
		}
	}
	return nil
}

func (p *packet) flood(in *port, entered map[*port]bool, receive func(end *port)) {
	d := in.device
	exits := []uint8{0}
	if d.sw != nil {
		if entered[in] {
			p.drop(in, Loop)
			return
		}
		entered[in], exits = true, d.multicastExits(p.dlid)
	}
	for _, exit := range exits {
		switch {
		case exit == in.num:
		case exit != 0:
			if next := p.leave(in, &d.ports[exit]); next != nil {
				p.flood(next, entered, receive)
			}
		default:
			shared := false
			for _, function := range in.virtual().functions(1) {
				shared = p.reaches(function) || shared
			}
			if !(shared && in.tables.pKeySlot(p.pKey) < 0) && p.accept(in) != nil {
				receive(in.endPort())
			}
		}
	}
}

// leave takes the packet out of a node and returns the port that it enters next, or nil.
func (p *packet) leave(in, out *port) *port {
	vl := iba.DropVL
	if !p.isSMP {
		vl = out.tables.slToVL(in.num).VL[p.sl]
		switch {
		case out.info.PortState != iba.PortActive:
			return p.discard(out, iba.PortXmitDiscards, NotActive)
		case p.bytes > out.info.NeighborMTU.Bytes():
			return p.discard(out, iba.PortXmitDiscards, TooLarge)
		case int(vl) >= out.info.OperationalVLs.Count():
			return p.discard(out, iba.PortXmitDiscards, NoLane)
		case out.info.PartitionEnforcementOutbound && out.tables.pKeySlot(p.pKey) < 0:
			return p.refuse(out, iba.PortXmitConstraintErrors)
		}
	}
	next := p.forwarder.cross(out)
	if next == nil {
		return p.drop(out, LinkDown)
	}
	if p.journey != nil {
		p.journey.Hops = append(p.journey.Hops, Hop{out.ref(), vl})
	}
	if p.isData {
		p.forwarder.meter.countPacket(out, p.bytes, p.dlid.IsMulticast())
	}
	switch {
	case p.isSMP:
	case next.info.PortState < iba.PortArmed:
		return p.drop(next, NotActive)
	case next.info.PartitionEnforcementInbound && !next.tables.letsIn(p.pKey):
		return p.refuse(next, iba.PortRcvConstraintErrors)
	}
	return next
}

func (p *packet) refuse(at *port, counter iba.Counter) *port {
	p.forwarder.meter.count(at, counter, 1)
	return p.drop(at, BadPartition)
}

// accept is the check by the end port behind in. It returns in, or nil.
func (p *packet) accept(in *port) *port {
	p.receiver = in.virtual().addressee(p.dlid, p.dGUID)
	switch end := in.endPort(); {
	case p.isSMP:
	case p.receiver != nil:
		if !p.reaches(p.receiver) {
			return p.drop(end, BadPartition)
		}
	case end.info.PortState < iba.PortArmed:
		return p.drop(end, NotActive)
	case end.tables.pKeySlot(p.pKey) < 0:
		increment(&end.info.PKeyViolations)
		details := iba.BadKeyDetails{LID1: p.slid, LID2: p.dlid, Key: uint32(p.pKey), SL: p.sl}
		p.forwarder.traps.raiseSecurity(end, iba.TrapBadPKey, details.Append(nil))
		return p.drop(end, BadPartition)
	}
	return in
}
