package shm

import (
	"sync/atomic"
	"unsafe"

	"github.com/heddle-fabric/heddle/lnet/msgport"
)

// ringSlots has room for a send from every token, and a verdict on each of the
// peer's.
const ringSlots = 2 * msgport.MaxTokens

const ringSize = int(unsafe.Sizeof(ring{}))

// ring carries messages from one process to one other. Neither trusts the
// other's counter further than to index a slot.
type ring struct {
	written atomic.Uint32
	_       [lineSize - 4]byte
	read    atomic.Uint32
	asleep  atomic.Bool // the reader wants a byte on the socket
	// reachable says that the reader can read the writer's process: it found the
	// nonce at nonceAt, which is where the writer has this ring mapped.
	reachable      atomic.Bool
	nonce, nonceAt atomic.Uint64
	_              [lineSize - 32]byte
	slots          [ringSlots]struct {
		length atomic.Uint32
		data   [msgport.BufferSize]byte
	}
}

// put reports whether there was room for msg.
func (r *ring) put(msg []byte) bool {
	written := r.written.Load()
	if written-r.read.Load() >= ringSlots {
		return false
	}
	slot := &r.slots[written%ringSlots]
	slot.length.Store(uint32(copy(slot.data[:], msg)))
	r.written.Add(1)
	return true
}

func (r *ring) empty() bool { return r.read.Load() == r.written.Load() }

// take moves the oldest message of a ring that is not empty into buf.
func (r *ring) take(buf []byte) []byte {
	slot := &r.slots[r.read.Load()%ringSlots]
	n := copy(buf, slot.data[:min(slot.length.Load(), msgport.BufferSize)])
	r.read.Add(1)
	return buf[:n]
}
