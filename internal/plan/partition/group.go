package partition

import (
	"encoding/binary"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
)

// A Group is a multicast group that exists before any port joins it.
type Group struct {
	MGID      iba.GID  // with its scope and, for an IP group, its P_Key filled in
	PKey      iba.PKey // with the membership bit set
	QKey      uint32
	MTU       iba.MTU
	Rate      iba.Rate
	SL        iba.SL
	TClass    uint8
	FlowLabel uint32
	Scope     uint8
	HopLimit  uint8
}

const (
	linkLocalScope = 2
	ipoibQKey      = 0x0b1b
)

// groupFlags are the flags of a statement or an mgid line. Of the Group, only
// what a flag can set is filled in.
type groupFlags struct {
	Group
	scopes uint16 // one bit for each; none means link-local
}

var (
	// OpenSM's defaults: 2,048 bytes and 10 Gb/s.
	defaultGroupFlags = groupFlags{Group: Group{MTU: 4, Rate: 3}}
	broadcastMGID     = iba.GID{0xff, 0x12, 0x40, 0x1b, 12: 0xff, 0xff, 0xff, 0xff}
)

// isIP reports whether an MGID has the IPv4 or IPv6 signature of RFC 4391.
func isIP(mgid iba.GID) bool { return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b }

func (p *Partition) addBroadcast(flags groupFlags) {
	p.IPoIB = true
	p.addGroups(broadcastMGID, flags)
}

// addGroups adds a group for each scope. The first definition of an MGID stays.
func (p *Partition) addGroups(mgid iba.GID, flags groupFlags) {
	g := flags.Group
	g.MGID, g.PKey = mgid, p.Key|iba.FullMember
	if isIP(mgid) {
		binary.BigEndian.PutUint16(g.MGID[4:], uint16(g.PKey))
		if g.QKey == 0 {
			g.QKey = ipoibQKey
		}
	}
	if flags.scopes == 0 {
		flags.scopes = 1 << linkLocalScope
	}
	for scope := range uint8(16) {
		if flags.scopes&(1<<scope) == 0 {
			continue
		}
		g.MGID[1], g.Scope, g.HopLimit = mgid[1]&0xf0|scope, scope, 255
		if scope == linkLocalScope {
			g.HopLimit = 0
		}
		if !slices.ContainsFunc(p.Groups, func(other Group) bool { return other.MGID == g.MGID }) {
			p.Groups = append(p.Groups, g)
		}
	}
}
