package sm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Drains reports whether the link at a port is drained, by itself or with a switch at either end.
func (cs Changes) Drains(f *fabric.Fabric, r fabric.PortRef) bool {
	if len(cs) == 0 || !r.Valid() {
		return false
	}
	for _, end := range [...]fabric.PortRef{r, f.Port(r).Peer} {
		guid := f.Nodes[end.Node].Info.NodeGUID
		_, link := cs.Find(Subject{GUID: guid, Port: end.Num})
		_, whole := cs.Find(Subject{GUID: guid})
		if end.Valid() && (link || whole) {
			return true
		}
	}
	return false
}

// linkedPorts yields the ports that have a link at a place: one port, or with number 0 a node's.
func linkedPorts(f *fabric.Fabric, at linkEnd) (ports []fabric.PortRef) {
	i := f.ByNodeGUID(at.node)
	for num := range f.Nodes[i].Ports {
		if f.Nodes[i].Ports[num].Peer.Valid() && (at.port == 0 || int(at.port) == num) {
			ports = append(ports, fabric.PortRef{Node: i, Num: uint8(num)})
		}
	}
	return ports
}

// drainedPorts returns both ends of every drained link.
func (cs Changes) drainedPorts(f *fabric.Fabric) map[fabric.PortRef]bool {
	ports := map[fabric.PortRef]bool{}
	for _, c := range cs {
		if !c.IsDrain() {
			break // drains sort first
		}
		for _, r := range linkedPorts(f, linkEnd{c.GUID, c.Port}) {
			if !c.Removed {
				ports[r], ports[f.Port(r).Peer] = true, true
			}
		}
	}
	return ports
}

// steer marks the links that routing is to avoid, and reports whether that has changed.
func (t *term) steer(f *fabric.Fabric) (changed bool) {
	t.reviewLosses()
	avoided := t.Changes().drainedPorts(f)
	for _, l := range t.Losses() {
		if !l.IsFlapping() {
			continue
		}
		if a, b := l.Ends(f); a.Valid() && b.Valid() && f.Port(a).Peer == b {
			avoided[a], avoided[b] = true, true
		}
	}
	mark := func(r fabric.PortRef) {
		if int(r.Num) < len(f.Nodes[r.Node].Ports) && f.Port(r).Avoid != avoided[r] {
			f.EditPort(r).Avoid, changed = avoided[r], true
		}
	}
	for r := range avoided {
		mark(r)
	}
	if t.ops.avoidedIn == f {
		for r := range t.ops.avoided {
			mark(r)
		}
	}
	t.ops.avoided, t.ops.avoidedIn = avoided, f
	return changed
}

// Drain moves traffic off a link, or with port number 0 off a switch, and keeps
// it off. Unless it is forced, it refuses to take a host's only way. Even then
// nobody is cut off: routing uses a drained link where nothing else connects.
func (m *Manager) Drain(ctx context.Context, f *fabric.Fabric, at fabric.PortRef, note string, force bool) error {
	return m.edit(ctx, func(cs Changes) ([]Change, error) {
		if !f.Nodes[at.Node].IsSwitch() {
			return nil, Refusal{fmt.Errorf("%s is no switch, and its traffic has no other way", f.Name(at.Node))}
		}
		drain := Change{Subject: Subject{GUID: f.Nodes[at.Node].Info.NodeGUID, Port: at.Num}, Note: note}
		after := stranded(f, append(Changes{drain}, cs...).drainedPorts(f))
		if before := stranded(f, cs.drainedPorts(f)); len(after) > len(before) && !force {
			first := slices.IndexFunc(after, func(r fabric.PortRef) bool { return !slices.Contains(before, r) })
			return nil, Refusal{fmt.Errorf("unplugging it would strand %d host ports, such as %s", len(after)-len(before), f.PortName(after[first]))}
		}
		return []Change{drain}, nil
	})
}

// stranded lists the hosts outside the largest part that remains without some links.
func stranded(f *fabric.Fabric, cut map[fabric.PortRef]bool) []fabric.PortRef {
	part := make([]fabric.NodeIndex, len(f.Nodes))
	for first := range f.Switches() {
		for queue := []fabric.NodeIndex{first}; len(queue) > 0; queue = queue[1:] {
			sw := queue[0]
			if part[sw] != 0 {
				continue
			}
			part[sw] = first
			for num := range f.Nodes[sw].Ports {
				if peer := f.Nodes[sw].Ports[num].Peer; f.Nodes[peer.Node].IsSwitch() && part[peer.Node] == 0 && !cut[peer] {
					queue = append(queue, peer.Node)
				}
			}
		}
	}
	var hosts []fabric.PortRef
	size := make([]int, len(f.Nodes))
	for r, p := range f.Hosts() {
		if f.Nodes[r.Node].IsAggregator() {
			continue
		}
		if hosts = append(hosts, r); !cut[r] {
			size[part[p.Peer.Node]]++
		}
	}
	largest := fabric.NodeIndex(slices.Index(size, slices.Max(size)))
	return slices.DeleteFunc(hosts, func(r fabric.PortRef) bool { return !cut[r] && part[f.Port(r).Peer.Node] == largest })
}

// Undrain ends the drains of those subjects that have one.
func (m *Manager) Undrain(ctx context.Context, subjects ...Subject) error {
	return m.edit(ctx, func(cs Changes) (edits []Change, err error) {
		for _, s := range subjects {
			if _, drained := cs.Find(s); drained {
				edits = append(edits, Change{Subject: s, Removed: true})
			}
		}
		if len(edits) == 0 {
			return nil, Refusal{errors.New("it has no drain of its own; heddle drain lists those in force")}
		}
		return edits, nil
	})
}
