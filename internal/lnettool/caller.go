package lnettool

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

// caller is this host as a client. It has a node for each local NID that its
// targets need.
type caller struct {
	Network
	// asLustreTo are the neighbours toward which to take Lustre's PID, if it is
	// free: a selftest server pings that PID before it replies. Otherwise a PID of
	// our own lets many copies run at once.
	asLustreTo []lnet.NID

	mu    sync.Mutex
	nodes map[lnet.NID]*localNode
}

type localNode struct {
	*lnet.Node
	driver lnet.Driver
}

// hangUp frees the connections to a neighbour, on a network that has any.
func (n *localNode) hangUp(neighbour lnet.NID) {
	if driver, ok := n.driver.(interface{ Disconnect(lnet.ProcessID) }); ok {
		driver.Disconnect(neighbour.Lustre())
	}
}

// nodeFor returns the node that reaches a target.
func (c *caller) nodeFor(t Target) (_ *localNode, err error) {
	neighbour := c.Neighbour(t)
	local := lnet.NID{Net: neighbour.Net}
	switch local.Net.Type {
	case lnet.GM:
	case lnet.TCP, lnet.O2IB:
		local, err = c.LocalNID(neighbour)
		if err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("heddle has no %v driver: reach %v through an LNet router, with --via ROUTER@tcp", local.Net.Type, t)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if node := c.nodes[local]; node != nil {
		return node, nil
	}
	node := new(localNode)
	node.driver, err = c.open(local)
	if err != nil {
		return nil, err
	}
	node.Node, err = lnet.Open(lnet.Config{Drivers: []lnet.Driver{node.driver}, Routes: c.routes(), PeerCredits: maxPingsAtOnce})
	if err != nil {
		return nil, err
	}
	if c.nodes == nil {
		c.nodes = map[lnet.NID]*localNode{}
	}
	c.nodes[local] = node
	return node, nil
}

// LocalNID returns our NID toward a neighbour on an IP network.
func (n *Network) LocalNID(neighbour lnet.NID) (lnet.NID, error) {
	if n.Source.IsValid() {
		if n.Source.Is4() != neighbour.Addr().Is4() {
			return lnet.NID{}, fmt.Errorf("the source %v and %v are of different address families", n.Source, neighbour)
		}
		return lnet.IPNID(n.Source, neighbour.Net), nil
	}
	// Connecting a UDP socket sends nothing, but consults the routes.
	probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(n.locate(neighbour)))
	if err != nil {
		return lnet.NID{}, fmt.Errorf("no way to %v: %w", neighbour.Addr(), cmp.Or(errors.Unwrap(err), err))
	}
	defer probe.Close()
	return lnet.IPNID(probe.LocalAddr().(*net.UDPAddr).AddrPort().Addr(), neighbour.Net), nil
}

func (c *caller) open(local lnet.NID) (lnet.Driver, error) {
	switch local.Net.Type {
	case lnet.GM:
		return c.openShared(lnet.NumberNID(rand.Uint32()|1<<31, local.Net))
	case lnet.O2IB:
		return c.openRDMA(o2iblnd.Config{NID: local})
	}
	cfg := c.tcpConfig(local)
	if len(c.asLustreTo) > 0 && !slices.Contains(c.asLustreTo, local) {
		cfg.OnlyPeers = c.asLustreTo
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
