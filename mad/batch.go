package mad

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/wake"
)

const (
	// handOver is how many requests a batch collects before it takes the client's lock.
	handOver = 32
	// backlog is how many requests a batch may have open while the wire is the limit.
	backlog = 512
)

// A Batch is one goroutine's requests. Callbacks run on that goroutine, inside
// Do and Wait, so they need no locks; they may call Do.
type Batch struct {
	client *Client
	ctx    context.Context
	wake   wake.Signal

	staged     []*call
	pending    int // calls whose callback has yet to run
	inCallback bool
	spare      []*call

	// Guarded by Client.mu.
	results []*call
	listed  bool // in Client.sleepers
}

// NewBatch starts a batch. When ctx ends, nothing more of it is sent.
func (c *Client) NewBatch(ctx context.Context) *Batch {
	return &Batch{client: c, ctx: ctx, wake: wake.New()}
}

// Do queues a request. done gets the response, whatever its status, and must
// not keep it; or else NoResponse, ErrClosed or the context's error. Do waits
// while the backlog is long, so a long job needs little memory.
func (b *Batch) Do(req Request, done func(reply []byte, err error)) {
	c := callPool.Get().(*call)
	*c = call{Device: cmp.Or(req.Target, uint64(req.To.LID)), Urgent: req.Urgent, Timeout: req.Timeout, Tries: req.Tries}
	c.Value.batch, c.Value.done, c.Value.to = b, done, req.To
	copy(c.Value.buf[:], req.MAD)
	b.client.buffers.Add(1)
	b.staged, b.pending = append(b.staged, c), b.pending+1
	if len(b.staged) < handOver {
		return
	}
	if b.inCallback {
		b.exchange(false)
		return
	}
	for b.step() && b.pending > backlog {
		b.sleep(nil)
	}
}

// Wait returns when every callback has run. Its error is that of the context or
// the port; the failure of a single request goes to its callback alone.
func (b *Batch) Wait() error { return b.WaitUntil(nil) }

// WaitUntil is Wait, but also returns at a timer's tick. The callbacks that are left run in a later call.
func (b *Batch) WaitUntil(tick <-chan time.Time) error {
	for b.step(); b.pending > 0; b.step() {
		if len(b.staged) == 0 && !b.sleep(tick) {
			break
		}
	}
	return b.ended()
}

// Call sends one request and waits for its response.
func (c *Client) Call(ctx context.Context, req Request) (reply []byte, err error) {
	b := c.NewBatch(ctx)
	b.Do(req, func(r []byte, e error) { reply, err = slices.Clone(r), e })
	_ = b.Wait() // the callback has had the same error
	return reply, err
}

func (b *Batch) ended() error {
	select {
	case <-b.client.mux.done:
		return ErrClosed
	default:
		return b.ctx.Err()
	}
}

// exchange hands over the staged calls and, if asked, collects results. busy
// says that the client has requests that only the window holds back.
func (b *Batch) exchange(collect bool) (results []*call, busy bool) {
	c, err := b.client, b.ended()
	c.lock()
	for _, call := range b.staged {
		if err != nil {
			c.finish(call, err)
		} else {
			c.pacer.Add(call)
		}
	}
	b.staged = b.staged[:0]
	if err != nil {
		c.abandon(b, err)
	}
	c.pacer.Send()
	if collect {
		results, b.results = b.results, b.spare[:0]
	}
	_, busy = c.pacer.Backlog()
	if busy {
		c.list(b) // to be woken when the queue runs dry, even if that brings it no result
	}
	c.unlock()
	return results, busy
}

// step runs the callbacks that are due, and reports whether the wire is the limit.
func (b *Batch) step() bool {
	results, busy := b.exchange(true)
	b.inCallback = true
	for _, c := range results {
		x := &c.Value
		if x.err != nil {
			x.done(nil, x.err)
		} else {
			x.done(x.buf[:x.size], nil)
		}
		x.batch, x.done = nil, nil
		callPool.Put(c)
	}
	b.client.buffers.Add(-int64(len(results)))
	b.inCallback, b.spare, b.pending = false, results, b.pending-len(results)
	return busy
}

// sleep reports whether it has ended before the tick.
func (b *Batch) sleep(tick <-chan time.Time) bool {
	select {
	case <-b.wake:
	case <-b.ctx.Done():
	case <-b.client.mux.done:
	case <-tick:
		return false
	}
	return true
}

func (c *Client) list(b *Batch) {
	if !b.listed {
		b.listed, c.sleepers = true, append(c.sleepers, b)
	}
}

// announce wakes the batches that have something to do. While the queue is long
// they are woken for many results at a time, because a wake-up costs more than an SMP.
func (c *Client) announce() {
	waiting, ready := c.pacer.Backlog()
	c.sleepers = slices.DeleteFunc(c.sleepers, func(b *Batch) bool {
		n := len(b.results)
		if ready && (n == 0 || waiting >= backlog/4 && n < backlog/4 && !b.results[n-1].Urgent) {
			return false
		}
		b.listed = false
		b.wake.Raise()
		return true
	})
}
