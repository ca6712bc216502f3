// Package fair is a bounded queue whose senders take turns, so that one
// sender's backlog delays the others by one item at most.
package fair

import (
	"context"
	"sync"

	"github.com/heddle-fabric/heddle/internal/wake"
)

// Limits bound a queue. An item that does not fit is refused.
type Limits struct {
	Each     int // items of one sender
	Total    int
	Reserved int // items that a sender may have even when the total is reached
}

// A Queue holds items of type T from senders named by K.
type Queue[K comparable, T any] struct {
	limits Limits
	wake   wake.Signal

	mu    sync.Mutex
	lines map[K]*line[K, T]
	turns []*line[K, T] // the lines that have items and are not held
	total int
}

type line[K comparable, T any] struct {
	sender K
	items  []T
	held   bool
}

// New returns an empty queue.
func New[K comparable, T any](limits Limits) *Queue[K, T] {
	return &Queue[K, T]{limits: limits, wake: wake.New(), lines: map[K]*line[K, T]{}}
}

// Push adds an item, and reports whether there was room.
func (q *Queue[K, T]) Push(sender K, item T) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lines[sender]
	if l == nil {
		l = &line[K, T]{sender: sender}
		q.lines[sender] = l
	} else if n := len(l.items); n >= q.limits.Each || n >= q.limits.Reserved && q.total >= q.limits.Total {
		return false
	}
	l.items = append(l.items, item)
	q.total++
	if len(l.items) == 1 && !l.held {
		q.turns = append(q.turns, l)
		q.signal()
	}
	return true
}

// Ready has a value when there may be items to take.
func (q *Queue[K, T]) Ready() <-chan struct{} { return q.wake }

// Take fills the free capacity of items, one from each sender in turn. It does not wait.
func (q *Queue[K, T]) Take(items []T) []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(items) < cap(items) && len(q.turns) > 0 {
		l, item := q.next()
		items = append(items, item)
		q.requeue(l)
	}
	q.signal()
	return items
}

// Hold waits for one item, and passes over its sender until Release. It reports
// false when ctx has ended.
func (q *Queue[K, T]) Hold(ctx context.Context) (sender K, item T, ok bool) {
	for !ok {
		select {
		case <-ctx.Done():
			return sender, item, false
		case <-q.wake:
		}
		q.mu.Lock()
		ok = len(q.turns) > 0
		if ok {
			var l *line[K, T]
			l, item = q.next()
			sender, l.held = l.sender, true
		}
		q.signal()
		q.mu.Unlock()
	}
	return sender, item, true
}

// Release gives a held sender its turns again.
func (q *Queue[K, T]) Release(sender K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lines[sender]
	l.held = false
	q.requeue(l)
	q.signal()
}

// Discard empties the line of a held sender, and returns how many items it had.
func (q *Queue[K, T]) Discard(sender K) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lines[sender]
	n := len(l.items)
	l.items, q.total = nil, q.total-n
	return n
}

// Len is the number of items waiting.
func (q *Queue[K, T]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.total
}

func (q *Queue[K, T]) next() (*line[K, T], T) {
	l := q.turns[0]
	item := l.items[0]
	clear(q.turns[:1])
	clear(l.items[:1])
	q.turns, l.items = q.turns[1:], l.items[1:]
	q.total--
	return l, item
}

func (q *Queue[K, T]) requeue(l *line[K, T]) {
	if len(l.items) == 0 {
		delete(q.lines, l.sender)
	} else {
		q.turns = append(q.turns, l)
	}
}

func (q *Queue[K, T]) signal() {
	if len(q.turns) > 0 {
		q.wake.Raise()
	}
}
