package named

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// mostForLanes is a number of switches past which shortest paths fit into eight
// lanes only on fabrics, such as trees, where one lane does as well.
const mostForLanes = 512

// mostForPairs keeps the time for finding each pair its lane below a minute.
const mostForPairs = 2048

// runNue works on any number of lanes.
func runNue(job Job) (Plan, error) {
	if !job.Options.QoS {
		return runDefault(job)
	}
	return runBestOfLanes(job)
}

// runBestOfLanes takes shortest paths on several lanes where they fit and beat
// the default's routes, and else those. It never runs out of lanes.
func runBestOfLanes(job Job) (Plan, error) {
	if !job.Options.QoS {
		return nil, errNeedsQoS
	}
	job.Options.FirstLane = 0
	g := newSteering(job.Fabric, job.Options)
	if job.Lanes != nil {
		return g.onGivenLanes(job)
	}
	if job.OneLane || g.Size() > mostForLanes || trunkLanes(job.Fabric, job.Options) == 1 {
		return runDefault(job)
	}
	if needsShortestPaths(job.Options) {
		if p, err := runByPair(job); err == nil {
			return p, nil
		}
		return runDefault(job)
	}
	plain, err := runDefault(Job{Fabric: job.Fabric, Options: job.Options})
	if err != nil {
		return nil, err
	}
	if tables, lanes := g.lanesThatBeat(plain.Routes()); lanes != nil {
		return mendOnLanes(g, cmp.Or(job.Live, tables), lanes.on(job.Fabric))
	}
	if job.Live != nil {
		return runDefault(job)
	}
	return plain, nil
}

// needsShortestPaths reports whether there are options that only shortest paths heed.
func needsShortestPaths(o route.Options) bool {
	return len(o.HopWeights)+len(o.Ignored)+len(o.PortOrder) > 0 || o.AvoidThrottled
}

// onGivenLanes is runBestOfLanes once hosts have their SLs. It first tries the
// tables that a new start would choose, so a fabric that is whole again gets its first routes back.
func (g *steering) onGivenLanes(job Job) (Plan, error) {
	given, ok := job.Lanes.(*layers)
	if ok && job.Live == nil && g.Size() <= mostForLanes && !needsShortestPaths(job.Options) {
		plain, err := runDefault(Job{Fabric: job.Fabric, Options: job.Options})
		if err != nil {
			return nil, err
		}
		if tables, _ := g.lanesThatBeat(plain.Routes()); tables != nil {
			if p, err := mendOnLanes(g, tables, given.on(job.Fabric)); err == nil {
				return p, nil
			}
		}
	}
	if p, err := runByPair(job); err == nil {
		return p, nil
	}
	// These are safe on any SLs. As they do not rebalance, the lanes get another try when links return.
	p, err := route.Compute(job.Fabric, job.Options)
	return borrowed{p}, err
}

// lanesThatBeat returns the least loaded shortest paths that fit into the lanes,
// if they are better than plain in load or bisection and worse in neither. Where
// only their busiest links are worse, some of those links' routes take a detour.
func (g *steering) lanesThatBeat(plain *fabric.Routes) (best *fabric.Routes, lanes *layers) {
	least := verify.Quality(g.f, plain)
	load, bisection := least.MaxLoadPerGbps, least.Bisection
	for w := range g.shortestForLanes {
		tables := w.tables
		q := verify.Quality(g.f, tables)
		if q.MaxLoadPerGbps > load && q.Bisection > 1.01*bisection && relieve(w, peakLoad(g, plain)) {
			q = verify.Quality(g.f, tables)
		}
		gain := cmp.Or(cmp.Compare(least.MaxLoadPerGbps, q.MaxLoadPerGbps), cmp.Compare(q.Bisection, 1.01*least.Bisection))
		if gain <= 0 || q.Bisection < bisection {
			continue
		}
		if fitted, err := pairLayers(g, tables); err == nil {
			best, lanes, least = tables, fitted, q
		}
	}
	return best, lanes
}

// shortestForLanes yields three sets of shortest paths, each less free than the one before and so in need of fewer lanes.
func (g *steering) shortestForLanes(yield func(*loom) bool) {
	byLID, bySwitch, inOrder := (*loom).weave, (*loom).weaveBySwitch, func(w *loom, passes int) {
		w.inOrder = true
		w.weave(passes)
	}
	for _, weave := range []func(*loom, int){byLID, bySwitch, inOrder} {
		w := newLoom(g)
		weave(w, g.passes())
		if !yield(w) {
			return
		}
	}
}

// runByPair routes by shortest paths, and then finds each pair of switches one lane for both directions.
func runByPair(job Job) (Plan, error) {
	if !job.Options.QoS {
		return nil, errNeedsQoS
	}
	g := newSteering(job.Fabric, job.Options)
	if g.Size() > mostForPairs {
		return nil, fmt.Errorf("it takes at most %d switches", mostForPairs)
	}
	var err error
	for w := range g.shortestForLanes {
		var lanes *layers
		lanes, err = pairLayers(g, w.tables)
		if err != nil {
			continue
		}
		if given, ok := job.Lanes.(*layers); ok {
			lanes = given
		}
		return mendOnLanes(g, cmp.Or(job.Live, w.tables), lanes.on(job.Fabric))
	}
	return nil, err
}

// mendOnLanes keeps what it can of old tables. Nil lanes are one lane.
func mendOnLanes(g *steering, old *fabric.Routes, lanes *layers) (Plan, error) {
	w := newLoom(g)
	w.restrictTo(lanes)
	w.mend(old)
	return w.plan(lanes)
}

func (w *loom) restrictTo(lanes *layers) {
	if lanes == nil {
		w.lanes, w.laneOf = []*turnSet{newTurnSet(w.steering, w.spanningTree(w.root))}, func(_, _ int32) uint8 { return 0 }
		return
	}
	w.lanes = lanes.turnSets(w.steering)
	w.laneOf = func(from, to int32) uint8 { return lanes.between(w.Switches[from].Node, w.Switches[to].Node) }
}

// woven is a plan made by a loom. Multicast takes the first lane's escape tree.
type woven struct {
	opts   route.Options
	routes *fabric.Routes
	tree   []uint8
	root   iba.GUID
	lanes  *layers
}

func (w *loom) plan(lanes *layers) (Plan, error) {
	if w.stranded {
		return nil, errors.New("some pairs have no safe route on the SL that they were given")
	}
	if lanes != nil {
		w.tables.Lanes = lanes
	}
	return woven{w.opts, w.tables, w.lanes[0].escape.ports(w.steering), w.root, lanes}, nil
}

func (p woven) Routes() *fabric.Routes { return p.routes }
func (p woven) Tree(int) []uint8       { return p.tree }

func (p woven) Repair(f *fabric.Fabric) (Plan, error) {
	if p.lanes != nil {
		p.lanes = p.lanes.on(f)
	}
	g := newSteering(f, p.opts)
	g.root = p.root
	return mendOnLanes(g, p.routes, p.lanes)
}
