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

	// The rest is under initiator.mu.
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

// railTable chooses the way for each request. It is under initiator.mu.
type railTable struct {
	interfaces  []*netInterface
	routes      []Route
	peers       *peerTable
	peerCredits int
	rails       map[railKey]*rail
	turn        uint64 // counts choices
}

func newRailTable(interfaces []*netInterface, routes []Route, peers *peerTable, peerCredits int) *railTable {
	return &railTable{interfaces: interfaces, routes: routes, peers: peers, peerCredits: peerCredits, rails: map[railKey]*rail{}}
}

func (t *railTable) status() (all []RailStatus) {
	for _, r := range t.rails {
		all = append(all, RailStatus{r.local.id.NID, r.neighbour, r.health, len(r.credits)})
	}
	slices.SortFunc(all, func(a, b RailStatus) int {
		return cmp.Or(a.Neighbour.NID.Compare(b.Neighbour.NID), a.Local.Compare(b.Local))
	})
	return all
}

// path is a rail, and the destination that it leads to.
type path struct {
	*rail
	to NID
}

// choose returns the healthiest path that has not been tried; among equals
// the least busy, and then the least recently used.
func (t *railTable) choose(req *Request, tried []*rail, now time.Time) (path, error) {
	var room [8]path
	paths := t.appendPaths(room[:0], req)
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
	t.turn++
	best.turn = t.turn
	best.users++
	return best, nil
}

// appendPaths lists the direct paths or, if there are none, the routed ones.
func (t *railTable) appendPaths(paths []path, req *Request) []path {
	nids := t.peers.of(req.To.NID)
	if nids == nil || !req.Source.IsZero() {
		nids = []NID{req.To.NID}
	}
	add := func(neighbour ProcessID, to NID) {
		for _, ni := range t.interfaces {
			own := ni.id.NID
			if own.Net == neighbour.NID.Net && own.IsLarge() == neighbour.NID.IsLarge() &&
				(req.Source.IsZero() || req.Source == own) {
				paths = append(paths, path{t.rail(railKey{ni, neighbour}), to})
			}
		}
	}
	for _, nid := range nids {
		add(ProcessID{nid, req.To.PID}, nid)
	}
	if len(paths) > 0 {
		return paths
	}
	for _, route := range t.routes {
		// A router hangs up on a message for the network that it came from.
		behind := req.To.NID.Net
		if (route.Net == behind || route.Net == Net{}) && route.Via.Net != behind && (req.Via.IsZero() || req.Via == route.Via) {
			add(route.Via.Lustre(), req.To.NID)
		}
	}
	return paths
}

func (t *railTable) rail(key railKey) *rail {
	r := t.rails[key]
	if r == nil {
		r = &rail{railKey: key, health: FullHealth, credits: make(chan struct{}, t.peerCredits)}
		t.rails[key] = r
	}
	return r
}

// takeCredits waits for the neighbour's credit first, so that requests queued
// for a slow neighbour hold none of the interface's.
func (r *rail) takeCredits(ctx context.Context, closed <-chan struct{}, deadline time.Time) error {
	if err := takeCredit(ctx, closed, r.credits, deadline); err != nil {
		return err
	}
	err := takeCredit(ctx, closed, r.local.credits, deadline)
	if err != nil {
		<-r.credits
	}
	return err
}

func takeCredit(ctx context.Context, closed <-chan struct{}, inUse chan struct{}, deadline time.Time) error {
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
	case <-closed:
		return ErrClosed
	}
}

func (r *rail) returnCredits() {
	<-r.local.credits
	<-r.credits
}

func (r *rail) adjustHealth(by int) { r.health = min(max(r.health+by, 0), FullHealth) }

// tend forgets idle rails, and returns those that traffic now avoids, to be probed.
func (t *railTable) tend(now time.Time) (avoided []*rail) {
	for key, r := range t.rails {
		switch {
		case r.users == 0 && now.Sub(r.lastUsed) > railIdleLimit:
			delete(t.rails, key)
		case r.health < FullHealth && r.rivalled && !r.probing:
			r.probing = true
			avoided = append(avoided, r)
		}
	}
	return avoided
}
