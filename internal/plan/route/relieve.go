package route

import (
	"cmp"
	"math"
	"slices"
)

// lowerBound is a use that some link has under any routing.
func (p *Plan) lowerBound() (bound float64) {
	return slices.Max(append(p.evenUse(), 0))
}

// evenUse is, by switch, the use of its links if its own hosts' traffic is spread evenly over them.
func (p *Plan) evenUse() []float64 {
	lids, senders, even := float64(p.targets.hostLIDs()), float64(sum(p.hosts)), make([]float64, p.Size())
	for s, hosts := range p.hosts {
		bandwidth := 0.0
		for _, l := range p.neighbours(int32(s)) {
			bandwidth += 1 / float64(p.Channels[l.channel].Slow)
		}
		if hosts > 0 && bandwidth > 0 {
			even[s] = float64(hosts) * lids * (1 - float64(hosts)/senders) / bandwidth
		}
	}
	return even
}

// relieve moves traffic off the busiest links, until the busiest of all is
// down to enough or can shed no more, or the work or the changed blocks pass
// their limits. It reports whether it stayed within them.
func (d *draft) relieve(enough float64, work, blocks int) bool {
	within := func() bool { return d.work < work && d.blocks < blocks }
	enough = max(enough, 1.01*d.lowerBound())
	var hot []int32
	for within() {
		d.rescale()
		goal := max(0.5/d.scale, enough)
		hot = hot[:0]
		for _, l := range d.links {
			if d.use(l.channel) > goal {
				hot = append(hot, l.channel)
			}
		}
		d.work += len(d.links)
		if len(hot) == 0 {
			return true
		}
		slices.SortStableFunc(hot, func(a, b int32) int { return cmp.Compare(d.use(b), d.use(a)) })
		for i, c := range hot {
			if before := d.use(c); before > goal && within() {
				d.shed(c, goal)
				if i == 0 && d.use(c) == before {
					return true
				}
				goal = max(goal, d.use(c)) // nothing is gained by going lower than a link that cannot
			}
		}
	}
	return false
}

// shed moves traffic off a channel until its use is down to goal. It first tries
// the switches that pass on the traffic of others, where one write moves the most.
func (d *draft) shed(c int32, goal float64) {
	// divert moves what it can at s and upstream of it, the farthest first,
	// and returns the flows that s still sends toward c.
	var divert func(s int32, lid int, inBulk bool) int64
	divert = func(s int32, lid int, inBulk bool) int64 {
		flows := int64(d.hosts[s])
		for _, l := range d.mayFeed(s, lid) {
			if d.feeds(l, lid) && d.use(c) > goal {
				flows += divert(l.to, lid, inBulk)
			}
		}
		if flows == 0 || inBulk && flows == int64(d.hosts[s]) || d.use(c) <= goal {
			return flows
		}
		if d.improve(s, lid, flows, c) {
			return 0
		}
		if !d.climbsFrom(s, lid) && d.fedFromAbove(s, lid) {
			freed := d.release(s, lid, flows/8)
			flows = d.inflow(s, lid)
			if freed && d.improve(s, lid, flows, c) {
				return 0
			}
		}
		return flows
	}
	s := d.From(c)
	for _, inBulk := range []bool{true, false} {
		for lid := range d.entries(s, d.Port(s, c)) {
			if d.use(c) > goal && d.movable(lid) {
				divert(s, lid, inBulk)
			}
		}
	}
}

// release frees s to send lid upward, by sending the switches above it another
// way. It gives up at one that carries more than a few flows: the point is that
// a spine's own packets should not tie all of a leaf's to one link.
func (d *draft) release(s int32, lid int, few int64) bool {
	for _, above := range d.above(s) {
		if !d.feeds(above, lid) {
			continue
		}
		feeder := above.to
		if d.inflow(feeder, lid) > few || d.hosts[feeder] > d.hosts[s] {
			return false
		}
		links := slices.DeleteFunc(slices.Clone(d.below(feeder)), func(l link) bool { return l.to == s || d.climbsFrom(l.to, lid) })
		if len(links) == 0 {
			links = d.above(feeder)
			if len(links) == 0 || !d.release(feeder, lid, few) {
				return false
			}
		}
		flows := d.inflow(feeder, lid)
		d.carry(d.load, feeder, lid, -flows)
		best := slices.MinFunc(links, func(a, b link) int {
			return cmp.Compare(d.detour(a, lid, flows+1, unbounded, unbounded, math.MaxInt32), d.detour(b, lid, flows+1, unbounded, unbounded, math.MaxInt32))
		})
		d.set(feeder, lid, d.Port(feeder, best.channel))
		d.carry(d.load, feeder, lid, flows)
	}
	return !d.fedFromAbove(s, lid)
}
