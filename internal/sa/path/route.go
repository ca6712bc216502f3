package path

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// roundTrip returns what the route between two LIDs can carry each way, and whether it arrives each way.
func roundTrip(v *query.View, from, to fabric.PortRef, slid, dlid iba.LID) (there, back query.Capacity, arrives, returns bool) {
	if capacity, ok := v.Assured(from, to); ok {
		return capacity, capacity, true, true
	}
	there, stuck := follow(v, from, to, dlid, nil)
	back, stuckBack := follow(v, to, from, slid, nil)
	return there, back, !stuck.Valid(), !stuckBack.Valid()
}

// follow walks the forwarding tables from an end port to dlid, which belongs to
// another. It returns what the route can carry, or the port where it ends too
// early. visit, unless nil, gets each port that the route leaves by.
func follow(v *query.View, from, to fabric.PortRef, dlid iba.LID, visit func(fabric.PortRef)) (_ query.Capacity, stuck fabric.PortRef) {
	capacity, routes := v.Port(from).Capacity, v.Routing.Routes
	if from == to {
		return capacity, fabric.PortRef{}
	}
	at := from
	for hop := range iba.MaxHops + 2 {
		// Only the first port, and only that of an adapter, is left without a lookup.
		if hop > 0 || at.Num == 0 {
			exit := routes.Exit(at.Node, dlid)
			if exit == fabric.NoRoute || int(exit) >= len(v.Ports(at.Node)) {
				break
			}
			at.Num = exit
			if at == to {
				return capacity.And(v.Port(to).Capacity), fabric.PortRef{}
			}
		}
		out := v.Port(at)
		if !out.Peer.Valid() {
			break
		}
		if visit != nil {
			visit(at)
		}
		at = out.Peer
		capacity = capacity.And(out.Capacity).And(v.Port(at).Capacity)
		if at == to {
			return capacity, fabric.PortRef{}
		}
	}
	return capacity, at
}
