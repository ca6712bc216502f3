package agenda

import (
	"container/heap"
	"time"
)

// A Timer is a call that is to be made later. Its methods take a nil receiver.
type Timer struct {
	agenda *Agenda
	due    time.Time
	order  uint64 // breaks ties
	run    func()
	at     int // in the heap, or -1
}

// Pending reports whether the call has yet to be made.
func (t *Timer) Pending() bool { return t != nil && t.at >= 0 }

// Stop calls it off.
func (t *Timer) Stop() {
	if t.Pending() {
		heap.Remove(&t.agenda.timers, t.at)
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].due.Before(h[j].due) || h[i].due.Equal(h[j].due) && h[i].order < h[j].order
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].at, h[j].at = i, j
}

func (h *timerHeap) Push(x any) {
	t := x.(*Timer)
	t.at, *h = len(*h), append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	t.at, (*h)[last], *h = -1, nil, (*h)[:last]
	return t
}
