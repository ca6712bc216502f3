package watch

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

// virtualLIDs yields the virtual ports in service that have a LID of their own. The fabric's index has only one for each LID.
func virtualLIDs(f *fabric.Fabric) iter.Seq2[iba.LID, fabric.Endpoint] {
	return func(yield func(iba.LID, fabric.Endpoint) bool) {
		for r, p := range f.Hosts() {
			for _, v := range virtualPorts(f, r) {
				if p.LID != 0 && v.LID != 0 && !yield(v.LID, fabric.Endpoint{PortRef: r, VPort: v.Index}) {
					return
				}
			}
		}
	}
}

func duplicateVirtualLIDs(f *fabric.Fabric) (faults []inspect.Fault) {
	holders := map[iba.LID]fabric.Endpoint{}
	for lid, e := range virtualLIDs(f) {
		other := cmp.Or(fabric.Endpoint{PortRef: f.ByLID(lid)}, holders[lid])
		if !other.Valid() {
			holders[lid] = e
			continue
		}
		faults = append(faults, inspect.Fault{
			Kind: inspect.DuplicateLID, Key: f.GUIDOf(e).String(), Ports: []fabric.PortRef{e.PortRef, other.PortRef},
			Text: fmt.Sprintf("%s and %s both have LID %d", f.EndpointName(e), f.EndpointName(other), lid),
		})
	}
	return faults
}

// virtualBlackHoles follows the routes to each such LID from every switch that has a host. One that two ports claim has no right end.
func virtualBlackHoles(f *fabric.Fabric, routes *fabric.Routes, unread map[fabric.NodeIndex]bool) (faults []inspect.Fault) {
	claims := map[iba.LID]int{}
	for lid := range virtualLIDs(f) {
		claims[lid]++
	}
	if len(claims) == 0 {
		return nil
	}
	sources, arrives := edgeSwitches(f), make([]iba.LID, len(f.Nodes))
	for lid, e := range virtualLIDs(f) {
		if claims[lid] > 1 || f.ByLID(lid).Valid() || lid > routes.Top {
			continue
		}
		for _, from := range sources {
			at, fate := follow(f, routes, from, lid, e.PortRef, arrives)
			if fate == "" || unread[at] {
				continue
			}
			faults = append(faults, inspect.Fault{
				Kind: inspect.BlackHole, Key: fmt.Sprint(lid), Ports: []fabric.PortRef{{Node: at}, e.PortRef},
				Text: fmt.Sprintf("the route from %s to LID %d, %s, %s %s", f.Name(from), lid, f.EndpointName(e), fate, f.Name(at)),
			})
			break
		}
	}
	return faults
}

func edgeSwitches(f *fabric.Fabric) (switches []fabric.NodeIndex) {
	for r, p := range f.Hosts() {
		if inspect.IsHost(f, r) && p.LID != 0 && f.Nodes[p.Peer.Node].IsSwitch() {
			switches = append(switches, p.Peer.Node)
		}
	}
	slices.Sort(switches)
	return slices.Compact(switches)
}

// follow says where and how a route fails, or nothing. arrives has, by switch, the last LID whose route is known to arrive from there.
func follow(f *fabric.Fabric, routes *fabric.Routes, from fabric.NodeIndex, lid iba.LID, to fabric.PortRef, arrives []iba.LID) (at fabric.NodeIndex, fate string) {
	passed := make([]fabric.NodeIndex, 0, iba.MaxHops)
	for at = from; at != to.Node && arrives[at] != lid; {
		if slices.Contains(passed, at) {
			return at, "circles through"
		}
		exit := fabric.PortRef{Node: at, Num: routes.Exit(at, lid)}
		if !f.Has(exit) || f.Port(exit).Peer != to && !f.IsTrunk(exit) {
			return at, "is dropped at"
		}
		passed, at = append(passed, at), f.Port(exit).Peer.Node
	}
	for _, sw := range passed {
		arrives[sw] = lid
	}
	return 0, ""
}
