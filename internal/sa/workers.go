package sa

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/fair"
	"github.com/heddle-fabric/heddle/internal/sa/inventory"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/mad"
)

var (
	queryLimits  = fair.Limits{Each: 1024, Total: 1 << 16, Reserved: 4}
	changeLimits = fair.Limits{Each: 1024, Total: 1 << 16, Reserved: 4}
	tableLimits  = fair.Limits{Each: 64, Total: 1 << 12, Reserved: 1}
)

const (
	// batchSize is how many queued requests are answered with one send.
	batchSize = 128
	// tableWorkers is how many tables are built at once, each for another requester.
	tableWorkers = 4
	// The kernel keeps a table until it is acknowledged, so a requester may have
	// tableBurst bytes of them at once, and then tableRate a second.
	tableBurst = 2 * query.MaxTable
	tableRate  = query.MaxTable
	// tableShare holds a requester's tables to that part of one core, however little they find: a quarter.
	tableShare = 4
	// readCost is what an SMP that a query needs counts for, in bytes of table.
	readCost = 16 << 10
	// tick is how often leases are checked, and the dump.
	tick = time.Second
)

// A worker is one goroutine's request and replies.
type worker struct {
	request query.Request
	replies query.Replies
	packets []mad.Packet
	read    inventory.Reader
}

// serve builds the reply to the worker's request.
func (s *Server) serve(w *worker, answer func(*worker) iba.Status) {
	w.replies.Begin(&w.request)
	switch w.replies.End(&w.request, answer(w)) {
	case 0:
	case query.Silence:
		s.counts.dropped[untrusted].Add(1)
	default:
		s.counts.refused.Add(1)
	}
}

// serveWaiting serves a request from a queue, which is admitted again: the subnet may have changed.
func (s *Server) serveWaiting(w *worker, v *query.View, next *waiting, now time.Time, answer func(*worker) iba.Status) {
	cause := s.admit(&w.request, v, &next.Packet)
	if cause == served && v.Settings.MaxMsgFIFOTimeout > 0 && now.Sub(next.since) > v.Settings.MaxMsgFIFOTimeout {
		cause = tooOld
	}
	if cause != served {
		s.counts.dropped[cause].Add(1)
		return
	}
	s.serve(w, answer)
}

func (s *Server) flush(w *worker) {
	w.packets = w.replies.Take(w.packets[:0])
	if len(w.packets) > 0 {
		_ = s.Mux.Send(w.packets) // a transport that has ended also ends Mux.Run
	}
	clear(w.packets)
	w.request = query.Request{} // an idle worker must not keep an old subnet alive
}

func (s *Server) serveQueries(ctx context.Context) {
	w, batch := new(worker), make([]waiting, 0, batchSize/4)
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.queries.Ready():
		}
		batch = s.queries.Take(batch[:0])
		v, now := s.view(), time.Now()
		for i := range batch {
			s.serveWaiting(w, v, &batch[i], now, s.answerQuery)
		}
		s.flush(w)
	}
}

// tableWorkerPool lets an idle server give the memory of its last tables back.
var tableWorkerPool = sync.Pool{New: func() any { return new(worker) }}

func (s *Server) serveTables(ctx context.Context) {
	for {
		requester, next, ok := s.tables.Hold(ctx)
		if !ok {
			return
		}
		w, cost := tableWorkerPool.Get().(*worker), 0
		w.read = func(port fabric.PortRef, attribute iba.AttributeID, modifiers []uint32, done func(int, []byte)) {
			cost += len(modifiers) * readCost
			s.Read(ctx, port, attribute, modifiers, done)
		}

		began := time.Now()
		s.serveWaiting(w, s.view(), &next, began, s.answerQuery)
		cost = max(cost+w.replies.Size(), int(time.Since(began).Seconds()*tableRate*tableShare))
		s.flush(w)
		w.read = nil
		tableWorkerPool.Put(w)
		if wait := s.allowance.spend(requester, cost); wait > 0 {
			time.AfterFunc(wait, func() { s.tables.Release(requester) })
		} else {
			s.tables.Release(requester)
		}
	}
}

// An allowance paces each requester's tables.
type allowance struct {
	mu sync.Mutex
	// repaid is when a requester's whole burst is there again.
	repaid map[iba.LID]time.Time
}

// spend returns how long the requester must wait for its next table.
func (a *allowance) spend(requester iba.LID, bytes int) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.repaid == nil {
		a.repaid = map[iba.LID]time.Time{}
	}
	now := time.Now()
	owed := max(a.repaid[requester].Sub(now), 0) + time.Duration(bytes)*time.Second/tableRate
	a.repaid[requester] = now.Add(owed)
	return owed - tableBurst/tableRate*time.Second
}

// serveChanges is the only goroutine that acknowledges a change.
func (s *Server) serveChanges(ctx context.Context) {
	w, batch, reg := new(worker), make([]waiting, 0, batchSize), s.registry
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case text := <-s.complaints:
			s.Log.Warn(text, "event", "sa_request_dropped")
		case <-s.changes.Ready():
		case <-s.review:
		case <-ticker.C:
		}
		batch = s.changes.Take(batch[:0])
		v, now := reg.lock(), time.Now()
		if v != nil {
			reg.services.Expire()
		}
		for i := range batch {
			s.serveWaiting(w, v, &batch[i], now, s.answerChange)
		}
		changes := reg.commit()
		reg.unlock()
		if !s.observe(ctx, changes) || s.view() == nil {
			w.replies.Take(nil)
		}
		s.flush(w)
	}
}
