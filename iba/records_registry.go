package iba

import "strings"

// A JoinState is the set of ways in which a port is a member of a group.
type JoinState uint8

// The ways to be a member.
const (
	JoinFull JoinState = 1 << iota
	JoinNonMember
	JoinSendOnlyNonMember
	JoinSendOnlyFull
)

// Sustains reports whether such a member may create a group, and keeps it in being.
func (s JoinState) Sustains() bool { return s&(JoinFull|JoinSendOnlyFull) != 0 }

// Receives reports whether such a member gets the group's packets.
func (s JoinState) Receives() bool { return s&(JoinFull|JoinNonMember) != 0 }

func (s JoinState) String() string {
	var names []string
	for i, name := range [...]string{"full", "non-member", "send-only non-member", "send-only full"} {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ", ")
}

// ScopeLinkLocal is the scope of a group that no router forwards.
const ScopeLinkLocal = 2

// MCMemberRecord describes a multicast group, and one port's membership of it.
//
//iba:record
type MCMemberRecord struct {
	MGID                   GID       `iba:"0,128"`
	PortGID                GID       `iba:"128,128"`
	QKey                   uint32    `iba:"256,32"`
	MLID                   LID       `iba:"288,16"`
	MTUSelector            Selector  `iba:"304,2"`
	MTU                    MTU       `iba:"306,6"`
	TClass                 uint8     `iba:"312,8"`
	PKey                   PKey      `iba:"320,16"`
	RateSelector           Selector  `iba:"336,2"`
	Rate                   Rate      `iba:"338,6"`
	PacketLifeTimeSelector Selector  `iba:"344,2"`
	PacketLifeTime         uint8     `iba:"346,6"`
	SL                     SL        `iba:"352,4"`
	FlowLabel              uint32    `iba:"356,20"`
	HopLimit               uint8     `iba:"376,8"`
	Scope                  uint8     `iba:"384,4"`
	JoinState              JoinState `iba:"388,4"`
	ProxyJoin              bool      `iba:"392,1"`
	_                      reserved  `iba:"393,23"`
}

// IndefiniteLease is the lease of a service that never expires.
const IndefiniteLease = 0xffffffff

// ServiceRecord announces a service. ID, GID and PKey identify it.
//
//iba:record
type ServiceRecord struct {
	ID     uint64    `iba:"0,64"`
	GID    GID       `iba:"64,128"`
	PKey   PKey      `iba:"192,16"`
	_      reserved  `iba:"208,16"`
	Lease  uint32    `iba:"224,32"` // in seconds
	Key    [2]Key    `iba:"256,128"`
	Name   [64]byte  `iba:"384,512"`
	Octets [16]byte  `iba:"896,128,components=16"`
	Shorts [8]uint16 `iba:"1024,128,components=8"`
	Words  [4]uint32 `iba:"1152,128,components=4"`
	Longs  [2]uint64 `iba:"1280,128,components=2"`
}

// The values of InformInfo that match every notice.
const (
	AnyLID      LID        = 0xffff
	AnyType     uint16     = 0xffff
	AnyTrap     TrapNumber = 0xffff
	AnyProducer uint32     = 0xffffff
)

// InformInfo subscribes to notices. A GID other than zero replaces the range of LIDs.
type InformInfo struct {
	GID           GID        `iba:"0,128"`
	LIDRangeBegin LID        `iba:"128,16"`
	LIDRangeEnd   LID        `iba:"144,16"`
	_             reserved   `iba:"160,16"`
	IsGeneric     uint8      `iba:"176,8"`
	Subscribe     uint8      `iba:"184,8"`
	Type          uint16     `iba:"192,16"`
	TrapNumber    TrapNumber `iba:"208,16"` // the device's ID unless generic
	QPN           uint32     `iba:"224,24"`
	_             reserved   `iba:"248,3"`
	RespTimeValue uint8      `iba:"251,5"`
	_             reserved   `iba:"256,8"`
	ProducerType  uint32     `iba:"264,24"` // the vendor's ID unless generic
}

// InformInfoRecord describes a subscription.
//
//iba:record
type InformInfoRecord struct {
	SubscriberGID GID        `iba:"0,128"`
	Enum          uint16     `iba:"128,16"`
	_             reserved   `iba:"144,48"`
	Info          InformInfo `iba:"192,288"`
}
