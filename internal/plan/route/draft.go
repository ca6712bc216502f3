package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
)

// A draft is a plan that is being edited. It owns its load, and copies a table
// when it first changes it.
type draft struct {
	*Plan
	owned  []bool
	scale  float64 // 1 over the use that counts as high
	blocks int     // how many blocks have come to differ from original
	work   int     // table entries looked at, to bound the effort without a clock
	weight int64   // how many times a flow counts; see inShards
	sample int     // unless 0, how many of its links improve tries

	original      [][]uint8
	firstLIDsStay bool
	keepShort     bool // no route may become longer
}

// edit starts a draft from a copy of p.
func (p *Plan) edit() *draft {
	next := *p
	next.tables, next.load = slices.Clone(p.tables), slices.Clone(p.load)
	d := &draft{Plan: &next, owned: make([]bool, p.Size()), original: p.tables, weight: 1}
	d.rescale()
	return d
}

// editInPlace starts a draft from a plan that nobody else has seen.
func (p *Plan) editInPlace() *draft {
	d := &draft{Plan: p, owned: filled(p.Size(), true), weight: 1}
	d.rescale()
	return d
}

func (d *draft) rescale() {
	d.scale = 1
	if len(d.load) == len(d.Channels) {
		d.scale = 1 / max(d.score().peak, 1)
	}
}

func (d *draft) set(s int32, lid int, port uint8) {
	if d.tables[s][lid] == port {
		return
	}
	if !d.owned[s] {
		d.tables[s], d.owned[s] = slices.Clone(d.tables[s]), true
	}
	if at := lid &^ (iba.LFTBlockSize - 1); d.original != nil {
		d.blocks += count(*(*blockPorts)(d.tables[s][at:]) == *(*blockPorts)(d.original[s][at:]))
	}
	d.tables[s][lid] = port
}

// movable reports whether lid carries load that balancing may move.
func (d *draft) movable(lid int) bool {
	return d.targets[lid].isHost() && (d.targets[lid].offset > 0 || !d.firstLIDsStay) && !d.fixed.Has(iba.LID(lid))
}

// inflow is the number of hosts whose route to lid passes s.
func (d *draft) inflow(s int32, lid int) int64 {
	flows := int64(d.hosts[s])
	for _, l := range d.mayFeed(s, lid) {
		if d.feeds(l, lid) {
			flows += d.inflow(l.to, lid)
		}
	}
	return flows
}

// mayFeed returns the links over which s may be sent lid.
func (d *draft) mayFeed(s int32, lid int) []link {
	links := d.neighbours(s)
	if d.climbsFrom(s, lid) {
		links = d.below(s)
	}
	d.work += len(links)
	return links
}

// strain is what a link costs at a use between 0 and about 1. It counts hops at
// low use and rises steeply near the peak, so that lowering the sum over all
// links keeps routes short and flattens the busiest links first.
func strain(u float64) float64 {
	u2 := u * u
	u4 := u2 * u2
	return 0.1*u + 0.5*u2 + u4*u4
}

// detour is the strain that flows would add by leaving through l for lid, or
// limit if that is no less, if some link would be as busy as ceiling, or if the
// path has more than hops links.
func (d *draft) detour(l link, lid int, flows int64, limit, ceiling float64, hops int32) float64 {
	added := 0.0
	for c, next := l.channel, l.to; next != none; c, next = d.hop(next, lid) {
		d.work++
		hops--
		unit := float64(d.Channels[c].Slow) * d.scale
		before, after := float64(d.load[c])*unit, float64(d.load[c]+flows)*unit
		added += strain(after) - strain(before)
		if added >= limit || after >= ceiling || hops < 0 {
			return limit
		}
	}
	return added
}

// improve moves the flows that pass s for lid to the exit where they add the
// least strain, and reports whether they moved. Unless hot is none, they move
// only to a path whose links all stay less busy than that channel is.
func (d *draft) improve(s int32, lid int, flows int64, hot int32) bool {
	c, next := d.hop(s, lid)
	if flows == 0 || next == none {
		return false
	}
	ceiling := unbounded
	if hot != none {
		ceiling = d.use(hot) * d.scale * (1 - 1e-9)
	}
	d.carry(d.load, s, lid, -flows)
	best, hops := link{next, c}, d.allowedHops(s, lid)
	least := d.detour(best, lid, flows, unbounded, unbounded, hops) * 0.99 // a move has to be worth its write
	links := d.neighbours(s)
	if !d.climbs(s, next) && d.fedFromAbove(s, lid) {
		links = d.below(s)
	}
	shared, tries := d.sharesExit(s, lid, c), len(links)
	if d.sample > 0 {
		tries = min(tries, d.sample)
	}
	for try := range tries {
		l := links[try]
		if tries < len(links) {
			l = links[scatter(s, lid, try, len(links))]
		}
		if l.channel == c || !d.climbs(s, l.to) && d.climbsFrom(l.to, lid) || !shared && d.sharesExit(s, lid, l.channel) {
			continue
		}
		if added := d.detour(l, lid, flows, least, ceiling, hops); added < least {
			best, least = l, added
		}
	}
	d.set(s, lid, d.Port(s, best.channel))
	d.carry(d.load, s, lid, flows)
	return best.channel != c
}

const unbounded = 1e300

// allowedHops is the most links that a new route from s to lid may have.
func (d *draft) allowedHops(s int32, lid int) int32 {
	if d.keepShort {
		return d.length(s, lid)
	}
	return int32(d.Size())
}

// A port with many LIDs keeps them apart in groups of this size, as no switch has an exit for each.
const exitGroup = 8

// sharesExit reports whether another LID of the same group leaves s by channel c.
func (d *draft) sharesExit(s int32, lid int, c int32) bool {
	base := lid - int(d.targets[lid].offset%exitGroup)
	for other := base; other < min(base+exitGroup, len(d.targets)) && int(d.targets[other].offset%exitGroup) == other-base; other++ {
		if other != lid && int32(d.tables[s][other]) == c-d.First[s] {
			return true
		}
	}
	return false
}
