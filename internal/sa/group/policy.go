package group

import (
	"fmt"
	"log/slog"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// A policy keeps the groups that the partition policy defines.
type policy struct {
	log   *slog.Logger
	table *Table
	links *links
}

// defineStatic makes the groups that the policy defines, and lets go of those that it no longer does.
func (p *policy) defineStatic() {
	settings, defined := p.links.view.Settings, map[iba.GID]bool{}
	var wanted []iba.MCMemberRecord
	for _, def := range settings.QoS.Groups(p.links.view.Partitions) {
		if !settings.DisableMulticast && !defined[def.MGID] {
			defined[def.MGID] = true
			wanted = append(wanted, definition(iba.MCMemberRecord{
				MGID: def.MGID, QKey: def.QKey, MTU: def.MTU, TClass: def.TClass, PKey: def.PKey, SL: p.links.safeSL(def.SL), FlowLabel: def.FlowLabel, HopLimit: def.HopLimit,
				Rate: iba.RateAtMost(def.Rate.Mbps(), p.links.view.HighestRate), PacketLifeTime: p.links.view.Lifetime(settings.QoS.GroupLevel(def.PKey)),
			}))
		}
	}
	for _, g := range p.table.groups {
		if g.Static != defined[g.MGID] {
			g.Static, g.pending = defined[g.MGID], nil
			p.table.journal.Put(g.Group)
		}
		if settings.DisableMulticast {
			p.table.destroy(g)
		} else {
			p.table.settle(g)
		}
	}
	// The default partition goes first, so that its broadcast group has the MLID that OpenSM gives it.
	for _, first := range []bool{true, false} {
		for _, record := range wanted {
			if (record.PKey.Base() == iba.DefaultPKey) == first {
				p.define(record)
			}
		}
	}
}

func (p *policy) define(record iba.MCMemberRecord) {
	g := p.table.groups[record.MGID]
	if g != nil && g.PKey.Base() != record.PKey.Base() {
		p.table.destroy(g)
		g = nil
	}
	if g == nil {
		record.MLID = p.table.mlids.lowest(p.links.capacity)
		if record.MLID != 0 {
			p.table.create(state.Group{MCMemberRecord: record, Static: true})
			return
		}
		p.log.Error(fmt.Sprintf("group %v of the partition policy has no MLID: all %d that the switches can hold are in use", record.MGID, p.links.capacity),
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
		p.log.Warn(fmt.Sprintf("group %v keeps its parameters until its %d members have left, or heddle groups --apply has them join again", g.MGID, len(g.members)), "event", "group_change_deferred")
	}
	g.pending = &record
	p.table.settle(g)
}
