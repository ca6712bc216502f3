package flap

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// avoidedShare is the most that a switch gives up of its capacity to other switches, unless that is a single link.
const avoidedShare = 0.25

// Avoided lists both ends of the flapping links that routes are to keep off. Those that have relapsed
// most come first. Links that are equally suspect are all avoided at a switch, or else all share its load.
func (t *Tracker) Avoided(f *fabric.Fabric, drained map[fabric.PortRef]bool) (ports []fabric.PortRef) {
	byHold := map[time.Duration][]fabric.Link{}
	for end, l := range t.losses {
		if !l.IsFlapping() || end != l.Cable[0] {
			continue
		}
		if a, b := l.Ends(f); a.Valid() && b.Valid() && f.Port(a).Peer == b && f.IsTrunk(a) && !drained[a] {
			byHold[l.Hold] = append(byHold[l.Hold], fabric.Link{A: a, B: b})
		}
	}
	suspect := map[fabric.NodeIndex][]fabric.PortRef{}
	for _, hold := range slices.SortedFunc(maps.Keys(byHold), func(a, b time.Duration) int { return cmp.Compare(b, a) }) {
		for _, link := range byHold[hold] {
			suspect[link.A.Node], suspect[link.B.Node] = append(suspect[link.A.Node], link.A), append(suspect[link.B.Node], link.B)
		}
		for _, link := range byHold[hold] {
			if canSpare(f, suspect[link.A.Node], drained) && canSpare(f, suspect[link.B.Node], drained) {
				ports = append(ports, link.A, link.B)
			}
		}
	}
	return ports
}

// canSpare reports whether a switch can do without some of its ports.
func canSpare(f *fabric.Fabric, ports []fabric.PortRef, drained map[fabric.PortRef]bool) bool {
	capacity, asked := 0, 0
	for r, p := range f.PortsOf(ports[0].Node) {
		if f.IsTrunk(r) && !drained[r] {
			capacity += p.Mbps()
		}
	}
	for _, r := range ports {
		asked += f.Port(r).Mbps()
	}
	return len(ports) == 1 || float64(asked) <= avoidedShare*float64(capacity)
}
