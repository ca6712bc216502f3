package flap

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// together is the time within which all of a failing switch's links are found down.
const together = 30 * time.Second

// Failed takes the switches among some nodes that have gone or restarted. That is no fault of their cables,
// so the losses around that time do not count. A switch that hangs on one cable cannot be told from it.
func (t *Tracker) Failed(now time.Time, f *fabric.Fabric, nodes []fabric.NodeIndex) {
	var amended []*Loss
	for _, i := range nodes {
		if !f.Nodes[i].IsSwitch() {
			continue
		}
		recent, trunks := t.recentAt(now, f, i)
		if trunks < 2 {
			continue
		}
		if t.failed == nil {
			t.failed = map[iba.GUID]time.Time{}
		}
		t.failed[f.Nodes[i].Info.NodeGUID] = now
		for _, l := range recent {
			if l.uncounted != nil {
				amended = append(amended, l.amended(l.uncounted))
			}
		}
	}
	t.keep(amended...)
}

// recentAt returns the links that a switch has just lost, and how many to other switches it has or had.
func (t *Tracker) recentAt(now time.Time, f *fabric.Fabric, sw fabric.NodeIndex) (recent []*Loss, trunks int) {
	for r, p := range f.PortsOf(sw) {
		far := p.Peer.Node
		if l := t.losses.At(f, r); l != nil && now.Sub(l.Last) < together {
			a, b := l.Ends(f)
			recent, far = append(recent, l), a.Node
			if a == r {
				far = b.Node
			}
		}
		if f.Nodes[far].IsSwitch() {
			trunks++
		}
	}
	return recent, trunks
}

func (t *Tracker) excused(now time.Time, cable [2]End) bool {
	return slices.ContainsFunc(cable[:], func(end End) bool { return now.Sub(t.failed[end.Node]) < together })
}

// amended returns l with the count of another record. It is later by an instant, so that it replaces l wherever the two meet.
func (l *Loss) amended(count *Loss) *Loss {
	return &Loss{Cable: l.Cable, Last: l.Last.Add(1), Times: count.Times, HeldUntil: count.HeldUntil, Hold: count.Hold, Intended: l.Intended}
}

// Pardon forgets how often the links at some ports, or with port number 0 at nodes, were lost. It returns how many were flapping.
func (t *Tracker) Pardon(places []End) (flapping int) {
	named := map[End]bool{}
	for _, end := range places {
		named[end] = true
	}
	var amended []*Loss
	for _, l := range t.losses.All() {
		if len(l.Times) == 0 || !slices.ContainsFunc(l.Cable[:], func(end End) bool { return named[end] || named[End{Node: end.Node}] }) {
			continue
		}
		if l.IsFlapping() {
			flapping++
		}
		amended = append(amended, l.amended(new(Loss)))
	}
	t.keep(amended...)
	return flapping
}
