package group

import (
	"cmp"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// Reconcile brings the groups in line with a new view. portsChanged says that a
// port may have left the fabric, or a partition, since the last one.
func (reg *Registry) Reconcile(v *query.View, portsChanged bool) {
	old, oldCapacity := reg.view, reg.capacity
	reg.view, reg.capacity = v, mlidCount
	for _, sw := range v.Fabric.Switches() {
		if capacity := int(sw.Switch.MulticastFDBCap); capacity > 0 {
			reg.capacity = min(reg.capacity, capacity)
		}
	}
	if old == nil || old.Routing != v.Routing {
		reg.trees = mcast.NewTrees(v.Routing.Tree)
	}
	newPolicy := old == nil || !v.Partitions.SamePolicy(old.Partitions) || v.Settings != old.Settings
	if portsChanged || newPolicy {
		reg.expel()
	}
	if newPolicy || reg.capacity != oldCapacity || old.Routing.Engine != v.Routing.Engine {
		reg.defineStatic()
	}
}

// expel removes the members that have left the fabric or the group's partition.
func (reg *Registry) expel() {
	v := reg.view
	for _, g := range reg.groups {
		before := len(g.members)
		for guid, m := range g.members {
			switch e := cmp.Or(v.InService(guid), v.InService(reg.Aliases.Owner(guid))); {
			case e.VPort != 0 && m.port == guid && v.InPartition(e, g.PKey): // it was restored without its port
				reg.setMember(g, guid, member{})
				m.port = v.Fabric.Port(e.PortRef).GUID
				reg.setMember(g, guid, m)
			case !v.InPartition(e, g.PKey) || v.Fabric.Port(e.PortRef).GUID != m.port:
				reg.setMember(g, guid, member{})
			}
		}
		if len(g.members) < before {
			reg.settle(g)
		}
	}
	for port := range reg.refusals {
		if !v.InService(port).Valid() {
			delete(reg.refusals, port)
		}
	}
}

// defineStatic makes the groups that the policy defines, and lets go of those that it no longer does.
func (reg *Registry) defineStatic() {
	settings, defined := reg.view.Settings, map[iba.GID]bool{}
	var wanted []iba.MCMemberRecord
	for _, p := range settings.QoS.Groups(reg.view.Partitions) {
		if !settings.DisableMulticast && !defined[p.MGID] {
			defined[p.MGID] = true
			wanted = append(wanted, definition(iba.MCMemberRecord{
				MGID: p.MGID, QKey: p.QKey, MTU: p.MTU, TClass: p.TClass, PKey: p.PKey, SL: reg.safeSL(p.SL), FlowLabel: p.FlowLabel, HopLimit: p.HopLimit,
				Rate: iba.RateAtMost(p.Rate.Mbps(), reg.view.HighestRate), PacketLifeTime: reg.view.Lifetime(settings.QoS.GroupLevel(p.PKey)),
			}))
		}
	}
	for _, g := range reg.groups {
		if g.Static != defined[g.MGID] {
			g.Static, g.pending = defined[g.MGID], nil
			reg.Journal.Put(g.Group)
		}
		if settings.DisableMulticast {
			reg.destroy(g)
		} else {
			reg.settle(g)
		}
	}
	// The default partition goes first, so that its broadcast group has the MLID that OpenSM gives it.
	for _, first := range []bool{true, false} {
		for _, record := range wanted {
			if (record.PKey.Base() == iba.DefaultPKey) == first {
				reg.define(record)
			}
		}
	}
}

func (reg *Registry) define(record iba.MCMemberRecord) {
	g := reg.groups[record.MGID]
	if g != nil && g.PKey.Base() != record.PKey.Base() {
		reg.destroy(g)
		g = nil
	}
	if g == nil {
		record.MLID = reg.mlids.lowest(reg.capacity)
		if record.MLID != 0 {
			reg.create(state.Group{MCMemberRecord: record, Static: true})
			return
		}
		reg.Log.Error(fmt.Sprintf("group %v of the partition policy has no MLID: all %d that the switches can hold are in use", record.MGID, reg.capacity),
			"event", "group_without_mlid")
		return
	}
	record.MLID = g.MLID
	if record == g.MCMemberRecord {
		g.pending = nil
		return
	}
	// Members go on using what they were told, so a change now would split the group.
	if len(g.members) > 0 && (g.pending == nil || *g.pending != record) {
		reg.Log.Warn(fmt.Sprintf("group %v keeps its parameters until its %d members have left, or heddle groups --apply has them join again", g.MGID, len(g.members)), "event", "group_change_deferred")
	}
	g.pending = &record
	reg.settle(g)
}
