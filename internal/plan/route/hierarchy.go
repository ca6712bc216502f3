package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// A hierarchy puts the switches in one order, from the top down. A route may
// climb and then descend, but never climb again: a cycle of routes would have
// to do so at its lowest switch, so there is no credit loop. Every switch but
// the top of its island has a link up, so every pair has such a route.
type hierarchy struct {
	topDown []int32
	depth   []int32 // each switch's place in topDown
	links   []link  // by switch; the links up, then the links down, each by depth
	start   []int32 // a switch's first link
	middle  []int32 // a switch's first link down
}

// A link is a channel that is connected.
type link struct{ to, channel int32 }

// newHierarchy follows the wanted order, except that a switch waits until one
// of its neighbours is placed. On a fat tree that lifts one leaf above most of
// the spines, which then reach each other through it at no cost to the hosts.
// All that wait for a lifted switch follow it at once. If some came below their
// own spines, as a director's line chips would, it could not send through them.
func newHierarchy(g *graph.Graph, wanted []int32) *hierarchy {
	n := g.Size()
	h := &hierarchy{topDown: make([]int32, 0, n), depth: make([]int32, n)}
	attached, started := make([]bool, n), make([]bool, n)
	waitingAt := filled[int32](n, none)
	var ready, lifted []int32 // places in wanted; those in ready ascend
	for i, s := range wanted {
		if started[g.Island[s]] && !attached[s] {
			waitingAt[s] = int32(i)
			continue
		}
		started[g.Island[s]] = true
		for ready = append(ready, int32(i)); len(ready)+len(lifted) > 0; {
			queue := &lifted
			if len(lifted) == 0 {
				queue = &ready
			}
			here := (*queue)[0]
			s, *queue = wanted[here], (*queue)[1:]
			h.depth[s], h.topDown = int32(len(h.topDown)), append(h.topDown, s)
			earlier := len(lifted)
			for _, c := range g.Ports(s) {
				if c.To == none || attached[c.To] {
					continue
				}
				attached[c.To] = true
				if place := waitingAt[c.To]; place > here {
					at, _ := slices.BinarySearch(ready, place)
					ready = slices.Insert(ready, at, place)
				} else if place != none {
					lifted = append(lifted, place)
				}
			}
			slices.Sort(lifted[earlier:])
		}
	}
	h.listLinks(g)
	return h
}

func (h *hierarchy) listLinks(g *graph.Graph) {
	n := g.Size()
	h.start, h.middle = make([]int32, n+1), make([]int32, n)
	for s, links := range g.Degrees() {
		h.start[s+1] = h.start[s] + links
	}
	h.links = make([]link, h.start[n])
	next := slices.Clone(h.start)
	for _, s := range h.topDown {
		h.middle[s] = next[s]
		for _, c := range g.Ports(s) {
			if c.To != none {
				h.links[next[c.To]] = link{s, c.Back}
				next[c.To]++
			}
		}
	}
}

func (h *hierarchy) neighbours(s int32) []link { return h.links[h.start[s]:h.start[s+1]] }
func (h *hierarchy) above(s int32) []link      { return h.links[h.start[s]:h.middle[s]] }
func (h *hierarchy) below(s int32) []link      { return h.links[h.middle[s]:h.start[s+1]] }

// climbs reports whether a hop from s to next, which may be none, goes up.
func (h *hierarchy) climbs(s, next int32) bool { return next != none && h.depth[next] < h.depth[s] }

// refit returns the hierarchy for a changed graph, with new switches at the bottom.
func (h *hierarchy) refit(g *graph.Graph, levels []int32) *hierarchy {
	all, known := sequence(g.Size()), len(h.topDown)
	next := newHierarchy(g, slices.Concat(h.topDown, all[known:]))
	// A tree that needs another leaf lifted starts again from its levels: with
	// two leaves above one spine, neither could send through it to the other.
	if levels != nil && !slices.Equal(next.topDown[:known], h.topDown) {
		return newHierarchy(g, slices.Concat(levels, all[len(levels):]))
	}
	return next
}
