// Package o2iblnd carries LNet over InfiniBand and RoCE, on the wire as Lustre's
// driver of the same name does.
//
// A peer never reaches a caller's memory. Bulk data passes through a staging
// buffer, which is open to one peer for one operation. That costs a copy, and lets
// scatter lists share one key and an operation be cancelled without breaking its
// connection.
package o2iblnd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

const (
	// Port is where Lustre listens, among the connection manager's ports.
	Port = 987
	// MinQueueDepth is what every Lustre node takes, and MaxQueueDepth the most
	// that a driver takes.
	MinQueueDepth, MaxQueueDepth = 8, 128
)

var (
	// ErrKernelNID says that a kernel LNet on this host has the NID, or may have.
	ErrKernelNID = lnd.ErrKernelNID
	// ErrTaken says that another process on this host listens on the NID, or is
	// using it toward the same peer.
	ErrTaken = lnd.ErrTaken
)

// Config describes one interface. Only NID is required.
type Config struct {
	// NID is the interface. Its address chooses the adapter.
	NID lnet.NID
	// Port is where every node listens (default 987).
	Port uint16
	// Listen lets others connect. Without it the driver only calls out, and is
	// answered on the connections that it made.
	Listen bool
	// AcceptAll also takes callers from unprivileged ports.
	AcceptAll bool
	// QueueDepth is how many messages the driver asks to have in flight to a peer
	// (default 8). It settles for what the peer offers.
	QueueDepth int
	// Timeout ends a connection on which something has waited that long (default
	// 50 s), and Keepalive is the silence after which a no-op is sent (default 100 s).
	Timeout, Keepalive time.Duration
	// Log hears of refused and broken connections.
	Log *slog.Logger
}

// Driver is an lnet.Driver for one RDMA interface.
type Driver struct {
	cfg      Config
	stack    rdma.Stack
	self     Instance
	unclaim  func()
	listener rdma.Listener
	life     *lnd.Life

	mu    sync.Mutex
	peers map[lnet.NID]*peer
	conns int // that are open, or being accepted
	// gets are the GET_REQs that the node is looking at, whose REPLY is a write.
	gets map[getKey]func(reply *lnet.Message) error
}

type getKey struct {
	from   lnet.NID
	handle lnet.Handle
}

// New claims the interface's identity and, if asked, its port. A connection names
// no PID, so processes can share a NID only if none listens and each has its own
// peers.
func New(stack rdma.Stack, cfg Config) (*Driver, error) {
	cfg.Port = cmp.Or(cfg.Port, Port)
	cfg.QueueDepth = cmp.Or(cfg.QueueDepth, MinQueueDepth)
	cfg.Timeout = cmp.Or(cfg.Timeout, 50*time.Second)
	cfg.Keepalive = cmp.Or(cfg.Keepalive, 100*time.Second)
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	switch addr := cfg.NID.Addr(); {
	case cfg.NID.Net.Type != lnet.O2IB || !addr.Is4() || addr.IsUnspecified():
		return nil, fmt.Errorf("%v is not the NID of one IPv4 interface on an o2ib network", cfg.NID)
	case cfg.QueueDepth < MinQueueDepth || cfg.QueueDepth > MaxQueueDepth:
		return nil, fmt.Errorf("queue depth %d: want %d to %d", cfg.QueueDepth, MinQueueDepth, MaxQueueDepth)
	case cfg.Timeout < 0 || cfg.Keepalive < 0:
		return nil, errors.New("timeout and keepalive cannot be negative")
	}
	d := &Driver{
		cfg: cfg, stack: stack, self: Instance{cfg.NID, uint64(time.Now().UnixMicro())}, unclaim: func() {},
		peers: map[lnet.NID]*peer{}, gets: map[getKey]func(*lnet.Message) error{},
	}
	duties := lnd.Duties{Inspect: d.inspect, Patience: min(cfg.Timeout, cfg.Keepalive)}
	if cfg.Listen {
		duties.Accept = d.acceptAll
		var err error
		d.unclaim, err = lnd.Claim(d.ID())
		if err != nil {
			return nil, err
		}
		d.listener, err = stack.Listen(d.locate(cfg.NID))
		if err != nil {
			d.unclaim()
			return nil, err
		}
	}
	d.life = lnd.NewLife(duties)
	return d, nil
}

func (d *Driver) locate(nid lnet.NID) netip.AddrPort {
	return netip.AddrPortFrom(nid.Addr(), d.cfg.Port)
}

// ID implements lnet.Driver.
func (d *Driver) ID() lnet.ProcessID { return d.cfg.NID.Lustre() }

// Start implements lnet.Driver.
func (d *Driver) Start(r lnet.Receiver) error { return d.life.Start(r) }

// Close implements lnet.Driver.
func (d *Driver) Close() error {
	d.life.Close(&d.mu, func() {
		if d.listener != nil {
			d.listener.Close()
		}
	}, d.unclaim)
	return nil
}

// Send implements lnet.Driver.
func (d *Driver) Send(m *lnet.Message) {
	switch c, err := d.dispatch(m); {
	case err != nil:
		m.Done(lnet.NotSent(err))
	case c != nil:
		c.out.send(outgoing{Message: Message{Type: Immediate, Header: m.Header}, payload: &m.Payload, done: m.Done})
	}
}

// dispatch returns the connection for an immediate message. Any other message, and
// one that must wait for a connection, it takes over.
func (d *Driver) dispatch(m *lnet.Message) (*conn, error) {
	h := &m.Header
	if m.To.NID.IsLarge() || h.To.NID.IsLarge() {
		return nil, errors.New("o2ib has no room for an IPv6 NID")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.life.Ended() {
		return nil, lnet.ErrClosed
	}
	key := getKey{m.To.NID, h.Handle}
	if answer := d.gets[key]; answer != nil && h.Type == lnet.Reply {
		delete(d.gets, key)
		d.life.Go(func() { m.Done(answer(m)) })
		return nil, nil
	}
	p := d.peer(m.To.NID)
	c := p.nextConn()
	switch {
	case c == nil:
		return nil, d.await(p, m)
	case h.Payload > MaxImmediate:
		d.life.Go(func() { m.Done(c.put(m)) })
	case h.Type == lnet.Get && h.Length > MaxImmediate && h.To.NID == p.nid: // a router takes no GET_REQ
		d.life.Go(func() { m.Done(c.get(m)) })
	default:
		return c, nil
	}
	return nil, nil
}

// Disconnect closes the connections to a peer, and gives up on any being made.
// A later message connects again.
func (d *Driver) Disconnect(id lnet.ProcessID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.peers[id.NID]; p != nil {
		if p.stopDialing != nil {
			p.stopDialing()
		}
		d.drop(p, errors.New("disconnected"), slices.Clone(p.conns)...)
	}
}

// inspect ends stuck connections, and keeps silent ones alive.
func (d *Driver) inspect(now time.Time) {
	var conns []*conn
	d.mu.Lock()
	for _, p := range d.peers {
		conns = append(conns, p.conns...)
	}
	d.mu.Unlock()
	for _, c := range conns {
		if c.out.stuckSince(now.Add(-d.cfg.Timeout)) {
			c.end(c.timedOut())
		}
		c.out.keepAlive(now.Add(-d.cfg.Keepalive))
	}
}
