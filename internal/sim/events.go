package sim

import (
	"container/heap"
	"context"
	"time"

	"github.com/heddle-fabric/heddle/internal/wake"
)

type event struct {
	due   time.Time
	order uint64 // breaks ties, so that a seed replays
	run   func()
}

type eventHeap []event

func (h eventHeap) Len() int      { return len(h) }
func (h eventHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *eventHeap) Push(e any)   { *h = append(*h, e.(event)) }

func (h eventHeap) Less(i, j int) bool {
	return h[i].due.Before(h[j].due) || h[i].due.Equal(h[j].due) && h[i].order < h[j].order
}

func (h *eventHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = event{}, (*h)[:last]
	return e
}

// An eventQueue holds everything that the network has yet to do.
type eventQueue struct {
	pending eventHeap
	added   uint64
	wake    wake.Signal // the first event has changed
}

// after has Run call run, with both locks held.
func (n *Network) after(wait time.Duration, run func()) {
	q := &n.events
	q.added++
	due := n.now.Add(wait)
	if n.opts.Lockstep {
		due = nextBeat(due)
	}
	heap.Push(&q.pending, event{due, q.added, run})
	if q.pending[0].order == q.added {
		q.wake.Raise()
	}
}

// Run delivers late packets and repeats traps until ctx ends. It returns nil.
func (n *Network) Run(ctx context.Context) error {
	for {
		var due <-chan time.Time
		if next, ok := n.runDueEvents(); ok {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-n.events.wake:
		case <-due:
		}
	}
}

func (n *Network) runDueEvents() (next time.Time, ok bool) {
	n.wire.Lock()
	defer n.wire.Unlock()
	n.lock()
	defer n.unlock()
	q, ran := &n.events.pending, false
	for ; len(*q) > 0 && !(*q)[0].due.After(n.now); ran = true {
		heap.Pop(q).(event).run()
		n.finishJourney()
	}
	if ran {
		n.handOver()
	}
	if len(*q) == 0 {
		return next, false
	}
	return (*q)[0].due, true
}
