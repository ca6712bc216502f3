package discover

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// liveness works out what a lost link or a missing answer means.
//
// A link that is Active still forwards, whatever the agents at its ends do. So a
// silent device that is in service stays in the fabric, as a finding.
type liveness struct {
	s      *smp.Session
	f      *fabric.Fabric
	record *record
	ports  *portReader
	scans  *scanner

	checking map[fabric.NodeIndex]bool
	// doubts are the ports being read because the switch that they face has lost another link.
	doubts  map[fabric.PortRef]bool
	doubted map[fabric.NodeIndex]int // counts them, by that switch
}

func newLiveness(s *smp.Session, rec *record, ports *portReader, scans *scanner) *liveness {
	return &liveness{
		s: s, f: s.Fabric, record: rec, ports: ports, scans: scans,
		checking: map[fabric.NodeIndex]bool{}, doubts: map[fabric.PortRef]bool{}, doubted: map[fabric.NodeIndex]int{},
	}
}

// lostLink finds out whether the switch at the far end has died, from its
// neighbours, who answer either way. One is asked first, and all if that link is down
// too or another has sent a trap.
func (l *liveness) lostLink(link fabric.Link) {
	far := link.B.Node
	if !l.f.Nodes[far].IsSwitch() {
		return
	}
	alive := l.scans.unexplained(far)
	l.scans.explained(link)
	if alive {
		return
	}
	all := l.doubted[far] > 0 || slices.ContainsFunc(l.f.Nodes[far].Ports, func(p fabric.Port) bool { return l.scans.unexplained(p.Peer.Node) })
	for _, p := range l.f.PortsOf(far) {
		r := p.Peer
		if l.doubts[r] || r.Node == far || !l.f.Nodes[r.Node].IsSwitch() || !l.s.Paths.Has(r.Node) || l.s.Late(r) || l.s.Paths.Via(r.Node).Node == far && !all {
			continue
		}
		l.doubts[r] = true
		l.doubted[far]++
		l.ports.read(r, smp.Look, never, func(err error) { l.resolve(far, r, err) })
		if !all {
			return
		}
	}
}

func (l *liveness) resolve(far fabric.NodeIndex, r fabric.PortRef, err error) {
	delete(l.doubts, r)
	l.doubted[far]--
	if l.doubted[far] > 0 {
		return
	}
	delete(l.doubted, far)
	if err != nil || l.f.Port(r).Peer.Valid() { // its own trap may be lost
		l.scans.check(far, smp.Activate)
	}
}

func (l *liveness) doubting() bool {
	for r := range l.doubts {
		if l.f.Has(r) && !l.s.Late(r) {
			return true
		}
	}
	return false
}

// heed asks the switches on the way of an overdue request for a sign of life,
// and keeps directed routes away from those that are late.
func (l *liveness) heed(signs smp.Signs) {
	for _, op := range signs.Overdue {
		if !l.f.Has(op.Port) {
			continue
		}
		l.ports.checkOrigin()
		peer := l.f.Port(op.Port).Peer
		sw := op.Port.Node
		if !l.f.Nodes[sw].IsSwitch() {
			sw = peer.Node
		} else if op.Beyond && l.f.Nodes[peer.Node].IsSwitch() {
			l.check(peer.Node)
		}
		for ; l.f.Nodes[sw].IsSwitch(); sw = l.s.Paths.Via(sw).Node {
			l.check(sw)
		}
	}
	for _, r := range signs.Changed {
		if r.Num == 0 && l.f.Has(r) && l.s.Paths.Transit(r.Node) != smp.Dead {
			l.judge(r.Node)
		}
	}
}

func (l *liveness) check(sw fabric.NodeIndex) {
	if !l.checking[sw] && l.s.Paths.Transit(sw) != smp.Dead {
		l.checking[sw] = true
		l.scans.checkThen(sw, smp.Urgency{Priority: smp.Look.Priority, Unawaited: true}, true, func() { delete(l.checking, sw) })
	}
}

// judge tries a late switch by another link. If it then answers, the first link is tested by itself.
func (l *liveness) judge(sw fabric.NodeIndex) {
	if l.s.Late(fabric.PortRef{Node: sw}) {
		l.s.Paths.SetTransit(sw, smp.Doubtful)
		if via := l.s.Paths.Via(sw); via.Valid() && via != l.f.Origin {
			l.s.Paths.SetShunned(via, true)
		}
		return
	}
	l.s.Paths.SetTransit(sw, smp.Trusted)
	for _, p := range l.f.PortsOf(sw) {
		if l.s.Paths.Shuns(p.Peer) {
			l.ports.probe(p.Peer, smp.Routine, nil)
		}
	}
}

func (l *liveness) soundLink(from fabric.PortRef) {
	l.s.Paths.SetShunned(from, false)
	if peer := l.f.Port(from).Peer; peer.Valid() {
		l.s.Paths.SetShunned(peer, false)
	}
}

// behindDoubt reports whether the path to a switch crosses one that may be to blame for its silence.
func (l *liveness) behindDoubt(sw fabric.NodeIndex) bool {
	for at := l.s.Paths.Via(sw).Node; l.f.Nodes[at].IsSwitch(); at = l.s.Paths.Via(at).Node {
		if l.s.Paths.Transit(at) != smp.Trusted {
			return true
		}
	}
	return false
}

func (l *liveness) silentSwitch(sw fabric.NodeIndex, err error) {
	at, via := fabric.PortRef{Node: sw}, l.s.Paths.Via(sw)
	switch {
	case sw == l.f.Origin.Node:
		l.record.blind = fmt.Errorf("%w: %w", ErrLocalPort, err)
	case l.behindDoubt(sw):
	case via == l.f.Origin:
		l.record.leaveOut(fabric.SilentPort, via, err.Error())
	case l.f.Nodes[sw].CarriesTraffic():
		l.s.Paths.SetTransit(sw, smp.Dead)
		l.record.report(fabric.SilentPort, at, l.f.Name(sw)+" forwards, but does not answer: "+err.Error())
	default:
		for _, p := range l.f.PortsOf(sw) {
			if l.f.Nodes[p.Peer.Node].IsSwitch() && p.Peer.Node != sw {
				l.record.leaveOut(fabric.SilentPort, p.Peer, fmt.Sprintf("the switch on %s does not answer: %v", l.f.PortName(p.Peer), err))
			}
		}
	}
}

// silentLink deals with a link over which a patient request got no answer.
func (l *liveness) silentLink(from fabric.PortRef, err error) {
	p := l.f.Port(from)
	near := l.f.Nodes[from.Node].IsSwitch() && (l.s.Paths.Transit(from.Node) != smp.Trusted || l.behindDoubt(from.Node))
	switch {
	case near && p.Peer.Valid():
	case !p.Peer.Valid() || p.Info.PortState != iba.PortActive || from == l.f.Origin:
		l.record.leaveOut(fabric.SilentPort, from, err.Error())
	case !l.f.IsTrunk(from):
		l.record.report(fabric.SilentPort, from, err.Error())
	case l.s.Paths.Transit(p.Peer.Node) == smp.Trusted && l.s.Paths.Has(p.Peer.Node) && l.s.Paths.Via(p.Peer.Node) != from:
		// Both switches answer by other ways, so it is the link that loses everything.
		l.record.leaveOut(fabric.SilentPort, from, err.Error())
	default:
		l.check(p.Peer.Node)
	}
}
