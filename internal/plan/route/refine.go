package route

import (
	"cmp"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// A refiner routes one host LID at a time over the cheapest permitted paths,
// given the load of all the others. A link's price rises steeply with its use,
// so traffic takes a longer way round the busiest. As a LID's own traffic is
// not counted, its flows gather on few links, where they hinder nobody else.
//
// On an irregular fabric no processor can guess which link is cheapest or
// whether it climbs, so the inner loops decide those by arithmetic.
type refiner struct {
	*draft
	price     []float32 // by channel
	cost      []float32 // by switch: of the best way so far
	exit      []link
	fromAbove []uint8 // 1 if a switch above has chosen it, so that it has to descend
	flows     []int32
	// climbing and descending are where flow sorts the switches by their exits.
	climbing, descending []int32
	toll                 float32 // for every link, whatever its use
}

func newRefiner(d *draft) *refiner {
	n := d.Size()
	return &refiner{
		draft: d, price: make([]float32, len(d.Channels)), cost: make([]float32, n), exit: make([]link, n),
		fromAbove: make([]uint8, n), flows: make([]int32, n), climbing: make([]int32, n), descending: make([]int32, n),
	}
}

// refine reroutes some host LIDs. Shards blur the prices, as each has to guess
// what the others do, so there are only as many as leave each a thousand LIDs.
func (d *draft) refine(lids []int32) {
	const lidsPerShard = 1024
	d.rescale()
	shards := max(len(lids)/lidsPerShard, 1)
	d.inShards(shards, func(shard *draft, i int) {
		r := newRefiner(shard)
		r.priceAll()
		for _, lid := range lids {
			if shardOf(int(lid), shards) == i {
				r.reroute(int(lid))
			}
		}
	})
}

func (r *refiner) priceAll() {
	if r.keepShort {
		const outweighs = 32 // the price of a whole path at the peak
		slowest := slices.MaxFunc(r.Channels, func(a, b graph.Channel) int { return cmp.Compare(a.Slow, b.Slow) }).Slow
		r.toll = outweighs * slowest * float32(r.scale)
	}
	for _, l := range r.links {
		r.reprice(l.channel)
	}
}

func (r *refiner) reprice(c int32) {
	unit := r.Channels[c].Slow * float32(r.scale)
	u := float32(r.load[c]) * unit
	u2 := u * u
	r.price[c] = r.toll + unit*(0.3+u+2*u2*u2*u2)
}

func (r *refiner) reroute(lid int) {
	for _, s := range r.topDown {
		c, next := r.hop(s, lid)
		r.exit[s] = link{next, c}
	}
	r.flow(-1)
	goal := r.targets[lid].sw
	several := r.targets.at(lid+1).offset > 0 || r.targets[lid].offset > 0
	// choose makes the cheapest of some links the exit of s, if that beats the cost it has.
	choose := func(s int32, links []link) {
		var best offer
		if several {
			best = r.cheapestApart(s, lid, links)
		} else {
			best = cheapest(links, r.price, r.cost, r.cost[s])
		}
		if i := best.place(); i != none {
			r.exit[s], r.cost[s] = links[i], best.cost()
		}
	}
	clear(r.fromAbove)
	for _, s := range slices.Backward(r.topDown) {
		r.cost[s] = 0
		if s != goal {
			r.exit[s], r.cost[s] = link{none, none}, float32(math.Inf(1))
			choose(s, r.below(s))
		}
	}
	for _, s := range r.topDown {
		if s != goal && r.fromAbove[s] == 0 {
			choose(s, r.above(s))
		}
		if exit := r.exit[s]; exit.to != none {
			r.tables[s][lid] = r.Port(s, exit.channel)
			r.fromAbove[exit.to] |= uint8(count(r.depth[exit.to] > r.depth[s]))
		}
	}
	r.flow(+1)
}

// An offer is a cost and a place in a list of links, or none. Costs that are
// not negative order as their bits do, so the lowest offer is the first of the cheapest.
type offer int64

func newOffer(cost float32, place int) offer {
	return offer(math.Float32bits(cost))<<32 + offer(place+1)
}
func (o offer) cost() float32 { return math.Float32frombits(uint32(o >> 32)) }
func (o offer) place() int    { return int(uint32(o)) - 1 }

// lower is min without a branch.
func (o offer) lower(other offer) offer { return other + (o-other)&((o-other)>>63) }

// cheapest returns the link whose price plus the cost beyond it is lowest, if that is below limit.
func cheapest(links []link, price, beyond []float32, limit float32) offer {
	best := newOffer(limit, none)
	for i, l := range links {
		best = best.lower(newOffer(price[l.channel]+beyond[l.to], i))
	}
	return best
}

// cheapestApart is cheapest for a port with several LIDs, which should take different exits.
func (r *refiner) cheapestApart(s int32, lid int, links []link) offer {
	best := newOffer(r.cost[s], none)
	for i, l := range links {
		cost := r.price[l.channel] + r.cost[l.to]
		if cost < best.cost() && r.sharesExit(s, lid, l.channel) {
			cost += 4 * (r.price[l.channel] - r.toll) // worth a detour, where those are allowed
		}
		best = best.lower(newOffer(cost, i))
	}
	return best
}

// flow adds or removes the traffic that follows exit: first what climbs, then what descends.
func (r *refiner) flow(sign int64) {
	exits, depth, flows, ups, downs := r.exit, r.depth, r.flows, 0, 0
	for place, s := range r.topDown {
		if to := exits[s].to; to != none {
			climbs := count(int(depth[to]) < place)
			r.climbing[ups], r.descending[downs] = s, s
			ups, downs = ups+climbs, downs+1-climbs
		}
	}
	slices.Reverse(r.climbing[:ups])
	copy(flows, r.hosts)
	load, weight := r.load, sign*r.weight
	for _, switches := range [...][]int32{r.climbing[:ups], r.descending[:downs]} {
		for _, s := range switches {
			if exit := exits[s]; flows[s] > 0 {
				flows[exit.to] += flows[s]
				load[exit.channel] += weight * int64(flows[s])
				r.reprice(exit.channel)
			}
		}
	}
}
