package socklnd

import (
	"fmt"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	requestMagic = 0xacce7100
	helloMagic   = 0x45726963

	frameSize = 24
	// maxHelloAddresses bounds the list that old nodes append to a hello.
	maxHelloAddresses = 16
)

// Request opens a connection, ahead of the caller's hello.
type Request struct {
	// Version is 1 for a classic NID and 2 for a large one.
	Version uint32
	Callee  lnet.NID
}

// Layout walks r.
func (r *Request) Layout(c *wire.Codec) {
	c.Magic(requestMagic)
	wire.U32(c, "version", &r.Version)
	switch r.Version {
	case 1:
		r.Callee.Layout(c, "callee NID", lnet.Classic)
	case 2:
		r.Callee.Layout(c, "callee NID", lnet.Large)
	default:
		c.Failf("unknown acceptor version %d", r.Version)
	}
}

// ConnType is what a connection carries, in the view of the hello's sender.
type ConnType uint32

// The connection types.
const (
	Any ConnType = iota
	Control
	BulkIn
	BulkOut
	// Refused answers a duplicate, a new incarnation or a lost race.
	Refused ConnType = 0xffffffff
)

func (t ConnType) String() string {
	switch {
	case t <= BulkOut:
		return [...]string{"any", "control", "bulk in", "bulk out"}[t]
	case t == Refused:
		return "refused"
	}
	return fmt.Sprintf("type %d", uint32(t))
}

// inverse is the same connection, seen from its other end.
func (t ConnType) inverse() ConnType {
	switch t {
	case BulkIn:
		return BulkOut
	case BulkOut:
		return BulkIn
	}
	return t
}

// Hello is each side's first word on a connection.
type Hello struct {
	Version  uint32
	From, To lnet.ProcessID
	// An incarnation changes each time that a node starts.
	Incarnation, ToIncarnation uint64
	Type                       ConnType
}

// Form is how the hello, and the headers after it, lay out a NID.
func (h *Hello) Form() lnet.NIDForm {
	if h.Version == 4 {
		return lnet.Large
	}
	return lnet.Classic
}

// Layout walks h, in version 2, 3 or 4.
func (h *Hello) Layout(c *wire.Codec) {
	c.Magic(helloMagic)
	wire.U32(c, "version", &h.Version)
	if h.Version < 2 || h.Version > 4 {
		c.Failf("unknown hello version %d", h.Version)
	}
	h.From.NID.Layout(c, "sender NID", h.Form())
	h.To.NID.Layout(c, "receiver NID", h.Form())
	wire.U32(c, "sender PID", &h.From.PID)
	wire.U32(c, "receiver PID", &h.To.PID)
	wire.U64(c, "sender incarnation", &h.Incarnation)
	wire.U64(c, "receiver incarnation", &h.ToIncarnation)
	wire.U32(c, "connection type", &h.Type)
	var addresses uint32
	wire.U32(c, "address count", &addresses)
	if addresses > maxHelloAddresses {
		c.Failf("hello with %d addresses", addresses)
	}
	c.Pad("IPv4 addresses", 4*int(addresses))
}

// FrameKind says whether a message follows a frame's header.
type FrameKind uint32

// The frame kinds.
const (
	NoOp    FrameKind = 0xc0
	Message FrameKind = 0xc1
)

func (k FrameKind) String() string {
	switch k {
	case NoOp:
		return "no-op"
	case Message:
		return "message"
	}
	return wire.Hex(k).String()
}

const keepaliveCookie = 1

// Frame is everything that precedes a payload.
type Frame struct {
	Kind     FrameKind
	Checksum uint32 // sent only by version 2
	// Ask, on a message, wants a zero-copy ack once the payload has been read.
	// Ack is one. On a no-op the two may give a pair or a range of acks.
	Ask, Ack uint64
	Header   lnet.Header // of a message
}

// IsKeepalive reports whether f says only that its sender is there.
func (f *Frame) IsKeepalive() bool { return f.Kind == NoOp && f.Ask == 0 && f.Ack == keepaliveCookie }

// Layout walks f, in the byte order and form that the sender's hello had.
func (f *Frame) Layout(c *wire.Codec, form lnet.NIDForm) {
	wire.U32(c, "frame kind", &f.Kind)
	if f.Kind != NoOp && f.Kind != Message {
		c.Failf("unknown frame kind %v", f.Kind)
	}
	wire.U32(c, "checksum", &f.Checksum)
	wire.U64(c, "zero-copy request", &f.Ask)
	wire.U64(c, "zero-copy ack", &f.Ack)
	if f.Kind == Message {
		f.Header.Layout(c, form)
	}
}
