package discover

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A walk is one look at the fabric.
type walk struct {
	*Explorer
	s     *smp.Session
	f     *fabric.Fabric
	scope Scope
	Changes
	fatal error

	visits    map[fabric.NodeIndex]*visit
	doubted   map[fabric.NodeIndex]bool // switches to be found again in the next round
	stale     bool                      // a link has gone, so paths may be wrong
	disputes  []arrival                 // that wait for an older link to be checked
	gate      gate
	vacancies []fabric.NodeIndex // absent nodes whose place may be taken; see place
}

// A visit is what the walk has learnt about one node.
type visit struct {
	reading   bool // the whole switch has been asked for
	answered  bool // and has answered
	described bool
	twin      bool    // another device has its GUID
	fresh     portSet // PortInfo has been asked for
	confirmed portSet // a probe has crossed the link
}

type portSet [4]uint64

func (s *portSet) has(num uint8) bool { return s[num/64]>>(num%64)&1 != 0 }

// add reports whether num is new.
func (s *portSet) add(num uint8) bool {
	had := s.has(num)
	s[num/64] |= 1 << (num % 64)
	return !had
}

func newWalk(e *Explorer, scope Scope) *walk {
	scope.Everything = scope.Everything || !e.Session.Fabric.Origin.Valid()
	return &walk{
		Explorer: e, s: e.Session, f: e.Session.Fabric, scope: scope,
		visits: map[fabric.NodeIndex]*visit{}, doubted: map[fabric.NodeIndex]bool{},
	}
}

func (w *walk) visit(i fabric.NodeIndex) *visit {
	v := w.visits[i]
	if v == nil {
		v = new(visit)
		if w.visits[i] = v; w.Progress != nil {
			w.Progress(len(w.visits))
		}
	}
	return v
}

func (w *walk) begin() {
	for _, found := range w.excluded {
		if peer := w.f.Port(found.Port).Peer; peer.Valid() {
			for _, r := range [...]fabric.PortRef{found.Port, peer} {
				if w.f.Nodes[r.Node].IsSwitch() || r == w.f.Origin {
					w.report(found.Kind, r, found.Text)
				}
			}
		}
	}
	w.excluded = nil
	if w.scope.Everything {
		*w.s.Paths, w.stale = smp.Paths{}, true
		w.readOrigin()
		return
	}
	hastyTries := uint8(1) // the path may run over the very link that failed
	if w.scope.SkipInit {
		hastyTries = 0
	}
	if origin := w.f.Origin; origin.Num != 0 && !w.scope.SkipInit {
		w.readPort(origin, probeIfChanged) // no trap tells us that our own cable has moved, and with it every path
	}
	for _, sw := range w.scope.Switches {
		if w.s.Paths.Has(sw) {
			w.readSwitch(sw, hastyTries)
		}
	}
	for _, r := range w.scope.Ports {
		switch n := w.f.Nodes[r.Node]; {
		case n.Absent || int(r.Num) >= len(n.Ports):
		case r == w.f.Origin || r.Num == 0:
			w.describe(r)
			w.readPort(r, probeIfChanged)
		case n.IsSwitch():
			w.readPort(r, probeAlways)
		case n.Ports[r.Num].Peer.Valid():
			w.readPort(n.Ports[r.Num].Peer, probeAlways)
		}
	}
}

func (w *walk) readOrigin() {
	smp.Get(w.s, smp.Op{Attribute: iba.AttrNodeInfo, Optional: true}, func(info iba.NodeInfo, err error) {
		if err == nil {
			err = plausible(&info, true)
		}
		if err != nil {
			w.fatal = fmt.Errorf("%w: %w", ErrLocalPort, err)
			return
		}
		origin := fabric.PortRef{Node: w.admit(&info), Num: info.LocalPortNum}
		if w.f.Origin = w.f.EndPort(origin); info.NodeType == iba.NodeSwitch {
			w.s.Paths.Set(origin.Node, "")
			w.readSwitch(origin.Node, 0)
			return
		}
		w.f.SetGUID(origin, info.PortGUID)
		w.describe(origin)
		w.readPort(origin, probeAlways)
	})
}

// followUp starts another round if the last one left something open.
func (w *walk) followUp() bool {
	disputes := w.disputes
	w.disputes = nil
	for _, a := range disputes {
		w.arrive(a)
	}
	maps.DeleteFunc(w.doubted, func(sw fabric.NodeIndex, _ bool) bool { return w.visit(sw).answered })
	if len(w.doubted) == 0 && !w.stale {
		return len(disputes) > 0
	}
	shun := w.doubted
	w.doubted, w.stale = map[fabric.NodeIndex]bool{}, false
	w.s.Paths.Rebuild(w.f, shun)
	if origin := w.f.Origin.Node; shun[origin] {
		w.visit(origin).reading = false
		w.readSwitch(origin, 0)
	}
	var frontier []fabric.PortRef
	for sw, n := range w.f.Switches() {
		if w.s.Paths.Has(sw) {
			continue
		}
		*w.visit(sw) = visit{twin: w.visit(sw).twin}
		for num := range n.Ports {
			if peer := n.Ports[num].Peer; peer == w.f.Origin || w.s.Paths.Has(peer.Node) {
				frontier = append(frontier, peer)
			}
		}
	}
	for _, r := range frontier {
		w.visit(r.Node).confirmed[r.Num/64] &^= 1 << (r.Num % 64)
		w.rereadPort(r, probeIfChanged)
	}
	return len(frontier)+len(disputes) > 0 || shun[w.f.Origin.Node]
}

// giveUp reports the switches that could not be read, and the links to those that
// were not found again. Their PortStateChange is cleared, so nothing else would lead back here.
func (w *walk) giveUp() {
	for sw, n := range w.f.Switches() {
		if w.s.Paths.Has(sw) {
			if w.doubted[sw] && !w.visit(sw).answered {
				w.report(fabric.BadDevice, fabric.PortRef{Node: sw}, w.f.Name(sw)+" does not show its ports")
			}
			continue
		}
		for num := range n.Ports {
			if peer := n.Ports[num].Peer; w.s.Paths.Has(peer.Node) {
				w.report(fabric.SilentPort, peer, fmt.Sprintf("the switch on %s could not be read", w.f.PortName(peer)))
			}
		}
	}
}

// dropUnread leaves out the new links whose far port has never been read: what
// is written to either end is made from what both hold.
func (w *walk) dropUnread() {
	for _, link := range w.Up {
		if w.f.Port(link.A).Peer == link.B && w.f.Port(link.B).Info.PortState == iba.PortStateNoChange {
			w.report(fabric.BadDevice, link.A, fmt.Sprintf("the device on %s does not show its ports", w.f.PortName(link.A)))
		}
	}
}

// prune removes whatever can no longer be reached.
func (w *walk) prune() {
	if len(w.Down) == 0 && len(w.Changes.Findings) == 0 && !w.scope.Everything {
		return
	}
	if w.stale {
		w.s.Paths.Rebuild(w.f, nil)
	}
	var ends []fabric.PortRef
	for sw, n := range w.f.Switches() {
		if !w.s.Paths.Has(sw) {
			for num := range n.Ports {
				w.cut(fabric.PortRef{Node: sw, Num: uint8(num)})
			}
			w.remove(sw)
		}
	}
	for _, link := range w.Down {
		ends = append(ends, link.A, link.B)
	}
	for _, r := range ends {
		n := w.f.Nodes[r.Node]
		if n.Absent || n.IsSwitch() || w.f.IsEndPort(r) {
			continue
		}
		w.f.SetLID(r, 0, 0)
		if r.Node != w.f.Origin.Node && !slices.ContainsFunc(n.Ports, func(p fabric.Port) bool { return p.Peer.Valid() }) {
			w.remove(r.Node)
		}
	}
	maps.DeleteFunc(w.findings, func(r fabric.PortRef, _ fabric.Finding) bool { return w.f.Nodes[r.Node].Absent })
}

func (w *walk) remove(i fabric.NodeIndex) {
	w.f.Remove(i)
	w.Lost = append(w.Lost, i)
}

// cut records that the link at r has gone.
func (w *walk) cut(r fabric.PortRef) {
	peer := w.f.Port(r).Peer
	if !peer.Valid() {
		return
	}
	w.f.Unlink(r)
	w.Down = append(w.Down, Link{A: r, B: peer})
	if w.f.Nodes[peer.Node].IsSwitch() {
		// The far switch may have died, and then its other neighbours' traps may be lost.
		w.doubted[peer.Node], w.stale = true, true
	}
}

// report records a finding about whatever is cabled to r, and leaves that out.
func (w *walk) report(kind fabric.FindingKind, r fabric.PortRef, text string) {
	w.cut(r)
	if w.findings[r].Kind != kind {
		w.findings[r] = fabric.Finding{Kind: kind, Port: r, Text: text}
		w.Changes.Findings = append(w.Changes.Findings, w.findings[r])
	}
}

func (w *walk) changes() Changes {
	absent := func(i fabric.NodeIndex) bool { return w.f.Nodes[i].Absent }
	w.Read = slices.DeleteFunc(slices.Sorted(maps.Keys(w.visits)), absent)
	w.Appeared, w.Reset = slices.DeleteFunc(w.Appeared, absent), slices.DeleteFunc(w.Reset, absent)
	w.Changes.Findings = slices.DeleteFunc(w.Changes.Findings, func(found fabric.Finding) bool { return w.findings[found.Port] != found })
	return w.Changes
}
