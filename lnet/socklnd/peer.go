package socklnd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

const (
	// minBulk is the size of frame from which Lustre prefers a bulk connection.
	minBulk = 1024
	// widenAt is the payload that makes bulk connections worth opening, so that a
	// ping costs one connection rather than three.
	widenAt = 16 << 10
)

// peer is one remote process. It is all under Driver.mu.
type peer struct {
	id          lnet.ProcessID
	incarnation uint64 // valid while there are conns
	conns       []*conn
	turn        int
	// narrow says that we called this peer, and may yet add bulk connections.
	narrow bool
	// stopDialing is set while we are calling, and waiting is what we call about.
	stopDialing context.CancelFunc
	waiting     []*lnet.Message
}

// Send implements lnet.Driver.
func (d *Driver) Send(m *lnet.Message) {
	c, err := d.route(m)
	if err != nil {
		m.Done(lnet.NotSent(err))
	} else if c != nil {
		d.bell.expect(c, &m.Header)
		c.send(outgoing{msg: m})
	}
}

// route returns the connection for m, or nil if m is left to wait for one.
func (d *Driver) route(m *lnet.Message) (*conn, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.life.Ended() {
		return nil, lnet.ErrClosed
	}
	if p := d.peers[m.To]; p != nil {
		if c := p.choose(m); c != nil {
			if m.Header.Payload >= widenAt {
				d.widen(p)
			}
			return c, nil
		}
	}
	// Calling back with a response would let a caller aim us at any NID it claims.
	if m.To.PID&lnet.UserPID != 0 || m.Header.Type.IsResponse() {
		return nil, fmt.Errorf("%v has hung up", m.To)
	}
	if only := d.cfg.OnlyPeers; len(only) > 0 && !slices.Contains(only, m.To.NID) {
		return nil, fmt.Errorf("%v calls only %v", d.id, only)
	}
	p := d.peer(m.To)
	p.waiting = append(p.waiting, m)
	if p.stopDialing == nil {
		d.startDialing(p, d.dialControl)
	}
	return nil, nil
}

func (d *Driver) peer(id lnet.ProcessID) *peer {
	p := d.peers[id]
	if p == nil {
		p = &peer{id: id}
		d.peers[id] = p
	}
	return p
}

// choose returns the least busy connection of the type that suits m, or failing
// that any other which may carry messages.
func (p *peer) choose(m *lnet.Message) *conn {
	want := Control
	if frameSize+lnet.HeaderSize(lnet.Classic)+int(m.Header.Payload) >= minBulk {
		want = BulkOut
	}
	p.turn++
	var best *conn
	for i := range p.conns {
		c := p.conns[(p.turn+i)%len(p.conns)]
		switch {
		case c.kind == BulkIn:
		case best == nil, c.kind == want && best.kind != want:
			best = c
		case c.kind == best.kind && c.backlog.Load() < best.backlog.Load():
			best = c
		}
	}
	return best
}

func (p *peer) count(kind ConnType) int {
	n := 0
	for _, c := range p.conns {
		if c.kind == kind {
			n++
		}
	}
	return n
}

// canSend reports whether p has a connection that may carry messages.
func (p *peer) canSend() bool { return p.count(BulkIn) < len(p.conns) }

// noteIncarnation reports whether p has restarted, and if so drops what we held
// with its former self.
func (d *Driver) noteIncarnation(p *peer, incarnation uint64) (restarted bool) {
	restarted = len(p.conns) > 0 && p.incarnation != incarnation
	if restarted {
		d.drop(p, errors.New("peer restarted"))
	}
	p.incarnation = incarnation
	return restarted
}

// add puts a connection into service.
func (d *Driver) add(p *peer, c *conn) {
	p.conns = append(p.conns, c)
	c.peer = p
	d.life.Go(c.serve)
}

// drop closes every connection to p.
func (d *Driver) drop(p *peer, cause error) {
	for len(p.conns) > 0 {
		d.remove(p.conns[0], cause)
	}
}

// remove closes c, whose goroutines then fail what it had queued.
func (d *Driver) remove(c *conn, cause error) {
	p := c.peer
	p.conns = slices.DeleteFunc(p.conns, func(other *conn) bool { return other == c })
	c.close(cause)
	if len(p.conns) == 0 {
		p.narrow = false
		d.life.Receiver.Lost(p.id, cause)
		d.forget(p)
	}
}

func (d *Driver) forget(p *peer) {
	if len(p.conns) == 0 && p.stopDialing == nil {
		delete(d.peers, p.id)
	}
}

// broken ends c. A fault takes its siblings too, so that nobody waits for a
// response that was on it; after a clean close they are left to drain.
func (d *Driver) broken(c *conn, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case !slices.Contains(c.peer.conns, c):
	case err == io.EOF:
		d.remove(c, errors.New("connection closed by the peer"))
	default:
		d.cfg.Log.Warn("connection broken", "peer", c.peer.id, "err", err)
		d.drop(c.peer, err)
	}
}

func (p *peer) stalled(now time.Time, limit time.Duration) bool {
	return slices.ContainsFunc(p.conns, func(c *conn) bool {
		return c.reading.stuckFor(now) > limit || c.writing.stuckFor(now) > limit
	})
}

// silent returns the connection that is due a keepalive, if one is. Lustre puts
// them on the connection that carries nothing else.
func (p *peer) silent(now time.Time, limit time.Duration) *conn {
	var due *conn
	silent := true
	for _, c := range p.conns {
		silent = c.writing.stillFor(now) >= limit && silent
		if due == nil || c.kind == BulkIn {
			due = c
		}
	}
	if !silent {
		return nil
	}
	return due
}
