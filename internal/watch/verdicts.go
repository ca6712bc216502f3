package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/verify"
)

const (
	passRest = 10 * time.Second
	// A fault counts once a pass that began settleTime later has found it again and no entry
	// changed, and the manager has had repairTime since the fabric changed; or else after lastingTime.
	settleTime  = time.Second
	repairTime  = 15 * time.Second
	lastingTime = time.Minute
	// firstPasses is how often the first reading tries for tables that hold still.
	firstPasses = 4
	// mostSuspects bounds the ports that one pass has read again at once.
	mostSuspects = 32
	// surveyTime is the least that one pass may spend on lanes.
	surveyTime = 10 * time.Second
	// planRest spaces the routings that the live ones are compared with.
	planRest = 5 * time.Minute
	// tolerableLoad is how much busier than under heddle's routes the busiest link may be.
	tolerableLoad = 1.5
)

// A verdict is the outcome of a pass over the tables.
type verdict struct {
	read      time.Time // when the pass began
	routes    *fabric.Routes
	multicast fabric.Multicast
	faults    []inspect.Fault
	load      inspect.LoadFigures
	// unsettled says that the first reading has found faults that may yet pass, and provisional that it waits for them.
	unsettled, provisional bool
}

// verdicts has the tables read and judged again and again, and tells a fault from a table that is being rewritten.
type verdicts struct {
	agenda   *agenda.Agenda
	s        *smp.Session
	tables   *tables
	managers *managers
	lanes    laneJudge
	suspect  func(fabric.PortRef)
	judged   func(verdict)

	passes      int
	settled     bool // the first reading has nothing left to confirm
	began       time.Time
	disturbance time.Time
	resting     *agenda.Timer
	hurried     bool // the rest is a short one
	sightings   map[faultKey]sighting
	bench       bench
}

type faultKey struct {
	kind inspect.FaultKind
	key  string
}

type sighting struct {
	first     time.Time
	confirmed bool
}

// disturbed says that the manager has cause to change the tables.
func (v *verdicts) disturbed() {
	v.disturbance = v.agenda.Now()
	if v.resting.Pending() && !v.hurried {
		v.resting.Stop()
		v.resting, v.hurried = v.agenda.After(settleTime, v.pass), true
	}
}

// prepare routes the fabric before tables and counters are read, so that all three are not in memory at once.
func (v *verdicts) prepare(done func()) {
	ctx, f, now := v.agenda.Context(), v.s.Fabric.Clone(), v.agenda.Now()
	v.agenda.Beside(func() func() {
		if f.Port(f.Origin).LID != 0 {
			v.bench.plan(ctx, InService(f), now)
		}
		return done
	})
}

func (v *verdicts) pass() {
	v.passes++
	v.began = v.agenda.Now()
	v.tables.pass(v.managers.report.lastMLID(), func() {
		f, result, unread := v.s.Fabric.Clone(), verdict{read: v.began, routes: v.tables.routes, multicast: v.tables.multicast}, maps.Clone(v.tables.unread)
		ctx, quiet, disturbance, groups := v.agenda.Context(), !v.tables.changed, v.disturbance, v.managers.report.groups
		until := v.surveyUntil()
		v.agenda.Beside(func() func() {
			serving, loops := InService(f), false
			result.faults = judge(f, serving, result.routes, result.multicast, unread, func(t verify.Traffic, found loop) []inspect.Fault {
				loops = true
				return v.lanes.judge(ctx, t, found, groups, until)
			})
			if !loops {
				v.lanes.forget()
			}
			v.bench.weigh(ctx, serving, &result, disturbance)
			return func() { v.conclude(result, quiet) }
		})
	})
}

// surveyUntil gives the lanes as much time as the tables have had, but none while the manager may be changing both.
func (v *verdicts) surveyUntil() time.Time {
	now := v.agenda.Now()
	if now.Sub(v.disturbance) < repairTime {
		return now
	}
	if v.passes == 1 {
		return now.Add(surveyTime)
	}
	return now.Add(max(surveyTime, now.Sub(v.began)))
}

func (v *verdicts) conclude(result verdict, quiet bool) {
	before, found, pending := v.sightings, result.faults, 0
	v.sightings, result.faults = map[faultKey]sighting{}, nil
	for _, fault := range found {
		key := faultKey{fault.Kind, fault.Key}
		seen, known := before[key]
		if !known {
			seen.first = v.agenda.Now()
		}
		age := v.began.Sub(seen.first)
		// Load is no passing matter, and is only weighed where no route fails.
		seen.confirmed = seen.confirmed || fault.Kind == inspect.Unbalanced || age >= lastingTime || quiet && age >= settleTime && v.began.Sub(v.disturbance) >= repairTime
		v.sightings[key] = seen
		if seen.confirmed {
			result.faults = append(result.faults, fault)
			continue
		}
		pending++
		for i := 0; i < len(fault.Ports) && pending <= mostSuspects; i++ {
			v.suspect(fault.Ports[i])
		}
	}
	result.unsettled = pending > 0 && !v.settled
	result.provisional = result.unsettled && v.passes < firstPasses
	v.settled = v.settled || pending == 0 || v.passes > firstPasses
	rest := passRest
	v.hurried = result.provisional || v.disturbance.After(v.began)
	if v.hurried {
		rest = settleTime
	}
	v.resting = v.agenda.After(rest, v.pass)
	v.judged(result)
}

// A bench holds what takes long to find out about routes. It belongs to the one job that judges.
type bench struct {
	plannedAt   time.Time
	plannedLoad int
	unbalanced  bool
}

func (b *bench) weigh(ctx context.Context, f *fabric.Fabric, v *verdict, disturbance time.Time) {
	if overriding, _ := f.WithFeatures(fabric.OverrideRoutes); len(overriding) > 0 {
		return
	}
	var busiest fabric.PortRef
	v.load.Live, busiest = verify.MaxLoad(f.WithoutAggregators(), v.routes)
	if v.load.Live == 0 || slices.ContainsFunc(v.faults, func(fault inspect.Fault) bool { return fault.Kind == inspect.BlackHole }) {
		return
	}
	// No finding begins on a figure from before the fabric changed.
	if !b.plannedAt.After(disturbance) && (b.plannedLoad == 0 || v.read.Sub(b.plannedAt) > planRest || b.exceeded(v.load.Live) && !b.unbalanced) {
		b.plan(ctx, f, v.read)
	}
	v.load.Planned, b.unbalanced = b.plannedLoad, b.exceeded(v.load.Live)
	if b.unbalanced {
		v.faults = append(v.faults, inspect.Fault{
			Kind: inspect.Unbalanced, Ports: []fabric.PortRef{busiest},
			Text: fmt.Sprintf("The busiest link carries %d pairs of hosts, and under heddle's routes none would carry more than %d", v.load.Live, v.load.Planned),
		})
	}
}

func (b *bench) plan(ctx context.Context, f *fabric.Fabric, now time.Time) {
	b.plannedAt, b.plannedLoad = now, 0
	if planned, err := plan.NewRouter(route.Options{}).Fork(ctx).Route(f); err == nil {
		b.plannedLoad, _ = verify.MaxLoad(f.WithoutAggregators(), planned.Routes)
	}
}

func (b *bench) exceeded(load int) bool {
	return b.plannedLoad > 0 && float64(load) > tolerableLoad*float64(b.plannedLoad)
}
