package inspect

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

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
func (v View) Balance(sw fabric.NodeIndex) Balance {
	f, routes := v.Fabric, v.Routing.Routes
	var counts [256]int
	for lid := range routes.Top + 1 {
		if IsHost(f, f.ByLID(lid)) {
			counts[routes.Exit(sw, lid)]++
		}
	}
	balance := Balance{Place: *PlaceOf(f, fabric.PortRef{Node: sw}), Links: []LinkShare{}}
	for r := range v.PortsAt(fabric.PortRef{Node: sw}) {
		if peer := f.Port(r).Peer; f.Nodes[peer.Node].IsSwitch() {
			balance.Links = append(balance.Links, LinkShare{r.Num, f.Name(peer.Node), counts[r.Num]})
		}
	}
	return balance
}

// A Drain is a link or a switch from which traffic is kept.
type Drain struct {
	Place
	Since time.Time `json:"since"`
	Note  string    `json:"note,omitempty"`
	// Routes is not 0 where routing found no other way free of credit loops.
	Routes  int    `json:"routes" doc:"Table entries by which traffic between hosts still crosses it; at 0 it is safe to unplug"`
	Warning string `json:"warning,omitempty" doc:"A switch at one of its ends has less than half of its uplinks in use"`
}

// Drains lists the drains in force, including those of switches that are away.
func (v View) Drains() []Drain {
	drains, short := []Drain{}, v.shortages()
	for _, c := range v.Changes.AllDrains() {
		drains = append(drains, v.drain(c, short))
	}
	return drains
}

// Drain says how far one drain has taken effect.
func (v View) Drain(c changes.Change) Drain { return v.drain(c, v.shortages()) }

func (v View) drain(c changes.Change, short map[fabric.NodeIndex]shortage) Drain {
	drain := Drain{Place: Place{Node: v.nameOf(c.GUID), NodeGUID: c.GUID, Port: c.Port}, Since: c.Time, Note: textfile.Printable(c.Note)}
	if node := v.Fabric.ByNodeGUID(c.GUID); node != 0 {
		at := fabric.PortRef{Node: node, Num: c.Port}
		drain.Warning = v.drainWarning(at, short)
		for r := range v.PortsAt(at) {
			drain.Routes += v.hostRoutes(r) + v.hostRoutes(v.Fabric.Port(r).Peer)
		}
	}
	return drain
}

// hostRoutes counts the hosts that some other host reaches by way of a switch's port.
func (v View) hostRoutes(exit fabric.PortRef) (count int) {
	f, routes := v.Fabric, v.Routing.Routes
	for lid := iba.LID(1); lid <= routes.Top; lid++ {
		if routes.Exit(exit.Node, lid) == exit.Num && IsHost(f, f.ByLID(lid)) && v.carries(exit.Node, lid) {
			count++
		}
	}
	return count
}

// carries reports whether packets from any host to lid arrive at a switch. Every
// switch has an entry for every LID, but few of a spine's entries are ever used.
func (v View) carries(sw fabric.NodeIndex, lid iba.LID) bool {
	f := v.Fabric
	for num := range f.Nodes[sw].Ports {
		from := f.Nodes[sw].Ports[num].Peer
		if IsHost(f, from) && from != f.ByLID(lid) {
			return true
		}
		if from.Valid() && v.Routing.Routes.Exit(from.Node, lid) == from.Num && v.carries(from.Node, lid) {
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
