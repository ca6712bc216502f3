package group

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// What a join must name to create a group.
const createComponents = memberComponents | iba.MCMemberRecordQKey | iba.MCMemberRecordTClass |
	iba.MCMemberRecordPKey | iba.MCMemberRecordFlowLabel | iba.MCMemberRecordSL

// creatorsShare is the part of the MLIDs that one port's groups may take: one in four.
const creatorsShare = 4

// maxLife is the highest code of a packet lifetime.
const maxLife = 63

// A drafter works out the group that a join would create. It changes nothing.
type drafter struct {
	table *Table
	links *links
}

func (dr *drafter) draft(r *request) (g state.Group, _ *refusal) {
	mgid := r.asked.MGID
	if no := r.cannotCreate(); no != nil {
		// IPoIB tries this for each group that it sends to, such as that of all routers, whether or not anybody listens.
		no.routine = isIP(mgid) && mgid != broadcastOf(mgid)
		return g, no
	}
	model, no := dr.checkMGID(r)
	if no != nil {
		return g, no
	}
	g = state.Group{MCMemberRecord: r.asked, Creator: r.PortGUID()}
	g.MLID, no = dr.chooseMLID(r)
	if no != nil {
		return g, no
	}
	if mgid == (iba.GID{}) {
		scope := uint8(iba.ScopeLinkLocal)
		if r.ComponentMask.Has(iba.MCMemberRecordScope) {
			scope = r.asked.Scope
		}
		g.MGID = dr.table.inventMGID(r.View.Settings.SubnetPrefix, scope, g.MLID)
	}
	g.MCMemberRecord = definition(g.MCMemberRecord)
	if model != nil {
		g.MTU, g.Rate, g.PacketLifeTime, g.HopLimit = model.MTU, model.Rate, model.PacketLifeTime, model.HopLimit
		return g, nil
	}
	return g, dr.chooseParameters(r, &g.MCMemberRecord)
}

func (r *request) cannotCreate() *refusal {
	switch mgid := r.asked.MGID; {
	case !r.asked.JoinState.Sustains():
		return invalid("there is no such group, and a join as %v cannot create one", r.asked.JoinState)
	case r.ComponentMask.Has(createComponents):
		return nil
	case mgid == broadcastOf(mgid):
		return refuse(iba.SAInsufficientComponents, "partition %v has no broadcast group, because the policy gives it no ipoib flag", partitionOf(mgid).Base())
	}
	return refuse(iba.SAInsufficientComponents, "there is no such group, and creating one takes Q_Key, P_Key, SL, TClass and FlowLabel")
}

// checkMGID checks the MGID of a new group. For an IP group it returns the broadcast group, which sets its parameters.
func (dr *drafter) checkMGID(r *request) (*iba.MCMemberRecord, *refusal) {
	mgid := r.asked.MGID
	switch {
	case mgid == iba.GID{}:
		return nil, nil
	case !mgid.IsMulticast():
		return nil, invalid("its MGID is no multicast address")
	case isIP(mgid) && partitionOf(mgid).Base() != 0 && partitionOf(mgid).Base() != r.asked.PKey.Base():
		return nil, invalid("it asks for P_Key %v, and the MGID belongs to %v", r.asked.PKey, partitionOf(mgid))
	case !r.View.Settings.ValidateIPoIBGroups:
		return nil, nil
	case flaw(mgid) != "":
		return nil, invalid("%s", flaw(mgid))
	case !isIP(mgid) || mgid == broadcastOf(mgid):
		return nil, nil
	}
	broadcast := dr.table.groups[broadcastOf(mgid)]
	if broadcast == nil {
		return nil, invalid("it is an IP group, and there is no broadcast group %v", broadcastOf(mgid))
	}
	d := r.differsInFields(&broadcast.MCMemberRecord)
	if d == nil {
		d = r.differsInSelectors(&broadcast.MCMemberRecord)
	}
	if d != nil {
		return nil, invalid("%s", d.explain("the broadcast group"))
	}
	return &broadcast.MCMemberRecord, nil
}

func (dr *drafter) chooseMLID(r *request) (iba.LID, *refusal) {
	if shared := dr.table.solicited.mlid(r.asked.MGID); shared != 0 && r.View.Settings.ConsolidateIPv6SNM {
		return shared, nil
	}
	if quota := max(dr.links.capacity/creatorsShare, 1); dr.table.created[r.PortGUID()] >= quota && !r.Privileged() {
		return 0, refuse(iba.SANoResources, "the port has reached its limit of %d groups created", quota)
	}
	if r.ComponentMask.Has(iba.MCMemberRecordMLID) && dr.table.mlids.isFree(r.asked.MLID, dr.links.capacity) {
		return r.asked.MLID, nil
	}
	if mlid := dr.table.mlids.lowest(dr.links.capacity); mlid != 0 {
		return mlid, nil
	}
	return 0, refuse(iba.SANoResources, "all %d MLIDs that the switches can hold are in use", dr.links.capacity)
}

// chooseParameters fills in what the creator leaves to the SA.
func (dr *drafter) chooseParameters(r *request, g *iba.MCMemberRecord) *refusal {
	capacity, level, w := query.Unlimited(), r.View.Settings.QoS.GroupLevel(g.PKey), &r.wishes
	for link := range dr.links.branch(r.member.PortRef, g.MLID) {
		capacity = capacity.And(r.View.Link(link))
	}
	capacity = capacity.Within(level)
	if level.HasSL && g.SL != level.SL {
		return invalid("it asks for SL %d, and the QoS policy gives the partition SL %d", g.SL, level.SL)
	}
	if safe := dr.links.safeSL(g.SL); safe != g.SL {
		return invalid("it asks for SL %d, and the routing is free of credit loops only with multicast on SL %d", g.SL, safe)
	}
	g.MTU = w.ChooseMTU(capacity.MTU)
	if g.MTU == 0 {
		return invalid("it asks for an MTU of %v %v, and the most that it can have is %v", w.MTUSelector, w.MTU, capacity.MTU)
	}
	g.Rate = w.ChooseRate(capacity)
	if g.Rate == 0 {
		return invalid("it asks for a rate of %v %v, and the most that it can have is %v", w.RateSelector, w.Rate, capacity.Rate())
	}
	life := int(r.View.Lifetime(level))
	switch wish := int(w.Life); w.LifeSelector {
	case iba.Exactly:
		life = wish
	case iba.GreaterThan:
		life = max(life, wish+1)
	case iba.LessThan:
		life = min(life, wish-1)
	}
	if life < 0 || life > maxLife {
		return invalid("it asks for a packet lifetime of %v %d, and they range from 0 to %d", w.LifeSelector, w.Life, maxLife)
	}
	g.PacketLifeTime = uint8(life)
	if !r.ComponentMask.Has(iba.MCMemberRecordHopLimit) {
		g.HopLimit = 255
		if g.Scope == iba.ScopeLinkLocal {
			g.HopLimit = 0
		}
	}
	return nil
}
