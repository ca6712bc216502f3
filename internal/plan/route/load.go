package route

import (
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// hop returns the channel by which s forwards lid and the switch that it leads
// to, which is none where the route ends.
func (p *Plan) hop(s int32, lid int) (c, next int32) {
	port := p.tables[s][lid]
	if port == fabric.NoRoute {
		return none, none
	}
	c = p.first[s] + int32(port)
	return c, p.channels[c].to
}

// climbsFrom reports whether s forwards lid upward.
func (p *Plan) climbsFrom(s int32, lid int) bool {
	_, next := p.hop(s, lid)
	return p.climbs(s, next)
}

// feeds reports whether the neighbour at the end of l forwards lid back over that link.
func (p *Plan) feeds(l link, lid int) bool {
	return int32(p.tables[l.to][lid]) == p.channels[l.channel].back-p.first[l.to]
}

// fedFromAbove reports whether s is sent lid from above, and so has to pass it down.
func (p *Plan) fedFromAbove(s int32, lid int) bool {
	return slices.ContainsFunc(p.above(s), func(l link) bool { return p.feeds(l, lid) })
}

// carry adds flows to the load of each link on the route from s to lid.
func (p *Plan) carry(load []int64, s int32, lid int, flows int64) {
	for c, next := p.hop(s, lid); next != none; c, next = p.hop(next, lid) {
		load[c] += flows
	}
}

// use is a channel's load for its bandwidth.
func (p *Plan) use(c int32) float64 { return float64(p.load[c]) * float64(p.channels[c].slow) }

// A score says how well traffic is spread. Lower is better.
type score struct {
	peak     float64 // the use of the busiest link
	crowding float64 // how much the mean flow meets of the others
}

func (s score) overall() float64 { return s.peak * s.crowding }

func (p *Plan) score() (s score) {
	for _, l := range p.links {
		use := p.use(l.channel)
		s.peak = max(s.peak, use)
		s.crowding += use * float64(p.load[l.channel])
	}
	return s
}

// countLoad sets the number of host pairs on each channel.
func (p *Plan) countLoad() {
	parts := make(chan []int64, p.width()/iba.LFTBlockSize)
	inParallel(cap(parts), func() func(int) {
		t := tally{p, make([]int64, len(p.channels)), make([][iba.LFTBlockSize]int32, p.size()), make([]uint64, p.size())}
		parts <- t.counted
		return t.addBlock
	})
	close(parts)
	p.load = <-parts
	for part := range parts {
		for c, flows := range part {
			p.load[c] += flows
		}
	}
}

// A tally follows the traffic to one block of LIDs at a time.
type tally struct {
	*Plan
	counted []int64
	flows   [][iba.LFTBlockSize]int32 // arrived at each switch and not yet passed on
	waiting []uint64                  // which of those are not zero
}

// addBlock passes traffic up from the bottom, then down from the top, so each
// switch has all of it before its turn.
func (t *tally) addBlock(block int) {
	base := block * iba.LFTBlockSize
	var hostLIDs uint64
	for i, target := range t.targets[base:min(base+iba.LFTBlockSize, len(t.targets))] {
		hostLIDs |= uint64(count(target.isHost())) << i
	}
	for _, s := range slices.Backward(t.topDown) {
		if t.hosts[s] > 0 {
			t.waiting[s] = hostLIDs
		}
		t.pass(s, base, t.depth[s])
	}
	for _, s := range t.topDown {
		t.pass(s, base, int32(t.size()))
	}
}

// pass forwards what waits at s, unless it is bound for depth limit or lower.
func (t *tally) pass(s int32, base int, limit int32) {
	row := (*[iba.LFTBlockSize]uint8)(t.tables[s][base:])
	ports, counted, flows, own := t.ports(s), t.counted[t.first[s]:], &t.flows[s], t.hosts[s]
	var held uint64
	for todo := t.waiting[s]; todo != 0; todo &= todo - 1 {
		i := bits.TrailingZeros64(todo) & 63
		if port := int(row[i]); port < len(ports) && ports[port].to != none {
			next := ports[port].to
			if t.depth[next] >= limit {
				held |= 1 << i
				continue
			}
			counted[port] += int64(flows[i] + own)
			t.flows[next][i] += flows[i] + own
			t.waiting[next] |= 1 << i
		}
		flows[i] = 0
	}
	t.waiting[s] = held
}
