package inspect

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Partition is a P_Key and the size of its membership.
type Partition struct {
	PKey    string `json:"pkey" example:"0x7fff"`
	Name    string `json:"name"`
	IPoIB   bool   `json:"ipoib"`
	Full    int    `json:"full" doc:"End ports that are full members"`
	Limited int    `json:"limited"`
	Pending int    `json:"pending" doc:"Members given through the API that are not in force"`
}

// A Member is a port or an alias in a partition.
type Member struct {
	GUID       iba.GUID `json:"guid"`
	Place      *Place   `json:"place,omitempty" doc:"Absent for a GUID that is no known port or alias"`
	Membership string   `json:"membership" enum:"limited,full,both"`
	Source     string   `json:"source" enum:"file,api"`
	Index0     bool     `json:"index0,omitempty"`
	State      string   `json:"state" enum:"applied,pending" doc:"Applied once the port's table is confirmed to hold the key"`
}

// ListPartitions describes every partition, in the order of keys.
func (v View) ListPartitions() []Partition {
	counts := map[iba.PKey]int{}
	for r := range v.Fabric.EndPorts() {
		for _, key := range v.Partitions.Keys(r) {
			counts[key]++
		}
	}
	granted := v.Granted()
	var list []Partition
	for _, part := range v.Partitions.Partitions() {
		described := Partition{
			PKey: part.Key.String(), Name: textfile.Printable(part.Name), IPoIB: part.IPoIB,
			Full: counts[part.Key|iba.FullMember], Limited: counts[part.Key],
		}
		for _, member := range granted[part.Key] {
			if member.State == "pending" {
				described.Pending++
			}
		}
		list = append(list, described)
	}
	return list
}

// Granted returns the members that were given through the API, by partition.
func (v View) Granted() map[iba.PKey][]Member {
	granted, owners := map[iba.PKey][]Member{}, v.Owners()
	for _, c := range v.Changes {
		if c.IsDrain() || c.Removed {
			continue
		}
		membership := partition.Limited
		if c.Full {
			membership = partition.Full
		}
		member := v.member(c.GUID, owners[c.GUID], c.PKey, membership)
		member.Source, member.Index0 = "api", c.Index0
		granted[c.PKey] = append(granted[c.PKey], member)
	}
	return granted
}

// Members lists a partition's members by GUID.
func (v View) Members(key iba.PKey) []Member {
	members := v.Granted()[key]
	throughAPI := map[Place]bool{}
	for _, member := range members {
		if member.Place != nil {
			throughAPI[*member.Place] = true
		}
	}
	for r, p := range v.Fabric.EndPorts() {
		if membership := v.Partitions.Membership(r, key); membership != partition.None && !throughAPI[*PlaceOf(v.Fabric, r)] {
			members = append(members, v.member(p.GUID, r, key, membership))
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.GUID, b.GUID) })
	return members
}

func (v View) member(guid iba.GUID, r fabric.PortRef, key iba.PKey, membership partition.Membership) Member {
	member := Member{GUID: guid, Place: PlaceOf(v.Fabric, r), Membership: membership.String(), Source: "file", State: "pending"}
	if membership&partition.Full != 0 {
		key |= iba.FullMember
	}
	if v.Holds(r, key) {
		member.State = "applied"
	}
	return member
}

// Holds reports whether a port's table is confirmed to hold a key, with that membership bit.
func (v View) Holds(r fabric.PortRef, key iba.PKey) bool {
	return r.Valid() && v.Fabric.Port(r).Tables != nil && slices.Contains(v.Fabric.Port(r).Tables.PKeys, key)
}

// Owners maps the GUID and the aliases of each end port to the port.
func (v View) Owners() map[iba.GUID]fabric.PortRef {
	owners := map[iba.GUID]fabric.PortRef{}
	for r, p := range v.Fabric.EndPorts() {
		owners[p.GUID] = r
		if p.Tables == nil {
			continue
		}
		for _, alias := range p.Tables.Aliases {
			if alias != 0 && !v.Fabric.ByPortGUID(alias).Valid() {
				owners[alias] = r
			}
		}
	}
	return owners
}
