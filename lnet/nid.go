package lnet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

// NetType names a kind of network, and so a driver.
type NetType uint8

// The network types that heddle treats specially.
const (
	TCP      NetType = 2
	GM       NetType = 3
	O2IB     NetType = 5
	Loopback NetType = 9

	anyType NetType = 0xff
)

var netTypes = [...]struct {
	name string
	ip   bool // addresses are written as IP addresses, not as numbers
}{
	TCP: {"tcp", true}, GM: {"gm", false}, O2IB: {"o2ib", true}, Loopback: {"lo", false},
	13: {"gni", false}, 14: {"gip", true}, 15: {"ptlf", false}, 16: {"kfi", false},
	17: {"tofu", false}, 18: {"efa", true}, 19: {"bxi3f", false},
}

// Known reports whether Lustre has a driver of this type.
func (t NetType) Known() bool { return int(t) < len(netTypes) && netTypes[t].name != "" }

func (t NetType) String() string {
	if t.Known() {
		return netTypes[t].name
	}
	return fmt.Sprintf("<type %d>", uint8(t))
}

func (t NetType) usesIP() bool { return t.Known() && netTypes[t].ip }

// Net is one network, such as tcp or o2ib3.
type Net struct {
	Type   NetType
	Number uint16
}

func (n Net) String() string {
	if n.Number == 0 {
		return n.Type.String()
	}
	return n.Type.String() + strconv.Itoa(int(n.Number))
}

// ParseNet reads a network's name.
func ParseNet(s string) (Net, error) {
	for t, known := range netTypes {
		digits, ok := strings.CutPrefix(strings.ToLower(s), known.name)
		if !ok || known.name == "" {
			continue
		}
		if number, err := strconv.ParseUint(cmp.Or(digits, "0"), 10, 16); err == nil {
			return Net{NetType(t), uint16(number)}, nil
		}
	}
	return Net{}, fmt.Errorf("unknown network %q: want a name such as tcp, tcp1 or o2ib", s)
}

// NID names a network interface. The zero NID names none.
type NID struct {
	Net   Net
	extra uint8 // length of the address beyond four bytes
	addr  [16]byte
}

// IPNID returns the NID with an IP address.
func IPNID(addr netip.Addr, net Net) NID {
	nid := NID{Net: net}
	nid.extra = uint8(copy(nid.addr[:], addr.Unmap().AsSlice()) - 4)
	return nid
}

// NumberNID returns the NID with a 32-bit address.
func NumberNID(number uint32, net Net) NID {
	nid := NID{Net: net}
	binary.BigEndian.PutUint32(nid.addr[:], number)
	return nid
}

// ParseNID reads address@network. As in Lustre, the network defaults to tcp.
func ParseNID(s string) (NID, error) {
	address, net, err := splitNID(s)
	if err != nil {
		return NID{}, err
	}
	if !net.Type.usesIP() {
		number, err := strconv.ParseUint(address, 0, 32)
		if err != nil {
			return NID{}, fmt.Errorf("NID %q: an address on %v is a 32-bit number", s, net)
		}
		return NumberNID(uint32(number), net), nil
	}
	addr, err := netip.ParseAddr(address)
	if err != nil || addr.Zone() != "" {
		return NID{}, fmt.Errorf("NID %q: an address on %v is an IP address", s, net)
	}
	return IPNID(addr, net), nil
}

// MustParseNID is ParseNID for constants. It panics on an error.
func MustParseNID(s string) NID {
	nid, err := ParseNID(s)
	if err != nil {
		panic(err)
	}
	return nid
}

func splitNID(s string) (address string, net Net, err error) {
	address, name, found := strings.Cut(s, "@")
	if !found {
		return address, Net{Type: TCP}, nil
	}
	net, err = ParseNet(name)
	if err != nil {
		return "", Net{}, fmt.Errorf("NID %q: %w", s, err)
	}
	return address, net, nil
}

// IsZero reports whether n names no interface.
func (n NID) IsZero() bool { return n == NID{} }

// IsWildcard reports whether n is the wire's "any NID".
func (n NID) IsWildcard() bool { return n.Net.Type == anyType }

// WildcardNID returns the wire's "any NID".
func WildcardNID() NID { return NumberNID(math.MaxUint32, Net{anyType, math.MaxUint16}) }

// IsLarge reports whether n needs more than the classic eight bytes.
func (n NID) IsLarge() bool { return n.extra > 0 }

// Addr returns n's address as an IP address, if it has the length of one.
func (n NID) Addr() netip.Addr {
	addr, _ := netip.AddrFromSlice(n.addr[:4+n.extra])
	return addr
}

// Compare orders NIDs as Lustre does to settle a connection race.
func (n NID) Compare(other NID) int {
	return cmp.Or(cmp.Compare(n.extra, other.extra), cmp.Compare(n.Net.Type, other.Net.Type),
		cmp.Compare(n.Net.Number, other.Net.Number), bytes.Compare(n.addr[:], other.addr[:]))
}

func (n NID) String() string {
	switch {
	case n.IsZero():
		return "<none>"
	case n.IsWildcard():
		return "<any>"
	case n.Net.Type.usesIP() && n.Addr().IsValid():
		return n.Addr().String() + "@" + n.Net.String()
	case n.IsLarge():
		return fmt.Sprintf("%#x@%v", n.addr[:4+n.extra], n.Net)
	}
	return fmt.Sprintf("%d@%v", binary.BigEndian.Uint32(n.addr[:]), n.Net)
}

// MarshalText writes n as String does.
func (n NID) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText reads n as ParseNID does.
func (n *NID) UnmarshalText(text []byte) (err error) {
	*n, err = ParseNID(string(text))
	return err
}

// NIDForm is one of the ways in which a NID is laid out.
type NIDForm uint8

// The layouts of a NID.
const (
	Classic NIDForm = iota // 8 bytes, in the order of the fields around it
	Large                  // 20 bytes, big-endian
	trimmed                // Large, cut to the address's length in whole words
)

// Layout walks n in the given form.
func (n *NID) Layout(c *wire.Codec, name string, form NIDForm) {
	start := len(c.Bytes())
	if form == Classic {
		n.classic(c)
	} else {
		n.large(c, form)
	}
	wire.Note(c, name, len(c.Bytes())-start, *n)
}

func (n *NID) classic(c *wire.Codec) {
	if !c.Encoding() {
		v := c.Integer(8, 0)
		*n = NumberNID(uint32(v), Net{NetType(v >> 48), uint16(v >> 32)})
		return
	}
	switch {
	case n.IsWildcard():
		c.Integer(8, math.MaxUint64)
	case n.IsLarge():
		c.Failf("%v does not fit a classic NID", *n)
	default:
		c.Integer(8, uint64(n.Net.Type)<<48|uint64(n.Net.Number)<<32|uint64(binary.BigEndian.Uint32(n.addr[:])))
	}
}

func (n *NID) large(c *wire.Codec, form NIDForm) {
	head := c.Take(4)
	if head == nil {
		return
	}
	if c.Encoding() {
		head[0], head[1] = n.extra, byte(n.Net.Type)
		binary.BigEndian.PutUint16(head[2:], n.Net.Number)
	} else {
		*n = NID{Net: Net{NetType(head[1]), binary.BigEndian.Uint16(head[2:])}}
		switch {
		case n.IsWildcard():
			*n = WildcardNID()
		case int(head[0]) > len(n.addr)-4:
			c.Failf("NID with an address of %d bytes", 4+int(head[0]))
		default:
			n.extra = head[0]
		}
	}
	size := len(n.addr)
	if form == trimmed {
		size = (4 + int(n.extra) + 3) &^ 3
	}
	if addr := c.Take(size); c.Encoding() {
		copy(addr, n.addr[:])
	} else {
		copy(n.addr[:4+n.extra], addr)
	}
}

// PID tells apart the processes behind one NID.
type PID uint32

const (
	// LustrePID is the PID of every kernel LNet.
	LustrePID PID = 12345
	// UserPID is set in the PID of a process that calls others but is never called.
	UserPID PID = 1 << 31
)

// ProcessID names one end of a message.
type ProcessID struct {
	NID NID
	PID PID
}

// Lustre returns the process that a kernel LNet runs at n.
func (n NID) Lustre() ProcessID { return ProcessID{n, LustrePID} }

func (p ProcessID) String() string {
	switch {
	case p.PID == LustrePID:
		return p.NID.String()
	case p.PID&UserPID != 0:
		return fmt.Sprintf("U%d-%v", p.PID&^UserPID, p.NID)
	}
	return fmt.Sprintf("%d-%v", p.PID, p.NID)
}
