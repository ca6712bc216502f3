package mad

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// ClientOptions set a client's pace. Zero values take the defaults shown.
type ClientOptions struct {
	Window    int           // requests in flight at the start and after loss: 4
	MaxWindow int           // what the window may grow to: 64
	PerTarget int           // requests in flight to one device: 4
	Timeout   time.Duration // of one try: 200 ms
	Tries     int           // 4
}

// Stats count a client's work.
type Stats struct {
	Sent, Retries, Failed uint64
	Window                int
	Open                  int // requests, and so buffers, whose callback has yet to run
}

// A Client sends requests and matches their responses. Any number of goroutines
// may use it, each through a Batch of its own.
type Client struct {
	mux     *Mux
	buffers atomic.Int64

	mu       sync.Mutex
	opts     ClientOptions
	window   window
	targets  map[uint64]*target
	ready    targetQueue // that may send now, taking turns
	waiting  int         // calls in the targets' queues
	inWindow callList    // in the order sent
	open     map[uint32]*call
	nextID   uint32
	serial   uint64 // of the newest send
	answered uint64 // the newest serial number answered
	watchdog *time.Timer
	watching bool
	silence  int // watchdog rounds without an answer
	outgoing []Packet
	sleepers []*Batch // that have new results, or wait for the queue to shorten
	stats    Stats
}

// A transaction ID's low bits count tries. Linux refuses an ID that is still
// pending, and a late answer to an earlier try is as good as any.
const (
	tidLowOffset = 12
	tryBits      = 4
)

// NewClient returns a client that takes the responses of the given classes.
func NewClient(mux *Mux, opts ClientOptions, classes ...iba.Class) *Client {
	c := &Client{mux: mux, targets: map[uint64]*target{}, open: map[uint32]*call{}, nextID: rand.Uint32()}
	c.Configure(opts)
	for _, class := range classes {
		mux.HandleResponses(class, c.receive)
	}
	return c
}

// Configure changes the pace.
func (c *Client) Configure(opts ClientOptions) {
	opts.Window = cmp.Or(opts.Window, 4)
	opts.MaxWindow = max(cmp.Or(opts.MaxWindow, 64), opts.Window)
	opts.PerTarget = cmp.Or(opts.PerTarget, 4)
	opts.Timeout = cmp.Or(opts.Timeout, 200*time.Millisecond)
	opts.Tries = cmp.Or(opts.Tries, 4)
	if limit := c.mux.port.MaxInFlight(); limit > 0 {
		opts.Window, opts.MaxWindow = min(opts.Window, limit), min(opts.MaxWindow, limit)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if opts != c.opts {
		c.opts, c.window = opts, window{size: opts.Window, least: opts.Window, most: opts.MaxWindow, wary: opts.MaxWindow}
	}
}

// Stats returns the counts so far.
func (c *Client) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.stats
	s.Window, s.Open = c.window.size, int(c.buffers.Load())
	return s
}

// enqueue takes over a new call.
func (c *Client) enqueue(call *call) {
	call.timeout, call.tries = cmp.Or(call.timeout, c.opts.Timeout), cmp.Or(call.tries, c.opts.Tries)
	if call.urgent {
		c.transmit(call, time.Now())
		c.watchAlone(call, call.timeout)
		return
	}
	t := c.targets[call.targetKey]
	if t == nil {
		t = &target{limit: c.opts.PerTarget}
		c.targets[call.targetKey] = t
	}
	call.target = t
	t.waiting.push(call)
	c.waiting++
	c.review(t, call.targetKey)
}

// review gives a target its turn if it can send, and forgets it once it is idle.
func (c *Client) review(t *target, key uint64) {
	switch {
	case t.waiting.len > 0 && t.out < t.limit && !t.ready:
		c.ready.push(t)
	case t.waiting.len == 0 && t.out == 0:
		delete(c.targets, key)
	}
}

func (c *Client) hasRoom() bool {
	limit := c.mux.port.MaxInFlight()
	return c.inWindow.len < c.window.size && (limit == 0 || len(c.open) < limit)
}

// unlock sends what the window allows, wakes whoever has results, and unlocks.
// Sending under the lock keeps each target's requests in order.
func (c *Client) unlock() {
	var now time.Time
	for c.ready.head != nil && c.hasRoom() {
		t := c.ready.pop()
		call := t.waiting.head
		if call == nil {
			continue
		}
		if err := call.batch.ctx.Err(); err != nil {
			c.finish(call, err)
			continue
		}
		if now.IsZero() {
			now = time.Now()
		}
		call.unlist()
		c.waiting--
		t.out++
		c.transmit(call, now)
		c.inWindow.push(call)
		c.review(t, call.targetKey)
	}
	if len(c.outgoing) > 0 {
		// A transport that has ended also ends Mux.Run, which fails every call.
		_ = c.mux.Send(c.outgoing)
		c.outgoing = c.outgoing[:0]
	}
	c.watchWindow()
	c.announce()
	c.mu.Unlock()
}

func (c *Client) transmit(call *call, now time.Time) {
	c.serial++
	if call.sends == 0 {
		c.nextID++
		call.id, call.first = c.nextID<<tryBits, c.serial
		c.open[call.id] = call
	} else {
		c.stats.Retries++
	}
	binary.BigEndian.PutUint32(call.buf[tidLowOffset:], call.id|uint32(call.sends)%(1<<tryBits))
	call.sends, call.serial, call.sentAt = call.sends+1, c.serial, now
	c.outgoing = append(c.outgoing, Packet{Address: call.to, Data: call.buf[:]})
	c.stats.Sent++
}

// receive matches responses with their calls, and ignores strays.
func (c *Client) receive(batch []Packet) {
	c.mu.Lock()
	defer c.unlock()
	now, full, sentBefore := time.Now(), c.ready.head != nil, c.serial
	for i := range batch {
		p := &batch[i]
		var got, asked iba.Header
		if got.Decode(p.Data) != nil {
			continue
		}
		call := c.open[uint32(got.TID)>>tryBits<<tryBits]
		// A call resent during this loop has its buffer on the way out.
		if call == nil || call.serial > sentBefore {
			continue
		}
		if asked.Decode(call.buf[:]) != nil || got.Class != asked.Class || got.Attribute != asked.Attribute {
			continue
		}
		switch {
		case p.Undelivered:
			if uint32(got.TID) == uint32(asked.TID) {
				if call.sends == 1 {
					c.window.lost(call.serial, c.serial, c.serial)
				}
				c.retry(call, now)
			}
		case got.Class != iba.ClassDirectedSMP && p.LID != call.to.LID:
		case got.Outcome() == iba.StatusBusy && call.triesUsed() < call.tries:
			// The timeout will ask again.
		default:
			c.accept(call, p.Data, now, full)
		}
	}
	for c.inWindow.head != nil && c.window.overtaken(c.inWindow.head.serial, c.answered) {
		c.setAside(c.inWindow.head, now)
	}
}

func (c *Client) accept(call *call, reply []byte, now time.Time, full bool) {
	if call.list == &c.inWindow && call.sends == 1 {
		c.window.answered(now.Sub(call.sentAt), full)
	}
	if call.target != nil {
		call.target.answered = c.serial
	}
	c.answered, c.silence = max(c.answered, call.first), 0
	call.size = copy(call.buf[:], reply)
	c.finish(call, nil)
}

// finish hands a call, in whatever state, back to its batch.
func (c *Client) finish(call *call, err error) {
	if call.timer != nil {
		call.timer.Stop()
	}
	call.unlist()
	if call.sends > 0 {
		delete(c.open, call.id)
	}
	if t := call.target; t != nil {
		if call.sends > 0 {
			t.out--
		} else {
			c.waiting--
		}
		c.review(t, call.targetKey)
	}
	if call.err = err; err != nil {
		c.stats.Failed++
	}
	call.batch.results = append(call.batch.results, call)
	c.list(call.batch)
}

// abandon fails every call of a batch.
func (c *Client) abandon(b *Batch, err error) {
	for _, t := range c.targets {
		for call, next := t.waiting.head, (*call)(nil); call != nil; call = next {
			if next = call.next; call.batch == b {
				c.finish(call, err)
			}
		}
	}
	for _, call := range c.open {
		if call.batch == b {
			c.finish(call, err)
		}
	}
}
