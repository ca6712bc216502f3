// Package msgport carries LNet over a fabric that offers small messages and
// remote reads, as Myrinet's GM did.
//
// A small message travels whole, into a buffer that the receiver has posted.
// For a large one the sender offers its registered fragments, and the receiver
// pulls them. Either way the receiver ends with a verdict, and until that comes
// the sender holds a token and repeats itself a bounded number of times. A
// repeat is never delivered twice. No address crosses the wire.
package msgport

import (
	"errors"

	"github.com/heddle-fabric/heddle/lnet"
)

// BufferSize is the most bytes in one of a port's messages.
const BufferSize = 4096

// Region is a port's handle for registered memory.
type Region uint64

// ErrDropped is how Port.Send says that trying again may succeed.
var ErrDropped = errors.New("dropped")

// Port is the fabric. It may lose, repeat and reorder messages, but not alter
// them. Its methods are called concurrently, and only Receive waits for a peer.
type Port interface {
	NID() lnet.NID
	// Send copies msg toward another port. An error other than ErrDropped means
	// that no such port is there.
	Send(to lnet.NID, msg []byte) error
	// Post gives the port a buffer of BufferSize bytes for one message.
	Post(buf []byte)
	// Receive waits for a message, and returns it in a posted buffer. After Close
	// it returns an error.
	Receive() (from lnet.NID, msg []byte, err error)
	// Register lets another port read the memory until Deregister, which ignores a
	// region that is already gone.
	Register(reader lnet.NID, memory []byte) (Region, error)
	Deregister(Region)
	// Get fills dst from a region of another port. It fails unless the region is
	// registered throughout, and holds the bytes asked for.
	Get(from lnet.NID, region Region, offset int, dst []byte) error
	Close() error
}
