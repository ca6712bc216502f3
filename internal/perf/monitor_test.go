package perf_test

import (
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// linkedPorts is how many fattree2:4 has.
const linkedPorts = 32

type rig struct {
	*smtest.Subnet
	t       *testing.T
	manager *smtest.Manager
	monitor *perf.Monitor
	busy    atomic.Bool
	paced   atomic.Bool
}

func run(t *testing.T, configure func(*config.CounterOptions), test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, Subnet: smtest.New(t, "fattree2:4", sim.Options{})}
		r.manager = r.Up("")
		options := config.Default().CounterOptions
		if configure != nil {
			configure(&options)
		}
		r.monitor = perf.New(perf.Config{Mux: r.manager.Mux(), Options: options, Log: slog.New(slog.DiscardHandler), Subnet: r.manager.Serving, Busy: r.busy.Load, Paced: r.paced.Load})
		var running sync.WaitGroup
		running.Go(func() { r.monitor.Run(t.Context()) })
		t.Cleanup(running.Wait)
		test(t, r)
	})
}

func (r *rig) known(name string) (*fabric.Fabric, fabric.PortRef) {
	f, at := r.manager.Snapshot().Fabric, r.Port(name)
	return f, fabric.PortRef{Node: f.ByNodeGUID(r.Plan.Nodes[at.Node].Info.NodeGUID), Num: at.Num}
}

func (r *rig) poll(name string) perf.Reading {
	r.t.Helper()
	time.Sleep(time.Second)
	if err := r.monitor.Refresh(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	reading, _ := r.monitor.Read(r.known(name))
	return reading
}

func TestEveryKindOfAgentIsRead(t *testing.T) {
	for _, level := range []sim.PerfLevel{sim.PerfAdditional, sim.PerfExtended, sim.PerfBasic} {
		for _, redirect := range []bool{false, true} {
			t.Run(fmt.Sprint("level ", level, " redirect ", redirect), func(t *testing.T) {
				run(t, nil, func(t *testing.T, r *rig) {
					names := []string{"leaf2:1", "H-5:1"}
					for _, name := range names {
						at := r.Port(name)
						r.Setup.SetPerfAgent(at.Node, sim.PerfAgent{Level: level, Redirect: redirect})
						r.Traffic.SetCounter(at, iba.PortRcvErrors, 1<<20)
						r.Traffic.SetCounter(at, iba.PortXmitDiscards, 77)
						r.Traffic.SetCounter(at, iba.PortXmitData, 1<<40)
					}
					for _, name := range names {
						got := r.poll(name)
						wantErrors, wantData := uint64(1<<20), uint64(1<<40)
						if level != sim.PerfAdditional {
							wantErrors = math.MaxUint16
						}
						if level == sim.PerfBasic {
							wantData = math.MaxUint32
						}
						// The poll's own packets are counted too.
						if got.Totals[iba.PortRcvErrors] != wantErrors || got.Totals[iba.PortXmitDiscards] != 77 || got.Totals[iba.PortXmitData]-wantData > 1e4 {
							t.Errorf("%s: totals %v", name, got.Totals)
						}
						if got.Saturated.Has(iba.PortRcvErrors) != (level != sim.PerfAdditional) || (r.monitor.Redirect(r.known(name)) != nil) != redirect {
							t.Errorf("%s: saturated %b, redirected to %v", name, got.Saturated, r.monitor.Redirect(r.known(name)))
						}
					}
					if stats := r.monitor.Stats(); stats.Ports != linkedPorts || stats.Failed != 0 {
						t.Errorf("stats %+v", stats)
					}
				})
			})
		}
	}
}

func TestOptionsLeavePortsOut(t *testing.T) {
	run(t, func(o *config.CounterOptions) { o.PerfMgrRedirect, o.PerfMgrIgnoreCAs = false, true }, func(t *testing.T, r *rig) {
		r.Setup.SetPerfAgent(r.Port("leaf2").Node, sim.PerfAgent{Redirect: true})
		r.poll("leaf2:1")
		if stats := r.monitor.Stats(); stats.Ports != linkedPorts-8-4 || stats.Failed != 4 {
			t.Errorf("stats %+v, want 8 hosts left out and the 4 ports of one switch failed", stats)
		}
	})
}

func TestTotalsOutlastClearingAndReboots(t *testing.T) {
	run(t, nil, func(t *testing.T, r *rig) {
		at := r.Port("H-5:1")
		r.Traffic.SetCounter(at, iba.PortRcvErrors, 1000)
		r.poll("H-5:1")
		r.Traffic.SetCounter(at, iba.PortRcvErrors, 30)
		r.poll("H-5:1")
		r.PowerOff(at.Node)
		r.poll("H-5:1")
		r.PowerOn(at.Node)
		r.Traffic.AddCounter(at, iba.PortRcvErrors, 4)
		if got := r.poll("H-5:1").Totals[iba.PortRcvErrors]; got != 1034 {
			t.Errorf("total %d, want 1034", got)
		}
	})
}

func TestOnlyPerfMgrClears(t *testing.T) {
	for _, clears := range []bool{false, true} {
		run(t, func(o *config.CounterOptions) { o.PerfMgr = clears }, func(t *testing.T, r *rig) {
			at := r.Port("leaf1:3")
			r.Setup.SetPerfAgent(at.Node, sim.PerfAgent{Level: sim.PerfBasic})
			r.Traffic.AddCounter(at, iba.PortXmitDiscards, 5)
			var got perf.Reading
			for range 5 {
				r.Traffic.AddCounter(at, iba.SymbolErrorCounter, 40000)
				got = r.poll("leaf1:3")
			}
			want := map[bool]uint64{false: math.MaxUint16, true: 200000}[clears]
			if got.Totals[iba.SymbolErrorCounter] != want || got.Totals[iba.PortXmitDiscards] != 5 || got.Saturated.Has(iba.SymbolErrorCounter) == clears {
				t.Errorf("with perfmgr %v: totals %v, saturated %b", clears, got.Totals, got.Saturated)
			}
		})
	}
}

func TestRatesAndSamples(t *testing.T) {
	run(t, nil, func(t *testing.T, r *rig) {
		const bytesPerSecond = 5e9
		near := func(got, want float64) bool { return math.Abs(got/want-1) < 0.02 }
		r.Traffic.SetTraffic(r.Port("leaf1:3"), bytesPerSecond)
		r.poll("leaf1:3")
		r.poll("leaf1:3")
		got := r.poll("leaf1:3")
		if history := got.History(); !near(got.Xmit, bytesPerSecond) || len(history) != 2 || !near(history[1].Xmit, 0.4) {
			t.Errorf("sending %g bytes a second, with history %v", got.Xmit, history)
		}
		_, at := r.known("leaf1:3")
		sample, err := r.monitor.Sample(t.Context(), r.manager.Snapshot(), at, 2*time.Millisecond)
		if err != nil || !near(4*float64(sample.Counts["PortXmitData"])/sample.Seconds, bytesPerSecond) || !near(sample.Seconds, 0.002) {
			t.Errorf("sample %+v, error %v", sample, err)
		}
	})
}

func TestPollsWaitForBringUpAndRepairs(t *testing.T) {
	run(t, nil, func(t *testing.T, r *rig) {
		polls := func(after time.Duration, want uint64) {
			t.Helper()
			time.Sleep(after)
			if r.monitor.Stats().Polls != want {
				t.Fatalf("%d polls, want %d", r.monitor.Stats().Polls, want)
			}
		}
		polls(4*time.Second, 0)
		polls(8*time.Second, 2)
		r.busy.Store(true)
		before := r.Counters(r.Port("H-0:1"))
		r.manager.SetSweeping(false)
		polls(10*time.Minute, 2)
		if sent := r.Counters(r.Port("H-0:1"))[iba.PortXmitPkts] - before[iba.PortXmitPkts]; sent > 0 {
			t.Errorf("%d packets were sent during a repair", sent)
		}
		r.busy.Store(false)
		polls(time.Second, 3)
		polls(3*time.Minute, 4)
	})
}

func TestGarbledAndSilentAgentsStopNoPoll(t *testing.T) {
	run(t, nil, func(t *testing.T, r *rig) {
		r.manager.SetSweeping(false)
		r.Defects.Silence(r.Port("H-5").Node, true)
		r.Defects.Garble(r.Port("leaf3").Node, 1)
		for range 20 {
			r.monitor.ForgetAgents()
			r.Traffic.AddCounter(r.Port("leaf1:3"), iba.PortRcvErrors, 1)
			r.poll("leaf1:3")
		}
		if got, stats := r.poll("leaf1:3"), r.monitor.Stats(); got.Totals[iba.PortRcvErrors] != 20 || stats.Failed == 0 || stats.Ports+stats.Failed != linkedPorts {
			t.Errorf("totals %v, stats %+v", got.Totals, stats)
		}
	})
}

func TestWaitingForSilentAgentsPutsOffNoLaterPoll(t *testing.T) {
	run(t, nil, func(t *testing.T, r *rig) {
		r.Defects.Silence(r.Port("H-5").Node, true)
		for range 30 {
			began := time.Now()
			if err := r.monitor.Refresh(t.Context()); err != nil {
				t.Fatal(err)
			}
			if stats := r.monitor.Stats(); stats.Failed == 0 || time.Since(began) > stats.Took+200*time.Millisecond {
				t.Fatalf("a reader has waited %v for %+v", time.Since(began), stats)
			}
		}
	})
}

func TestAPacedPollWaitsForSilentAgentsTogether(t *testing.T) {
	run(t, nil, func(t *testing.T, r *rig) {
		r.paced.Store(true)
		for host := 1; host < 8; host++ {
			r.Defects.Silence(r.Port(fmt.Sprint("H-", host)).Node, true)
		}
		r.Defects.Silence(r.Port("leaf3").Node, true)
		r.Defects.Silence(r.Port("spine1").Node, true)
		r.poll("leaf1:3")
		if stats := r.monitor.Stats(); stats.Failed != 15 || stats.Took > 1200*time.Millisecond {
			t.Errorf("stats %+v", stats)
		}
	})
}

func BenchmarkPoll(b *testing.B) {
	s := smtest.New(b, "fattree3:36,12", sim.Options{})
	m := s.Up("")
	m.SetSweeping(false)
	options := config.Default().CounterOptions
	options.PerfMgrPoll = false
	monitor := perf.New(perf.Config{Mux: m.Mux(), Options: options, Log: slog.New(slog.DiscardHandler), Subnet: m.Serving, Busy: m.Busy})
	go monitor.Run(b.Context())
	monitor.Refresh(b.Context())
	b.ReportAllocs()
	for b.Loop() {
		if err := monitor.Refresh(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(monitor.Stats().Took.Seconds(), "poll-s")
}

// One agent answers with bytes of its own. The others must still be read.
func FuzzReplies(f *testing.F) {
	f.Add(uint8(0), []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff})
	f.Add(uint8(iba.StatusRedirect), []byte{1, 1, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, status uint8, data []byte) {
		run(t, nil, func(t *testing.T, r *rig) {
			r.Defects.SetTamper(r.Port("leaf2").Node, func(request iba.Header, reply []byte) bool {
				if request.Class == iba.ClassPerf {
					reply[5] = status
					copy(reply[iba.PerfHeaderSize:], data)
				}
				return true
			})
			r.poll("leaf2:1")
			r.Traffic.SetCounter(r.Port("H-1:1"), iba.PortXmitDiscards, 77)
			if got := r.poll("H-1:1").Totals[iba.PortXmitDiscards]; got != 77 {
				t.Errorf("another port has %d discards, want 77", got)
			}
		})
	})
}
