package lnet

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

// Request says where a PUT or GET goes, and with what memory.
type Request struct {
	To        ProcessID
	Portal    Portal
	MatchBits MatchBits
	Offset    uint32
	// Data is what a PUT sends, or where a GET's reply lands.
	Data Scatter
	// HeaderData reaches the target's handler along with a PUT.
	HeaderData uint64
	// Ack makes a PUT wait until the target has accepted it.
	Ack bool
	// Source, if set, fixes the local interface and forbids the use of the
	// peer's other NIDs.
	Source NID
	// Via, if set, is the one router that may be used.
	Via NID
}

// OpError is the failure of a PUT or GET.
type OpError struct {
	Type MessageType
	To   ProcessID
	Err  error
}

func (e *OpError) Error() string { return fmt.Sprintf("%v to %v: %v", e.Type, e.To, e.Err) }
func (e *OpError) Unwrap() error { return e.Err }

// operation is one try at a request, along one rail.
type operation struct {
	key      wire.Hex // random, so that one peer cannot answer in another's place
	msg      Message
	sink     Loan // of a GET
	rail     *rail
	deadline time.Time     // zero if the caller's context has one
	finished chan struct{} // closed by finish
	hasBell  bool

	// The rest is under initiator.mu, and is left alone once finished.
	sent     bool // the driver has called Done
	claimed  bool // a response has arrived, so a duplicate is dropped
	answered bool // that response has landed, or none is wanted
	done     bool
	length   int
	err      error
}

func newOperation(typ MessageType, req *Request, p path, cookie wire.Hex, deadline time.Time) *operation {
	op := &operation{key: wire.Hex(rand.Uint64()), rail: p.rail, deadline: deadline, finished: make(chan struct{})}
	op.msg.To = p.neighbour
	h := &op.msg.Header
	*h = Header{
		To: ProcessID{p.to, req.To.PID}, From: p.local.id, Type: typ,
		Handle: Handle{cookie, op.key},
		Portal: req.Portal, MatchBits: req.MatchBits, Offset: req.Offset,
	}
	if typ == Get {
		op.sink.lend(req.Data)
		h.Length = uint32(op.sink.Len())
		return op
	}
	op.msg.Payload.lend(req.Data)
	op.length = op.msg.Payload.Len()
	h.Payload, h.HeaderData = uint32(op.length), wire.Hex(req.HeaderData)
	if !req.Ack {
		h.Handle = NoHandle()
		op.claimed, op.answered = true, true
	}
	return op
}

func (op *operation) wantsResponse() bool { return op.msg.Header.Handle != NoHandle() }
