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
func (l Links) Use(at fabric.PortRef) Use {
	use := Use{Place: *PlaceOf(l.Fabric, at)}
	switch n := l.Fabric.Nodes[at.Node]; {
	case n.Absent:
		use.Obstacle = use.Node + " is unreachable"
	case l.isDrainedWhole(n):
		use.Obstacle = use.Node + " is drained"
	case at.Num != 0:
		use.Obstacle = l.linkObstacle(at)
	default:
		use.Obstacle = l.nodeObstacle(at)
	}
	use.InUse = use.Obstacle == ""
	return use
}

func (l Links) linkObstacle(r fabric.PortRef) string {
	f := l.Fabric
	switch p, loss := f.Port(r), l.Losses.At(f, r); {
	case l.isDisabled(r):
		return "the link at " + f.PortName(r) + " is disabled"
	case !p.Peer.Valid():
		return f.PortName(r) + " has no link"
	case !f.IsActive(r):
		return "the link at " + f.PortName(r) + " is not Active"
	case l.isDrained(r):
		return "the link at " + f.PortName(r) + " is drained"
	case p.Avoid && f.IsTrunk(r) && loss.IsFlapping():
		return fmt.Sprintf("the link at %s is flapping, and avoided until %s", f.PortName(r), loss.HeldUntil.Local().Format(time.TimeOnly))
	case p.Avoid && f.IsTrunk(r):
		return "routes avoid the link at " + f.PortName(r)
	}
	return ""
}

func (l Links) nodeObstacle(node fabric.PortRef) string {
	for r := range PortsAt(l.Fabric, node) {
		if l.isDrained(r) || l.isDisabled(r) || !l.Fabric.Port(r).Peer.Valid() && !l.isLate(r) {
			continue
		}
		if obstacle := l.linkObstacle(r); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

// together is how far apart the links of a switch that restarts may be seen to go down.
const together = time.Minute

// isLate reports whether a link between switches went down together with one that is back.
// The links of a switch train one by one, but a cable that was dead before is not worth waiting for.
func (l Links) isLate(r fabric.PortRef) bool {
	f := l.Fabric
	if far := f.Nodes[l.FormerPeer(r).Node]; !far.IsSwitch() || far.Absent {
		return false
	}
	for other := range PortsAt(l.Fabric, fabric.PortRef{Node: r.Node}) {
		if loss := l.Losses.At(f, other); loss != nil && f.Port(other).Peer.Valid() && loss.Last.Sub(l.Losses.At(f, r).Last).Abs() < together {
			return true
		}
	}
	return false
}
