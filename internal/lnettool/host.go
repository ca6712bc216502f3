// Package lnettool is the work behind `heddle lnet`: it chooses this host's NID
// for a target, pings many nodes at once, serves, and says why a call failed.
package lnettool

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/msgport"
	"github.com/heddle-fabric/heddle/lnet/msgport/shm"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

// Network says how this host reaches others.
type Network struct {
	// Port is the TCP port of every node.
	Port uint16
	// Via is a router for targets on other networks.
	Via lnet.NID
	// Source is our address. By default the system's routes choose it.
	Source netip.Addr
	// BulkConns is the TCP connections in each direction for bulk data.
	BulkConns int
	// Fabric names the set of shared-memory ports that gm NIDs belong to.
	Fabric string
	Log    *slog.Logger
}

func (n *Network) routes() []lnet.Route {
	if n.Via.IsZero() {
		return nil
	}
	return []lnet.Route{{Via: n.Via}}
}

func (n *Network) locate(nid lnet.NID) netip.AddrPort { return netip.AddrPortFrom(nid.Addr(), n.Port) }

func (n *Network) tcpConfig(nid lnet.NID) socklnd.Config {
	// A loopback NID is never a kernel's, and never seen from another host.
	return socklnd.Config{NID: nid, Locate: n.locate, BulkConns: n.BulkConns, Log: n.Log, TrustLoopback: nid.Addr().IsLoopback()}
}

func (n *Network) openShared(nid lnet.NID) (lnet.Driver, error) {
	port, err := shm.Open(n.Fabric, nid)
	if err != nil {
		return nil, err
	}
	return msgport.New(port, msgport.Config{})
}

// neighbour returns the node that we talk to in order to reach target.
func (n *Network) neighbour(target lnet.NID) (lnet.NID, error) {
	switch {
	case !n.Via.IsZero() && n.Via.Net != target.Net:
		return n.Via, nil
	case target.Net.Type == lnet.TCP || target.Net.Type == lnet.GM:
		return target, nil
	}
	return lnet.NID{}, fmt.Errorf("heddle has no %v driver: reach %v through an LNet router, with --via ROUTER@tcp", target.Net.Type, target)
}

// caller is this host as a client. It has a node for each local NID that its
// targets need.
type caller struct {
	Network
	// asLustre, for a caller with one target, takes Lustre's PID if it is free: a
	// selftest server pings that PID before it replies. Otherwise a PID of our own
	// lets many copies run at once.
	asLustre bool

	mu    sync.Mutex
	nodes map[lnet.NID]*localNode
}

type localNode struct {
	*lnet.Node
	tcp *socklnd.Driver // nil on shared memory
}

// nodeFor returns the node that reaches target.
func (c *caller) nodeFor(target lnet.NID) (*localNode, error) {
	neighbour, err := c.neighbour(target)
	if err != nil {
		return nil, err
	}
	local := lnet.NID{Net: neighbour.Net}
	if local.Net.Type == lnet.TCP {
		if local, err = c.localNID(neighbour); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if node := c.nodes[local]; node != nil {
		return node, nil
	}
	node, err := c.open(local, neighbour)
	if err != nil {
		return nil, err
	}
	if c.nodes == nil {
		c.nodes = map[lnet.NID]*localNode{}
	}
	c.nodes[local] = node
	return node, nil
}

func (c *caller) localNID(neighbour lnet.NID) (lnet.NID, error) {
	if c.Source.IsValid() {
		if c.Source.Is4() != neighbour.Addr().Is4() {
			return lnet.NID{}, fmt.Errorf("the source %v and %v are of different address families", c.Source, neighbour)
		}
		return lnet.IPNID(c.Source, neighbour.Net), nil
	}
	// Connecting a UDP socket sends nothing, but consults the routes.
	probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(c.locate(neighbour)))
	if err != nil {
		return lnet.NID{}, fmt.Errorf("no way to %v: %w", neighbour.Addr(), cmp.Or(errors.Unwrap(err), err))
	}
	defer probe.Close()
	return lnet.IPNID(probe.LocalAddr().(*net.UDPAddr).AddrPort().Addr(), neighbour.Net), nil
}

func (c *caller) open(local, neighbour lnet.NID) (node *localNode, err error) {
	node = new(localNode)
	var driver lnet.Driver
	if local.Net.Type == lnet.GM {
		driver, err = c.openShared(lnet.NumberNID(rand.Uint32()|1<<31, local.Net))
	} else {
		node.tcp, err = c.openTCP(local, neighbour)
		driver = node.tcp
	}
	if err != nil {
		return nil, err
	}
	node.Node, err = lnet.Open(lnet.Config{Drivers: []lnet.Driver{driver}, Routes: c.routes(), PeerCredits: maxPingsAtOnce})
	return node, err
}

func (c *caller) openTCP(local, neighbour lnet.NID) (*socklnd.Driver, error) {
	cfg := c.tcpConfig(local)
	if c.asLustre && local != neighbour {
		cfg.OnlyPeers = []lnet.NID{neighbour}
		if driver, err := socklnd.New(cfg); !errors.Is(err, socklnd.ErrTaken) {
			return driver, err
		}
	}
	cfg.PID = lnet.UserPID | lnet.PID(os.Getpid())
	return socklnd.New(cfg)
}

func (c *caller) close() {
	for _, node := range c.nodes {
		_ = node.Close() // a client that has its answers has nothing to lose
	}
}
