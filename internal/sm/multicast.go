package sm

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sa/alias"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

const (
	// A lone join is written at once. Those that follow it gather for joinBatch, or
	// for as long as the write before takes, so that a block goes out once for many.
	joinBatch = 10 * time.Millisecond
	// rejoinPeriod is the least time that a host has to join all of its groups
	// again, once it has joined one, before what it inherited is taken away.
	rejoinPeriod = 5 * time.Second
)

// administration is the SA, and its way to wake the loop.
type administration struct {
	server *sa.Server
	wake   chan struct{} // capacity 1
}

// SA is the manager's subnet administrator.
func (m *Manager) SA() *sa.Server { return m.admin.server }

func (m *Manager) openSA() {
	m.admin = administration{sa.New(sa.Config{Mux: m.mux, Log: m.log, Read: m.readBlocks}), make(chan struct{}, 1)}
}

func (m *Manager) runSA(ctx context.Context) error {
	var relay sync.WaitGroup
	defer relay.Wait()
	relay.Go(func() { m.admin.relay(ctx) })
	return m.admin.server.Run(ctx)
}

// relay wakes the loop for the SA's work.
func (a *administration) relay(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.server.HasWork():
		}
		a.signal()
		select {
		case <-ctx.Done():
		case <-time.After(joinBatch):
		}
	}
}

func (a *administration) signal() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (m *Manager) publishSA(snapshot *subnet.Snapshot) { m.admin.server.Publish(snapshot) }
func (m *Manager) forwardTrap(trap iba.Notice)         { m.admin.server.Forward(trap) }
func (m *Manager) groupsChanged() <-chan struct{}      { return m.admin.wake }

// readBlocks reads a device's tables for the SA, beside the loop.
func (m *Manager) readBlocks(ctx context.Context, port fabric.PortRef, attribute iba.AttributeID, modifiers []uint32, done func(int, []byte)) {
	v := m.current.Load()
	if v == nil || int(port.Node) >= len(v.Fabric.Nodes) || int(port.Num) >= len(v.Fabric.Nodes[port.Node].Ports) {
		return
	}
	s := m.newSession(ctx, v.Fabric, v.paths)
	for i, modifier := range modifiers {
		s.Do(iba.MethodGet, smp.Op{Port: port, Attribute: attribute, Modifier: modifier, Optional: true}, nil, func(data []byte, err error) {
			if err == nil {
				done(i, data)
			}
		})
	}
	_ = s.Wait() // what did not arrive is left out
}

// multicastWriter makes the devices follow the SA's groups and aliases, for one term.
type multicastWriter struct {
	planner *mcast.Planner
	tables  *program.Multicast
	routing *plan.Routing // that trees belongs to
	trees   *mcast.Trees
	found   map[iba.LID]fabric.Exits // on the switches as we took over, until the planner has it
	aliases map[alias.Block]iba.GUIDInfo
	// fresh are the end ports that have been down. What was forwarded to them may have been meant for another.
	fresh []iba.GUID

	scrubAt, ageAt time.Time // when each is due; zero for never
	timer          *time.Timer
}

// readGroups runs once, before a master's first Set.
func (t *term) readGroups() (err error) {
	t.trees = multicastWriter{planner: mcast.NewPlanner(), tables: program.NewMulticast(), aliases: map[alias.Block]iba.GUIDInfo{}}
	if !t.Settings().DisableMulticast {
		t.trees.found, err = t.trees.tables.Read(t.s)
	}
	return err
}

// clearGroups runs before links between switches go Active. The tables of the reset switches are unknown.
func (t *term) clearGroups(_ *plan.Routing, reset []fabric.NodeIndex) error {
	if t.Settings().DisableMulticast {
		return nil
	}
	if len(t.trees.found) > 0 || t.trees.planner.HasHeirs() {
		t.noteFresh()
	}
	return t.trees.tables.Doubt(t.s, reset, t.Settings().UseMFTTop)
}

// noteRestarted covers a switch that restarted unseen before its junk was read as live entries.
func (t *term) noteRestarted(reset, appeared []fabric.NodeIndex) {
	for _, sw := range reset {
		if (len(t.trees.found) > 0 || t.trees.planner.HasHeirs()) && !slices.Contains(appeared, sw) {
			t.trees.fresh = append(t.trees.fresh, t.f.Nodes[sw].Ports[0].GUID)
		}
	}
}

func (t *term) noteFresh() {
	for i := range t.due.nodes {
		n := t.f.Nodes[i]
		for num, p := range n.Ports {
			if p.GUID != 0 && (num > 0 && p.Info.PortState != iba.PortActive || !n.CarriesTraffic()) {
				t.trees.fresh = append(t.trees.fresh, p.GUID)
			}
		}
	}
}

// writeGroups runs in every pass, once t.routing is written and published.
func (t *term) writeGroups() error {
	w := &t.trees
	if w.routing != t.routing {
		w.routing, w.trees = t.routing, mcast.NewTrees(t.routing.Tree)
	}
	w.planner.Follow(t.Snapshot().Fabric, w.trees)
	if w.found != nil {
		w.planner.Inherit(t.routing.Routes, w.found)
		w.found = nil
	}
	for _, guid := range w.fresh {
		w.planner.Disinherit(guid)
	}
	w.fresh = nil
	return t.writeRegistered()
}

// serveGroups writes what hosts have asked for. It takes a whole pass only where the fabric needs one.
func (t *term) serveGroups() error {
	if t.trees.routing != nil && len(t.due.nodes) == 0 && !t.due.routes && !t.due.lids {
		// A switch may die meanwhile, and its repair must not wait for our timeouts.
		t.s.Hasty = true
		err := t.writeRegistered()
		if t.s.Hasty = false; len(t.s.Failures) > 0 {
			t.s.Failures = nil
			t.replan() // that pass hears the traps first, and then writes the rest with full patience
		}
		return err
	}
	return t.pass(discover.Scope{})
}

func (t *term) writeRegistered() error {
	w, work := &t.trees, t.admin.server.TakeWork()
	maps.Copy(w.aliases, work.Aliases)
	for b, guids := range w.aliases {
		if port := t.f.ByPortGUID(b.Port); t.f.IsEndPort(port) {
			program.Aliases(t.s, port, b.Index, guids, func() { delete(w.aliases, b) })
		} else {
			delete(w.aliases, b)
		}
	}
	if len(work.Aliases) > 0 {
		t.replan() // a partition may have been granted to an alias
	}
	if t.Settings().DisableMulticast {
		return t.s.Wait()
	}
	for _, m := range work.Members {
		w.planner.Set(m)
	}
	err := t.writeTrees()
	t.admin.server.PublishMulticast(w.tables.Held())
	w.schedule(t.admin.signal)
	return err
}

func (t *term) writeTrees() error {
	w, now := &t.trees, time.Now()
	if !now.Before(w.ageAt) {
		w.planner.Age()
		if w.ageAt = (time.Time{}); w.planner.HasHeirs() {
			w.ageAt = now.Add(rejoinPeriod)
		}
	}
	changed, fault := w.planner.Plan()
	if fault != nil {
		t.log.Error(fault.Error(), "event", "multicast_unsound")
	}
	if len(changed) == 0 && !w.scrubAt.IsZero() && !now.Before(w.scrubAt) {
		progress, err := w.tables.Scrub(t.s, w.planner)
		if err != nil {
			return err
		}
		if !progress {
			w.scrubAt = time.Time{}
		}
	}
	err := w.tables.Write(t.s, w.planner, changed, t.Settings().UseMFTTop)
	if len(changed) > 0 || len(t.due.reset) > 0 {
		w.scrubAt = time.Now().Add(quietPeriod)
	}
	return err
}

// schedule has the loop woken for the next chore.
func (w *multicastWriter) schedule(wake func()) {
	if w.timer != nil {
		w.timer.Stop()
	}
	next := w.scrubAt
	if next.IsZero() || !w.ageAt.IsZero() && w.ageAt.Before(next) {
		next = w.ageAt
	}
	if !next.IsZero() {
		w.timer = time.AfterFunc(time.Until(next), wake)
	}
}
