package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/lnet"
)

const progressInterval = 250 * time.Millisecond

// Options describe a run. The zero Options pings for ten seconds.
type Options struct {
	// Direction chooses a bulk test. Without one the requests are pings.
	Direction Direction
	// Size is the bytes in one transfer (default 1 MiB), a multiple of 8.
	Size int
	// Check defaults to CheckFull.
	Check Check
	// Concurrency is how many requests are in flight (default 8; for pings 1).
	Concurrency int
	// The run ends after Count requests or after Duration, if either is set.
	Count    int64
	Duration time.Duration
	// Timeout is the wait for one reply (default 10 s).
	Timeout time.Duration
	// Progress, if set, gets the figures so far a few times a second.
	Progress func(Result)
}

// WithDefaults fills in what is unset, and refuses what a server would, or what
// would harm it.
func (o Options) WithDefaults() (Options, error) {
	o.Check = cmp.Or(o.Check, CheckFull)
	o.Timeout = cmp.Or(o.Timeout, 10*time.Second)
	if o.Count == 0 {
		o.Duration = cmp.Or(o.Duration, 10*time.Second)
	}
	switch {
	case o.Concurrency < 0 || o.Concurrency > MaxConcurrency:
		return o, fmt.Errorf("concurrency %d: want 1 to %d", o.Concurrency, MaxConcurrency)
	case o.Count < 0 || o.Duration < 0 || o.Timeout < 0:
		return o, errors.New("count, duration and timeout cannot be negative")
	case o.Direction == 0:
		o.Size, o.Concurrency = 0, cmp.Or(o.Concurrency, 1)
		return o, nil
	}
	o.Size, o.Concurrency = cmp.Or(o.Size, lnet.MaxPayload), cmp.Or(o.Concurrency, 8)
	return o, checkBulk(o.Direction, o.Check, o.Size)
}

// checkBulk insists on whole words, because Lustre asserts that much: a request
// for any other length crashes its kernel.
func checkBulk(direction Direction, check Check, size int) error {
	switch {
	case direction != Read && direction != Write, check < CheckNone || check > CheckFull:
		return fmt.Errorf("unknown direction %v or check %v", direction, check)
	case size <= 0 || size > lnet.MaxPayload || size%wordSize != 0:
		return fmt.Errorf("size %d: want a multiple of %d, up to %d", size, wordSize, lnet.MaxPayload)
	}
	return nil
}

// run is one test in progress.
type run struct {
	client
	opts    Options
	session SessionID
	issued  atomic.Int64
	meter   meter
}

// Run tests the path to a server, in a session of its own: a server that is in
// another's session is left alone. It stops at the first failure or when ctx
// ends, and either way returns what was measured until then.
func Run(ctx context.Context, node *lnet.Node, server lnet.NID, opts Options) (_ Result, err error) {
	if opts, err = opts.WithDefaults(); err != nil {
		return Result{}, err
	}
	console := node.NIDs()[0]
	if console.IsLarge() || server.IsLarge() {
		return Result{}, errors.New("the selftest protocol has no room for an IPv6 NID")
	}
	r := &run{
		client:  client{node, server.Lustre(), opts.Timeout},
		opts:    opts,
		session: SessionID{console, newStamp()},
	}
	defer func() { err = r.removeSession(ctx, err) }()
	if err := r.makeSession(ctx); err != nil {
		return Result{}, err
	}
	if _, err := r.call(ctx, r.testRequest(), nil); err != nil {
		return Result{}, fmt.Errorf("add test: %w", err)
	}
	return r.load(ctx)
}

// newStamp is the time in milliseconds, as Lustre has it, with chance in the top
// bits: two runs that begin together on one host must not share a session.
func newStamp() uint64 { return uint64(time.Now().UnixMilli()) | rand.Uint64N(1<<20)<<43 }

func (r *run) makeSession(ctx context.Context) error {
	reply, err := r.call(ctx, Message{Service: MakeSession, Session: r.session, Name: "heddle"}, nil)
	if errors.Is(err, Busy) {
		return fmt.Errorf("%v is %w: %q, from the console %v", r.server, err, reply.Name, reply.Session.Console)
	} else if err != nil {
		return fmt.Errorf("make session: %w", err)
	}
	return nil
}

// removeSession follows every outcome, since even an unanswered request may have
// made a session, which would keep the server busy. It names only our own.
func (r *run) removeSession(ctx context.Context, outcome error) error {
	if outcome != nil {
		r.timeout = min(r.timeout, time.Second)
	}
	_, err := r.call(context.WithoutCancel(ctx), Message{Service: RemoveSession, Session: r.session}, nil)
	if outcome == nil && err != nil {
		return fmt.Errorf("remove session: %w", err)
	}
	return outcome
}

func (r *run) testRequest() Message {
	concurrency := uint32(r.opts.Concurrency)
	// For a server, the loop count only says how many request buffers to post.
	test := Test{Service: Bulk, Loops: concurrency, Concurrency: concurrency}
	if r.opts.Direction == 0 {
		test.Service = Ping
	}
	return Message{Service: AddTest, Session: r.session, Batch: 1, Test: test,
		Direction: r.opts.Direction, Check: r.opts.Check, Length: uint32(r.opts.Size)}
}

func (r *run) load(ctx context.Context) (Result, error) {
	r.meter.start = time.Now()
	workers, ctx := errgroup.WithContext(ctx)
	for range r.opts.Concurrency {
		workers.Go(func() error { return r.work(ctx) })
	}
	finished := make(chan error, 1)
	go func() { finished <- workers.Wait() }()
	progress, keepAlive := time.Tick(progressInterval), time.Tick(SessionTimeout/5)
	for {
		select {
		case err := <-finished:
			return r.meter.result(r.opts.Size), err
		case <-progress:
			if r.opts.Progress != nil {
				r.opts.Progress(r.meter.result(r.opts.Size))
			}
		case <-keepAlive:
			// Load does not keep a session alive. If this fails, so will the load.
			_, _ = r.call(ctx, Message{Service: Debug, Session: r.session}, nil)
		}
	}
}

func (r *run) work(ctx context.Context) error {
	request := r.ping
	if r.opts.Direction != 0 {
		data := make([]byte, r.opts.Size)
		r.opts.Check.fill(data, patternWord)
		request = func(ctx context.Context, _ uint32) (time.Duration, error) { return r.transfer(ctx, data) }
	}
	for {
		n := r.issued.Add(1)
		if r.opts.Count > 0 && n > r.opts.Count || r.opts.Duration > 0 && time.Since(r.meter.start) >= r.opts.Duration {
			return nil
		}
		took, err := request(ctx, uint32(n))
		if err != nil {
			return fmt.Errorf("request %d: %w", n, err)
		}
		r.meter.record(took)
	}
}

func (r *run) ping(ctx context.Context, sequence uint32) (time.Duration, error) {
	start := time.Now()
	reply, err := r.call(ctx, Message{Service: Ping, PingMagic: pingMagic, Sequence: sequence,
		Seconds: uint64(start.Unix()), Nanoseconds: uint64(start.Nanosecond())}, nil)
	if err == nil && (reply.PingMagic != pingMagic || reply.Sequence != sequence) {
		err = fmt.Errorf("the reply has magic %#x and sequence %d", reply.PingMagic, reply.Sequence)
	}
	return time.Since(start), err
}

func (r *run) transfer(ctx context.Context, data []byte) (time.Duration, error) {
	direction, check := r.opts.Direction, r.opts.Check
	if direction == Read {
		check.fill(data, poisonWord) // or the last transfer's data would pass
	}
	start := time.Now()
	reply, err := r.call(ctx, Message{Service: Bulk, Direction: direction, Check: check, Length: uint32(len(data))}, data)
	took := time.Since(start)
	if err == nil && direction == Read && !check.Passes(data, reply.BigEndian) {
		err = BadData
	}
	return took, err
}
