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
func (v View) ListPartitions() []Partition {
	counts := map[iba.PKey]int{}
	for e := range v.Fabric.Endpoints() {
		for _, key := range v.Partitions.Of(e).Keys() {
			if IsHost(v.Fabric, e.PortRef) {
				counts[key]++
			}
		}
	}
	var list []Partition
	for _, part := range v.Partitions.Partitions() {
		described := Partition{
			PKey: part.Key.String(), Name: textfile.Printable(part.Name), IPoIB: part.IPoIB,
			Full: counts[part.Key|iba.FullMember], Limited: counts[part.Key],
		}
		for _, c := range v.Changes.Of(part.Key) {
			if c.IsMember() && !v.applies(&c) {
				described.Pending++
			}
		}
		list = append(list, described)
	}
	return list
}

// applies reports whether a grant is in force on the devices.
func (v View) applies(c *changes.Change) bool {
	e, key := v.Fabric.ByGUID(c.GUID), c.PKey|iba.FullMember
	return e.Valid() && !slices.Contains(v.Partitions.Denied(e.PortRef), c.GUID) && (v.Holds(e, key) || !c.Full && v.Holds(e, c.PKey))
}

// Grant describes a membership that was given through the API.
func (v View) Grant(c changes.Change) Member {
	e := v.Fabric.ByGUID(c.GUID)
	member := Member{
		GUID: c.GUID, Place: PlaceOf(v.Fabric, e.PortRef), VPort: e.VPort, Host: c.Host, Membership: partition.Limited.String(),
		Source: "api", Index0: c.Index0, State: stateOf(v.applies(&c)),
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
func (v View) Granted(key iba.PKey) (members []Member) {
	for _, c := range v.Changes.Of(key) {
		if c.IsMember() {
			members = append(members, v.Grant(c))
		}
	}
	return members
}

// Members lists a partition's members by GUID.
func (v View) Members(key iba.PKey) []Member {
	f, members := v.Fabric, v.Granted(key)
	throughAPI := map[fabric.Endpoint]bool{}
	for _, member := range members {
		throughAPI[f.ByGUID(member.GUID)] = true
	}
	for e := range f.Endpoints() {
		membership, held := v.Partitions.Of(e).In(key), key
		if membership == partition.None || throughAPI[e] {
			continue
		}
		if membership&partition.Full != 0 {
			held |= iba.FullMember
		}
		member := Member{GUID: f.GUIDOf(e), Place: PlaceOf(f, e.PortRef), VPort: e.VPort, Membership: membership.String(), Source: "file", State: stateOf(v.Holds(e, held))}
		if v.Observation != nil || v.Partitions.Policy().Keeps(member.GUID, key) {
			member.Source = "fabric"
		}
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.GUID, b.GUID) })
	return members
}

// Holds reports whether an endpoint's table is confirmed to hold a key, with that membership bit.
func (v View) Holds(e fabric.Endpoint, key iba.PKey) bool {
	return slices.Contains(v.Fabric.HeldKeys(e), key)
}
