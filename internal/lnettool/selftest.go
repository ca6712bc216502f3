package lnettool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/selftest"
)

const (
	// MaxTestNodes is the most servers, and the most sources, in one test.
	MaxTestNodes = 1024
	// maxStreams bounds our requests in flight, each of which may hold 1 MiB.
	maxStreams = selftest.MaxConcurrency
)

// Measurement is one test of one way.
type Measurement struct {
	// From is the source, unless that is this host.
	From lnet.NID `json:"from,omitzero"`
	Target
	selftest.Result
	Failure *Failure `json:"failure,omitempty"`
	Slow    bool     `json:"slow,omitempty"`
}

// Selftest loads the servers from this host, all at once. Routers take turns, as do
// equal groups of servers where there are too many. Progress gets the sum so far.
func Selftest(ctx context.Context, network Network, servers []lnet.NID, opts selftest.Options) []Measurement {
	p := newConsole(network, servers, opts)
	defer p.Close()
	// A ping first tells an absent node from an absent module, and connects to every
	// router, by any of which a server may answer.
	answers := p.Ping(ctx, servers)
	all := make([]Measurement, len(answers))
	byRouter := map[lnet.NID][]*Measurement{}
	for i, a := range answers {
		all[i] = Measurement{Target: a.Target, Failure: a.Failure}
		if a.Up {
			byRouter[a.Via] = append(byRouter[a.Via], &all[i])
		}
	}
	for _, router := range append([]lnet.NID{{}}, network.Routers...) {
		due := byRouter[router]
		if len(due) == 0 {
			continue
		}
		groups := ceilDiv(len(due), maxStreams/opts.Concurrency)
		for group := range slices.Chunk(due, ceilDiv(len(due), groups)) {
			p.load(ctx, group, opts)
		}
	}
	return all
}

func newConsole(network Network, nids []lnet.NID, opts selftest.Options) *Pinger {
	return &Pinger{caller: caller{Network: network, asLustreTo: network.Neighbours(nids)}, count: 1, timeout: opts.Timeout, stay: true}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func (c *caller) load(ctx context.Context, group []*Measurement, opts selftest.Options) {
	var runs sync.WaitGroup
	var mu sync.Mutex
	var sum selftest.Result
	for _, m := range group {
		own, last := opts, selftest.Result{}
		own.Via = m.Via
		own.Progress = func(now selftest.Result) {
			mu.Lock()
			defer mu.Unlock()
			sum.Requests, sum.Bytes = sum.Requests+now.Requests-last.Requests, sum.Bytes+now.Bytes-last.Bytes
			sum.Latency.P99, last = max(sum.Latency.P99, now.Latency.P99), now
			if m == group[0] && opts.Progress != nil {
				sum.Elapsed = now.Elapsed
				opts.Progress(sum)
				sum.Latency.P99 = 0
			}
		}
		runs.Go(func() {
			node, err := c.nodeFor(m.Target)
			if err == nil {
				m.Result, err = selftest.Run(ctx, node.Node, m.NID, own)
			}
			m.Failure = c.explain(m.Target, err)
		})
	}
	runs.Wait()
}

// Matrix has each source load each target, in rounds, and calls begin before each.
// It returns the pairs measured until ctx ended.
func Matrix(ctx context.Context, network Network, sources, targets []lnet.NID, opts selftest.Options, begin func(round, of int)) ([]Measurement, error) {
	members := slices.Concat(sources, targets)
	slices.SortFunc(members, lnet.NID.Compare)
	members = slices.Compact(members)
	p := newConsole(network, members, opts)
	defer p.Close()
	nodes, failures, err := p.muster(ctx, members)
	if err != nil {
		return nil, err
	}
	var all []Measurement
	rounds := selftest.Rounds(sources, targets)
	for i, round := range rounds {
		begin(i+1, len(rounds))
		round = slices.DeleteFunc(round, func(pair selftest.Pair) bool {
			for _, nid := range []lnet.NID{pair.From, pair.To} {
				if failures[nid] != nil {
					all = append(all, Measurement{From: pair.From, Target: Target{NID: pair.To}, Failure: failures[nid]})
					return true
				}
			}
			return false
		})
		if len(round) == 0 {
			continue
		}
		if err := selftest.RunRound(ctx, func(nid lnet.NID) *lnet.Node { return nodes[nid] }, round, opts); err != nil {
			return all, err
		}
		for _, pair := range round {
			m := Measurement{From: pair.From, Target: Target{NID: pair.To}, Result: pair.Result}
			blamed := m.Target
			if member, ok := errors.AsType[*selftest.MemberError](pair.Err); ok {
				blamed.NID = member.NID
			}
			m.Failure = network.explain(blamed, pair.Err)
			if errors.Is(pair.Err, selftest.ErrNoReply) { // or it would cost every round a timeout
				failures[blamed.NID] = m.Failure
			}
			all = append(all, m)
		}
	}
	return all, nil
}

// muster pings the members of a matrix, and returns for each a node that reaches
// it or else why there is none.
func (p *Pinger) muster(ctx context.Context, members []lnet.NID) (map[lnet.NID]*lnet.Node, map[lnet.NID]*Failure, error) {
	nodes, failures, byPrimary := map[lnet.NID]*lnet.Node{}, map[lnet.NID]*Failure{}, map[lnet.NID]lnet.NID{}
	for _, a := range p.Ping(ctx, members) {
		if nodes[a.NID] != nil {
			continue
		} else if !a.Up {
			failures[a.NID] = &Failure{fmt.Sprintf("%v: %s", a.NID, a.Failure.Message), a.Failure.Causes}
			continue
		}
		if other, taken := byPrimary[a.Primary]; taken {
			return nil, nil, fmt.Errorf("%v and %v are one node, which counts all its requests together: name one of them", other, a.NID)
		}
		node, err := p.nodeFor(a.Target)
		if err != nil {
			return nil, nil, err
		}
		nodes[a.NID], byPrimary[a.Primary] = node.Node, a.NID
		delete(failures, a.NID)
	}
	return nodes, failures, nil
}
