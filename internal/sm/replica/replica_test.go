package replica

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// An end is one end of a cable that loses, repeats and reorders packets.
type end struct {
	peer     *end
	arrivals chan mad.Packet
	closed   chan struct{}
	rng      *rand.Rand
	loss     float64
	sent     chan mad.Packet
}

func (e *end) GUID() iba.GUID                           { return 0 }
func (e *end) Transports() (smp, general mad.Transport) { return e, e }
func (e *end) MaxInFlight() int                         { return 0 }
func (e *end) SetIsSM(bool) error                       { return nil }
func (e *end) Close() error                             { close(e.closed); return nil }

func (e *end) Send(batch []mad.Packet) error {
	for _, p := range batch {
		p.Data = slices.Clone(p.Data)
		select {
		case e.sent <- p:
		default:
		}
		for copies := 1 + e.rng.IntN(10)/9; copies > 0 && e.rng.Float64() >= e.loss; copies-- {
			time.AfterFunc(time.Duration(e.rng.IntN(1e6)), func() { e.peer.arrivals <- p })
		}
	}
	return nil
}

func (e *end) Recv() ([]mad.Packet, error) {
	select {
	case p := <-e.arrivals:
		return []mad.Packet{p}, nil
	case <-e.closed:
		return nil, mad.ErrClosed
	}
}

type pair struct {
	Source
	near, far *end
	mux       *mad.Mux // of far
	copy      atomic.Pointer[Copy]
}

func connect(t *testing.T, seed uint64, loss float64) *pair {
	newEnd := func(n uint64) *end {
		return &end{arrivals: make(chan mad.Packet, 1<<14), closed: make(chan struct{}), rng: rand.New(rand.NewPCG(seed, n)), loss: loss, sent: make(chan mad.Packet, 1<<10)}
	}
	p := &pair{near: newEnd(1), far: newEnd(2)}
	p.near.peer, p.far.peer, p.mux = p.far, p.near, mad.NewMux(p.far)
	near := mad.NewMux(p.near)
	link := Link{
		Client: mad.NewClient(near, Pace, Class), From: 1, To: 2, Key: func() []byte { return []byte("key") },
		Address: func() (mad.Address, bool) { return mad.Address{LID: 1, QP: 1}, true }, Report: func(error) {},
	}
	go near.Run(t.Context())
	go p.mux.Run(t.Context())
	go p.Feed(t.Context(), link)
	return p
}

// receive starts a receiver that knows nothing, as after a restart.
func (p *pair) receive(ctx context.Context, key string) {
	r := &Receiver{
		Mux: p.mux, Self: 2, Key: func() []byte { return []byte(key) }, Admits: func(iba.GUID) bool { return true },
		Updated: func(c *Copy, _ string) error { p.copy.Store(c); return nil },
	}
	r.Listen()
	go r.Run(ctx)
}

func TestAConfirmedCopyEqualsItsSource(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			p, rng, want, confirmed := connect(t, seed, 0.1), rand.New(rand.NewPCG(seed, 0)), map[string]string{}, 0
			ctx, restart := context.WithCancel(t.Context())
			defer restart()
			p.receive(ctx, "key")
			for round := range 30 {
				for range rng.IntN(1 + 1000*(round%7/6) + 5) {
					key, value := fmt.Sprint("k", rng.IntN(600)), strings.Repeat(fmt.Sprint(rng.Int()), rng.IntN(12))
					if want[key] = value; value == "" {
						delete(want, key)
					}
					p.Put(Record{key, value})
				}
				if len(p.Await(t.Context())) == 1 && p.copy.Load() != nil {
					if confirmed++; !maps.Equal(p.copy.Load().Under(""), want) {
						t.Fatalf("seed %d, round %d: the copy differs", seed, round)
					}
				}
				if round == 15 {
					restart()
					p.receive(t.Context(), "key")
				}
				time.Sleep(2 * time.Second)
			}
			if confirmed < 25 {
				t.Errorf("seed %d: only %d of 30 rounds were confirmed", seed, confirmed)
			}
		})
	}
}

func TestAnotherKeyGetsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, 1, 0)
		p.Put(Record{"k", "private"})
		p.receive(t.Context(), "other")
		time.Sleep(5 * time.Second)
		for len(p.near.sent) > 0 {
			if bytes.Contains((<-p.near.sent).Data, []byte("private")) {
				t.Fatal("a record was sent to a receiver that had not shown the key")
			}
		}
		if p.copy.Load() != nil || len(p.Await(t.Context())) > 0 {
			t.Error("there is a copy")
		}
	})
}

func TestReplayChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, 1, 0)
		p.Put(Record{"k", "old"})
		p.receive(t.Context(), "key")
		time.Sleep(100 * time.Millisecond)
		var recorded []mad.Packet
		for len(p.near.sent) > 0 {
			recorded = append(recorded, <-p.near.sent)
		}
		p.Put(Record{"k", "new"})
		p.Await(t.Context())
		for _, packet := range recorded {
			p.far.arrivals <- packet
		}
		if time.Sleep(100 * time.Millisecond); p.copy.Load().Get("k") != "new" {
			t.Errorf("the copy has %q", p.copy.Load().Get("k"))
		}
	})
}

func FuzzChunks(f *testing.F) {
	f.Add(uint16(0), uint16(1), uint8(6), appendRecord(nil, Record{"k", "v"}))
	f.Fuzz(func(t *testing.T, index, count uint16, length uint8, payload []byte) {
		c := chunk{Index: index, Count: count, Length: length, Complete: true}
		copy(c.Payload[:], payload)
		if _, _, err := unseal(nil, payload); err == nil {
			t.Fatal("arbitrary bytes pass as authentic")
		}
		_, got, err := unseal(nil, seal(nil, iba.Header{}, &c))
		if err != nil {
			return
		}
		r := Receiver{Updated: func(*Copy, string) error { return nil }}
		s := &session{copy: &Copy{values: map[string]string{}}}
		if r.take(s, &got); got != c || s.copy.size > int(length) {
			t.Errorf("%v came back as %v, and made a copy of %d bytes", c, got, s.copy.size)
		}
	})
}
