package named

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// layers give each path a lane, and the SL of that number. It follows from the
// regions of the path's two switches, so no change of route can alter it.
type layers struct {
	f        *fabric.Fabric
	region   map[iba.GUID]int // never shrinks
	regionOf []int            // by node
	pairs    [][]uint8        // by two regions; if nil, the destination's region is the lane
	centres  []iba.GUID       // of the regions, where those are the lanes
	count    int
}

func newLayers(g *graph) *layers {
	return &layers{region: map[iba.GUID]int{}, count: trunkLanes(g.f, g.opts)}
}

// regionLayers grows one region for each lane, in turn, from leaves that lie
// far apart. Routes to one region all point the same way, and so seldom close a loop.
func regionLayers(g *graph) *layers {
	l := newLayers(g)
	if len(g.switches) == 0 {
		return l
	}
	var nearestFirst [][]int32
	apart := slices.Repeat([]int32{far}, len(g.switches))
	for s, leaf := range g.leaves() {
		if !leaf {
			apart[s] = 0
		}
	}
	for range l.count {
		centre := slices.Index(apart, slices.Max(apart))
		distance := g.distancesTo(int32(centre))
		l.centres = append(l.centres, g.switches[centre].guid)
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
				l.region[guid] = turn % l.count
				break
			}
		}
	}
	return l
}

// pairLayers makes each switch a region, and gives each pair the first lane that admits all of its routes.
func pairLayers(g *graph, tables *fabric.Routes) (*layers, error) {
	l := newLayers(g)
	lids := make([][]iba.LID, len(g.switches))
	for _, d := range g.destinations() {
		lids[d.sw] = append(lids[d.sw], d.lid)
	}
	first := g.opts.FirstLane
	if first >= l.count {
		return nil, fmt.Errorf("it is to start at lane %d, and the links have %d", first, l.count)
	}
	lanes := l.turnSets(g)[first:]
	var turns []turn
	for a, v := range g.switches {
		l.region[v.guid], l.pairs = a, append(l.pairs, slices.Repeat([]uint8{uint8(first)}, len(g.switches)))
		for b := range a {
			turns = g.turnsOf(tables, int32(a), lids[b], turns[:0])
			turns = g.turnsOf(tables, int32(b), lids[a], turns)
			lane := slices.IndexFunc(lanes, func(t *turnSet) bool { return t.admitAll(turns) })
			if lane < 0 {
				return nil, fmt.Errorf("shortest paths need more than %d lanes", len(lanes))
			}
			l.pairs[a][b], l.pairs[b][a] = uint8(first+lane), uint8(first+lane)
		}
	}
	return l, nil
}

// turnsOf appends the turns on the routes from a switch to some LIDs.
func (g *graph) turnsOf(tables *fabric.Routes, from int32, lids []iba.LID, turns []turn) []turn {
	for _, lid := range lids {
		for in := g.linkFor(tables, from, lid); in != none; {
			out := g.linkFor(tables, g.links[in].to, lid)
			if out != none {
				turns = append(turns, turn{in, out})
			}
			in = out
		}
	}
	return turns
}

// turnSets returns the lanes with no routes on them. Where lanes go by pair, only
// the first has an escape tree: it would bar some shortest paths from all of them.
func (l *layers) turnSets(g *graph) (sets []*turnSet) {
	for lane := range l.count {
		var escape tree
		if lane < len(l.centres) {
			escape = g.spanningTree(l.centres[lane])
		} else if lane == 0 {
			escape = g.spanningTree(0)
		}
		sets = append(sets, newTurnSet(g, escape))
	}
	return sets
}

func (l *layers) For(f *fabric.Fabric) Lanes { return l.on(f) }

// on returns the layers for a later fabric. A new switch joins a neighbour's region.
func (l *layers) on(f *fabric.Fabric) *layers {
	next := *l
	next.f, next.region, next.regionOf = f, maps.Clone(l.region), make([]int, len(f.Nodes))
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
	if l.pairs != nil {
		return l.pairs[l.regionOf[from]][l.regionOf[to]]
	}
	return uint8(l.regionOf[to])
}

func (l *layers) PathSL(from fabric.PortRef, dlid iba.LID, _ iba.SL) iba.SL {
	if dlid.IsMulticast() {
		return 0
	}
	return iba.SL(l.between(switchAt(l.f, from), switchAt(l.f, l.f.ByLID(dlid))))
}

func (l *layers) SLtoVL(node fabric.NodeIndex, _, out uint8) (table iba.SLtoVL) {
	lanes := lanesAt(l.f, node, out, l.count)
	for sl := range table.VL {
		table.VL[sl] = iba.VL(sl & (lanes - 1))
	}
	return table
}
