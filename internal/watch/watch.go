// Package watch observes a fabric that another manager runs, or none. It only
// asks: its port passes nothing but Get and GetTable, and announces no manager.
// It gets no traps, so it polls, within a budget of MADs a second.
package watch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// Config is what an observer is made from.
type Config struct {
	Port     mad.Port // Run closes it
	Settings *config.Settings
	Log      *slog.Logger    // must not wait
	Keys     smp.Keyring     // nil sends M_Key 0
	Memory   *history.Memory // if set, flaps and totals go on from what it has
	Budget   int             // MADs a second; 0 is DefaultBudget
	// FirstBudget stands in for Budget until Pace is called. At 0, only the window limits the first reading.
	FirstBudget int
}

// An Observer watches one subnet. Its methods may be called from any goroutine.
type Observer struct {
	cfg    Config
	mux    *mad.Mux
	sa     *saClient
	budget *budget
	*outlets

	// mu is held by whoever takes a step: a reader of the wire, the timer or a job that has ended.
	mu      sync.Mutex
	core    *core // nil unless it runs
	timer   *time.Timer
	timerAt time.Time
	jobs    sync.WaitGroup
}

// outlets are where the core leaves what it has found.
type outlets struct {
	board                *subnet.Board
	latest               atomic.Pointer[inspect.Observation]
	discovered, watching chan struct{}
	blind                chan error // capacity 1
}

// New returns an observer that does nothing until it is run.
func New(cfg Config) *Observer {
	o := &Observer{cfg: cfg, budget: newBudget(cmp.Or(cfg.Budget, DefaultBudget), cfg.FirstBudget)}
	o.outlets = &outlets{discovered: make(chan struct{}), watching: make(chan struct{}), blind: make(chan error, 1)}
	o.mux = mad.NewMux(readOnlyPort{cfg.Port, o.budget})
	o.sa = newSAClient(o.mux)
	o.board = subnet.NewBoard(cfg.Log, cfg.Settings, subnet.Status{GUID: cfg.Port.GUID(), State: iba.SMNotActive, Since: time.Now(), Sweeping: true})
	o.latest.Store(new(inspect.Observation))
	return o
}

// Run watches until ctx ends or the port fails. It returns after its goroutines have.
func (o *Observer) Run(ctx context.Context) error {
	o.mux.HandleResponses(iba.ClassDirectedSMP, func(batch []mad.Packet) {
		o.step(func() {
			for i := range batch {
				o.core.scheduler.Receive(&batch[i])
			}
		})
	})
	o.mu.Lock()
	o.core = newCore(o.cfg, o.sa, o.budget, o.outlets, o.step)
	o.timer = time.AfterFunc(0, func() { o.step(func() { o.timerAt = time.Time{} }) })
	o.mu.Unlock()

	err := o.mux.Run(ctx)

	o.mu.Lock()
	o.core.agenda.End()
	o.timer.Stop()
	o.core = nil
	o.mu.Unlock()
	o.jobs.Wait()
	return err
}

func (o *Observer) step(event func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.core == nil {
		return
	}
	now := time.Now()
	wake := o.core.step(now, event)
	_ = o.mux.Send(o.core.outbox.Take()) // a port that has ended also ends Run
	for _, job := range o.core.agenda.TakeJobs() {
		o.jobs.Go(func() { o.step(job()) })
	}
	if !o.timerAt.After(now) || wake.Before(o.timerAt) {
		o.timerAt = wake
		o.timer.Reset(wake.Sub(now))
	}
}

// Discovered is closed once there is a snapshot. Its routes are yet to be read.
func (o *Observer) Discovered() <-chan struct{} { return o.discovered }

// Watching is closed once the whole fabric has been read and judged.
func (o *Observer) Watching() <-chan struct{} { return o.watching }

// CutOff says why, when nothing beyond the local port can be read. The observer keeps trying.
func (o *Observer) CutOff() <-chan error { return o.blind }

// Mux is the observer's port, for other management classes.
func (o *Observer) Mux() *mad.Mux { return o.mux }

// Status returns the counts so far. Up says that the first reading is complete.
func (o *Observer) Status() subnet.Status { return o.board.Status() }

// Settings are those that it was started with.
func (o *Observer) Settings() *config.Settings { return o.cfg.Settings }

// Census says how each model of device has answered.
func (o *Observer) Census(context.Context) (census []smp.Conduct, _ error) {
	o.step(func() { census = o.core.scheduler.Census() })
	return census, nil
}

// Snapshot is the subnet as last read, or nil.
func (o *Observer) Snapshot() *subnet.Snapshot { return o.board.Snapshot() }

// Observation is what has been made of the tables, the managers and the SA.
func (o *Observer) Observation() *inspect.Observation {
	latest := *o.latest.Load()
	latest.Budget, latest.MADs = int(o.budget.perSecond), o.budget.total()
	return &latest
}

// PathSL asks the SA for the SL between two endpoints of f, in a partition.
func (o *Observer) PathSL(ctx context.Context, f *fabric.Fabric, from, to fabric.Endpoint, key iba.PKey) (iba.SL, error) {
	address, known := saAddress(f)
	if !known {
		return 0, errNoSA
	}
	// Virtual ports may share a LID.
	prefix := f.Port(f.Origin).Info.GIDPrefix
	asked := &iba.PathRecord{SGID: iba.MakeGID(prefix, f.GUIDOf(from)), DGID: iba.MakeGID(prefix, f.GUIDOf(to)), PKey: key}
	record, _, err := o.sa.pathLike(ctx, address, asked, iba.PathRecordSGID|iba.PathRecordDGID|iba.PathRecordPKey)
	switch {
	case err != nil:
		return 0, errors.New("the SA does not answer")
	case record == nil:
		return 0, errors.New("the SA does not show this path to the observer's port")
	}
	return record.SL, nil
}

// NewMonitor returns the reader of counters, which shares the observer's port and budget.
func (o *Observer) NewMonitor(options config.CounterOptions) *perf.Monitor {
	return perf.New(perf.Config{
		Mux: o.mux, Options: options, Log: o.cfg.Log, Memory: o.cfg.Memory, Subnet: o.addressable,
		Busy: o.budget.isSpent, Paced: o.budget.isLimited,
	})
}

// addressable returns the subnet while packets can be sent into it by LID, and otherwise nil.
func (o *Observer) addressable() *subnet.Snapshot {
	s := o.Snapshot()
	if s == nil || s.Fabric.Port(s.Fabric.Origin).LID == 0 || o.Status().Alarms[localPortAlarm] != "" {
		return nil
	}
	return s
}

// Pace ends the first reading: the polling begins, and Budget holds from now on.
func (o *Observer) Pace() { o.budget.settle() }
