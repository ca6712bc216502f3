package inspect

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa"
)

// A Group is a multicast group.
type Group struct {
	MGID    iba.GID `json:"mgid"`
	MLID    iba.LID `json:"mlid"`
	PKey    string  `json:"pkey"`
	MTU     int     `json:"mtu"`
	Gbps    float64 `json:"gbps"`
	SL      iba.SL  `json:"sl"`
	Static  bool    `json:"static" doc:"The partition policy defines it"`
	Members int     `json:"members"`
}

// A GroupMember is a port, an alias or a virtual port that has joined a group.
type GroupMember struct {
	GUID      iba.GUID `json:"guid"`
	Place     *Place   `json:"place,omitempty"`
	JoinState []string `json:"join_state"`
}

// DescribeGroup describes a group without its members.
func DescribeGroup(g *sa.Group) Group {
	return Group{g.MGID, g.MLID, g.PKey.String(), g.MTU.Bytes(), float64(g.Rate.Mbps()) / 1000, g.SL, g.Static, len(g.Members)}
}

// GroupMembers lists a group's members by GUID.
func GroupMembers(f *fabric.Fabric, g *sa.Group) []GroupMember {
	members := make([]GroupMember, len(g.Members))
	for i, m := range g.Members {
		members[i] = GroupMember{GUID: m.GUID, Place: PlaceOf(f, f.ByGUID(m.GUID).PortRef)}
		for bit, name := range [...]string{"full", "non-member", "send-only non-member", "send-only full"} {
			if m.State>>bit&1 != 0 {
				members[i].JoinState = append(members[i].JoinState, name)
			}
		}
	}
	return members
}
