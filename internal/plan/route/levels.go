package route

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// heights counts, for each switch, the levels between it and the leaves. A
// switch that joins nothing, such as an empty leaf, stays at 0.
func heights(g *graph.Graph, hosts []int32) []int32 {
	height, placed := make([]int32, g.Size()), make([]bool, g.Size())
	var level []int32
	for s := range int32(g.Size()) {
		if isLeaf(g, s, hosts) {
			level, placed[s] = append(level, s), true
		}
	}
	for h := int32(1); len(level) > 0; h++ {
		var next []int32
		for _, s := range level {
			for _, c := range g.Ports(s) {
				if c.To != none && !placed[c.To] {
					next, placed[c.To], height[c.To] = append(next, c.To), true, h
				}
			}
		}
		level = slices.DeleteFunc(next, func(s int32) bool {
			useless := !joinsSubtrees(g, s, height)
			if useless {
				height[s] = 0
			}
			return useless
		})
	}
	return height
}

// isLeaf tells a switch with hosts from a spine with storage, which has several neighbours with many more.
func isLeaf(g *graph.Graph, s int32, hosts []int32) bool {
	return hosts[s] > 0 && len(peers(g, s, func(peer int32) bool { return hosts[peer] >= 2*hosts[s] })) <= 2
}

// joinsSubtrees reports whether two switches below s have nothing in common below them.
func joinsSubtrees(g *graph.Graph, s int32, height []int32) bool {
	below := func(s int32) []int32 {
		return peers(g, s, func(peer int32) bool { return height[peer] == height[s]-1 })
	}
	children := below(s)
	first := below(children[0])
	return slices.ContainsFunc(children[1:], func(child int32) bool {
		return !slices.ContainsFunc(below(child), func(peer int32) bool { return slices.Contains(first, peer) })
	})
}

// peers lists the neighbours of s that pass a test, each once.
func peers(g *graph.Graph, s int32, wanted func(peer int32) bool) (list []int32) {
	for _, c := range g.Ports(s) {
		if c.To != none && wanted(c.To) {
			list = append(list, c.To)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// byHeight returns a survey that puts every spine above its leaves, unless v
// does so already. Where clusters are joined by a few cables, the spines that
// have none are farther from the other cluster than the leaves are, and by
// distance alone would lie below them and carry nothing.
func (v survey) byHeight(g *graph.Graph, hosts []int32) (raised survey, differs bool) {
	height := heights(g, hosts)
	step := slices.Max(append(v.remoteness[:g.Size():g.Size()], 0)) + 1
	raised = v
	raised.remoteness = slices.Clone(v.remoteness)
	for s := range int32(g.Size()) {
		raised.remoteness[s] -= step * float64(height[s])
		for _, c := range g.Ports(s) {
			differs = differs || c.To != none && height[c.To] < height[s] && !v.levelAbove(s, c.To)
		}
	}
	raised.order = slices.Clone(v.order)
	slices.SortStableFunc(raised.order, func(a, b int32) int { return cmp.Compare(height[b], height[a]) })
	return raised, differs
}

// An ancestry says which summits each switch reaches by climbing from level to level.
type ancestry struct {
	number []int32 // by switch: its place among the summits, or none
	words  int
	sets   []uint64 // by switch
}

func newAncestry(g *graph.Graph, v survey, summits []int32) ancestry {
	a := ancestry{number: filled[int32](g.Size(), none), words: (len(summits) + 63) / 64}
	a.sets = make([]uint64, g.Size()*a.words)
	for i, s := range summits {
		a.number[s] = int32(i)
		a.of(s)[i/64] |= 1 << (i % 64)
	}
	for _, s := range v.order {
		set := a.of(s)
		for _, c := range g.Ports(s) {
			if c.To != none && v.levelAbove(c.To, s) {
				for i, word := range a.of(c.To) {
					set[i] |= word
				}
			}
		}
	}
	return a
}

func (a *ancestry) of(s int32) []uint64 { return a.sets[int(s)*a.words:][:a.words] }

func (a *ancestry) reaches(s, summit int32) bool {
	i := a.number[summit]
	return i != none && a.sets[int(s)*a.words+int(i/64)]>>(i%64)&1 != 0
}
