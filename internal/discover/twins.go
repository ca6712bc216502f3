package discover

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// undisputed reports whether an arrival may be recorded, and otherwise sees to
// its end. Where its GUID is already somewhere else, the cable has moved or there
// are two such devices: the older link is checked, and if it holds, the newcomer stays out.
func (p *prober) undisputed(a *arrival) bool {
	p.record.prune()
	if !p.survives(a, nil) {
		return false
	}
	rival := p.rival(a)
	if p.contradicts(a, rival.Node) {
		p.record.remove(rival.Node)
		p.record.prune()
		return p.survives(a, nil) && p.undisputed(a)
	}
	if !rival.Valid() {
		return true
	}
	if old := p.linkTo(rival); !a.disputed && old.Valid() {
		// Whatever the outcome, the probe's own port does not lead where it did. Without
		// that, two cables that have changed places would each wait for the other.
		p.record.disown(a.from, fabric.PortRef{})
		p.record.cut(a.from)
		a.disputed = true
		p.verify(old, a)
		return false
	}
	known := p.record.findings[a.from].Kind == fabric.DuplicateGUID
	p.record.leaveOut(fabric.DuplicateGUID, a.from, fmt.Sprintf("the device on %s has GUID %v, and so has %s",
		p.f.PortName(a.from), a.info.PortGUID, p.whereIs(rival)))
	if !known {
		p.unmix(rival.Node, a)
	}
	p.end(a, true)
	return false
}

// contradicts reports whether a switch's own cable leads to something else with one of its GUIDs. Then it was misread, or has been replaced.
func (p *prober) contradicts(a *arrival, sw fabric.NodeIndex) bool {
	known := &p.f.Nodes[sw].Info
	return p.f.Nodes[sw].IsSwitch() && sw != p.f.Origin.Node && p.f.Port(a.from).Peer.Node == sw &&
		(known.NodeGUID != a.info.NodeGUID || known.NodeType != a.info.NodeType || known.NumPorts != a.info.NumPorts)
}

// linkTo returns the far end of a port's cable. For a switch's port without one, any of its cables to a switch will do.
func (p *prober) linkTo(r fabric.PortRef) fabric.PortRef {
	if peer := p.f.Port(r).Peer; peer.Valid() {
		return peer
	}
	for other, port := range p.f.PortsOf(r.Node) {
		if p.f.IsTrunk(other) && p.s.Paths.Has(port.Peer.Node) {
			return port.Peer
		}
	}
	return fabric.PortRef{}
}

// verify reads and crosses the older link, and then lets the arrival try again.
func (p *prober) verify(old fabric.PortRef, a *arrival) {
	retry := func() {
		if p.survives(a, nil) {
			p.arrive(a)
		}
	}
	if !p.f.Nodes[old.Node].IsSwitch() && old != p.f.Origin {
		old = p.f.Port(old).Peer
	}
	p.ports.read(old, a.urgency, never, func(err error) {
		if err != nil && p.f.Has(old) && p.s.Paths.Transit(old.Node) == smp.Dead && !p.f.IsTrunk(old) {
			p.record.cut(old) // a switch that is known to be silent cannot say that its host has left
		}
		if err != nil || !p.f.Port(old).Peer.Valid() {
			retry()
			return
		}
		p.probe(old, a.urgency, retry)
	})
}

// rival returns a known port that cannot exist together with the arrival.
func (p *prober) rival(a *arrival) fabric.PortRef {
	i := p.f.ByNodeGUID(a.info.NodeGUID)
	if holder := p.f.ByPortGUID(a.info.PortGUID); holder.Valid() && p.f.IsEndPort(holder) &&
		(holder.Node != i || holder.Num != 0 && holder.Num != a.info.LocalPortNum) {
		return holder
	}
	n := p.f.Nodes[i]
	if n.Absent {
		return fabric.PortRef{}
	}
	if n.Info.NodeType != a.info.NodeType || n.Info.NumPorts != a.info.NumPorts {
		return fabric.PortRef{Node: i, Num: n.Info.LocalPortNum}
	}
	to := fabric.PortRef{Node: i, Num: a.info.LocalPortNum}
	if peer := p.f.Port(to).Peer; to == a.from || peer != a.from && (peer.Valid() || to == p.f.Origin) {
		return to
	}
	return fabric.PortRef{}
}

func (p *prober) whereIs(r fabric.PortRef) string {
	if peer := p.f.Port(r).Peer; peer.Valid() {
		return p.f.Name(r.Node) + " on " + p.f.PortName(peer)
	}
	return p.f.Name(r.Node)
}

// unmix crosses all of a switch's links from its own side. Some of those
// recorded from the far side may belong to its twin.
func (p *prober) unmix(sw fabric.NodeIndex, a *arrival) {
	if p.record.twins[sw] || !p.s.Paths.Has(sw) {
		return
	}
	p.record.twins[sw] = true
	for r, port := range p.f.PortsOf(sw) {
		switch {
		case r.Num == 0:
		case port.Info.PortState < iba.PortInit:
			p.record.disown(r, fabric.PortRef{})
		default:
			p.probe(r, a.urgency, nil)
		}
	}
}
