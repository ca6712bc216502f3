// Package mad moves management datagrams. A [Port] is the seam to the wire,
// which Linux's umad devices, ibsim and heddle's simulator each implement. A
// [Mux] shares one port among management classes, and a [Client] paces,
// matches and retries requests. Nothing that arrives can make it panic.
package mad

import (
	"errors"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// ErrClosed is returned by a transport after its port was closed.
var ErrClosed = errors.New("mad: port closed")

// An Address is the far end of a packet. A reply goes to its request's Address, unchanged.
type Address struct {
	LID       iba.LID // iba.PermissiveLID for a directed route
	SL        iba.SL
	PathBits  uint8
	PKeyIndex uint16 // a slot of the local port's table, not a key
	QP        uint32 // 0 for SMPs, otherwise 1 unless redirected
	HasGRH    bool
	GRH       GRH
}

// A GRH is the global route header of a packet.
type GRH struct {
	GID          iba.GID // of the far end
	FlowLabel    uint32
	GIDIndex     uint8
	HopLimit     uint8
	TrafficClass uint8
}

// A Packet is one MAD, or one whole RMPP message: its headers once, with the
// Active flag, and then all of its data.
type Packet struct {
	Address
	Data []byte
	// Undelivered marks a request of ours that came back because it is known to
	// be lost. Only the common MAD header in Data is then valid.
	Undelivered bool
	// Timeout, unless 0, is how long the response to a request is of use. The port may drop a later one.
	Timeout time.Duration
}

// A Transport carries packets in batches.
//
// The upper 32 bits of a request's transaction ID belong to the transport.
// Responses go out untouched. A transport never retries.
type Transport interface {
	// Send may be called from any goroutine, does not wait for the far end and
	// does not keep the buffers. A packet that cannot go is dropped, as on the
	// wire; an error means that the transport has ended.
	Send(batch []Packet) error
	// Recv waits for at least one packet. One goroutine calls it, and the result
	// is the transport's own memory, valid until the next call.
	Recv() ([]Packet, error)
}

// A Port is an open local InfiniBand port.
type Port interface {
	GUID() iba.GUID
	// Transports returns the streams of QP0 and QP1, which may be one and the same.
	Transports() (smp, general Transport)
	// MaxInFlight is how many requests may await a response at once; 0 is no limit.
	// Each try counts, until it is answered or its Timeout has passed.
	MaxInFlight() int
	// SetIsSM says whether the port announces a subnet manager.
	SetIsSM(on bool) error
	// Close makes pending and later calls of both transports return ErrClosed.
	Close() error
}

// An Agent is a management class that a port is opened for. Responses to our
// own requests always arrive; Methods lists the requests that we serve.
type Agent struct {
	Class   iba.Class
	Version uint8
	Methods []iba.Method
	RMPP    bool
	OUI     uint32 // in the second vendor range
}
