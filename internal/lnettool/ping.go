package lnettool

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/lnet"
)

const maxPingsAtOnce = 256

// Answer is the outcome of pinging one NID.
type Answer struct {
	Target
	Up      bool     `json:"up"`
	Failure *Failure `json:"failure,omitempty"`
	// RoundTrips has the time of each ping. The first includes connecting.
	RoundTrips []time.Duration `json:"round_trips_ns,omitempty"`
	*Peer
}

// Peer is what a node says of itself.
type Peer struct {
	Primary    lnet.NID               `json:"primary"`
	MultiRail  bool                   `json:"multi_rail"`
	Router     bool                   `json:"router"`
	Features   lnet.Features          `json:"features"`
	Interfaces []lnet.InterfaceStatus `json:"interfaces"`
}

// Pinger pings many nodes at once. It keeps its identity from one Ping to the
// next, so that a node which is scraped often sees one peer.
type Pinger struct {
	caller
	count   int
	timeout time.Duration
	stay    bool // connected, for a test that follows
}

// NewPinger returns a pinger that asks each node count times, and waits up to
// timeout for each answer.
func NewPinger(network Network, count int, timeout time.Duration) *Pinger {
	return &Pinger{caller: caller{Network: network}, count: count, timeout: timeout}
}

// Close ends the pinger's connections.
func (p *Pinger) Close() { p.close() }

// Ping returns an answer for each way to each node, in order.
func (p *Pinger) Ping(ctx context.Context, nids []lnet.NID) []Answer {
	targets := p.targets(nids)
	answers := make([]Answer, len(targets))
	var group errgroup.Group
	group.SetLimit(maxPingsAtOnce)
	for i, target := range targets {
		group.Go(func() error {
			a := &answers[i]
			a.Target = target
			a.Failure = p.explain(target, p.ping(ctx, a))
			a.Up = a.Failure == nil
			return nil
		})
	}
	_ = group.Wait() // failures are in the answers
	return answers
}

func (p *Pinger) ping(ctx context.Context, a *Answer) error {
	node, err := p.nodeFor(a.Target)
	if err != nil {
		return err
	}
	if !p.stay && !slices.Contains(p.Routers, a.NID) {
		defer node.hangUp(a.NID) // or a large range would use up our descriptors
	}
	for range p.count {
		ctx, cancel := context.WithTimeout(ctx, p.timeout)
		start := time.Now()
		buffer, err := node.PingVia(ctx, a.NID, a.Via)
		cancel()
		if err != nil {
			return err
		}
		a.RoundTrips = append(a.RoundTrips, time.Since(start))
		a.Peer = &Peer{
			Primary: buffer.Primary(), Features: buffer.Features, Interfaces: buffer.Interfaces,
			MultiRail: buffer.Features&lnet.FeatureMultiRail != 0, Router: buffer.Features&lnet.FeatureNotRouting == 0,
		}
	}
	return nil
}

// Discovery is the nodes behind some NIDs.
type Discovery struct {
	Nodes       []*Discovered `json:"nodes"`
	Unreachable []Answer      `json:"unreachable"`
}

// Discovered is one node, and the targets that led to it.
type Discovered struct {
	*Peer
	ReachedAt []lnet.NID `json:"reached_at"`
}

// Discover groups answers by node. Two that claim one primary NID and differ in
// anything else stay apart, since that is a fault worth seeing.
func Discover(answers []Answer) Discovery {
	found := Discovery{Nodes: []*Discovered{}, Unreachable: []Answer{}}
	byPrimary := map[lnet.NID]*Discovered{}
	for _, a := range answers {
		if !a.Up {
			found.Unreachable = append(found.Unreachable, a)
			continue
		}
		node := byPrimary[a.Primary]
		if node == nil || !slices.Equal(node.Interfaces, a.Interfaces) {
			node = &Discovered{Peer: a.Peer}
			byPrimary[a.Primary], found.Nodes = node, append(found.Nodes, node)
		}
		if !slices.Contains(node.ReachedAt, a.NID) {
			node.ReachedAt = append(node.ReachedAt, a.NID)
		}
	}
	return found
}
