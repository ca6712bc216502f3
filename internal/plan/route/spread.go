package route

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// A stop is a LID in the order of routing.
type stop struct {
	lid    uint16
	offset uint8
	summit int32 // the switch at the top of the LID's trunk
}

// A trunkHop is one entry on the way from a summit down to a host.
type trunkHop struct {
	lid  uint16
	link int32
}

// A layout gives each host LID a trunk: a way down from a central switch, its
// summit, that it shares with as few others as possible. Traffic joins the
// trunk as early as it can, since flows to one host lose nothing by sharing a
// link. On a whole fat tree no routing is better.
type layout struct {
	own, hosted [][]stop     // by switch
	trunks      [][]trunkHop // by switch
	summits     []int32      // in order of first use
	steps       []int32      // the switches of each trunk, from the leaf to the summit
	foot        []int32      // by LID: where its trunk starts in steps
	ancestry    ancestry
}

// newLayout gives trunks to the LIDs with a priority first, lowest number first.
func newLayout(p *Plan, v survey) *layout {
	n, priority := p.Size(), p.policy.priority
	l := &layout{own: make([][]stop, n), hosted: make([][]stop, n), trunks: make([][]trunkHop, n), foot: make([]int32, len(p.targets))}
	byPort, layers := make([]int32, len(p.Channels)), 0
	for lid, t := range p.targets {
		if t.isHost() && t.offset == 0 {
			byPort[p.First[t.sw]+int32(t.port)] = int32(lid)
		} else if t.sw != none && !t.isHost() {
			l.own[t.sw] = append(l.own[t.sw], stop{lid: uint16(lid), offset: t.offset})
		}
		layers = max(layers, int(t.offset)+1)
	}
	lids := slices.DeleteFunc(byPort, func(lid int32) bool { return lid == 0 })
	if len(priority) > 0 {
		slices.SortStableFunc(lids, func(a, b int32) int { return cmp.Compare(priority[int(a)], priority[int(b)]) })
	}
	c := climber{Plan: p, survey: v, onLink: make([]int32, len(p.links)), onSwitch: make([]int32, n)}
	firstStep, isSummit := make([]int32, len(lids)), make([]bool, n)
	for offset := range layers {
		for i, base := range lids {
			lid, s := int(base)+offset, p.targets[base].sw
			if lid >= len(p.targets) || p.targets[lid] != (target{sw: s, port: p.targets[base].port, offset: uint8(offset)}) {
				continue
			}
			// Each further LID of a port starts through the next switch along.
			via := int32(none)
			if offset > 0 && firstStep[i] != none {
				via = c.nextAbove(s, p.links[firstStep[i]].to)
			}
			firstStep[i] = c.step(s, via)
			top := s
			l.foot[lid], l.steps = int32(len(l.steps)), append(l.steps, s)
			for up := firstStep[i]; up != none; up = c.step(top, none) {
				top = p.links[up].to
				l.steps = append(l.steps, top)
				l.trunks[top] = append(l.trunks[top], trunkHop{uint16(lid), c.opposite(up)})
			}
			l.hosted[s] = append(l.hosted[s], stop{uint16(lid), uint8(offset), top})
			if !isSummit[top] {
				isSummit[top], l.summits = true, append(l.summits, top)
			}
		}
	}
	l.ancestry = newAncestry(p.Graph, v, l.summits)
	return l
}

// A climber counts the trunks on each link and switch.
type climber struct {
	*Plan
	survey
	onLink, onSwitch []int32
}

// step takes the least used link from s to the next level, to via unless that is none.
func (c *climber) step(s, via int32) int32 {
	best, bestUse := int32(none), float32(0)
	for i := c.start[s]; i < c.start[s+1]; i++ {
		l := c.links[i]
		if !c.levelAbove(l.to, s) || via != none && l.to != via {
			continue
		}
		use := float32(c.onLink[i]+1) * c.Channels[l.channel].Slow
		if best == none || use < bestUse || use == bestUse && c.onSwitch[l.to] < c.onSwitch[c.links[best].to] {
			best, bestUse = i, use
		}
	}
	if best != none {
		c.onLink[best]++
		c.onSwitch[c.links[best].to]++
	}
	return best
}

// nextAbove returns the switch of the next level that follows after among the neighbours of s.
func (c *climber) nextAbove(s, after int32) int32 {
	lowest := int32(none)
	for _, l := range c.neighbours(s) {
		if !c.levelAbove(l.to, s) {
			continue
		}
		if c.depth[l.to] > c.depth[after] {
			return l.to
		}
		if lowest == none {
			lowest = l.to
		}
	}
	return lowest
}

// opposite returns the other direction of a link.
func (c *climber) opposite(i int32) int32 {
	to, back := c.links[i].to, c.Channels[c.links[i].channel].Back
	return c.start[to] + int32(slices.IndexFunc(c.neighbours(to), func(l link) bool { return l.channel == back }))
}

// spread returns new tables for p, with shortest permitted routes: toward the LID's
// summit where that is one of them, and otherwise taking the choices in turn.
func (l *layout) spread(p *Plan) [][]uint8 {
	r, blank := newReach(p.hierarchy), filled[uint8](p.targets.width(), fabric.NoRoute)
	tables := make([][]uint8, p.Size())
	parallel.Jobs(p.Size(), func() func(int) {
		w := &rowWriter{Plan: p, layout: l, choices: choices{reach: r, links: make([]int32, 0, 256)}, heading: make([]int32, p.Size()), fork: make([]int32, p.Size())}
		return func(s int) { tables[s] = w.write(int32(s), slices.Clone(blank)) }
	})
	return tables
}

// A rowWriter fills one switch's table at a time. Its arrays are indexed by
// the place of a link among the switch's own.
type rowWriter struct {
	*Plan
	*layout
	choices  choices
	heading  []int32 // by switch: if only one neighbour leads there, the link to it whose turn it is
	fork     []int32 // by summit: if several neighbours climb to it, the link from which to look for the next
	forks    bool    // any summit has a fork
	rest     []stop
	port     [256]uint8 // of each link
	parallel [256]uint8 // the next link to the same neighbour, in a ring
	turn     [128]uint32
}

func (w *rowWriter) write(s int32, row []uint8) []uint8 {
	w.prepare(s)
	w.writeSwitches(s, row)
	w.writeHosts(s, row)
	for _, hop := range w.trunks[s] {
		if w.choices.reach.leads(hop.link, w.depth[w.targets[hop.lid].sw]) {
			row[hop.lid] = w.port[hop.link-w.start[s]]
		}
	}
	for _, stop := range slices.Concat(w.own[s], w.hosted[s]) {
		row[stop.lid] = w.targets[stop.lid].port
	}
	return row
}

func (w *rowWriter) prepare(s int32) {
	links, head := w.neighbours(s), 0
	for i, l := range links {
		if l.to != links[head].to {
			head = i
		} else if i > 0 {
			w.parallel[i-1] = uint8(i)
		}
		w.port[i], w.parallel[i] = w.Port(s, l.channel), uint8(head)
	}
	for offset := range w.turn {
		w.turn[offset] = uint32(offset)
	}
}

func (w *rowWriter) writeSwitches(s int32, row []uint8) {
	w.choices.reset(w.hierarchy, s)
	start := w.start[s]
	w.forks = false
	for depth, goal := range w.topDown {
		links := w.choices.toward(int32(depth))
		w.heading[goal], w.fork[goal] = none, none
		if len(links) == 0 {
			continue
		}
		if w.links[links[0]].to == w.links[links[len(links)-1]].to {
			w.heading[goal] = links[int(goal)%len(links)] - start
		} else if w.ancestry.reaches(s, goal) {
			w.fork[goal], w.forks = links[int(w.ancestry.number[goal])%len(links)]-start, true
		}
		for _, stop := range w.own[goal] {
			turn := uint32(goal) + uint32(stop.offset)
			if w.targets[stop.lid].builtIn { // it has no trunk of its own, so each switch takes another way
				turn += uint32(s)
			}
			row[stop.lid] = w.port[uint8(links[turn%uint32(len(links))]-start)]
		}
	}
}

func (w *rowWriter) writeHosts(s int32, row []uint8) {
	w.choices.reset(w.hierarchy, s)
	start, heading := w.start[s], w.heading
	for depth, goal := range w.topDown {
		stops := w.hosted[goal]
		if len(stops) == 0 {
			continue
		}
		links := w.choices.toward(int32(depth))
		if len(links) == 0 {
			continue
		}
		leads, bit := w.choices.reach[depth>>6][start:], uint64(1)<<(depth&63)
		if w.forks {
			stops = w.writeBranches(s, row, stops, leads, bit)
		}
		// Where the hosts go round evenly wherever they start, scrambling the start keeps
		// those with one summit on different links, ready for the day that it fails.
		var scramble uint32
		if len(stops)%len(links) == 0 {
			scramble = uint32(goal) * 0x9e3779b1 >> 16
		}
		for _, stop := range stops {
			var i uint8
			if due := heading[stop.summit]; due != none && leads[due]&bit != 0 {
				i = uint8(due)
				heading[stop.summit] = int32(w.parallel[i])
			} else {
				turn := &w.turn[stop.offset&127]
				i = uint8(links[(*turn+scramble)%uint32(len(links))] - start)
				*turn++
			}
			row[stop.lid] = w.port[i]
		}
	}
}

// writeBranches routes the stops whose summit lies beyond a fork, and returns the others.
func (w *rowWriter) writeBranches(s int32, row []uint8, stops []stop, leads []uint64, bit uint64) []stop {
	w.rest = w.rest[:0]
	for _, stop := range stops {
		if i := w.nextBranch(s, stop, leads, bit); i != none {
			row[stop.lid] = w.port[i]
		} else {
			w.rest = append(w.rest, stop)
		}
	}
	return w.rest
}

// nextBranch chooses where several links climb to a summit, as from an edge
// switch to a director's line chips. It joins the trunk below the summit if it
// can, and otherwise takes in turn those that lead toward the host.
func (w *rowWriter) nextBranch(s int32, stop stop, leads []uint64, bit uint64) int32 {
	summit := stop.summit
	i, links := w.fork[summit], w.neighbours(s)
	if i == none {
		return none
	}
	for at := w.foot[stop.lid] + 1; w.steps[at-1] != summit; at++ {
		if due := w.heading[w.steps[at]]; due != none && leads[due]&bit != 0 {
			w.heading[w.steps[at]] = int32(w.parallel[due])
			return due
		}
	}
	for range links {
		next := (i + 1) % int32(len(links))
		if leads[i]&bit != 0 && w.ancestry.reaches(links[i].to, summit) {
			w.fork[summit] = next
			return i
		}
		i = next
	}
	return none
}
