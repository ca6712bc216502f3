package watch_test

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/watch"
)

// A rig is a manager on the first host and an observer on another, under a fake clock.
type rig struct {
	*smtest.Subnet
	*watch.Observer
	t       *testing.T
	manager *smtest.Manager
	events  *event.Journal

	mu     sync.Mutex
	sentAt []time.Time // of the observer's MADs
	writes int         // those that were no Get or GetTable
}

func run(t *testing.T, shape string, test func(*rig), configure ...func(*sm.Config)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, Subnet: smtest.New(t, shape, sim.Options{EmptyMulticast: true})}
		r.manager = r.Up("", configure...)
		time.Sleep(time.Second)
		test(r)
	})
}

// withoutAudit keeps the manager from mending what a test plants.
func withoutAudit(c *sm.Config) { c.Settings.SweepInterval = 0 }

func (r *rig) start(host string, configure ...func(*watch.Config)) {
	at, err := r.FindPort(host)
	if err != nil {
		r.t.Fatal(err)
	}
	r.OnSend(func(from fabric.PortRef, data []byte) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if method := iba.Method(data[3]); from == at {
			r.sentAt = append(r.sentAt, time.Now())
			if method != iba.MethodGet && method != iba.MethodGetTable {
				r.writes++
			}
		}
	})
	r.events = event.NewJournal()
	cfg := watch.Config{Settings: config.DefaultSettings(), Log: slog.New(r.events.Handler(slog.DiscardHandler))}
	cfg.Port, err = r.AttachAt(at, sim.AttachOptions{})
	if err != nil {
		r.t.Fatal(err)
	}
	for _, change := range configure {
		change(&cfg)
	}
	r.Observer = watch.New(cfg)
	monitor := r.NewMonitor(cfg.Settings.CounterOptions)
	var running sync.WaitGroup
	running.Go(func() { _ = r.Observer.Run(r.t.Context()) })
	running.Go(func() { monitor.Run(r.t.Context()) })
	r.t.Cleanup(running.Wait)
}

func (r *rig) watch(host string, configure ...func(*watch.Config)) {
	r.t.Helper()
	r.start(host, configure...)
	select {
	case <-r.Watching():
	case <-time.After(5 * time.Minute):
		r.t.Fatalf("the first reading has not ended: %+v", r.Status())
	}
	r.Pace()
}

func (r *rig) kinds() string {
	var kinds []string
	for _, fault := range r.Observation().Faults {
		kinds = append(kinds, string(fault.Kind))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

// await returns how long it took for the faults to be of those kinds.
func (r *rig) await(kinds string) time.Duration {
	r.t.Helper()
	return r.until(kinds, func() bool { return r.kinds() == kinds })
}

func (r *rig) until(what string, holds func() bool) time.Duration {
	r.t.Helper()
	began := time.Now()
	for ; !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			r.t.Fatalf("no %q: %+v", what, r.Observation().Faults)
		}
	}
	return time.Since(began)
}

func (r *rig) fault(kind inspect.FaultKind) inspect.Fault {
	faults := r.Observation().Faults
	return faults[slices.IndexFunc(faults, func(f inspect.Fault) bool { return f.Kind == kind })]
}

func (r *rig) logged(kind string) (count int) {
	events, _ := r.events.After(0)
	for _, e := range events {
		if e.Kind == kind {
			count++
		}
	}
	return count
}

func (r *rig) lid(host string) iba.LID { return r.PortStatus(r.Port(host + ":1")).Info.LID }

// busiestSecond is the most MADs that the observer has sent within any second since then.
func (r *rig) busiestSecond(since time.Time) (most int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	first := 0
	for last, at := range r.sentAt {
		for first <= last && (!r.sentAt[first].After(since) || at.Sub(r.sentAt[first]) > time.Second) {
			first++
		}
		most = max(most, last+1-first)
	}
	return most
}
