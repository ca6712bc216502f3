package sm

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/sm/election"
)

// pass looks at the scope and makes the fabric right. Where writes fail, it looks
// there and tries again. Its error ends the term.
func (t *term) pass(scope discover.Scope) error {
	t.busy.Store(true)
	defer t.busy.Store(false)
	tally := t.beginTally()
	scope.Everything = scope.Everything || t.troubles.blind // the look that failed has left no paths
	for attempt, again := 1, true; again; attempt++ {
		own := t.f.Port(t.f.Origin).Info.PortState
		changes, err := t.look(scope)
		if t.troubles.blind || err == nil && t.isolated() {
			return nil
		}
		if why := t.whyOutOfDate(own, &changes); err == nil && why != "" {
			t.log.Warn("reading the whole subnet again: "+why, "event", "resurvey")
			t.electWithin(t.ctx, election.Doubt{})
			err = t.ctx.Err()
		}
		tally.add(&changes)
		if err == nil && (t.up || attempt > 1) { // the survey has met them otherwise
			arrived := changes.Appeared
			if scope.Everything {
				arrived = changes.Read
			}
			err = t.meet(changes.Read, arrived)
		}
		if err == nil {
			err = t.apply(attempt > 1)
		}
		if err != nil {
			return err
		}
		scope, again = t.reviewFailures(attempt)
	}
	t.conclude(tally)
	return nil
}

// whyOutOfDate says why nothing that the term has confirmed can be relied on any
// more, or is empty. own is the state that our port had before the look.
func (t *term) whyOutOfDate(own iba.PortState, changes *discover.Changes) string {
	origin := t.f.Port(t.f.Origin)
	if !t.up {
		return ""
	}
	if own == iba.PortActive && origin.Info.PortState == iba.PortInit {
		return "our own link has been down"
	}
	for _, sw := range changes.Reset {
		master := t.f.Nodes[sw].Ports[0].Info.MasterSMLID
		if master != 0 && master != origin.LID && !slices.Contains(changes.Appeared, sw) {
			return "another manager has written to " + t.f.Name(sw)
		}
	}
	return ""
}

// look reads the scope and notes what has become due.
func (t *term) look(scope discover.Scope) (discover.Changes, error) {
	first := !t.f.Origin.Valid()
	t.s.OpenReads = t.up && t.hasOpenReads(t.f)
	changes, err := t.explorer.Look(scope)
	if t.ctx.Err() != nil {
		return changes, t.ctx.Err() // what went unanswered is no finding
	}
	for _, i := range slices.Concat(changes.Read, changes.Lost) {
		t.due.nodes[i] = true
	}
	for _, link := range slices.Concat(changes.Up, changes.Down) {
		t.due.nodes[link.A.Node], t.due.nodes[link.B.Node] = true, true
	}
	for _, link := range changes.Down {
		t.keys.Unplugged(t.f.Port(t.f.EndPort(link.B)).GUID)
	}
	for _, link := range changes.Up {
		t.due.links = append(t.due.links, link.A, link.B)
	}
	for _, sw := range slices.Concat(changes.Reset, changes.Lost) {
		t.unicast.Forget(sw)
	}
	if !t.explorer.ReadOnly {
		t.noteNewcomers(changes.Appeared)
	}
	t.due.reset = append(t.due.reset, changes.Reset...)
	t.due.lids = t.due.lids || len(changes.Up)+len(changes.Appeared) > 0 || len(t.unserved) > 0 && len(changes.Lost) > 0
	t.due.routes = t.due.routes || changes.Topology()
	t.report(&changes, first || !t.up)
	t.noteLosses(changes.Down)
	if t.troubles.blind = errors.Is(err, discover.ErrLocalPort); t.troubles.blind {
		t.alarm("local_port", err)
	} else if err == nil {
		t.alarm("local_port", t.whyIsolated())
		if t.walledIn.Store(t.isolated() && len(t.explorer.Findings()) > 0); t.walledIn.Load() && t.needsNeighbors() {
			t.keys.Guess(func(_ iba.GUID, cables int) bool { return cables > 1 })
		}
	}
	return changes, err
}

// A routed is the outcome of routing, which runs while ports are being written.
type routed struct {
	routing *plan.Routing
	err     error
}

// apply plans and writes what is due. The order keeps traffic safe: partitions
// before any link is Active, a switch's table before anything is routed through
// it, a link Active before a route moves onto it, and the SA answering before a
// host is let in. Unless it is to persist, it stops at a step with failures.
func (t *term) apply(persist bool) error {
	s, settings := t.s, t.Settings()
	t.adoptSettings()
	t.due.routes = t.steer(t.f) || t.due.routes
	t.assignLIDs()
	t.prepareKeys()
	nodes := slices.Sorted(maps.Keys(t.due.nodes))
	t.noteStrays(nodes)
	t.noteGaps()
	defer t.noteGaps()
	var routing *plan.Routing
	var wait func() routed
	isSwitch := func(i fabric.NodeIndex) bool { return t.f.Nodes[i].IsSwitch() }
	steps := []func() error{
		func() error { return program.FDR10(s, t.due.links, settings.FDR10) },
		func() (err error) {
			t.step("configuring ports", 1)
			t.partitions, err = t.pkeys.Apply(s, nodes, settings.Partitions, t.grants())
			return err
		},
		func() error { return t.ports.Configure(s, nodes) },
		// Routing takes a copy of the fabric, which shares the hosts if they are done with.
		func() error { return t.ports.Arm(s, slices.DeleteFunc(slices.Clone(nodes), isSwitch)) },
		func() (err error) { wait, err = t.startRouting(); return err },
		func() error { return t.ports.Arm(s, nodes) },
	}
	err := runAll(steps...)
	t.track(nodes) // a manager that started before its port had a master to tell shows only in these answers
	if wait != nil {
		routing = t.finishRouting(wait())
	}
	if err != nil || routing == nil {
		return err
	}
	return t.install(routing, nodes, persist)
}

func runAll(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// bringUpSteps is how many steps a bring-up shows.
const bringUpSteps = 4

func (t *term) step(name string, number int) {
	if !t.up {
		t.progress(name, number, bringUpSteps)
	}
}

// errHalt stops the steps of a pass, for another look.
var errHalt = errors.New("halted by a failed write")

// install writes the routes, and then lets traffic onto the armed links.
func (t *term) install(routing *plan.Routing, nodes []fabric.NodeIndex, persist bool) error {
	s, settings, routes := t.s, t.Settings(), routing.Routes
	if (routes.Lanes != nil || t.ports.Lanes != nil) && routing != t.routing {
		nodes, t.ports.Lanes = t.everyNode(), routes.Lanes
	}
	isTrunk := func(r fabric.PortRef) bool {
		return t.f.Nodes[r.Node].IsSwitch() && t.f.Nodes[t.f.Port(r).Peer.Node].IsSwitch()
	}
	haltOnFailure := func(step func() error) func() error {
		return func() error {
			before := len(s.Failures)
			if err := step(); err != nil || persist || len(s.Failures) == before {
				return err
			}
			return errHalt
		}
	}
	err := runAll(
		func() error { t.step("writing routes", 2); return program.QoS(s, nodes, settings, routes.Lanes) },
		haltOnFailure(func() error { return t.unicast.Fill(s, routes, settings.PacketLifeTime) }),
		haltOnFailure(func() error { return t.unicast.Untangle(s, nodes, routes) }),
		func() error { return t.clearGroups(routing, t.due.reset) },
		haltOnFailure(func() error { t.step("activating links", 3); return t.ports.Activate(s, nodes, isTrunk) }),
		haltOnFailure(func() error { return t.unicast.Move(s, routes, settings.PacketLifeTime, persist) }),
		func() error { t.routing = routing; t.publish(); return t.writeGroups() },
		func() error { return t.ports.Activate(s, nodes, func(fabric.PortRef) bool { return true }) },
		// Some settings depend on what was confirmed only since they were last written.
		func() error { return t.ports.Configure(s, nodes) },
		func() error { return t.ports.Reregister(s, slices.Collect(maps.Keys(t.due.reregister))) },
	)
	switch {
	case err == errHalt:
		return nil
	case err == nil && len(s.Failures) == 0:
		t.due = nothingDue()
	case err == nil:
		t.due.reset, t.due.links = nil, nil
		maps.DeleteFunc(t.due.reregister, func(r fabric.PortRef, _ bool) bool { return !t.failedAt(r) })
	}
	return err
}

func (t *term) everyNode() []fabric.NodeIndex { return slices.Collect(t.f.ChangedSince(nil)) }

// noteNewcomers finds the hosts that arrive Active, from a part that someone else has managed.
func (t *term) noteNewcomers(nodes []fabric.NodeIndex) {
	for _, i := range nodes {
		for num := range t.f.Nodes[i].Ports {
			if r := (fabric.PortRef{Node: i, Num: uint8(num)}); num != 0 && t.f.IsEndPort(r) && t.f.Port(r).Info.PortState == iba.PortActive {
				t.due.reregister[r] = true
			}
		}
	}
}

// noteStrays finds the Active ports that someone else has given another master.
func (t *term) noteStrays(nodes []fabric.NodeIndex) {
	for _, i := range nodes {
		for num := range t.f.Nodes[i].Ports {
			r := fabric.PortRef{Node: i, Num: uint8(num)}
			if p := t.f.Port(r); t.up && p.LID != 0 && p.Info.PortState == iba.PortActive && p.Info.MasterSMLID != t.f.Port(t.f.Origin).LID {
				t.due.reregister[r] = true
			}
		}
	}
}

// adoptSettings makes due whatever new settings may change.
func (t *term) adoptSettings() {
	settings := t.Settings()
	if settings == t.applied {
		return
	}
	if t.applied == nil || !reflect.DeepEqual(settings.Routing, t.applied.Routing) {
		t.router, t.due.routes, t.due.afresh = plan.NewRouter(settings.Routing), true, t.applied != nil
		t.planned = nil
	}
	for _, i := range t.everyNode() {
		t.due.nodes[i] = true
	}
	t.recordPartitions(settings)
	t.adoptKeys()
	t.client.Configure(Pace(&settings.Options))
	t.applied, t.ports.Settings, t.f.Names = settings, settings, settings.NodeNames
}

func (t *term) assignLIDs() {
	if !t.due.lids {
		return
	}
	o, version := t.Settings(), t.book.Version()
	result, err := lid.Assign(t.f, t.book, lid.Options{
		LMC: o.LMC, EnhancedPort0: o.LMCOnPort0, Reassign: t.renumber, PreferStored: o.HonorGUID2LID,
	})
	t.alarm("lids", err)
	t.due.lids, t.renumber, t.unserved = false, false, result.Unserved
	for _, r := range result.Assigned {
		t.due.routes, t.due.nodes[r.Node] = true, true
		if p := t.f.Port(r); p.Peer.Valid() {
			t.due.nodes[p.Peer.Node] = true
		}
		if t.up && r.Num != 0 && t.f.Port(r).Info.PortState == iba.PortActive {
			t.due.reregister[r] = true
		}
	}
	t.reportMoved(result.Moved)
	if t.book.Version() != version {
		t.keepLIDs(t.book.Clone())
	}
}

// startRouting reads the tables that are in use, and routes in the background.
// A fabric that is mostly live keeps its routes.
func (t *term) startRouting() (wait func() routed, err error) {
	tables, err := t.unicast.Read(t.s)
	if err != nil {
		return nil, err
	}
	router, route := t.router, t.router.Repair
	switch planned := t.planned; {
	case !t.due.routes && !t.due.afresh:
		return func() routed { return routed{routing: planned} }, nil
	case t.due.afresh:
		route = router.Route
	case tables > 0 && (planned == nil || 2*tables > t.countSwitches()):
		live := t.unicast.Live(t.f)
		route = func(f *fabric.Fabric) (*plan.Routing, error) { return router.Adopt(f, live) }
	case planned == nil:
		route = router.Route
	default:
		t.evenAt = time.Now().Add(quietPeriod)
	}
	t.due.routes, t.due.afresh = false, false
	f, done := t.f.Clone(), make(chan routed, 1)
	go func() {
		routing, err := route(f)
		done <- routed{routing, err}
	}()
	return func() routed { return <-done }, nil
}

func (t *term) countSwitches() (n int) {
	for range t.f.Switches() {
		n++
	}
	return n
}

func (t *term) finishRouting(r routed) *plan.Routing {
	if r.err != nil || r.routing != nil {
		t.alarm("routing", r.err)
		t.reportEngine(t.planned, r.routing)
		t.planned = r.routing
	}
	return r.routing
}

// rebalance makes the few further moves that even out the load after a repair.
func (t *term) rebalance() error {
	began, written := time.Now(), t.unicast.Written
	if t.evenAt = (time.Time{}); t.planned == nil {
		return nil
	}
	routing, moved := t.router.Rebalance()
	if !moved {
		return nil
	}
	t.planned, t.evenAt = routing, time.Now().Add(quietPeriod)
	err := t.pass(discover.Scope{})
	t.reportRebalance(t.unicast.Written-written, time.Since(began))
	return err
}
