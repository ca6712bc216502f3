package inspect

import (
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Use says whether a node or a link is in service.
type Use struct {
	Place
	InUse    bool   `json:"in_use" doc:"Its links are Active, and routes are free to take them"`
	Obstacle string `json:"obstacle,omitempty" doc:"Why it is not"`
}

// Use judges the link at a port or, with port number 0, a node.
func (v View) Use(at fabric.PortRef) Use {
	use := Use{Place: *PlaceOf(v.Fabric, at)}
	switch n := v.Fabric.Nodes[at.Node]; {
	case n.Absent:
		use.Obstacle = use.Node + " is unreachable"
	case v.isDrainedWhole(n):
		use.Obstacle = use.Node + " is drained"
	case at.Num != 0:
		use.Obstacle = v.linkObstacle(at)
	default:
		use.Obstacle = v.nodeObstacle(at)
	}
	use.InUse = use.Obstacle == ""
	return use
}

func (v View) linkObstacle(r fabric.PortRef) string {
	f := v.Fabric
	switch p, loss := f.Port(r), v.Losses.At(f, r); {
	case v.isDisabled(r):
		return "the link at " + f.PortName(r) + " is disabled"
	case !p.Peer.Valid():
		return f.PortName(r) + " has no link"
	case !f.IsActive(r):
		return "the link at " + f.PortName(r) + " is not Active"
	case v.isDrained(r):
		return "the link at " + f.PortName(r) + " is drained"
	case p.Avoid && f.IsTrunk(r) && loss.IsFlapping():
		return fmt.Sprintf("the link at %s is flapping, and avoided until %s", f.PortName(r), loss.HeldUntil.Local().Format(time.TimeOnly))
	case p.Avoid && f.IsTrunk(r):
		return "routes avoid the link at " + f.PortName(r)
	}
	return ""
}

func (v View) nodeObstacle(node fabric.PortRef) string {
	for r := range v.PortsAt(node) {
		if v.isDrained(r) || v.isDisabled(r) || !v.Fabric.Port(r).Peer.Valid() && !v.isLate(r) {
			continue
		}
		if obstacle := v.linkObstacle(r); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

// together is how far apart the links of a switch that restarts may be seen to go down.
const together = time.Minute

// isLate reports whether a link between switches went down together with one that is back.
// The links of a switch train one by one, but a cable that was dead before is not worth waiting for.
func (v View) isLate(r fabric.PortRef) bool {
	f := v.Fabric
	if far := f.Nodes[v.FormerPeer(r).Node]; !far.IsSwitch() || far.Absent {
		return false
	}
	for other := range v.PortsAt(fabric.PortRef{Node: r.Node}) {
		if loss := v.Losses.At(f, other); loss != nil && f.Port(other).Peer.Valid() && loss.Last.Sub(v.Losses.At(f, r).Last).Abs() < together {
			return true
		}
	}
	return false
}

// A shortage is a switch that has less than half of its uplinks in use.
type shortage struct{ left, all int }

// shortages counts the links that are drained or lost against each switch that is not drained itself.
// Where there are no levels, as in a torus, all links between switches are uplinks.
func (v View) shortages() map[fabric.NodeIndex]shortage {
	f, levels, short := v.Fabric, LevelsBy(v.Fabric, v.neighbour), map[fabric.NodeIndex]shortage{}
	for sw, n := range f.Switches() {
		var s shortage
		for r := range v.PortsAt(fabric.PortRef{Node: sw}) {
			if far := v.neighbour(r).Node; !f.Nodes[far].IsSwitch() || levels[far] < levels[sw] {
				continue
			}
			s.all++
			if f.Port(r).Peer.Valid() && !v.isDrained(r) {
				s.left++
			}
		}
		if 2*s.left < s.all && !v.isDrainedWhole(n) {
			short[sw] = s
		}
	}
	return short
}

// drainWarning names the worst of the shortages at the ends of a place's links, or is empty.
func (v View) drainWarning(at fabric.PortRef, short map[fabric.NodeIndex]shortage) string {
	var worst fabric.NodeIndex
	touched := map[fabric.NodeIndex]bool{}
	for r := range v.PortsAt(at) {
		for _, sw := range [...]fabric.NodeIndex{r.Node, v.neighbour(r).Node} {
			s, isShort := short[sw]
			if !isShort {
				continue
			}
			touched[sw] = true
			if worst == 0 || s.left*short[worst].all < short[worst].left*s.all {
				worst = sw
			}
		}
	}
	if worst == 0 {
		return ""
	}
	warning := fmt.Sprintf("%s is left with %d of its %d uplinks", v.Fabric.Name(worst), short[worst].left, short[worst].all)
	if len(touched) > 1 {
		warning += fmt.Sprintf(", and %d switches in all with less than half", len(touched))
	}
	return warning + "."
}
