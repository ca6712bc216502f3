package group

import (
	"iter"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// links says what the fabric can carry for a group.
type links struct {
	view     *query.View
	trees    *mcast.Trees
	capacity int // MLIDs that every switch can hold
}

func (l *links) follow(v *query.View) {
	if l.view == nil || l.view.Routing != v.Routing {
		l.trees = mcast.NewTrees(v.Routing.Tree)
	}
	l.view, l.capacity = v, mlidCount
	for _, sw := range v.Fabric.Switches() {
		if capacity := int(sw.Switch.MulticastFDBCap); capacity > 0 {
			l.capacity = min(l.capacity, capacity)
		}
	}
}

// safeSL is the SL that the routing gives a group for which the policy wants another.
func (l *links) safeSL(wanted iba.SL) iba.SL {
	if lanes := l.view.Routing.Routes.Lanes; lanes != nil {
		return lanes.PathSL(l.view.Fabric.Origin, iba.MinMulticastLID, wanted)
	}
	return wanted
}

// branch yields a port, and then each link from its switch to the root of an MLID's tree.
func (l *links) branch(port fabric.PortRef, mlid iba.LID) iter.Seq[fabric.PortRef] {
	return func(yield func(fabric.PortRef) bool) {
		if !yield(port) {
			return
		}
		f := l.view.Fabric
		if port.Num != 0 {
			port = f.Port(port).Peer
		}
		for up := range l.trees.For(mlid).Above(f, port.Node) {
			if !yield(up) {
				return
			}
		}
	}
}

// carries checks a group against the links from a port to its tree's root.
func (l *links) carries(port fabric.PortRef, g *iba.MCMemberRecord) *refusal {
	for link := range l.branch(port, g.MLID) {
		switch c := l.view.Link(link); {
		case c.MTU < g.MTU:
			return invalid("the group has MTU %v, and the link at %s carries %v", g.MTU, l.view.Fabric.PortName(link), c.MTU)
		case int(c.Mbps) < g.Rate.Mbps():
			return invalid("the group has rate %v, and the link at %s carries %v",
				g.Rate, l.view.Fabric.PortName(link), iba.RateAtMost(int(c.Mbps), iba.MaxRate))
		}
	}
	return nil
}
