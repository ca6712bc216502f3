package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/lnet"
)

const (
	progressInterval = 250 * time.Millisecond
	onlyBatch        = 1
)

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
	// Via, if set, is the one router that requests go through. The way back is the
	// server's choice.
	Via lnet.NID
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

// targetTest is the test for a server that the given number of sources will load.
func (o Options) targetTest(session SessionID, sources int) Message {
	// For a target, the loop count only says how many request buffers to post.
	test := Test{Service: Bulk, Loops: uint32(sources * o.Concurrency), Concurrency: uint32(o.Concurrency)}
	if o.Direction == 0 {
		test.Service = Ping
	}
	return Message{Service: AddTest, Session: session, Batch: onlyBatch, Test: test, Direction: o.Direction, Check: o.Check, Length: uint32(o.Size)}
}

// run is one test in progress.
type run struct {
	client
	opts    Options
	session SessionID
	issued  atomic.Int64
	meter   meter
}

// Run tests the path to a server, in a session of its own: a Lustre node that is
// in another's session is left alone. It stops at the first failure or when ctx
// ends, and either way returns what was measured until then.
func Run(ctx context.Context, node *lnet.Node, server lnet.NID, opts Options) (_ Result, err error) {
	opts, err = opts.WithDefaults()
	if err != nil {
		return Result{}, err
	}
	r := &run{client: client{node: node, server: server.Lustre(), timeout: opts.Timeout, via: opts.Via}, opts: opts}
	r.session, err = newSession(node, server)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = r.removeSession(ctx, r.session, err) }()
	if err := r.makeSession(ctx, r.session); err != nil {
		return Result{}, err
	}
	if err := r.addTest(ctx, opts.targetTest(r.session, 1), nil); err != nil {
		return Result{}, err
	}
	return r.load(ctx)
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
	request := r.requester(r.opts)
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
