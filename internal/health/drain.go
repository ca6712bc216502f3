package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	// drainNote marks our drains. They carry the serial numbers in their note, so
	// that whichever manager is master can tell that the cable has been changed.
	drainNote = "automatic, for bit errors, until %q or %q is replaced"
	// drainAfter is how many readings in a row must be over a limit.
	drainAfter = 2
	// mostDrains in a round bounds the work, since each is tried on the whole fabric.
	mostDrains = 16
)

// A Drain is a link to take out of use.
type Drain struct {
	Port fabric.PortRef // the end that counts the errors
	Note string
}

// Drains chooses the links between switches to drain, the worst first. With those
// that are out of use already, they take at most share of the capacity that each
// switch has to other switches, and cut nobody off.
func (m *Monitor) Drains(f *fabric.Fabric, inForce changes.List, share float64) (drains []Drain) {
	var failing []fabric.PortRef
	for i, n := range f.Switches() {
		ends := m.state.device(n.Info.NodeGUID).ends
		for num := range ends {
			r := fabric.PortRef{Node: i, Num: uint8(num + 1)}
			if e := &ends[num]; e.knows(bitErrorsPart) && e.errors.high >= drainAfter && m.isCurrent(f, r) && f.IsTrunk(r) {
				failing = append(failing, r)
			}
		}
	}
	slices.SortFunc(failing, func(a, b fabric.PortRef) int {
		x, y := &m.state.end(placeOf(f, a)).errors.rates, &m.state.end(placeOf(f, b)).errors.rates
		return cmp.Or(cmp.Compare(y.symbol, x.symbol), cmp.Compare(y.worst, x.worst), placeOf(f, a).compare(placeOf(f, b)))
	})
	drained, trials := inForce.DrainedPorts(f), 0
	for _, r := range failing {
		far := f.Port(r).Peer
		if drained[r] || !hasRoom(f, r, drained, share) || !hasRoom(f, far, drained, share) || trials == mostDrains {
			continue
		}
		trials++
		drain := changes.Change{Subject: changes.Subject{GUID: placeOf(f, r).node, Port: r.Num}}
		if inForce.Strands(f, drain) == nil {
			inForce, drained[r], drained[far] = append(changes.List{drain}, inForce...), true, true
			drains = append(drains, Drain{r, fmt.Sprintf(drainNote, m.serialAt(f, r), m.serialAt(f, far))})
		}
	}
	return drains
}

// isCurrent reports whether what was read at a port is of the link that it has now.
func (m *Monitor) isCurrent(f *fabric.Fabric, r fabric.PortRef) bool {
	read := m.state.end(placeOf(f, r)).link
	return f.Has(r) && f.IsActive(r) && read.up && read.far() == placeOf(f, f.Port(r).Peer)
}

func hasRoom(f *fabric.Fabric, more fabric.PortRef, drained map[fabric.PortRef]bool, share float64) bool {
	var all, out int
	for r, p := range f.PortsOf(more.Node) {
		if !f.IsTrunk(r) {
			continue
		}
		all += p.Mbps()
		if r == more || drained[r] || p.Avoid {
			out += p.Mbps()
		}
	}
	return float64(out) <= share*float64(all)
}

// serialAt is empty if it is unknown.
func (m *Monitor) serialAt(f *fabric.Fabric, r fabric.PortRef) string {
	if e := m.state.end(placeOf(f, r)); e.knows(modulePart) {
		return e.module.serialNumber()
	}
	return ""
}

// Repaired lists the drains that Drains chose, whose link has a new module and has since been read within the limits.
func (m *Monitor) Repaired(f *fabric.Fabric, inForce changes.List) (repaired []changes.Subject) {
	options := m.cfg.Options()
	for _, c := range inForce {
		if !c.IsDrain() {
			break // drains sort first
		}
		var noted [2]string
		_, err := fmt.Sscanf(c.Note, drainNote, &noted[0], &noted[1])
		r := place{c.GUID, c.Port}.in(f)
		if err != nil || c.Removed || !r.Valid() || !m.isCurrent(f, r) {
			continue
		}
		replaced, sound := false, true
		for i, end := range [...]fabric.PortRef{r, f.Port(r).Peer} {
			e, serial := m.state.end(placeOf(f, end)), m.serialAt(f, end)
			replaced = replaced || noted[i] != "" && serial != "" && !slices.Contains(noted[:], serial)
			// The end that counted the errors must show that they are over. The other may be unable to.
			if e.knows(bitErrorsPart) {
				sound = sound && e.errors.seconds != 0 && !e.errors.isHigh(&options)
			} else {
				sound = sound && end != r
			}
		}
		if replaced && sound {
			repaired = append(repaired, c.Subject)
		}
	}
	return repaired
}
