// Package smtest runs real managers on the simulator for tests, and judges them
// by what the simulated devices hold. It is meant for use inside testing/synctest.
package smtest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// A Subnet is a running simulated fabric.
type Subnet struct {
	*sim.Network
	// Plan is the fabric as it was built. The network uses its indices.
	Plan *fabric.Fabric
	// Excused are the rules that a test's own faults may make a manager break.
	Excused []sim.Rule
	t       testing.TB
	names   *resolve.Resolver
}

// New starts the simulator on a shape or a topology file.
func New(t testing.TB, spec string, opts sim.Options) *Subnet {
	t.Helper()
	f, err := topo.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	return Of(t, f, opts)
}

// WithAggregationNode returns a topology file of a shape in which one host is a SHARP engine.
func WithAggregationNode(t testing.TB, shape, host string) string {
	t.Helper()
	f, err := topo.Load(shape)
	if err != nil {
		t.Fatal(err)
	}
	r, err := topo.Find(f, host)
	if err != nil {
		t.Fatal(err)
	}
	f.Edit(r.Node).Info.DeviceID = iba.DeviceAggregationNode
	var text bytes.Buffer
	path := filepath.Join(t.TempDir(), "site.topo")
	if err := cmp.Or(topo.Write(&text, f), os.WriteFile(path, text.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// Of starts the simulator on a fabric that the test has built or edited.
func Of(t testing.TB, f *fabric.Fabric, opts sim.Options) *Subnet {
	s := &Subnet{Network: sim.New(f, opts), Plan: f, t: t, names: resolve.New(f)}
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(t.Context()) }) // it always returns nil
	t.Cleanup(running.Wait)
	return s
}

// Port finds "NODE" or "NODE:PORT" in the plan.
func (s *Subnet) Port(name string) fabric.PortRef {
	s.t.Helper()
	r, err := s.names.One(name)
	if err != nil {
		s.t.Fatal(err)
	}
	return r
}

// A Manager is a running manager.
type Manager struct {
	*sm.Manager
	Attachment *sim.Attachment
	t          testing.TB
	log        logBuffer
	stop       context.CancelFunc
	done       chan struct{}
	err        error
}

// Start runs a manager on a host, or on the first if that is empty. It keeps no
// state unless configure gives it a cache folder.
func (s *Subnet) Start(host string, configure ...func(*sm.Config)) *Manager {
	s.t.Helper()
	at, err := s.FindPort(host)
	if err != nil {
		s.t.Fatal(err)
	}
	m := &Manager{t: s.t, done: make(chan struct{})}
	m.Attachment, err = s.AttachAt(at, sim.AttachOptions{Agents: sm.Agents(), Limited: true})
	if err != nil {
		s.t.Fatal(err)
	}
	cfg := sm.Config{Port: m.Attachment, Settings: config.DefaultSettings()}
	cfg.Log = slog.New(slog.NewTextHandler(&m.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	cfg.Settings.CacheDir, cfg.Settings.DumpDir = "", ""
	for _, change := range configure {
		change(&cfg)
	}
	m.Manager = sm.New(cfg)
	var ctx context.Context
	ctx, m.stop = context.WithCancel(s.t.Context())
	go func() {
		defer close(m.done)
		m.err = m.Run(ctx)
	}()
	s.t.Cleanup(func() {
		<-m.done
		if s.t.Failed() {
			log := m.Log()
			s.t.Logf("the end of the log of the manager on %q:\n%s", host, log[max(0, len(log)-6000):])
		}
	})
	return m
}

// Up is Start, and then waits for SUBNET UP.
func (s *Subnet) Up(host string, configure ...func(*sm.Config)) *Manager {
	s.t.Helper()
	m := s.Start(host, configure...)
	m.Await("SUBNET UP", func() bool { return m.Status().Up })
	return m
}

// Await waits until the condition holds, for at most ten minutes.
func (m *Manager) Await(what string, holds func() bool) {
	m.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(max(time.Millisecond, time.Since(began)/50)) {
		select {
		case <-m.done:
			m.t.Fatalf("the manager ended before %s: %v", what, m.err)
		default:
		}
		if time.Since(began) > 10*time.Minute {
			m.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Wait returns what Run returned.
func (m *Manager) Wait() error {
	<-m.done
	return m.err
}

// Stop ends the manager cleanly.
func (m *Manager) Stop() error {
	m.stop()
	return m.Wait()
}

// Kill ends the manager without another packet leaving it.
func (m *Manager) Kill() {
	m.Attachment.Stall(true)
	_ = m.Stop() // a killed process reports nothing
}

// Log is all that the manager has logged.
func (m *Manager) Log() string {
	m.log.mu.Lock()
	defer m.log.mu.Unlock()
	return m.log.text.String()
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// Part reads back the part of the fabric that is connected to a manager, without
// the links that the manager has left out with a finding.
func (s *Subnet) Part(m *Manager) (*fabric.Fabric, *fabric.Routes) {
	f, routes := s.ReadBack()
	f.Origin = m.Attachment.Ref()
	snapshot := m.Snapshot()
	for _, found := range snapshot.Findings {
		if near := f.ByNodeGUID(snapshot.Fabric.Nodes[found.Port.Node].Info.NodeGUID); !snapshot.Fabric.Port(found.Port).Peer.Valid() && near != 0 {
			f.Unlink(fabric.PortRef{Node: near, Num: found.Port.Num})
		}
	}
	reached := map[fabric.PortRef]bool{f.Origin: true}
	for queue := []fabric.PortRef{f.Origin}; len(queue) > 0; queue = queue[1:] {
		for num, p := range f.Nodes[queue[0].Node].Ports {
			if p.Peer.Valid() && (queue[0].Num == 0 || queue[0].Num == uint8(num)) && !reached[f.EndPort(p.Peer)] {
				reached[f.EndPort(p.Peer)], queue = true, append(queue, f.EndPort(p.Peer))
			}
		}
	}
	for i, n := range f.Present() {
		keep := false
		for num := range n.Ports {
			if r := (fabric.PortRef{Node: i, Num: uint8(num)}); reached[f.EndPort(r)] {
				keep = true
			} else {
				f.Unlink(r)
				f.SetLID(r, 0, 0)
			}
		}
		if !keep {
			f.Remove(i)
		}
	}
	return f, routes
}

// Faults judges a manager's part of the fabric: every link is Active, every port
// has a LID of its own and knows its master, connected pairs arrive, there is no
// credit loop, and no device's rule has been broken.
func (s *Subnet) Faults(m *Manager) error {
	f, routes := s.Part(m)
	var faults []error
	for _, violation := range s.Violations() {
		if !slices.Contains(s.Excused, violation.Rule) {
			faults = append(faults, fmt.Errorf("%v", violation))
		}
	}
	master := f.Port(f.Origin).Info.LID
	for i, n := range f.Present() {
		for num := range n.Ports {
			r, p := fabric.PortRef{Node: i, Num: uint8(num)}, &n.Ports[num]
			if p.Peer.Valid() && p.Info.PortState != iba.PortActive {
				faults = append(faults, fmt.Errorf("%s is %v", f.PortName(r), p.Info.PortState))
			}
			if f.IsEndPort(r) && (!p.Info.LID.IsUnicast() || p.Info.MasterSMLID != master) {
				faults = append(faults, fmt.Errorf("%s has LID %d and master %d", f.PortName(r), p.Info.LID, p.Info.MasterSMLID))
			}
		}
	}
	routes.Lanes = HeldLanes(f, m.Snapshot())
	return errors.Join(append(faults[:min(len(faults), 8)], verify.Routes(f, routes).Err())...)
}

// Check fails the test on any of Faults.
func (s *Subnet) Check(m *Manager) {
	s.t.Helper()
	if err := s.Faults(m); err != nil {
		s.t.Fatal(err)
	}
}

// HeldLanes pairs the SLs that a manager gives out with the tables that devices hold. It is nil for routes on one lane.
func HeldLanes(held *fabric.Fabric, believed *subnet.Snapshot) fabric.Lanes {
	if believed.Routing == nil || believed.Routing.Routes.Lanes == nil {
		return nil
	}
	return heldLanes{held, believed.Fabric, believed.Routing.Routes.Lanes}
}

type heldLanes struct {
	held, believed *fabric.Fabric
	given          fabric.Lanes
}

func (l heldLanes) PathSL(from fabric.PortRef, dlid iba.LID, wanted iba.SL) iba.SL {
	return l.given.PathSL(l.believed.ByPortGUID(l.held.Port(l.held.EndPort(from)).GUID), dlid, wanted)
}

func (l heldLanes) SLtoVL(node fabric.NodeIndex, in, out uint8) iba.SLtoVL {
	tables := l.held.Nodes[node].Ports[out].Tables
	if tables == nil || len(tables.SLtoVL) == 0 {
		return iba.SLtoVL{}
	}
	return tables.SLtoVL[min(int(in), len(tables.SLtoVL)-1)]
}
