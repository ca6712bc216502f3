package sim

import (
	"container/heap"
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

// A clock is the network's time, and everything that it has yet to do.
type clock struct {
	now      time.Time     // when the network was last locked
	vl15     time.Duration // the time of VL15 queues; see vl15.go
	lockstep bool

	pending eventHeap
	added   uint64
	wake    wake.Signal // the first event has changed
}

func (c *clock) tick() {
	now := time.Now()
	c.vl15 += now.Sub(c.now)
	c.now = now
}

// after has Run call run, with both locks held.
func (c *clock) after(wait time.Duration, run func()) {
	c.added++
	due := c.now.Add(wait)
	if c.lockstep {
		due = nextBeat(due)
	}
	heap.Push(&c.pending, event{due, c.added, run})
	if c.pending[0].order == c.added {
		c.wake.Raise()
	}
}

// takeDue removes the first event if its time has come, and returns what it does, or nil.
func (c *clock) takeDue() func() {
	if len(c.pending) == 0 || c.pending[0].due.After(c.now) {
		return nil
	}
	return heap.Pop(&c.pending).(event).run
}

// next is when the first event is due.
func (c *clock) next() (due time.Time, ok bool) {
	if len(c.pending) == 0 {
		return due, false
	}
	return c.pending[0].due, true
}
