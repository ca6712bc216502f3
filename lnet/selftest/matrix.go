package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	callsAtOnce   = 256
	queryInterval = 10 * time.Millisecond
)

// Pair is what one source measured toward one target. A source counts only its
// requests, so the result has no latencies.
type Pair struct {
	From, To lnet.NID
	Result
	Err error
}

// Rounds pairs each source with each target but itself. With one target that is a
// single round, an incast. Otherwise no node has two sources or two targets in one
// round, so that every pair has its two links to itself.
func Rounds(sources, targets []lnet.NID) (rounds [][]Pair) {
	size := max(len(sources), len(targets))
	if len(targets) == 1 {
		size = 1
	}
	for shift := range size {
		var round []Pair
		for i, from := range sources {
			if j := (i + shift) % size; j < len(targets) && targets[j] != from {
				round = append(round, Pair{From: from, To: targets[j]})
			}
		}
		if len(round) > 0 {
			rounds = append(rounds, round)
		}
	}
	return rounds
}

// MemberError is a node's failure to do what a console asked.
type MemberError struct {
	NID lnet.NID
	Err error
}

func (e *MemberError) Error() string { return fmt.Sprintf("%v: %v", e.NID, e.Err) }
func (e *MemberError) Unwrap() error { return e.Err }

// member is a node in a round.
type member struct {
	client
	sources int   // that send to it
	pair    *Pair // whose source it is
	first   Counters
	err     error
}

// round is a console's session.
type round struct {
	opts    Options
	session SessionID
	members map[lnet.NID]*member
}

// RunRound has the pairs' sources, which may be Lustre nodes, load their targets
// at once for opts.Duration, and fills in the results. A node is the source of at
// most one pair. Reach gives the local node from which to direct each.
//
// The round has a session of its own, since Lustre keeps a finished test's buffers
// for as long as its session.
func RunRound(ctx context.Context, reach func(lnet.NID) *lnet.Node, pairs []Pair, opts Options) (err error) {
	opts, err = opts.WithDefaults()
	if err != nil {
		return err
	} else if opts.Count != 0 {
		return errors.New("a test between other nodes runs for a time, and takes no count")
	}
	r := round{opts: opts, members: map[lnet.NID]*member{}}
	for i := range pairs {
		for _, nid := range []lnet.NID{pairs[i].From, pairs[i].To} {
			node := reach(nid)
			r.session, err = newSession(node, nid)
			if err != nil {
				return err
			}
			r.members[nid] = cmp.Or(r.members[nid], &member{client: client{node: node, server: nid.Lustre(), timeout: opts.Timeout}})
		}
		r.members[pairs[i].From].pair = &pairs[i]
		r.members[pairs[i].To].sources++
	}
	r.run(ctx)
	for i := range pairs {
		p := &pairs[i]
		p.Err = cmp.Or(r.members[p.From].err, r.members[p.To].err, p.Err)
	}
	return ctx.Err()
}

func (r *round) run(ctx context.Context) {
	defer r.each(func(m *member) { _ = m.removeSession(ctx, r.session, m.err) }) // or it expires
	r.step(func(m *member) error { return m.makeSession(ctx, r.session) })
	r.step(func(m *member) error {
		if m.sources == 0 {
			return nil
		}
		return m.addTest(ctx, r.opts.targetTest(r.session, m.sources), nil)
	})
	for _, m := range r.members {
		if m.pair != nil && r.members[m.pair.To].err != nil {
			m.pair = nil
		}
	}
	r.sourceStep(func(m *member) error { return r.addSourceTest(ctx, m) })
	r.sourceStep(func(m *member) error { _, err := r.batch(ctx, m, batchRun); return err })
	r.sourceStep(func(m *member) (err error) { m.first, err = r.counters(ctx, m); return err })
	r.wait(ctx)
	r.sourceStep(func(m *member) error { return r.measure(ctx, m) })
	r.sourceStep(func(m *member) error { return r.stop(ctx, m) })
}

func (r *round) each(do func(*member)) {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for _, m := range r.members {
		group.Go(func() error { do(m); return nil })
	}
	_ = group.Wait() // failures are in the members
}

// step takes every member that has not failed one step further.
func (r *round) step(do func(*member) error) {
	r.each(func(m *member) {
		if m.err != nil {
			return
		}
		if err := do(m); err != nil {
			m.err = &MemberError{m.server.NID, err}
		}
	})
}

func (r *round) sourceStep(do func(*member) error) {
	r.step(func(m *member) error {
		if m.pair == nil {
			return nil
		}
		return do(m)
	})
}

// wait lets the load run, and keeps the sessions alive, which load does not.
func (r *round) wait(ctx context.Context) {
	end, keepAlive := time.After(r.opts.Duration), time.Tick(SessionTimeout/5)
	for {
		select {
		case <-end:
			return
		case <-ctx.Done():
			return
		case <-keepAlive:
			r.step(func(m *member) error { _, err := r.counters(ctx, m); return err })
		}
	}
}

func (r *round) addSourceTest(ctx context.Context, m *member) error {
	request := r.opts.targetTest(r.session, 1)
	request.Test.IsClient, request.Test.StopOnError, request.Test.Targets, request.Test.Loops = 1, 1, 1, forever
	list := wire.Encoder(nil)
	layoutTargets(&list, []lnet.ProcessID{m.pair.To.Lustre()})
	return m.addTest(ctx, request, list.Bytes())
}

func (r *round) batch(ctx context.Context, m *member, op uint32) (active uint32, err error) {
	reply, err := m.call(ctx, Message{Service: Batch, Session: r.session, Batch: onlyBatch, BatchOp: op}, nil)
	if err != nil {
		return 0, fmt.Errorf("control the batch: %w", err)
	}
	return reply.Active, nil
}

func (r *round) counters(ctx context.Context, m *member) (Counters, error) {
	reply, err := m.call(ctx, Message{Service: Statistics, Session: r.session}, nil)
	if err != nil {
		return Counters{}, fmt.Errorf("read the counters: %w", err)
	}
	return reply.Counters, nil
}

// measure goes by the source's own clock, so that the console's delays do not count.
func (r *round) measure(ctx context.Context, m *member) error {
	last, err := r.counters(ctx, m)
	if err == nil {
		elapsed := time.Duration(last.RunningMillis-m.first.RunningMillis) * time.Millisecond
		m.pair.Result = newResult(int64(last.Sent-m.first.Sent), r.opts.Size, elapsed)
	}
	return err
}

// stop waits for the requests in flight, so that their failures count too.
func (r *round) stop(ctx context.Context, m *member) error {
	_, err := r.batch(ctx, m, batchStop)
	for active, start := uint32(1), time.Now(); err == nil && active > 0; {
		if time.Since(start) > r.opts.Timeout {
			m.pair.Err = fmt.Errorf("the target left requests unanswered for %v", r.opts.Timeout)
			return nil
		}
		time.Sleep(max(queryInterval, time.Since(start)/4))
		active, err = r.batch(ctx, m, batchQuery)
	}
	if err != nil {
		return err
	}
	n, err := r.counters(ctx, m)
	if failures := n.BulkErrors + n.PingErrors; failures > 0 {
		m.pair.Err = fmt.Errorf("the source counts %d requests that failed or had corrupt data", failures)
	}
	return err
}
