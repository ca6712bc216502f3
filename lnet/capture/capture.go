// Package capture explains the LNet traffic in a pcap or pcapng file. It
// reassembles TCP, and accounts for every byte: what it cannot explain, it says.
package capture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/heddle-fabric/heddle/lnet/socklnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// Kind is what a record holds.
type Kind string

// The kinds of record.
const (
	Request     Kind = "request"
	Hello       Kind = "hello"
	Frame       Kind = "frame"
	Refusal     Kind = "refusal"     // a callee that closed without a hello
	Unexplained Kind = "unexplained" // bytes that are missing, or made no sense
)

// Record is one thing that one side of a connection sent.
type Record struct {
	Time    time.Time      `json:"time"`
	From    netip.AddrPort `json:"from"`
	To      netip.AddrPort `json:"to"`
	Kind    Kind           `json:"kind"`
	Summary string         `json:"summary"`
	Size    int            `json:"size"`
	// Fields cover the bytes in order, unless they are unexplained.
	Fields []wire.Field `json:"fields,omitempty"`
	// Data is the bytes. It is valid only until the callback returns.
	Data []byte `json:"-"`
}

// Totals sum up a file.
type Totals struct {
	Packets     int `json:"packets"`
	Connections int `json:"connections"`
	Explained   int `json:"explained_bytes"`
	Unexplained int `json:"unexplained_bytes"`
}

// Options choose what Decode does.
type Options struct {
	// Port marks a connection as LNet's (default 988). One on another port is
	// taken if the capture has its opening request.
	Port uint16
	// Fields asks for Record.Fields, which is most of the work.
	Fields bool
}

// Decode calls found for each record, in the order in which they were completed.
// A damaged or cut-off file is an error, after what could be read of it.
func Decode(file io.Reader, opts Options, found func(*Record)) (Totals, error) {
	next, err := open(file)
	if err != nil {
		return Totals{}, fmt.Errorf("not a pcap or pcapng file: %w", err)
	}
	if opts.Port == 0 {
		opts.Port = socklnd.Port
	}
	d := newDecoder(opts, found)
	for err == nil {
		var p packet
		if p, err = next(); err == nil {
			d.totals.Packets++
			err = d.packet(p)
		}
	}
	d.endAll()
	if err == io.EOF {
		return d.totals, nil
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut off")
	}
	return d.totals, fmt.Errorf("after packet %d: %w", d.totals.Packets, err)
}

type packet struct {
	data []byte
	gopacket.CaptureInfo
	link layers.LinkType
}

func open(file io.Reader) (next func() (packet, error), err error) {
	buffered := bufio.NewReaderSize(file, 1<<16)
	if magic, _ := buffered.Peek(4); bytes.Equal(magic, []byte("\n\r\r\n")) {
		r, err := pcapgo.NewNgReader(buffered, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		return func() (p packet, err error) {
			if p.data, p.CaptureInfo, err = r.ZeroCopyReadPacketData(); err == nil {
				p.link, _ = p.AncillaryData[0].(layers.LinkType)
			}
			return p, err
		}, err
	}
	r, err := pcapgo.NewReader(buffered)
	return func() (p packet, err error) {
		p.data, p.CaptureInfo, err = r.ZeroCopyReadPacketData()
		if p.link = r.LinkType(); err == io.EOF && p.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF // the packet's header was there
		}
		return p, err
	}, err
}

// segment is the part of a packet that matters here.
type segment struct {
	flow
	*layers.TCP
}

// dissect finds the TCP segment in a packet, if it has one.
func dissect(p packet) (s segment, ok bool, err error) {
	switch p.link {
	case layers.LinkTypeEthernet, layers.LinkTypeLinuxSLL, layers.LinkTypeLinuxSLL2, layers.LinkTypeRaw,
		layers.LinkTypeNull, layers.LinkTypeLoop, layers.LinkTypeIPv4, layers.LinkTypeIPv6:
	default:
		return s, false, fmt.Errorf("link type %d is not supported: capture with tcpdump -i any", uint16(p.link))
	}
	parsed := gopacket.NewPacket(p.data, p.link, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
	s.TCP, ok = parsed.Layer(layers.LayerTypeTCP).(*layers.TCP)
	if !ok || parsed.NetworkLayer() == nil || len(s.Contents) == 0 {
		return s, false, nil
	}
	source, destination := parsed.NetworkLayer().NetworkFlow().Endpoints()
	from, _ := netip.AddrFromSlice(source.Raw())
	to, _ := netip.AddrFromSlice(destination.Raw())
	s.flow = flow{netip.AddrPortFrom(from, uint16(s.SrcPort)), netip.AddrPortFrom(to, uint16(s.DstPort))}
	return s, true, nil
}
