package health_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/mad"
)

// In small, ports 1 to 4 of each of three leaves have hosts, and ports 5 to 8 go to spine0 to spine3.
const small = "fattree2:8,3,speed=NDR"

const interval = 10 * time.Minute

// A rig is a manager and a monitor on the simulator.
type rig struct {
	*smtest.Subnet
	*health.Monitor
	t       *testing.T
	manager *smtest.Manager
	options health.Options
	memory  *history.Memory
	log     bytes.Buffer // to be read while all else waits
	busy    atomic.Bool
	blind   bool // to links that come back at once, as an observer may be
	stop    func()
}

func onFabric(t *testing.T, spec string, opts sim.Options, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Subnet: smtest.New(t, spec, opts), t: t, options: health.DefaultOptions}
		r.memory = history.Open("", 1, slog.Default())
		r.manage()
		test(t, r)
	})
}

// watching starts a test after the first reading of small.
func watching(t *testing.T, test func(*testing.T, *rig)) {
	onFabric(t, small, sim.Options{}, func(t *testing.T, r *rig) {
		r.watch()
		r.readings(1)
		test(t, r)
	})
}

func (r *rig) manage() {
	r.manager = r.Up("", func(cfg *sm.Config) { cfg.Settings.SweepInterval = 0 })
}

func (r *rig) watch() {
	m := r.manager
	r.Monitor = health.New(health.Config{
		Mux: m.Mux(), Perf: mad.NewClient(m.Mux(), mad.ClientOptions{Window: 8}, iba.ClassPerf), Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Options: func() health.Options { return r.options }, Subnet: m.Serving, Memory: r.memory,
		Losses: func() flap.Losses {
			if r.blind {
				return nil
			}
			return m.Losses()
		},
		Busy: func() bool { return m.Busy() || r.busy.Load() },
	})
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Monitor.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(r.stop)
}

// readings waits for the end of that many more full readings.
func (r *rig) readings(n uint64) {
	r.t.Helper()
	began := time.Now()
	for want := r.Monitor.Stats().Readings + n; r.Monitor.Stats().Readings < want; time.Sleep(5 * time.Second) {
		if time.Since(began) > time.Duration(n+1)*interval {
			r.t.Fatal("the readings have stopped")
		}
	}
	synctest.Wait()
}

func (r *rig) console(format string, args ...any) {
	r.t.Helper()
	if _, err := r.Console(fmt.Sprintf(format, args...)); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) fabric() *fabric.Fabric { return r.manager.Snapshot().Fabric }

// at finds a port of the plan in the manager's fabric.
func (r *rig) at(name string) fabric.PortRef {
	planned := r.Port(name)
	return fabric.PortRef{Node: r.fabric().ByNodeGUID(r.Plan.Nodes[planned.Node].Info.NodeGUID), Num: planned.Num}
}

func (r *rig) end(name string) health.CableEnd  { return r.End(r.fabric(), r.at(name)) }
func (r *rig) device(name string) health.Device { return r.Device(r.fabric(), r.at(name).Node) }
func (r *rig) serial(name string) string        { return r.Hardware.Serial(r.Port(name)) }

func (r *rig) cables() (all []health.Cable) {
	for _, link := range health.Links(r.fabric(), r.manager.Losses()) {
		all = append(all, r.Cable(r.fabric(), link))
	}
	return all
}

func (r *rig) inventory() (all []health.Device) {
	for i := range r.fabric().Present() {
		all = append(all, r.Device(r.fabric(), i))
	}
	health.RankDevices(all)
	return all
}

// wantFindings takes "KIND at NODE:PORT", in order.
func (r *rig) wantFindings(want ...string) []health.Finding {
	r.t.Helper()
	var got []string
	findings := r.Findings(r.fabric())
	for _, found := range findings {
		got = append(got, fmt.Sprintf("%s at %s:%d", found.Kind, r.fabric().Name(found.Port.Node), found.Port.Num))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("findings are %q, want %q:\n%+v", got, want, findings[:min(len(findings), 5)])
	}
	return findings
}

// A question is a request that left the manager's port outside subnet management.
type question struct {
	iba.NVIDIAHeader
	body []byte
}

// overhear collects the monitor's requests. The result is to be read while all else waits.
func (r *rig) overhear() *[]question {
	var heard []question
	r.OnSend(func(_ fabric.PortRef, data []byte) {
		var q question
		if q.Decode(data) == nil && (q.Class == iba.ClassNVIDIA || q.Class == iba.ClassPerf) {
			q.body = slices.Clone(data[iba.NVIDIAHeaderSize:])
			heard = append(heard, q)
		}
	})
	return &heard
}

// countReplies counts what a node answers in the vendor's class.
func (r *rig) countReplies(node string) *atomic.Int64 {
	var count atomic.Int64
	r.Defects.SetTamper(r.Port(node).Node, func(h iba.Header, _ []byte) bool {
		if h.Class == iba.ClassNVIDIA {
			count.Add(1)
		}
		return true
	})
	return &count
}

func load(t *testing.T, spec string) *fabric.Fabric {
	f, err := topo.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

// wait lets time pass, and returns while all else waits.
func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
