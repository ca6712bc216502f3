package mad

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/pace"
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
	pacer    *pace.Pacer[exchange]
	timer    *time.Timer
	timerAt  time.Time // zero while it is not running
	outgoing Outbox
	sleepers []*Batch // that have new results, or wait for the queue to shorten
}

// mostSARequests is Linux's limit on unanswered requests of that class.
const mostSARequests = 16

// NewClient returns a client that takes the responses of the given classes.
func NewClient(mux *Mux, opts ClientOptions, classes ...iba.Class) *Client {
	c := &Client{mux: mux}
	limit := mux.port.MaxInFlight()
	if limit > 0 && slices.Contains(classes, iba.ClassSA) {
		limit = min(limit, mostSARequests)
	}
	c.pacer = pace.New[exchange](clientWire{c}, time.Now(), limit)
	c.Configure(opts)
	for _, class := range classes {
		mux.HandleResponses(class, c.receive)
	}
	return c
}

// Configure changes the pace.
func (c *Client) Configure(opts ClientOptions) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pacer.Configure(pace.Options(opts))
}

// Stats returns the counts so far.
func (c *Client) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := Stats(c.pacer.Stats())
	s.Open = int(c.buffers.Load())
	return s
}

func (c *Client) lock() {
	c.mu.Lock()
	c.pacer.SetNow(time.Now())
}

// unlock sends what the window allows, wakes whoever has results, and unlocks.
// Sending under the lock keeps each target's requests in order.
func (c *Client) unlock() {
	c.pacer.Send()
	// A transport that has ended also ends Mux.Run, which fails every call.
	_ = c.mux.Send(c.outgoing.Take())
	if due := c.pacer.Deadline(); !due.IsZero() && (c.timerAt.IsZero() || due.Before(c.timerAt)) {
		c.timerAt = due
		if c.timer == nil {
			c.timer = time.AfterFunc(time.Until(due), c.expire)
		} else {
			c.timer.Reset(time.Until(due))
		}
	}
	c.announce()
	c.mu.Unlock()
}

func (c *Client) expire() {
	c.lock()
	defer c.unlock()
	c.timerAt = time.Time{}
	c.pacer.Expire()
}

// receive matches responses with their calls, and ignores strays.
func (c *Client) receive(batch []Packet) {
	c.lock()
	defer c.unlock()
	for i := range batch {
		p := &batch[i]
		var got, asked iba.Header
		if got.Decode(p.Data) != nil {
			continue
		}
		call := c.pacer.Find(uint32(got.TID))
		if call == nil || asked.Decode(call.Value.buf[:]) != nil || got.Class != asked.Class || got.Attribute != asked.Attribute {
			continue
		}
		switch {
		case p.Undelivered:
			c.pacer.Undelivered(call, uint32(got.TID))
		case got.Class != iba.ClassDirectedSMP && p.LID != call.Value.to.LID:
		case got.Outcome() == iba.StatusBusy && !call.LastTry():
			// The timeout will ask again.
		default:
			c.pacer.Answered(call, uint32(got.TID))
			call.Value.size = copy(call.Value.buf[:], p.Data)
			c.finish(call, nil)
		}
	}
}

// finish hands a call that the pacer does not have back to its batch.
func (c *Client) finish(call *call, err error) {
	b := call.Value.batch
	call.Value.err, b.results = err, append(b.results, call)
	c.list(b)
}

// abandon fails every call of a batch.
func (c *Client) abandon(b *Batch, err error) {
	for _, call := range c.pacer.All() {
		if call.Value.batch == b {
			c.pacer.Remove(call)
			c.finish(call, err)
		}
	}
}

// clientWire is the client as its pacer sees it.
type clientWire struct{ *Client }

func (w clientWire) Transmit(call *call, tid uint32) bool {
	if err := call.Value.batch.ctx.Err(); err != nil {
		w.finish(call, err)
		return false
	}
	data := w.outgoing.AddRequest(call.Value.to, call.Hold())
	copy(data, call.Value.buf[:])
	binary.BigEndian.PutUint32(data[tidLowOffset:], tid)
	return true
}

const tidLowOffset = 12

func (w clientWire) GiveUp(call *call, tries int) { w.finish(call, NoResponse{tries}) }
func (clientWire) Overdue(*call)                  {}
func (clientWire) Late(uint64, bool)              {}
