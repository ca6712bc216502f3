package route

import (
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A mender finds new routes to one LID at a time, for the switches that lost
// theirs. It only collects its moves, so that many can share the tables.
type mender struct {
	*draft
	old    *Plan // the routes as they were
	lid    int
	broken []int32 // the switches being routed, from the top down
	state  []mendState
	round  int32
	moves  []move
	// inHaste takes any way that is as short as the old one and moves no other entry.
	inHaste bool
	// orderly says that the LID's entries are still those of old, and obey the present order.
	orderly bool
}

// mendState is what a mender knows of a switch in its current round.
type mendState struct {
	brokenIn, walkedIn int32
	oldHops            int32 // none until needed
	down, chosen       way   // the best way that only descends, and the way taken
	fromAbove          bool  // a switch above has chosen it, so it has to descend
}

// A way is a route from one switch.
type way struct {
	channel int32
	hops    int32
	price   float32 // decides between ways of equal length
}

var noWay = way{channel: none, hops: math.MaxInt32 / 2}

func (w way) before(other way) bool {
	return w.hops < other.hops || w.hops == other.hops && w.price < other.price
}

// faulty reports whether the entry of s for a LID in use is wrong by itself.
func (p *Plan) faulty(s int32, lid int) bool {
	switch t := p.targets[lid]; {
	case s == t.sw:
		return p.tables[s][lid] != t.port
	case p.Island[s] != p.Island[t.sw]:
		return p.tables[s][lid] != fabric.NoRoute
	}
	_, next := p.hop(s, lid)
	return next == none || !p.climbs(s, next) && p.climbsFrom(next, lid)
}

// plan chooses new exits for the seeds and for every switch whose route passes
// one of them. The other switches keep theirs, unless the top of the hierarchy
// is then left with no way down.
func (m *mender) plan(lid int, seeds []int32) {
	m.begin(lid, seeds)
	for i := 0; i < len(m.broken); i++ {
		for _, l := range m.feeders(m.broken[i]) {
			if !m.isBroken(l.to) && m.feeds(l, lid) {
				m.add(l.to)
			}
		}
	}
	slices.SortFunc(m.broken, func(a, b int32) int { return int(m.depth[a] - m.depth[b]) })
	if !m.solve() {
		m.begin(lid, m.topDown)
		m.solve()
	}
}

// feeders returns the links over which s may be sent the LID.
func (m *mender) feeders(s int32) []link {
	if m.orderly && m.old.climbsFrom(s, m.lid) {
		return m.below(s)
	}
	return m.neighbours(s)
}

func (m *mender) begin(lid int, switches []int32) {
	m.lid, m.broken = lid, m.broken[:0]
	m.round++
	for _, s := range switches {
		m.add(s)
	}
}

func (m *mender) add(s int32) {
	if m.Live[s] && !m.isBroken(s) {
		m.state[s] = mendState{brokenIn: m.round, oldHops: none, down: noWay, chosen: noWay}
		m.broken = append(m.broken, s)
	}
}

func (m *mender) isBroken(s int32) bool { return m.state[s].brokenIn == m.round }

// solve finds the ways down from the bottom up, then lets each switch choose
// from the top down. It reports whether all that are connected have a way.
func (m *mender) solve() bool {
	t := m.targets[m.lid]
	for _, s := range slices.Backward(m.broken) {
		if s == t.sw {
			m.state[s].down = way{channel: m.First[s] + int32(t.port)}
		} else {
			m.state[s].down = m.choose(s, m.below(s), noWay)
		}
	}
	for _, s := range m.broken {
		state := &m.state[s]
		state.chosen = state.down
		if s != t.sw && !state.fromAbove {
			state.chosen = m.choose(s, m.above(s), state.down)
		}
		if c := state.chosen.channel; c == none && m.Island[s] == m.Island[t.sw] {
			return false
		} else if c != none && s != t.sw && !m.climbs(s, m.Channels[c].To) {
			m.state[m.Channels[c].To].fromAbove = true
		}
	}
	return true
}

// choose picks among links and another way. The exit that s has now wins
// unless it leads to a route longer than both the old one and the shortest.
func (m *mender) choose(s int32, links []link, other way) way {
	current, _ := m.hop(s, m.lid)
	best, kept := other, noWay
	if other.channel == current {
		kept = other
	} else if i := slices.IndexFunc(links, func(l link) bool { return l.channel == current }); i >= 0 {
		kept = m.through(s, links[i])
	}
	if kept.channel != none && kept.hops <= m.oldLength(s) {
		return kept
	}
	if m.inHaste && len(links) > 1 && other.hops > m.oldLength(s) {
		if w := m.guess(s, links); w.channel != none {
			return w
		}
	}
	// Starting at a different link for each LID spreads the ties.
	split := m.lid % max(len(links), 1)
	for _, part := range [][]link{links[split:], links[:split]} {
		for _, l := range part {
			if rest := m.beyond(s, l); rest.hops < best.hops && rest.channel != none {
				if w := m.priced(s, l, *rest); w.before(best) {
					best = w
				}
			}
		}
	}
	if kept.channel != none && kept.hops == best.hops {
		return kept
	}
	best.price += movePrice
	return best
}

// guess tries a few links for a way that is as good as the old one.
func (m *mender) guess(s int32, links []link) way {
	const tries = 3
	for try := range min(tries, len(links)) {
		// Settling tries the low numbers, and should not meet the same links again.
		w := m.through(s, links[scatter(s, m.lid, math.MaxUint8-try, len(links))])
		if w.channel != none && w.price < movePrice && w.hops <= m.oldLength(s) && !m.sharesExit(s, m.lid, w.channel) {
			w.price += movePrice
			return w
		}
	}
	return noWay
}

// movePrice makes a way that changes fewer entries win over a quieter one.
const movePrice = 64

// through returns the way from s over l, if it is permitted.
func (m *mender) through(s int32, l link) way {
	rest := m.beyond(s, l)
	if rest.channel == none {
		return noWay
	}
	return m.priced(s, l, *rest)
}

// beyond returns the way that s may take from the far end of l.
func (m *mender) beyond(s int32, l link) *way {
	state := &m.state[l.to]
	switch descends := m.depth[l.to] > m.depth[s]; {
	case state.brokenIn == m.round && descends:
		return &state.down
	case state.brokenIn == m.round:
	case descends && (m.isDeadEnd(l.to) || m.climbsFrom(l.to, m.lid)):
		return &noWay
	case state.walkedIn != m.round:
		m.walk(l.to)
	}
	return &state.chosen
}

// isDeadEnd tells without reading its table that a switch, such as another leaf, has no way down.
func (m *mender) isDeadEnd(s int32) bool {
	return m.middle[s] == m.start[s+1] && s != m.targets[m.lid].sw
}

func (m *mender) priced(s int32, l link, rest way) way {
	w := m.extend(l.channel, rest)
	w.price += float32(count(m.sharesExit(s, m.lid, l.channel)))
	if m.inHaste { // settling will be too brief to undo it if all took the quietest path
		w.price += float32(scatter(s, m.lid, int(l.channel-m.First[s]), 256)) / 256
	}
	return w
}

func (m *mender) extend(c int32, rest way) way {
	use := float32(m.use(c) * m.scale)
	return way{c, rest.hops + 1, rest.price + use*use}
}

// walk measures the route of a switch that keeps it.
func (m *mender) walk(s int32) way {
	state := &m.state[s]
	if state.walkedIn != m.round {
		c, next := m.hop(s, m.lid)
		state.walkedIn, state.chosen = m.round, (way{channel: c})
		if next != none {
			state.chosen = m.extend(c, m.walk(next))
		}
	}
	return state.chosen
}

// oldLength is the number of links that the route of a broken switch had.
func (m *mender) oldLength(s int32) int32 {
	state := &m.state[s]
	if state.oldHops == none {
		state.oldHops = m.old.length(s, m.lid)
	}
	return state.oldHops
}

// length is the number of links on the route from s to lid, or 0 if it does not arrive.
func (p *Plan) length(s int32, lid int) int32 {
	if int(s) >= p.Size() || lid >= len(p.targets) {
		return 0
	}
	for hops := range int32(p.Size()) {
		if s == p.targets[lid].sw {
			return hops
		}
		_, s = p.hop(s, lid)
		if s == none {
			break
		}
	}
	return 0
}

// collect notes the entries that plan chose to change.
func (m *mender) collect() {
	loaded := m.targets[m.lid].isHost() && slices.ContainsFunc(m.broken, func(s int32) bool { return m.hosts[s] > 0 })
	for _, s := range m.broken {
		port := uint8(fabric.NoRoute)
		if c := m.state[s].chosen.channel; c != none {
			port = m.Port(s, c)
		}
		if port != m.tables[s][m.lid] {
			m.moves = append(m.moves, move{s, uint16(m.lid), port, loaded})
		}
	}
}

// carryPlanned adds the load that the hosts on some switches will send by the routes that plan chose.
func (m *mender) carryPlanned(switches []int32) {
	if !m.targets[m.lid].isHost() {
		return
	}
	for _, s := range switches {
		flows := m.weight * int64(m.hosts[s])
		for flows > 0 {
			c, _ := m.hop(s, m.lid)
			if m.isBroken(s) {
				c = m.state[s].chosen.channel
			}
			if c == none || m.Channels[c].To == none {
				break
			}
			m.load[c] += flows
			s = m.Channels[c].To
		}
	}
}

// unsafe reports whether the entry of s for lid uses a barred link, or is half
// of a turn from descending to climbing.
func (p *Plan) unsafe(s int32, lid int) bool {
	c, next := p.hop(s, lid)
	if next == none {
		return c != none && p.Channels[c].Barred
	}
	if p.climbs(s, next) {
		return p.fedFromAbove(s, lid)
	}
	return p.climbsFrom(next, lid)
}

// clearStale drops those entries of a LID that is out of use which are
// unsafe, since packets may still be sent to it. The rest cost
// nothing, and are right again if it returns.
func (d *draft) clearStale(lid int, switches []int32) {
	for _, s := range switches {
		if d.unsafe(s, lid) {
			d.set(s, lid, fabric.NoRoute)
		}
	}
}
