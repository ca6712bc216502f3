package lnet

import (
	"context"
	"fmt"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	// PingPortal and PingMatchBits are where every node offers its ping buffer.
	PingPortal    Portal    = 0
	PingMatchBits MatchBits = 1 << 63

	usualPingBuffer = 1 << 10
	maxPingBuffer   = 64 << 10
)

func (n *Node) servePings() error {
	c := wire.Encoder(nil)
	n.pingBuffer().Layout(&c)
	match := Match{Portal: PingPortal, Bits: PingMatchBits}
	if _, err := n.Attach(match, Descriptor{Data: Scatter{c.Bytes()}, Get: true, Truncate: true}); err != nil {
		return err
	}
	// A push is acknowledged, so that its sender does not count us as failed,
	// and forgotten, so that no peer edits our table.
	_, err := n.Attach(match, Descriptor{Allocate: maxPingBuffer, Put: true, Truncate: true})
	return err
}

// Ping asks a node for its interfaces.
func (n *Node) Ping(ctx context.Context, nid NID) (*PingBuffer, error) {
	return n.PingVia(ctx, nid, NID{})
}

// PingVia is Ping through one of the node's routers, or with a zero NID through any.
func (n *Node) PingVia(ctx context.Context, nid, router NID) (*PingBuffer, error) {
	reply, err := n.getPingBuffer(ctx, nid, router, usualPingBuffer)
	if len(reply) == usualPingBuffer {
		reply, err = n.getPingBuffer(ctx, nid, router, maxPingBuffer)
	}
	if err != nil {
		return nil, err
	}
	if len(reply) == maxPingBuffer {
		return nil, fmt.Errorf("ping buffer of %v: over the limit of %d bytes", nid, maxPingBuffer)
	}
	var p PingBuffer
	c := wire.Decoder(reply)
	p.Layout(&c)
	if c.Err() != nil {
		return nil, fmt.Errorf("ping buffer of %v: %w", nid, c.Err())
	}
	return &p, nil
}

func (n *Node) getPingBuffer(ctx context.Context, nid, router NID, size int) ([]byte, error) {
	buf := make([]byte, size)
	length, err := n.Get(ctx, Request{To: nid.Lustre(), Via: router, Portal: PingPortal, MatchBits: PingMatchBits, Data: Scatter{buf}})
	return buf[:length], err
}

// Discover pings a node, and from then on spreads the traffic for nid over the
// interfaces that it reports as up. Traffic for other NIDs is left alone, so a
// node cannot capture another's by listing its NID. Nothing is pushed.
func (n *Node) Discover(ctx context.Context, nid NID) (*PingBuffer, error) {
	p, err := n.Ping(ctx, nid)
	if err != nil {
		return nil, err
	}
	nids := []NID{nid}
	for _, ni := range p.Interfaces {
		if ni.Status == StatusUp && ni.NID != nid {
			nids = append(nids, ni.NID)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.peers[nid] = nids
	return p, nil
}
