package route

import (
	"cmp"
	"slices"
)

// heights counts, for each switch, the levels between it and the leaves. A
// switch that joins nothing, such as an empty leaf, stays at 0.
func (g *graph) heights(hosts []int32) []int32 {
	height, placed := make([]int32, g.size()), make([]bool, g.size())
	var level []int32
	for s := range int32(g.size()) {
		if g.isLeaf(s, hosts) {
			level, placed[s] = append(level, s), true
		}
	}
	for h := int32(1); len(level) > 0; h++ {
		var next []int32
		for _, s := range level {
			for _, c := range g.ports(s) {
				if c.to != none && !placed[c.to] {
					next, placed[c.to], height[c.to] = append(next, c.to), true, h
				}
			}
		}
		level = slices.DeleteFunc(next, func(s int32) bool {
			useless := !g.joinsSubtrees(s, height)
			if useless {
				height[s] = 0
			}
			return useless
		})
	}
	return height
}

// isLeaf tells a switch with hosts from a spine with storage, which has several neighbours with many more.
func (g *graph) isLeaf(s int32, hosts []int32) bool {
	return hosts[s] > 0 && len(g.peers(s, func(peer int32) bool { return hosts[peer] >= 2*hosts[s] })) <= 2
}

// joinsSubtrees reports whether two switches below s have nothing in common below them.
func (g *graph) joinsSubtrees(s int32, height []int32) bool {
	below := func(s int32) []int32 { return g.peers(s, func(peer int32) bool { return height[peer] == height[s]-1 }) }
	children := below(s)
	first := below(children[0])
	return slices.ContainsFunc(children[1:], func(child int32) bool {
		return !slices.ContainsFunc(below(child), func(peer int32) bool { return slices.Contains(first, peer) })
	})
}

// peers lists the neighbours of s that pass a test, each once.
func (g *graph) peers(s int32, wanted func(peer int32) bool) (list []int32) {
	for _, c := range g.ports(s) {
		if c.to != none && wanted(c.to) {
			list = append(list, c.to)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// byHeight returns a survey that puts every spine above its leaves, unless v
// does so already. Where clusters are joined by a few cables, the spines that
// have none are farther from the other cluster than the leaves are, and by
// distance alone would lie below them and carry nothing.
func (v survey) byHeight(g *graph, hosts []int32) (raised survey, differs bool) {
	height := g.heights(hosts)
	step := slices.Max(append(v.remoteness[:g.size():g.size()], 0)) + 1
	raised = v
	raised.remoteness = slices.Clone(v.remoteness)
	for s := range int32(g.size()) {
		raised.remoteness[s] -= step * float64(height[s])
		for _, c := range g.ports(s) {
			differs = differs || c.to != none && height[c.to] < height[s] && !v.levelAbove(s, c.to)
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

func newAncestry(g *graph, v survey, summits []int32) ancestry {
	a := ancestry{number: filled[int32](g.size(), none), words: (len(summits) + 63) / 64}
	a.sets = make([]uint64, g.size()*a.words)
	for i, s := range summits {
		a.number[s] = int32(i)
		a.of(s)[i/64] |= 1 << (i % 64)
	}
	for _, s := range v.order {
		set := a.of(s)
		for _, c := range g.ports(s) {
			if c.to != none && v.levelAbove(c.to, s) {
				for i, word := range a.of(c.to) {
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
