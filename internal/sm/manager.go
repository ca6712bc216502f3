// Package sm is the subnet manager: the one goroutine that owns the subnet, and
// what feeds it. Traps, timers and calls become work in an inbox; each pass
// looks, plans, verifies and writes only around that work, and then publishes a
// snapshot. Nothing is written unless this manager is the master.
package sm

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// Config is what a manager is made from.
type Config struct {
	Port     mad.Port // opened for Agents; Run closes it
	Settings *config.Settings
	Log      *slog.Logger
	// Reload, if set, reads the options and policy files again.
	Reload func() (*config.Settings, error)
	// Progress, if set, is told how far a bring-up has come. A total of 0 is unknown.
	Progress func(stage string, done, total int)
	// Published, if set, is called by the loop after each pass, and must be quick.
	// up is true for the pass that logged SUBNET UP.
	Published func(snapshot *subnet.Snapshot, up bool)
}

// Agents are the management classes that a manager's port must be opened for.
func Agents() []mad.Agent {
	smp := []iba.Method{iba.MethodGet, iba.MethodSet, iba.MethodTrap}
	return []mad.Agent{
		{Class: iba.ClassDirectedSMP, Version: iba.SMPVersion, Methods: smp},
		{Class: iba.ClassSMP, Version: iba.SMPVersion, Methods: smp},
		{Class: iba.ClassSA, Version: iba.SAVersion, RMPP: true, Methods: []iba.Method{
			iba.MethodGet, iba.MethodSet, iba.MethodGetTable, iba.MethodGetTraceTable, iba.MethodGetMulti, iba.MethodDelete,
		}},
		{Class: iba.ClassPerf, Version: iba.PerfVersion},
		{Class: replica.Class, Version: replica.Version, Methods: []iba.Method{iba.MethodSet}},
	}
}

// A Manager manages one subnet. Its exported methods may be called from any goroutine.
type Manager struct {
	cfg    Config
	log    *slog.Logger
	mux    *mad.Mux
	client *mad.Client // of SMPs
	inbox  inbox
	files  *stateFiles

	settings atomic.Pointer[config.Settings] // stored only by the loop
	current  atomic.Pointer[view]            // likewise
	busy     atomic.Bool
	walledIn atomic.Bool   // our link is up, but we cannot get past the device on it
	dumpsDue chan struct{} // capacity 1

	statusMu sync.Mutex
	status   subnet.Status

	elector  elector
	standby  standby
	keys     keyring.Ring
	keyFiles keyFiles
	traps    trapLimiter
	admin    administration
	ops      operations
}

// New returns a manager that does nothing until it is run.
func New(cfg Config) *Manager {
	m := &Manager{cfg: cfg, log: cfg.Log, mux: mad.NewMux(cfg.Port), inbox: newInbox(), dumpsDue: make(chan struct{}, 1)}
	m.files = newStateFiles(cfg.Settings.CacheDir, m.log, m.alarm)
	m.settings.Store(cfg.Settings)
	m.status = subnet.Status{GUID: cfg.Port.GUID(), State: iba.SMDiscovering, Priority: cfg.Settings.Priority, Sweeping: true}
	m.client = mad.NewClient(m.mux, Pace(&cfg.Settings.Options), iba.ClassDirectedSMP, iba.ClassSMP)
	m.mux.Handle(iba.ClassDirectedSMP, m.serveSMPs)
	m.mux.Handle(iba.ClassSMP, m.serveSMPs)
	m.keys.Local, m.elector.peers = cfg.Port.GUID(), map[iba.GUID]*peer{}
	m.ops.flaps.Log = m.log
	m.openSA()
	m.openStandby()
	return m
}

// unlimitedSMPs stands in for a max_wire_smps of 0.
const unlimitedSMPs = 1024

// Pace is how fast the options let SMPs be sent.
func Pace(o *config.Options) mad.ClientOptions {
	pace := mad.ClientOptions{Timeout: o.TransactionTimeout, Tries: o.TransactionRetries + 1}
	switch {
	case o.IsSet(&o.MaxWireSMPs) && o.MaxWireSMPs == 0:
		pace.MaxWindow = unlimitedSMPs
	case o.IsSet(&o.MaxWireSMPs):
		pace.Window, pace.MaxWindow = min(o.MaxWireSMPs, 4), o.MaxWireSMPs
	}
	if o.IsSet(&o.MaxWireSMPs2) {
		pace.MaxWindow = max(pace.MaxWindow, o.MaxWireSMPs2)
	}
	return pace
}

// Run manages the subnet until ctx ends or, with the once option, until the
// subnet is up. It returns after its goroutines have, with its state on disk.
func (m *Manager) Run(ctx context.Context) error {
	m.reportSummary()
	// The wire outlives ctx, so that a master can hand over as it stops.
	group, services := errgroup.WithContext(context.WithoutCancel(ctx))
	services, stopServices := context.WithCancel(services)
	group.Go(func() error { return m.mux.Run(services) })
	group.Go(func() error { return m.runSA(services) })
	group.Go(func() error { m.files.run(services); return nil })
	group.Go(func() error { m.watchFiles(services); return nil })
	group.Go(func() error { m.keepDumps(services); return nil })

	group.Go(func() error { m.standby.receiver.Run(services); return nil })
	err := m.govern(ctx, services)
	m.inbox.close()
	stopServices()
	return cmp.Or(group.Wait(), err)
}

// Mux is the manager's port, for other management classes.
func (m *Manager) Mux() *mad.Mux { return m.mux }

// Settings are those in force.
func (m *Manager) Settings() *config.Settings { return m.settings.Load() }

// Snapshot is the subnet as last published, or nil before it was first read.
func (m *Manager) Snapshot() *subnet.Snapshot {
	if v := m.current.Load(); v != nil {
		return &v.Snapshot
	}
	return nil
}

// Busy reports whether a sweep or a repair is under way.
func (m *Manager) Busy() bool { return m.busy.Load() }

// Resweep has every switch checked for a change. A heavy sweep also reloads the
// configuration, and reads every port, link and forwarding table again.
func (m *Manager) Resweep(heavy bool) {
	m.inbox.post(func(w *work) {
		w.reload, w.everything, w.audit = w.reload || heavy, w.everything || heavy, w.audit || heavy
		w.lightSweep = w.lightSweep || !heavy
	})
}

// Reload reads the configuration again and writes what it changes.
func (m *Manager) Reload() { m.inbox.post(func(w *work) { w.reload, w.lightSweep = true, true }) }

// Reroute computes all routes afresh.
func (m *Manager) Reroute() { m.inbox.post(func(w *work) { w.reroute = true }) }

// replan has the loop make a pass with nothing new to look at.
func (m *Manager) replan() { m.inbox.post(func(*work) {}) }

// Sync returns once the loop has dealt with everything posted before the call.
func (m *Manager) Sync(ctx context.Context) error {
	done := make(chan struct{})
	m.inbox.post(func(w *work) { w.waiters = append(w.waiters, done) })
	select {
	case <-done:
		return nil
	case <-m.inbox.closed:
		return mad.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// SetSweeping turns the periodic sweep, and acting on traps, on or off.
func (m *Manager) SetSweeping(on bool) { m.updateStatus(func(s *subnet.Status) { s.Sweeping = on }) }

func (m *Manager) progress(stage string, done, total int) {
	if m.cfg.Progress != nil {
		m.cfg.Progress(stage, done, total)
	}
}
