package changes

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// DisabledAt is the subject of keeping a switch's port disabled.
func DisabledAt(f *fabric.Fabric, r fabric.PortRef) Subject {
	return Subject{GUID: f.Nodes[r.Node].Info.NodeGUID, Port: r.Num, Disabled: true}
}

// DisabledPorts lists the changes in force that keep a port disabled.
func (cs List) DisabledPorts() List { return cs.drainsInForce(true) }

// AllDrains lists the drains in force, without the disabled ports.
func (cs List) AllDrains() List { return cs.drainsInForce(false) }

func (cs List) drainsInForce(disabled bool) (found List) {
	for _, c := range cs.Of(0) {
		if c.Disabled == disabled && !c.Removed {
			found = append(found, c)
		}
	}
	return found
}

// Severs says who would be cut off from the manager without the link at a switch's port, or is nil.
// The spared node does not count. Nor is a drained link a way, since someone may be about to pull it.
func (cs List) Severs(f *fabric.Fabric, at fabric.PortRef, spared fabric.NodeIndex) error {
	if f.Port(at).Peer == f.Origin {
		return fmt.Errorf("%s is the manager's own link", f.PortName(at))
	}
	for i, gone := range []List{cs.DisabledPorts(), cs} {
		before, after := reachedHosts(f, gone.DrainedPorts(f)), reachedHosts(f, gone.with(f, at))
		var lost []fabric.PortRef
		for r := range f.Hosts() {
			if before[r] && !after[r] && r.Node != spared {
				lost = append(lost, r)
			}
		}
		fate := [...]string{"would be cut off", "would have only drained links left"}[i]
		if len(lost) == 1 {
			return fmt.Errorf("%s %s", f.PortName(lost[0]), fate)
		} else if len(lost) > 1 {
			return fmt.Errorf("%d host ports %s, such as %s", len(lost), fate, f.PortName(lost[0]))
		}
	}
	return nil
}

// NearEnd is a switch's port or, if the switch could not be reached without that link, the other end. Only that one could be enabled again.
func (cs List) NearEnd(f *fabric.Fabric, at fabric.PortRef) fabric.PortRef {
	if part, ours := ownPart(f, cs.DisabledPorts().with(f, at)); part[at.Node] != ours && f.IsTrunk(at) {
		return f.Port(at).Peer
	}
	return at
}

// with is DrainedPorts, with one more link.
func (cs List) with(f *fabric.Fabric, at fabric.PortRef) map[fabric.PortRef]bool {
	return slices.Concat(List{{Subject: DisabledAt(f, at)}}, cs.Of(0)).DrainedPorts(f)
}

// ownPart is parts, with the one that the manager is in.
func ownPart(f *fabric.Fabric, cut map[fabric.PortRef]bool) (part []fabric.NodeIndex, ours fabric.NodeIndex) {
	part = parts(f, cut)
	return part, max(part[f.Origin.Node], part[f.Port(f.Origin).Peer.Node])
}

func reachedHosts(f *fabric.Fabric, cut map[fabric.PortRef]bool) map[fabric.PortRef]bool {
	part, ours := ownPart(f, cut)
	reached := map[fabric.PortRef]bool{}
	for r, p := range f.Hosts() {
		reached[r] = !cut[r] && part[p.Peer.Node] == ours && !f.Nodes[r.Node].IsAggregator()
	}
	return reached
}
