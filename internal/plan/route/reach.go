package route

import "github.com/heddle-fabric/heddle/internal/parallel"

// A reach says which links begin a shortest permitted route to which switches.
// Switches are named by depth and taken 64 to a word: bit d%64 of
// reach[d/64][i] is set if hierarchy.links[i] leads toward topDown[d].
// Whichever of those links each switch picks, no route climbs after descending.
type reach [][]uint64

func newReach(h *hierarchy) reach {
	n := len(h.topDown)
	r := make(reach, (n+63)/64)
	parallel.Jobs(len(r), func() func(int) {
		return func(word int) { r[word] = reachWord(h, h.topDown[word*64:min(word*64+64, n)]) }
	})
	return r
}

func (r reach) leads(link, depth int32) bool { return r[depth>>6][link]>>(depth&63)&1 != 0 }

// A wavefront holds, for one switch, sets of goals: those that it reaches by
// descending only, and by any permitted route.
type wavefront struct{ down, any uint64 }

func reachWord(h *hierarchy, goals []int32) []uint64 {
	n := len(h.topDown)
	leads := make([]uint64, len(h.links))
	seen, front, next := make([]wavefront, n), make([]wavefront, n), make([]wavefront, n)
	downIsShortest := make([]uint64, n)
	for i, s := range goals {
		seen[s] = wavefront{1 << i, 1 << i}
		front[s] = seen[s]
	}
	all := uint64(1)<<len(goals) - 1
	for moving := true; moving; front, next = next, front {
		moving = false
		for s := range int32(n) {
			var up, down uint64
			if missing := all &^ seen[s].any; missing != 0 {
				for i := h.start[s]; i < h.middle[s]; i++ {
					found := front[h.links[i].to].any & missing
					leads[i] |= found
					up |= found
				}
			}
			for i, missing := h.middle[s], ^seen[s].down; i < h.start[s+1]; i++ {
				found := front[h.links[i].to].down & missing
				leads[i] |= found
				down |= found
			}
			downIsShortest[s] |= down &^ seen[s].any
			next[s] = wavefront{down, (up | down) &^ seen[s].any}
			seen[s] = wavefront{seen[s].down | down, seen[s].any | up | down}
			moving = moving || up|down != 0
		}
	}
	// A switch that may be sent a packet from above has to pass it down.
	mustDescend := make([]uint64, n)
	for _, s := range h.topDown {
		for i := h.start[s]; i < h.middle[s]; i++ {
			leads[i] &^= mustDescend[s]
		}
		for i := h.middle[s]; i < h.start[s+1]; i++ {
			leads[i] &= mustDescend[s] | downIsShortest[s]
			mustDescend[h.links[i].to] |= leads[i]
		}
	}
	return leads
}

// choices lists the ports of one switch that lead toward another. Switches of
// similar depth mostly share a list, so walking them in order rarely rebuilds it.
type choices struct {
	reach      reach
	start, end int32 // the switch's links
	word       int32
	differs    uint64 // the goals in word whose list is not that of the goal before
	last       int32
	links      []int32
}

func (c *choices) reset(h *hierarchy, s int32) {
	c.start, c.end, c.word = h.start[s], h.start[s+1], none
}

// toward returns indices into hierarchy.links. Depths must not decrease between resets.
func (c *choices) toward(depth int32) []int32 {
	words, bit := c.reach[depth>>6][c.start:c.end], depth&63
	if c.word == depth>>6 {
		if c.differs>>(c.last&63)>>1&(1<<(depth-c.last)-1) == 0 {
			return c.links
		}
	} else {
		c.word, c.differs = depth>>6, 0
		for _, w := range words {
			c.differs |= w ^ w<<1
		}
	}
	links, n := c.links[:cap(c.links)], 0
	for i, w := range words {
		links[n] = c.start + int32(i)
		n += int(w >> bit & 1)
	}
	c.links, c.last = links[:n], depth
	return c.links
}
