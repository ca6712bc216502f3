package socklnd

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	// readAhead lets one system call fetch several small messages.
	readAhead = 4096
	// maxStreak is how many reads in a row may bypass the scheduler. A reader that
	// never waits needs the monitor thread awake, or other connections would starve.
	maxStreak = 4
)

// reader fetches headers and small payloads through a buffer, and the rest
// straight into the receiver's memory.
type reader struct {
	buf      []byte
	unread   []byte // within buf
	frame    Frame
	left     int  // of the frame's payload
	lowWater bool // the socket has a low-water mark

	// One call of readv: its arguments, its results, and its steps bound once.
	sink     *lnet.Loan
	landed   int
	vectors  lnet.Scatter
	fd       int
	n        int
	err      error
	recalled bool
	onReady  func(fd uintptr) bool
	onLoan   func(lnet.Scatter)
	// One read into the buffer.
	room     []byte
	bulk     bool // the connection is busy with large reads, which use the scheduler anyway
	streak   int  // of reads without a wait
	onBuffer func(fd uintptr) bool
	// answered says that the last frame was a small request, which a caller that is
	// waiting for the answer may soon follow with another.
	answered bool
	poller   lnd.Poller
}

func (r *reader) init(c *conn) {
	r.buf = make([]byte, readAhead)
	r.onBuffer = r.readBuffer
	r.onLoan = func(data lnet.Scatter) {
		r.vectors = data.AppendRange(r.vectors[:0], r.landed, r.sink.Len()-r.landed)
		r.vectors = append(r.vectors, c.ahead(r.left-(r.sink.Len()-r.landed)))
		r.n, r.err = unix.Readv(r.fd, r.vectors)
		clear(r.vectors)
	}
	r.onReady = func(fd uintptr) bool {
		r.fd, r.err, r.recalled = int(fd), unix.EINTR, false
		for r.err == unix.EINTR && !r.recalled {
			r.recalled = !r.sink.Use(r.onLoan)
		}
		if r.err == unix.EAGAIN {
			r.wakeAt(r.sink.Len() - r.landed)
		} else if r.recalled || r.n >= r.sink.Len()-r.landed {
			r.wakeAt(0)
		}
		return r.err != unix.EAGAIN
	}
}

// readBuffer reports whether it read anything, or failed.
func (r *reader) readBuffer(fd uintptr) bool {
	read := quickRead
	if r.streak > maxStreak || r.bulk {
		read = unix.Read
	}
	for r.err = unix.EINTR; r.err == unix.EINTR; {
		r.n, r.err = read(int(fd), r.room)
	}
	if r.err != unix.EAGAIN {
		r.streak++
		return true
	}
	// What polling finds is read by way of Go's poller, so other connections get their turn.
	if r.answered {
		r.poller.Poll(func() bool { return readable(fd) })
	}
	r.streak, r.answered = 0, false
	return false
}

// wakeAt has the socket stay silent until it holds the n bytes that are due.
// A wake-up for every segment would cost much of the throughput.
func (r *reader) wakeAt(n int) {
	large := n >= 4*widenAt
	if !large && !r.lowWater {
		return
	}
	mark := 1
	if large {
		// A mark above the receive window would never be reached.
		buffer, _ := unix.GetsockoptInt(r.fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
		mark = max(min(n, buffer/4), 1)
	}
	// Where this fails it always does, and the mark stays at one byte.
	_ = unix.SetsockoptInt(r.fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, mark)
	r.lowWater = large
}

// ahead returns the buffer's room, given how many bytes precede the next frame.
// On a bulk connection it ends with that frame's header, so that no payload is
// copied.
func (c *conn) ahead(skip int) []byte {
	room := c.in.buf[len(c.in.unread):]
	if c.kind == BulkIn {
		room = room[:min(len(room), skip+frameSize+lnet.HeaderSize(c.form)-len(c.in.unread))]
	}
	return room
}

// fill reads more into the buffer.
func (c *conn) fill(skip int) error {
	r := &c.in
	r.unread = r.buf[:copy(r.buf, r.unread)]
	midway := len(r.unread) > 0 || skip > 0
	c.reading.midway.Store(midway)
	r.room, r.bulk = c.ahead(skip), c.kind == BulkIn
	err := c.raw.Read(r.onBuffer)
	c.reading.steps.Add(1)
	switch {
	case err != nil:
		return err
	case r.err != nil:
		return os.NewSyscallError("read", r.err)
	case r.n == 0 && midway:
		return io.ErrUnexpectedEOF
	case r.n == 0:
		return io.EOF
	}
	r.unread = r.buf[:len(r.unread)+r.n]
	return nil
}

// readLayout reads one structure of a handshake.
func (c *conn) readLayout(layout func(*wire.Codec)) error {
	for {
		in := wire.Decoder(c.in.unread)
		layout(&in)
		if in.Err() != wire.ErrShort {
			c.in.unread, c.bigEndian = c.in.unread[len(in.Bytes()):], in.BigEndian
			return in.Err()
		}
		if err := c.fill(0); err != nil {
			return err
		}
	}
}

func (c *conn) readHello(hello *Hello) error {
	err := c.readLayout(hello.Layout)
	c.form = hello.Form()
	return err
}

// readHeader is readLayout for frames, kept apart so that it allocates nothing.
func (c *conn) readHeader(f *Frame) error {
	for {
		if len(c.in.unread) >= frameSize {
			*f = Frame{}
			in := wire.Decoder(c.in.unread)
			in.BigEndian = c.bigEndian
			f.Layout(&in, c.form)
			if in.Err() != wire.ErrShort {
				c.in.unread = c.in.unread[len(in.Bytes()):]
				return in.Err()
			}
		}
		if err := c.fill(0); err != nil {
			return err
		}
	}
}

func (c *conn) readFrame() error {
	r, f := &c.in, &c.in.frame
	if err := c.readHeader(f); err != nil {
		return err
	}
	if f.Ack != 0 && !f.IsKeepalive() { // a write has copied the data, so we ask for none
		return fmt.Errorf("zero-copy ack for the unknown cookie %d", f.Ack)
	}
	if f.Kind == NoOp {
		return nil
	}
	if c.remote.PID&lnet.UserPID != 0 {
		f.Header.From = c.remote // such a peer speaks for nobody else
	}
	r.left = int(f.Header.Payload)
	if r.left >= widenAt && c.kind == Control {
		c.driver.mu.Lock()
		c.driver.widen(c.peer)
		c.driver.mu.Unlock()
	}
	if err := c.driver.life.Receiver.Receive(c.remote, &f.Header, c); err != nil {
		return err
	}
	for r.left -= len(r.take(r.left)); r.left > 0; r.left -= len(r.take(r.left)) {
		if err := c.fill(r.left); err != nil {
			return err
		}
	}
	r.answered = isSmallQuestion(&f.Header)
	if f.Ask != 0 {
		c.send(outgoing{ack: f.Ask})
	}
	return nil
}

// isSmallQuestion reports whether a message draws a response, and neither is bulk.
func isSmallQuestion(h *lnet.Header) bool {
	return !h.Type.IsResponse() && h.Handle != lnet.NoHandle() && max(h.Payload, h.Length) < minBulk
}

// take consumes up to n buffered bytes.
func (r *reader) take(n int) []byte {
	n = min(n, len(r.unread))
	taken := r.unread[:n]
	r.unread = r.unread[n:]
	return taken
}

// Read implements lnet.Payload.
func (c *conn) Read(dst *lnet.Loan) error {
	r := &c.in
	buffered := r.take(dst.Len())
	dst.Use(func(data lnet.Scatter) { data.Fill(buffered) })
	r.sink, r.landed = dst, len(buffered)
	r.left -= len(buffered)
	for r.landed < dst.Len() {
		c.reading.midway.Store(true)
		switch err := c.raw.Read(r.onReady); {
		case err != nil:
			return err
		case r.recalled:
			return nil
		case r.err != nil:
			return os.NewSyscallError("readv", r.err)
		case r.n == 0:
			return errors.New("connection closed inside a message")
		}
		c.reading.steps.Add(1)
		n := min(r.n, dst.Len()-r.landed)
		r.landed, r.left, r.unread = r.landed+n, r.left-n, r.buf[:r.n-n]
	}
	return nil
}
