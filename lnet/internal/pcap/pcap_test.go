package pcap

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"pgregory.net/rapid"
)

// frame has gopacket build a packet around a segment.
func frame(link LinkType, vlan bool, s Segment) []byte {
	from, to := s.From.Addr().AsSlice(), s.To.Addr().AsSlice()
	var ip gopacket.SerializableLayer = &layers.IPv6{Version: 6, NextHeader: layers.IPProtocolTCP, SrcIP: from, DstIP: to}
	etherType := layers.EthernetTypeIPv6
	if s.From.Addr().Is4() {
		ip, etherType = &layers.IPv4{Version: 4, Protocol: layers.IPProtocolTCP, SrcIP: from, DstIP: to}, layers.EthernetTypeIPv4
	}
	stack := []gopacket.SerializableLayer{ip, &layers.TCP{
		SrcPort: layers.TCPPort(s.From.Port()), DstPort: layers.TCPPort(s.To.Port()), Seq: s.Seq, FIN: s.FIN, SYN: s.SYN, RST: s.RST, ACK: s.ACK,
		Options: slices.Repeat([]layers.TCPOption{{OptionType: layers.TCPOptionKindNop}}, int(s.Seq%9)),
	}, gopacket.Payload(s.Payload)}
	if vlan && link == ethernet {
		stack, etherType = slices.Insert(stack, 0, gopacket.SerializableLayer(&layers.Dot1Q{Type: etherType})), layers.EthernetTypeDot1Q
	}
	kind := be.AppendUint16(nil, uint16(etherType))
	head := map[LinkType]gopacket.SerializableLayer{
		ethernet:     &layers.Ethernet{SrcMAC: make([]byte, 6), DstMAC: make([]byte, 6), EthernetType: etherType},
		null:         &layers.Loopback{Family: layers.ProtocolFamilyIPv4},
		linuxCooked:  gopacket.Payload(append(make([]byte, 14), kind...)),
		linuxCooked2: gopacket.Payload(append(kind, make([]byte, 18)...)),
		raw:          gopacket.Payload{},
	}[link]
	out := gopacket.NewSerializeBuffer()
	gopacket.SerializeLayers(out, gopacket.SerializeOptions{FixLengths: true}, slices.Insert(stack, 0, head)...)
	return out.Bytes()
}

func file(format string, link LinkType, at time.Time, data []byte) []byte {
	var out bytes.Buffer
	info := gopacket.CaptureInfo{Timestamp: at, CaptureLength: len(data), Length: len(data)}
	switch format {
	case "pcapng":
		w, _ := pcapgo.NewNgWriter(&out, layers.LinkType(link))
		w.WritePacket(info, data)
		w.Flush()
	case "gzip":
		w := gzip.NewWriter(&out)
		w.Write(file("pcap", link, at, data))
		w.Close()
	case "big-endian":
		binary.Write(&out, be, []uint32{0xa1b2c3d4, 2<<16 | 4, 0, 0, 1 << 16, uint32(link),
			uint32(at.Unix()), uint32(at.Nanosecond() / 1000), uint32(len(data)), uint32(len(data))})
		out.Write(data)
	default:
		w := map[string]*pcapgo.Writer{"pcap": pcapgo.NewWriter(&out), "nanoseconds": pcapgo.NewWriterNanos(&out)}[format]
		w.WriteFileHeader(1<<16, layers.LinkType(link))
		w.WritePacket(info, data)
	}
	return out.Bytes()
}

var formats = []string{"pcap", "nanoseconds", "big-endian", "gzip", "pcapng"}

func TestReadsWhatGopacketWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ends := rapid.SampledFrom([][2]string{{"10.0.0.1:1023", "10.0.0.2:988"}, {"[fe80::1]:988", "[fe80::2]:1"}}).Draw(t, "ends")
		flags := rapid.IntRange(0, 31).Draw(t, "flags")
		want := Segment{
			netip.MustParseAddrPort(ends[0]), netip.MustParseAddrPort(ends[1]), rapid.Uint32().Draw(t, "seq"),
			flags&1 != 0, flags&2 != 0, flags&4 != 0, flags&8 != 0, append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "payload")...),
		}
		link := rapid.SampledFrom([]LinkType{ethernet, null, linuxCooked, linuxCooked2, raw}).Draw(t, "link")
		at := time.UnixMicro(rapid.Int64Range(0, 4e15).Draw(t, "time"))
		r, err := NewReader(bytes.NewReader(file(rapid.SampledFrom(formats).Draw(t, "format"), link, at, frame(link, flags&16 != 0, want))))
		if err != nil {
			t.Fatal(err)
		}
		p, err := r.Next()
		if got, _, _ := p.TCP(); err != nil || !p.Time.Equal(at) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v at %v, %v; want %+v at %v", got, p.Time, err, want, at)
		}
		if _, err := r.Next(); err != io.EOF {
			t.Fatalf("after the last packet: %v", err)
		}
	})
}

func TestPaddingIsNoPartOfASimplePacketThatWasCut(t *testing.T) {
	const snapLength, onTheWire = 5, 100
	var out bytes.Buffer
	w, _ := pcapgo.NewNgWriterInterface(&out, pcapgo.NgInterface{LinkType: layers.LinkTypeRaw, SnapLength: snapLength}, pcapgo.NgWriterOptions{})
	w.Flush()
	binary.Write(&out, binary.LittleEndian, []uint32{simplePacketBlock, 24, onTheWire, 0x04030201, 0x05, 24})
	theirs, err := pcapgo.NewNgReader(bytes.NewReader(out.Bytes()), pcapgo.NgReaderOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := theirs.ReadPacketData()
	ours, _ := NewReader(&out)
	if p, err := ours.Next(); err != nil || !bytes.Equal(p.Data, want) {
		t.Errorf("got %x, %v; want %x", p.Data, err, want)
	}
}

func FuzzReader(f *testing.F) {
	end := netip.MustParseAddrPort("[::1]:988")
	for _, format := range []string{"pcap", "pcapng"} {
		f.Add(file(format, ethernet, time.Unix(1, 0), frame(ethernet, true, Segment{From: end, To: end, Payload: []byte("lnet")})))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := NewReader(bytes.NewReader(data))
		for err == nil {
			var p Packet
			p, err = r.Next()
			if err == nil {
				if s, found, _ := p.TCP(); found && !bytes.Contains(p.Data, s.Payload) {
					t.Errorf("the payload %x is not in the packet", s.Payload)
				}
			}
		}
	})
}
