package named

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A tree spans the switches: it holds each one's link toward the root, or none.
type tree []int32

// spanningTree is rooted at the given switch, if that is there, and otherwise
// at the first leaf: from a leaf, the tree's turns suit a fat tree's routes. Each
// switch takes the last of its links that lead nearer, so that on a mesh they
// suit dimension order too.
func (g *graph) spanningTree(root iba.GUID) tree {
	t := tree(slices.Repeat([]int32{none}, len(g.switches)))
	spanned := make([]bool, len(g.switches))
	span := func(root int32) {
		if root == none || spanned[root] {
			return
		}
		distance := g.distancesTo(root)
		for i, l := range g.links {
			if distance[l.to] != far && distance[l.to]+l.length == distance[l.from] {
				t[l.from], spanned[l.from] = int32(i), true
			}
		}
		spanned[root] = true
	}
	span(g.number[g.f.ByNodeGUID(root)])
	span(int32(slices.Index(g.leaves(), true)))
	for s := range g.switches {
		span(int32(s))
	}
	return t
}

// crossroads returns the few switches that most entries lead to. A tree rooted
// there takes turns that the routes take anyway.
func (g *graph) crossroads(tables *fabric.Routes) (guids []iba.GUID) {
	const few = 4
	entries := make([]int, len(g.switches))
	for _, d := range g.destinations() {
		for s := range g.switches {
			if link := g.linkFor(tables, int32(s), d.lid); link != none {
				entries[g.links[link].to]++
			}
		}
	}
	for range min(few, len(entries)) {
		s := slices.Index(entries, slices.Max(entries))
		guids, entries[s] = append(guids, g.switches[s].guid), -1
	}
	return guids
}

// toward returns the same tree with dest as the root of its part.
func (t tree) toward(g *graph, dest int32) tree {
	turned := slices.Clone(t)
	turned[dest] = none
	for up := t[dest]; up != none; up = t[g.links[up].to] {
		turned[g.links[up].to] = g.links[up].back
	}
	return turned
}

// ports returns the tree as Plan.Tree does.
func (t tree) ports(g *graph) []uint8 {
	ports := make([]uint8, len(g.number))
	for s, up := range t {
		if up != none {
			ports[g.switches[s].node] = g.links[up].port
		}
	}
	return ports
}
