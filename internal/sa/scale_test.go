package sa_test

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
)

var churn = flag.Int("churn", 100_000, "how many joins and leaves must leak nothing")

func TestEveryHostBootsAtOnceWhileASwitchFails(t *testing.T) {
	shape := "fattree3:36"
	if testing.Short() {
		shape = "fattree3:12"
	}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, shape).start()
		var booting sync.WaitGroup
		var failed, joined atomic.Int64
		spine := r.Port("spine0-1").Node
		for i, h := range r.hosts {
			booting.Go(func() {
				statuses := []iba.Status{ask(h, iba.MethodGet, iba.AttrClassPortInfo, 0, &iba.ClassPortInfo{}).Status, 0, 0, 0}
				_, statuses[1] = h.JoinBroadcast()
				if int(joined.Add(1)) == len(r.hosts)/2 {
					r.PowerOff(spine)
				}
				_, statuses[2] = h.Member(iba.MethodSet, satest.JoinIPoIB, ipGroup(1+i%100, iba.JoinFull))
				_, statuses[3] = h.Resolve(r.hosts[(7*i+1)%len(r.hosts)].GID())
				if slices.Max(statuses) != 0 {
					failed.Add(1)
				}
			})
		}
		booting.Wait()
		settle()
		if got := r.m.SA().Counters(); failed.Load() > 0 || got.Members != 2*len(r.hosts) {
			t.Fatalf("%d hosts failed to boot: %+v", failed.Load(), got)
		}
		r.checkGroups()
		everything := ask(r.hosts[1], iba.MethodGetTable, iba.AttrPathRecord, 0, &iba.PathRecord{})
		if len(r.hosts) > 1024 {
			r.expect("every path in the fabric", everything.Status, iba.SANoResources)
		}
	})
}

func TestJoinsAndLeavesLeakNothing(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		const groupsAtOnce = 20
		var next atomic.Int64
		cycle := func(requests int) (heap uint64) {
			var hosts sync.WaitGroup
			for _, h := range r.hosts {
				hosts.Go(func() {
					for range requests / len(r.hosts) / groupsAtOnce / 2 {
						// Neighbouring hosts overlap in half of their groups, and no group is used for long.
						first := int(next.Add(groupsAtOnce / 2))
						for _, method := range []iba.Method{iba.MethodSet, iba.MethodDelete} {
							for n := range groupsAtOnce {
								if _, status := h.Member(method, satest.JoinIPoIB, ipGroup(first+n, iba.JoinFull|iba.JoinState(n%16))); status != 0 {
									t.Errorf("%v: %v", method, status)
								}
							}
						}
						time.Sleep(10 * time.Millisecond)
					}
				})
			}
			hosts.Wait()
			settle()
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC()
			runtime.ReadMemStats(&memory)
			return memory.HeapAlloc
		}
		warm := cycle(20_000)
		if grown := int64(cycle(*churn) - warm); grown > 400<<10 {
			t.Errorf("the heap grew by %d bytes", grown)
		}
		if got := r.m.SA().Counters(); got.Groups != 1 || got.Members != 0 {
			t.Errorf("left behind: %+v", got)
		}
		for mlid, exits := range r.m.SA().Multicast().Exits(r.m.Snapshot().Fabric) {
			t.Errorf("MLID %#x is still forwarded: %v", mlid, exits)
		}
		if got := r.join(r.hosts[1], ipGroup(1, iba.JoinFull)).MLID; got != iba.MinMulticastLID+1 {
			t.Errorf("the next group has MLID %#x", got)
		}
	})
}

// BenchmarkWaitDuringFlood reports the longest that a path and a join take, on
// the real clock, while another host floods the SA with large and bad requests.
func BenchmarkWaitDuringFlood(b *testing.B) {
	r := newRig(b, "fattree:648").start(withSecretKey)
	victim, flooder, random := r.hosts[4], r.hosts[600], rand.New(rand.NewPCG(1, 2))
	flood := [][]byte{(&satest.Request{Method: iba.MethodGetTable, Attribute: iba.AttrPathRecord}).MAD(1)}
	for range 999 {
		flood = append(flood, damaged(random, victim))
	}
	var flooding sync.WaitGroup
	var over atomic.Bool
	flooding.Go(func() {
		for ; !over.Load(); time.Sleep(time.Millisecond) {
			flooder.Send(flood...)
		}
	})
	var worst time.Duration
	for b.Loop() {
		began := time.Now()
		victim.Resolve(r.hosts[300].GID())
		victim.JoinBroadcast()
		worst = max(worst, time.Since(began))
	}
	over.Store(true)
	flooding.Wait()
	b.ReportMetric(worst.Seconds()*1e3, "worst-ms")
}
