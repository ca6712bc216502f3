package o2iblnd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// maxWaiting bounds the messages that wait for a connection, or for its credits.
const maxWaiting = 1 << 16

var (
	errRestarted = errors.New("the peer has restarted")
	errBacklog   = fmt.Errorf("%d messages are waiting for the peer", maxWaiting)
)

// peer is a neighbour, under Driver.mu. It is kept for as long as it has a
// connection, or one is being made or torn down.
type peer struct {
	nid   lnet.NID
	conns []*conn // Lustre may open several, and a race may leave two
	turn  int
	// waiting is sent once there is a connection, and fails if none comes.
	waiting     []*lnet.Message
	stopDialing context.CancelFunc // nil unless dialling
	calling     bool               // a call is out, as opposed to a pause between calls
	accepting   int
	closing     int
	unclaim     func() // nil unless the NID was claimed toward this peer alone
}

func (d *Driver) peer(nid lnet.NID) *peer {
	if d.peers[nid] == nil {
		d.peers[nid] = &peer{nid: nid}
	}
	return d.peers[nid]
}

func (p *peer) nextConn() *conn {
	if len(p.conns) == 0 {
		return nil
	}
	p.turn++
	return p.conns[p.turn%len(p.conns)]
}

func (p *peer) connecting() bool { return p.stopDialing != nil || p.accepting > 0 }

// await keeps m until the peer has a connection, and sees that one is on its way.
func (d *Driver) await(p *peer, m *lnet.Message) error {
	if len(p.waiting) == maxWaiting {
		return errBacklog
	}
	if m.Header.Type.IsResponse() && !p.connecting() { // its request died with the connection
		d.forgetIdle(p)
		return fmt.Errorf("%v has hung up", m.To)
	}
	p.waiting = append(p.waiting, m)
	if !p.connecting() {
		ctx, stop := context.WithTimeout(d.life.Ctx, d.cfg.Timeout)
		p.stopDialing = stop
		d.life.Go(func() {
			defer stop()
			link, agreed, err := d.dial(ctx, p)
			d.conclude(p, link, agreed, err, func() { p.stopDialing = nil })
		})
	}
	return nil
}

// conclude ends one attempt at a connection, and deals with what waited for it.
func (d *Driver) conclude(p *peer, link rdma.Conn, agreed agreement, err error, ended func()) {
	d.mu.Lock()
	ended()
	if link != nil {
		d.dropOlder(p, agreed.remote)
		c := newConn(d, link, agreed)
		p.conns = append(p.conns, c)
		d.conns++
		d.life.Go(func() { d.serve(p, c) })
	}
	var waiting []*lnet.Message
	connected := len(p.conns) > 0
	if connected || !p.connecting() {
		waiting, p.waiting = p.waiting, nil
	}
	d.forgetIdle(p)
	d.mu.Unlock()
	for _, m := range waiting {
		if connected || err == nil {
			d.Send(m)
		} else {
			m.Done(lnet.NotSent(err))
		}
	}
}

// serve runs a connection from its start to the release of all that it holds.
func (d *Driver) serve(p *peer, c *conn) {
	cause := c.receiveAll()
	if !d.life.Ended() && !errors.Is(cause, rdma.ErrDisconnected) {
		d.cfg.Log.Warn("connection lost", "peer", p.nid, "cause", cause)
	}
	d.mu.Lock()
	if slices.Contains(p.conns, c) {
		d.drop(p, cause, c)
	}
	d.mu.Unlock()
	c.release(cause)
	d.mu.Lock()
	defer d.mu.Unlock()
	p.closing--
	d.conns--
	d.forgetIdle(p)
}

// dropOlder ends the connections to an earlier run of the peer.
func (d *Driver) dropOlder(p *peer, now Instance) {
	if len(p.conns) > 0 && p.conns[0].remote != now {
		d.drop(p, errRestarted, slices.Clone(p.conns)...)
	}
}

// drop ends some of a peer's connections, which their goroutines then release.
func (d *Driver) drop(p *peer, cause error, conns ...*conn) {
	for _, c := range conns {
		c.end(cause)
		p.closing++
	}
	p.conns = slices.DeleteFunc(p.conns, func(c *conn) bool { return slices.Contains(conns, c) })
	if len(conns) > 0 && len(p.conns) == 0 {
		d.life.Receiver.Lost(p.nid.Lustre(), cause)
	}
}

func (d *Driver) forgetIdle(p *peer) {
	if len(p.conns) > 0 || p.connecting() || p.closing > 0 {
		return
	}
	delete(d.peers, p.nid)
	if p.unclaim != nil {
		p.unclaim()
	}
}
