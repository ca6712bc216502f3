package lnet

import (
	"fmt"
	"math"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	// MaxPayload is the most bytes in one message.
	MaxPayload = 1 << 20
	// MaxFragments is the most pieces in one scatter list.
	MaxFragments = 256
)

// MessageType is one of LNet's four messages.
type MessageType uint32

// The message types.
const (
	Ack MessageType = iota
	Put
	Get
	Reply
)

func (t MessageType) String() string {
	if t > Reply {
		return fmt.Sprintf("type %d", uint32(t))
	}
	return [...]string{"ACK", "PUT", "GET", "REPLY"}[t]
}

// IsResponse reports whether t answers another message.
func (t MessageType) IsResponse() bool { return t == Ack || t == Reply }

// Portal is a numbered list of match entries.
type Portal uint32

// MatchBits choose an entry within a portal.
type MatchBits uint64

func (m MatchBits) String() string { return wire.Hex(m).String() }

// Handle leads a response back to its operation. Only its maker interprets it.
type Handle struct{ Interface, Object wire.Hex }

// NoHandle is the handle of a PUT that wants no ACK.
func NoHandle() Handle { return Handle{math.MaxUint64, math.MaxUint64} }

// Header precedes every message.
type Header struct {
	To, From ProcessID
	Type     MessageType
	Payload  uint32 // bytes that follow
	Handle   Handle

	MatchBits  MatchBits // all but REPLY
	Portal     Portal    // PUT and GET
	Offset     uint32    // PUT and GET
	HeaderData wire.Hex  // PUT
	Length     uint32    // GET: most bytes wanted; ACK: bytes accepted
}

// HeaderSize is the length of a header whose NIDs have the given form.
func HeaderSize(form NIDForm) int {
	if form == Classic {
		return 72
	}
	return 96
}

// Layout walks h, and fails on a type or payload length that LNet forbids.
func (h *Header) Layout(c *wire.Codec, form NIDForm) {
	outer := c.BigEndian
	c.BigEndian = false
	end := len(c.Bytes()) + HeaderSize(form)
	h.To.NID.Layout(c, "destination NID", form)
	h.From.NID.Layout(c, "source NID", form)
	wire.U32(c, "destination PID", &h.To.PID)
	wire.U32(c, "source PID", &h.From.PID)
	wire.U32(c, "message type", &h.Type)
	wire.U32(c, "payload length", &h.Payload)
	wire.U64(c, "handle: interface cookie", &h.Handle.Interface)
	wire.U64(c, "handle: object cookie", &h.Handle.Object)
	largest := uint32(MaxPayload)
	switch h.Type {
	case Ack:
		largest = 0
		wire.U64(c, "match bits", &h.MatchBits)
		wire.U32(c, "length accepted", &h.Length)
	case Put:
		wire.U64(c, "match bits", &h.MatchBits)
		wire.U64(c, "header data", &h.HeaderData)
		wire.U32(c, "portal", &h.Portal)
		wire.U32(c, "offset", &h.Offset)
	case Get:
		largest = 0
		wire.U64(c, "match bits", &h.MatchBits)
		wire.U32(c, "portal", &h.Portal)
		wire.U32(c, "offset", &h.Offset)
		wire.U32(c, "length wanted", &h.Length)
	case Reply:
	default:
		c.Failf("unknown message %v", h.Type)
	}
	if h.Payload > largest {
		c.Failf("%v with a payload of %d bytes, over its limit of %d", h.Type, h.Payload, largest)
	}
	c.Pad("padding", end-len(c.Bytes()))
	c.BigEndian = outer
}
