package named

import (
	"iter"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// peakLoad is the load of the busiest link under some tables, as a loom counts it.
func peakLoad(g *steering, tables *fabric.Routes) float32 {
	w := newLoom(g)
	for _, d := range g.destinations() {
		w.carryOld(d, tables, +1)
	}
	return slices.Max(w.load)
}

// relieve moves entries off the links whose load is above limit, and reports
// whether none is left. A few links of an irregular fabric lie on the only
// shortest path of so many pairs that nothing but a detour unloads them.
func relieve(w *loom, limit float32) bool {
	hosts := slices.DeleteFunc(w.destinations(), func(d destination) bool { return d.port == 0 })
	for _, hot := range slices.Concat(w.links...) {
		// shed diverts what takes a link toward d, there or else on the way there.
		var shed func(link int32, d destination)
		shed = func(link int32, d destination) {
			s := w.From(link)
			if w.load[hot] <= limit || w.linkFor(w.tables, s, d.lid) != link || divert(w, s, d, limit) {
				return
			}
			for _, out := range w.links[s] {
				shed(w.back(out), d)
			}
		}
		for _, d := range hosts {
			shed(hot, d)
		}
		if w.load[hot] > limit {
			return false
		}
	}
	return true
}

// divert gives s another exit for d, if one starts a path that is at most one
// hop longer and has room below limit.
func divert(w *loom, s int32, d destination, limit float32) (moved bool) {
	w.carryOld(d, w.tables, 0) // only to learn the paths, and how many hosts take each
	old := w.paths[s]
	if old.hosts == 0 {
		return false
	}
	carry := func(first int32, hosts int32) {
		for link := range pathFrom(w, first) {
			w.load[link] += float32(float32(hosts) * w.toll[link]) // rounded, as in carry
		}
	}
	carry(old.link, -old.hosts)
	best, shortest, least := old.link, int32(far), float32(0)
	for _, first := range w.links[s] {
		if first == old.link || !w.keep(w.to(first), w.tables) {
			continue
		}
		length, cost := w.paths[w.to(first)].length+w.length[first], float32(0)
		usable := length <= old.length+1
		for link := range pathFrom(w, first) {
			usable = usable && w.to(link) != s && w.load[link]+float32(float32(old.hosts)*w.toll[link]) <= limit
			cost += w.load[link]
		}
		if usable && (length < shortest || length == shortest && cost < least) {
			best, shortest, least = first, length, cost
		}
	}
	carry(best, old.hosts)
	w.tables.LFT[w.Switches[s].Node][d.lid] = w.Port(s, best)
	return best != old.link
}

// pathFrom yields a link, and those that the current paths take after it.
func pathFrom(w *loom, link int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for at := link; yield(at) && w.to(at) != w.dest.sw; {
			at = w.paths[w.to(at)].link
		}
	}
}
