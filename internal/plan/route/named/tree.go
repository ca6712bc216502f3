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
func (g *steering) spanningTree(root iba.GUID) tree {
	t := tree(slices.Repeat([]int32{none}, g.Size()))
	spanned := make([]bool, g.Size())
	span := func(root int32) {
		if root == none || spanned[root] {
			return
		}
		distance := g.Distances(g.length, root)
		for s, links := range g.links {
			for _, link := range links {
				if beyond := distance[g.to(link)]; beyond != far && beyond+g.length[link] == distance[s] {
					t[s], spanned[s] = link, true
				}
			}
		}
		spanned[root] = true
	}
	span(g.Number[g.f.ByNodeGUID(root)])
	span(int32(slices.Index(g.leaves(), true)))
	for s := range g.Switches {
		span(int32(s))
	}
	return t
}

// crossroads returns the few switches that most entries lead to. A tree rooted
// there takes turns that the routes take anyway.
func (g *steering) crossroads(tables *fabric.Routes) (guids []iba.GUID) {
	const few = 4
	entries := make([]int, g.Size())
	for _, d := range g.destinations() {
		for s := range g.Switches {
			if link := g.linkFor(tables, int32(s), d.lid); link != none {
				entries[g.to(link)]++
			}
		}
	}
	for range min(few, len(entries)) {
		s := slices.Index(entries, slices.Max(entries))
		guids, entries[s] = append(guids, g.Switches[s].GUID), -1
	}
	return guids
}

// toward returns the same tree with dest as the root of its part.
func (t tree) toward(g *steering, dest int32) tree {
	turned := slices.Clone(t)
	turned[dest] = none
	for up := t[dest]; up != none; up = t[g.to(up)] {
		turned[g.to(up)] = g.back(up)
	}
	return turned
}

// ports returns the tree as Plan.Tree does.
func (t tree) ports(g *steering) []uint8 {
	ports := make([]uint8, len(g.Number))
	for s, up := range t {
		if up != none {
			ports[g.Switches[s].Node] = g.Port(int32(s), up)
		}
	}
	return ports
}
