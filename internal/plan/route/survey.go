package route

import (
	"math"
	"math/bits"
	"sync"

	"github.com/heddle-fabric/heddle/internal/parallel"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// A survey says how central each switch is. In a tree the levels follow from
// that, whatever is missing and wherever storage or aggregation nodes hang.
type survey struct {
	remoteness []float64 // the root mean square of the distances to all hosts
	order      []int32   // the switches, the most central first; nil if there are no levels
	pairHops   float64   // the links crossed by all host pairs on shortest paths
}

// flatSurvey is that of a fabric with no levels.
func flatSurvey(switches int) survey { return survey{remoteness: make([]float64, switches)} }

// newSurvey searches breadth first from the switches with hosts, 64 at a time.
func newSurvey(g *graph.Graph, hosts []int32) survey {
	n := g.Size()
	var origins []int32
	total := 0.0
	for s, h := range hosts {
		if h > 0 {
			origins, total = append(origins, int32(s)), total+float64(h)
		}
	}
	var mu sync.Mutex
	squares, pairHops := make([]int64, n), int64(0)
	parallel.Jobs((len(origins)+63)/64, func() func(int) {
		return func(batch int) {
			sum, sumSquares := distancesFrom(g, hosts, origins[batch*64:min(batch*64+64, len(origins))])
			mu.Lock()
			defer mu.Unlock()
			for s := range n {
				squares[s] += sumSquares[s]
				pairHops += sum[s] * int64(hosts[s])
			}
		}
	})
	result := survey{remoteness: make([]float64, n), pairHops: float64(pairHops)}
	for s := range n {
		result.remoteness[s] = math.Sqrt(float64(squares[s]) / max(total, 1))
	}
	return result
}

// distancesFrom sums each switch's distances to the hosts on up to 64 origins, and their squares.
func distancesFrom(g *graph.Graph, hosts, origins []int32) (sum, squares []int64) {
	n := g.Size()
	sum, squares = make([]int64, n), make([]int64, n)
	seen, front, next := make([]uint64, n), make([]uint64, n), make([]uint64, n)
	var hostBits [8]uint64 // the origins whose host count has each bit set
	for i, s := range origins {
		seen[s], front[s] = 1<<i, 1<<i
		for b := range hostBits {
			hostBits[b] |= uint64(hosts[s]>>b&1) << i
		}
	}
	for distance, moving := int64(1), true; moving; distance++ {
		for s, reached := range front {
			if reached == 0 {
				continue
			}
			for _, c := range g.Ports(int32(s)) {
				if c.To != none {
					next[c.To] |= reached
				}
			}
		}
		moving = false
		for s := range n {
			front[s], next[s] = next[s]&^seen[s], 0
			if front[s] == 0 {
				continue
			}
			seen[s], moving = seen[s]|front[s], true
			for b, mask := range hostBits {
				reached := int64(bits.OnesCount64(front[s]&mask)) << b
				sum[s] += reached * distance
				squares[s] += reached * distance * distance
			}
		}
	}
	return sum, squares
}

// levelAbove reports whether a is a whole level more central than b, rather
// than a switch of the same level with other cables missing.
func (v survey) levelAbove(a, b int32) bool { return v.remoteness[a] < v.remoteness[b]-0.15 }
