// Package capture explains the LNet traffic in a pcap or pcapng file. It
// reassembles TCP and RoCE v2, and accounts for every byte: what it cannot explain, it says.
package capture

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/heddle-fabric/heddle/lnet/internal/pcap"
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
	Write       Kind = "write"       // bulk data, by RDMA
	Refusal     Kind = "refusal"     // a callee that closed without a hello, or rejected a call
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
	// Missing counts the packets that a RoCE connection lacks. Their sizes are unknown.
	Missing int `json:"missing_packets,omitempty"`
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
	packets, err := pcap.NewReader(file)
	if err != nil {
		return Totals{}, fmt.Errorf("not a pcap or pcapng file: %w", err)
	}
	if opts.Port == 0 {
		opts.Port = socklnd.Port
	}
	d := newDecoder(opts, found)
	for err == nil {
		var p pcap.Packet
		p, err = packets.Next()
		if err == nil {
			d.totals.Packets++
			err = d.packet(p)
		}
	}
	d.endAll()
	d.roce.endAll()
	if err == io.EOF {
		return d.totals, nil
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut off")
	}
	return d.totals, fmt.Errorf("after packet %d: %w", d.totals.Packets, err)
}
