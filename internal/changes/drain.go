package changes

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Drains reports whether the link at a port is drained, by itself or with a switch at either end.
func (cs List) Drains(f *fabric.Fabric, r fabric.PortRef) bool {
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

// DrainedPorts returns both ends of every drained link.
func (cs List) DrainedPorts(f *fabric.Fabric) map[fabric.PortRef]bool {
	ports := map[fabric.PortRef]bool{}
	for _, c := range cs {
		if !c.IsDrain() {
			break // drains sort first
		}
		i := f.ByNodeGUID(c.GUID)
		for num, p := range f.Nodes[i].Ports {
			if !c.Removed && p.Peer.Valid() && (c.Port == 0 || int(c.Port) == num) {
				ports[fabric.PortRef{Node: i, Num: uint8(num)}], ports[p.Peer] = true, true
			}
		}
	}
	return ports
}

// Strands says which hosts would be cut off if what a further drain names were unplugged, or is nil.
func (cs List) Strands(f *fabric.Fabric, drain Change) error {
	before, after := stranded(f, cs.DrainedPorts(f)), stranded(f, append(List{drain}, cs...).DrainedPorts(f))
	if len(after) <= len(before) {
		return nil
	}
	first := slices.IndexFunc(after, func(r fabric.PortRef) bool { return !slices.Contains(before, r) })
	return fmt.Errorf("unplugging it would strand %d host ports, such as %s", len(after)-len(before), f.PortName(after[first]))
}

// parts gives each switch the first of those that it is still joined to without some links.
func parts(f *fabric.Fabric, cut map[fabric.PortRef]bool) []fabric.NodeIndex {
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
	return part
}

// stranded lists the hosts outside the largest part that remains without some links.
func stranded(f *fabric.Fabric, cut map[fabric.PortRef]bool) []fabric.PortRef {
	var hosts []fabric.PortRef
	part, size := parts(f, cut), make([]int, len(f.Nodes))
	for r, p := range f.Hosts() {
		if f.Nodes[r.Node].IsAggregator() {
			continue
		}
		hosts = append(hosts, r)
		if !cut[r] {
			size[part[p.Peer.Node]]++
		}
	}
	largest := fabric.NodeIndex(slices.Index(size, slices.Max(size)))
	return slices.DeleteFunc(hosts, func(r fabric.PortRef) bool { return !cut[r] && part[f.Port(r).Peer.Node] == largest })
}
