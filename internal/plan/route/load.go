package route

import (
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// hop returns the channel by which s forwards lid and the switch that it leads
// to, which is none where the route ends.
func (p *Plan) hop(s int32, lid int) (c, next int32) {
	port := p.tables[s][lid]
	if port == fabric.NoRoute {
		return none, none
	}
	c = p.First[s] + int32(port)
	return c, p.Channels[c].To
}

// climbsFrom reports whether s forwards lid upward.
func (p *Plan) climbsFrom(s int32, lid int) bool {
	_, next := p.hop(s, lid)
	return p.climbs(s, next)
}

// feeds reports whether the neighbour at the end of l forwards lid back over that link.
func (p *Plan) feeds(l link, lid int) bool {
	return int32(p.tables[l.to][lid]) == p.Channels[l.channel].Back-p.First[l.to]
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
func (p *Plan) use(c int32) float64 { return float64(p.load[c]) * float64(p.Channels[c].Slow) }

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
	parts := make(chan []int64, p.targets.width()/iba.LFTBlockSize)
	parallel.Jobs(cap(parts), func() func(int) {
		t := tally{p, make([]int64, len(p.Channels)), make([]waiting, p.Size())}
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
	counted   []int64
	waitingAt []waiting // by switch
}

// waiting is traffic that a switch has not yet passed on.
type waiting struct {
	lids  uint64
	ports blockPorts
	flows [iba.LFTBlockSize]int32 // from other switches
}

// addBlock passes traffic up from the bottom, then down from the top, so each
// switch has all of it before its turn.
func (t *tally) addBlock(block int) {
	base := block * iba.LFTBlockSize
	var hostLIDs uint64
	for i, target := range t.targets[base:min(base+iba.LFTBlockSize, len(t.targets))] {
		hostLIDs |= uint64(count(target.isHost())) << i
	}
	if hostLIDs == 0 {
		return
	}
	// Each table is a cache miss. In a loop of their own, the misses overlap.
	for s, table := range t.tables {
		t.waitingAt[s].ports = blockPorts(table[base:])
	}
	for _, s := range slices.Backward(t.topDown) {
		if t.hosts[s] > 0 {
			t.waitingAt[s].lids = hostLIDs
		}
		t.pass(s, t.depth[s])
	}
	for _, s := range t.topDown {
		t.pass(s, int32(t.Size()))
	}
}

// pass forwards what waits at s, unless it is bound for depth limit or lower.
func (t *tally) pass(s int32, limit int32) {
	todo := t.waitingAt[s].lids
	if todo == 0 {
		return
	}
	ports, counted := t.Ports(s), t.counted[t.First[s]:]
	here, own, depth, all := &t.waitingAt[s], t.hosts[s], t.depth, t.waitingAt
	for ; todo != 0; todo &= todo - 1 {
		i := bits.TrailingZeros64(todo) & 63
		if port := int(here.ports[i]); port < len(ports) && ports[port].To != none {
			next := ports[port].To
			if depth[next] >= limit {
				continue
			}
			flows, there := here.flows[i]+own, &all[next]
			counted[port] += int64(flows)
			there.flows[i] += flows
			there.lids |= todo & -todo
		}
		here.flows[i] = 0
		here.lids &^= todo & -todo
	}
}
