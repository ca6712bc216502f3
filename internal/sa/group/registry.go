// Package group keeps multicast groups and their members, and decides joins and
// leaves. It says which ports need which MLIDs, and leaves forwarding to
// others. A Registry is not safe for concurrent use.
package group

import (
	"cmp"
	"log/slog"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// MaxJoinsPerPort is how many memberships one port may ask for, its own and others'.
const MaxJoinsPerPort = 16384

// Config connects a registry to the rest of the SA.
type Config struct {
	Log     *slog.Logger
	Journal *state.Journal
	Aliases query.Aliases
	// Announce is told of each group that is created or deleted.
	Announce func(trap iba.TrapNumber, group *iba.MCMemberRecord)
}

// A Registry answers the requests about a subnet's groups.
type Registry struct {
	Table    *Table
	Needs    *Needs
	Refusals *Refusals

	aliases query.Aliases
	links   *links
	drafter drafter
	policy  policy
}

// New returns a registry that holds the saved groups. Reconcile must come before any request.
func New(c Config, groups []state.Group, members []state.Member) *Registry {
	needs, links := newNeeds(), new(links)
	table := newTable(c, needs)
	table.restore(groups, members, c.Aliases)
	return &Registry{
		Table: table, Needs: needs, Refusals: &Refusals{log: c.Log, byPort: map[iba.GUID][]Refusal{}},
		aliases: c.Aliases, links: links, drafter: drafter{table, links}, policy: policy{c.Log, table, links},
	}
}

// Reconcile brings the groups in line with a new view. portsChanged says that a
// port may have left the fabric, or a partition, since the last one.
func (reg *Registry) Reconcile(v *query.View, portsChanged bool) {
	old, oldCapacity := reg.links.view, reg.links.capacity
	reg.links.follow(v)
	newPolicy := old == nil || !v.Partitions.SamePolicy(old.Partitions) || v.Settings != old.Settings
	if portsChanged || newPolicy {
		reg.expel()
		reg.Refusals.dropAbsent(v)
	}
	if newPolicy || reg.links.capacity != oldCapacity || old.Routing.Engine != v.Routing.Engine {
		reg.policy.defineStatic()
	}
}

// expel removes the members that have left the fabric or the group's partition.
func (reg *Registry) expel() {
	v := reg.links.view
	for _, g := range reg.Table.groups {
		before := len(g.members)
		for guid, m := range g.members {
			switch e := cmp.Or(v.InService(guid), v.InService(reg.aliases.Owner(guid))); {
			case e.VPort != 0 && m.port == guid && v.InPartition(e, g.PKey): // it was restored without its port
				reg.Table.setMember(g, guid, member{})
				m.port = v.Fabric.Port(e.PortRef).GUID
				reg.Table.setMember(g, guid, m)
			case !v.InPartition(e, g.PKey) || v.Fabric.Port(e.PortRef).GUID != m.port:
				reg.Table.setMember(g, guid, member{})
			}
		}
		if len(g.members) < before {
			reg.Table.settle(g)
		}
	}
}

// Recall takes over, once, the refusals of earlier masters, except where the port has joined or gone since.
func (reg *Registry) Recall(earlier func() []Refusal) {
	reg.Refusals.recall(earlier, func(old Refusal) bool {
		g := reg.Table.groups[old.MGID]
		return !reg.links.view.InService(old.Port).Valid() || g != nil && g.members[old.Port] != member{}
	})
}
