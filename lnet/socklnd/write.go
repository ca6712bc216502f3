package socklnd

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	// maxBatch is about how many bytes of small frames share a system call.
	maxBatch = 32 << 10
	// maxQueue bounds the frames owed to a peer that has stopped reading.
	maxQueue = 1 << 16
)

// outgoing is a message or, without one, a no-op that carries ack.
type outgoing struct {
	msg *lnet.Message
	ack uint64
}

// writer holds the frames being written: some bytes of our own, and after them
// at most one bulk payload, still in its owner's memory.
type writer struct {
	head    []byte
	bulk    *lnet.Loan
	written int // of head and bulk together
	batch   []*lnet.Message
	taken   []outgoing // from the queue, and not yet in head
	spare   []outgoing

	// One call of writev: its arguments, its results, and its steps bound once.
	wait    bool
	vectors lnet.Scatter
	fd      int
	n       int
	err     error
	onReady func(fd uintptr) bool
	onLoan  func(lnet.Scatter)
}

func (w *writer) init(c *conn) {
	w.onLoan = func(payload lnet.Scatter) {
		inHead := min(w.written, len(w.head))
		w.vectors = append(w.vectors[:0], w.head[inHead:])
		w.vectors = payload.AppendRange(w.vectors, w.written-inHead, lnet.MaxPayload)
		w.n, w.err = unix.Writev(w.fd, w.vectors)
		clear(w.vectors)
	}
	w.onReady = func(fd uintptr) bool {
		for w.fd, w.err = int(fd), nil; w.left() > 0; {
			if w.bulk == nil {
				w.n, w.err = quickWrite(w.fd, w.head[w.written:])
			} else {
				w.bulk.Use(w.onLoan) // cannot fail, since load has used it
			}
			switch w.err {
			case nil:
				w.written += w.n
				c.writing.steps.Add(1)
			case unix.EINTR:
			case unix.EAGAIN:
				w.err = nil
				return !w.wait
			default:
				return true
			}
		}
		return true
	}
}

func (w *writer) left() int {
	if w.bulk != nil {
		return len(w.head) + w.bulk.Len() - w.written
	}
	return len(w.head) - w.written
}

// send queues a frame. If the connection is idle it also writes what the socket
// takes at once, which spares a small message the wake-up of a goroutine.
func (c *conn) send(o outgoing) {
	c.mu.Lock()
	cause, overflow := c.cause, len(c.queue) >= maxQueue
	if overflow {
		cause = fmt.Errorf("the peer has left %d frames unread", maxQueue)
	}
	idle := cause == nil && !c.flushing
	if cause == nil {
		c.queue, c.flushing = append(c.queue, o), true
		c.backlog.Add(o.size())
	}
	// A bulk reply comes from a reader, which has more requests to attend to.
	if idle && o.msg != nil && o.msg.Header.Type == lnet.Reply && o.size() >= 4*widenAt {
		c.driver.life.Go(c.flush)
		idle = false
	}
	c.mu.Unlock()
	if overflow {
		c.driver.broken(c, cause)
	}
	if cause != nil && o.msg != nil {
		o.msg.Done(lnet.NotSent(cause))
	}
	if idle && c.load() {
		c.write(false)
		c.handOver()
	}
}

func (o outgoing) size() int64 {
	if o.msg == nil {
		return 0
	}
	return int64(o.msg.Header.Payload)
}

// handOver leaves what remains to a goroutine that may wait.
func (c *conn) handOver() {
	c.mu.Lock()
	c.flushing = c.out.left() > 0 || len(c.out.taken) > 0 || len(c.queue) > 0
	busy, closed := c.flushing, c.cause != nil
	if busy && !closed { // under the lock, so that Close cannot be waiting yet
		c.driver.life.Go(c.flush)
	}
	c.mu.Unlock()
	if busy && closed {
		c.flush()
	}
}

// flush writes, or on a closed connection fails, all that is queued.
func (c *conn) flush() {
	for c.out.left() > 0 || c.load() {
		c.write(true)
	}
}

// load fills the empty writer from the queue. With nothing to write it gives up
// the writer and returns false.
func (c *conn) load() bool {
	w := &c.out
	for len(w.head) == 0 {
		c.mu.Lock()
		cause := c.cause
		if len(w.taken) == 0 {
			w.taken, w.spare, c.queue = c.queue, c.queue, w.spare[:0]
		}
		empty := len(w.taken) == 0
		c.flushing = !empty
		c.mu.Unlock()
		if empty {
			return false
		}
		for len(w.taken) > 0 && w.bulk == nil && len(w.head) < maxBatch {
			o, err := w.taken[0], cause
			w.taken[0], w.taken = outgoing{}, w.taken[1:]
			if err == nil {
				err = w.add(o, c.form)
			}
			if err != nil && o.msg != nil {
				c.backlog.Add(-o.size())
				o.msg.Done(lnet.NotSent(err))
			}
		}
	}
	return true
}

func (w *writer) add(o outgoing, form lnet.NIDForm) error {
	out := wire.Encoder(w.head)
	if o.msg == nil {
		(&Frame{Kind: NoOp, Ack: o.ack}).Layout(&out, form)
		w.head = out.Bytes()
		return nil
	}
	(&Frame{Kind: Message, Header: o.msg.Header}).Layout(&out, form)
	if out.Err() != nil {
		return out.Err()
	}
	head := out.Bytes()
	payload := &o.msg.Payload
	small := payload.Len() < minBulk
	if !payload.Use(func(data lnet.Scatter) {
		if small {
			head = data.AppendBytes(head)
		}
	}) {
		return lnet.ErrRecalled
	}
	w.head, w.batch = head, append(w.batch, o.msg)
	if !small {
		w.bulk = payload
	}
	return nil
}

// write moves the loaded frames on, and finishes them unless the socket is full
// and it may not wait.
func (c *conn) write(wait bool) {
	w := &c.out
	w.wait = wait
	c.writing.steps.Add(1)
	c.writing.midway.Store(true)
	err := c.raw.Write(w.onReady)
	err = cmp.Or(err, os.NewSyscallError("write", w.err))
	if err != nil {
		c.driver.broken(c, err)
		c.mu.Lock()
		err = c.cause
		c.mu.Unlock()
		if w.written == 0 {
			err = lnet.NotSent(err)
		}
	} else if w.left() > 0 {
		return
	}
	c.writing.midway.Store(false)
	for _, m := range w.batch {
		c.backlog.Add(-int64(m.Header.Payload))
		m.Done(err)
	}
	clear(w.batch)
	w.head, w.bulk, w.written, w.batch = w.head[:0], nil, 0, w.batch[:0]
}
