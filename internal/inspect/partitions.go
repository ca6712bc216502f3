package inspect

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// Memberships compares who is meant to be in each partition with the P_Keys that ports hold.
type Memberships struct {
	Fabric     *fabric.Fabric
	Partitions *partition.Plan
	Changes    changes.List
	Observed   bool // the partitions were read from the ports
}

// A Partition is a P_Key and the size of its membership.
type Partition struct {
	PKey    string `json:"pkey" example:"0x7fff"`
	Name    string `json:"name"`
	IPoIB   bool   `json:"ipoib"`
	Full    int    `json:"full" doc:"Hosts' ports and virtual ports that are full members"`
	Limited int    `json:"limited"`
	Pending int    `json:"pending" doc:"Members given through the API that are not in force"`
}

// A Member is a port, an alias or a virtual port in a partition.
type Member struct {
	GUID       iba.GUID `json:"guid"`
	Place      *Place   `json:"place,omitempty" doc:"The physical port. Absent for a GUID that nothing on the fabric has"`
	VPort      uint16   `json:"vport,omitempty" doc:"The index of a virtual port"`
	Host       iba.GUID `json:"host,omitempty" doc:"The only port or adapter behind which the membership holds"`
	Membership string   `json:"membership" enum:"limited,full,both"`
	Source     string   `json:"source" enum:"file,api,fabric" doc:"The fabric is the source for an observer, and for a membership that the alarm partitions_kept is about"`
	Index0     bool     `json:"index0,omitempty"`
	State      string   `json:"state" enum:"applied,pending" doc:"Applied once the port's table is confirmed to hold the key"`
}

// ListPartitions describes every partition, in the order of keys.
func (m Memberships) ListPartitions() []Partition {
	counts := map[iba.PKey]int{}
	for e := range m.Fabric.Endpoints() {
		for _, key := range m.Partitions.Of(e).Keys() {
			if IsHost(m.Fabric, e.PortRef) {
				counts[key]++
			}
		}
	}
	var list []Partition
	for _, part := range m.Partitions.Partitions() {
		described := Partition{
			PKey: part.Key.String(), Name: textfile.Printable(part.Name), IPoIB: part.IPoIB,
			Full: counts[part.Key|iba.FullMember], Limited: counts[part.Key],
		}
		for _, c := range m.Changes.Of(part.Key) {
			if c.IsMember() && !m.applies(&c) {
				described.Pending++
			}
		}
		list = append(list, described)
	}
	return list
}

// applies reports whether a grant is in force on the devices.
func (m Memberships) applies(c *changes.Change) bool {
	e, key := m.Fabric.ByGUID(c.GUID), c.PKey|iba.FullMember
	return e.Valid() && !slices.Contains(m.Partitions.Denied(e.PortRef), c.GUID) && (m.Holds(e, key) || !c.Full && m.Holds(e, c.PKey))
}

// Grant describes a membership that was given through the API.
func (m Memberships) Grant(c changes.Change) Member {
	e := m.Fabric.ByGUID(c.GUID)
	member := Member{
		GUID: c.GUID, Place: PlaceOf(m.Fabric, e.PortRef), VPort: e.VPort, Host: c.Host, Membership: partition.Limited.String(),
		Source: "api", Index0: c.Index0, State: stateOf(m.applies(&c)),
	}
	if c.Full {
		member.Membership = partition.Full.String()
	}
	return member
}

func stateOf(applied bool) string {
	if applied {
		return "applied"
	}
	return "pending"
}

// Granted lists the members of a partition that were given through the API.
func (m Memberships) Granted(key iba.PKey) (members []Member) {
	for _, c := range m.Changes.Of(key) {
		if c.IsMember() {
			members = append(members, m.Grant(c))
		}
	}
	return members
}

// Members lists a partition's members by GUID.
func (m Memberships) Members(key iba.PKey) []Member {
	f, members := m.Fabric, m.Granted(key)
	throughAPI := map[fabric.Endpoint]bool{}
	for _, member := range members {
		throughAPI[f.ByGUID(member.GUID)] = true
	}
	for e := range f.Endpoints() {
		membership, held := m.Partitions.Of(e).In(key), key
		if membership == partition.None || throughAPI[e] {
			continue
		}
		if membership&partition.Full != 0 {
			held |= iba.FullMember
		}
		member := Member{GUID: f.GUIDOf(e), Place: PlaceOf(f, e.PortRef), VPort: e.VPort, Membership: membership.String(), Source: "file", State: stateOf(m.Holds(e, held))}
		if m.Observed || m.Partitions.Policy().Keeps(member.GUID, key) {
			member.Source = "fabric"
		}
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.GUID, b.GUID) })
	return members
}

// Holds reports whether an endpoint's table is confirmed to hold a key, with that membership bit.
func (m Memberships) Holds(e fabric.Endpoint, key iba.PKey) bool {
	return slices.Contains(m.Fabric.HeldKeys(e), key)
}
