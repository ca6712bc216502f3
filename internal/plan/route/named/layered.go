package named

import (
	"cmp"
	"errors"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// runNue works on any number of lanes. On one, the ranked routes are the better.
func runNue(job Job) (Plan, error) {
	if !job.Options.QoS || trunkLanes(job.Fabric, job.Options) == 1 {
		return runDefault(job)
	}
	return runByDestination(job)
}

// runByDestination gives each region of destinations a lane, and then routes
// as short and even as that lane allows. It never runs out of lanes.
func runByDestination(job Job) (Plan, error) {
	if !job.Options.QoS {
		return nil, errNeedsQoS
	}
	g := newGraph(job.Fabric, job.Options)
	lanes, given := job.Lanes.(*layers)
	if !given {
		lanes = regionLayers(g)
	}
	lanes = lanes.on(job.Fabric)
	if job.Live != nil {
		return mendOnLanes(g, job.Live, lanes)
	}
	w := newLoom(g)
	w.restrictTo(lanes)
	w.weave(w.passes())
	return w.plan(lanes)
}

// runByPair routes by shortest paths, and then finds each pair of switches one
// lane for both directions. Paths in port order need fewer lanes than balanced ones.
func runByPair(job Job) (Plan, error) {
	if !job.Options.QoS {
		return nil, errNeedsQoS
	}
	g := newGraph(job.Fabric, job.Options)
	var err error
	for _, inOrder := range []bool{false, true} {
		w := newLoom(g)
		w.inOrder = inOrder
		w.weave(w.passes())
		var lanes *layers
		if lanes, err = pairLayers(g, w.tables); err != nil {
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
func mendOnLanes(g *graph, old *fabric.Routes, lanes *layers) (Plan, error) {
	w := newLoom(g)
	w.restrictTo(lanes)
	w.mend(old)
	return w.plan(lanes)
}

func (w *loom) restrictTo(lanes *layers) {
	if lanes == nil {
		w.lanes, w.laneOf = []*turnSet{newTurnSet(w.graph, w.spanningTree(w.root))}, func(_, _ int32) uint8 { return 0 }
		return
	}
	w.lanes = lanes.turnSets(w.graph)
	w.laneOf = func(from, to int32) uint8 { return lanes.between(w.switches[from].node, w.switches[to].node) }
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
	return woven{w.opts, w.tables, w.lanes[0].escape.ports(w.graph), w.root, lanes}, nil
}

func (p woven) Routes() *fabric.Routes { return p.routes }
func (p woven) Tree(int) []uint8       { return p.tree }

func (p woven) Repair(f *fabric.Fabric) (Plan, error) {
	if p.lanes != nil {
		p.lanes = p.lanes.on(f)
	}
	g := newGraph(f, p.opts)
	g.root = p.root
	return mendOnLanes(g, p.routes, p.lanes)
}
