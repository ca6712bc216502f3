package selftest

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	// maxStreams bounds the requests that a server has in flight as a source, in
	// all its sessions. Each may hold a 1 MiB buffer.
	maxStreams = 4 * MaxConcurrency
	// forever is the loop count of a test that runs until it is stopped.
	forever = math.MaxUint32
	// targetSize is the length of a NID and PID in a source's list of targets.
	targetSize = 12
	// afterFailure keeps a source whose requests fail at once from spinning.
	afterFailure = 100 * time.Millisecond
)

func layoutTargets(c *wire.Codec, targets []lnet.ProcessID) {
	for i := range targets {
		targets[i].NID.Layout(c, "target NID", lnet.Classic)
		wire.U32(c, "target PID", &targets[i].PID)
	}
}

// fetchTargets reads the list that comes with a test for a source.
func (s *Server) fetchTargets(ctx context.Context, get lnet.Request, request *Message) ([]lnet.ProcessID, error) {
	if request.Service != AddTest || request.Test.IsClient == 0 || s.vetTest(request) != OK {
		return nil, nil
	}
	targets := make([]lnet.ProcessID, request.Test.Targets)
	list := make([]byte, targetSize*len(targets))
	get.MatchBits, get.Data = request.BulkID, lnet.Scatter{list}
	n, err := s.node.Get(ctx, get)
	if err != nil {
		return nil, err
	}
	c := wire.Decoder(list[:n])
	c.BigEndian = request.BigEndian
	layoutTargets(&c, targets)
	return targets, c.Err()
}

// batch is tests that start and stop together. It is under Server.mu.
type batch struct {
	tests []*load
	// finish lets the requests in flight end, and abort does not.
	finish, abort context.CancelFunc
}

func (b *batch) activeTests() (n uint32) {
	for _, l := range b.tests {
		n += uint32(min(l.active.Load(), 1))
	}
	return n
}

// control takes a Batch request. A nil batch is one that was never added.
func (b *batch) control(ctx context.Context, request *Message, tasks *sync.WaitGroup) (active uint32, _ Status) {
	switch op := request.BatchOp; {
	case b == nil, op == batchQuery && int(request.TestIndex) > len(b.tests):
		return 0, NotFound
	case op == batchQuery && request.TestIndex > 0:
		return uint32(b.tests[request.TestIndex-1].active.Load()), OK
	case op == batchQuery:
		return b.activeTests(), OK
	case op == batchStop:
		b.stop(request.Force != 0)
	case op != batchRun:
		return 0, Invalid
	case b.activeTests() == 0:
		b.stop(true)
		var going context.Context
		ctx, b.abort = context.WithCancel(ctx)
		going, b.finish = context.WithCancel(ctx)
		for _, l := range b.tests {
			l.start(ctx, going, tasks)
		}
	}
	return 0, OK
}

func (b *batch) stop(force bool) {
	switch {
	case b.abort == nil:
	case force:
		b.abort()
	default:
		b.finish()
	}
}

// load is one test, as a source runs it. Where the server is only a target, it is empty.
type load struct {
	test    Test
	opts    Options
	clients []client
	session *session
	active  atomic.Int32 // streams
}

// newLoad keeps to the interface that the console came in on, so that a console
// reaches no network through us that it is not on.
func newLoad(node *lnet.Node, s *session, request *Message, local lnet.NID, targets []lnet.ProcessID) *load {
	l := &load{test: request.Test, session: s}
	if l.test.Service == Bulk {
		l.opts = Options{Direction: request.Direction, Check: request.Check, Size: int(request.Length)}
	}
	for _, target := range targets {
		l.clients = append(l.clients, client{node: node, server: target, timeout: rpcTimeout, source: local})
	}
	return l
}

func (l *load) start(ctx, going context.Context, tasks *sync.WaitGroup) {
	for i := range len(l.clients) * int(l.test.Concurrency) {
		l.active.Add(1)
		tasks.Go(func() {
			defer l.active.Add(-1)
			l.stream(ctx, going, &l.clients[i%len(l.clients)])
		})
	}
}

func (l *load) stream(ctx, going context.Context, c *client) {
	request, failures := c.requester(l.opts), &l.session.bulkErrors
	if l.test.Service == Ping {
		failures = &l.session.pingErrors
	}
	for n := uint32(0); going.Err() == nil && (l.test.Loops == forever || n < l.test.Loops); n++ {
		if _, err := request(ctx, l.session.sent.Add(1)); err == nil || ctx.Err() != nil {
			continue
		}
		failures.Add(1)
		if l.test.StopOnError != 0 {
			return
		}
		select {
		case <-time.After(afterFailure):
		case <-going.Done():
		}
	}
}
