package fabric

import (
	"fmt"
	"iter"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// ByLID returns the port that owns lid, or no port.
func (f *Fabric) ByLID(lid iba.LID) PortRef {
	if int(lid) >= len(f.byLID) {
		return PortRef{}
	}
	return f.byLID[lid]
}

// ByPortGUID returns the port with that GUID, or no port. It may be absent, and then has no LID.
func (f *Fabric) ByPortGUID(guid iba.GUID) PortRef { return f.byPortGUID[guid] }

// ByNodeGUID returns the node with that GUID, or 0. It may be absent.
func (f *Fabric) ByNodeGUID(guid iba.GUID) NodeIndex { return f.byNodeGUID[guid] }

// Has reports whether a port exists on a node that is present.
func (f *Fabric) Has(r PortRef) bool {
	return int(r.Node) < len(f.Nodes) && !f.Nodes[r.Node].Absent && int(r.Num) < len(f.Nodes[r.Node].Ports)
}

// IsTrunk reports whether a port is on a link between switches.
func (f *Fabric) IsTrunk(r PortRef) bool {
	return f.Nodes[r.Node].IsSwitch() && f.Nodes[f.Port(r).Peer.Node].IsSwitch()
}

// IsActive reports whether a port has a link that is Active at both ends.
func (f *Fabric) IsActive(r PortRef) bool {
	p := f.Port(r)
	return p.Peer.Valid() && p.Info.PortState == iba.PortActive && f.Port(p.Peer).Info.PortState == iba.PortActive
}

// PortsOf yields the ports of a node, port 0 only on a switch.
func (f *Fabric) PortsOf(i NodeIndex) iter.Seq2[PortRef, *Port] {
	return func(yield func(PortRef, *Port) bool) {
		for num := range f.Nodes[i].Ports {
			r := PortRef{i, uint8(num)}
			if (num > 0 || f.Nodes[i].IsSwitch()) && !yield(r, f.Port(r)) {
				return
			}
		}
	}
}

// TopLID is the highest LID in use.
func (f *Fabric) TopLID() iba.LID {
	top := len(f.byLID) - 1
	for top > 0 && !f.byLID[top].Valid() {
		top--
	}
	return iba.LID(max(top, 0))
}

// Present yields the nodes that are not absent.
func (f *Fabric) Present() iter.Seq2[NodeIndex, *Node] {
	return func(yield func(NodeIndex, *Node) bool) {
		for i, n := range f.Nodes {
			if !n.Absent && !yield(NodeIndex(i), n) {
				return
			}
		}
	}
}

// Switches yields the switches that are present.
func (f *Fabric) Switches() iter.Seq2[NodeIndex, *Node] {
	return func(yield func(NodeIndex, *Node) bool) {
		for i, n := range f.Present() {
			if n.IsSwitch() && !yield(i, n) {
				return
			}
		}
	}
}

// IsEndPort reports whether a port needs a LID: it is port 0 of a switch, or a
// linked port of another node.
func (f *Fabric) IsEndPort(r PortRef) bool {
	if n := f.Nodes[r.Node]; n.Absent || n.IsSwitch() {
		return !n.Absent && r.Num == 0
	}
	return f.Port(r).Peer.Valid() || r == f.Origin
}

// EndPort returns the port that holds r's LID, keys and capabilities: port 0 on a switch.
func (f *Fabric) EndPort(r PortRef) PortRef {
	if f.Nodes[r.Node].IsSwitch() {
		r.Num = 0
	}
	return r
}

// PortInfoModifier is the modifier with which to get or set r's PortInfo.
func (f *Fabric) PortInfoModifier(r PortRef) uint32 {
	if f.Port(f.EndPort(r)).Info.CapabilityMask.Has(iba.CapExtendedSpeeds) {
		return uint32(r.Num) | iba.PortInfoExtendedSpeeds
	}
	return uint32(r.Num)
}

// EndPorts yields every port that needs a LID.
func (f *Fabric) EndPorts() iter.Seq2[PortRef, *Port] {
	return func(yield func(PortRef, *Port) bool) {
		for i, n := range f.Present() {
			ports := n.Ports
			if n.IsSwitch() {
				ports = ports[:1]
			}
			for num := range ports {
				if r := (PortRef{i, uint8(num)}); f.IsEndPort(r) && !yield(r, &ports[num]) {
					return
				}
			}
		}
	}
}

// Hosts yields the end ports other than switches.
func (f *Fabric) Hosts() iter.Seq2[PortRef, *Port] {
	return func(yield func(PortRef, *Port) bool) {
		for r, p := range f.EndPorts() {
			if r.Num != 0 && !yield(r, p) {
				return
			}
		}
	}
}

// ChangedSince yields the nodes that were added or edited since old, an earlier
// copy of f or nil. An edit need not have changed anything.
func (f *Fabric) ChangedSince(old *Fabric) iter.Seq[NodeIndex] {
	return func(yield func(NodeIndex) bool) {
		for i := 1; i < len(f.Nodes); i++ {
			if (old == nil || i >= len(old.Nodes) || f.Nodes[i] != old.Nodes[i]) && !yield(NodeIndex(i)) {
				return
			}
		}
	}
}

// Name is what people call a node. It is safe to print.
func (f *Fabric) Name(i NodeIndex) string {
	n := f.Nodes[i]
	for _, name := range []string{f.Names[n.Info.NodeGUID], n.Description, n.Label} {
		if name != "" {
			return textfile.Printable(name)
		}
	}
	return n.Info.NodeGUID.String()
}

// PortName is what people call a port. It is safe to print.
func (f *Fabric) PortName(r PortRef) string { return fmt.Sprintf("%s port %d", f.Name(r.Node), r.Num) }
