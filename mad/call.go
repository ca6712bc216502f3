package mad

import (
	"fmt"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// A Request is a MAD that awaits a response.
type Request struct {
	To  Address
	MAD []byte // at most iba.MADSize bytes; copied, padded, and given a transaction ID
	// Target names the device that does the work, for pacing. Zero means To.LID.
	Target uint64
	// Urgent requests, which must be few, skip the queue and the window.
	Urgent bool
	// Timeout and Tries replace the client's where they are not zero.
	Timeout time.Duration
	Tries   int
}

// NoResponse is the error of a request that was never answered. It may have
// taken effect all the same.
type NoResponse struct{ Tries int }

func (e NoResponse) Error() string {
	if e.Tries == 0 {
		return "not sent: the device has stopped responding"
	}
	return fmt.Sprintf("no response after %d tries", e.Tries)
}

// A call is a request from Batch.Do until its callback has run.
type call struct {
	link
	batch *Batch
	done  func(reply []byte, err error)
	err   error

	to        Address
	targetKey uint64
	urgent    bool
	timeout   time.Duration
	tries     int

	// Guarded by Client.mu.
	target *target
	list   *callList // that holds it, if any
	id     uint32    // its key in Client.open, once sent
	sends  int
	hasty  bool   // one send was an early retry, which is free
	first  uint64 // the serial number of its first send
	serial uint64 // and of its latest
	sentAt time.Time
	timer  *time.Timer
	size   int
	buf    [iba.MADSize]byte // the request, and then the reply
}

var callPool = sync.Pool{New: func() any { return new(call) }}

func (c *call) triesUsed() int {
	if c.hasty {
		return c.sends - 1
	}
	return c.sends
}

// A target is a device that has calls waiting or out.
type target struct {
	waiting  callList
	out      int
	limit    int     // of out; it falls with each loss, until the target is idle
	answered uint64  // the newest serial number when it last answered
	ready    bool    // it is in Client.ready
	next     *target // there
}

type targetQueue struct{ head, tail *target }

func (q *targetQueue) push(t *target) {
	if t.ready, t.next = true, nil; q.head == nil {
		q.head = t
	} else {
		q.tail.next = t
	}
	q.tail = t
}

func (q *targetQueue) pop() *target {
	t := q.head
	t.ready, t.next, q.head = false, nil, t.next
	return t
}

type link struct{ prev, next *call }

// A callList is a queue that allocates nothing.
type callList struct {
	head, tail *call
	len        int
}

func (l *callList) push(c *call) {
	c.list, c.prev, c.next = l, l.tail, nil
	if l.tail == nil {
		l.head = c
	} else {
		l.tail.next = c
	}
	l.tail = c
	l.len++
}

// unlist takes a call out of the list that holds it.
func (c *call) unlist() {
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
	c.list, c.link = nil, link{}
	l.len--
}
