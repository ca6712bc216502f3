// Package drivertest is the conformance suite that every lnet.Driver passes.
package drivertest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// Portal is the one that a Pair's helpers use.
const Portal lnet.Portal = 7

// Run checks the drivers that connect returns: two that are not yet started, and
// can reach each other.
func Run(t *testing.T, connect func(*testing.T) (client, server lnet.Driver)) {
	for _, c := range []struct {
		name  string
		check func(*Pair)
	}{
		{"ping", checkPing},
		{"sizes", checkSizes},
		{"scatter lists", checkScatter},
		{"truncation", checkTruncation},
		{"unmatched", checkUnmatched},
		{"both ways at once", checkBothWays},
		{"cancellation", checkCancellation},
		{"peer gone", checkPeerGone},
		{"close", checkClose},
	} {
		t.Run(c.name, func(t *testing.T) {
			client, server := connect(t)
			c.check(NewPair(t, client, server))
		})
	}
}

// Pair is two nodes. When the test ends it closes them, and checks that every
// message completed exactly once and that no credit is still out.
type Pair struct {
	*testing.T
	Client, Server *lnet.Node
	ServerID       lnet.ProcessID
	clientID       lnet.ProcessID
	lastBits       atomic.Uint64
}

// NewPair starts a node on each driver.
func NewPair(t *testing.T, client, server lnet.Driver) *Pair {
	return &Pair{T: t, Client: open(t, client), Server: open(t, server), ServerID: server.ID(), clientID: client.ID()}
}

func open(t *testing.T, driver lnet.Driver) *lnet.Node {
	audited := &audit{Driver: driver, t: t}
	var wrapped lnet.Driver = audited
	if bell, ok := driver.(lnet.Bell); ok {
		wrapped = struct {
			*audit
			lnet.Bell
		}{audited, bell}
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{wrapped}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := node.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
		if n := audited.open.Load(); n != 0 {
			t.Errorf("%v closed with %d messages never completed", driver.ID(), n)
		}
		for _, rail := range node.Rails() {
			if rail.CreditsInUse != 0 {
				t.Errorf("leaked credits: %+v", rail)
			}
		}
	})
	return node
}

// audit counts each message's completions.
type audit struct {
	lnet.Driver
	t    *testing.T
	open atomic.Int64
}

func (a *audit) Send(m *lnet.Message) {
	a.open.Add(1)
	var called atomic.Bool
	done := m.Done
	m.Done = func(err error) {
		if called.Swap(true) {
			a.t.Errorf("a %v completed twice", m.Header.Type)
			return
		}
		a.open.Add(-1)
		done(err)
	}
	a.Driver.Send(m)
}

// Random returns n bytes from the source.
func Random(r *rand.Rand, n int) []byte {
	var seed [32]byte
	for i := range seed {
		seed[i] = byte(r.Uint32())
	}
	data := make([]byte, n)
	_, _ = rand.NewChaCha8(seed).Read(data) // never fails
	return data
}

// Split copies data into pieces of random sizes, some of them empty.
func Split(r *rand.Rand, data []byte) lnet.Scatter {
	var pieces lnet.Scatter
	for left := 1 + r.IntN(1<<r.IntN(9)); left > 1; left-- {
		n := r.IntN(min(len(data), 2*len(data)/left) + 1)
		pieces, data = append(pieces, bytes.Clone(data[:n])), data[n:]
	}
	return append(pieces, bytes.Clone(data))
}

// Exchange puts size random bytes to the server and gets them back, through three
// scatter lists that do not line up. It returns the first operation's error. A
// wrong byte or a second delivery fails the test, whatever the outcome.
func (p *Pair) Exchange(ctx context.Context, r *rand.Rand, size int) error {
	return p.exchange(ctx, r, size, p.Client, p.Server, p.ServerID)
}

func (p *Pair) exchange(ctx context.Context, r *rand.Rand, size int, from, to *lnet.Node, id lnet.ProcessID) error {
	want, tag := Random(r, size), r.Uint64()
	req := lnet.Request{To: id, Portal: Portal, MatchBits: lnet.MatchBits(p.lastBits.Add(1)), HeaderData: tag, Ack: true}
	var puts atomic.Int32
	entry, err := to.Attach(lnet.Match{Portal: Portal, Bits: req.MatchBits}, lnet.Descriptor{
		Data: Split(r, make([]byte, size)), Put: true, Get: true,
		Handler: func(e lnet.Event) {
			if e.Type != lnet.Put {
				return
			}
			if puts.Add(1) > 1 {
				p.Errorf("a PUT of %d bytes was delivered twice", size)
			}
			if e.Err == nil && (e.HeaderData != tag || !bytes.Equal(e.Data.AppendBytes(nil), want)) {
				p.Errorf("a PUT of %d bytes arrived altered", size)
			}
		},
	})
	if err != nil {
		return err
	}
	defer entry.Unlink()
	req.Data = Split(r, want)
	n, err := from.Put(ctx, req)
	scribble(req.Data)
	if err != nil {
		return err
	} else if n != size || puts.Load() != 1 {
		p.Errorf("a PUT of %d bytes was acknowledged as %d, after %d deliveries", size, n, puts.Load())
	}
	n, err = from.Get(ctx, req)
	if err == nil && (n != size || !bytes.Equal(req.Data.AppendBytes(nil), want)) {
		p.Errorf("a GET of %d bytes brought %d, or altered ones", size, n)
	}
	scribble(req.Data)
	return err
}

// scribble uses memory that must be the caller's again. A driver that still has
// it then sends wrong bytes, or trips the race detector.
func scribble(data lnet.Scatter) {
	for _, piece := range data {
		clear(piece)
	}
}

func (p *Pair) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func seeded(n int) *rand.Rand { return rand.New(rand.NewPCG(uint64(n), 1)) }

// RandomSize favours no order of magnitude up to lnet.MaxPayload.
func RandomSize(r *rand.Rand) int { return r.IntN(1<<r.IntN(21) + 1) }

func checkPing(p *Pair) {
	answer, err := p.Client.Ping(p.Context(), p.ServerID.NID)
	p.must(err)
	if answer.Primary() != p.ServerID.NID {
		p.Errorf("the primary NID is %v, want %v", answer.Primary(), p.ServerID.NID)
	}
}

func checkSizes(p *Pair) {
	for _, size := range []int{0, 1, 927, 928, 1023, 1024, 3968, 3969, 4000, 4096, 4097, 1 << 16, lnet.MaxPayload - 1, lnet.MaxPayload} {
		p.must(p.Exchange(p.Context(), seeded(size), size))
	}
}

func checkScatter(p *Pair) {
	for seed := range 100 {
		r := seeded(seed)
		p.must(p.Exchange(p.Context(), r, RandomSize(r)))
	}
}

func checkTruncation(p *Pair) {
	const offset = 10
	for _, size := range []int{100, 200_000} {
		sent, memory := Random(seeded(size), size), make([]byte, size/2)
		entry, err := p.Server.Attach(lnet.Match{Portal: Portal}, lnet.Descriptor{Data: lnet.Scatter{memory}, Put: true, Get: true, Truncate: true})
		p.must(err)
		req := lnet.Request{To: p.ServerID, Portal: Portal, Offset: offset, Data: lnet.Scatter{sent}, Ack: true}
		accepted, err := p.Client.Put(p.Context(), req)
		p.must(err)
		req.Offset, req.Data = 0, lnet.Scatter{make([]byte, size)}
		n, err := p.Client.Get(p.Context(), req)
		p.must(err)
		if want := append(make([]byte, offset), sent[:len(memory)-offset]...); accepted != len(want)-offset || !bytes.Equal(req.Data[0][:n], want) {
			p.Errorf("%d bytes at offset %d of %d: %d were accepted, and %d read back", size, offset, len(memory), accepted, n)
		}
		entry.Unlink()
	}
}

func checkUnmatched(p *Pair) {
	for _, size := range []int{10, lnet.MaxPayload} {
		req := lnet.Request{To: p.ServerID, Portal: Portal + 1, Data: lnet.Scatter{make([]byte, size)}}
		_, err := p.Client.Put(p.Context(), req)
		p.must(err)
		ctx, cancel := context.WithTimeout(p.Context(), 20*time.Millisecond)
		if _, err := p.Client.Get(ctx, req); !errors.Is(err, context.DeadlineExceeded) {
			p.Errorf("a GET that matches nothing: %v, want a timeout", err)
		}
		cancel()
		p.must(p.Exchange(p.Context(), seeded(size), size))
	}
}

func checkBothWays(p *Pair) {
	var streams sync.WaitGroup
	for seed := range 24 {
		streams.Go(func() {
			r, from, to, id := seeded(seed), p.Client, p.Server, p.ServerID
			if seed%2 == 1 {
				from, to, id = to, from, p.clientID
			}
			for range 5 {
				if err := p.exchange(p.Context(), r, RandomSize(r), from, to, id); err != nil {
					p.Error(err)
				}
			}
		})
	}
	streams.Wait()
}

func checkCancellation(p *Pair) {
	checkPing(p)
	var streams sync.WaitGroup
	for seed := range 8 {
		streams.Go(func() {
			r := seeded(seed)
			for range 8 {
				ctx, cancel := context.WithTimeout(p.Context(), time.Duration(r.Int64N(int64(8*time.Millisecond))))
				if err := p.Exchange(ctx, r, r.IntN(lnet.MaxPayload)); err != nil && !errors.Is(err, context.DeadlineExceeded) {
					p.Errorf("cancelling others broke an operation: %v", err)
				}
				cancel()
			}
		})
	}
	streams.Wait()
	p.must(p.Exchange(p.Context(), seeded(0), lnet.MaxPayload))
}

// untilFailure keeps transfers going, calls interrupt once they are, and returns
// the error that stopped each.
func (p *Pair) untilFailure(interrupt func() error) []error {
	errs := make([]error, 6)
	var started, streams sync.WaitGroup
	started.Add(len(errs))
	for i := range errs {
		streams.Go(func() {
			r := seeded(i)
			errs[i] = p.Exchange(p.Context(), r, lnet.MaxPayload)
			for started.Done(); errs[i] == nil; {
				// The deadline ends the wait for a response that the peer still owed.
				ctx, cancel := context.WithTimeout(p.Context(), time.Second)
				errs[i] = p.Exchange(ctx, r, lnet.MaxPayload)
				cancel()
			}
		})
	}
	started.Wait()
	if err := interrupt(); err != nil {
		p.Error(err)
	}
	streams.Wait()
	return errs
}

func checkPeerGone(p *Pair) {
	p.untilFailure(p.Server.Close)
	if _, err := p.Client.Ping(p.Context(), p.ServerID.NID); err == nil || errors.Is(err, context.DeadlineExceeded) {
		p.Errorf("ping of a peer that has gone: %v, want the driver's own error", err)
	}
}

func checkClose(p *Pair) {
	p.untilFailure(p.Client.Close)
	if _, err := p.Client.Ping(p.Context(), p.ServerID.NID); !errors.Is(err, lnet.ErrClosed) {
		p.Errorf("ping from a closed node: %v, want ErrClosed", err)
	}
}
