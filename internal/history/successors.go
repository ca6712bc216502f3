package history

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Successors recognises replaced devices. It maps the NodeGUID of one that has
// gone to that of the device, of the same type, which has most of its cables on
// the same ports. former are links of before. A switch is cabled bit by bit, so
// may be known by then; an adapter must be new, or a host that has moved would count.
func Successors(before *fabric.Fabric, former []fabric.Link, now *fabric.Fabric, isNew func(iba.GUID) bool) map[iba.GUID]iba.GUID {
	type claim struct{ old, successor iba.GUID }
	cables, claims := map[iba.GUID]int{}, map[claim]int{}
	for _, link := range former {
		for _, ends := range [...]fabric.Link{link, {A: link.B, B: link.A}} {
			near, old := Counterpart(before, ends.A, now), before.Nodes[ends.B.Node]
			if !now.Has(near) || !now.Nodes[now.ByNodeGUID(old.Info.NodeGUID)].Absent {
				continue
			}
			cables[old.Info.NodeGUID]++
			peer := now.Port(near).Peer
			if n := now.Nodes[peer.Node]; peer.Valid() && peer.Num == ends.B.Num && n.IsSwitch() == old.IsSwitch() && (n.IsSwitch() || isNew(n.Info.NodeGUID)) {
				claims[claim{old.Info.NodeGUID, n.Info.NodeGUID}]++
			}
		}
	}
	successors := map[iba.GUID]iba.GUID{}
	for c, count := range claims {
		if 2*count > cables[c.old] {
			successors[c.old] = c.successor
		}
	}
	return successors
}

// Counterpart finds a port of one fabric in another, by its node's GUID. It may be absent there, or no port.
func Counterpart(of *fabric.Fabric, r fabric.PortRef, in *fabric.Fabric) fabric.PortRef {
	if i := in.ByNodeGUID(of.Nodes[r.Node].Info.NodeGUID); r.Valid() && int(r.Num) < len(in.Nodes[i].Ports) {
		return fabric.PortRef{Node: i, Num: r.Num}
	}
	return fabric.PortRef{}
}
