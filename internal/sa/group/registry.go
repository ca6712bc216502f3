// Package group keeps multicast groups and their members, and decides joins and
// leaves. It says which ports need which MLIDs, and leaves forwarding to
// others. A Registry is not safe for concurrent use.
package group

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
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

// A Registry holds the groups of a subnet.
type Registry struct {
	Config
	view     *query.View
	trees    *mcast.Trees
	capacity int // MLIDs that every switch can hold

	groups map[iba.GID]*group
	mlids  pool
	// solicited finds the groups that share an MLID, by what their MGIDs have in common.
	solicited map[solicitedKey]sharedMLID

	created map[iba.GUID]int // groups, by creator
	made    map[iba.GUID]int // memberships, by maker
	joined  map[iba.GUID]int // memberships, by member

	// A port may need an MLID for several groups, and under several GUIDs.
	needs   map[need]demand
	changed map[need]bool

	refusals map[iba.GUID][]Refusal
	recalled bool // those of earlier masters
}

type group struct {
	state.Group
	members    map[iba.GUID]member
	sustaining int
	// pending holds a static group's new definition until it has no members.
	pending *iba.MCMemberRecord
}

type member struct {
	port, maker iba.GUID
	state       iba.JoinState
	proxy       bool
}

type need struct {
	mlid iba.LID
	port iba.GUID
}

type demand struct{ members, receivers int }

// New returns a registry that holds the saved groups. Reconcile must come before any request.
func New(c Config, groups []state.Group, members []state.Member) *Registry {
	reg := &Registry{
		Config: c, groups: map[iba.GID]*group{}, mlids: pool{users: map[iba.LID]int{}}, solicited: map[solicitedKey]sharedMLID{},
		created: map[iba.GUID]int{}, made: map[iba.GUID]int{}, joined: map[iba.GUID]int{},
		needs: map[need]demand{}, changed: map[need]bool{}, refusals: map[iba.GUID][]Refusal{},
	}
	for _, g := range groups {
		if g.MLID.IsMulticast() && reg.groups[g.MGID] == nil {
			g.MCMemberRecord = definition(g.MCMemberRecord)
			reg.insert(g)
		}
	}
	for _, m := range members {
		if g := reg.groups[m.MGID]; g != nil {
			reg.store(g, m.GUID, member{cmp.Or(c.Aliases.Owner(m.GUID), m.GUID), m.Maker, m.State & 15, m.Proxy})
		}
	}
	return reg
}

// definition strips a record down to what describes the group.
func definition(r iba.MCMemberRecord) iba.MCMemberRecord {
	r.PortGID, r.JoinState, r.ProxyJoin, r.Scope = iba.GID{}, 0, false, r.MGID[1]&15
	r.MTUSelector, r.RateSelector, r.PacketLifeTimeSelector = iba.Exactly, iba.Exactly, iba.Exactly
	return r
}

func (reg *Registry) insert(s state.Group) *group {
	g := &group{Group: s, members: map[iba.GUID]member{}}
	reg.groups[g.MGID] = g
	reg.mlids.use(g.MLID)
	reg.noteSolicited(g, 1)
	count(reg.created, g.Creator, 1)
	return g
}

func (reg *Registry) create(s state.Group) *group {
	g := reg.insert(s)
	reg.Journal.Put(g.Group)
	reg.Announce(iba.TrapGroupCreated, &g.MCMemberRecord)
	return g
}

func (reg *Registry) destroy(g *group) {
	for guid := range g.members {
		reg.setMember(g, guid, member{})
	}
	delete(reg.groups, g.MGID)
	reg.mlids.release(g.MLID)
	reg.noteSolicited(g, -1)
	count(reg.created, g.Creator, -1)
	reg.Journal.Delete(g.Group)
	reg.Announce(iba.TrapGroupDeleted, &g.MCMemberRecord)
}

// settle deletes a group that nothing keeps in being, or lets a new definition take effect.
func (reg *Registry) settle(g *group) {
	switch {
	case g.sustaining == 0 && !g.Static:
		reg.destroy(g)
	case g.pending != nil && len(g.members) == 0:
		g.MCMemberRecord, g.pending = *g.pending, nil
		reg.Journal.Put(g.Group)
	}
}

// setMember changes a membership. One without a state is removed.
func (reg *Registry) setMember(g *group, guid iba.GUID, m member) {
	if g.members[guid] == m {
		return
	}
	reg.store(g, guid, m)
	if m.state == 0 {
		reg.Journal.Delete(m.entry(g, guid))
	} else {
		reg.Journal.Put(m.entry(g, guid))
	}
}

func (m member) entry(g *group, guid iba.GUID) state.Member {
	return state.Member{MGID: g.MGID, GUID: guid, Maker: m.maker, State: m.state, Proxy: m.proxy}
}

func (reg *Registry) store(g *group, guid iba.GUID, m member) {
	if old, ok := g.members[guid]; ok {
		reg.tally(g, guid, old, -1)
		delete(g.members, guid)
	}
	if m.state != 0 {
		reg.tally(g, guid, m, 1)
		g.members[guid] = m
	}
}

// tally counts a membership in or out of everything that depends on it.
func (reg *Registry) tally(g *group, guid iba.GUID, m member, sign int) {
	count(reg.made, m.maker, sign)
	count(reg.joined, guid, sign)
	if m.state.Sustains() {
		g.sustaining += sign
	}
	n := need{g.MLID, m.port}
	d := reg.needs[n]
	d.members += sign
	if m.state.Receives() {
		d.receivers += sign
	}
	reg.needs[n], reg.changed[n] = d, true
	if d.members == 0 {
		delete(reg.needs, n)
	}
}

// Joined reports whether a GUID is a member of any group.
func (reg *Registry) Joined(guid iba.GUID) bool { return reg.joined[guid] > 0 }

// TakeChanged returns what ports now need of the MLIDs whose members changed
// since it was last called.
func (reg *Registry) TakeChanged() []mcast.Member {
	members := make([]mcast.Member, 0, len(reg.changed))
	for n := range reg.changed {
		m, d := mcast.Member{MLID: n.mlid, Port: n.port}, reg.needs[n]
		if d.receivers > 0 {
			m.Role = mcast.Receiver
		} else if d.members > 0 {
			m.Role = mcast.Sender
		}
		members = append(members, m)
	}
	reg.changed = map[need]bool{}
	return members
}

// Len counts the groups and their members.
func (reg *Registry) Len() (groups, members int) {
	for _, g := range reg.groups {
		members += len(g.members)
	}
	return len(reg.groups), members
}

// All lists the groups and their members, in no order.
func (reg *Registry) All() (groups []state.Group, members []state.Member) {
	for _, g := range reg.groups {
		groups = append(groups, g.Group)
		for guid, m := range g.members {
			members = append(members, m.entry(g, guid))
		}
	}
	return groups, members
}

func (reg *Registry) sorted() []*group {
	return slices.SortedFunc(maps.Values(reg.groups), func(a, b *group) int { return slices.Compare(a.MGID[:], b.MGID[:]) })
}

// HasChanged reports whether TakeChanged has anything to return.
func (reg *Registry) HasChanged() bool { return len(reg.changed) > 0 }
