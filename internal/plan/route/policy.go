package route

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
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

func (p *Plan) readPolicy(opts Options) policy {
	f := p.fabric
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
		if s := p.number[node]; s != none {
			pol.roots = append(pol.roots, s)
			continue
		}
		for _, port := range f.Nodes[node].Ports {
			if s := p.number[port.Peer.Node]; s != none {
				pol.roots = append(pol.roots, s)
			}
		}
	}
	return pol
}

// computeNodes counts the hosts on each switch that make it a leaf.
func (p *Plan) computeNodes() []int32 {
	if len(p.policy.compute) == 0 {
		return p.hosts
	}
	nodes := make([]int32, p.size())
	for lid, t := range p.targets {
		if is, listed := p.policy.compute[lid]; t.isHost() && t.offset == 0 && (is || !listed && !p.policy.onlyThem) {
			nodes[t.sw]++
		}
	}
	return nodes
}

// surveys ranks the switches as the policy asks, in one way or two.
func (p *Plan) surveys() []survey {
	nodes := p.computeNodes()
	v := newSurvey(p.graph, nodes)
	// Of equally central switches the best connected goes first, to be the one that is lifted.
	order, links := sequence(p.size()), p.degrees()
	slices.SortStableFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(v.remoteness[a], v.remoteness[b]), cmp.Compare(links[b], links[a]))
	})
	switch {
	case len(p.policy.roots) > 0:
		v.remoteness = p.hopsFrom(p.policy.roots)
	case p.policy.options.Ranking == FromLeaves:
		v.remoteness = p.hopsFrom(slices.DeleteFunc(sequence(p.size()), func(s int32) bool { return nodes[s] == 0 }))
		for s := range v.remoteness {
			v.remoteness[s] *= -1
		}
	}
	id := func(s int32) uint64 {
		if id, ok := p.policy.options.IDs[p.switches[s].guid]; ok {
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
	if len(p.policy.roots) == 0 && p.policy.options.Ranking != FromLeaves {
		if raised, differs := v.byHeight(p.graph, nodes); differs {
			return []survey{v, raised}
		}
	}
	return []survey{v}
}

// hopsFrom returns each switch's distance from the nearest origin.
func (g *graph) hopsFrom(origins []int32) []float64 {
	hops := filled(g.size(), math.Inf(1))
	for _, s := range origins {
		hops[s] = 0
	}
	for queue := slices.Clone(origins); len(queue) > 0; queue = queue[1:] {
		for _, c := range g.ports(queue[0]) {
			if c.to != none && math.IsInf(hops[c.to], 1) {
				hops[c.to], queue = hops[queue[0]]+1, append(queue, c.to)
			}
		}
	}
	return hops
}
