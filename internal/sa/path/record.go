package path

import (
	"math"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// These bound one query, whether or not it finds paths.
const (
	maxPairs = query.MaxTable / iba.PathRecordSize // of ports
	maxWork  = 16 * maxPairs                       // pairs of LIDs
)

// NamesBothEnds reports whether a PathRecord query is about one pair of ports.
func NamesBothEnds(mask iba.ComponentMask) bool {
	return mask&(iba.PathRecordSGID|iba.PathRecordSLID) != 0 && mask&(iba.PathRecordDGID|iba.PathRecordDLID) != 0
}

// Answer answers a Get or GetTable for paths to unicast destinations.
func Answer(r *query.Request, asked *iba.PathRecord, out *query.Replies) iba.Status {
	s := newSearch(r.View, asked, r.ComponentMask)
	if status := s.check(); status != 0 {
		return status
	}
	var oneSource, oneDestination [1]end
	sources, status := ends(oneSource[:0], r, side{asked.SGID, asked.SLID, iba.PathRecordSGID, iba.PathRecordSLID})
	if len(sources) == 0 {
		return status
	}
	destinations, status := ends(oneDestination[:0], r, side{asked.DGID, asked.DLID, iba.PathRecordDGID, iba.PathRecordDLID})
	if status != 0 {
		return status
	}
	isGet, most := r.Method == iba.MethodGet, math.MaxInt
	switch {
	case isGet:
		most = 1
	case len(sources)*len(destinations) > maxPairs:
		return iba.SANoResources
	case s.mask.Has(iba.PathRecordNumbPath):
		most = int(asked.NumbPath)
	}
	work := 0
	for d := range destinations {
		for i := range sources {
			src, dst := &sources[i], &destinations[d]
			work += combinations(src, dst)
			if work > maxWork {
				return iba.SANoResources
			}
			if !s.add(out, src, dst, most) || isGet && out.Count() > 0 {
				return 0
			}
		}
	}
	return 0
}

// A side is what a query says of its source or of its destination.
type side struct {
	gid            iba.GID
	lid            iba.LID
	gidBit, lidBit iba.ComponentMask
}

// ends appends the ends that a side selects and that the requester may see.
func ends(found []end, r *query.Request, s side) ([]end, iba.Status) {
	v, hasLID := r.View, r.ComponentMask.Has(s.lidBit)
	var byLID fabric.Endpoint
	if hasLID {
		byLID = v.Fabric.Owner(s.lid)
		if !byLID.Valid() {
			return nil, 0
		}
	}
	// An alias has the same paths as its port, so it cannot help a Get to find one.
	withAliases := r.Method != iba.MethodGet && r.Aliases.Len() > 0
	switch {
	case r.ComponentMask.Has(s.gidBit):
		e, ok := byGID(r, s.gid, s.gidBit == iba.PathRecordDGID)
		if !ok || !r.SeesEndpoint(e.port) {
			return nil, 0
		}
		if hasLID && e.port != byLID && e.first != s.lid {
			return nil, iba.SARequestInvalid
		}
		found = append(found, e)
	case hasLID && byLID.VPort != 0:
		if r.SeesEndpoint(byLID) {
			found = append(found, endOf(v, byLID, v.Fabric.GUIDOf(byLID)))
		}
	case hasLID:
		found = appendGIDs(found, r, v.EndPort(byLID.PortRef), withAliases)
	default:
		found = make([]end, 0, len(v.EndPorts()))
		for _, port := range v.EndPorts() {
			found = appendVirtual(appendGIDs(found, r, port, withAliases), r, port.Ref)
		}
	}
	for i := 0; hasLID && i < len(found); i++ {
		found[i].first, found[i].last = s.lid, s.lid
	}
	return found, 0
}

func appendGIDs(found []end, r *query.Request, port query.EndPort, withAliases bool) []end {
	if !r.Sees(port.Ref) {
		return found
	}
	e := end{port: fabric.Endpoint{PortRef: port.Ref}, gid: r.View.GID(port.GUID), first: port.LID, last: port.LID + 1<<port.LMC - 1}
	found = append(found, e)
	if withAliases {
		for _, alias := range r.Aliases.Of(port.GUID) {
			e.gid = r.View.GID(alias)
			found = append(found, e)
		}
	}
	return found
}

func appendVirtual(found []end, r *query.Request, port fabric.PortRef) []end {
	if r.View.Fabric.GuestCount() == 0 {
		return found
	}
	for guid, index := range r.View.Fabric.Port(port).Guests.GUIDs() {
		if e := r.View.InService(guid); index != 0 && e.VPort == index && r.SeesEndpoint(e) {
			found = append(found, endOf(r.View, e, guid))
		}
	}
	return found
}

// byGID finds the port behind a GID. For a destination in another subnet that is a router.
func byGID(r *query.Request, gid iba.GID, isDestination bool) (e end, ok bool) {
	var port fabric.Endpoint
	local := r.View.IsLocal(gid)
	if local {
		port = r.Find(gid.GUID())
	} else if isDestination {
		port.PortRef = routerTo(r.View, gid.Prefix())
	}
	if !port.Valid() {
		return e, false
	}
	e = endOf(r.View, port, gid.GUID())
	if !local || !isDestination {
		e.gid, e.routed = gid, !local
	}
	return e, true
}

// routerTo returns the router of the first prefix route that is usable, or no port.
func routerTo(v *query.View, prefix uint64) fabric.PortRef {
	for _, route := range v.Settings.PrefixRoutes {
		if route.Prefix != 0 && route.Prefix != prefix {
			continue
		}
		for _, port := range v.Routers() {
			if route.Router == 0 || v.Fabric.Port(port).GUID == route.Router {
				return port
			}
		}
	}
	return fabric.PortRef{}
}

// combinations is the number of pairs of LIDs between two ends.
func combinations(src, dst *end) int { return int(src.last-src.first+1) * int(dst.last-dst.first+1) }
