package sa

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/fair"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/wake"
)

var (
	queryLimits  = fair.Limits{Each: 1024, Total: 1 << 16, Reserved: 4}
	changeLimits = fair.Limits{Each: 1024, Total: 1 << 16, Reserved: 4}
)

const (
	// batchSize is how many queued requests are answered with one send.
	batchSize = 128
	// tick is how often leases are checked, and the dump.
	tick = time.Second
)

// In a queue, requesters take turns.
type queue = fair.Queue[iba.LID, waiting]

// A queryRunner answers the small queries.
type queryRunner struct {
	queue     *queue
	responder *responder
	answer    func(*worker) iba.Status
}

func (q *queryRunner) run(ctx context.Context) {
	w, batch := new(worker), make([]waiting, 0, batchSize/4)
	for {
		select {
		case <-ctx.Done():
			return
		case <-q.queue.Ready():
		}
		batch = q.queue.Take(batch[:0])
		v, now := q.responder.view(), time.Now()
		for i := range batch {
			q.responder.serveWaiting(w, v, &batch[i], now, q.answer)
		}
		q.responder.flush(w)
	}
}

// A changeRunner answers Sets and Deletes. It is the only goroutine that acknowledges a change.
type changeRunner struct {
	queue      *queue
	responder  *responder
	registry   *registry
	log        *slog.Logger
	complaints <-chan string
	review     wake.Signal // the registry has something to catch up with
	observer   atomic.Pointer[Observer]
	unobserved bool // the observer last failed
}

func (c *changeRunner) run(ctx context.Context) {
	w, batch, reg := new(worker), make([]waiting, 0, batchSize), c.registry
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case text := <-c.complaints:
			c.log.Warn(text, "event", "sa_request_dropped")
		case <-c.queue.Ready():
		case <-c.review:
		case <-ticker.C:
		}
		batch = c.queue.Take(batch[:0])
		v, now := reg.lock(), time.Now()
		if v != nil {
			reg.services.Expire()
		}
		for i := range batch {
			c.responder.serveWaiting(w, v, &batch[i], now, reg.answerChange)
		}
		changes := reg.commit()
		reg.unlock()
		if !c.observe(ctx, changes) || c.responder.view() == nil {
			w.replies.Take(nil)
		}
		c.responder.flush(w)
	}
}

// observe reports whether the requests behind some changes may be acknowledged.
func (c *changeRunner) observe(ctx context.Context, changes []state.Change) bool {
	o := c.observer.Load()
	if o == nil || len(changes) == 0 && !c.unobserved {
		return true
	}
	records := make([]state.Record, len(changes))
	for i, change := range changes {
		records[i] = change.Record()
	}
	c.unobserved = (*o)(ctx, records) != nil
	return !c.unobserved
}
