package lnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/lnet/wire"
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

// Counters count messages and their payload bytes since the node opened.
type Counters struct {
	Sent, Received, Dropped, Failed        uint64
	SentBytes, ReceivedBytes, DroppedBytes uint64
}

// Node is one LNet endpoint. Its methods may be called concurrently.
type Node struct {
	cfg        Config
	interfaces []*netInterface
	cookie     wire.Hex // tells this node's handles from an earlier run's
	ctx        context.Context
	stop       context.CancelFunc
	tasks      sync.WaitGroup

	mu         sync.Mutex
	operations map[wire.Hex]*operation
	portals    portalTable
	peers      map[NID][]NID // every NID that a peer answers to
	rails      map[railKey]*rail
	turn       uint64 // counts choices of a rail
	counters   Counters
}

// netInterface is a driver and the node's side of it.
type netInterface struct {
	node      *Node
	driver    Driver
	id        ProcessID
	bell      Bell // nil if the driver is none
	bellTaken atomic.Bool
	credits   chan struct{}     // holds one item for each credit in use
	responses map[ProcessID]int // unsent ACKs and REPLYs, under node.mu
}

// Open starts a node, which answers pings at once. It takes over the drivers,
// and closes them if it fails.
func Open(cfg Config) (*Node, error) {
	cfg.Credits = cmp.Or(cfg.Credits, 256)
	cfg.PeerCredits = cmp.Or(cfg.PeerCredits, 8)
	cfg.Timeout = cmp.Or(cfg.Timeout, 50*time.Second)
	n := &Node{
		cfg:        cfg,
		cookie:     wire.Hex(rand.Uint64() >> 1),
		operations: map[wire.Hex]*operation{},
		portals:    newPortalTable(),
		peers:      map[NID][]NID{},
		rails:      map[railKey]*rail{},
	}
	n.ctx, n.stop = context.WithCancel(context.Background())
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start() error {
	if count := len(n.cfg.Drivers); count == 0 || count > MaxInterfaces {
		return fmt.Errorf("%d interfaces: want 1 to %d", count, MaxInterfaces)
	}
	if n.cfg.Credits < 0 || n.cfg.PeerCredits < 0 || n.cfg.Timeout < 0 {
		return errors.New("credits and timeout cannot be negative")
	}
	for _, d := range n.cfg.Drivers {
		if slices.Contains(n.NIDs(), d.ID().NID) {
			return fmt.Errorf("two interfaces are named %v", d.ID().NID)
		}
		bell, _ := d.(Bell)
		n.interfaces = append(n.interfaces, &netInterface{
			node: n, driver: d, id: d.ID(), bell: bell,
			credits:   make(chan struct{}, n.cfg.Credits),
			responses: map[ProcessID]int{},
		})
	}
	if err := n.servePings(); err != nil {
		return err
	}
	for _, ni := range n.interfaces {
		if err := ni.driver.Start(ni); err != nil {
			return fmt.Errorf("start %v: %w", ni.id.NID, err)
		}
	}
	n.tasks.Go(n.keepHouse)
	return nil
}

// Close fails every operation with ErrClosed and closes the drivers.
func (n *Node) Close() error {
	n.mu.Lock()
	n.stop()
	for _, op := range n.operations {
		n.finish(op, ErrClosed)
	}
	n.mu.Unlock()
	var errs []error
	for _, d := range n.cfg.Drivers {
		errs = append(errs, d.Close())
	}
	n.tasks.Wait()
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

// Counters returns the totals so far.
func (n *Node) Counters() Counters {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.counters
}

// keepHouse does everything that is driven by time. One slow tick costs less
// than a timer for each operation.
func (n *Node) keepHouse() {
	tick := time.NewTicker(min(time.Second, n.cfg.Timeout/4+1))
	defer tick.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case now := <-tick.C:
			n.mu.Lock()
			for _, op := range n.operations {
				if !op.deadline.IsZero() && now.After(op.deadline) {
					n.finish(op, context.DeadlineExceeded)
				}
			}
			n.expireParked(now)
			n.tendRails(now)
			n.mu.Unlock()
		}
	}
}
