package verify

import "slices"

// levels numbers the vertices of a graph so that the number rises along every
// edge. Where that is impossible it returns one cycle instead. following
// appends a vertex's successors to a list.
func levels(vertices int, following func(vertex int32, list []int32) []int32) (level, cycle []int32) {
	const unseen, onPath = 0, 1 // finished vertices are negative
	type visit struct {
		vertex      int32
		first, next int // the vertex's successors are edges[first:], and edges[next] is due
	}
	level = make([]int32, vertices)
	var path []visit
	var edges []int32
	enter := func(vertex int32) {
		level[vertex], path = onPath, append(path, visit{vertex, len(edges), len(edges)})
		edges = following(vertex, edges)
	}
	for root := range int32(vertices) {
		if level[root] == unseen {
			enter(root)
		}
		for len(path) > 0 {
			at := &path[len(path)-1]
			for at.next < len(edges) && level[edges[at.next]] < 0 {
				at.next++
			}
			switch {
			case at.next == len(edges):
				lowest := int32(0)
				for _, successor := range edges[at.first:] {
					lowest = min(lowest, level[successor])
				}
				level[at.vertex], edges, path = lowest-1, edges[:at.first], path[:len(path)-1]
			case level[edges[at.next]] == unseen:
				enter(edges[at.next])
			default:
				return nil, shortestCycle(edges[at.next], following)
			}
		}
	}
	return level, nil
}

// shortestCycle returns a shortest cycle through start, which must lie on one.
func shortestCycle(start int32, following func(int32, []int32) []int32) (cycle []int32) {
	before := map[int32]int32{}
	for queue := []int32{start}; ; queue = queue[1:] {
		for _, successor := range following(queue[0], nil) {
			if successor == start {
				for at := queue[0]; at != start; at = before[at] {
					cycle = append(cycle, at)
				}
				cycle = append(cycle, start)
				slices.Reverse(cycle)
				return cycle
			}
			if _, seen := before[successor]; !seen {
				before[successor], queue = queue[0], append(queue, successor)
			}
		}
	}
}
