package sm

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/program"
)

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
