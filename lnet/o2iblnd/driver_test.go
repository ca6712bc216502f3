package o2iblnd

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/drivertest"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

func onFabric(t *testing.T, test func(*testing.T, *fabric)) {
	synctest.Test(t, func(t *testing.T) { test(t, newFabric(t)) })
}

func TestConformance(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) (client, server lnet.Driver) {
		f := newFabric(t)
		return f.driver(1, Config{Listen: true}), f.driver(2, Config{Listen: true})
	})
}

// fussy is a callee that refuses some requests before the driver sees them.
type fussy struct {
	rdma.Listener
	refuse func(*Message) *Refusal
}

func (l fussy) Next() (rdma.Call, error) {
	for {
		call, err := l.Listener.Next()
		var request Message
		if err != nil || decode(call.Hello(), &request) != nil {
			return call, err
		}
		refusal := l.refuse(&request)
		if refusal == nil {
			return call, nil
		}
		call.Reject(encode(refusal))
	}
}

func refuseIf(wrong bool, r Refusal) *Refusal {
	if wrong {
		return &r
	}
	return nil
}

func TestConformanceInVersion1(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) (client, server lnet.Driver) {
		f := newFabric(t)
		old := func(host uint32) *Driver {
			d := f.driver(host, Config{Listen: true, QueueDepth: 32})
			d.listener = fussy{d.listener, func(m *Message) *Refusal {
				return refuseIf(m.Version != Version1 || m.Params.QueueDepth != 8, Refusal{Version: Version1, Why: Fatal})
			}}
			return d
		}
		return old(1), old(2)
	})
}

func TestACallerAdaptsToRefusals(t *testing.T) {
	theirs := Params{16, 64, rdma.MessageSize}
	twice := func(why Why) func(*Message, int64) *Refusal {
		return func(_ *Message, calls int64) *Refusal { return refuseIf(calls <= 2, Refusal{Version2, why, 7, theirs}) }
	}
	always := func(why Why, p Params) func(*Message, int64) *Refusal {
		return func(*Message, int64) *Refusal { return &Refusal{Version2, why, 7, p} }
	}
	for name, c := range map[string]struct {
		refuse func(m *Message, calls int64) *Refusal
		calls  int64
		works  bool
	}{
		"depth and fragments": {func(m *Message, _ int64) *Refusal {
			if m.Params.QueueDepth > theirs.QueueDepth {
				return &Refusal{Version2, WrongQueueDepth, 7, theirs}
			}
			return refuseIf(m.Params.Fragments > theirs.Fragments, Refusal{Version2, WrongFragments, 7, theirs})
		}, 3, true},
		"stale": {twice(Stale), 3, true}, "race": {twice(LostRace), 3, true}, "early": {twice(TooEarly), 3, true},
		"fatal":        {always(Fatal, theirs), 1, false},
		"no resources": {always(NoResources, theirs), 1, false},
		"no depth":     {always(WrongQueueDepth, Params{}), 1, false},
		"endless race": {always(LostRace, theirs), maxCalls, false},
	} {
		t.Run(name, func(t *testing.T) {
			onFabric(t, func(t *testing.T, f *fabric) {
				server := f.driver(2, Config{Listen: true})
				server.listener = fussy{server.listener, func(m *Message) *Refusal { return c.refuse(m, f.calls.Load()) }}
				pair := drivertest.NewPair(t, f.driver(1, Config{QueueDepth: 64}), server)
				err := pair.Exchange(t.Context(), rand.New(rand.NewPCG(1, 1)), lnet.MaxPayload)
				_, refused := errors.AsType[*Refusal](err)
				if f.calls.Load() != c.calls || c.works != (err == nil) || !c.works && !(refused && errors.Is(err, lnet.ErrNotSent)) {
					t.Errorf("%d calls, then %v", f.calls.Load(), err)
				}
			})
		})
	}
}

func TestCrossedCallsLeaveOneConnection(t *testing.T) {
	onFabric(t, func(t *testing.T, f *fabric) {
		f.delay = time.Millisecond
		drivers := []*Driver{f.driver(1, Config{Listen: true}), f.driver(2, Config{Listen: true})}
		pair := drivertest.NewPair(t, drivers[0], drivers[1])
		var both sync.WaitGroup
		for i, node := range []*lnet.Node{pair.Server, pair.Client} {
			both.Go(func() {
				if _, err := node.Ping(t.Context(), drivers[i].ID().NID); err != nil {
					t.Error(err)
				}
			})
		}
		both.Wait()
		time.Sleep(time.Second)
		for _, d := range drivers {
			d.mu.Lock()
			if d.conns != 1 {
				t.Errorf("%v has %d connections", d.ID(), d.conns)
			}
			d.mu.Unlock()
		}
	})
}

func TestAnIdentityHasOneProcessForEachPeer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the lock")
	}
	f := newFabric(t)
	f.node(8, Config{Listen: true})
	f.node(9, Config{Listen: true})
	first, second := f.node(1, Config{}), f.node(1, Config{})
	for i, c := range []struct {
		from *lnet.Node
		to   uint32
		want error
	}{{first, 8, nil}, {second, 9, nil}, {second, 8, ErrTaken}, {f.node(8, Config{}), 9, ErrTaken}} {
		if _, err := c.from.Ping(t.Context(), f.nid(c.to)); !errors.Is(err, c.want) {
			t.Errorf("ping %d: %v, want %v", i, err, c.want)
		}
	}
	first.Close()
	if _, err := second.Ping(t.Context(), f.nid(8)); err != nil {
		t.Errorf("once the first has gone: %v", err)
	}
}

func TestBadConfigurations(t *testing.T) {
	f := newFabric(t)
	for _, cfg := range []Config{
		{NID: lnet.MustParseNID("127.0.0.1@tcp")}, {NID: lnet.MustParseNID("::1@o2ib")}, {NID: lnet.MustParseNID("0.0.0.0@o2ib")},
		{NID: f.nid(1), QueueDepth: 7}, {NID: f.nid(1), QueueDepth: 129}, {NID: f.nid(1), Timeout: -1},
	} {
		if _, err := New(f, cfg); err == nil {
			t.Errorf("%+v was taken", cfg)
		}
	}
}

func FuzzMessage(f *testing.F) {
	for _, m := range samples() {
		f.Add(encode(&m))
	}
	f.Add(encode(&Refusal{Version2, Stale, 1, Params{8, 257, 4096}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r Refusal
		if decode(data, &r) == nil && !strings.HasPrefix(r.Error(), "connection refused: ") {
			t.Errorf("%+v: %v", r, r.Error())
		}
		var m, again Message
		if decode(data, &m) != nil {
			return
		}
		first := append(encode(&m), m.Payload...)
		if err := decode(first, &again); err != nil || !slices.Equal(first, append(encode(&again), again.Payload...)) || len(first) > len(data) {
			t.Errorf("%+v came back as %+v, %v", m, again, err)
		}
	})
}
