package group

import (
	"encoding/binary"

	"github.com/heddle-fabric/heddle/iba"
)

// The signatures in the third and fourth bytes of an MGID.
const (
	signatureIPv4 = 0x401b // RFC 4391
	signatureIPv6 = 0x601b
	signatureSA   = 0xa01b // the SA chose the MGID
)

func signature(mgid iba.GID) uint16 { return binary.BigEndian.Uint16(mgid[2:]) }

func isIP(mgid iba.GID) bool {
	return signature(mgid) == signatureIPv4 || signature(mgid) == signatureIPv6
}

// partitionOf is the P_Key in an IP group's MGID.
func partitionOf(mgid iba.GID) iba.PKey { return iba.PKey(binary.BigEndian.Uint16(mgid[4:])) }

// broadcastOf is the MGID of the broadcast group that an IP group belongs with.
func broadcastOf(mgid iba.GID) iba.GID {
	return iba.GID{0xff, 0x10 | mgid[1]&15, 0x40, 0x1b, mgid[4], mgid[5], 12: 0xff, 0xff, 0xff, 0xff}
}

// flaw says why a host may not create a group with this MGID, or nothing.
func flaw(mgid iba.GID) string {
	switch {
	case isIP(mgid):
	case mgid[1]&0xe0 != 0:
		return "its MGID has reserved flags set"
	case signature(mgid) == signatureSA && mgid[1]&15 == iba.ScopeLinkLocal:
		return "its MGID is of the kind that only the SA assigns"
	}
	return ""
}

// inventMGID returns an unused MGID, made unique by the group's MLID.
func (t *Table) inventMGID(prefix uint64, scope uint8, mlid iba.LID) iba.GID {
	mgid := iba.GID{0xff, 0x10 | scope, signatureSA >> 8, signatureSA & 0xff}
	binary.BigEndian.PutUint64(mgid[4:], prefix)
	for serial := uint32(mlid); ; serial += 1 << 16 {
		binary.BigEndian.PutUint32(mgid[12:], serial)
		if t.groups[mgid] == nil {
			return mgid
		}
	}
}

// solicited finds the groups that share an MLID, by what their MGIDs have in common.
type solicited map[solicitedKey]sharedMLID

// A solicitedKey is an IPv6 solicited-node MGID without the address's last three bytes.
type solicitedKey [13]byte

type sharedMLID struct {
	mlid   iba.LID
	groups int
}

func solicitedKeyOf(mgid iba.GID) (solicitedKey, bool) {
	return solicitedKey(mgid[:]), signature(mgid) == signatureIPv6 && [7]byte(mgid[6:]) == [7]byte{5: 0x01, 0xff}
}

// count counts a group in or out of the MLID that later solicited-node groups may share.
func (s solicited) count(g *group, sign int) {
	key, ok := solicitedKeyOf(g.MGID)
	shared, known := s[key]
	if !ok || known && shared.mlid != g.MLID || !known && sign < 0 {
		return
	}
	shared = sharedMLID{g.MLID, shared.groups + sign}
	if shared.groups == 0 {
		delete(s, key)
	} else {
		s[key] = shared
	}
}

// mlid returns the MLID that a new group may share, or 0.
func (s solicited) mlid(mgid iba.GID) iba.LID {
	if key, ok := solicitedKeyOf(mgid); ok {
		return s[key].mlid
	}
	return 0
}
