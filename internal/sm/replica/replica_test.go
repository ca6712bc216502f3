package replica

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/mad"
)

// A pair is a sender and a receiver on a cable that loses, repeats and reorders packets.
type pair struct {
	Source
	agenda    *agenda.Agenda
	near, far *Endpoint
	rng       *rand.Rand
	loss      float64
	sent      []mad.Packet // by near
	copy      *Copy
}

func connect(seed uint64, loss float64, farKey string) *pair {
	p := &pair{Source: Source{Stream: State}, agenda: agenda.New(time.Unix(0, 0)), rng: rand.New(rand.NewPCG(seed, 1)), loss: loss}
	p.near, p.far = p.endpoint(1, "key"), p.endpoint(2, farKey)
	p.near.Feed(&p.Source, Link{To: 2, Address: func() (mad.Address, bool) { return mad.Address{LID: 1, QP: 1}, true }, Report: func(error) {}})
	return p
}

func (p *pair) endpoint(self iba.GUID, key string) *Endpoint {
	return NewEndpoint(Config{
		Self: self, Agenda: p.agenda, Outbox: new(mad.Outbox), Key: func() []byte { return []byte(key) },
		Random: rand.NewChaCha8([32]byte{byte(p.rng.Int())}), Admits: func(iba.GUID) bool { return true },
		Updated: func(c *Copy, _ string, done func(error)) {
			p.agenda.After(time.Duration(p.rng.IntN(3e7)), func() { // a slow disk
				p.copy = c
				done(nil)
			})
		},
	})
}

func (p *pair) carry(from *Endpoint, deliver func(*mad.Packet)) {
	for _, packet := range from.Outbox.Take() {
		packet.Data = slices.Clone(packet.Data)
		if from == p.near {
			p.sent = append(p.sent, packet)
		}
		for copies := 1 + p.rng.IntN(10)/9; copies > 0 && p.rng.Float64() >= p.loss; copies-- {
			p.agenda.After(time.Duration(p.rng.IntN(1e6)), func() { deliver(&packet) })
		}
	}
}

func (p *pair) runUntil(over func() bool) {
	for !over() {
		p.near.Send()
		p.carry(p.near, func(packet *mad.Packet) { p.far.Receive(packet) })
		p.carry(p.far, p.near.Receive)
		p.agenda.SetNow(p.agenda.Now().Add(time.Millisecond))
		p.agenda.RunDue()
	}
}

func (p *pair) runFor(span time.Duration) {
	end := p.agenda.After(span, func() {})
	p.runUntil(func() bool { return !end.Pending() })
}

func (p *pair) confirmed() (yes bool) {
	answered := false
	p.Await(func(have []iba.GUID) { answered, yes = true, len(have) == 1 })
	p.runUntil(func() bool { return answered })
	return yes
}

func TestAConfirmedCopyEqualsItsSource(t *testing.T) {
	for seed := range uint64(10) {
		p, rng, want, confirmed := connect(seed, 0.1, "key"), rand.New(rand.NewPCG(seed, 0)), map[string]string{}, 0
		for round := range 30 {
			for range rng.IntN(1 + 1000*(round%7/6) + 5) {
				key, value := fmt.Sprint("k", rng.IntN(600)), strings.Repeat(fmt.Sprint(rng.Int()), rng.IntN(12))
				want[key] = value
				if value == "" {
					delete(want, key)
				}
				p.Put(key, value)
			}
			if p.confirmed() && p.copy != nil {
				confirmed++
				if !maps.Equal(p.copy.Under(""), want) {
					t.Fatalf("seed %d, round %d: the copy differs", seed, round)
				}
			}
			if round == 15 {
				p.far = p.endpoint(2, "key") // it has restarted
			}
			p.runFor(2 * time.Second)
		}
		if confirmed < 25 {
			t.Errorf("seed %d: only %d of 30 rounds were confirmed", seed, confirmed)
		}
	}
}

func TestAnotherKeyGetsNothing(t *testing.T) {
	p := connect(1, 0, "other")
	p.Put("k", "private")
	p.runFor(5 * time.Second)
	if slices.ContainsFunc(p.sent, func(packet mad.Packet) bool { return bytes.Contains(packet.Data, []byte("private")) }) {
		t.Error("a record was sent to a receiver that had not shown the key")
	}
	if p.copy != nil || p.confirmed() {
		t.Error("there is a copy")
	}
}

func TestReplayChangesNothing(t *testing.T) {
	p := connect(1, 0, "key")
	p.Put("k", "old")
	p.runFor(100 * time.Millisecond)
	recorded := p.sent
	p.Put("k", "new")
	p.confirmed()
	for _, packet := range recorded {
		p.far.Receive(&packet)
	}
	p.runFor(100 * time.Millisecond)
	if p.copy.Get("k") != "new" {
		t.Errorf("the copy has %q", p.copy.Get("k"))
	}
}

func TestAChunkIsGoodForOneStreamOnly(t *testing.T) {
	wire := seal(nil, iba.Header{Attribute: iba.AttributeID(State)}, &chunk{Count: 1})
	wire[17] = byte(Tables & 0xff)
	if _, _, err := unseal(nil, wire); err != ErrForged {
		t.Errorf("in the other stream it gives %v", err)
	}
}

func FuzzChunks(f *testing.F) {
	f.Add(uint16(0), uint16(1), uint8(6), appendRecord(nil, Record{"k", "v"}))
	f.Fuzz(func(t *testing.T, index, count uint16, length uint8, payload []byte) {
		c := chunk{Index: index, Count: count, Length: length, Complete: true}
		copy(c.Payload[:], payload)
		if _, _, err := unseal(nil, payload); err == nil {
			t.Fatal("arbitrary bytes pass as authentic")
		}
		_, got, err := unseal(nil, seal(nil, iba.Header{Attribute: iba.AttributeID(State)}, &c))
		if err != nil {
			return
		}
		e := Endpoint{Config: Config{Updated: func(*Copy, string, func(error)) {}}}
		s := &session{copy: &Copy{values: map[string]string{}}}
		e.take(origin{}, s, &got, func() {})
		if got != c || s.copy.size > int(length) {
			t.Errorf("%v came back as %v, and made a copy of %d bytes", c, got, s.copy.size)
		}
	})
}
