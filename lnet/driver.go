package lnet

import (
	"errors"
	"sync"
)

// Driver moves messages over one network interface. Package drivertest checks
// an implementation against what is promised here.
type Driver interface {
	// ID names the interface and the process behind it.
	ID() ProcessID
	// Start begins handing messages to r. It is called once, before Send.
	Start(r Receiver) error
	// Send never waits for the network. It calls m.Done exactly once, perhaps
	// before it returns, and within a bounded time even if the peer is lost.
	// The message is delivered at most once.
	Send(m *Message)
	// Close fails what is unsent, and returns after the driver's goroutines have.
	Close() error
}

// Bell is what a Driver may also be, if its goroutines sleep in Go's network
// poller. Waking a goroutine through a channel rouses a second thread, which on
// an idle node doubles a round trip; waking it through the poller does not.
type Bell interface {
	// Await returns once ready is closed and Ring has been called, or the driver
	// has been closed. It has one caller at a time.
	Await(ready <-chan struct{})
	Ring()
}

// Receiver is a node, as its drivers see it.
type Receiver interface {
	// Receive takes one message from the neighbour from. If the payload is
	// wanted, it calls p.Read once. An error means that the neighbour broke the
	// protocol or that Read failed. A GET's REPLY, if it has one, reaches Send
	// before Receive returns.
	Receive(from ProcessID, h *Header, p Payload) error
	// Lost says that responses owed by a neighbour will not come. It calls
	// nothing in the driver, which may therefore hold its locks.
	Lost(neighbour ProcessID, cause error)
}

// Payload is the part of a message that the driver has yet to fetch.
type Payload interface {
	// Read fills dst from the start of the payload, which is at least as long.
	// The driver discards what is left, as it does when dst is recalled.
	Read(dst *Loan) error
}

// Message is a header and payload on their way to a neighbour.
type Message struct {
	// To is the next hop: the header's destination, or a router.
	To      ProcessID
	Header  Header
	Payload Loan
	// Done says that the driver has finished with the payload. The error wraps
	// ErrNotSent if the message certainly did not arrive.
	Done func(error)
}

var (
	// ErrNotSent marks a failure after which another path may safely be tried.
	ErrNotSent = errors.New("not sent")
	// ErrClosed says that the node or driver has been closed.
	ErrClosed = errors.New("closed")
	// ErrRecalled says that the memory's owner took it back during a transfer.
	ErrRecalled = errors.New("buffer recalled by its owner")
)

// NotSent marks err with ErrNotSent and leaves its text alone.
func NotSent(err error) error { return notSent{err} }

type notSent struct{ error }

func (e notSent) Unwrap() []error { return []error{e.error, ErrNotSent} }

// Loan is a caller's memory, lent to a driver. The node recalls it when an
// operation is cancelled, so the caller never waits for a stalled peer and the
// driver needs no cancellation of its own.
type Loan struct {
	size int

	mu       sync.Mutex
	data     Scatter
	begun    bool
	recalled bool
	unpin    func()
}

func (l *Loan) lend(data Scatter) { l.data, l.size = data, data.Len() }

// shorten keeps the first n bytes. The driver has not yet seen the loan.
func (l *Loan) shorten(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n < l.size {
		l.data, l.size = l.data.AppendRange(nil, 0, n), n
	}
}

// Len counts the bytes lent.
func (l *Loan) Len() int { return l.size }

// Use calls f, which must neither wait for the network nor keep the memory.
// After a recall it returns false instead, unless an outgoing payload has been
// used before: that goes on from a copy, since half a message cannot be unsent.
func (l *Loan) Use(f func(Scatter)) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recalled {
		return false
	}
	l.begun = true
	f(l.data)
	return true
}

// Pin is Use for a driver that lets a peer read the memory after f returns.
// A recall calls unpin, which must stop that, and be harmless if it is late.
func (l *Loan) Pin(f func(Scatter) (unpin func())) bool {
	return l.Use(func(data Scatter) { l.unpin = f(data) })
}

// recall ends the driver's access to the caller's memory.
func (l *Loan) recall(outgoing bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unpin != nil {
		l.unpin()
	} else if outgoing && l.begun && !l.recalled {
		l.data = Scatter{l.data.AppendBytes(make([]byte, 0, l.size))}
		return
	}
	l.data, l.unpin, l.recalled = nil, nil, true
}

// Bytes is a Payload that is already in memory.
type Bytes []byte

// Read implements Payload.
func (b Bytes) Read(dst *Loan) error {
	dst.Use(func(data Scatter) { data.Fill(b) })
	return nil
}
