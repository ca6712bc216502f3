package route

// A pathfinder moves the entries of one LID at a time onto cheaper paths of the
// same length, as far as the hierarchy permits.
type pathfinder struct {
	*draft
	price func(channel int32) float32 // at least 1

	lid           int
	was           []move // the entries that it has changed, as they were
	state         []pathState
	round, search int32
}

// pathState is what a pathfinder knows of a switch.
type pathState struct {
	fixedIn, measuredIn int32 // rounds
	pricedIn            int32 // a search
	hops                int32
	cost                float32
	turn                int32 // the link to try first
}

// begin turns to a LID, with all of its entries free to move.
func (f *pathfinder) begin(lid int) {
	f.lid, f.was = lid, nil
	f.round++
}

// fix chooses the path from s, and holds the switches on it to their exits. Each
// choice tries other exits for so many hops, and follows the tables from there on.
func (f *pathfinder) fix(s int32, lookahead int) {
	for s != f.targets[f.lid].sw && f.state[s].fixedIn != f.round {
		c, next := f.hop(s, f.lid)
		if next == none {
			return
		}
		f.search++
		best, _ := f.choose(s, lookahead)
		if best.channel != c {
			f.was = append(f.was, move{sw: s, lid: uint16(f.lid), port: f.tables[s][f.lid]})
			flows := f.inflow(s, f.lid)
			f.carry(f.load, s, f.lid, -flows)
			f.set(s, f.lid, uint8(best.channel-f.first[s]))
			f.carry(f.load, s, f.lid, flows)
		}
		f.state[s].fixedIn, s = f.round, best.to
	}
}

// exits returns the links that s may use, given those that send to it.
func (f *pathfinder) exits(s int32) []link {
	if !f.climbsFrom(s, f.lid) && f.fedFromAbove(s, f.lid) {
		return f.below(s)
	}
	return f.neighbours(s)
}

func (f *pathfinder) mayTake(s int32, l link) bool {
	return f.hops(l.to) == f.hops(s)-1 && (f.climbs(s, l.to) || !f.climbsFrom(l.to, f.lid))
}

// choose returns the best exit of s and the cost of its path. It stops at one
// that is nearly free, and starts the next time with the link after that.
func (f *pathfinder) choose(s int32, lookahead int) (best link, least float32) {
	best.channel, best.to = f.hop(s, f.lid)
	least = f.price(best.channel) + f.cost(best.to, lookahead-1)
	state := &f.state[s]
	if lookahead <= 0 || state.fixedIn == f.round {
		return best, least
	}
	links, hops := f.exits(s), f.hops(s)
	bar, enough := 0.99*least, float32(hops)+0.5 // a move has to be worth its write
	for i, left := int(state.turn)%len(links), len(links); left > 0 && least > enough; left-- {
		l := links[i]
		i++
		if i == len(links) {
			i = 0
		}
		if !f.mayTake(s, l) {
			continue
		}
		cost := f.price(l.channel)
		if cost+float32(hops-1) < bar {
			cost += f.cost(l.to, lookahead-1)
			if cost < bar {
				best, least, bar, state.turn = l, cost, cost, int32(i)
			}
		}
	}
	return best, least
}

func (f *pathfinder) cost(s int32, lookahead int) float32 {
	if s == f.targets[f.lid].sw {
		return 0
	}
	state := &f.state[s]
	if state.pricedIn != f.search {
		_, state.cost = f.choose(s, lookahead)
		state.pricedIn = f.search
	}
	return state.cost
}

// hops is the length of the route from s, which no move changes.
func (f *pathfinder) hops(s int32) int32 {
	if state := &f.state[s]; state.measuredIn == f.round {
		return state.hops
	}
	return f.measure(s)
}

func (f *pathfinder) measure(s int32) (hops int32) {
	if _, next := f.hop(s, f.lid); next != none {
		hops = 1 + f.hops(next)
	}
	f.state[s].measuredIn, f.state[s].hops = f.round, hops
	return hops
}
