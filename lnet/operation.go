package lnet

import (
	"context"
	"errors"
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

// Put sends req.Data and returns how many bytes were accepted, or without
// req.Ack how many were sent. LNet has no refusal: a PUT that matches nothing
// draws no ACK and times out. One that fails may yet have been delivered,
// unless the error wraps ErrNotSent.
func (n *Node) Put(ctx context.Context, req Request) (int, error) { return n.do(ctx, Put, &req) }

// Get fills req.Data from the target's memory, and returns how many bytes came.
func (n *Node) Get(ctx context.Context, req Request) (int, error) { return n.do(ctx, Get, &req) }

// operation is one try at a request, along one rail.
type operation struct {
	key      wire.Hex // random, so that one peer cannot answer in another's place
	msg      Message
	sink     Loan // of a GET
	rail     *rail
	deadline time.Time     // zero if the caller's context has one
	finished chan struct{} // closed by finish
	hasBell  bool

	// The rest is under Node.mu, and is left alone once finished.
	sent     bool // the driver has called Done
	claimed  bool // a response has arrived, so a duplicate is dropped
	answered bool // that response has landed, or none is wanted
	done     bool
	length   int
	err      error
}

func (n *Node) do(ctx context.Context, typ MessageType, req *Request) (int, error) {
	length, err := n.failOver(ctx, typ, req)
	if err != nil {
		return 0, &OpError{typ, req.To, err}
	}
	return length, nil
}

// failOver tries one rail after another, for as long as the message is known
// not to have arrived.
func (n *Node) failOver(ctx context.Context, typ MessageType, req *Request) (int, error) {
	if err := req.Data.check(); err != nil {
		return 0, err
	}
	if size := req.Data.Len(); size > MaxPayload {
		return 0, fmt.Errorf("%d bytes, over the limit of %d", size, MaxPayload)
	}
	now := time.Now()
	var deadline time.Time
	if _, ok := ctx.Deadline(); !ok {
		deadline = now.Add(n.cfg.Timeout)
	}
	var tried []*rail
	var failure error
	for ctx.Err() == nil {
		n.mu.Lock()
		p, err := n.choosePath(req, tried, now)
		n.mu.Unlock()
		if err != nil {
			if failure != nil {
				return 0, failure
			}
			return 0, NotSent(err)
		}
		op := n.newOperation(typ, req, p, deadline)
		failure = n.run(ctx, op)
		if !errors.Is(failure, ErrNotSent) {
			return op.length, failure
		}
		tried = append(tried, p.rail)
	}
	return 0, NotSent(ctx.Err())
}

func (n *Node) newOperation(typ MessageType, req *Request, p path, deadline time.Time) *operation {
	op := &operation{key: wire.Hex(rand.Uint64()), rail: p.rail, deadline: deadline, finished: make(chan struct{})}
	op.msg.To = p.neighbour
	op.msg.Done = func(err error) { n.sendDone(op, err) }
	h := &op.msg.Header
	*h = Header{
		To: ProcessID{p.to, req.To.PID}, From: p.local.id, Type: typ,
		Handle: Handle{n.cookie, op.key},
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

// run returns when the operation has finished and the driver has lost its
// access to the caller's memory.
func (n *Node) run(ctx context.Context, op *operation) error {
	if err := n.admit(ctx, op); err != nil {
		return NotSent(err)
	}
	op.rail.local.driver.Send(&op.msg)
	if op.hasBell {
		n.awaitBell(ctx, op)
	}
	select {
	case <-op.finished:
	case <-ctx.Done():
		n.cancel(op, ctx.Err())
	}
	if !op.sent {
		op.msg.Payload.recall(true)
	}
	op.sink.recall(false)
	return op.err
}

func (n *Node) cancel(op *operation, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finish(op, err)
}

func (n *Node) awaitBell(ctx context.Context, op *operation) {
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { n.cancel(op, ctx.Err()) })()
	}
	op.rail.local.bell.Await(op.finished)
	op.rail.local.bellTaken.Store(false)
}

// admit takes the operation's credits and enters it in the table.
func (n *Node) admit(ctx context.Context, op *operation) error {
	err := n.takeCredits(ctx, op.rail, op.deadline)
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil && n.ctx.Err() != nil {
		op.rail.returnCredits()
		err = ErrClosed
	}
	if err != nil {
		op.rail.users--
		return err
	}
	// With other operations under way, threads are awake and a channel is quicker.
	if ni := op.rail.local; ni.bell != nil && len(n.operations) == 0 && op.wantsResponse() {
		op.hasBell = ni.bellTaken.CompareAndSwap(false, true)
	}
	n.operations[op.key] = op
	return nil
}

func (n *Node) sendDone(op *operation, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if op.done {
		return
	}
	op.sent = true
	op.rail.returnCredits()
	if err == nil {
		n.counters.Sent++
		n.counters.SentBytes += uint64(op.msg.Header.Payload)
	}
	switch {
	case op.answered && op.wantsResponse():
		n.finish(op, nil) // the response proves delivery, whatever the driver thinks
	case op.answered || err != nil:
		n.finish(op, err)
	case op.err != nil:
		n.finish(op, op.err) // the neighbour was lost meanwhile
	}
}

func (op *operation) wantsResponse() bool { return op.msg.Header.Handle != NoHandle() }

// finish completes op, unless something else has. The caller holds n.mu.
func (n *Node) finish(op *operation, err error) {
	if op.done {
		return
	}
	op.done, op.err = true, err
	delete(n.operations, op.key)
	op.rail.users--
	if !op.sent {
		op.rail.returnCredits()
	}
	if err == nil && op.wantsResponse() {
		op.rail.adjustHealth(healthStep)
	} else if err != nil && !errors.Is(err, context.Canceled) {
		op.rail.adjustHealth(-healthStep)
		n.counters.Failed++
	}
	close(op.finished)
	if op.hasBell {
		op.rail.local.bell.Ring()
	}
}

// receiveResponse lands an ACK or REPLY.
func (n *Node) receiveResponse(h *Header, p Payload) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	op := n.operations[h.Handle.Object]
	if op == nil || h.Handle.Interface != n.cookie || op.claimed || (op.msg.Header.Type == Get) != (h.Type == Reply) {
		n.countDropped(h)
		return nil
	}
	op.claimed = true
	n.countReceived(h)
	length := min(int(h.Length), op.length)
	if h.Type == Reply {
		length = min(int(h.Payload), op.sink.Len())
		n.mu.Unlock()
		op.sink.shorten(length)
		err := p.Read(&op.sink)
		n.mu.Lock()
		if err != nil {
			n.finish(op, err)
			return err
		}
	}
	if !op.done {
		op.answered, op.length = true, length
		if op.sent {
			n.finish(op, nil)
		}
	}
	return nil
}

// Lost implements Receiver.
func (ni *netInterface) Lost(neighbour ProcessID, cause error) {
	n := ni.node
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, op := range n.operations {
		switch {
		case op.rail.railKey != railKey{ni, neighbour}:
		case op.sent:
			n.finish(op, cause)
		default:
			op.err = cause // sendDone may know better: that it was never sent
		}
	}
}
