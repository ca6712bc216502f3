package socklnd

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

func (d *Driver) acceptAll() {
	slots := make(chan struct{}, maxAccepted)
	for {
		sock, err := d.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, most likely, and that passes
			d.cfg.Log.Warn("cannot accept a connection", "err", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		select {
		case slots <- struct{}{}:
		default:
			d.refuse(sock, fmt.Errorf("over the limit of %d connections", maxAccepted))
			continue
		}
		d.life.Go(func() {
			defer func() { <-slots }()
			c := newConn(d, sock)
			if err := d.accept(c); err != nil {
				d.refuse(sock, err)
				return
			}
			<-c.closed
		})
	}
}

func (d *Driver) refuse(sock *net.TCPConn, cause error) {
	if cause != errRefused && !d.life.Ended() {
		d.cfg.Log.Warn("connection refused", "from", sock.RemoteAddr(), "err", cause)
	}
	sock.Close()
}

// accept is the callee's half of the handshake.
func (d *Driver) accept(c *conn) error {
	from := unmapped(c.sock.RemoteAddr())
	privileged := d.privileged(from)
	if !privileged && !d.cfg.AcceptAll {
		return errors.New("unprivileged source port")
	}
	var hello Hello
	if err := c.handshake(d.life.Ctx, func() error { return c.answer(&hello) }); err != nil {
		return err
	}
	c.kind, c.remote = hello.Type.inverse(), hello.From
	if !privileged {
		c.remote = lnet.ProcessID{NID: lnet.IPNID(from.Addr(), d.id.NID.Net), PID: lnet.UserPID | lnet.PID(from.Port())}
	}
	if nid := c.remote.NID; nid.Net != d.id.NID.Net || nid.IsLarge() && hello.Form() != lnet.Large {
		return fmt.Errorf("caller %v is not on the network of %v", c.remote, d.id.NID)
	}
	reply := d.hello(hello.Version, c.remote.NID, c.kind)
	if d.admit(c, hello.Incarnation, reply) {
		return nil
	}
	reply.Type = Refused
	c.lastWord(reply.Layout)
	return errRefused
}

// answer reads the caller's request and hello. A version that we do not speak
// is answered with one that we do, as Lustre expects.
func (c *conn) answer(hello *Hello) error {
	own := c.driver.id.NID
	var request Request
	if err := c.readLayout(request.Layout); err != nil {
		if request.Version > 2 {
			c.lastWord((&Request{Version: 1}).Layout)
		}
		return fmt.Errorf("acceptor request: %w", err)
	}
	if request.Callee != own {
		return fmt.Errorf("the call is for %v, and this is %v", request.Callee, own)
	}
	oldest := uint32(3)
	if own.IsLarge() {
		oldest = 4
	}
	err := c.readHello(hello)
	switch {
	case hello.Version != 0 && (hello.Version < oldest || hello.Version > 4):
		c.lastWord(c.driver.hello(oldest, own, Refused).Layout)
		return fmt.Errorf("unsupported hello version %d", hello.Version)
	case err != nil:
		return fmt.Errorf("hello: %w", err)
	case hello.Type < Control || hello.Type > BulkOut:
		return fmt.Errorf("unsupported connection %v", hello.Type)
	}
	return nil
}

// lastWord writes to a fresh socket that is about to be closed. That cannot
// block, and if it fails there is nobody left to tell.
func (c *conn) lastWord(layout func(*wire.Codec)) {
	out := wire.Encoder(nil)
	layout(&out)
	_, _ = c.sock.Write(out.Bytes())
}

// admit puts c into service, with the reply ahead of any frame, or reports that
// it must be refused.
func (d *Driver) admit(c *conn, incarnation uint64, reply *Hello) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.peer(c.remote)
	defer d.forget(p)
	limit := MaxBulkConns
	if c.kind == Control {
		limit = 1
	}
	// Of two nodes that call each other at once, the higher NID's call stands.
	outranked := p.stopDialing != nil && len(p.conns) == 0 && p.id.NID.Compare(d.id.NID) < 0
	if d.life.Ended() || outranked || d.noteIncarnation(p, incarnation) || p.count(c.kind) >= limit {
		return false
	}
	out := wire.Encoder(nil)
	reply.Layout(&out)
	c.out.head, c.flushing = out.Bytes(), true
	d.add(p, c)
	d.life.Go(c.flush)
	return true
}
