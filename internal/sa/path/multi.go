package path

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// maxNumbPath is the most that NumbPath can ask for, and the default of a MultiPathRecord.
const maxNumbPath = 127

// AnswerMulti answers GetMulti(MultiPathRecord) with up to NumbPath paths in all.
func AnswerMulti(r *query.Request, out *query.Replies) iba.Status {
	var multi iba.MultiPathRecord
	if r.RMPP.Flags&iba.RMPPActive == 0 || multi.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	if !r.ComponentMask.Has(iba.MultiPathRecordSGIDCount | iba.MultiPathRecordDGIDCount) {
		return iba.SAInsufficientComponents
	}
	s := multiSearch(r.View, &multi, r.ComponentMask)
	if status := s.check(); status != 0 {
		return status
	}
	gids, count := r.Data[iba.MultiPathRecordSize:], int(multi.SGIDCount)+int(multi.DGIDCount)
	if multi.SGIDCount == 0 || multi.DGIDCount == 0 || len(gids) < count*len(iba.GID{}) {
		return iba.SARequestInvalid
	}
	all := make([]end, count)
	for i := range all {
		var ok bool
		all[i], ok = byGID(r, iba.GID(gids[i*len(iba.GID{}):]), i >= int(multi.SGIDCount))
		if !ok {
			return iba.SAInvalidGID
		}
	}
	sources, destinations := all[:multi.SGIDCount], all[multi.SGIDCount:]
	most := maxNumbPath
	if r.ComponentMask.Has(iba.MultiPathRecordNumbPath) {
		most = int(multi.NumbPath)
	}
	add := func(src, dst *end, most int) {
		if r.SeesEndpoint(src.port) && r.SeesEndpoint(dst.port) {
			s.add(out, src, dst, most)
		}
	}
	// Two paths between two pairs are for migration, and so must share no port.
	if len(sources) == 2 && len(destinations) == 2 && most == 2 {
		if s.hops(&sources[0], &destinations[1])+s.hops(&sources[1], &destinations[0]) <
			s.hops(&sources[0], &destinations[0])+s.hops(&sources[1], &destinations[1]) {
			destinations[0], destinations[1] = destinations[1], destinations[0]
		}
		add(&sources[0], &destinations[0], 1)
		add(&sources[1], &destinations[1], 1)
		return 0
	}
	work := 0
	for i := range sources {
		for d := 0; d < len(destinations) && out.Count() < most; d++ {
			work += combinations(&sources[i], &destinations[d])
			if work > maxWork {
				return iba.SANoResources
			}
			add(&sources[i], &destinations[d], most-out.Count())
		}
	}
	return 0
}

// hops is the length of a route. One that does not arrive is longer than any that does.
func (s *search) hops(src, dst *end) (n int) {
	if _, stuck := follow(s.view, src.port.PortRef, dst.port.PortRef, dst.first, func(fabric.PortRef) { n++ }); stuck.Valid() {
		return 4 * iba.MaxHops
	}
	return n
}

// multiSearch restates a MultiPathRecord's demands as those of a PathRecord.
func multiSearch(v *query.View, m *iba.MultiPathRecord, mask iba.ComponentMask) search {
	// From RawTraffic to PacketLifeTime, the two records have the same components in the same order.
	const shared = iba.MultiPathRecordPacketLifeTime<<1 - 1
	pathMask := mask & shared * iba.PathRecordRawTraffic
	if mask.Has(iba.MultiPathRecordServiceIDHigh) {
		pathMask |= iba.PathRecordServiceID &^ 2
	}
	if mask.Has(iba.MultiPathRecordServiceIDLow) {
		pathMask |= iba.PathRecordServiceID &^ 1
	}
	return newSearch(v, &iba.PathRecord{
		ServiceID: uint64(m.ServiceIDHigh)<<56 | m.ServiceIDLow, RawTraffic: m.RawTraffic, Reversible: m.Reversible,
		PKey: m.PKey, QoSClass: m.QoSClass, SL: m.SL,
		MTUSelector: m.MTUSelector, MTU: m.MTU, RateSelector: m.RateSelector, Rate: m.Rate,
		PacketLifeTimeSelector: m.PacketLifeTimeSelector, PacketLifeTime: m.PacketLifeTime,
	}, pathMask)
}
