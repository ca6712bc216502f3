package sa

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/fair"
)

var tableLimits = fair.Limits{Each: 64, Total: 1 << 12, Reserved: 1}

const (
	// tableWorkers is how many tables are built at once, each for another requester.
	tableWorkers = 4
	// readCost is what an SMP that a query needs counts for, in bytes of table.
	readCost = 16 << 10
)

// A tableRunner answers the queries that may take long, one at a time for each requester.
type tableRunner struct {
	queue     *queue
	responder *responder
	answer    func(*worker) iba.Status
	read      func(ctx context.Context, port fabric.PortRef, attribute iba.AttributeID, modifiers []uint32, done func(int, []byte))
	allowance allowance
}

// tableWorkerPool lets an idle server give the memory of its last tables back.
var tableWorkerPool = sync.Pool{New: func() any { return new(worker) }}

func (t *tableRunner) run(ctx context.Context) {
	for {
		requester, next, ok := t.queue.Hold(ctx)
		if !ok {
			return
		}
		w, cost := tableWorkerPool.Get().(*worker), 0
		w.read = func(port fabric.PortRef, attribute iba.AttributeID, modifiers []uint32, done func(int, []byte)) {
			cost += len(modifiers) * readCost
			t.read(ctx, port, attribute, modifiers, done)
		}

		began := time.Now()
		t.responder.serveWaiting(w, t.responder.view(), &next, began, t.answer)
		wait := t.allowance.spend(requester, cost+w.replies.Size(), time.Since(began), time.Now())
		t.responder.flush(w)
		w.read = nil
		tableWorkerPool.Put(w)
		if wait > 0 {
			time.AfterFunc(wait, func() { t.queue.Release(requester) })
		} else {
			t.queue.Release(requester)
		}
	}
}
