package discover

import (
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A depth is how much of a switch a scan reads.
type depth uint8

const (
	settled  depth = iota // as changed, without the links that have yet to be made Active
	changed               // its ports, and what lies beyond those that have changed
	thorough              // its description too, and what lies beyond every port
)

// A scanner reads whole switches.
type scanner struct {
	s        *smp.Session
	f        *fabric.Fabric
	record   *record
	ports    *portReader
	readOnly *bool
	// unanswered is told of a switch that has not answered a patient request.
	unanswered func(sw fabric.NodeIndex, err error)

	active map[fabric.NodeIndex]*scan
	owed   owed
	search search
}

// A scan is the reading of one switch. It clears PortStateChange first, so that
// a change after a port has been read sets it again.
type scan struct {
	sw      fabric.NodeIndex
	urgency smp.Urgency
	depth   depth
	trapped bool // a link of the switch is known to have changed, and it has yet to be found
	excused bool // the trap may be an old one, about what has been read since
	again   bool // asked for since PortStateChange was cleared
	dropped bool // it has ended without reading the ports, and so shows nothing about them
	left    []uint8
	out     int
	failure error
}

// portsAtOnce keeps a switch busy, and lets a scan slow down as soon as it has found what a trap was about.
const portsAtOnce = 2

// trap scans a switch at once. If a neighbour has sent a trap too, their link is read first.
func (sc *scanner) trap(sw fabric.NodeIndex) {
	for r, p := range sc.f.PortsOf(sw) {
		if sc.unexplained(p.Peer.Node) && p.Peer.Node != sw {
			sc.ports.read(r, smp.Look, never, nil)
		}
	}
	u, excused := sc.urgencyOfChange(sw), sc.owed.settle(sw, resetTrap) && sc.active[sw] == nil
	sc.start(sw, u, changed)
	if s := sc.active[sw]; s != nil {
		s.trapped, s.excused = s.trapped || u == smp.Look, excused
	}
}

// expect clears PortStateChange early, while the Sets that bring the switch's links up are still to show their state.
func (sc *scanner) expect(sw fabric.NodeIndex) {
	if sc.owed[sw]&stateChange == 0 {
		sc.s.Later(smp.Activate, func() { sc.start(sw, smp.Audit, settled) })
	}
	sc.owed[sw] |= stateChange | resetTrap
}

// unexplained reports whether a switch has sent a trap whose cause has yet to be found.
func (sc *scanner) unexplained(sw fabric.NodeIndex) bool {
	s := sc.active[sw]
	return s != nil && s.trapped
}

func (sc *scanner) urgencyOfChange(sw fabric.NodeIndex) smp.Urgency {
	known := sc.owed.settle(sw, stateChange)
	if known {
		return smp.Rebalance
	}
	return smp.Look
}

// explained lets the scans of a lost link's switches go on behind its repair.
func (sc *scanner) explained(link fabric.Link) {
	clear(sc.search)
	for _, sw := range [...]fabric.NodeIndex{link.A.Node, link.B.Node} {
		if s := sc.active[sw]; s != nil && s.trapped {
			s.trapped, s.urgency = false, smp.Rebalance
		} else if s == nil && sc.f.Nodes[sw].IsSwitch() {
			sc.owed[sw] |= stateChange
		}
	}
}

// check scans a switch only if its SwitchInfo is not as it was.
func (sc *scanner) check(sw fabric.NodeIndex, u smp.Urgency) { sc.checkThen(sw, u, false, func() {}) }

func (sc *scanner) checkThen(sw fabric.NodeIndex, u smp.Urgency, probe bool, then func()) {
	op := look(fabric.PortRef{Node: sw}, iba.AttrSwitchInfo, u)
	op.Probe = probe
	if !sc.f.Has(op.Port) || !sc.f.Nodes[sw].IsSwitch() {
		then()
		return
	}
	smp.Get(sc.s, op, func(info iba.SwitchInfo, err error) {
		defer then()
		if !sc.heard(sw, err) || sc.active[sw] != nil {
			return
		}
		held := &sc.f.Nodes[sw].Switch
		switch _, ailing := sc.record.findings[op.Port]; {
		case info.PortStateChange && !(*sc.readOnly && held.PortStateChange):
			sc.start(sw, sc.urgencyOfChange(sw), changed)
		case ailing || info.LinearFDBTop != held.LinearFDBTop || info.MulticastFDBTop != held.MulticastFDBTop || info.LifeTimeValue != held.LifeTimeValue:
			sc.start(sw, smp.Urgency{Priority: smp.Audit.Priority, Unawaited: u.Unawaited}, changed)
		}
	})
}

// heard reports whether a switch has answered as it should.
func (sc *scanner) heard(sw fabric.NodeIndex, err error) bool {
	at := fabric.PortRef{Node: sw}
	switch {
	case !sc.f.Has(at) || err == smp.ErrStale || errors.Is(err, smp.ErrNoPath):
		return false
	case smp.Unanswered(err):
		sc.unanswered(sw, err)
		return false
	case sc.s.Paths.Transit(sw) == smp.Dead:
		sc.revive(sw)
	}
	if err != nil {
		sc.record.report(fabric.BadDevice, at, err.Error())
	}
	return err == nil
}

// revive catches up with a switch that was silent, and with those that could be reached only through it.
func (sc *scanner) revive(sw fabric.NodeIndex) {
	sc.s.Paths.SetTransit(sw, smp.Trusted)
	sc.record.clear(fabric.PortRef{Node: sw})
	for other := range sc.f.Switches() {
		if other == sw || !sc.s.Paths.Has(other) {
			sc.s.Later(smp.Activate, func() { sc.start(other, smp.Activate, thorough) })
		}
	}
}

func (sc *scanner) start(sw fabric.NodeIndex, u smp.Urgency, how depth) {
	if !sc.f.Has(fabric.PortRef{Node: sw}) || !sc.f.Nodes[sw].IsSwitch() {
		return
	}
	s := sc.active[sw]
	if s == nil {
		s = &scan{sw: sw, urgency: u, depth: how}
		sc.active[sw] = s
		sc.begin(s)
		return
	}
	s.again, s.excused, s.depth = true, false, max(s.depth, how)
	s.urgency = smp.Urgency{Priority: min(s.urgency.Priority, u.Priority), Unawaited: s.urgency.Unawaited && u.Unawaited}
	if s.left != nil { // its ports are being read, and the news may be of one that has been
		s.left = nil
		s.out++
		sc.begin(s)
		s.out--
	}
}

func (sc *scanner) begin(s *scan) {
	op := look(fabric.PortRef{Node: s.sw}, 0, s.urgency)
	op.Priority = min(op.Priority, smp.Activate.Priority) // the switch's other users of SwitchInfo wait behind it
	s.out++
	sc.s.SwitchInfo(op, nil, func(was iba.SwitchInfo, err error) {
		if !sc.heard(s.sw, err) {
			s.again = false
			sc.drop(s)
			return
		}
		info := sc.f.Nodes[s.sw].Switch
		sc.compare(s.sw, was, info)
		s.again = false
		if s.excused && !info.PortStateChange {
			sc.drop(s)
			return
		}
		if !info.PortStateChange || *sc.readOnly {
			sc.list(s)
			return
		}
		// If this fails, the switch has answered the Get and so can still be read.
		sc.s.SwitchInfo(op, func(info *iba.SwitchInfo) { info.PortStateChange = true }, func(iba.SwitchInfo, error) {
			s.again = false
			sc.list(s)
		})
	})
}

func (sc *scanner) compare(sw fabric.NodeIndex, was, info iba.SwitchInfo) {
	was.PortStateChange = info.PortStateChange
	if info.LinearFDBTop != was.LinearFDBTop {
		sc.record.reset(sw)
	}
	if info != was {
		sc.record.Switches, sc.record.Edited = append(sc.record.Switches, sw), true
	}
}

// list puts the ports in the order of what depends on them: links between
// switches, the others, and port 0.
func (sc *scanner) list(s *scan) {
	s.left, s.failure, s.dropped = []uint8{}, nil, false
	sc.owed.settle(s.sw, stateChange)
	if !sc.f.Has(fabric.PortRef{Node: s.sw}) {
		sc.drop(s)
		return
	}
	var others []uint8
	for r := range sc.f.PortsOf(s.sw) {
		switch p := sc.f.Port(r); {
		case r.Num == 0 || s.depth == settled && p.Peer.Valid() && p.Info.PortState < iba.PortActive:
		case sc.f.IsTrunk(r):
			s.left = append(s.left, r.Num)
		default:
			others = append(others, r.Num)
		}
	}
	s.left = slices.Concat(s.left, others, []uint8{0})
	if s.depth == thorough {
		sc.ports.describe(fabric.PortRef{Node: s.sw}, s.urgency)
	}
	sc.next(s)
}

func (sc *scanner) drop(s *scan) {
	s.dropped = true
	sc.next(s)
}

// next is called for each request that ends.
func (sc *scanner) next(s *scan) {
	s.out--
	atOnce := portsAtOnce
	if s.urgency.Priority >= smp.Rebalance.Priority {
		atOnce = 1
	}
	for s.failure == nil && s.out < atOnce && len(s.left) > 0 && sc.f.Has(fabric.PortRef{Node: s.sw}) {
		index := 0
		if s.trapped {
			index = sc.search.pick(sc.f, s.sw, s.left)
		}
		r, how := fabric.PortRef{Node: s.sw, Num: s.left[index]}, ifChanged
		s.left = slices.Delete(s.left, index, index+1)
		if peer := sc.f.Port(r).Peer; s.depth == thorough && !(sc.f.IsTrunk(r) && peer.Compare(r) < 0 && sc.s.Paths.Transit(peer.Node) == smp.Trusted) {
			how = always
		}
		s.out++
		sc.ports.read(r, s.urgency, how, func(err error) {
			if s.failure == nil {
				s.failure = err
			}
			sc.next(s)
		})
	}
	if s.out == 0 {
		sc.end(s)
	}
}

func (sc *scanner) end(s *scan) {
	at := fabric.PortRef{Node: s.sw}
	delete(sc.active, s.sw)
	switch {
	case !sc.f.Has(at):
	case s.again:
		sc.start(s.sw, s.urgency, s.depth)
	case s.dropped:
	case s.failure == nil:
		sc.record.clear(at)
	case s.failure != smp.ErrStale && sc.s.Paths.Transit(s.sw) != smp.Dead:
		// Its PortStateChange is cleared, so only a finding leads back here.
		sc.record.report(fabric.BadDevice, at, sc.f.Name(s.sw)+" does not show its ports: "+s.failure.Error())
	}
}
