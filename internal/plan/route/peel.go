package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// peel orders a fabric that has no levels. Every pair of links that lead up from
// a switch is a turn that no route may take, so it builds the order from the
// bottom, always taking the switch with the fewest links left. Ties go to a
// neighbour of the latest, which keeps what remains in one compact piece: a
// torus is peeled line by line. Different variants break other ties differently.
func peel(g *graph.Graph, variant int) []int32 {
	n := g.Size()
	const tieBits, recentBits = 24, 20
	links, recent := g.Degrees(), make([]uint64, n)
	key := func(s int32) uint64 {
		scrambled := (uint64(s) + 1) * (2*uint64(variant) + 1) * 0x9e3779b97f4a7c15 >> (64 - tieBits)
		return (uint64(links[s])<<recentBits|(uint64(n)-recent[s]))<<tieBits | scrambled
	}
	const taken = ^uint64(0)
	keys, order := make([]uint64, n), make([]int32, n)
	for s := range int32(n) {
		keys[s] = key(s)
	}
	for step := 1; step <= n; step++ {
		s := int32(slices.Index(keys, slices.Min(keys)))
		order[n-step], keys[s] = s, taken
		for _, c := range g.Ports(s) {
			if c.To != none && keys[c.To] != taken {
				links[c.To]--
				recent[c.To] = uint64(step)
				keys[c.To] = key(c.To)
			}
		}
	}
	return order
}
