package named

import (
	"cmp"
	"slices"
)

// comb returns the multicast tree of a torus, or nil: one ring of the first
// dimension, the rings of the second that cross it, and the rings of the third
// that cross those. Its root is as central as the damage allows.
func (r *rings) comb() (best tree) {
	roots := make([]int32, r.Size())
	for s := range roots {
		roots[s] = int32(s)
	}
	offCentre := func(s int32) (sum int) {
		for dim, at := range r.cellOf[s] {
			sum += max(at-r.radix[dim]/2, r.radix[dim]/2-at)
		}
		return sum
	}
	slices.SortStableFunc(roots, func(a, b int32) int { return cmp.Compare(offCentre(a), offCentre(b)) })
	most := 0
	for i := 0; i < len(roots) && most < len(roots); i++ {
		if t, spanned := r.combFrom(roots[i]); len(spanned) > most && r.hangRest(t, spanned) {
			best, most = t, len(spanned)
		}
	}
	return best
}

// combFrom leaves out a ring of the last dimension that lacks a switch. Routes
// enter that ring by a turn against dimension order, and multicast along it
// would carry the dependency on to the root and round again.
func (r *rings) combFrom(root int32) (t tree, spanned []int32) {
	t, spanned = slices.Repeat([]int32{none}, r.Size()), []int32{root}
	for dim, radix := range r.radix {
		isLast := !slices.ContainsFunc(r.radix[dim+1:], func(radix int) bool { return radix > 1 })
		for _, s := range spanned {
			up, down := r.way(s, dim, +1).reach, r.way(s, dim, -1).reach
			if up+down >= radix { // whole, so the tree must not cross the dateline
				down = r.cellOf[s][dim]
				up = radix - 1 - down
			} else if isLast && up+down < radix-1 && len(spanned) > 1 {
				continue
			}
			spanned = r.spanRun(t, spanned, s, dim, +1, up)
			spanned = r.spanRun(t, spanned, s, dim, -1, down)
		}
	}
	return t, spanned
}

func (r *rings) spanRun(t tree, spanned []int32, s int32, dim, step, length int) []int32 {
	for range length {
		c := r.Channels[r.way(s, dim, step).links[0]]
		s, t[c.To], spanned = c.To, c.Back, append(spanned, c.To)
	}
	return spanned
}

// hangRest makes each switch that is not spanned a tip of the tree, from across its ring.
func (r *rings) hangRest(t tree, spanned []int32) bool {
	inComb := make([]bool, len(t))
	for _, s := range spanned {
		inComb[s] = true
	}
	for s := range int32(len(t)) {
		for dim := 0; dim < len(r.radix) && !inComb[s] && t[s] == none; dim++ {
			for _, way := range r.ways[s][dim] {
				if len(way.links) > 0 && inComb[r.to(way.links[0])] {
					t[s] = way.links[0]
				}
			}
		}
		if !inComb[s] && t[s] == none {
			return false
		}
	}
	return true
}
