package named

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

func runByDestination(job Job) (Plan, error) { return runLayered(job, false) }
func runByPair(job Job) (Plan, error)        { return runLayered(job, true) }

// runNue works on any number of lanes. On one, the ranked routes are the better.
func runNue(job Job) (Plan, error) {
	if lanes, _ := laneCounts(job.Fabric, job.Options); !job.Options.QoS || lanes == 1 {
		return runDefault(job)
	}
	return runByDestination(job)
}

// runLayered spreads the routes over lanes, each of which stays free of credit loops.
func runLayered(job Job, byPair bool) (Plan, error) {
	if !job.Options.QoS {
		return nil, errNeedsQoS
	}
	g := newGraph(job.Fabric, job.Options)
	lanes, ok := job.Lanes.(*layers)
	if ok {
		lanes = lanes.on(job.Fabric)
	} else {
		lanes = newLayers(g, byPair)
	}
	if job.Live != nil {
		return mendOnLanes(g, job.Live, lanes), nil
	}
	w := newLoom(g)
	w.restrictTo(lanes)
	w.weave(w.passes())
	return w.plan(lanes), nil
}

// mendOnLanes keeps what it can of old tables. Nil lanes are one lane.
func mendOnLanes(g *graph, old *fabric.Routes, lanes *layers) Plan {
	w := newLoom(g)
	w.restrictTo(lanes)
	w.mend(old)
	return w.plan(lanes)
}

func (w *loom) restrictTo(lanes *layers) {
	if lanes == nil {
		w.restrict(1, w.spanningTree(), func(_, _ int32) uint8 { return 0 })
		return
	}
	w.restrict(lanes.count, w.spanningTree(), func(from, to int32) uint8 {
		return lanes.between(w.switches[from].node, w.switches[to].node)
	})
}

// woven is a plan made by a loom.
type woven struct {
	opts   route.Options
	routes *fabric.Routes
	tree   []uint8
	lanes  *layers
}

func (w *loom) plan(lanes *layers) Plan {
	if lanes != nil {
		w.tables.Lanes = lanes
	}
	return woven{w.opts, w.tables, w.escape.ports(w.graph), lanes}
}

func (p woven) Routes() *fabric.Routes { return p.routes }
func (p woven) Tree(int) []uint8       { return p.tree }

func (p woven) Repair(f *fabric.Fabric) (Plan, error) {
	if p.lanes != nil {
		p.lanes = p.lanes.on(f)
	}
	return mendOnLanes(newGraph(f, p.opts), p.routes, p.lanes), nil
}

// layers divide the switches into regions, one for each lane. A path's SL
// follows from the regions of its ends, so no change of route can alter it.
type layers struct {
	f           *fabric.Fabric
	region      map[iba.GUID]uint8 // never shrinks
	regionOf    []uint8            // by node
	count, edge int                // lanes between switches, and to hosts
	byPair      bool               // both directions have the same SL
}

// newLayers grows the regions in turn, from switches that lie far apart. Routes
// to one region all point the same way, and so seldom close a loop.
func newLayers(g *graph, byPair bool) *layers {
	l := &layers{region: map[iba.GUID]uint8{}, byPair: byPair}
	l.count, l.edge = laneCounts(g.f, g.opts)
	if len(g.switches) == 0 {
		return l.on(g.f)
	}
	var nearestFirst [][]int32
	apart := slices.Repeat([]int32{far}, len(g.switches))
	for range l.count {
		distance := g.distancesTo(int32(slices.Index(apart, slices.Max(apart))))
		order := make([]int32, len(apart))
		for s := range apart {
			order[s], apart[s] = int32(s), min(apart[s], distance[s])
		}
		slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(distance[a], distance[b]) })
		nearestFirst = append(nearestFirst, order)
	}
	for turn := range g.switches {
		for queue := &nearestFirst[turn%l.count]; ; *queue = (*queue)[1:] {
			guid := g.switches[(*queue)[0]].guid
			if _, taken := l.region[guid]; !taken {
				l.region[guid] = uint8(turn % l.count)
				break
			}
		}
	}
	return l.on(g.f)
}

func (l *layers) For(f *fabric.Fabric) Lanes { return l.on(f) }

// on returns the layers for a later fabric. A new switch joins a neighbour's region.
func (l *layers) on(f *fabric.Fabric) *layers {
	next := *l
	next.f, next.region, next.regionOf = f, maps.Clone(l.region), make([]uint8, len(f.Nodes))
	for i, n := range f.Switches() {
		region, known := l.region[n.Info.NodeGUID]
		for num := 0; !known && num < len(n.Ports); num++ {
			region, known = l.region[f.Nodes[n.Ports[num].Peer.Node].Info.NodeGUID]
		}
		next.region[n.Info.NodeGUID], next.regionOf[i] = region, region
	}
	return &next
}

func (l *layers) between(from, to fabric.NodeIndex) uint8 {
	if l.byPair {
		return l.regionOf[from] ^ l.regionOf[to]
	}
	return l.regionOf[to]
}

func (l *layers) PathSL(from fabric.PortRef, dlid iba.LID, wanted iba.SL) iba.SL {
	if dlid.IsMulticast() {
		return wanted // every lane admits the tree
	}
	return iba.SL(l.between(switchAt(l.f, from), switchAt(l.f, l.f.ByLID(dlid))))
}

func (l *layers) SLtoVL(node fabric.NodeIndex, _, out uint8) (table iba.SLtoVL) {
	lanes := l.edge
	if isTrunk(l.f, node, out) {
		lanes = l.count
	}
	for sl := range table.VL {
		table.VL[sl] = iba.VL(sl & (lanes - 1))
	}
	return table
}
