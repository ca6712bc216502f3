// Package iba declares InfiniBand's management wire types.
//
// Each layout is a struct whose tags give a field's bit offset and width. The
// codecs, printing and SA component matching are generated from those tags.
// Fields are in host order. Decode checks length; neither it nor Append, given
// room, allocates or panics. Reserved bits are ignored and sent as zero.
package iba

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
)

//go:generate go run ./internal/gen

// ErrShort is returned by Decode for fewer bytes than the layout has.
var ErrShort = errors.New("iba: too few bytes")

// reserved accounts for unused bits in a layout.
type reserved struct{}

// A LID is a local identifier, the address of a port or a group within a subnet.
type LID uint16

// The ranges of LIDs.
const (
	MaxUnicastLID   LID = 0xbfff
	MinMulticastLID LID = 0xc000
	MaxMulticastLID LID = 0xfffe
	PermissiveLID   LID = 0xffff
)

// IsUnicast reports whether a port may own the LID.
func (l LID) IsUnicast() bool { return l >= 1 && l <= MaxUnicastLID }

// IsMulticast reports whether a group may own the LID.
func (l LID) IsMulticast() bool { return l >= MinMulticastLID && l <= MaxMulticastLID }

// A GUID identifies a node, a port or a system for good.
type GUID uint64

func (g GUID) String() string {
	text := [18]byte{'0', 'x'}
	for i := range 16 {
		text[2+i] = "0123456789abcdef"[g>>(60-4*i)&0xf]
	}
	return string(text[:])
}

// MarshalText keeps a GUID out of JSON's numbers, which cannot hold 64 bits.
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads a decimal number, or a hexadecimal one after 0x.
func (g *GUID) UnmarshalText(text []byte) error {
	v, err := strconv.ParseUint(string(text), 0, 64)
	if err != nil {
		return fmt.Errorf("%q is not a GUID", text)
	}
	*g = GUID(v)
	return nil
}

// A Key is an M_Key, SM_Key or SA_Key. No verb of fmt and no encoder of text or
// JSON shows its value: to store one, convert it to uint64.
type Key uint64

func (k Key) String() string {
	if k == 0 {
		return "0"
	}
	return "(secret)"
}

// Format prints what String returns, whatever the verb.
func (k Key) Format(to fmt.State, _ rune) { fmt.Fprint(to, k.String()) }

// MarshalText returns what String does.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// DefaultSubnetPrefix is the link-local prefix of GIDs.
const DefaultSubnetPrefix uint64 = 0xfe80 << 48

// A GID is the global identifier of a port or a multicast group.
type GID [16]byte

// MakeGID joins a subnet prefix and a port GUID.
func MakeGID(prefix uint64, guid GUID) (g GID) {
	be.PutUint64(g[:], prefix)
	be.PutUint64(g[8:], uint64(guid))
	return g
}

// Prefix is the upper half of the GID.
func (g GID) Prefix() uint64 { return be.Uint64(g[:]) }

// GUID is the lower half of the GID.
func (g GID) GUID() GUID { return GUID(be.Uint64(g[8:])) }

// IsMulticast reports whether the GID names a group.
func (g GID) IsMulticast() bool { return g[0] == 0xff }

func (g GID) String() string { return netip.AddrFrom16(g).String() }

// MarshalText writes the GID as an IPv6 address.
func (g GID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads a GID written as an IPv6 address.
func (g *GID) UnmarshalText(text []byte) error {
	addr, err := netip.ParseAddr(string(text))
	if err != nil || !addr.Is6() || addr.Zone() != "" {
		return fmt.Errorf("%q is not a GID", text)
	}
	*g = addr.As16()
	return nil
}

// A PKey is a partition's number in the low 15 bits, and full membership in the top bit.
type PKey uint16

// The membership bit, and the default partition as a limited member holds it.
const (
	FullMember  PKey = 0x8000
	DefaultPKey PKey = 0x7fff
)

// Base is the key without its membership bit. Base 0 is an empty slot.
func (k PKey) Base() PKey { return k &^ FullMember }

// IsFull reports whether the key gives full membership.
func (k PKey) IsFull() bool { return k&FullMember != 0 }

// Admits reports whether the holders of two keys may talk.
func (k PKey) Admits(other PKey) bool {
	return k.Base() == other.Base() && k.Base() != 0 && (k | other).IsFull()
}

func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// An SL is a service level, which a packet keeps from end to end.
type SL uint8

// A VL is a virtual lane of one link.
type VL uint8

// DropVL, in an SL-to-VL table, discards the packets of an SL.
const DropVL VL = 15

// QKey is the well-known Q_Key of QP1.
const QKey uint32 = 0x80010000

// named returns the name of a coded value, or its number.
func named[T ~uint8 | ~uint16](v T, names ...string) string {
	if int(v) < len(names) && names[v] != "" {
		return names[v]
	}
	return strconv.Itoa(int(v))
}
