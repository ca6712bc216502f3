package selftest

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/lnet"
)

func TestRoundsHaveEveryPairOnceAndShareNoLink(t *testing.T) {
	nids := rapid.SliceOfNDistinct(rapid.Map(rapid.Uint32Range(1, 12), func(n uint32) lnet.NID { return lnet.NumberNID(n, lnet.Net{Type: lnet.GM}) }), 1, 12, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		sources, targets := nids.Draw(t, "sources"), nids.Draw(t, "targets")
		seen, rounds := map[Pair]int{}, Rounds(sources, targets)
		for _, round := range rounds {
			for i, p := range round {
				seen[p]++
				if slices.ContainsFunc(round[:i], func(q Pair) bool { return q.From == p.From || q.To == p.To && len(targets) > 1 }) {
					t.Errorf("%v shares a link in %v", p, round)
				}
			}
		}
		for _, from := range sources {
			for _, to := range targets {
				if n := seen[Pair{From: from, To: to}]; n > 1 || (n == 0) != (from == to) {
					t.Errorf("%v to %v is tested %d times", from, to, n)
				}
			}
		}
		if len(targets) == 1 && len(rounds) > 1 {
			t.Errorf("an incast takes %d rounds", len(rounds))
		}
	})
}

func (b *bed) matrix(ctx context.Context, sources, targets []lnet.NID, opts Options) (pairs []Pair) {
	for _, round := range Rounds(sources, targets) {
		if err := RunRound(ctx, func(lnet.NID) *lnet.Node { return b.client }, round, opts); err != ctx.Err() {
			b.Fatal(err)
		}
		pairs = append(pairs, round...)
	}
	if b.sessions() != 0 {
		b.Errorf("%d sessions are left", b.sessions())
	}
	return pairs
}

func TestAMeshMeasuresEachPair(t *testing.T) {
	onWideBed(t, 4, 5*time.Millisecond, func(b *bed) {
		b.ends[2].delay *= 4
		for direction, crossings := range map[Direction]float64{0: 2, Read: 2, Write: 4} {
			pairs := b.matrix(b.Context(), b.nids, b.nids, Options{Direction: direction, Size: 512, Concurrency: 2, Duration: 4 * time.Second})
			for _, p := range pairs {
				want := 2 / (crossings * 0.005)
				if slow := b.nids[1]; p.From == slow || p.To == slow {
					want /= 4
				}
				if p.Err != nil || math.Abs(p.RequestsPerSecond/want-1) > 0.03 || len(pairs) != 12 {
					b.Errorf("%v from %v to %v: %.1f requests/s, %v; want %.1f", direction, p.From, p.To, p.RequestsPerSecond, p.Err, want)
				}
			}
		}
	})
}

func TestARoundBlamesOnlyThePairsThatFailed(t *testing.T) {
	for want, spoil := range map[string]func(b *bed){
		"requests that failed or had corrupt data": func(b *bed) { b.ends[2].flip.Store(1) },
		"left requests unanswered":                 func(b *bed) { b.ends[2].lose = func(m *lnet.Message) bool { return m.To.NID == b.server } },
		"3@gm: make session: no reply":             func(b *bed) { b.ends[2].lose = func(m *lnet.Message) bool { return m.To == b.ends[0].id } },
		"3@gm: add test: not supported":            func(b *bed) { b.servers[1].Source = false },
	} {
		onWideBed(t, 3, time.Millisecond, func(b *bed) {
			spoil(b)
			pairs := b.matrix(b.Context(), b.nids[1:], b.nids[:1], Options{Direction: Write, Size: 512, Duration: 100 * time.Millisecond})
			if bad, good := pairs[0], pairs[1]; bad.Err == nil || !strings.Contains(bad.Err.Error(), want) || good.Err != nil || good.Requests == 0 {
				b.Errorf("got %+v, want %q for the first", pairs, want)
			}
		})
	}
}

func TestALongRoundKeepsItsSessionsAndAnInterruptedOneEndsItsLoad(t *testing.T) {
	onWideBed(t, 2, 400*time.Millisecond, func(b *bed) {
		if p := b.matrix(b.Context(), b.nids, b.nids, Options{Duration: 3 * SessionTimeout})[0]; p.Err != nil || p.Requests < 370 {
			b.Errorf("got %+v", p)
		}
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		b.matrix(ctx, b.nids, b.nids, Options{Duration: time.Hour})
		time.Sleep(time.Second)
		before := b.servers[0].node.Counters()
		time.Sleep(time.Minute)
		if b.servers[0].node.Counters() != before {
			b.Error("the load goes on")
		}
	})
}

func TestASourceRefusesMoreThanItCanHold(t *testing.T) {
	onBed(t, 0, func(b *bed) {
		c, session := b.caller(), SessionID{b.client.NIDs()[0], 1}
		c.makeSession(b.Context(), session)
		request := Options{Concurrency: MaxConcurrency}.targetTest(session, 1)
		request.Test.IsClient = 1
		for _, step := range []struct {
			targets uint32
			want    error
		}{{0, Invalid}, {math.MaxUint32, NoMemory}, {3, nil}, {2, NoMemory}, {1, nil}} {
			request.Test.Targets = step.targets
			if err := c.addTest(b.Context(), request, make([]byte, targetSize*min(step.targets, 3))); !errors.Is(err, step.want) {
				b.Errorf("%d targets: %v, want %v", step.targets, err, step.want)
			}
		}
	})
}
