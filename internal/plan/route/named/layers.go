package named

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// layers give each pair of switches a lane, and the SL of that number, for both
// directions: a connection answers on the SL of its request. No change of route alters it.
type layers struct {
	f        *fabric.Fabric
	region   map[iba.GUID]int // a switch's row in pairs; never shrinks
	regionOf []int            // by node
	pairs    [][]uint8
	count    int
}

// pairLayers gives each pair the first lane that admits all of its routes.
// Those with the most turns are the hardest to place, and go first.
func pairLayers(g *steering, tables *fabric.Routes) (*layers, error) {
	l := &layers{region: map[iba.GUID]int{}, count: trunkLanes(g.f, g.opts)}
	first := g.opts.FirstLane
	if first >= l.count {
		return nil, fmt.Errorf("it is to start at lane %d, and the links have %d", first, l.count)
	}
	lids := make([][]iba.LID, g.Size())
	for _, d := range g.destinations() {
		lids[d.sw] = append(lids[d.sw], d.lid)
	}
	var turns []turn
	turnsBetween := func(a, b int32) []turn {
		turns = g.turnsOf(tables, b, lids[a], g.turnsOf(tables, a, lids[b], turns[:0]))
		slices.SortFunc(turns, func(x, y turn) int { return cmp.Or(cmp.Compare(x.in, y.in), cmp.Compare(x.out, y.out)) })
		return slices.Compact(turns)
	}
	type pair struct{ a, b, turns int32 }
	var pairs []pair
	for a := range int32(g.Size()) {
		l.region[g.Switches[a].GUID], l.pairs = int(a), append(l.pairs, slices.Repeat([]uint8{uint8(first)}, g.Size()))
		for b := range a {
			pairs = append(pairs, pair{a, b, int32(len(turnsBetween(a, b)))})
		}
	}
	slices.SortFunc(pairs, func(x, y pair) int {
		return cmp.Or(cmp.Compare(y.turns, x.turns), cmp.Compare(x.a, y.a), cmp.Compare(x.b, y.b))
	})
	lanes := l.turnSets(g)[first:]
	for _, p := range pairs {
		needed := turnsBetween(p.a, p.b)
		lane := slices.IndexFunc(lanes, func(t *turnSet) bool { return t.admitAll(needed) })
		if lane < 0 {
			return nil, fmt.Errorf("shortest paths need more than %d lanes", len(lanes))
		}
		l.pairs[p.a][p.b], l.pairs[p.b][p.a] = uint8(first+lane), uint8(first+lane)
	}
	return l, nil
}

// turnsOf appends the turns on the routes from a switch to some LIDs.
func (g *steering) turnsOf(tables *fabric.Routes, from int32, lids []iba.LID, turns []turn) []turn {
	for _, lid := range lids {
		for in := g.linkFor(tables, from, lid); in != none; {
			out := g.linkFor(tables, g.to(in), lid)
			if out != none {
				turns = append(turns, turn{in, out})
			}
			in = out
		}
	}
	return turns
}

// turnSets returns the lanes with no routes on them. Only
// the first has an escape tree: it would bar some shortest paths from all of them.
func (l *layers) turnSets(g *steering) (sets []*turnSet) {
	for lane := range l.count {
		var escape tree
		if lane == 0 {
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
	return l.pairs[l.regionOf[from]][l.regionOf[to]]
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
