package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

const (
	// A rail past either size has only its phases routed. It is so much of the
	// fabric that the routes for all pairs suit the rest of its traffic.
	mostRanks, mostBundles = 4096, 1 << 20
	// A small rail is routed again up to mostPasses times, within so many bundles.
	mostPasses, passBundles = 3, 20_000
)

// Route returns p with the routes toward the ranks fitted to the traffic, given
// what others use. No other LID's entry moves, and no route becomes longer.
func (t Traffic) Route(p *Plan, others []Usage) (*Plan, Change) {
	w := newTailor(p, t.present(p), others)
	if w == nil {
		return p, Change{origin: p.origin}
	}
	packed := w.isPacked()
	if packed && w.spread != nil {
		// The routes for all pairs often suit blocks of hosts, or nearly. They are then as good
		// at shifts as any that are found here, and keeping them saves most of the time and writes.
		light := newTailor(p, w.Traffic, others)
		for rank := range light.ranks {
			light.routeFlows(rank)
			light.finish()
		}
		if w.use.hasRoomFor(w.Measure(light.paths.Plan)) || light.unclog(others) {
			return light.paths.publish(), light.change
		}
	}
	if packed {
		w.leaveRoom(others)
	}
	for rank := range w.ranks {
		w.route(rank, w.paths.bestExit)
	}
	w.revise()
	return w.paths.publish(), w.change
}

// unclog is for ranks whose flows have been routed. It moves only the bundles that
// cross an overfull link, and reports whether that was enough. It gives up on
// routes that suit fewer than half of the ranks.
func (w *tailor) unclog(others []Usage) bool {
	w.leaveRoom(others)
	for rank := range w.ranks {
		w.countBundles(rank, +1)
	}
	budget := len(w.Ranks) / 2
	for range mostPasses {
		budget -= w.reroute(budget, w.overfills, w.keepIfRoom)
		if w.use.fullest() <= tolerable {
			return true
		}
	}
	// For a large rail, new routes cost more in shifts and in time than the last few percent.
	return budget > 0 && len(w.sources)*len(w.Ranks) > passBundles && w.use.fullest() <= bearable
}

// keepIfRoom returns the exit that s has, unless the bundle would overfill a link of its route.
func (w *tailor) keepIfRoom(s int32) link {
	present := w.paths.at(s).exit
	for l := present; l.to != none; l = w.paths.at(l.to).exit {
		if w.use.links[l.channel].isOverfull(w.bundle.mean) {
			return w.paths.bestExit(s)
		}
	}
	return present
}

// revise routes ranks again, now that all the others are known: all those of a
// small rail, and of a large one some whose bundles cross a link that is overfull.
func (w *tailor) revise() {
	passes := min(passBundles/(len(w.sources)*len(w.Ranks)), mostPasses)
	budget := max(passes*len(w.Ranks), len(w.Ranks)/4)
	for range max(passes, 2) {
		w.use.strictness *= 8
		budget -= w.reroute(budget, func(rank int) bool { return passes > 0 || w.overfills(rank) }, w.paths.bestExit)
	}
}

// reroute routes up to most of the ranks again, and returns how many.
func (w *tailor) reroute(most int, picks func(rank int) bool, choose func(s int32) link) (n int) {
	for rank := range w.ranks {
		if n < most && picks(rank) {
			w.count(rank, -1)
			w.route(rank, choose)
			n++
		}
	}
	return n
}

func (w *tailor) overfills(rank int) bool {
	lid := int(w.Ranks[rank])
	for _, from := range w.spread {
		for c, next := w.paths.hop(from.sw, lid); next != none; c, next = w.paths.hop(next, lid) {
			if w.use.links[c].isOverfull(0) {
				return true
			}
		}
	}
	return false
}

// Mend is Route for traffic that has its routes already, except for the ranks whose LIDs are in a set.
func (t Traffic) Mend(p *Plan, others []Usage, moved LIDSet) (*Plan, Change) {
	w := newTailor(p, t.present(p), others)
	if w == nil {
		return p, Change{origin: p.origin}
	}
	for rank := range w.ranks {
		w.count(rank, +1)
	}
	w.reroute(len(t.Ranks), func(rank int) bool { return moved.Has(t.Ranks[rank]) }, w.paths.bestExit)
	return w.paths.publish(), w.change
}

// A tailor routes toward one rank after the other: first the flows of the
// phases, over the best of all paths, and then a bundle from each switch.
type tailor struct {
	Traffic
	paths  pathfinder
	use    *contention
	change Change

	sources []source
	spread  []source      // the sources, unless the rail is too large
	inbound [][]namedFlow // by rank
	phases  [][]int32     // flows, by phase and channel
	bundle  bundle        // that is being routed
	phase   []int32       // that it belongs to, or nil
}

// A source is a switch with ranks on it.
type source struct {
	sw    int32
	ranks []int
}

// A namedFlow is a flow of a phase, seen from its end.
type namedFlow struct{ phase, source int }

// newTailor returns nil for traffic that crosses no link between switches.
func newTailor(p *Plan, t Traffic, others []Usage) *tailor {
	w := &tailor{Traffic: t, change: Change{origin: p.origin}, inbound: make([][]namedFlow, len(t.Ranks))}
	sourceAt, fastest := map[int32]int{}, 1
	for rank := range w.ranks {
		at := p.targets[t.Ranks[rank]]
		if _, known := sourceAt[at.sw]; !known {
			sourceAt[at.sw], w.sources = len(w.sources), append(w.sources, source{sw: at.sw})
		}
		from := &w.sources[sourceAt[at.sw]]
		from.ranks = append(from.ranks, rank)
		fastest = max(fastest, p.fabric.Nodes[p.Switches[at.sw].Node].Ports[at.port].Mbps())
	}
	if len(w.sources) < 2 {
		return nil
	}
	if len(t.Ranks) <= mostRanks && len(t.Ranks)*len(w.sources) <= mostBundles {
		w.spread = w.sources
	}
	for phase, flows := range t.Phases {
		w.phases = append(w.phases, make([]int32, len(p.Channels)))
		for _, f := range flows {
			w.inbound[f.To] = append(w.inbound[f.To], namedFlow{phase, sourceAt[p.targets[t.Ranks[f.From]].sw]})
		}
	}
	w.use = newContention(p.Graph, len(t.Ranks), graph.Slowness(fastest), others)
	w.paths = pathfinder{draft: p.edit(), price: w.price, floor: w.use.floor, state: make([]pathState, p.Size())}
	w.paths.original, w.paths.scale = nil, 1/max(p.ideal.peak, p.lowerBound(), 1)
	return w
}

// ranks yields those that are present.
func (w *tailor) ranks(yield func(int) bool) {
	for rank, lid := range w.Ranks {
		if lid != 0 && !yield(rank) {
			return
		}
	}
}

// isPacked reports whether the ranks take up half of their switches. Scattered ones send little from each.
func (w *tailor) isPacked() bool {
	room := 0
	for _, from := range w.sources {
		room += int(w.paths.hosts[from.sw])
	}
	return room <= 2*len(w.Ranks)
}

// leaveRoom keeps links free for later jobs, which are likely to be packed as this one is.
func (w *tailor) leaveRoom(others []Usage) {
	p := w.paths.Plan
	idle := slices.Clone(p.hosts)
	for _, u := range others {
		for _, s := range u.switches {
			idle[s]--
		}
	}
	for _, from := range w.sources {
		w.use.keepFree(p.Graph, p.neighbours(from.sw), idle[from.sw]-int32(len(from.ranks)))
	}
}

// route routes all that is sent to a rank. Each switch on a bundle's way takes the exit that choose gives it.
func (w *tailor) route(rank int, choose func(s int32) link) {
	w.routeFlows(rank)
	for _, from := range w.spread {
		w.bundle.fill(from.ranks, rank, len(w.Ranks))
		w.paths.fix(from.sw, choose)
		w.countBundle(from.sw, w.paths.lid, +1)
	}
	w.finish()
}

func (w *tailor) routeFlows(rank int) {
	w.paths.begin(int(w.Ranks[rank]))
	for _, f := range w.inbound[rank] {
		from := w.sources[f.source]
		w.bundle.fill(from.ranks, rank, len(w.Ranks))
		w.phase = w.phases[f.phase]
		w.paths.fix(from.sw, w.paths.bestPath)
		w.countFlow(f, w.paths.lid, +1)
	}
	w.phase = nil
}

// finish records what has moved for the latest rank.
func (w *tailor) finish() { w.change.add(w.paths.targets[w.paths.lid], w.paths.was) }

// count adds or removes all that is sent to a rank.
func (w *tailor) count(rank int, sign int32) {
	for _, f := range w.inbound[rank] {
		w.countFlow(f, int(w.Ranks[rank]), sign)
	}
	w.countBundles(rank, sign)
}

func (w *tailor) countBundles(rank int, sign int32) {
	for _, from := range w.spread {
		w.bundle.fill(from.ranks, rank, len(w.Ranks))
		w.countBundle(from.sw, int(w.Ranks[rank]), sign)
	}
}

func (w *tailor) countFlow(f namedFlow, lid int, sign int32) {
	for c, next := w.paths.hop(w.sources[f.source].sw, lid); next != none; c, next = w.paths.hop(next, lid) {
		w.phases[f.phase][c] += sign
	}
}

func (w *tailor) countBundle(s int32, lid int, sign int32) {
	for c, next := w.paths.hop(s, lid); next != none; c, next = w.paths.hop(next, lid) {
		w.use.add(c, &w.bundle, sign)
	}
}

func (w *tailor) price(c int32) float32 {
	price, l := w.use.price(c, &w.bundle), &w.use.links[c]
	if use := float32(w.paths.use(c) * w.paths.scale); use > tolerated {
		price += skewing*(use-tolerated) + w.use.strictness*unbalancing*max(use-unbalanced, 0)
	}
	if w.phase != nil {
		if over := (l.peak+float32(w.phase[c])+1)*l.narrow - 1; over > 0 {
			price += clash * over * over
		}
	}
	return price
}
