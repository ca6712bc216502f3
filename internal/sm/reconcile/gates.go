package reconcile

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// gates hold the prerequisites for a link to go Active.
//
// A link between switches waits for both of their tables. A host's waits until
// the SA knows the host and the routes between the two are confirmed, so that
// its first query is answered.
type gates struct {
	writers
	s         *smp.Session
	explorer  *discover.Explorer
	owner     Owner
	router    *router
	publisher *publisher
	intake    *intake

	// due says that a host has been turned away, and that something has happened since.
	due, waiting bool
	// lenient lets hosts in whose routes are stuck at a stubborn switch.
	lenient    bool
	generation int
	served     *fabric.Fabric
	checking   bool
	pause      pause
}

func (g *gates) Routed() bool { return g.router.planned != nil }

func (g *gates) MayActivate(r fabric.PortRef) bool {
	f := g.s.Fabric
	if !g.router.covers(r) {
		return false
	}
	host := r
	for _, end := range [...]fabric.PortRef{r, f.Port(r).Peer} {
		switch {
		case !end.Valid():
		case !f.Nodes[end.Node].IsSwitch():
			host = end
		case !g.unicast.MayActivate(end) || !g.multicast.MayActivate(end.Node, !f.IsTrunk(r)):
			return false
		}
	}
	return f.IsTrunk(r) || g.Served(host)
}

func (g *gates) Served(host fabric.PortRef) bool {
	f, served := g.s.Fabric, g.publisher.served
	isArmed := func(r fabric.PortRef) bool { return !r.Valid() || served.Port(r).Info.PortState >= iba.PortArmed }
	switch {
	case !g.router.covers(host):
		return false
	case !g.lenient && served != nil && !g.connects(host) || g.intake.checking.Pending():
		g.waiting = true
		return false
	case served == nil || !sameLink(served, f, host) || !isArmed(host) || !isArmed(f.Port(host).Peer):
		g.publisher.dirty, g.publisher.wanted = true, true
		return false
	}
	return true
}

// connects reports whether packets get from an end port to our own, and back.
func (g *gates) connects(host fabric.PortRef) bool {
	f, held := g.s.Fabric, g.unicast.Held()
	switchOf := func(r fabric.PortRef) fabric.NodeIndex {
		if r.Num == 0 {
			return r.Node
		}
		return f.Port(r).Peer.Node
	}
	near, far := switchOf(f.Origin), switchOf(host)
	if host == f.Origin || !f.Nodes[near].IsSwitch() {
		return true
	}
	return (f.Origin.Num == 0 || f.IsActive(f.Origin)) && held.Delivers(near, f.Port(host).LID) && held.Delivers(far, f.Port(f.Origin).LID)
}

// guestMayActivate is Served for a virtual port, whose physical port has to be Active.
func (g *gates) guestMayActivate(e fabric.Endpoint) bool {
	f, served := g.s.Fabric, g.publisher.served
	if !f.IsActive(e.PortRef) || !g.Served(e.PortRef) {
		return false
	}
	lid := f.LIDOf(e)
	if served.ByGUID(f.GUIDOf(e)) != e || served.LIDOf(e) != lid {
		g.publisher.dirty, g.publisher.wanted = true, true
		return false
	}
	near := f.Origin.Node
	if f.Origin.Num != 0 {
		near = f.Port(f.Origin).Peer.Node
	}
	routed := g.lenient || !f.Nodes[near].IsSwitch() || g.unicast.Held().Delivers(near, lid)
	g.waiting = g.waiting || !routed
	return routed
}

func (g *gates) Advanced(host fabric.PortRef) { g.virtual.Touch(host) }

func (g *gates) Resetting(host fabric.PortRef) { g.explorer.Expect(g.s.Fabric.Port(host).Peer.Node) }

func (g *gates) Declined() { g.publisher.dirty = true }

func (g *gates) Confirmed(r fabric.PortRef, was iba.PortState) {
	f := g.s.Fabric
	state := f.Port(r).Info.PortState
	g.publisher.dirty = true
	switch {
	case state == iba.PortActive && was != state:
		g.due = g.due || g.waiting && (f.IsTrunk(r) || r == f.Origin || f.Port(r).Peer == f.Origin)
		if f.IsTrunk(r) {
			g.unicast.LinksChanged(false)
		}
	case f.Nodes[r.Node].IsSwitch() && !g.unicast.Complete(r.Node):
		g.unicast.Wake(r.Node)
	}
	if isManager(f, r) { // one that started before its port had a master to tell shows only in these answers
		g.owner.Managers([]fabric.PortRef{r}, nil)
	}
}

// completed is told of a switch that has taken its writes.
func (g *gates) completed(sw fabric.NodeIndex) {
	g.ports.Wake(sw)
	g.due = g.due || g.waiting
}

// advance has the ports that were turned away try again.
func (g *gates) advance() {
	checking := g.intake.checking.Pending()
	switch {
	case g.generation != g.router.generation:
		g.lenient = false
	case g.served != g.publisher.served || g.checking && !checking && g.waiting:
	case !g.due || !g.pause.over():
		g.checking = checking
		return
	}
	g.generation, g.served, g.checking, g.due, g.waiting = g.router.generation, g.publisher.served, checking, false, false
	g.pause.start(time.Duration(len(g.s.Fabric.Nodes)) * pausePerNode)
	g.ports.WakeAll()
	g.virtual.WakeAll()
}

// relent is called when nothing else can be done, and reports whether it has let any host in.
func (g *gates) relent() bool {
	if !g.waiting || g.lenient {
		return false
	}
	g.lenient, g.waiting = true, false
	g.ports.WakeAll()
	g.virtual.WakeAll()
	return g.s.Awaited(smp.Audit.Priority) > 0 || g.virtual.Busy()
}
