package socklnd

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// conn is one socket. A goroutine reads it; whoever finds it idle writes it.
type conn struct {
	driver *Driver
	sock   *net.TCPConn
	raw    syscall.RawConn
	closed chan struct{}

	// These are fixed by the handshake.
	kind      ConnType
	remote    lnet.ProcessID
	peer      *peer
	form      lnet.NIDForm
	bigEndian bool

	in               reader
	out              writer // belongs to whoever set flushing
	reading, writing progress
	backlog          atomic.Int64 // payload bytes not yet written

	mu       sync.Mutex
	queue    []outgoing
	flushing bool
	cause    error // why it was closed
}

func newConn(d *Driver, sock *net.TCPConn) *conn {
	c := &conn{driver: d, sock: sock, closed: make(chan struct{})}
	c.raw, _ = sock.SyscallConn() // fails only for a nil socket
	c.in.init(c)
	c.out.init(c)
	// These are Lustre's figures. Without them a dead peer is only found later.
	_ = sock.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 5 * time.Second, Count: 5})
	return c
}

// handshake runs talk within the handshake's time, and while ctx lasts.
func (c *conn) handshake(ctx context.Context, talk func() error) error {
	if err := c.sock.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { c.sock.Close() })()
	if err := talk(); err != nil {
		return err
	}
	return c.sock.SetDeadline(time.Time{})
}

// serve reads frames until the connection ends.
func (c *conn) serve() {
	for {
		if err := c.readFrame(); err != nil {
			c.driver.broken(c, err)
			return
		}
	}
}

// close is called once, under Driver.mu. Closing a socket waits for the system
// call in progress on it, so it is left to a goroutine.
func (c *conn) close(cause error) {
	c.mu.Lock()
	c.cause = cause
	c.mu.Unlock()
	c.driver.life.Go(func() {
		c.sock.Close()
		close(c.closed)
	})
}

// progress lets the watcher see whether one direction of a socket is moving.
type progress struct {
	steps  atomic.Uint64
	midway atomic.Bool // inside a frame
	seen   uint64      // the watcher's own
	seenAt time.Time
}

func (p *progress) stillFor(now time.Time) time.Duration {
	if steps := p.steps.Load(); steps != p.seen || p.seenAt.IsZero() {
		p.seen, p.seenAt = steps, now
	}
	return now.Sub(p.seenAt)
}

func (p *progress) stuckFor(now time.Time) time.Duration {
	midway := p.midway.Load()
	if still := p.stillFor(now); midway {
		return still
	}
	return 0
}
