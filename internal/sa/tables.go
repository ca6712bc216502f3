package sa

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/fair"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

var tableLimits = fair.Limits{Each: 64, Total: 1 << 12, Reserved: 1}

const (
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
		cost = max(cost+w.replies.Size(), int(time.Since(began).Seconds()*tableRate*tableShare))
		t.responder.flush(w)
		w.read = nil
		tableWorkerPool.Put(w)
		if wait := t.allowance.spend(requester, cost); wait > 0 {
			time.AfterFunc(wait, func() { t.queue.Release(requester) })
		} else {
			t.queue.Release(requester)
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
