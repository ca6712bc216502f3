package named

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A loom routes one LID after the other. Each switch, nearest first, takes the
// least loaded of its shortest paths. With lanes, it takes only paths whose
// turns its lane admits, and a longer one if it must.
type loom struct {
	*steering
	tables *fabric.Routes
	load   []float32 // by link: pairs of hosts, times the toll

	// inOrder holds each switch to the first neighbour in its port order that is nearer.
	inOrder bool
	// lanes is nil where every turn is allowed.
	lanes  []*turnSet
	laneOf func(from, to int32) uint8
	// stranded says that a lane without an escape tree left a switch with no path.
	stranded bool

	view   bearings
	dest   destination
	pinned map[int32]int32 // the one link that some switches may take
	paths  []path          // by switch
	routed []int32         // the switches that have a path, each after the one it leads to
}

// bearings are what all LIDs of one switch have in common.
type bearings struct {
	dest     int32
	distance []int32
	nearest  []int32   // the other connected switches, by distance
	nearer   [][]int32 // by switch: the links that start a shortest path
}

// A path is one switch's way to the current LID.
type path struct {
	link    int32
	length  int32 // far until it has one
	cost    float32
	hosts   int32
	cleared uint8 // the lanes that admit all of its turns
	tried   bool  // its old entry has been looked at
}

func newLoom(g *steering) *loom {
	return &loom{
		steering: g, tables: fabric.NewRoutes(g.f), load: make([]float32, len(g.Channels)), paths: make([]path, g.Size()),
		pinned: map[int32]int32{}, view: bearings{dest: none, nearer: make([][]int32, g.Size())},
	}
}

// weave routes every LID. Later passes do so again, knowing the load of all the others.
func (w *loom) weave(passes int) {
	destinations := w.destinations()
	for pass := range passes {
		for _, d := range destinations {
			if d.port == 0 && pass < passes-1 {
				continue
			}
			if pass > 0 {
				w.carryOld(d, w.tables, -1)
			}
			w.route(d, nil)
		}
	}
}

// weaveUntilLoop is one pass of weave that gives up at the first credit loop between hosts.
func (w *loom) weaveUntilLoop() (finished bool) {
	lane := newTurnSet(w.steering, nil)
	for _, d := range w.destinations() {
		w.route(d, nil)
		if !lane.admitRoutes(w.tables, d) {
			return false
		}
	}
	return true
}

// mend keeps the entries of old that still arrive and that the lanes admit,
// those between hosts first, and routes the rest.
func (w *loom) mend(old *fabric.Routes) {
	destinations := w.destinations()
	for _, d := range destinations {
		w.carryOld(d, old, +1)
	}
	for _, d := range destinations {
		w.carryOld(d, old, -1)
		w.route(d, old)
	}
}

// carryOld adds or removes the load that hosts send to d by the given tables.
func (w *loom) carryOld(d destination, old *fabric.Routes, sign float32) {
	if d.port == 0 {
		return
	}
	w.begin(d)
	for s, hosts := range w.hosts {
		if hosts > 0 {
			w.keep(int32(s), old)
		}
	}
	w.carry(sign)
}

func (w *loom) begin(d destination) {
	for s := range w.paths {
		w.paths[s] = path{length: far, hosts: w.hosts[s]}
	}
	w.dest, w.routed, w.paths[d.sw].length = d, w.routed[:0], 0
}

func (w *loom) route(d destination, old *fabric.Routes) {
	w.takeBearings(d.sw)
	for {
		w.begin(d)
		for i := 0; old != nil && i < len(w.view.nearest); i++ {
			w.keep(w.view.nearest[i], old)
		}
		stuck := w.fill()
		if stuck == none || !w.pin(stuck) {
			w.stranded = w.stranded || stuck != none
			break
		}
	}
	clear(w.pinned)
	w.tables.LFT[w.Switches[d.sw].Node][d.lid] = d.port
	for _, s := range w.routed {
		w.tables.LFT[w.Switches[s].Node][d.lid] = w.Port(s, w.paths[s].link)
	}
	if d.port != 0 {
		w.carry(+1)
	}
}

func (w *loom) takeBearings(dest int32) {
	b := &w.view
	if b.dest == dest {
		return
	}
	b.dest, b.distance, b.nearest = dest, w.Distances(w.length, dest), b.nearest[:0]
	keys := make([]int64, 0, w.Size()) // distance, then switch: plain numbers sort much faster
	for s, links := range w.links {
		if b.distance[s] == far || b.distance[s] == 0 {
			continue
		}
		nearer, distance := b.nearer[s][:0], b.distance[s]
		for _, link := range links {
			to := w.to(link)
			if b.distance[to]+w.length[link] == distance && (!w.inOrder || len(nearer) == 0 || w.to(nearer[0]) == to) {
				nearer = append(nearer, link)
			}
		}
		b.nearer[s], keys = nearer, append(keys, int64(distance)<<32|int64(s))
	}
	slices.Sort(keys)
	for _, key := range keys {
		b.nearest = append(b.nearest, int32(key))
	}
}

// keep gives s the path that the old tables have, if that arrives and is admitted.
func (w *loom) keep(s int32, old *fabric.Routes) bool {
	if p := &w.paths[s]; p.length == far && !p.tried {
		p.tried = true
		if link := w.linkFor(old, s, w.dest.lid); link != none && w.keep(w.to(link), old) && w.admits(link) {
			w.take(link)
		}
	}
	return w.paths[s].length != far
}

// pin holds one more switch to the lane's escape tree, on the way from one that
// is stuck. Once all on that way are held, its path is admitted.
func (w *loom) pin(stuck int32) bool {
	escape := w.lanes[w.laneOf(stuck, w.dest.sw)].escape
	if escape == nil {
		return false
	}
	for escape = escape.toward(w.steering, w.dest.sw); stuck != w.dest.sw; stuck = w.to(escape[stuck]) {
		if _, held := w.pinned[stuck]; !held {
			w.pinned[stuck] = escape[stuck]
			return true
		}
	}
	return false
}

// fill gives every other switch a path. It returns one that cannot have any, or none.
func (w *loom) fill() int32 {
	var waiting []int32 // found no path as short as those being made
	nearest := w.view.nearest
	for length := int32(1); len(nearest)+len(waiting) > 0; {
		next := int32(far)
		for ; len(nearest) > 0 && w.view.distance[nearest[0]] <= length; nearest = nearest[1:] {
			if s := nearest[0]; w.paths[s].length == far && !w.choose(w.view.nearer[s], length) {
				waiting = append(waiting, s)
			}
		}
		if len(nearest) > 0 {
			next = w.view.distance[nearest[0]]
		}
		waiting = slices.DeleteFunc(waiting, func(s int32) bool { return w.choose(w.links[s], length) })
		for _, s := range waiting {
			for _, link := range w.links[s] {
				if via := w.paths[w.to(link)].length; via != far && via+w.length[link] > length {
					next = min(next, via+w.length[link])
				}
			}
		}
		length = next
		if next == far && len(waiting) > 0 {
			return waiting[0]
		}
	}
	return none
}

// choose takes the cheapest of the links that is admitted and starts a path of that length.
func (w *loom) choose(links []int32, length int32) bool {
	paths, channels, load, lengths := w.paths, w.Channels, w.load, w.length
	for refusals := []int32(nil); ; {
		best, least := int32(none), float32(0)
		for _, i := range links {
			onward := &paths[channels[i].To]
			if cost := onward.cost + load[i]; (cost < least || best == none) && onward.length == length-lengths[i] && !slices.Contains(refusals, i) {
				best, least = i, cost
			}
		}
		if best == none {
			return false
		} else if w.admits(best) {
			w.take(best)
			return true
		}
		refusals = append(refusals, best)
	}
}

// admits reports whether a switch's lane allows the path that starts with one of its links.
func (w *loom) admits(link int32) bool {
	from := w.From(link)
	if only, held := w.pinned[from]; held && link != only {
		return false
	}
	return w.lanes == nil || w.clear(link, w.laneOf(from, w.dest.sw))
}

func (w *loom) clear(link int32, lane uint8) bool {
	onward := &w.paths[w.to(link)]
	if onward.length == 0 {
		return true
	}
	if onward.cleared>>lane&1 == 0 && !w.clear(onward.link, lane) {
		return false
	}
	onward.cleared |= 1 << lane
	return w.lanes[lane].admit(link, onward.link)
}

func (w *loom) take(link int32) {
	from := w.From(link)
	p, onward := &w.paths[from], &w.paths[w.to(link)]
	p.link, p.length, p.cost = link, onward.length+w.length[link], onward.cost+w.load[link]
	w.routed = append(w.routed, from)
}

// carry adds or removes the load that the hosts put on the current paths.
func (w *loom) carry(sign float32) {
	for _, s := range slices.Backward(w.routed) {
		p := &w.paths[s]
		w.load[p.link] += sign * float32(float32(p.hosts)*w.toll[p.link]) // rounded, so that no machine fuses it with the sum
		w.paths[w.to(p.link)].hosts += p.hosts
	}
}

// weaveBySwitch is weave, except that all LIDs of a switch take the same
// neighbours. Such routes make fewer turns, and so fit into fewer lanes.
func (w *loom) weaveBySwitch(passes int) {
	bySwitch := make([][]destination, w.Size())
	for _, d := range w.destinations() {
		bySwitch[d.sw] = append(bySwitch[d.sw], d)
	}
	for pass := range passes {
		for _, destinations := range bySwitch {
			for i := 0; pass > 0 && i < len(destinations); i++ {
				w.carryOld(destinations[i], w.tables, -1)
			}
			w.view.dest = none
			for _, d := range destinations {
				w.route(d, nil)
				for _, s := range w.routed {
					taken := w.to(w.paths[s].link)
					w.view.nearer[s] = slices.DeleteFunc(w.view.nearer[s], func(i int32) bool { return w.to(i) != taken })
				}
			}
		}
	}
}
