package pace

import (
	"container/heap"
	"time"
)

// A Priority orders the requests that wait. None starves.
type Priority uint8

// The priorities, from the highest down. Those from Rebalance on are background
// work, which leaves room in the window and at each device for the others.
const (
	Look Priority = iota // finds out what has failed, which decides what else is worth sending
	Repair
	Activate
	Join
	Rebalance
	Audit
	Priorities
)

// A Call is a request from Add until it is answered, has failed or is removed. It may then be used again.
type Call[T any] struct {
	Value T
	// Device names whoever does the work.
	Device uint64
	// Timeout and Tries replace the pacer's where they are not zero.
	Timeout  time.Duration
	Tries    int
	Priority Priority
	// Urgent calls, which must be few, skip the queue and the window.
	Urgent bool
	// Probe asks whether a device is alive, so it does not wait for the calls that the device may be ignoring.
	Probe bool

	progress[T]
}

// progress is what the pacer knows of a call. Times count from the pacer's start.
type progress[T any] struct {
	sends    uint8 // of any kind
	expired  uint8 // tries that have had their time
	pathFrom uint8 // the first send by the present path
	looks    uint8 // at it before its timeout, on that path
	// misdirected says that it waits to be sent by another path.
	misdirected bool
	holds       bool // a slot, with its latest send
	id          uint32
	heapAt      int32 // from 1

	device     *device[T]
	list       *list[T] // that holds it, if any
	prev, next *Call[T]

	first, serial              uint64 // the serial numbers of its first send by the present path, and of its latest
	firstAt, sentAt, hold, due time.Duration
}

func (c *Call[T]) inBackground() bool { return c.Priority >= Rebalance }

// latest is the transaction ID of the latest send.
func (c *Call[T]) latest() uint32 { return c.id | uint32(c.sends-1)%(1<<sendBits) }

// release stops waiting for the latest send.
func (c *Call[T]) release(s *slots, now time.Duration) {
	if c.holds {
		c.holds = false
		s.abandon(c.latest(), c.sentAt+c.hold, now)
	}
}

// Hold is how long the port is to wait for the answer to the send that is being made.
func (c *Call[T]) Hold() time.Duration { return c.hold }

// Sends is how often the call has been on the wire.
func (c *Call[T]) Sends() int { return int(c.sends) }

// A list is a queue that allocates nothing.
type list[T any] struct {
	head, tail *Call[T]
	len        int
}

func (l *list[T]) push(c *Call[T]) {
	c.list, c.prev, c.next = l, l.tail, nil
	if l.tail == nil {
		l.head = c
	} else {
		l.tail.next = c
	}
	l.tail = c
	l.len++
}

func (l *list[T]) pushFirst(c *Call[T]) {
	if l.head == nil {
		l.push(c)
		return
	}
	c.list, c.prev, c.next = l, nil, l.head
	l.head.prev, l.head = c, c
	l.len++
}

func (l *list[T]) appendTo(calls []*Call[T]) []*Call[T] {
	for c := l.head; c != nil; c = c.next {
		calls = append(calls, c)
	}
	return calls
}

// unlist takes a call out of the list that holds it.
func (c *Call[T]) unlist() {
	l := c.list
	if l == nil {
		return
	}
	if c.prev == nil {
		l.head = c.next
	} else {
		c.prev.next = c.next
	}
	if c.next == nil {
		l.tail = c.prev
	} else {
		c.next.prev = c.prev
	}
	c.list, c.prev, c.next = nil, nil, nil
	l.len--
}

// byDue is a heap of the calls that are out and have left the window.
type byDue[T any] []*Call[T]

// watch has a call looked at when it is due.
func (h *byDue[T]) watch(c *Call[T], due time.Duration) {
	h.drop(c)
	c.due = due
	heap.Push(h, c)
}

// drop takes a call out of the heap, or of the list that holds it.
func (h *byDue[T]) drop(c *Call[T]) {
	c.unlist()
	if c.heapAt > 0 {
		heap.Remove(h, int(c.heapAt-1))
	}
}

func (h byDue[T]) Len() int { return len(h) }

func (h byDue[T]) Less(i, j int) bool {
	return h[i].due < h[j].due || h[i].due == h[j].due && h[i].serial < h[j].serial
}

func (h byDue[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapAt, h[j].heapAt = int32(i+1), int32(j+1)
}

func (h *byDue[T]) Push(x any) {
	c := x.(*Call[T])
	*h = append(*h, c)
	c.heapAt = int32(len(*h))
}

func (h *byDue[T]) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	c.heapAt, (*h)[last], *h = 0, nil, (*h)[:last]
	return c
}
