package lnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// FullHealth is the health of a rail that has not failed lately.
	FullHealth = 1000
	healthStep = 100

	railIdleLimit = 3 * time.Minute
	probeTimeout  = 5 * time.Second
)

var (
	// ErrNoRoute says that no interface or router leads to a NID's network.
	ErrNoRoute = errors.New("no interface or router leads to its network")
	// ErrSelf says that a message was addressed to its sender.
	ErrSelf = errors.New("is this node")
)

type railKey struct {
	local     *netInterface
	neighbour ProcessID
}

// rail is the way from one interface to one neighbour. Health belongs to the
// pair, since a failure seldom shows which end is at fault.
type rail struct {
	railKey
	credits chan struct{} // holds one item for each credit in use

	// The rest is under Node.mu.
	health   int
	users    int
	turn     uint64
	lastUsed time.Time
	rivalled bool // traffic has another way, so only probes can heal this one
	probing  bool
}

// RailStatus describes the way from one interface to one neighbour.
type RailStatus struct {
	Local     NID
	Neighbour ProcessID
	// Health falls by 100 with each failure and rises by as much with each answer.
	Health       int
	CreditsInUse int
}

// Rails lists the rails used in the last few minutes.
func (n *Node) Rails() []RailStatus {
	n.mu.Lock()
	defer n.mu.Unlock()
	var all []RailStatus
	for _, r := range n.rails {
		all = append(all, RailStatus{r.local.id.NID, r.neighbour, r.health, len(r.credits)})
	}
	slices.SortFunc(all, func(a, b RailStatus) int {
		return cmp.Or(a.Neighbour.NID.Compare(b.Neighbour.NID), a.Local.Compare(b.Local))
	})
	return all
}

// AddPeer declares that the NIDs belong to one node. Traffic for any of them is
// then spread over the healthiest.
func (n *Node) AddPeer(nids ...NID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	nids = slices.Clone(nids)
	for _, nid := range nids {
		n.peers[nid] = nids
	}
}

// path is a rail, and the destination that it leads to.
type path struct {
	*rail
	to NID
}

// choosePath returns the healthiest path that has not been tried; among equals
// the least busy, and then the least recently used.
func (n *Node) choosePath(req *Request, tried []*rail, now time.Time) (path, error) {
	var room [8]path
	paths := n.appendPaths(room[:0], req)
	for _, p := range paths {
		p.rivalled = p.rivalled || len(paths) > 1
		p.lastUsed = now
	}
	paths = slices.DeleteFunc(paths, func(p path) bool { return slices.Contains(tried, p.rail) })
	if len(paths) == 0 {
		return path{}, ErrNoRoute
	}
	best := slices.MinFunc(paths, func(a, b path) int {
		return cmp.Or(b.health-a.health, a.users-b.users, cmp.Compare(a.turn, b.turn))
	})
	if best.neighbour == best.local.id {
		return path{}, fmt.Errorf("%v %w", best.neighbour, ErrSelf)
	}
	n.turn++
	best.turn = n.turn
	best.users++
	return best, nil
}

// appendPaths lists the direct paths or, if there are none, the routed ones.
func (n *Node) appendPaths(paths []path, req *Request) []path {
	nids := n.peers[req.To.NID]
	if nids == nil || !req.Source.IsZero() {
		nids = []NID{req.To.NID}
	}
	add := func(neighbour ProcessID, to NID) {
		for _, ni := range n.interfaces {
			own := ni.id.NID
			if own.Net == neighbour.NID.Net && own.IsLarge() == neighbour.NID.IsLarge() &&
				(req.Source.IsZero() || req.Source == own) {
				paths = append(paths, path{n.rail(railKey{ni, neighbour}), to})
			}
		}
	}
	for _, nid := range nids {
		add(ProcessID{nid, req.To.PID}, nid)
	}
	if len(paths) > 0 {
		return paths
	}
	for _, route := range n.cfg.Routes {
		// A router hangs up on a message for the network that it came from.
		behind := req.To.NID.Net
		if (route.Net == behind || route.Net == Net{}) && route.Via.Net != behind && (req.Via.IsZero() || req.Via == route.Via) {
			add(route.Via.Lustre(), req.To.NID)
		}
	}
	return paths
}

func (n *Node) rail(key railKey) *rail {
	r := n.rails[key]
	if r == nil {
		r = &rail{railKey: key, health: FullHealth, credits: make(chan struct{}, n.cfg.PeerCredits)}
		n.rails[key] = r
	}
	return r
}

// takeCredits waits for the neighbour's credit first, so that requests queued
// for a slow neighbour hold none of the interface's.
func (n *Node) takeCredits(ctx context.Context, r *rail, deadline time.Time) error {
	if err := n.takeCredit(ctx, r.credits, deadline); err != nil {
		return err
	}
	err := n.takeCredit(ctx, r.local.credits, deadline)
	if err != nil {
		<-r.credits
	}
	return err
}

func (n *Node) takeCredit(ctx context.Context, inUse chan struct{}, deadline time.Time) error {
	select {
	case inUse <- struct{}{}:
		return nil
	default:
	}
	var expired <-chan time.Time
	if !deadline.IsZero() {
		expired = time.After(time.Until(deadline))
	}
	select {
	case inUse <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-expired:
		return context.DeadlineExceeded
	case <-n.ctx.Done():
		return ErrClosed
	}
}

func (r *rail) returnCredits() {
	<-r.local.credits
	<-r.credits
}

func (r *rail) adjustHealth(by int) { r.health = min(max(r.health+by, 0), FullHealth) }

// tendRails forgets idle rails, and pings along those that traffic now avoids.
func (n *Node) tendRails(now time.Time) {
	for key, r := range n.rails {
		switch {
		case r.users == 0 && now.Sub(r.lastUsed) > railIdleLimit:
			delete(n.rails, key)
		case r.health < FullHealth && r.rivalled && !r.probing:
			r.probing = true
			n.tasks.Go(func() { n.probe(r) })
		}
	}
}

func (n *Node) probe(r *rail) {
	n.mu.Lock()
	lastUsed := r.lastUsed
	n.mu.Unlock()
	ctx, cancel := context.WithTimeout(n.ctx, probeTimeout)
	defer cancel()
	// Like any operation, this one leaves its outcome in the rail's health.
	_, _ = n.Get(ctx, Request{To: r.neighbour, Source: r.local.id.NID, MatchBits: PingMatchBits})
	n.mu.Lock()
	defer n.mu.Unlock()
	r.probing, r.lastUsed = false, lastUsed // probes alone keep no rail alive
}
