package group

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// A Table holds the groups and their members, and records each change. It decides nothing.
type Table struct {
	journal  *state.Journal
	announce func(iba.TrapNumber, *iba.MCMemberRecord)
	needs    *Needs

	groups    map[iba.GID]*group
	mlids     pool
	solicited solicited

	created map[iba.GUID]int // groups, by creator
	made    map[iba.GUID]int // memberships, by maker
	joined  map[iba.GUID]int // memberships, by member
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

func newTable(c Config, needs *Needs) *Table {
	return &Table{
		journal: c.Journal, announce: c.Announce, needs: needs,
		groups: map[iba.GID]*group{}, mlids: pool{users: map[iba.LID]int{}}, solicited: solicited{},
		created: map[iba.GUID]int{}, made: map[iba.GUID]int{}, joined: map[iba.GUID]int{},
	}
}

// restore takes in what was saved, and records nothing.
func (t *Table) restore(groups []state.Group, members []state.Member, aliases query.Aliases) {
	for _, g := range groups {
		if g.MLID.IsMulticast() && t.groups[g.MGID] == nil {
			g.MCMemberRecord = definition(g.MCMemberRecord)
			t.insert(g)
		}
	}
	for _, m := range members {
		if g := t.groups[m.MGID]; g != nil {
			t.store(g, m.GUID, member{cmp.Or(aliases.Owner(m.GUID), m.GUID), m.Maker, m.State & 15, m.Proxy})
		}
	}
}

// definition strips a record down to what describes the group.
func definition(r iba.MCMemberRecord) iba.MCMemberRecord {
	r.PortGID, r.JoinState, r.ProxyJoin, r.Scope = iba.GID{}, 0, false, r.MGID[1]&15
	r.MTUSelector, r.RateSelector, r.PacketLifeTimeSelector = iba.Exactly, iba.Exactly, iba.Exactly
	return r
}

func (t *Table) insert(s state.Group) *group {
	g := &group{Group: s, members: map[iba.GUID]member{}}
	t.groups[g.MGID] = g
	t.mlids.use(g.MLID)
	t.solicited.count(g, 1)
	count(t.created, g.Creator, 1)
	return g
}

func (t *Table) create(s state.Group) *group {
	g := t.insert(s)
	t.journal.Put(g.Group)
	t.announce(iba.TrapGroupCreated, &g.MCMemberRecord)
	return g
}

func (t *Table) destroy(g *group) {
	for guid := range g.members {
		t.setMember(g, guid, member{})
	}
	delete(t.groups, g.MGID)
	t.mlids.release(g.MLID)
	t.solicited.count(g, -1)
	count(t.created, g.Creator, -1)
	t.journal.Delete(g.Group)
	t.announce(iba.TrapGroupDeleted, &g.MCMemberRecord)
}

// settle deletes a group that nothing keeps in being, or lets a new definition take effect.
func (t *Table) settle(g *group) {
	switch {
	case g.sustaining == 0 && !g.Static:
		t.destroy(g)
	case g.pending != nil && len(g.members) == 0:
		g.MCMemberRecord, g.pending = *g.pending, nil
		t.journal.Put(g.Group)
	}
}

// setMember changes a membership. One without a state is removed.
func (t *Table) setMember(g *group, guid iba.GUID, m member) {
	if g.members[guid] == m {
		return
	}
	t.store(g, guid, m)
	if m.state == 0 {
		t.journal.Delete(m.entry(g, guid))
	} else {
		t.journal.Put(m.entry(g, guid))
	}
}

func (m member) entry(g *group, guid iba.GUID) state.Member {
	return state.Member{MGID: g.MGID, GUID: guid, Maker: m.maker, State: m.state, Proxy: m.proxy}
}

func (t *Table) store(g *group, guid iba.GUID, m member) {
	if old, ok := g.members[guid]; ok {
		t.tally(g, guid, old, -1)
		delete(g.members, guid)
	}
	if m.state != 0 {
		t.tally(g, guid, m, 1)
		g.members[guid] = m
	}
}

// tally counts a membership in or out of everything that depends on it.
func (t *Table) tally(g *group, guid iba.GUID, m member, sign int) {
	count(t.made, m.maker, sign)
	count(t.joined, guid, sign)
	if m.state.Sustains() {
		g.sustaining += sign
	}
	t.needs.count(g.MLID, m, sign)
}

// Joined reports whether a GUID is a member of any group.
func (t *Table) Joined(guid iba.GUID) bool { return t.joined[guid] > 0 }

// Len counts the groups and their members.
func (t *Table) Len() (groups, members int) {
	for _, g := range t.groups {
		members += len(g.members)
	}
	return len(t.groups), members
}

// All lists the groups and their members, in no order.
func (t *Table) All() (groups []state.Group, members []state.Member) {
	for _, g := range t.groups {
		groups = append(groups, g.Group)
		for guid, m := range g.members {
			members = append(members, m.entry(g, guid))
		}
	}
	return groups, members
}

func (t *Table) sorted() []*group {
	return slices.SortedFunc(maps.Values(t.groups), func(a, b *group) int { return slices.Compare(a.MGID[:], b.MGID[:]) })
}

// Pending returns the definition that a group of the policy is waiting to get, or nil.
func (t *Table) Pending(mgid iba.GID) *iba.MCMemberRecord {
	if g := t.groups[mgid]; g != nil {
		return g.pending
	}
	return nil
}
