// Package lnettool is the work behind `heddle lnet`: it chooses this host's NID
// for a target, pings and tests many nodes at once, serves, and says why a call
// failed.
package lnettool

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/msgport"
	"github.com/heddle-fabric/heddle/lnet/msgport/shm"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/rdma"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

var errNoRDMA = errors.New("cannot use o2ib")

// Network says how this host reaches others.
type Network struct {
	// Port is the TCP port of every node, and Service its port on o2ib.
	Port, Service uint16
	// Routers lead to the targets on other networks.
	Routers []lnet.NID
	// Source is our address. By default the system's routes choose it.
	Source netip.Addr
	// BulkConns is the TCP connections in each direction for bulk data.
	BulkConns int
	// QueueDepth is the messages in flight to ask an o2ib peer for.
	QueueDepth int
	// Fabric names the set of shared-memory ports that gm NIDs belong to.
	Fabric string
	// RDMA opens the adapters. It is called only for o2ib.
	RDMA func() (rdma.Stack, error)
	Log  *slog.Logger
}

// Target is a node, and one way to it.
type Target struct {
	NID lnet.NID `json:"nid"`
	// Via is set only where there is a choice of routers.
	Via lnet.NID `json:"via,omitzero"`
}

func (t Target) String() string {
	if t.Via.IsZero() {
		return t.NID.String()
	}
	return fmt.Sprintf("%v via %v", t.NID, t.Via)
}

// routersTo is empty for a network that has a router on it, since we are on it too.
func (n *Network) routersTo(nid lnet.NID) []lnet.NID {
	if slices.ContainsFunc(n.Routers, func(router lnet.NID) bool { return router.Net == nid.Net }) {
		return nil
	}
	return n.Routers
}

// targets lists each way to each node.
func (n *Network) targets(nids []lnet.NID) (all []Target) {
	for _, nid := range nids {
		routers := n.routersTo(nid)
		if len(routers) < 2 {
			routers = []lnet.NID{{}}
		}
		for _, router := range routers {
			all = append(all, Target{nid, router})
		}
	}
	return all
}

// Neighbour returns the node that we talk to in order to reach a target.
func (n *Network) Neighbour(t Target) lnet.NID {
	if !t.Via.IsZero() {
		return t.Via
	} else if routers := n.routersTo(t.NID); len(routers) > 0 {
		return routers[0]
	}
	return t.NID
}

// Neighbours lists, once each, the nodes that we talk to in order to reach some.
func (n *Network) Neighbours(nids []lnet.NID) (all []lnet.NID) {
	for _, t := range n.targets(nids) {
		all = append(all, n.Neighbour(t))
	}
	slices.SortFunc(all, lnet.NID.Compare)
	return slices.Compact(all)
}

func (n *Network) routes() (routes []lnet.Route) {
	for _, router := range n.Routers {
		routes = append(routes, lnet.Route{Via: router})
	}
	return routes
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

func (n *Network) openRDMA(cfg o2iblnd.Config) (lnet.Driver, error) {
	stack, err := n.RDMA()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoRDMA, err)
	}
	cfg.Port, cfg.QueueDepth, cfg.Log = n.Service, n.QueueDepth, n.Log
	return o2iblnd.New(stack, cfg)
}
