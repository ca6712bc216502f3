// Package sm runs a subnet manager: it feeds package core with what arrives from
// the wire, the clock, the SA and its callers, and carries out the core's actions.
// All that waits or needs a goroutine is here, and all decisions are there.
package sm

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sm/core"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// Config is what a manager is made from.
type Config struct {
	Port     mad.Port // opened for Agents; Run closes it
	Settings *config.Settings
	Log      *slog.Logger // must not wait
	// History, if set, is copied to standbys, and keeps flapping links avoided across a restart.
	History *history.Memory
	// Reload, if set, reads the options and policy files again.
	Reload func() (*config.Settings, error)
	// Progress, if set, is told how far a bring-up has come. A total of 0 is unknown.
	Progress func(stage string, done, total int)
	// Published, if set, is told of the snapshot after a reload, and whenever the
	// subnet has come to rest. up is true the first time in a term. Both this
	// and Progress are called beside the loop, and may miss a call while they are slow.
	Published func(snapshot *subnet.Snapshot, up bool)

	// Repairing, if set, is told when work that traffic waits for begins, and when the subnet is at rest again.
	Repairing func(begins bool)

	// Turn and Random make a run repeatable. Turn, if set, is called before each
	// step, and returns when all else that has work at that moment has done it.
	Turn   func()
	Random io.Reader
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
		{Class: iba.ClassCongestion, Version: iba.CongestionVersion},
		health.Agent,
		{Class: replica.Class, Version: replica.Version, Methods: []iba.Method{iba.MethodSet}},
	}
}

// A Manager manages one subnet. Its methods may be called from any goroutine.
type Manager struct {
	Commands
	Tracing Tracing
	cfg     Config
	mux     *mad.Mux
	sa      *sa.Server
	files   *store.Files
}

// New returns a manager that does nothing until it is run.
func New(cfg Config) *Manager {
	guid := cfg.Port.GUID()
	m := &Manager{cfg: cfg}
	m.mux = mad.NewMux(m.Tracing.recorder.Tap(cfg.Port))
	m.board = subnet.NewBoard(cfg.Log, cfg.Settings, subnet.Status{GUID: guid, State: iba.SMDiscovering, Priority: cfg.Settings.Priority, Sweeping: true})
	m.Tracing.board = m.board
	m.files = store.NewFiles(cfg.Settings.CacheDir, cfg.Log, m.board.Alarm)
	m.files.ReadOnly = cfg.Settings.DryRun
	var writer [8]byte
	_, _ = io.ReadFull(cmp.Or(cfg.Random, rand.Reader), writer[:]) // the system's source never fails
	m.keys, m.changes = &store.Keys{Files: m.files, Ring: &keyring.Ring{Local: guid}}, store.NewChanges(m.files, guid, binary.BigEndian.Uint64(writer[:]))
	m.loop = newLoop(m.mux, cfg.Turn)
	m.rotating = make(chan struct{}, 1)
	m.sa = sa.New(sa.Config{Mux: m.mux, Log: cfg.Log, Read: m.loop.read})
	return m
}

// Run manages the subnet until ctx ends or, with the once option, until the
// subnet is up. It returns after its goroutines have, with its state on disk.
func (m *Manager) Run(ctx context.Context) error { return m.run(ctx).Err }

// A Preview is what taking a fabric over would change.
type Preview = reconcile.Preview

// DryRun is used in place of Run, with the DryRun option. It does what a new
// master would, but sends no Set, announces no manager and saves nothing.
func (m *Manager) DryRun(ctx context.Context) (*Preview, error) {
	exit := m.run(ctx)
	if exit.Preview == nil {
		return nil, cmp.Or(exit.Err, ctx.Err())
	}
	return exit.Preview, exit.Err
}

func (m *Manager) run(ctx context.Context) (exit core.Exit) {
	if m.Settings().Trace != "" {
		if err := m.Tracing.Set(true); err != nil {
			return core.Exit{Err: errors.Join(fmt.Errorf("trace: %w", err), m.cfg.Port.Close())}
		}
	}
	// The wire outlives ctx, so that a master can hand over as it stops.
	group, services := errgroup.WithContext(context.WithoutCancel(ctx))
	services, stopServices := context.WithCancel(services)
	group.Go(func() error { return m.mux.Run(services) })
	m.changes.Load()
	m.keys.Load(m.Settings())
	followers := newFollowers(&m.cfg, m.board)
	var helpers sync.WaitGroup
	if !m.Settings().DryRun {
		group.Go(func() error { return m.sa.Run(services) })
		helpers.Go(func() { m.loop.relay(services, m.sa.HasWork()) })
		helpers.Go(func() { m.files.Run(services) })
		helpers.Go(func() { followers.run(services) })
		helpers.Go(func() { keepDumps(services, followers.dumps, m.board, m.sa.Multicast) })
		exit.Err = m.mux.Port().SetIsSM(true)
	}
	if exit.Err == nil {
		exit = m.loop.run(ctx, services, followers.tell, func(now time.Time) *core.Core {
			return core.New(now, core.Config{
				Log: m.cfg.Log, Board: m.board, SA: m.sa, Files: m.files, Keys: m.keys, Changes: m.changes, Observer: m.loop.observe,
				History: m.cfg.History, Reload: m.cfg.Reload, Random: cmp.Or(m.cfg.Random, rand.Reader), MaxOpen: m.mux.Port().MaxInFlight(),
			})
		})
	}
	m.loop.close()
	stopServices()
	helpers.Wait()
	exit.Err = cmp.Or(group.Wait(), exit.Err, m.Tracing.Set(false))
	return exit
}

// Mux is the manager's port, for other management classes.
func (m *Manager) Mux() *mad.Mux { return m.mux }

// SA is the manager's subnet administrator.
func (m *Manager) SA() *sa.Server { return m.sa }

// Settings are those in force.
func (m *Manager) Settings() *config.Settings { return m.board.Settings() }

// Status returns the state and the counts so far.
func (m *Manager) Status() subnet.Status { return m.board.Status() }

// Snapshot is the subnet as last published, or nil before it was first read.
func (m *Manager) Snapshot() *subnet.Snapshot { return m.board.Snapshot() }

// Serving returns the subnet while this manager is its master and has it up, and otherwise nil.
func (m *Manager) Serving() *subnet.Snapshot {
	if snapshot := m.Snapshot(); snapshot != nil && snapshot.Routing != nil && m.Status().Up {
		return snapshot
	}
	return nil
}

// Busy reports whether a repair, an activation or a sweep that was asked for is under way.
func (m *Manager) Busy() bool { return m.Status().Busy }

// Standbys lists the managers that wait to take over.
func (m *Manager) Standbys() []subnet.Standby { return m.Status().Standbys }

// Losses returns the links that went down within the last day.
func (m *Manager) Losses() flap.Losses { return m.Status().Losses }

// Changes returns what has been changed through the API.
func (m *Manager) Changes() changes.List { return m.changes.List() }
