package route

// A pathfinder moves the entries of one LID at a time onto cheaper paths of the
// same length, as far as the hierarchy permits.
type pathfinder struct {
	*draft
	price func(channel int32) float32
	floor []float32 // by channel: at least 1, and at most its price

	lid           int
	was           []move // the entries that it has changed, as they were
	state         []pathState
	round, search int32
}

// pathState is what a pathfinder knows of a switch.
type pathState struct {
	fixedIn, readIn int32 // rounds
	pricedIn        int32 // a search
	exit            link
	hops            int32   // of its route, which no move changes
	floor           float32 // the sum over its route, when that was read
	cost            float32
	turn            int32 // the link to try first
	climbs          bool
}

// worthAWrite is the most that a new path may cost, as a share of the old one.
const worthAWrite = 0.99

// begin turns to a LID, with all of its entries free to move.
func (f *pathfinder) begin(lid int) {
	f.lid, f.was = lid, nil
	f.round++
}

// at returns what is known of s, which is read from the tables once a round.
func (f *pathfinder) at(s int32) *pathState {
	if f.state[s].readIn != f.round {
		f.read(s)
	}
	return &f.state[s]
}

func (f *pathfinder) read(s int32) {
	c, next := f.hop(s, f.lid)
	state := &f.state[s]
	state.readIn, state.exit, state.climbs = f.round, link{next, c}, f.climbs(s, next)
	state.hops, state.floor = 0, 0
	if next != none {
		onward := f.at(next)
		state.hops, state.floor = onward.hops+1, onward.floor+f.floor[c]
	}
}

// fix chooses the path from s, and holds the switches on it to their exits.
func (f *pathfinder) fix(s int32, choose func(s int32) link) {
	state := f.at(s)
	if state.exit.to == none || state.fixedIn == f.round {
		return
	}
	best := choose(s)
	if best != state.exit {
		f.was = append(f.was, move{sw: s, lid: uint16(f.lid), port: f.tables[s][f.lid]})
		flows := f.inflow(s, f.lid)
		f.carry(f.load, s, f.lid, -flows)
		f.set(s, f.lid, f.Port(s, best.channel))
		f.carry(f.load, s, f.lid, flows)
		state.exit, state.climbs = best, f.climbs(s, best.to)
	}
	state.fixedIn = f.round
	f.fix(best.to, choose)
	state.floor = f.floor[best.channel] + f.state[best.to].floor
}

// exits returns the links that s may use, given those that send to it.
func (f *pathfinder) exits(s int32) []link {
	if !f.state[s].climbs && f.fedFromAbove(s, f.lid) {
		return f.below(s)
	}
	return f.neighbours(s)
}

// bestExit returns the exit of s that is cheapest if the tables are followed from there on.
func (f *pathfinder) bestExit(s int32) link {
	state := &f.state[s]
	if state.hops == 1 && !f.hasParallel(s, state.exit) {
		return state.exit
	}
	best, _ := f.cheapest(s, f.along(state.exit, unaffordable), f.along)
	return best
}

// hasParallel reports whether another link joins the same switches as l.
func (f *pathfinder) hasParallel(s int32, l link) bool {
	for _, other := range f.neighbours(s) {
		if other.to == l.to && other != l {
			return true
		}
	}
	return false
}

const unaffordable = 1e30

// along returns the cost of taking l and then following the tables, or else limit if that is no more.
func (f *pathfinder) along(l link, limit float32) (cost float32) {
	for l.to != none {
		onward := &f.state[l.to]
		if cost+f.floor[l.channel]+onward.floor >= limit {
			return limit
		}
		cost, l = cost+f.price(l.channel), onward.exit
	}
	return cost
}

// bestPath returns the exit of s that starts the cheapest of all paths.
func (f *pathfinder) bestPath(s int32) link {
	f.search++
	best, _ := f.explore(s)
	return best
}

func (f *pathfinder) explore(s int32) (best link, least float32) {
	state := &f.state[s]
	least = f.through(state.exit, unaffordable)
	if state.fixedIn == f.round {
		return state.exit, least
	}
	return f.cheapest(s, least, f.through)
}

// through is along for the cheapest path that starts with l.
func (f *pathfinder) through(l link, limit float32) float32 {
	onward := &f.state[l.to]
	if onward.hops == 0 {
		return f.price(l.channel)
	}
	if onward.pricedIn == f.search && f.floor[l.channel]+onward.cost >= limit {
		return limit
	}
	cost := f.price(l.channel)
	if cost+float32(onward.hops) >= limit {
		return limit
	}
	if onward.pricedIn != f.search {
		_, onward.cost = f.explore(l.to)
		onward.pricedIn = f.search
	}
	return cost + onward.cost
}

// cheapest returns the best exit of s and its cost, given that of the present one. It
// stops at one that is nearly free, and starts the next time with the link after that.
func (f *pathfinder) cheapest(s int32, present float32, costOf func(l link, limit float32) float32) (best link, least float32) {
	state, links := &f.state[s], f.exits(s)
	best, least = state.exit, present
	bar, enough, up := worthAWrite*least, float32(state.hops)+0.5, len(links)-len(f.below(s))
	for i, left := int(state.turn)%len(links), len(links); left > 0 && least > enough; left-- {
		l, climbs := links[i], i < up
		i++
		if i == len(links) {
			i = 0
		}
		if onward := f.at(l.to); onward.hops != state.hops-1 || onward.climbs && !climbs || l == state.exit {
			continue
		}
		if cost := costOf(l, bar); cost < bar {
			best, least, bar, state.turn = l, cost, cost, int32(i)
		}
	}
	return best, least
}
