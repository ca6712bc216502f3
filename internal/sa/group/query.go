package group

import (
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// Query answers a Get or GetTable. Only a trusted requester sees who is a member.
func (reg *Registry) Query(q *query.Request, out *query.Replies) iba.Status {
	r := request{Request: q}
	if no := r.decode(); no != nil {
		return no.status
	}
	groups := []*group{reg.Table.groups[r.asked.MGID]}
	if !r.ComponentMask.Has(iba.MCMemberRecordMGID) {
		groups = reg.Table.sorted()
	}
	for _, g := range groups {
		if g != nil && r.selects(g) && !r.list(g, out) {
			break
		}
	}
	return 0
}

func (r *request) selects(g *group) bool {
	return g.Matches(&r.asked, r.ComponentMask&(iba.MCMemberRecordMLID|iba.MCMemberRecordScope)) && r.View.InPartition(r.Port, g.PKey) &&
		r.differsInFields(&g.MCMemberRecord) == nil && r.differsInSelectors(&g.MCMemberRecord) == nil
}

// list adds a group's records, and reports whether the reply has room for more.
func (r *request) list(g *group, out *query.Replies) bool {
	record := g.MCMemberRecord
	ofMember := r.ComponentMask & (iba.MCMemberRecordJoinState | iba.MCMemberRecordProxyJoin)
	guids := []iba.GUID{r.asked.PortGID.GUID()}
	switch {
	case r.ComponentMask.Has(iba.MCMemberRecordPortGID):
	case r.Trusted():
		guids = slices.Sorted(maps.Keys(g.members))
	default:
		// The untrusted get one record for the group, which matches as its creator would.
		shown := iba.MCMemberRecord{JoinState: iba.JoinFull}
		return !shown.Matches(&r.asked, ofMember) || out.Add(record.Append)
	}
	for _, guid := range guids {
		m := g.members[guid]
		record.PortGID, record.JoinState, record.ProxyJoin = r.View.GID(guid), m.state, m.proxy
		if m.state == 0 || !record.Matches(&r.asked, ofMember) || !r.SeesEndpoint(r.Find(guid)) {
			continue
		}
		if !r.Trusted() {
			record = g.MCMemberRecord
		}
		if !out.Add(record.Append) {
			return false
		}
	}
	return true
}

// Path answers a PathRecord query whose DGID is that of a group.
func (reg *Registry) Path(r *query.Request, asked *iba.PathRecord, out *query.Replies) iba.Status {
	g, mask := reg.Table.groups[asked.DGID], r.ComponentMask
	if g == nil || !r.View.InPartition(r.Port, g.PKey) {
		return 0
	}
	record := *asked
	record.DLID, record.PKey, record.SL, record.QoSClass = g.MLID, g.PKey, g.SL, 0
	record.TClass, record.FlowLabel, record.HopLimit = g.TClass, g.FlowLabel, g.HopLimit
	record.MTU, record.Rate, record.PacketLifeTime = g.MTU, g.Rate, g.PacketLifeTime
	record.MTUSelector, record.RateSelector, record.PacketLifeTimeSelector = iba.Exactly, iba.Exactly, iba.Exactly
	record.RawTraffic, record.Reversible, record.NumbPath = false, false, 1
	const compared = iba.PathRecordDLID | iba.PathRecordPKey | iba.PathRecordSL | iba.PathRecordTClass | iba.PathRecordFlowLabel | iba.PathRecordHopLimit
	switch {
	case !record.Matches(asked, mask&compared):
	case mask.Has(iba.PathRecordSGID) && g.members[asked.SGID.GUID()].state == 0:
	case mask.Has(iba.PathRecordSLID) && !reg.hasMemberAt(g, asked.SLID):
	case mask.Has(iba.PathRecordNumbPath) && asked.NumbPath == 0 && r.Method != iba.MethodGet:
	default:
		out.Add(record.Append)
	}
	return 0
}

func (reg *Registry) hasMemberAt(g *group, lid iba.LID) bool {
	port := reg.links.view.Fabric.Owner(lid)
	if !port.Valid() {
		return false
	}
	own := reg.links.view.Fabric.GUIDOf(port)
	return slices.ContainsFunc(append(reg.aliases.Of(own), own), func(guid iba.GUID) bool { return g.members[guid].state != 0 })
}
