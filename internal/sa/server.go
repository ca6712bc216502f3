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
	Config
	reporter *mad.Client

	published  atomic.Pointer[publication]
	multicast  atomic.Pointer[fabric.Multicast]
	observer   atomic.Pointer[Observer]
	review     wake.Signal // the registry has something to catch up with
	complaints chan string

	intake                   intake
	queries, tables, changes *fair.Queue[iba.LID, waiting]
	registry                 *registry
	counts                   counts
	allowance                allowance
	unobserved               bool // the observer last failed; it belongs to serveChanges
}

// A publication is the view, or nil, and how often we have stopped being master.
type publication struct {
	view *query.View
	term int
}

// New returns a server that stays silent until it is given a snapshot.
func New(c Config) *Server {
	s := &Server{
		Config: c, review: wake.New(), complaints: make(chan string, dropCauses),
		reporter: mad.NewClient(c.Mux, mad.ClientOptions{Window: inform.Senders, MaxWindow: inform.Senders}, iba.ClassSA),
		queries:  fair.New[iba.LID, waiting](queryLimits),
		tables:   fair.New[iba.LID, waiting](tableLimits),
		changes:  fair.New[iba.LID, waiting](changeLimits),
	}
	s.published.Store(&publication{})
	s.multicast.Store(new(fabric.Multicast))
	s.registry = newRegistry(c.Log, &s.published)
	c.Mux.Handle(iba.ClassSA, s.receive)
	return s
}

// Run serves until ctx ends, and returns nil after its goroutines have.
func (s *Server) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() { s.serveQueries(ctx) })
	}
	for range tableWorkers {
		workers.Go(func() { s.serveTables(ctx) })
	}
	workers.Go(func() { s.serveChanges(ctx) })
	workers.Go(func() { s.registry.subscriptions.Run(ctx, s.reporter, s.view) })
	workers.Go(func() { s.keepDump(ctx) })
	workers.Wait()
	return nil
}

func (s *Server) view() *query.View { return s.published.Load().view }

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
	s.review.Raise()
}

// Forward reports a device's trap to those who have subscribed. It does not wait.
func (s *Server) Forward(trap iba.Notice) {
	if v := s.view(); v != nil {
		if event, ok := inform.Trap(v, trap); ok {
			s.registry.subscriptions.Post(event)
		}
	}
}
