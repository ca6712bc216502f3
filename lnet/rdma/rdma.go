// Package rdma is the seam between LNet's o2ib driver and an adapter: reliable
// connections, made by the RDMA connection manager, that carry small messages and
// remote writes. Package verbs implements it with rdma-core.
package rdma

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
)

const (
	// MessageSize is the most bytes in one message.
	MessageSize = 4096
	// MaxWrites is the most writes that may go with one message.
	MaxWrites = 257
)

// Stack is a host's adapters, which are known by their IPv4 addresses.
type Stack interface {
	// Dial calls from a privileged port if it may. The hello and the reply are the
	// connection manager's private data, and arrive with zeros after them. The
	// connection has the given number of receive buffers. A refusal is a *Rejection.
	Dial(ctx context.Context, from netip.Addr, to netip.AddrPort, buffers int, hello []byte) (c Conn, reply []byte, err error)
	Listen(at netip.AddrPort) (Listener, error)
}

// Listener waits for calls. After Close, Next returns an error.
type Listener interface {
	Next() (Call, error)
	Close()
}

// Call is a request for a connection. It ends with one Accept or one Reject.
type Call interface {
	From() netip.AddrPort
	Hello() []byte
	Accept(ctx context.Context, buffers int, reply []byte) (Conn, error)
	Reject(why []byte)
}

// Conn is a queue pair in a protection domain of its own, so that its regions are
// closed to every other peer. Only Next waits for the peer.
type Conn interface {
	// HasRoom reports whether a send with that many writes would fit. If not, it will
	// once earlier sends have finished.
	HasRoom(writes int) bool
	// Queue prepares a send that has room: the writes, and then a copy of msg, which
	// has at most MessageSize bytes.
	Queue(writes []Write, msg []byte)
	// Flush starts the queued sends, in order. It and Queue have one caller at a time.
	Flush() error
	// Next waits for a message, which is valid until the next call. A nil message
	// says that the oldest send has finished. It has one caller at a time.
	Next() (msg []byte, err error)
	// Register opens memory to the adapter, and if asked to the peer's writes.
	Register(memory []byte, peerWrites bool) (Region, error)
	// Deregister closes it again, and does nothing after Close. If it fails, the
	// adapter may still have the memory.
	Deregister(Region) error
	// Close may be called often. When it returns, every region is deregistered.
	Close()
}

// Region is registered memory.
type Region struct {
	// Addr and RemoteKey are what the peer needs in order to write to it.
	Addr                uint64
	LocalKey, RemoteKey uint32
}

// Write moves registered memory to a peer's.
type Write struct {
	Data                []byte
	LocalKey, RemoteKey uint32
	RemoteAddr          uint64
}

var (
	// ErrDisconnected says that the peer has closed the connection.
	ErrDisconnected = errors.New("connection closed by the peer")
	// ErrUnreachable says that nothing at the address answers the connection manager.
	ErrUnreachable = errors.New("unreachable")
)

// Reason is why InfiniBand's connection manager says that a call was rejected.
type Reason uint16

// The reasons that callers act on.
const (
	NoListener Reason = 8
	StaleConn  Reason = 10
	ByConsumer Reason = 28 // the data says why
)

// Rejection is a call that was turned down.
type Rejection struct {
	Reason Reason
	Data   []byte
}

func (r *Rejection) Error() string {
	switch r.Reason {
	case NoListener, ByConsumer: // Linux gives the second, without data, for another address of the adapter
		return "connection refused: nothing listens there"
	case StaleConn:
		return "connection refused: the peer remembers an earlier one"
	}
	return fmt.Sprintf("connection refused by the connection manager, for reason %d", r.Reason)
}
