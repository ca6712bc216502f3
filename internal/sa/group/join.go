package group

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// What every join and leave must name.
const memberComponents = iba.MCMemberRecordMGID | iba.MCMemberRecordPortGID | iba.MCMemberRecordJoinState

// A request is a query.Request with its MCMemberRecord.
type request struct {
	*query.Request
	asked  iba.MCMemberRecord
	wishes query.Wishes
	member fabric.Endpoint // the one behind asked.PortGID
}

// A refusal is a status with its reason in words.
type refusal struct {
	status iba.Status
	reason string
	// routine marks what hosts try as a matter of course, and is no fault.
	routine bool
}

func refuse(status iba.Status, format string, args ...any) *refusal {
	return &refusal{status: status, reason: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *refusal {
	return refuse(iba.SARequestInvalid, format, args...)
}

func (r *request) decode() *refusal {
	a, mask := &r.asked, r.ComponentMask
	if a.Decode(r.Data) != nil {
		return invalid("the record is cut short")
	}
	r.wishes = query.Wishes{
		MTUSelector:  query.Named(a.MTUSelector, mask, iba.MCMemberRecordMTUSelector|iba.MCMemberRecordMTU),
		RateSelector: query.Named(a.RateSelector, mask, iba.MCMemberRecordRateSelector|iba.MCMemberRecordRate),
		LifeSelector: query.Named(a.PacketLifeTimeSelector, mask, iba.MCMemberRecordPacketLifeTimeSelector|iba.MCMemberRecordPacketLifeTime),
		MTU:          a.MTU, Rate: a.Rate, Life: a.PacketLifeTime,
	}
	changing := r.Method == iba.MethodSet || r.Method == iba.MethodDelete
	switch {
	case changing && !mask.Has(memberComponents):
		return refuse(iba.SAInsufficientComponents, "it does not name all of MGID, PortGID and JoinState")
	case !r.wishes.Valid():
		return invalid("it asks for an MTU or a rate that is not defined")
	case !changing:
		return nil
	case !r.View.IsLocal(a.PortGID):
		return refuse(iba.SAInvalidGID, "its PortGID has prefix %#x, and the subnet %#x", a.PortGID.Prefix(), r.View.Settings.SubnetPrefix)
	}
	r.member = r.Find(a.PortGID.GUID())
	if !r.MayActFor(r.member) {
		return refuse(query.Silence, "it is for another port, which the trust model forbids")
	}
	return nil
}

// Join answers a Set: it adds a member, and first creates the group if need be.
func (reg *Registry) Join(q *query.Request, out *query.Replies) iba.Status {
	r := request{Request: q}
	no := r.decode()
	if no == nil {
		no = reg.join(&r, out)
	}
	if no != nil {
		if !no.routine {
			reg.Refusals.note(&r, no.reason)
		}
		return no.status
	}
	reg.Refusals.forget(&r)
	return 0
}

func (reg *Registry) join(r *request, out *query.Replies) *refusal {
	switch {
	case r.View.Settings.DisableMulticast:
		return invalid("multicast is turned off")
	case !r.member.Valid() || !r.SeesEndpoint(r.member):
		return invalid("it is for %v, which is no port in its partitions", r.asked.PortGID.GUID())
	case r.ComponentMask.Has(iba.MCMemberRecordPKey) && r.asked.PKey.Base() == 0:
		return invalid("it asks for P_Key %v, which is no partition", r.asked.PKey)
	case r.asked.JoinState == 0:
		return invalid("its JoinState is 0")
	}
	g, guid := reg.Table.groups[r.asked.MGID], r.asked.PortGID.GUID()
	isNew := g == nil
	if isNew {
		draft, no := reg.drafter.draft(r)
		if no != nil {
			return no
		}
		g = &group{Group: draft}
	}
	if no := reg.admit(r, g); no != nil {
		return no
	}
	m, no := reg.membership(r, g.members[guid])
	if no != nil {
		return no
	}
	// Nothing has changed so far, so a refusal leaves nothing behind.
	if isNew {
		g = reg.Table.create(g.Group)
	}
	reg.Table.setMember(g, guid, m)
	reply(r, g, m, out)
	return nil
}

// admit checks a join against the group's parameters, and the group against the port.
func (reg *Registry) admit(r *request, g *group) *refusal {
	if !r.View.InPartition(r.member, g.PKey) || !r.View.InPartition(r.Port, g.PKey) && !r.Privileged() {
		return invalid("the group is in partition %v, and the port is not", g.PKey.Base())
	}
	if r.View.Settings.ValidateJoins {
		if d := r.differsInFields(&g.MCMemberRecord); d != nil {
			return invalid("%s", d.explain("the group"))
		}
	}
	if d := r.differsInSelectors(&g.MCMemberRecord); d != nil {
		return invalid("%s", d.explain("the group"))
	}
	return reg.links.carries(r.member.PortRef, &g.MCMemberRecord)
}

// membership returns what the join makes of the old membership, which may be none.
func (reg *Registry) membership(r *request, old member) (member, *refusal) {
	m := member{port: r.View.Fabric.Port(r.member.PortRef).GUID, maker: r.PortGUID(), state: old.state | r.asked.JoinState, proxy: r.member != r.Port}
	if old.state != 0 && m.proxy {
		if !r.mayChange(old) {
			return m, invalid("it is for %s, whose membership is not its own making", r.View.Fabric.EndpointName(r.member))
		}
		m.maker, m.proxy = old.maker, old.proxy
	}
	if quota := r.Quota(r.View.Settings.ETMMaxGroups, MaxJoinsPerPort); (old.state == 0 || old.maker != m.maker) && reg.Table.made[m.maker] >= quota {
		return m, refuse(iba.SANoResources, "the port has reached its limit of %d memberships", quota)
	}
	return m, nil
}

// mayChange reports whether the requester may alter a membership: its own, or one that it made.
func (r *request) mayChange(m member) bool {
	return r.member == r.Port || r.Privileged() || m.proxy && (m.maker == r.PortGUID() || m.maker == 0 && r.SeesEndpoint(r.member))
}

// Leave answers a Delete: it takes away the JoinState bits named.
func (reg *Registry) Leave(q *query.Request, out *query.Replies) iba.Status {
	r := request{Request: q}
	if no := r.decode(); no != nil {
		return no.status
	}
	g, guid, leaving := reg.Table.groups[r.asked.MGID], r.asked.PortGID.GUID(), r.asked.JoinState
	if g == nil {
		return iba.SARequestInvalid
	}
	m := g.members[guid]
	if leaving == 0 || leaving&^m.state != 0 || !r.mayChange(m) {
		return iba.SARequestInvalid
	}
	m.state &^= leaving
	reg.Table.setMember(g, guid, m)
	reply(&r, g, m, out)
	reg.Table.settle(g)
	return 0
}

func reply(r *request, g *group, m member, out *query.Replies) {
	record := g.MCMemberRecord
	record.PortGID, record.JoinState = r.asked.PortGID, m.state
	out.Add(record.Append)
}
