package selftest

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

const (
	// SessionTimeout ends a session whose console has gone quiet.
	SessionTimeout = 100 * time.Second
	// MaxConcurrency is the most requests that a client may have in flight.
	MaxConcurrency = 1024

	rpcTimeout = 64 * time.Second
	// maxRequests bounds the requests that wait for one of the workers. Past it
	// they are dropped. Each worker may hold a 1 MiB buffer.
	maxRequests = 4 * MaxConcurrency
	workers     = 64
)

// Server answers selftest requests, in any number of sessions at once.
type Server struct {
	// Source lets a console make the server send load to other nodes, as every
	// Lustre node does. Set it before Run, and only if all callers are trusted.
	Source bool

	node *lnet.Node
	log  *slog.Logger
	// The framework has its own queue, so that load cannot keep a console waiting.
	framework, tests chan lnet.Event
	dropped          atomic.Uint32
	tasks            sync.WaitGroup

	mu       sync.Mutex
	sessions map[SessionID]*session
	streams  int // in all the sessions
	counters Counters
}

// NewServer returns a server for the node. Sessions are reported to log, if there is one.
func NewServer(node *lnet.Node, log *slog.Logger) *Server {
	node.SetLazy(FrameworkPortal)
	node.SetLazy(TestPortal)
	return &Server{node: node, log: cmp.Or(log, slog.New(slog.DiscardHandler)), sessions: map[SessionID]*session{},
		framework: make(chan lnet.Event, maxRequests), tests: make(chan lnet.Event, maxRequests)}
}

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	for portal, queue := range map[lnet.Portal]chan lnet.Event{FrameworkPortal: s.framework, TestPortal: s.tests} {
		// Services are below 16; the handler checks which is asked for.
		entry, err := s.listen(lnet.Match{Portal: portal, Ignore: 15}, queue)
		if err != nil {
			return err
		}
		defer entry.Unlink()
	}
	for range workers {
		s.tasks.Go(func() { s.work(ctx, s.framework) })
		s.tasks.Go(func() { s.work(ctx, s.tests) })
	}
	s.tasks.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range s.sessions {
		s.endSession(old, "server stopped")
	}
	return nil
}

func (s *Server) listen(match lnet.Match, queue chan<- lnet.Event) (*lnet.Entry, error) {
	return s.node.Attach(match, lnet.Descriptor{Allocate: MessageSize, Put: true, Handler: func(e lnet.Event) {
		select {
		case queue <- e:
		default:
			s.dropped.Add(1)
		}
	}})
}

func (s *Server) work(ctx context.Context, queue <-chan lnet.Event) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-queue:
			s.serve(ctx, e)
		}
	}
}

func (s *Server) serve(serving context.Context, e lnet.Event) {
	var request Message
	if e.Err != nil || request.decode(e.Data[0]) != nil || request.IsReply || lnet.MatchBits(request.Service) != e.MatchBits {
		s.dropped.Add(1)
		return
	}
	s.count(func(n *Counters) { n.Received++ })
	ctx, cancel := context.WithTimeout(serving, rpcTimeout)
	defer cancel()
	back := lnet.Request{To: e.From, Source: e.Local, Portal: DataPortal}
	reply := Message{Service: request.Service, IsReply: true, Features: request.Features & featureBulkBytes}
	var err error
	switch {
	case request.Features != reply.Features:
		reply.Status, reply.Features, reply.Session = BadFeatures, featureBulkBytes, noSession()
	case request.Service == Ping && request.PingMagic != pingMagic:
		reply.Status = Invalid
	case request.Service == Ping:
		reply.PingMagic, reply.Sequence = pingMagic, request.Sequence
	case request.Service == Bulk:
		reply.Status, err = s.moveBulk(ctx, back, &request)
	default:
		var targets []lnet.ProcessID
		targets, err = s.fetchTargets(ctx, back, &request)
		if err == nil {
			s.control(serving, &request, &reply, e.Local, targets)
		}
	}
	if err == nil {
		back.MatchBits, back.Data = request.ReplyID, reply.encode()
		_, err = s.node.Put(ctx, back)
	}
	if err != nil {
		s.count(func(n *Counters) { n.Errors++ })
	}
}

var bulkBuffers = sync.Pool{New: func() any { return new([lnet.MaxPayload]byte) }}

// readSource is what every read sends. It passes any check, and unlike a pooled
// buffer it never held another client's data.
var readSource = sync.OnceValue(func() []byte {
	data := make([]byte, lnet.MaxPayload)
	CheckFull.fill(data, patternWord)
	return data
})

func (s *Server) moveBulk(ctx context.Context, move lnet.Request, request *Message) (Status, error) {
	if checkBulk(request.Direction, request.Check, int(request.Length)) != nil {
		return Invalid, nil
	}
	move.MatchBits = request.BulkID
	if request.Direction == Read {
		move.Data = lnet.Scatter{readSource()[:request.Length]}
		n, err := s.node.Put(ctx, move)
		s.count(func(c *Counters) { c.BulkPut += uint64(n) })
		return OK, err
	}
	buffer := bulkBuffers.Get().(*[lnet.MaxPayload]byte)
	defer bulkBuffers.Put(buffer)
	data := buffer[:request.Length]
	request.Check.fill(data, poisonWord)
	move.Data = lnet.Scatter{data}
	n, err := s.node.Get(ctx, move)
	s.count(func(c *Counters) { c.BulkGot += uint64(n) })
	if err == nil && (n != len(data) || !request.Check.Passes(data, request.BigEndian)) {
		s.log.Error("bulk data is corrupt", "from", move.To)
		s.count(func(c *Counters) { c.BulkErrors++ })
		return BadData, nil
	}
	return OK, err
}

func (s *Server) count(change func(*Counters)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.counters)
}
