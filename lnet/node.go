package lnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// MaxInterfaces is the most that a node may have. Lustre by default rejects a
// ping buffer of more than 200 entries, one of which is the loopback.
const MaxInterfaces = 199

// Config describes a node. Only Drivers is required.
type Config struct {
	// Drivers are the node's interfaces. The first is its primary.
	Drivers []Driver
	// Routes lead to the networks on which the node has no interface.
	Routes []Route
	// Credits and PeerCredits limit the requests being sent on one interface
	// (default 256), and from it to one neighbour (default 8).
	Credits, PeerCredits int
	// Timeout ends an operation whose context has no deadline, and a PUT's wait
	// on a lazy portal. The default is 50 s.
	Timeout time.Duration
}

// Route names a router.
type Route struct {
	// Net is the network behind the router. The zero Net stands for all.
	Net Net
	Via NID
}

// Node is one LNet endpoint. Its methods may be called concurrently.
type Node struct {
	drivers    []Driver
	interfaces []*netInterface
	initiator  *initiator
	target     *target
	peers      peerTable
	tally      tally
	stop       context.CancelFunc
	tasks      sync.WaitGroup
}

// netInterface is a driver and the node's side of it.
type netInterface struct {
	driver    Driver
	id        ProcessID
	bell      Bell // nil if the driver is none
	bellTaken atomic.Bool
	credits   chan struct{} // holds one item for each credit in use
}

func newInterfaces(drivers []Driver, credits int) (all []*netInterface, err error) {
	if len(drivers) == 0 || len(drivers) > MaxInterfaces {
		return nil, fmt.Errorf("%d interfaces: want 1 to %d", len(drivers), MaxInterfaces)
	}
	for _, d := range drivers {
		if slices.ContainsFunc(all, func(ni *netInterface) bool { return ni.id.NID == d.ID().NID }) {
			return nil, fmt.Errorf("two interfaces are named %v", d.ID().NID)
		}
		bell, _ := d.(Bell)
		all = append(all, &netInterface{driver: d, id: d.ID(), bell: bell, credits: make(chan struct{}, credits)})
	}
	return all, nil
}

// Open starts a node, which answers pings at once. It takes over the drivers,
// and closes them if it fails.
func Open(cfg Config) (*Node, error) {
	cfg.Credits = cmp.Or(cfg.Credits, 256)
	cfg.PeerCredits = cmp.Or(cfg.PeerCredits, 8)
	cfg.Timeout = cmp.Or(cfg.Timeout, 50*time.Second)
	if cfg.Credits < 0 || cfg.PeerCredits < 0 || cfg.Timeout < 0 {
		return nil, errors.Join(errors.New("credits and timeout cannot be negative"), closeAll(cfg.Drivers))
	}
	interfaces, err := newInterfaces(cfg.Drivers, cfg.Credits)
	if err != nil {
		return nil, errors.Join(err, closeAll(cfg.Drivers))
	}
	ctx, stop := context.WithCancel(context.Background())
	n := &Node{drivers: cfg.Drivers, interfaces: interfaces, stop: stop}
	n.initiator = newInitiator(newRailTable(interfaces, cfg.Routes, &n.peers, cfg.PeerCredits), &n.tally, cfg.Timeout)
	n.target = newTarget(&n.peers, &n.tally, cfg.Timeout)
	servePings(n.target, newPingBuffer(n.NIDs(), interfaces[0].id.PID))
	for _, ni := range interfaces {
		if err := ni.driver.Start(&dispatcher{ni, n.initiator, n.target}); err != nil {
			return nil, errors.Join(fmt.Errorf("start %v: %w", ni.id.NID, err), n.Close())
		}
	}
	n.tasks.Go(func() { n.keepHouse(ctx, min(time.Second, cfg.Timeout/4+1)) })
	return n, nil
}

// Close fails every operation with ErrClosed and closes the drivers.
func (n *Node) Close() error {
	n.initiator.close()
	n.stop()
	err := closeAll(n.drivers)
	n.tasks.Wait()
	return err
}

func closeAll(drivers []Driver) error {
	var errs []error
	for _, d := range drivers {
		errs = append(errs, d.Close())
	}
	return errors.Join(errs...)
}

// NIDs lists the node's interfaces, the primary first.
func (n *Node) NIDs() []NID {
	nids := make([]NID, len(n.interfaces))
	for i, ni := range n.interfaces {
		nids[i] = ni.id.NID
	}
	return nids
}

// Put sends req.Data and returns how many bytes were accepted, or without
// req.Ack how many were sent. LNet has no refusal: a PUT that matches nothing
// draws no ACK and times out. One that fails may yet have been delivered,
// unless the error wraps ErrNotSent.
func (n *Node) Put(ctx context.Context, req Request) (int, error) {
	return n.initiator.do(ctx, Put, &req)
}

// Get fills req.Data from the target's memory, and returns how many bytes came.
func (n *Node) Get(ctx context.Context, req Request) (int, error) {
	return n.initiator.do(ctx, Get, &req)
}

// Ping asks a node for its interfaces.
func (n *Node) Ping(ctx context.Context, nid NID) (*PingBuffer, error) {
	return n.PingVia(ctx, nid, NID{})
}

// PingVia is Ping through one of the node's routers, or with a zero NID through any.
func (n *Node) PingVia(ctx context.Context, nid, router NID) (*PingBuffer, error) {
	return ping(ctx, n.initiator, nid, router)
}

// Discover pings a node, and from then on spreads the traffic for nid over the
// interfaces that it reports as up. Traffic for other NIDs is left alone, so a
// node cannot capture another's by listing its NID. Nothing is pushed.
func (n *Node) Discover(ctx context.Context, nid NID) (*PingBuffer, error) {
	p, err := n.Ping(ctx, nid)
	if err == nil {
		n.peers.learn(nid, p.Interfaces)
	}
	return p, err
}

// AddPeer declares that the NIDs belong to one node. Traffic for any of them is
// then spread over the healthiest.
func (n *Node) AddPeer(nids ...NID) { n.peers.declare(nids) }

// Attach offers memory to other nodes. Of the entries that match a message, the
// oldest takes it. PUTs waiting on a lazy portal are handled before it returns.
func (n *Node) Attach(match Match, md Descriptor) (*Entry, error) {
	if err := md.check(); err != nil {
		return nil, err
	}
	return n.target.attach(match, md), nil
}

// SetLazy makes a portal keep each unmatched PUT until an entry takes it, or
// the node's timeout passes. GETs never wait.
func (n *Node) SetLazy(portal Portal) { n.target.setLazy(portal) }

// Rails lists the rails used in the last few minutes.
func (n *Node) Rails() []RailStatus { return n.initiator.railStatus() }

// Counters returns the totals so far.
func (n *Node) Counters() Counters { return n.tally.read() }

// keepHouse does everything that is driven by time. One slow tick costs less
// than a timer for each operation.
func (n *Node) keepHouse(ctx context.Context, interval time.Duration) {
	for tick := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-tick:
			n.target.expire(now)
			for _, r := range n.initiator.tend(now) {
				n.tasks.Go(func() { n.initiator.probe(ctx, r) })
			}
		}
	}
}

// dispatcher is the Receiver of one interface.
type dispatcher struct {
	local     *netInterface
	initiator *initiator
	target    *target
}

func (d *dispatcher) Receive(from ProcessID, h *Header, p Payload) error {
	switch own := d.local.id.NID; {
	case h.To.NID != own:
		return fmt.Errorf("%v from %v is for %v, and %v is no router", h.Type, h.From, h.To.NID, own)
	case h.Type.IsResponse():
		return d.initiator.receive(h, p)
	}
	return d.target.receive(&arrival{railKey{d.local, from}, *h}, p)
}

func (d *dispatcher) Lost(neighbour ProcessID, cause error) {
	d.initiator.lost(railKey{d.local, neighbour}, cause)
}
