package pcap

import (
	"encoding/binary"
	"fmt"
	"net/netip"
)

// A LinkType says what a packet starts with.
type LinkType uint16

// The link types of tcpdump on Linux and the BSDs.
const (
	null         LinkType = 0
	ethernet     LinkType = 1
	raw          LinkType = 101
	loop         LinkType = 108
	linuxCooked  LinkType = 113
	rawIPv4      LinkType = 228
	rawIPv6      LinkType = 229
	linuxCooked2 LinkType = 276
)

const protocolTCP, protocolUDP = 6, 17

var be = binary.BigEndian

// A Segment is the TCP in a packet.
type Segment struct {
	From, To           netip.AddrPort
	Seq                uint32
	FIN, SYN, RST, ACK bool
	Payload            []byte // as much as was captured
}

// TCP finds the segment in a packet, if it has one. A fragment has none.
func (p Packet) TCP() (s Segment, found bool, err error) {
	from, to, tcp, err := p.transport(protocolTCP)
	if len(tcp) < 20 || tcp[12]>>4 < 5 || int(tcp[12]>>4)*4 > len(tcp) {
		return s, false, err
	}
	flags := tcp[13]
	return Segment{
		From: netip.AddrPortFrom(from, be.Uint16(tcp)), To: netip.AddrPortFrom(to, be.Uint16(tcp[2:])), Seq: be.Uint32(tcp[4:]),
		FIN: flags&0x01 != 0, SYN: flags&0x02 != 0, RST: flags&0x04 != 0, ACK: flags&0x10 != 0, Payload: tcp[tcp[12]>>4*4:],
	}, true, nil
}

// A Datagram is the UDP in a packet.
type Datagram struct {
	From, To netip.AddrPort
	Payload  []byte
	Cut      bool // the capture has only the start of the payload
}

// UDP finds the datagram in a packet, if it has one.
func (p Packet) UDP() (d Datagram, found bool) {
	from, to, udp, _ := p.transport(protocolUDP) // TCP reports a link type that is not known
	if len(udp) < 8 {
		return d, false
	}
	return Datagram{
		From: netip.AddrPortFrom(from, be.Uint16(udp)), To: netip.AddrPortFrom(to, be.Uint16(udp[2:])),
		Payload: udp[8:], Cut: int(be.Uint16(udp[4:])) > len(udp),
	}, true
}

// transport returns what IP carries, if that is of the given protocol.
func (p Packet) transport(protocol byte) (from, to netip.Addr, payload []byte, err error) {
	switch ip, err := p.ip(); {
	case len(ip) >= 20 && ip[0]>>4 == 4:
		return netip.AddrFrom4([4]byte(ip[12:])), netip.AddrFrom4([4]byte(ip[16:])), insideIPv4(ip, protocol), nil
	case len(ip) >= 40 && ip[0]>>4 == 6:
		return netip.AddrFrom16([16]byte(ip[8:])), netip.AddrFrom16([16]byte(ip[24:])), insideIPv6(ip, protocol), nil
	default:
		return from, to, nil, err
	}
}

// ip returns the IP packet in a frame, or nothing.
func (p Packet) ip() ([]byte, error) {
	switch p.Link {
	case raw, rawIPv4, rawIPv6:
		return p.Data, nil
	case null, loop:
		return after(p.Data, 4), nil
	case ethernet:
		return byEtherType(after(p.Data, 12), after(p.Data, 14)), nil
	case linuxCooked:
		return byEtherType(after(p.Data, 14), after(p.Data, 16)), nil
	case linuxCooked2:
		return byEtherType(p.Data, after(p.Data, 20)), nil
	}
	return nil, fmt.Errorf("link type %d is not supported: capture with tcpdump -i any", p.Link)
}

func after(b []byte, n int) []byte { return b[min(n, len(b)):] }

func byEtherType(etherType, payload []byte) []byte {
	const ipv4, ipv6, vlan, outerVLAN = 0x0800, 0x86dd, 0x8100, 0x88a8
	for len(payload) > 0 {
		switch be.Uint16(etherType) {
		case ipv4, ipv6:
			return payload
		case vlan, outerVLAN:
			etherType, payload = after(payload, 2), after(payload, 4)
		default:
			return nil
		}
	}
	return nil
}

// trim drops a frame's padding. With segmentation offload, the length may be given as 0.
func trim(b []byte, length uint16) []byte {
	if length == 0 {
		return b
	}
	return b[:min(int(length), len(b))]
}

func insideIPv4(ip []byte, protocol byte) []byte {
	const fragmentBits = 0x3fff
	if ip[9] != protocol || be.Uint16(ip[6:])&fragmentBits != 0 || ip[0]&0xf < 5 {
		return nil
	}
	return after(trim(ip, be.Uint16(ip[2:])), int(ip[0]&0xf)*4)
}

func insideIPv6(ip []byte, protocol byte) []byte {
	const hopByHop, routing, destinationOptions = 0, 43, 60
	next, payload := ip[6], trim(ip[40:], be.Uint16(ip[4:]))
	for (next == hopByHop || next == routing || next == destinationOptions) && len(payload) >= 2 {
		next, payload = payload[0], after(payload, (int(payload[1])+1)*8)
	}
	if next != protocol {
		return nil
	}
	return payload
}
