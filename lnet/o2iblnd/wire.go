package o2iblnd

import (
	"fmt"
	"math/bits"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/rdma"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	magic = 0x0be91b91

	prefixSize     = 48
	checksumOffset = 12
	// PayloadOffset is where an immediate payload begins.
	PayloadOffset = prefixSize + 72
	// MaxImmediate is the largest payload that travels with its header.
	MaxImmediate = rdma.MessageSize - PayloadOffset

	// noMatch is the status of a GET that found no memory: Linux's -ENODATA.
	noMatch = -61
	// failed is the status of any other failure: Linux's -EIO.
	failed = -5
)

// Version is a version of the protocol.
type Version uint16

// The versions. In the first, a no-op takes a credit and the queue depth is 8.
const (
	Version1 Version = 0x11
	Version2 Version = 0x12
)

func (v Version) String() string { return wire.Hex(v).String() }

func (v Version) known() bool { return v == Version1 || v == Version2 }

// Type is a kind of message.
type Type uint8

// The message types. The source of the data always writes it.
const (
	ConnRequest Type = 0xc0
	ConnAck     Type = 0xc1
	NoOp        Type = 0xd0
	Immediate   Type = 0xd1 // header and payload
	PutRequest  Type = 0xd2 // source: here is a header
	PutNak      Type = 0xd3 // sink: none of the payload is wanted
	PutAck      Type = 0xd4 // sink: write it here
	PutDone     Type = 0xd5 // source: written
	GetRequest  Type = 0xd6 // sink: here is a GET, and where its reply goes
	GetDone     Type = 0xd7 // source: written, or not found
)

var typeNames = map[Type]string{
	ConnRequest: "CONNREQ", ConnAck: "CONNACK", NoOp: "NOOP", Immediate: "IMMEDIATE", PutRequest: "PUT_REQ",
	PutNak: "PUT_NAK", PutAck: "PUT_ACK", PutDone: "PUT_DONE", GetRequest: "GET_REQ", GetDone: "GET_DONE",
}

func (t Type) String() string {
	if name, known := typeNames[t]; known {
		return name
	}
	return fmt.Sprintf("type %#x", uint8(t))
}

// Instance is one run of a node's interface.
type Instance struct {
	NID         lnet.NID
	Incarnation uint64
}

// Params are what the two ends of a connection agree on.
type Params struct {
	QueueDepth, Fragments uint16
	MessageSize           uint32
}

func (p *Params) layout(c *wire.Codec) {
	wire.U16(c, "queue depth", &p.QueueDepth)
	wire.U16(c, "most fragments", &p.Fragments)
	wire.U32(c, "largest message", &p.MessageSize)
}

func (p Params) String() string {
	return fmt.Sprintf("queue depth %d, %d fragments, messages of %d bytes", p.QueueDepth, p.Fragments, p.MessageSize)
}

// Message is any message. Each type uses only some of the fields.
type Message struct {
	Version  Version
	Type     Type
	Credits  uint8 // that the sender gives back
	From, To Instance

	Params  Params
	Header  lnet.Header
	Payload []byte // of a decoded Immediate; the sender appends its own
	// Cookie is what the answer to this message will name, and Answers is the
	// cookie of the message that this one answers.
	Cookie, Answers wire.Hex
	// Status is the bytes written, or a negative errno.
	Status int32
	// Key and Fragments are the sink's memory.
	Key       uint32
	Fragments []lnd.Fragment
}

// Begins reports whether b starts as a message does.
func Begins(b []byte) bool {
	c := wire.Decoder(b)
	c.Magic(magic)
	return c.Err() == nil
}

// Layout walks m, which must begin the codec's bytes. It checks a checksum if
// there is one, and writes none.
func (m *Message) Layout(c *wire.Codec) {
	c.Magic(magic)
	wire.U16(c, "version", &m.Version)
	if !m.Version.known() {
		c.Failf("unknown version %v", m.Version)
	}
	wire.U8(c, "o2ib type", &m.Type)
	wire.U8(c, "credits returned", &m.Credits)
	size, sum := uint32(m.size()), uint32(0)
	wire.U32(c, "message size", &size)
	wire.U32(c, "checksum", &sum)
	m.From.NID.Layout(c, "sender NID", lnet.Classic)
	wire.U64(c, "sender incarnation", &m.From.Incarnation)
	m.To.NID.Layout(c, "receiver NID", lnet.Classic)
	wire.U64(c, "receiver incarnation", &m.To.Incarnation)
	m.layoutBody(c)
	if c.Encoding() || c.Err() != nil {
		return
	}
	if int(size) < m.size() || size > rdma.MessageSize {
		c.Failf("%v says that it has %d bytes, and needs %d", m.Type, size, m.size())
	}
	c.Pad("padding", int(size)-m.size())
	// Lustre 2.17 sums its buffer, and may send an immediate payload from elsewhere.
	if sum != 0 && len(m.Payload) == 0 && sum != checksum[int8](c.Bytes()) && sum != checksum[uint8](c.Bytes()) {
		c.Failf("bad checksum %#x", sum)
	}
}

func (m *Message) layoutBody(c *wire.Codec) {
	switch m.Type {
	case ConnRequest, ConnAck:
		m.Params.layout(c)
	case NoOp:
	case Immediate:
		m.Header.Layout(c, lnet.Classic)
		if !c.Encoding() {
			m.Payload = c.Take(int(m.Header.Payload))
		}
	case PutRequest:
		m.Header.Layout(c, lnet.Classic)
		if m.Header.Type != lnet.Put && m.Header.Type != lnet.Reply {
			c.Failf("%v with the header of %v", m.Type, m.Header.Type)
		}
		layoutCookie(c, "cookie", &m.Cookie)
	case GetRequest:
		m.Header.Layout(c, lnet.Classic)
		if m.Header.Type != lnet.Get {
			c.Failf("%v with the header of %v", m.Type, m.Header.Type)
		}
		layoutCookie(c, "cookie", &m.Cookie)
		m.layoutSink(c)
	case PutAck:
		layoutCookie(c, "cookie answered", &m.Answers)
		layoutCookie(c, "cookie", &m.Cookie)
		m.layoutSink(c)
	case PutNak, PutDone, GetDone:
		layoutCookie(c, "cookie answered", &m.Answers)
		m.Status = int32(c.Integer(4, uint64(uint32(m.Status))))
		wire.Note(c, "status", 4, m.Status)
	default:
		c.Failf("unknown message %v", m.Type)
	}
}

// layoutCookie ignores the sender's byte order: a cookie goes back as it came.
func layoutCookie(c *wire.Codec, name string, cookie *wire.Hex) {
	outer := c.BigEndian
	c.BigEndian = false
	wire.U64(c, name, cookie)
	c.BigEndian = outer
}

func (m *Message) layoutSink(c *wire.Codec) {
	wire.U32(c, "remote key", &m.Key)
	count := uint32(len(m.Fragments))
	wire.U32(c, "fragments", &count)
	if count == 0 || count > rdma.MaxWrites {
		c.Failf("%d fragments: want 1 to %d", count, rdma.MaxWrites)
		return
	}
	if !c.Encoding() {
		m.Fragments = make([]lnd.Fragment, count)
	}
	for i := range m.Fragments {
		wire.U32(c, "fragment length", &m.Fragments[i].Length)
		wire.U64(c, "fragment address", (*wire.Hex)(&m.Fragments[i].Where))
	}
}

// Room counts the bytes in the sink's fragments.
func (m *Message) Room() int {
	room := 0
	for _, f := range m.Fragments {
		room += int(f.Length)
	}
	return room
}

func (m *Message) size() int {
	header, sink := lnet.HeaderSize(lnet.Classic), 8+12*len(m.Fragments)
	switch m.Type {
	case ConnRequest, ConnAck:
		return prefixSize + 8
	case Immediate:
		return prefixSize + header + int(m.Header.Payload)
	case PutRequest:
		return prefixSize + header + 8
	case GetRequest:
		return prefixSize + header + 8 + sink
	case PutAck:
		return prefixSize + 16 + sink
	case PutNak, PutDone, GetDone:
		return prefixSize + 12
	}
	return prefixSize
}

// checksum adds each byte to a rotating sum. Whether a byte has a sign depends on
// how the sender's kernel was compiled.
func checksum[Char int8 | uint8](msg []byte) uint32 {
	var sum uint32
	for i, b := range msg {
		sum = bits.RotateLeft32(sum, 1)
		if i < checksumOffset || i >= checksumOffset+4 {
			sum += uint32(Char(b))
		}
	}
	return max(sum, 1)
}

// Why is a callee's reason for a refusal.
type Why uint8

// The reasons.
const (
	LostRace Why = iota + 1
	NoResources
	Fatal
	WrongVersion
	Stale
	WrongFragments
	WrongQueueDepth
	NoService
	TooEarly
)

func (w Why) String() string {
	names := [...]string{
		LostRace: "the callee's own call wins", NoResources: "out of resources", Fatal: "not acceptable",
		WrongVersion: "another version", Stale: "one end has restarted", WrongFragments: "another number of fragments",
		WrongQueueDepth: "the queue is too deep", NoService: "no such service", TooEarly: "still starting",
	}
	if w == 0 || int(w) >= len(names) {
		return fmt.Sprintf("reason %d", uint8(w))
	}
	return names[w]
}

// Refusal is the private data of a rejected call.
type Refusal struct {
	Version Version
	Why     Why
	// Incarnation and Params are the callee's. They are zero if it does not have
	// the NID, or gave up before it looked.
	Incarnation uint64
	Params      Params
}

// Layout walks r.
func (r *Refusal) Layout(c *wire.Codec) {
	c.Magic(magic)
	wire.U16(c, "version", &r.Version)
	wire.U8(c, "reason", &r.Why)
	c.Pad("padding", 1)
	wire.U64(c, "incarnation", &r.Incarnation)
	r.Params.layout(c)
}

func (r *Refusal) Error() string { return fmt.Sprintf("connection refused: %v", r.Why) }

type layout interface{ Layout(*wire.Codec) }

// encode is for what the driver has built from values that it has checked.
func encode(v layout) []byte {
	c := wire.Encoder(nil)
	v.Layout(&c)
	return c.Bytes()
}

func decode(b []byte, v layout) error {
	c := wire.Decoder(b)
	v.Layout(&c)
	return c.Err()
}
