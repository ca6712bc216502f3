// Package path answers PathRecord and MultiPathRecord queries by following the
// forwarding tables of a view. Finding one path allocates nothing.
package path

import (
	"iter"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// An end is an endpoint under one of its GIDs, with the LIDs that the query allows.
type end struct {
	port        fabric.Endpoint
	gid         iba.GID
	first, last iba.LID
	// routed marks a destination in another subnet, for which port is the router.
	routed bool
}

func endOf(v *query.View, port fabric.Endpoint, guid iba.GUID) end {
	if port.VPort != 0 {
		lid := v.Fabric.LIDOf(port)
		return end{port: port, gid: v.GID(guid), first: lid, last: lid}
	}
	p := v.Port(port.PortRef)
	return end{port: port, gid: v.GID(guid), first: p.LID, last: p.LID + 1<<p.LMC - 1}
}

// physical returns the LID whose route one of the end's follows.
func (e *end) physical(v *query.View, lid iba.LID) iba.LID {
	if e.port.VPort != 0 {
		return v.Port(e.port.PortRef).LID
	}
	return lid
}

// A search is one query's demands.
type search struct {
	view   *query.View
	asked  iba.PathRecord
	mask   iba.ComponentMask
	wishes query.Wishes

	// Most paths of a table have the same capacity, and choosing a rate is not cheap.
	lastCapacity query.Capacity
	lastRate     iba.Rate
}

func newSearch(v *query.View, asked *iba.PathRecord, mask iba.ComponentMask) search {
	return search{view: v, asked: *asked, mask: mask, wishes: query.Wishes{
		MTUSelector:  query.Named(asked.MTUSelector, mask, iba.PathRecordMTUSelector|iba.PathRecordMTU),
		RateSelector: query.Named(asked.RateSelector, mask, iba.PathRecordRateSelector|iba.PathRecordRate),
		LifeSelector: query.Named(asked.PacketLifeTimeSelector, mask, iba.PathRecordPacketLifeTimeSelector|iba.PathRecordPacketLifeTime),
		MTU:          asked.MTU, Rate: asked.Rate, Life: asked.PacketLifeTime,
	}}
}

func (s *search) check() iba.Status {
	if !s.wishes.Valid() {
		return iba.SARequestInvalid
	}
	if half := s.mask & iba.PathRecordServiceID; half != 0 && half != iba.PathRecordServiceID {
		return iba.SAInsufficientComponents
	}
	return 0
}

func (s *search) isRaw() bool { return s.mask.Has(iba.PathRecordRawTraffic) && s.asked.RawTraffic }

// decide asks the partition and QoS policies about one direction.
func (s *search) decide(from, to fabric.Endpoint) (qos.Decision, qos.Refusal) {
	return s.view.Settings.QoS.Decide(s.view.Fabric, s.view.Partitions, &qos.Query{
		Source: from, Destination: to,
		ServiceID: s.asked.ServiceID, HasServiceID: s.mask.Has(iba.PathRecordServiceID),
		Class: s.asked.QoSClass, HasClass: s.mask.Has(iba.PathRecordQoSClass),
		PKey: s.asked.PKey, HasPKey: s.mask.Has(iba.PathRecordPKey) && !s.isRaw(),
		SL: s.asked.SL, HasSL: s.mask.Has(iba.PathRecordSL),
	})
}

// lidPairs yields the combinations of two ends' LIDs. Those at equal offsets
// come first, since the routing keeps them apart.
func lidPairs(src, dst *end) iter.Seq2[iba.LID, iba.LID] {
	return func(yield func(slid, dlid iba.LID) bool) {
		for offset := range min(src.last-src.first, dst.last-dst.first) + 1 {
			if !yield(src.first+offset, dst.first+offset) {
				return
			}
		}
		for slid := src.first; slid <= src.last; slid++ {
			for dlid := dst.first; dlid <= dst.last; dlid++ {
				if slid-src.first != dlid-dst.first && !yield(slid, dlid) {
					return
				}
			}
		}
	}
}

// overlapping is the Preference of a path that shares its route with a better one, as OpenSM gives it.
const overlapping = 2

// maxMisses ends the search between two ports after that many pairs of LIDs in a
// row have no path. By then every LID of the destination has been tried.
const maxMisses = 256

// add adds up to most paths between two ends, and reports whether the reply has room for more.
func (s *search) add(out *query.Replies, src, dst *end, most int) bool {
	decision, refusal := s.decide(src.port, dst.port)
	if refusal != "" {
		return true
	}
	var record iba.PathRecord
	misses := 0
	for slid, dlid := range lidPairs(src, dst) {
		if most == 0 || misses == maxMisses {
			break
		}
		misses++
		if s.build(&record, src, dst, slid, dlid, &decision) {
			most, misses = most-1, 0
			if !out.Add(record.Append) {
				return false
			}
		}
	}
	return true
}

// build fills in the path between two LIDs, if there is one that meets the demands.
func (s *search) build(record *iba.PathRecord, src, dst *end, slid, dlid iba.LID, decision *qos.Decision) bool {
	v, level := s.view, decision.Level
	capacity, back, arrives, reversible := roundTrip(v, src.port.PortRef, dst.port.PortRef, slid, dlid)
	if !arrives || dst.first != dst.last && !level.AllowsLID(v.Fabric.Port(dst.port.PortRef), dlid) {
		return false
	}
	if reversible && v.Settings.QoS.Enabled {
		_, refusal := s.decide(dst.port, src.port)
		reversible = refusal == ""
	}
	if reversible {
		capacity = capacity.And(back)
	} else if s.mask.Has(iba.PathRecordReversible) && s.asked.Reversible {
		return false
	}
	*record = iba.PathRecord{
		DGID: dst.gid, SGID: src.gid, DLID: dlid, SLID: slid, Reversible: reversible, PKey: decision.PKey, SL: decision.SL,
		MTUSelector: iba.Exactly, RateSelector: iba.Exactly, PacketLifeTimeSelector: iba.Exactly,
	}
	if lanes := v.Routing.Routes.Lanes; lanes != nil {
		record.SL = lanes.PathSL(src.port.PortRef, dst.physical(v, dlid), decision.SL)
		if s.mask.Has(iba.PathRecordSL) && record.SL != s.asked.SL {
			return false
		}
	}
	if s.isRaw() {
		record.PKey = 0
	}
	if src.port.VPort != 0 || dst.port.VPort != 0 {
		record.HopLimit = v.Settings.VirtHopLimit
	}
	if dst.routed {
		record.HopLimit = 255
	}
	if slid-src.first != dlid-dst.first {
		record.Preference = overlapping
	}
	if v.Settings.EnableQuirks && (isTavor(v, src.port.PortRef) || isTavor(v, dst.port.PortRef)) && s.wishes.ChooseMTU(iba.MTU1024) != 0 &&
		!(s.mask.Has(iba.PathRecordMTUSelector|iba.PathRecordMTU) && s.asked.MTUSelector == iba.Best) {
		capacity.MTU = min(capacity.MTU, iba.MTU1024)
	}
	return s.fit(record, capacity.Within(level)) && s.chooseLife(record, level, src.port.PortRef == dst.port.PortRef)
}

// fit chooses the MTU and the rate.
func (s *search) fit(record *iba.PathRecord, capacity query.Capacity) bool {
	if capacity != s.lastCapacity {
		s.lastCapacity, s.lastRate = capacity, s.wishes.ChooseRate(capacity)
		// OpenSM takes an exact rate as a question about the path, not as a wish to go slower.
		if s.wishes.RateSelector == iba.Exactly && s.lastRate != capacity.Rate() {
			s.lastRate = 0
		}
	}
	record.MTU, record.Rate = s.wishes.ChooseMTU(capacity.MTU), s.lastRate
	return record.MTU != 0 && record.Rate != 0
}

// chooseLife gives the longest lifetime that is wished for, up to the subnet's.
func (s *search) chooseLife(record *iba.PathRecord, level *qos.Level, loopback bool) bool {
	life := int(s.view.Lifetime(level))
	if loopback {
		life = 0
	}
	for ; life >= 0; life-- {
		if s.wishes.LifeSelector.Holds(life, int(s.wishes.Life)) {
			record.PacketLifeTime = uint8(life)
			return true
		}
	}
	return false
}

// isTavor reports whether a port is on Mellanox's MT23108, which is fastest at an MTU of 1,024.
func isTavor(v *query.View, port fabric.PortRef) bool {
	info := &v.Fabric.Nodes[port.Node].Info
	return info.DeviceID == 23108 && slices.Contains([]uint32{0x0002c9, 0x0005ad, 0x00066a, 0x0008f1}, info.VendorID)
}
