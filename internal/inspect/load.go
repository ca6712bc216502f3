package inspect

import (
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Traffic follows the routes between hosts.
type Traffic struct {
	Fabric *fabric.Fabric
	Routes *fabric.Routes
}

// A Balance says how a switch spreads destinations over its links to other switches.
type Balance struct {
	Place
	Links []LinkShare `json:"links"`
}

// A LinkShare is one link's part of a switch's table.
type LinkShare struct {
	Port         uint8  `json:"port"`
	Peer         string `json:"peer"`
	Destinations int    `json:"destinations" doc:"Host LIDs that the table sends out of this port"`
}

// Balance counts the table entries of each port of a switch that leads to another.
func (t Traffic) Balance(sw fabric.NodeIndex) Balance {
	f, routes := t.Fabric, t.Routes
	var counts [256]int
	for lid := range routes.Top + 1 {
		if IsHost(f, f.ByLID(lid)) {
			counts[routes.Exit(sw, lid)]++
		}
	}
	balance := Balance{Place: *PlaceOf(f, fabric.PortRef{Node: sw}), Links: []LinkShare{}}
	for r := range PortsAt(t.Fabric, fabric.PortRef{Node: sw}) {
		if peer := f.Port(r).Peer; f.Nodes[peer.Node].IsSwitch() {
			balance.Links = append(balance.Links, LinkShare{r.Num, f.Name(peer.Node), counts[r.Num]})
		}
	}
	return balance
}

// hostRoutes counts the hosts that some other host reaches by way of a switch's port.
func (t Traffic) hostRoutes(exit fabric.PortRef) (count int) {
	f, routes := t.Fabric, t.Routes
	for lid := iba.LID(1); lid <= routes.Top; lid++ {
		if routes.Exit(exit.Node, lid) == exit.Num && IsHost(f, f.ByLID(lid)) && t.carries(exit.Node, lid) {
			count++
		}
	}
	return count
}

// carries reports whether packets from any host to lid arrive at a switch. Every
// switch has an entry for every LID, but few of a spine's entries are ever used.
func (t Traffic) carries(sw fabric.NodeIndex, lid iba.LID) bool {
	f := t.Fabric
	for num := range f.Nodes[sw].Ports {
		from := f.Nodes[sw].Ports[num].Peer
		if IsHost(f, from) && from != f.ByLID(lid) {
			return true
		}
		if from.Valid() && t.Routes.Exit(from.Node, lid) == from.Num && t.carries(from.Node, lid) {
			return true
		}
	}
	return false
}

// CountHosts counts the end ports that are neither a switch's nor an aggregation node's.
func CountHosts(f *fabric.Fabric) (count int) {
	for r := range f.Hosts() {
		if IsHost(f, r) {
			count++
		}
	}
	return count
}

// IsHost reports whether r is a port of a host or a router.
func IsHost(f *fabric.Fabric, r fabric.PortRef) bool {
	return r.Valid() && !f.Nodes[r.Node].IsSwitch() && !f.Nodes[r.Node].IsAggregator()
}

// Exits returns the ports by which the traffic within each rail leaves a node.
func (t Traffic) Exits(rails [][]fabric.PortRef) map[fabric.PortRef]bool {
	f := t.Fabric
	used, seenFor := make([][]bool, len(f.Nodes)), make([]iba.LID, len(f.Nodes))
	exits := map[fabric.PortRef]bool{}
	for _, ports := range rails {
		ports = slices.DeleteFunc(slices.Clone(ports), func(r fabric.PortRef) bool { return !f.IsEndPort(r) })
		sources := map[fabric.NodeIndex]bool{}
		for _, r := range ports {
			exits[r], sources[f.Port(r).Peer.Node] = true, true
		}
		from := slices.Collect(maps.Keys(sources))
		for _, to := range ports {
			lid := f.Port(to).LID
			for _, sw := range from {
				for f.Nodes[sw].IsSwitch() && seenFor[sw] != lid {
					exit := fabric.PortRef{Node: sw, Num: t.Routes.Exit(sw, lid)}
					if !f.Has(exit) || !f.Port(exit).Peer.Valid() {
						break
					}
					if used[sw] == nil {
						used[sw] = make([]bool, len(f.Nodes[sw].Ports))
					}
					if !used[sw][exit.Num] {
						used[sw][exit.Num], exits[exit] = true, true
					}
					seenFor[sw], sw = lid, f.Port(exit).Peer.Node
				}
			}
		}
	}
	return exits
}
