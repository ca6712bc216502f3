package path

import (
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// Between returns the path that a host would be given between two endpoints,
// and the ports that its route leaves by. Where there is none, the error says
// why, and hops is the route as far as it goes.
func Between(v *query.View, from, to fabric.Endpoint) (record iba.PathRecord, hops []fabric.PortRef, err error) {
	f := v.Fabric
	for _, port := range []fabric.Endpoint{from, to} {
		if f.LIDOf(port) == 0 {
			return record, nil, fmt.Errorf("%s has no LID", f.EndpointName(port))
		}
	}
	src, dst := endOf(v, from, f.GUIDOf(from)), endOf(v, to, f.GUIDOf(to))
	if _, stuck := follow(v, from.PortRef, to.PortRef, dst.first, func(exit fabric.PortRef) { hops = append(hops, exit) }); stuck.Valid() {
		return record, hops, fmt.Errorf("the route to LID %d ends at %s", dst.first, f.Name(stuck.Node))
	}
	s := newSearch(v, &iba.PathRecord{}, 0)
	decision, refusal := s.decide(from, to)
	if refusal != "" {
		return record, hops, errors.New(string(refusal))
	}
	for slid, dlid := range lidPairs(&src, &dst) {
		if s.build(&record, &src, &dst, slid, dlid, &decision) {
			return record, hops, nil
		}
	}
	return iba.PathRecord{}, hops, fmt.Errorf("the QoS level %q allows none of the destination's LIDs", decision.Level.Name)
}
