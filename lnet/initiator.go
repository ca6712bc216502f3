package lnet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

const probeTimeout = 5 * time.Second

// initiator is the half of a node that sends PUTs and GETs, and awaits their responses.
type initiator struct {
	tally   *tally
	timeout time.Duration
	cookie  wire.Hex      // tells this node's handles from an earlier run's
	closed  chan struct{} // wakes those who wait for credits

	mu         sync.Mutex
	operations map[wire.Hex]*operation
	rails      *railTable
	isClosed   bool
}

func newInitiator(rails *railTable, tally *tally, timeout time.Duration) *initiator {
	return &initiator{
		tally: tally, timeout: timeout, cookie: wire.Hex(rand.Uint64() >> 1), closed: make(chan struct{}),
		operations: map[wire.Hex]*operation{}, rails: rails,
	}
}

func (in *initiator) do(ctx context.Context, typ MessageType, req *Request) (int, error) {
	length, err := in.failOver(ctx, typ, req)
	if err != nil {
		return 0, &OpError{typ, req.To, err}
	}
	return length, nil
}

// failOver tries one rail after another, for as long as the message is known
// not to have arrived.
func (in *initiator) failOver(ctx context.Context, typ MessageType, req *Request) (int, error) {
	if err := req.Data.check(); err != nil {
		return 0, err
	}
	if size := req.Data.Len(); size > MaxPayload {
		return 0, fmt.Errorf("%d bytes, over the limit of %d", size, MaxPayload)
	}
	now := time.Now()
	var deadline time.Time
	if _, ok := ctx.Deadline(); !ok {
		deadline = now.Add(in.timeout)
	}
	var tried []*rail
	var failure error
	for ctx.Err() == nil {
		in.mu.Lock()
		p, err := in.rails.choose(req, tried, now)
		in.mu.Unlock()
		if err != nil {
			if failure != nil {
				return 0, failure
			}
			return 0, NotSent(err)
		}
		op := newOperation(typ, req, p, in.cookie, deadline)
		op.msg.Done = func(err error) { in.sendDone(op, err) }
		failure = in.run(ctx, op)
		if !errors.Is(failure, ErrNotSent) {
			return op.length, failure
		}
		tried = append(tried, p.rail)
	}
	return 0, NotSent(ctx.Err())
}

// run returns when the operation has finished and the driver has lost its
// access to the caller's memory.
func (in *initiator) run(ctx context.Context, op *operation) error {
	if err := in.admit(ctx, op); err != nil {
		return NotSent(err)
	}
	op.rail.local.driver.Send(&op.msg)
	if op.hasBell {
		in.awaitBell(ctx, op)
	}
	select {
	case <-op.finished:
	case <-ctx.Done():
		in.cancel(op, ctx.Err())
	}
	if !op.sent {
		op.msg.Payload.recall(true)
	}
	op.sink.recall(false)
	return op.err
}

func (in *initiator) cancel(op *operation, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.finish(op, err)
}

func (in *initiator) awaitBell(ctx context.Context, op *operation) {
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { in.cancel(op, ctx.Err()) })()
	}
	op.rail.local.bell.Await(op.finished)
	op.rail.local.bellTaken.Store(false)
}

// admit takes the operation's credits and enters it in the table.
func (in *initiator) admit(ctx context.Context, op *operation) error {
	err := op.rail.takeCredits(ctx, in.closed, op.deadline)
	in.mu.Lock()
	defer in.mu.Unlock()
	if err == nil && in.isClosed {
		op.rail.returnCredits()
		err = ErrClosed
	}
	if err != nil {
		op.rail.users--
		return err
	}
	// With other operations under way, threads are awake and a channel is quicker.
	if ni := op.rail.local; ni.bell != nil && len(in.operations) == 0 && op.wantsResponse() {
		op.hasBell = ni.bellTaken.CompareAndSwap(false, true)
	}
	in.operations[op.key] = op
	return nil
}

func (in *initiator) sendDone(op *operation, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if op.done {
		return
	}
	op.sent = true
	op.rail.returnCredits()
	if err == nil {
		in.tally.sent(&op.msg.Header)
	}
	switch {
	case op.answered && op.wantsResponse():
		in.finish(op, nil) // the response proves delivery, whatever the driver thinks
	case op.answered || err != nil:
		in.finish(op, err)
	case op.err != nil:
		in.finish(op, op.err) // the neighbour was lost meanwhile
	}
}

// finish completes op, unless something else has. The caller holds in.mu.
func (in *initiator) finish(op *operation, err error) {
	if op.done {
		return
	}
	op.done, op.err = true, err
	delete(in.operations, op.key)
	op.rail.users--
	if !op.sent {
		op.rail.returnCredits()
	}
	if err == nil && op.wantsResponse() {
		op.rail.adjustHealth(healthStep)
	} else if err != nil && !errors.Is(err, context.Canceled) {
		op.rail.adjustHealth(-healthStep)
		in.tally.failed()
	}
	close(op.finished)
	if op.hasBell {
		op.rail.local.bell.Ring()
	}
}

// receive lands an ACK or REPLY.
func (in *initiator) receive(h *Header, p Payload) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	op := in.operations[h.Handle.Object]
	if op == nil || h.Handle.Interface != in.cookie || op.claimed || (op.msg.Header.Type == Get) != (h.Type == Reply) {
		in.tally.dropped(h)
		return nil
	}
	op.claimed = true
	in.tally.received(h)
	length := min(int(h.Length), op.length)
	if h.Type == Reply {
		length = min(int(h.Payload), op.sink.Len())
		in.mu.Unlock()
		op.sink.shorten(length)
		err := p.Read(&op.sink)
		in.mu.Lock()
		if err != nil {
			in.finish(op, err)
			return err
		}
	}
	if !op.done {
		op.answered, op.length = true, length
		if op.sent {
			in.finish(op, nil)
		}
	}
	return nil
}

// lost fails the operations that await a response along one rail.
func (in *initiator) lost(way railKey, cause error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, op := range in.operations {
		switch {
		case op.rail.railKey != way:
		case op.sent:
			in.finish(op, cause)
		default:
			op.err = cause // sendDone may know better: that it was never sent
		}
	}
}

// tend ends overdue operations, and returns the rails that are due a probe.
func (in *initiator) tend(now time.Time) []*rail {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, op := range in.operations {
		if !op.deadline.IsZero() && now.After(op.deadline) {
			in.finish(op, context.DeadlineExceeded)
		}
	}
	return in.rails.tend(now)
}

func (in *initiator) probe(ctx context.Context, r *rail) {
	in.mu.Lock()
	lastUsed := r.lastUsed
	in.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// Like any operation, this one leaves its outcome in the rail's health.
	_, _ = in.do(ctx, Get, &Request{To: r.neighbour, Source: r.local.id.NID, MatchBits: PingMatchBits})
	in.mu.Lock()
	defer in.mu.Unlock()
	r.probing, r.lastUsed = false, lastUsed // probes alone keep no rail alive
}

func (in *initiator) railStatus() []RailStatus {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.rails.status()
}

func (in *initiator) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.isClosed {
		in.isClosed = true
		close(in.closed)
	}
	for _, op := range in.operations {
		in.finish(op, ErrClosed)
	}
}
