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
type refiner struct {
	*draft
	price      []float32 // by channel
	down, cost []float32 // by switch: of the best way down, and of the way taken
	exit       []link
	fromAbove  []bool
	flows      []int32
	toll       float32 // for every link, whatever its use
}

func newRefiner(d *draft) *refiner {
	n := d.Size()
	return &refiner{d, make([]float32, len(d.Channels)), make([]float32, n), make([]float32, n), make([]link, n), make([]bool, n), make([]int32, n), 0}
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
	t := r.targets[lid]
	inf := float32(math.Inf(1))
	for _, s := range slices.Backward(r.topDown) {
		r.fromAbove[s] = false
		if s == t.sw {
			r.down[s] = 0
		} else {
			r.exit[s], r.down[s] = r.cheapest(s, lid, r.below(s), r.down, link{none, none}, inf)
		}
	}
	for _, s := range r.topDown {
		r.cost[s] = r.down[s]
		if s != t.sw && !r.fromAbove[s] {
			r.exit[s], r.cost[s] = r.cheapest(s, lid, r.above(s), r.cost, r.exit[s], r.down[s])
		}
		if exit := r.exit[s]; exit.to != none {
			r.tables[s][lid] = r.Port(s, exit.channel)
			r.fromAbove[exit.to] = r.fromAbove[exit.to] || !r.climbs(s, exit.to)
		}
	}
	r.flow(+1)
}

// cheapest returns the link whose price plus the cost beyond it is lowest, if that beats best.
func (r *refiner) cheapest(s int32, lid int, links []link, beyond []float32, best link, least float32) (link, float32) {
	price, several := r.price, r.targets.at(lid+1).offset > 0 || r.targets[lid].offset > 0
	for _, l := range links {
		cost := price[l.channel] + beyond[l.to]
		if cost < least && several && r.sharesExit(s, lid, l.channel) {
			cost += 4 * (price[l.channel] - r.toll) // worth a detour, where those are allowed
		}
		if cost < least {
			best, least = l, cost
		}
	}
	return best, least
}

// flow adds or removes the traffic that follows exit: first what climbs, then what descends.
func (r *refiner) flow(sign int64) {
	copy(r.flows, r.hosts)
	pass := func(s int32, up bool) {
		if exit := r.exit[s]; exit.to != none && r.flows[s] > 0 && r.climbs(s, exit.to) == up {
			r.flows[exit.to] += r.flows[s]
			r.load[exit.channel] += sign * r.weight * int64(r.flows[s])
			r.reprice(exit.channel)
		}
	}
	for _, s := range slices.Backward(r.topDown) {
		pass(s, true)
	}
	for _, s := range r.topDown {
		pass(s, false)
	}
}
