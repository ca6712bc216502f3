package reconcile

import (
	"bytes"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/plan/route/named"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// quietPeriod is how long no route must have changed before load is evened out.
const quietPeriod = 100 * time.Millisecond

// A router has routes computed beside the loop, and aims the switches at them.
//
// One repair runs at a time, for the fabric as it was at its start. Longer work
// runs on a fork, which the loss of a link cancels, and is carried over to the
// latest fabric when it ends.
type router struct {
	Config
	writers
	s        *smp.Session
	explorer *discover.Explorer
	reporter *reporter
	admitted func() *fabric.Fabric

	engine   *plan.Router // belongs to the repair while one runs
	options  route.Options
	settings *config.Settings // that options were last compared with
	// planned is the latest routing, and fabric the one that it was verified for.
	planned *plan.Routing
	fabric  *fabric.Fabric
	// aimed is planned with the virtual ports' LIDs.
	aimed   *plan.Routing
	overlay plan.Overlay
	// live is what the switches held before the first plan. Only a dry run keeps it.
	live       *fabric.Routes
	err        error // of the latest attempt
	generation int   // counts the plans that have ended

	due, running bool
	copying      bool // the engine, for a fork
	held         bool // the first plan is not to start yet
	inUse        int  // switches that have been found with a table in use since the last plan
	lifetime     uint8

	jobs jobList

	afresh, uneven bool // what long work is due
	quiet          *agenda.Timer
	long           *longWork // from its start until it has been joined
}

// A purpose is what long work is for.
type purpose uint8

const (
	evenLoad purpose = iota
	routeAfresh
	fitJobs
)

// longWork runs on a fork of the engine, beside the repairs.
type longWork struct {
	outcome
	purpose purpose
	agenda  *agenda.Agenda
	engine  *plan.Router
	jobs    jobList // that the routes are fitted to

	ended     bool
	moved     bool
	overtaken bool // a repair has started since
}

type outcome struct {
	routing *plan.Routing
	fabric  *fabric.Fabric
	err     error
}

func (w *longWork) is(p purpose) bool { return w != nil && w.purpose == p }

// behind reports whether the routing is for an earlier fabric, and a later one is to come.
func (rt *router) behind() bool { return rt.due || rt.running || rt.long != nil && rt.long.ended }

// owesJobs reports whether the routes have yet to be fitted to some job.
func (rt *router) owesJobs() bool { return rt.long.is(fitJobs) || rt.jobs.due && rt.planned != nil }

func (rt *router) begin(sw fabric.NodeIndex, row []uint8) {
	if rt.unicast.Begin(sw, row) {
		rt.inUse++
	}
}

func (rt *router) resume(seed *Seed) {
	if seed.Router != nil && reflect.DeepEqual(seed.Options, rt.Board.Settings().Routing) {
		rt.engine, rt.options, rt.inUse = seed.Router, seed.Options, 0
		rt.jobs.restart(true)
	}
}

// interrupt cancels the long work, which a lost link has made worthless.
func (rt *router) interrupt() {
	if rt.long != nil {
		rt.long.agenda.End()
	}
	rt.afresh = rt.afresh || rt.long.is(routeAfresh)
	rt.jobs.due = rt.jobs.due || rt.long.is(fitJobs)
	rt.long, rt.uneven = nil, true
	rt.quiet.Stop()
	rt.quiet = rt.Agenda.After(quietPeriod, func() {})
}

// refresh shows the engine a fabric in which every node has been written to since
// it was routed. That keeps the first real repair as quick as the later ones.
func (rt *router) refresh() { rt.due = rt.due || rt.planned.Engine == named.Default }

func (rt *router) advance() {
	settings := rt.Board.Settings()
	if rt.unicast.Paused && rt.s.Prompt(smp.Activate.Priority) == 0 {
		rt.unicast.Resume()
	}
	if rt.planned != nil && !rt.overlay.Current(rt.planned, rt.s.Fabric) {
		rt.aim(true)
	}
	if rt.running || rt.copying {
		return
	}
	if rt.engine == nil || settings != rt.settings && !reflect.DeepEqual(settings.Routing, rt.options) {
		rt.interrupt()
		rt.engine, rt.options, rt.due, rt.uneven = plan.NewRouter(settings.Routing), settings.Routing, true, false
		rt.jobs.restart(false)
	}
	rt.settings = settings
	if rt.planned != nil && rt.lifetime != settings.PacketLifeTime {
		rt.aim(false)
	}
	if rt.long != nil && rt.long.ended {
		rt.join()
	}
	switch {
	case rt.due:
		rt.repair()
	case rt.jobs.due && rt.long == nil && rt.planned != nil:
		if rt.s.Prompt(smp.Repair.Priority) == 0 {
			rt.startLong(fitJobs, rt.fabric)
		}
	case rt.long != nil || rt.quiet.Pending() || rt.planned == nil:
		rt.afresh = rt.afresh && rt.planned != nil
	case rt.afresh:
		rt.startLong(routeAfresh, rt.admitted())
	case rt.uneven && rt.s.Prompt(smp.Rebalance.Priority) == 0:
		rt.startLong(evenLoad, rt.fabric)
	}
}

func (rt *router) countSwitches() (n int) {
	for range rt.s.Fabric.Switches() {
		n++
	}
	return n
}

// repair starts a plan for the fabric as it is. One that is mostly in service keeps its routes.
func (rt *router) repair() {
	adopts := rt.inUse > 0 && (rt.planned == nil || 2*rt.inUse > rt.countSwitches())
	if rt.held || rt.explorer.Doubting() || adopts && rt.unicast.Reading() {
		return
	}
	f, engine := rt.admitted(), rt.engine
	var live *fabric.Routes
	if adopts {
		live = rt.liveRoutes(f)
		rt.interrupt()
		rt.uneven = false
		rt.jobs.restart(true)
	}
	if rt.planned == nil && rt.Board.Settings().DryRun {
		rt.live = rt.liveRoutes(f)
	}
	rt.uneven = rt.uneven || rt.planned != nil && !adopts
	rt.due, rt.running, rt.inUse = false, true, 0
	rt.s.NoBackground = true // it would take cores from the repair
	rt.Agenda.Beside(func() func() {
		var routing *plan.Routing
		var err error
		if live != nil {
			routing, err = engine.Adopt(f, live)
		} else {
			routing, err = engine.Repair(f)
		}
		return func() {
			rt.running, rt.s.NoBackground = false, false
			if rt.uneven { // counted from here, it ends after the repair's writes have begun
				rt.quiet.Stop()
				rt.quiet = rt.Agenda.After(quietPeriod, func() {})
			}
			rt.take(outcome{routing: routing, fabric: f, err: err}, true)
		}
	})
}

// liveRoutes returns those that the switches are known to follow.
func (rt *router) liveRoutes(f *fabric.Fabric) *fabric.Routes {
	return LiveRoutes(f, func(sw fabric.NodeIndex, width int) []uint8 { return rt.unicast.Held().Row(sw, width) })
}

// LiveRoutes makes routes of the switches' tables, without the entries above their tops.
func LiveRoutes(f *fabric.Fabric, rowOf func(sw fabric.NodeIndex, width int) []uint8) *fabric.Routes {
	live := &fabric.Routes{LFT: make([][]uint8, len(f.Nodes)), Top: f.TopLID()}
	width := (int(live.Top)/iba.LFTBlockSize + 1) * iba.LFTBlockSize
	for sw, n := range f.Switches() {
		row, inEffect := rowOf(sw, width), int(min(live.Top, n.Switch.LinearFDBTop))+1
		if len(row) != width || slices.ContainsFunc(row[inEffect:], func(exit uint8) bool { return exit != fabric.NoRoute }) {
			row = append(slices.Clone(row[:min(len(row), inEffect)]), bytes.Repeat([]byte{fabric.NoRoute}, width-min(len(row), inEffect))...)
		}
		live.LFT[sw] = row
	}
	return live
}

// startLong has the engine copied by a job, since that takes tens of milliseconds on a large fabric.
func (rt *router) startLong(p purpose, f *fabric.Fabric) {
	w, engine := &longWork{outcome: outcome{fabric: f}, purpose: p, agenda: rt.Agenda.Part(), jobs: rt.jobs}, rt.engine
	rt.long, rt.copying = w, true
	if p == fitJobs {
		rt.jobs.due = false
	} else {
		rt.afresh, rt.uneven = false, false
	}
	rt.Agenda.Beside(func() func() {
		w.engine = engine.Fork(w.agenda.Context())
		return func() {
			rt.copying = false
			if rt.long == w {
				rt.runLong(w)
			}
		}
	})
}

func (rt *router) runLong(w *longWork) {
	generation := rt.generation
	w.agenda.Beside(func() func() {
		switch w.purpose {
		case fitJobs:
			w.routing, w.jobs.failures = w.jobs.fit(w.engine)
		case routeAfresh:
			w.routing, w.err = w.engine.Route(w.fabric)
			w.moved = w.err == nil
		case evenLoad:
			w.routing, w.moved = w.engine.Rebalance()
		}
		return func() {
			w.agenda.End()
			w.ended, w.overtaken = true, rt.running || rt.generation != generation
		}
	})
}

// join takes the outcome of long work. If the fabric has changed meanwhile, it is repaired before any switch gets it.
func (rt *router) join() {
	w := rt.long
	rt.long = nil
	switch {
	case w.purpose == fitJobs:
		rt.engine.Join(w.engine)
		rt.jobs.inherited, rt.jobs.failures, rt.due = nil, w.jobs.failures, rt.due || w.overtaken
		if !w.overtaken && w.routing.Routes != rt.planned.Routes {
			rt.take(w.outcome, false)
		}
	case w.err != nil:
		rt.take(w.outcome, false)
	case !w.moved && w.routing != nil && w.routing.Setback != nil && w.routing.Setback != rt.planned.Setback:
		rt.reporter.setback(w.routing.Setback)
	case w.overtaken && !w.moved:
		rt.uneven = true
	case w.overtaken:
		rt.engine.Join(w.engine)
		rt.due = true
	case w.moved:
		rt.engine.Join(w.engine)
		rt.reporter.beginRebalance()
		rt.take(w.outcome, false)
		rt.uneven, rt.quiet = true, rt.Agenda.After(quietPeriod, func() {})
	default:
		rt.engine.Join(w.engine)
	}
}

func (rt *router) take(o outcome, urgent bool) {
	rt.generation++
	rt.err = o.err
	rt.Board.Alarm("routing", o.err)
	if o.err != nil {
		rt.reporter.countSetback()
		return
	}
	if o.routing.Setback != nil {
		rt.reporter.setback(o.routing.Setback)
	}
	rt.reporter.engine(rt.planned, o.routing)
	if rt.planned == nil {
		rt.Owner.Progress("writing routes", 2, bringUpSteps)
	}
	rt.planned, rt.fabric = o.routing, o.fabric
	// The lanes are part of the routes, and are written before those move.
	if lanes := o.routing.Routes.Lanes; lanes != nil || rt.ports.Lanes != nil {
		rt.ports.Lanes, rt.unicast.Paused = lanes, true
		for i := range rt.s.Fabric.Present() {
			rt.ports.TouchNode(i, smp.Activate)
		}
	}
	rt.aim(urgent)
}

func (rt *router) aim(urgent bool) {
	rt.lifetime = rt.Board.Settings().PacketLifeTime
	rt.aimed = rt.overlay.Apply(rt.planned, rt.s.Fabric)
	rt.unicast.Aim(rt.aimed.Routes, rt.lifetime, urgent)
}

// covers reports whether the routing was made with a port's link as it is now.
func (rt *router) covers(r fabric.PortRef) bool {
	return rt.fabric != nil && sameLink(rt.fabric, rt.s.Fabric, r)
}

func sameLink(old, f *fabric.Fabric, r fabric.PortRef) bool {
	peer := f.Port(r).Peer
	if !old.Has(r) || old.Port(r).Peer != peer || old.Port(old.EndPort(r)).LID != f.Port(f.EndPort(r)).LID {
		return false
	}
	return !peer.Valid() || old.Port(old.EndPort(peer)).LID == f.Port(f.EndPort(peer)).LID
}
