package selftest

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// cable is a node's link to a switch in memory. It takes a fixed time, and can flip a
// bit of the bulk data, or lose it.
type cable struct {
	id       lnet.ProcessID
	bed      *bed
	receiver lnet.Receiver
	delay    time.Duration
	flip     atomic.Int64 // one more than the offset to spoil
	lose     func(*lnet.Message) bool
}

func (c *cable) ID() lnet.ProcessID          { return c.id }
func (c *cable) Start(r lnet.Receiver) error { c.receiver = r; return nil }
func (c *cable) Close() error                { return nil }

func (c *cable) Send(m *lnet.Message) {
	var data lnet.Bytes
	m.Payload.Use(func(s lnet.Scatter) { data = s.AppendBytes(nil) })
	if at := c.flip.Load(); at > 0 && len(data) > MessageSize {
		data[at-1] ^= 1
	}
	i := slices.IndexFunc(c.bed.ends, func(end *cable) bool { return end.id == m.To })
	if i >= 0 && (c.lose == nil || !c.lose(m)) {
		other := c.bed.ends[i]
		time.AfterFunc(max(c.delay, other.delay), func() { other.receiver.Receive(c.id, &m.Header, data) })
	}
	m.Done(nil)
}

// bed is a client, on the first cable, and some servers.
type bed struct {
	*testing.T
	ends    []*cable
	client  *lnet.Node
	server  lnet.NID // the first
	nids    []lnet.NID
	servers []*Server
}

func onBed(t *testing.T, delay time.Duration, test func(*bed)) { onWideBed(t, 1, delay, test) }

func onWideBed(t *testing.T, servers int, delay time.Duration, test func(*bed)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bed{T: t, server: lnet.MustParseNID("2@gm")}
		var serving sync.WaitGroup
		defer serving.Wait()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		for i := range 1 + servers {
			end := &cable{id: lnet.NumberNID(uint32(1+i), b.server.Net).Lustre(), bed: b, delay: delay}
			b.ends = append(b.ends, end)
			node, _ := lnet.Open(lnet.Config{Drivers: []lnet.Driver{end}})
			defer node.Close()
			if i == 0 {
				b.client = node
				continue
			}
			server := NewServer(node, slog.New(slog.DiscardHandler))
			server.Source = true
			b.nids, b.servers = append(b.nids, end.id.NID), append(b.servers, server)
			serving.Go(func() { server.Run(ctx) })
		}
		test(b)
	})
}

func (b *bed) sessions() (n int) {
	for _, s := range b.servers {
		s.mu.Lock()
		n += len(s.sessions)
		s.mu.Unlock()
	}
	return n
}

func (b *bed) caller() *client {
	return &client{node: b.client, server: b.server.Lustre(), timeout: time.Second}
}

func (b *bed) run(opts Options) (Result, error) { return Run(b.Context(), b.client, b.server, opts) }

func TestFiguresOfAKnownPath(t *testing.T) {
	onBed(t, 5*time.Millisecond, func(b *bed) {
		// A ping and a read cross the cable twice, a write four times.
		for direction, want := range map[Direction]time.Duration{0: 10 * time.Millisecond, Read: 10 * time.Millisecond, Write: 20 * time.Millisecond} {
			progress := 0
			got, err := b.run(Options{Direction: direction, Size: 8192, Concurrency: 2, Duration: time.Second, Progress: func(Result) { progress++ }})
			rate := 2 / want.Seconds()
			if err != nil || got.RequestsPerSecond != rate || got.Latency.P50 != want || got.Latency.Max != want || progress < 3 ||
				direction != 0 && got.BytesPerSecond != 8192*rate {
				b.Errorf("%v: %+v, %v, after %d reports", direction, got, err, progress)
			}
		}
	})
}

func TestChecksFindWhatTheyCover(t *testing.T) {
	onBed(t, 0, func(b *bed) {
		for _, c := range []struct {
			check Check
			at    int64
			want  error
		}{
			{CheckFull, 0, BadData}, {CheckFull, 5000, BadData}, {CheckFull, 9999, BadData},
			{CheckSimple, 4095, BadData}, {CheckSimple, 4096, BadData}, {CheckSimple, 9999, BadData},
			{CheckSimple, 5000, nil}, {CheckNone, 0, nil},
		} {
			b.ends[0].flip.Store(c.at + 1)
			b.ends[1].flip.Store(c.at + 1)
			for _, direction := range []Direction{Read, Write} {
				if _, err := b.run(Options{Direction: direction, Check: c.check, Size: 10000, Count: 3}); !errors.Is(err, c.want) {
					b.Errorf("%v, check %v, byte %d spoilt: %v, want %v", direction, c.check, c.at, err, c.want)
				}
			}
		}
	})
}

func TestClientsShareAServerAndAKilledOnesSessionExpires(t *testing.T) {
	onBed(t, time.Millisecond, func(b *bed) {
		if err := b.caller().makeSession(b.Context(), SessionID{lnet.MustParseNID("9@gm"), 1}); err != nil {
			b.Fatal(err)
		}
		var clients sync.WaitGroup
		for i := range 20 {
			clients.Go(func() {
				if got, err := b.run(Options{Direction: Direction(i % 3), Size: 4096, Count: int64(5 + i)}); err != nil || got.Requests != int64(5+i) {
					b.Errorf("client %d: %d requests, then %v", i, got.Requests, err)
				}
			})
		}
		clients.Wait()
		before := b.sessions()
		time.Sleep(SessionTimeout + time.Second)
		if before != 1 || b.sessions() != 0 {
			b.Errorf("%d sessions were left, and %d after their timeout", before, b.sessions())
		}
	})
}

// A Lustre node holds one session, and says whose.
func TestABusyNodeIsReportedAndNeverForced(t *testing.T) {
	onWideBed(t, 0, 0, func(b *bed) {
		b.ends = append(b.ends, &cable{id: b.server.Lustre(), bed: b})
		lustre, _ := lnet.Open(lnet.Config{Drivers: []lnet.Driver{b.ends[1]}})
		defer lustre.Close()
		lustre.Attach(lnet.Match{Portal: FrameworkPortal, Ignore: 7}, lnet.Descriptor{Allocate: MessageSize, Put: true, Handler: func(e lnet.Event) {
			var request Message
			if request.decode(e.Data[0]) != nil || request.Force != 0 {
				b.Errorf("got %+v", request)
			}
			reply := Message{Service: request.Service, IsReply: true, Status: Busy, Session: SessionID{lnet.MustParseNID("9@gm"), 1}, Name: "theirs"}
			go lustre.Put(b.Context(), lnet.Request{To: e.From, Portal: DataPortal, MatchBits: request.ReplyID, Data: reply.encode()})
		}})
		if _, err := b.run(Options{Count: 1}); !errors.Is(err, Busy) || !strings.Contains(err.Error(), `"theirs", from the console 9@gm`) {
			b.Errorf("got %v", err)
		}
	})
}

func TestALongRunKeepsItsSessionAndAnInterruptedOneEndsIt(t *testing.T) {
	onBed(t, 400*time.Millisecond, func(b *bed) {
		ctx, cancel := context.WithTimeout(b.Context(), 3*SessionTimeout)
		defer cancel()
		if got, err := Run(ctx, b.client, b.server, Options{Duration: time.Hour}); !errors.Is(err, context.DeadlineExceeded) || got.Requests < 370 {
			b.Errorf("%d requests, then %v", got.Requests, err)
		}
		if b.sessions() != 0 {
			b.Error("the session is still there")
		}
	})
}

func TestSizesThatWouldCrashLustreAreRefused(t *testing.T) {
	for _, size := range []int{-8, 1, 4097, lnet.MaxPayload + 8} {
		if _, err := (Options{Direction: Write, Size: size}).WithDefaults(); err == nil {
			t.Errorf("size %d was taken", size)
		}
	}
}

func TestPercentiles(t *testing.T) {
	var m meter
	for i := range 10000 {
		m.record(time.Duration(i+1) * time.Microsecond)
	}
	l := m.result(0).Latency
	for got, micros := range map[time.Duration]float64{l.Min: 1, l.P50: 5000, l.P90: 9000, l.P99: 9900, l.P999: 9990, l.Max: 10000} {
		if ratio := got.Seconds() * 1e6 / micros; ratio < 0.99 || ratio > 1.01 {
			t.Errorf("got %v, want %v µs", got, micros)
		}
	}
}

// FuzzServer sends any request to a server in a session. It must go on answering.
func FuzzServer(f *testing.F) {
	session := SessionID{lnet.MustParseNID("1@gm"), 1}
	for _, s := range services {
		m := Message{Service: s.Service, Features: 1, Session: session, Direction: Write, Check: CheckSimple, Length: 8, Test: Test{Service: Bulk, Loops: 1, Concurrency: 1}}
		f.Add(m.encode()[0])
		m.IsReply = true
		f.Add(m.encode()[0])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m Message
		explained := wire.Explainer(data)
		m.Layout(&explained)
		if explained.Err() == nil && len(m.encode()[0]) != MessageSize {
			t.Errorf("%+v has the wrong size", m)
		}
		onBed(t, 0, func(b *bed) {
			r := b.caller()
			r.makeSession(b.Context(), session)
			r.addTest(b.Context(), Options{Direction: Read, Concurrency: 1}.targetTest(session, 1), nil)
			b.client.Attach(lnet.Match{Portal: DataPortal, Bits: m.BulkID}, lnet.Descriptor{Data: lnet.Scatter{data}, Get: true, Truncate: true})
			b.client.Put(b.Context(), lnet.Request{To: r.server, Portal: m.Service.portal(), MatchBits: lnet.MatchBits(m.Service), Data: lnet.Scatter{data}})
			synctest.Wait()
			if reply, err := r.call(b.Context(), Message{Service: Debug}, nil); reply == nil {
				t.Errorf("the server stopped answering: %v", err)
			}
		})
	})
}

func TestAServerNeedsNoLog(t *testing.T) {
	onBed(t, time.Millisecond, func(b *bed) {
		ctx, stop := context.WithCancel(b.Context())
		defer stop()
		go NewServer(b.client, nil).Run(ctx)
		if _, err := Run(ctx, b.servers[0].node, b.client.NIDs()[0], Options{Count: 1}); err != nil {
			b.Error(err)
		}
	})
}
