package route

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// ErrNoRoots is the error for a list of roots of which none is in the fabric.
var ErrNoRoots = errors.New("none of the root GUIDs is a switch of this fabric, or an adapter on one")

// A policy is the options, in terms of a graph.
type policy struct {
	options  Options
	roots    []int32
	compute  map[int]bool // by LID: false for I/O nodes
	onlyThem bool         // hosts that are not listed as compute nodes are not
	priority map[int]int  // by LID: negative, to go before the LIDs not listed
}

func readPolicy(f *fabric.Fabric, g *graph.Graph, opts Options) policy {
	pol := policy{options: opts, compute: map[int]bool{}, priority: map[int]int{}}
	lidOf := func(guid iba.GUID) int {
		if ref := f.ByPortGUID(guid); ref.Valid() {
			return int(f.Port(ref).LID)
		}
		return 0
	}
	for _, guid := range opts.ComputeNodes {
		if lid := lidOf(guid); lid != 0 {
			pol.compute[lid], pol.priority[lid], pol.onlyThem = true, -1, true
		}
	}
	for _, guid := range opts.IONodes {
		pol.compute[lidOf(guid)] = false
	}
	for i, guid := range slices.Backward(opts.Order) {
		pol.priority[lidOf(guid)] = i - len(opts.Order) - 1
	}
	if opts.Ranking != FromRoots {
		return pol
	}
	for _, guid := range opts.Roots {
		node := cmp.Or(f.ByNodeGUID(guid), f.ByPortGUID(guid).Node)
		if s := g.Number[node]; s != none {
			pol.roots = append(pol.roots, s)
			continue
		}
		for _, port := range f.Nodes[node].Ports {
			if s := g.Number[port.Peer.Node]; s != none {
				pol.roots = append(pol.roots, s)
			}
		}
	}
	return pol
}

// computeNodes counts the hosts on each switch that make it a leaf.
func (pol *policy) computeNodes(g *graph.Graph, targets directory) []int32 {
	nodes := make([]int32, g.Size())
	for lid, t := range targets {
		if is, listed := pol.compute[lid]; t.isHost() && t.offset == 0 && (is || !listed && !pol.onlyThem) {
			nodes[t.sw]++
		}
	}
	return nodes
}

// surveys ranks the switches as the policy asks, in one way or two.
func (pol *policy) surveys(g *graph.Graph, targets directory) []survey {
	nodes := pol.computeNodes(g, targets)
	v := newSurvey(g, nodes)
	// Of equally central switches the best connected goes first, to be the one that is lifted.
	order, links := sequence(g.Size()), g.Degrees()
	slices.SortStableFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(v.remoteness[a], v.remoteness[b]), cmp.Compare(links[b], links[a]))
	})
	switch {
	case len(pol.roots) > 0:
		v.remoteness = hopsFrom(g, pol.roots)
	case pol.options.Ranking == FromLeaves:
		v.remoteness = hopsFrom(g, slices.DeleteFunc(sequence(g.Size()), func(s int32) bool { return nodes[s] == 0 }))
		for s := range v.remoteness {
			v.remoteness[s] *= -1
		}
	}
	id := func(s int32) uint64 {
		if id, ok := pol.options.IDs[g.Switches[s].GUID]; ok {
			return id
		}
		return math.MaxUint64
	}
	slices.SortStableFunc(order, func(a, b int32) int {
		if v.remoteness[a] != v.remoteness[b] {
			return cmp.Compare(v.remoteness[a], v.remoteness[b])
		}
		return cmp.Compare(id(a), id(b))
	})
	v.order = order
	if len(pol.roots) == 0 && pol.options.Ranking != FromLeaves {
		if raised, differs := v.byHeight(g, nodes); differs {
			return []survey{v, raised}
		}
	}
	return []survey{v}
}

// hopsFrom returns each switch's distance from the nearest origin.
func hopsFrom(g *graph.Graph, origins []int32) []float64 {
	hops := filled(g.Size(), math.Inf(1))
	for s, distance := range g.Distances(nil, origins...) {
		if distance != graph.Far {
			hops[s] = float64(distance)
		}
	}
	return hops
}
