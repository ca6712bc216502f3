package verify

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// batchSize is how many LIDs are handled together: they share a cache line, and a word holds a set of them.
const batchSize = 64

// A view is a compact copy of what checking reads. Switches are numbered from
// 1, absent ones included, and each has a run of channel numbers, one a port.
type view struct {
	fabric   *fabric.Fabric
	routes   *fabric.Routes
	switches []switchView
	number   []int32   // of each node that is a switch
	leadsTo  []int32   // by channel: the switch at the far end, or 0
	owner    []int32   // by channel: the switch that sends
	targets  []target  // by LID
	repeated []iba.LID // targets keeps the first port of each
	radix    int       // no switch has a port this high
}

type switchView struct {
	table []uint8 // nil if absent
	base  int32   // port 0's channel
	ports int32   // counting port 0
	node  fabric.NodeIndex
	hosts int32
	// talks says that the switch has a host or the manager, so that its routes to other switches matter.
	talks bool
}

// A target is the last step to a LID. It is zero if no switch delivers that LID.
type target struct {
	sw   int32
	port uint8
	// wide says that the routes from all switches matter, not only from those that talk.
	wide bool
}

func newView(f *fabric.Fabric, routes *fabric.Routes) *view {
	v := &view{
		fabric: f, routes: routes, switches: make([]switchView, 1),
		number: make([]int32, len(f.Nodes)), targets: make([]target, int(f.TopLID())+1),
	}
	for i, n := range f.Nodes {
		if !n.IsSwitch() {
			continue
		}
		s := int32(len(v.switches))
		v.number[i], v.radix = s, max(v.radix, len(n.Ports))
		v.switches = append(v.switches, switchView{base: int32(len(v.owner)), ports: int32(len(n.Ports)), node: fabric.NodeIndex(i)})
		for range n.Ports {
			v.owner = append(v.owner, s)
		}
	}
	v.leadsTo = make([]int32, len(v.owner))
	for i := range f.Present() {
		v.readNode(i)
	}
	v.readTables()
	return v
}

// after returns the view of a later version of the fabric. It is nil if the
// switches would be numbered differently.
func (v *view) after(f *fabric.Fabric, routes *fabric.Routes, changed []fabric.NodeIndex) *view {
	if len(f.Nodes) < len(v.number) || f.Origin != v.fabric.Origin || len(v.repeated) > 0 {
		return nil
	}
	next := *v
	next.fabric, next.routes = f, routes
	next.switches, next.leadsTo = slices.Clone(v.switches), slices.Clone(v.leadsTo)
	next.number = grown(v.number, len(f.Nodes))
	next.targets = grown(v.targets, int(f.TopLID())+1)
	for _, i := range changed {
		n, s := f.Nodes[i], next.number[i]
		if n.IsSwitch() != (s != 0) || s != 0 && len(n.Ports) != int(v.switches[s].ports) {
			return nil
		}
		for _, lid := range v.lidsOf(i) {
			next.targets[lid] = target{}
		}
	}
	for _, i := range changed {
		next.readNode(i)
	}
	next.readTables()
	return &next
}

// grown returns a copy of s with at least n elements.
func grown[T any](s []T, n int) []T {
	longer := make([]T, max(n, len(s)))
	copy(longer, s)
	return longer
}

func (v *view) lidsOf(i fabric.NodeIndex) (lids []iba.LID) {
	if int(i) < len(v.fabric.Nodes) {
		ports := v.fabric.Nodes[i].Ports
		for num := range ports {
			for lid := range ports[num].LIDs() {
				if int(lid) < len(v.targets) {
					lids = append(lids, lid)
				}
			}
		}
	}
	return lids
}

// readNode takes in a node's cables and LIDs.
func (v *view) readNode(i fabric.NodeIndex) {
	n, s := v.fabric.Nodes[i], v.number[i]
	if s == 0 {
		for num := range n.Ports {
			if p := &n.Ports[num]; v.number[p.Peer.Node] != 0 {
				v.addTarget(p, target{sw: v.number[p.Peer.Node], port: p.Peer.Num, wide: true})
			}
		}
		return
	}
	sw := &v.switches[s]
	sw.hosts = 0
	for num := range n.Ports {
		peer := n.Ports[num].Peer
		v.leadsTo[int(sw.base)+num] = v.number[peer.Node]
		if peer.Valid() && v.number[peer.Node] == 0 {
			sw.hosts++
		}
	}
	manager := v.fabric.Origin.Node == i && !n.Absent
	sw.talks = sw.hosts > 0 || manager
	if !n.Absent {
		v.addTarget(&n.Ports[0], target{sw: s, wide: manager})
	}
}

func (v *view) addTarget(p *fabric.Port, t target) {
	for lid := range p.LIDs() {
		// The fabric's index of LIDs loses a repeated one as soon as either port lets go of it.
		if int(lid) >= len(v.targets) {
			v.targets = grown(v.targets, int(lid)+1)
		}
		if v.targets[lid].sw == 0 {
			v.targets[lid] = t
		} else {
			v.repeated = append(v.repeated, lid)
		}
	}
}

func (v *view) readTables() {
	for s := range v.switches {
		sw := &v.switches[s]
		sw.table = nil
		if int(sw.node) < len(v.routes.LFT) && v.present(int32(s)) {
			table := v.routes.LFT[sw.node]
			sw.table = table[:min(len(table), int(v.routes.Top)+1)]
		}
	}
}

func (v *view) present(s int32) bool { return !v.fabric.Nodes[v.switches[s].node].Absent }

func (sw *switchView) exit(lid iba.LID) uint8 {
	if int(lid) >= len(sw.table) {
		return fabric.NoRoute
	}
	return sw.table[lid]
}

// step returns the channel by which switch s forwards lid, and the switch that
// it leads to. That is 0 where the route ends, well or badly.
func (v *view) step(s int32, lid iba.LID) (channel, next int32) {
	sw := &v.switches[s]
	port := int32(sw.exit(lid))
	if port >= sw.ports {
		return 0, 0
	}
	return sw.base + port, v.leadsTo[sw.base+port]
}

// delivers reports whether switch s hands lid to its owner.
func (v *view) delivers(s int32, lid iba.LID) bool {
	t := v.targets[lid]
	return t.sw == s && v.switches[s].exit(lid) == t.port
}

func (v *view) portOf(channel int32) fabric.PortRef {
	sw := &v.switches[v.owner[channel]]
	return fabric.PortRef{Node: sw.node, Num: uint8(channel - sw.base)}
}
