package lnet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// bed is a client, 1@gm, and a server, 2@gm, in simulated time.
type bed struct {
	*testing.T
	memoryNet
	client, server *Node
	log            []string // each event, as the entry's name and the data
}

func onBed(t *testing.T, test func(*bed)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bed{T: t}
		b.client, b.server = b.open(t, Config{}, "1@gm"), b.open(t, Config{}, "2@gm")
		test(b)
	})
}

func (b *bed) attach(name string, match Match, md Descriptor) *Entry {
	md.Handler = func(e Event) { b.log = append(b.log, name+":"+string(e.Data.AppendBytes(nil))) }
	entry, err := b.server.Attach(match, md)
	if err != nil {
		b.Fatal(err)
	}
	return entry
}

func request(bits MatchBits, data string) Request {
	return Request{To: MustParseNID("2@gm").Lustre(), Portal: 1, MatchBits: bits, Data: Scatter{[]byte(data)}}
}

func (b *bed) put(req Request) {
	if _, err := b.client.Put(b.Context(), req); err != nil {
		b.Fatal(err)
	}
}

func (b *bed) want(log string) {
	b.Helper()
	if got := strings.Join(b.log, " "); got != log {
		b.Errorf("events are %q, want %q", got, log)
	}
}

func TestTheOldestMatchingEntryTakesAMessage(t *testing.T) {
	onBed(t, func(b *bed) {
		once, always := Descriptor{Allocate: 8, Put: true, Uses: 1}, Descriptor{Allocate: 8, Put: true}
		b.attach("other portal", Match{Portal: 2, Bits: 0x12}, always)
		b.attach("other NID", Match{Portal: 1, Bits: 0x12, From: ProcessID{NID: MustParseNID("3@gm")}}, always)
		b.attach("other PID", Match{Portal: 1, Bits: 0x12, From: ProcessID{PID: 7}}, always)
		b.attach("only GET", Match{Portal: 1, Bits: 0x12}, Descriptor{Data: Scatter{make([]byte, 8)}, Get: true})
		b.attach("unlinked", Match{Portal: 1, Bits: 0x12}, always).Unlink()
		b.attach("first", Match{Portal: 1, Bits: 0x12, From: MustParseNID("1@gm").Lustre()}, once)
		b.attach("masked", Match{Portal: 1, Bits: 0x10, Ignore: 0xf}, once)
		b.attach("last", Match{Portal: 1, Bits: 0x12}, always)
		for _, req := range []Request{request(0x22, "x"), request(0x12, "a"), request(0x12, "b"), request(0x13, "y"), request(0x12, "too long!"), request(0x12, "c")} {
			b.put(req)
		}
		b.want("first:a masked:b last:c")
		if got := b.server.Counters(); got.Received != 3 || got.Dropped != 3 || got.DroppedBytes != 11 {
			b.Errorf("counters are %+v", got)
		}
	})
}

func TestOffsets(t *testing.T) {
	onBed(t, func(b *bed) {
		appended, placed := []byte("....."), []byte(".....")
		b.attach("append", Match{Portal: 1, Bits: 1}, Descriptor{Data: Scatter{appended[:2], appended[2:]}, Put: true, Append: true, Truncate: true})
		b.attach("place", Match{Portal: 1, Bits: 2}, Descriptor{Data: Scatter{placed}, Put: true})
		for bits := range MatchBits(2) {
			for i, data := range []string{"abc", "def", "g", "h"} {
				req := request(1+bits, data)
				req.Offset = []uint32{1, 3, 4, 1<<32 - 1}[i]
				b.put(req)
			}
		}
		b.want("append:abc append:de place:abc place:g")
		if string(appended) != "abcde" || string(placed) != ".abcg" {
			b.Errorf("memory is %q and %q", appended, placed)
		}
	})
}

func TestALazyPortalKeepsPutsForAWhile(t *testing.T) {
	onBed(t, func(b *bed) {
		b.server.SetLazy(1)
		b.put(request(1, "expired"))
		time.Sleep(time.Minute)
		b.put(request(1, "a"))
		b.put(request(2, "unwanted"))
		acked := make(chan int, 1)
		go func() {
			req := request(1, "bb")
			req.Ack = true
			n, _ := b.client.Put(b.Context(), req)
			acked <- n
		}()
		synctest.Wait()
		if len(acked) > 0 {
			b.Fatal("a waiting PUT was acknowledged")
		}
		b.attach("late", Match{Portal: 1, Bits: 1}, Descriptor{Allocate: 8, Put: true})
		b.want("late:a late:bb")
		if <-acked != 2 {
			b.Error("the PUT was not acknowledged once taken")
		}
	})
}

func TestALazyPortalIsBounded(t *testing.T) {
	for size, kept := range map[int]int{1: maxParkedPuts, MaxPayload: maxParkedBytes / MaxPayload} {
		onBed(t, func(b *bed) {
			b.server.SetLazy(1)
			req := request(1, string(make([]byte, size)))
			for range kept + 3 {
				b.put(req)
			}
			dropped := b.server.Counters().Dropped
			time.Sleep(time.Minute)
			synctest.Wait()
			if lazy := b.server.target.lazy; dropped != 3 || lazy.puts != 0 || lazy.bytes != 0 {
				b.Errorf("%d were dropped at once; %d PUTs and %d bytes never expired", dropped, lazy.puts, lazy.bytes)
			}
		})
	}
}

func TestUnlinkTakesBackMemoryFromAReplyUnderWay(t *testing.T) {
	onBed(t, func(b *bed) {
		memory := []byte("before")
		entry := b.attach("", Match{Portal: 1}, Descriptor{Data: Scatter{memory}, Get: true})
		b.set("1@gm", holding)
		for range 2 {
			go b.client.Get(b.Context(), request(0, "......"))
		}
		synctest.Wait()
		_, replies := b.drain("1@gm")
		replies[0].Payload.Use(func(Scatter) {})
		entry.Unlink()
		copy(memory, "after!")
		var sent string
		replies[0].Payload.Use(func(s Scatter) { sent = string(s.AppendBytes(nil)) })
		if unbegun := replies[1].Payload.Use(func(Scatter) {}); sent != "before" || unbegun {
			b.Errorf("the begun reply goes on with %q; the other may go: %t", sent, unbegun)
		}
	})
}

func TestOperationsEndByDeadlineCancellationOrClose(t *testing.T) {
	onBed(t, func(b *bed) {
		soon, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
		defer cancel()
		cancelled, cancelNow := context.WithCancel(b.Context())
		time.AfterFunc(time.Second, cancelNow)
		time.AfterFunc(3*time.Minute, func() { b.client.Close() })
		start := time.Now()
		for _, c := range []struct {
			ctx  context.Context
			want error
			at   time.Duration
		}{
			{cancelled, context.Canceled, time.Second},
			{b.Context(), context.DeadlineExceeded, 52 * time.Second},
			{soon, context.DeadlineExceeded, 2 * time.Minute},
			{b.Context(), context.DeadlineExceeded, 171 * time.Second},
			{b.Context(), ErrClosed, 3 * time.Minute},
		} {
			_, err := b.client.Get(c.ctx, request(0, ""))
			if late := time.Since(start) - c.at; !errors.Is(err, c.want) || late.Abs() > 2*time.Second {
				b.Errorf("got %v at %v, want %v at %v", err, time.Since(start), c.want, c.at)
			}
		}
	})
}

func TestARepeatedReplyIsDropped(t *testing.T) {
	onBed(t, func(b *bed) {
		b.set("1@gm", repeating)
		if _, err := b.client.Ping(b.Context(), MustParseNID("2@gm")); err != nil || b.client.Counters().Dropped != 1 {
			b.Errorf("error %v, counters %+v", err, b.client.Counters())
		}
	})
}

func TestLimitsOfARequest(t *testing.T) {
	onBed(t, func(b *bed) {
		for _, data := range []Scatter{{make([]byte, MaxPayload+1)}, slices.Repeat(Scatter{{1}}, MaxFragments+1)} {
			req := request(0, "")
			req.Data = data
			if _, err := b.client.Put(b.Context(), req); err == nil || !strings.Contains(err.Error(), "over the limit") {
				b.Errorf("%d bytes in %d pieces: %v", data.Len(), len(data), err)
			}
		}
	})
}

func TestResponsesToASlowNeighbourAreBounded(t *testing.T) {
	onBed(t, func(b *bed) {
		b.set("1@gm", holding)
		ping := Header{To: MustParseNID("2@gm").Lustre(), Type: Get, MatchBits: PingMatchBits}
		for range maxResponses + 10 {
			b.server.target.receive(&arrival{railKey{b.server.interfaces[0], MustParseNID("1@gm").Lustre()}, ping}, nil)
		}
		if _, held := b.drain("1@gm"); len(held) != maxResponses {
			b.Errorf("%d replies are queued", len(held))
		}
	})
}
