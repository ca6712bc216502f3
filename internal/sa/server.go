// Package sa is the subnet administrator: it answers hosts' queries from the
// latest snapshot, and keeps what they register. It never waits for the manager,
// and no requester can make another wait for long. It sends no SMP itself.
//
// A request takes one of four lanes. A single path is answered on the goroutine
// that reads the wire. Other small queries, whole tables, and changes each have
// a queue in which requesters take turns.
package sa

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/fair"
	"github.com/heddle-fabric/heddle/internal/sa/inform"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/wake"
	"github.com/heddle-fabric/heddle/mad"
)

// Config is what a server is made from.
type Config struct {
	Mux *mad.Mux
	Log *slog.Logger
	// Read reads blocks of an attribute from a device, for tables that the snapshot
	// lacks. It calls done for each block that arrives, before it returns.
	Read func(ctx context.Context, port fabric.PortRef, attribute iba.AttributeID, modifiers []uint32, done func(i int, data []byte))
}

// A Server serves subnet administration. Its methods may be called from any goroutine.
type Server struct {
	published atomic.Pointer[publication]
	multicast atomic.Pointer[fabric.Multicast]
	registry  *registry
	reporter  *mad.Client

	responder *responder
	intake    *intake
	queries   *queryRunner
	tables    *tableRunner
	changes   *changeRunner
}

// A publication is the view, or nil, and how often we have stopped being master.
type publication struct {
	view *query.View
	term int
}

// New returns a server that stays silent until it is given a snapshot.
func New(c Config) *Server {
	s := &Server{reporter: mad.NewClient(c.Mux, mad.ClientOptions{Window: inform.Senders, MaxWindow: inform.Senders}, iba.ClassSA)}
	s.published.Store(&publication{})
	s.multicast.Store(new(fabric.Multicast))
	s.registry = newRegistry(c.Log, &s.published)
	s.responder = &responder{mux: c.Mux, published: &s.published, aliases: s.registry.aliases}

	answers, complaints, newQueue := &answerer{s.registry, &s.multicast}, make(chan string, dropCauses), fair.New[iba.LID, waiting]
	s.queries = &queryRunner{queue: newQueue(queryLimits), responder: s.responder, answer: answers.answerQuery}
	s.tables = &tableRunner{queue: newQueue(tableLimits), responder: s.responder, answer: answers.answerQuery, read: c.Read}
	s.changes = &changeRunner{
		queue: newQueue(changeLimits), responder: s.responder, registry: s.registry, log: c.Log, complaints: complaints, review: wake.New(),
	}
	s.intake = &intake{
		responder: s.responder, answer: answers.answerInline, complaints: complaints,
		queues: [lanes]*queue{inlineLane: s.queries.queue, queryLane: s.queries.queue, tableLane: s.tables.queue, changeLane: s.changes.queue},
	}
	c.Mux.Handle(iba.ClassSA, s.intake.receive)
	return s
}

// Run serves until ctx ends, and returns nil after its goroutines have.
func (s *Server) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() { s.queries.run(ctx) })
	}
	for range tableWorkers {
		workers.Go(func() { s.tables.run(ctx) })
	}
	workers.Go(func() { s.changes.run(ctx) })
	workers.Go(func() { s.registry.subscriptions.Run(ctx, s.reporter, s.responder.view) })
	workers.Go(func() { s.registry.keepDump(ctx) })
	workers.Wait()
	return nil
}

// Publish has later requests answered from snap, and does not wait for anything.
// Nil says that we are no longer master: the server falls silent and forgets
// what hosts have registered. One goroutine at a time calls it.
func (s *Server) Publish(snap *subnet.Snapshot) {
	next := *s.published.Load()
	if snap != nil {
		next.view = query.NewView(snap, next.view)
	} else if next.view != nil {
		next = publication{term: next.term + 1}
		s.multicast.Store(new(fabric.Multicast))
	}
	s.published.Store(&next)
	s.changes.review.Raise()
}

// Forward reports a device's trap to those who have subscribed. It does not wait.
func (s *Server) Forward(trap iba.Notice) {
	if v := s.responder.view(); v != nil {
		if event, ok := inform.Trap(v, trap); ok {
			s.registry.subscriptions.Post(event)
		}
	}
}
