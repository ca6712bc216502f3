package verify

import (
	"cmp"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Risk is the loss of one switch, or of one cable between switches.
type Risk struct {
	Place fabric.PortRef // Num is 0 for a switch
	// CutOff is the number of hosts that would be outside the largest piece left, a switch's own among them.
	CutOff int
	// Alike is the number of further switches or cables with the same prospects.
	Alike int

	// strain stands for the load for each Gb/s on the links that would take over.
	strain float64
}

// Risks lists the single failures, one for each set of those that are alike, with those that look worst first.
func Risks(f *fabric.Fabric, routes *fabric.Routes) []Risk {
	v := newView(f, routes)
	load, rates := v.flood(v.hostLIDs()).load, v.rates()
	cuts := newCuts(v)
	var risks []Risk
	for s := range int32(len(v.switches)) {
		if !v.present(s) {
			continue
		}
		sw := &v.switches[s]
		whole := Risk{Place: fabric.PortRef{Node: sw.node}, CutOff: cuts.bySwitch[s]}
		for channel := sw.base; channel < sw.base+sw.ports; channel++ {
			if v.leadsTo[channel] == 0 {
				continue
			}
			back := v.opposite(channel)
			whole.strain = max(whole.strain, v.strain(back, load, rates, func(c int32) bool { return v.leadsTo[c] == s }))
			if v.compareEnds(v.portOf(channel), v.portOf(back)) < 0 {
				lost := func(c int32) bool { return c == channel || c == back }
				strain := max(v.strain(channel, load, rates, lost), v.strain(back, load, rates, lost))
				risks = append(risks, Risk{Place: v.portOf(channel), CutOff: max(cuts.byChannel[channel], cuts.byChannel[back]), strain: strain})
			}
		}
		risks = append(risks, whole)
	}
	prospects := func(a, b Risk) int {
		return cmp.Or(cmp.Compare(b.CutOff, a.CutOff), cmp.Compare(b.strain, a.strain), cmp.Compare(min(a.Place.Num, 1), min(b.Place.Num, 1)))
	}
	slices.SortFunc(risks, func(a, b Risk) int { return cmp.Or(prospects(a, b), v.compareEnds(a.Place, b.Place)) })
	var kinds []Risk
	for _, risk := range risks {
		if last := len(kinds) - 1; last >= 0 && prospects(kinds[last], risk) == 0 {
			kinds[last].Alike++
		} else {
			kinds = append(kinds, risk)
		}
	}
	return kinds
}

func (v *view) opposite(channel int32) int32 {
	return v.switches[v.leadsTo[channel]].base + int32(v.fabric.Port(v.portOf(channel)).Peer.Num)
}

// strain spreads the load of the lost channels of a switch over those of its
// links that are at least half as busy as one of them, and so may lead the same
// way. It is a rounded logarithm, so that places which differ by a few pairs are alike.
func (v *view) strain(channel int32, load []int, rates []float32, lost func(channel int32) bool) float64 {
	sw := &v.switches[v.owner[channel]]
	own, pairs, gbps := float64(load[channel])/max(float64(rates[channel]), unknownGbps), 0, 0.0
	moved := 0
	for c := sw.base; c < sw.base+sw.ports; c++ {
		rate := max(float64(rates[c]), unknownGbps)
		switch {
		case v.leadsTo[c] == 0:
		case lost(c):
			moved += load[c]
		case 2*float64(load[c])/rate >= own:
			pairs, gbps = pairs+load[c], gbps+rate
		}
	}
	strain := 2 * own
	if gbps > 0 {
		strain = float64(pairs+moved) / gbps
	}
	const step = 0.02
	return math.Round(math.Log1p(strain) / step)
}

// cuts finds, in one depth-first search, how many hosts each loss would cut off.
type cuts struct {
	*view
	bySwitch, byChannel []int
	entered             []int32 // by switch: its place in the search, from 1
	count               int32
	hosts               int // in the piece being searched
}

func newCuts(v *view) *cuts {
	c := &cuts{view: v, bySwitch: make([]int, len(v.switches)), byChannel: make([]int, len(v.leadsTo)), entered: make([]int32, len(v.switches))}
	piece, hosts := v.pieces(), make([]int, len(v.switches))
	for s, sw := range v.switches {
		hosts[piece[s]] += int(sw.hosts)
	}
	for s := range int32(len(v.switches)) {
		if c.entered[s] == 0 {
			c.hosts = hosts[piece[s]]
			c.search(s, -1)
		}
	}
	return c
}

// search returns the hosts from s down, and the earliest place that a cable from there leads to.
func (c *cuts) search(s, toParent int32) (hosts int, earliest int32) {
	c.count++
	sw := &c.switches[s]
	c.entered[s], hosts, earliest = c.count, int(sw.hosts), c.count
	rest, largest := c.hosts-hosts, 0 // of the pieces that s would leave
	for channel := sw.base; channel < sw.base+sw.ports; channel++ {
		next := c.leadsTo[channel]
		if next == 0 || channel == toParent {
			continue
		}
		if c.entered[next] != 0 {
			earliest = min(earliest, c.entered[next])
			continue
		}
		below, reach := c.search(next, c.opposite(channel))
		hosts, earliest = hosts+below, min(earliest, reach)
		if reach >= c.entered[s] {
			rest, largest = rest-below, max(largest, below)
		}
		if reach > c.entered[s] {
			c.byChannel[channel] = min(below, c.hosts-below)
		}
	}
	c.bySwitch[s] = c.hosts - max(rest, largest)
	return hosts, earliest
}
