// Package selftest measures an LNet path with the protocol of Lustre's
// lnet_selftest module. Run drives a server, which may be a Lustre node with
// that module loaded, and RunRound has such nodes test each other. A Server
// answers those, or Lustre's lst.
package selftest

import (
	"fmt"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// The portals of the protocol.
const (
	TestPortal      lnet.Portal = 50 // requests for Bulk and Ping
	FrameworkPortal lnet.Portal = 51 // other requests
	DataPortal      lnet.Portal = 52 // replies and bulk data
)

const (
	// MessageSize is the length of every request and reply.
	MessageSize = 160

	messageMagic   = 0xeeb0f00d
	messageVersion = 1
	pingMagic      = 0xbabeface
	nameSize       = 32
	// featureBulkBytes is the one session feature: lengths are not in pages.
	featureBulkBytes = 1
)

// Service is a kind of request, and its match bits.
type Service uint32

// The services.
const (
	Debug Service = iota
	MakeSession
	RemoveSession
	Batch
	AddTest
	Statistics
	Join
	Bulk Service = 11
	Ping Service = 12
)

// services is indexed by half the message type.
var services = [...]struct {
	Service
	name string
}{
	{MakeSession, "make session"}, {RemoveSession, "remove session"}, {Batch, "batch"},
	{Statistics, "statistics"}, {AddTest, "add test"}, {Debug, "debug"},
	{Bulk, "bulk"}, {Ping, "ping"}, {Join, "join"},
}

func (s Service) String() string {
	if t, ok := s.requestType(); ok {
		return services[t/2].name
	}
	return fmt.Sprintf("service %d", uint32(s))
}

func (s Service) requestType() (uint32, bool) {
	for i, known := range services {
		if known.Service == s {
			return 2 * uint32(i), true
		}
	}
	return 0, false
}

func (s Service) portal() lnet.Portal {
	if s >= Bulk {
		return TestPortal
	}
	return FrameworkPortal
}

// Status is the outcome of a request: zero, or a Linux errno on any system.
type Status uint32

// The statuses that servers give.
const (
	OK          Status = 0
	NotFound    Status = 2
	NoSession   Status = 3
	NoMemory    Status = 12
	Busy        Status = 16
	Invalid     Status = 22
	BadFeatures Status = 71
	BadData     Status = 74
	Unsupported Status = 95
)

func (s Status) Error() string {
	switch s {
	case OK:
		return "OK"
	case NotFound:
		return "no such session, batch or test (ENOENT)"
	case NoSession:
		return "no such session (ESRCH)"
	case NoMemory:
		return "out of memory, or over a limit (ENOMEM)"
	case Busy:
		return "busy with another session (EBUSY)"
	case Invalid:
		return "invalid request (EINVAL)"
	case BadFeatures:
		return "session features differ (EPROTO)"
	case BadData:
		return "bulk data is corrupt (EBADMSG)"
	case Unsupported:
		return "not supported (EOPNOTSUPP)"
	}
	return fmt.Sprintf("errno %d", uint32(s))
}

// SessionID is a console's NID, and a stamp that tells its sessions apart.
type SessionID struct {
	Console lnet.NID
	Stamp   uint64
}

func noSession() SessionID { return SessionID{lnet.WildcardNID(), ^uint64(0)} }

// Message is any request or reply. Each uses only some of the fields.
type Message struct {
	Service   Service
	IsReply   bool
	BigEndian bool // as the sender is, and so its bulk pattern
	Features  uint32

	ReplyID, BulkID lnet.MatchBits
	Status          Status
	Session         SessionID
	Name            string // of the session; in a Join request, of the group
	Timeout, Force  uint32

	Batch              uint64
	BatchOp, TestIndex uint32
	Active             uint32 // tests of a batch, or streams of a test
	Test               Test
	Counters           Counters

	Direction Direction
	Check     Check
	Length    uint32

	PingMagic            uint32
	Sequence             uint32
	Seconds, Nanoseconds uint64
}

// Test is what an AddTest request describes.
type Test struct {
	Service                     Service
	Loops, Concurrency, Targets uint32
	IsClient, StopOnError       uint8
}

// Counters are the part of a Statistics reply that a Server fills.
type Counters struct {
	RunningMillis, ActiveBatches       uint32
	BulkErrors, PingErrors             uint32
	Errors, Sent, Received, Dropped    uint32
	BulkGot, BulkPut                   uint64
	LNetSent, LNetReceived, LNetDrops  uint32
	SentBytes, ReceivedBytes, DropSize uint64
}

func (m *Message) encode() lnet.Scatter {
	c := wire.Encoder(make([]byte, 0, MessageSize))
	m.Layout(&c)
	return lnet.Scatter{c.Bytes()}
}

func (m *Message) decode(b []byte) error {
	c := wire.Decoder(b)
	m.Layout(&c)
	return c.Err()
}

// Layout walks m.
func (m *Message) Layout(c *wire.Codec) {
	end := len(c.Bytes()) + MessageSize
	c.Magic(messageMagic)
	m.BigEndian = c.BigEndian
	version := uint32(messageVersion)
	wire.U32(c, "version", &version)
	if version != messageVersion {
		c.Failf("unknown version %d", version)
	}
	m.layoutType(c)
	c.Pad("reserved", 8)
	wire.U32(c, "session features", &m.Features)
	if m.IsReply {
		wire.U32(c, "status", &m.Status)
		m.layoutReply(c)
	} else {
		wire.U64(c, "reply id", &m.ReplyID)
		m.layoutRequest(c)
	}
	c.Pad("padding", end-len(c.Bytes()))
}

func (m *Message) layoutType(c *wire.Codec) {
	typ, _ := m.Service.requestType()
	if m.IsReply {
		typ++
	}
	typ = uint32(c.Integer(4, uint64(typ)))
	if int(typ/2) >= len(services) {
		c.Failf("unknown message type %d", typ)
		return
	}
	m.Service, m.IsReply = services[typ/2].Service, typ%2 == 1
	wire.Note(c, "selftest type", 4, messageType{m.Service, m.IsReply})
}

type messageType struct {
	Service
	isReply bool
}

func (t messageType) String() string {
	if t.isReply {
		return t.Service.String() + " reply"
	}
	return t.Service.String() + " request"
}

// String sums m up.
func (m *Message) String() string {
	text := messageType{m.Service, m.IsReply}.String()
	switch {
	case m.IsReply:
		return text + ": " + m.Status.Error()
	case m.Service == Bulk:
		return fmt.Sprintf("%s: %v %d bytes, check %v", text, m.Direction, m.Length, m.Check)
	}
	return text
}

func (m *Message) layoutRequest(c *wire.Codec) {
	if m.Service == Bulk || m.Service == AddTest {
		wire.U64(c, "bulk id", &m.BulkID)
	}
	m.layoutSession(c)
	switch m.Service {
	case Debug:
		ignored32(c, "flags")
	case MakeSession:
		wire.U32(c, "force", &m.Force)
		c.Text("session name", nameSize, &m.Name)
	case Batch:
		wire.U64(c, "batch", &m.Batch)
		wire.U32(c, "operation (1 run, 2 stop, 3 query)", &m.BatchOp)
		wire.U32(c, "test index", &m.TestIndex)
		wire.U32(c, "force", &m.Force)
	case AddTest:
		m.layoutTest(c)
	case Statistics:
		ignored32(c, "kind")
	case Join:
		c.Text("group name", nameSize, &m.Name)
	case Bulk:
		wire.U32(c, "direction", &m.Direction)
		wire.U32(c, "length", &m.Length)
		wire.U32(c, "check", &m.Check)
	case Ping:
		m.layoutPing(c)
		wire.U64(c, "seconds", &m.Seconds)
		wire.U64(c, "nanoseconds", &m.Nanoseconds)
	}
}

func (m *Message) layoutReply(c *wire.Codec) {
	m.layoutSession(c)
	switch m.Service {
	case Debug, MakeSession, Join:
		wire.U32(c, "session timeout", &m.Timeout)
		if m.Service == Debug {
			ignored32(c, "batches")
		}
		c.Text("session name", nameSize, &m.Name)
	case Batch:
		wire.U32(c, "active tests", &m.Active)
		ignored32(c, "time left")
	case Statistics:
		m.Counters.layout(c)
	case Ping:
		m.layoutPing(c)
	}
}

func (m *Message) layoutSession(c *wire.Codec) {
	if m.Service < Bulk {
		m.Session.Console.Layout(c, "session console", lnet.Classic)
		wire.U64(c, "session stamp", &m.Session.Stamp)
	}
}

func (m *Message) layoutPing(c *wire.Codec) {
	m.PingMagic = uint32(c.Integer(4, uint64(m.PingMagic)))
	wire.Note(c, "ping magic", 4, wire.Hex(m.PingMagic))
	wire.U32(c, "sequence", &m.Sequence)
}

func (m *Message) layoutTest(c *wire.Codec) {
	wire.U64(c, "batch", &m.Batch)
	wire.U32(c, "test", &m.Test.Service)
	wire.U32(c, "loops", &m.Test.Loops)
	wire.U32(c, "concurrency", &m.Test.Concurrency)
	wire.U8(c, "is client", &m.Test.IsClient)
	wire.U8(c, "stop on error", &m.Test.StopOnError)
	wire.U32(c, "targets", &m.Test.Targets)
	if m.Test.Service != Bulk || m.Features&featureBulkBytes == 0 {
		return
	}
	m.Direction = Direction(c.Integer(2, uint64(m.Direction)))
	wire.Note(c, "direction", 2, m.Direction)
	m.Check = Check(c.Integer(2, uint64(m.Check)))
	wire.Note(c, "check", 2, m.Check)
	wire.U32(c, "length", &m.Length)
	ignored32(c, "offset")
}

func (n *Counters) layout(c *wire.Codec) {
	wire.U32(c, "session age in ms", &n.RunningMillis)
	wire.U32(c, "active batches", &n.ActiveBatches)
	ignored32(c, "zombie sessions")
	wire.U32(c, "bulk errors", &n.BulkErrors)
	wire.U32(c, "ping errors", &n.PingErrors)
	wire.U32(c, "RPC errors", &n.Errors)
	wire.U32(c, "RPCs sent", &n.Sent)
	wire.U32(c, "RPCs received", &n.Received)
	wire.U32(c, "RPCs dropped", &n.Dropped)
	ignored32(c, "RPCs expired")
	wire.U64(c, "bulk bytes got", &n.BulkGot)
	wire.U64(c, "bulk bytes put", &n.BulkPut)
	ignored32(c, "LNet messages in use", "LNet messages at most", "LNet errors")
	wire.U32(c, "LNet messages sent", &n.LNetSent)
	wire.U32(c, "LNet messages received", &n.LNetReceived)
	ignored32(c, "LNet messages routed")
	wire.U32(c, "LNet messages dropped", &n.LNetDrops)
	wire.U64(c, "LNet bytes sent", &n.SentBytes)
	wire.U64(c, "LNet bytes received", &n.ReceivedBytes)
	wire.U64(c, "LNet bytes routed", new(uint64))
	wire.U64(c, "LNet bytes dropped", &n.DropSize)
}

// ignored32 walks fields that are explained, but sent as zero and never used.
func ignored32(c *wire.Codec, names ...string) {
	for _, name := range names {
		wire.U32(c, name, new(uint32))
	}
}
