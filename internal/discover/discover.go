// Package discover keeps a fabric in line with what is on the wire. It never
// waits: it is told where to look, and changes the fabric as answers come. What
// is new is read whole before it is added, so the fabric is at all times one
// that can be planned for. A fault is a finding at its place, and the rest is still found.
package discover

import (
	"errors"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// An Explorer decides what to read. Its parts each have one job:
//
//	ports      read a port that is known, and notice a link that has gone or come
//	scans      read a switch that reports a change
//	probes     find out who is beyond a link, and read it if it is new
//	liveness   tell a dead switch from a dead link, and a silent device from a bad path
//	record     make each change to the fabric, and note it
type Explorer struct {
	// ReadOnly sends no Set, and so leaves each switch's PortStateChange alone.
	ReadOnly bool
	// FDR10 has links that show as QDR asked whether they run at FDR10.
	FDR10 bool

	s        *smp.Session
	f        *fabric.Fabric
	record   *record
	ports    *portReader
	scans    *scanner
	probes   *prober
	liveness *liveness
}

// New returns an explorer for a session's fabric, which may be empty.
func New(s *smp.Session, a *agenda.Agenda) *Explorer {
	e := &Explorer{s: s, f: s.Fabric, ReadOnly: true}
	e.record = &record{s: s, f: e.f, findings: map[fabric.PortRef]fabric.Finding{}, twins: map[fabric.NodeIndex]bool{}}
	e.ports = &portReader{s: s, f: e.f, agenda: a, record: e.record}
	e.scans = &scanner{
		s: s, f: e.f, record: e.record, ports: e.ports, readOnly: &e.ReadOnly,
		active: map[fabric.NodeIndex]*scan{}, owed: owed{}, search: search{},
	}
	e.probes = newProber(s, a, e.record, e.ports, e.scans, &e.FDR10)
	e.liveness = newLiveness(s, e.record, e.ports, e.scans)
	e.ports.probe, e.ports.lost = e.probes.probe, e.liveness.lostLink
	e.scans.unanswered, e.probes.unanswered, e.probes.answered = e.liveness.silentSwitch, e.liveness.silentLink, e.liveness.soundLink
	s.Guard = e.ports.guardSet
	return e
}

// Changes are what was found since they were last taken.
type Changes struct {
	// Lost nodes may have Appeared again since.
	Appeared, Lost []fabric.NodeIndex
	Up, Down       []fabric.Link
	Reset          []fabric.NodeIndex // switches whose tables are now unknown
	Differing      []fabric.PortRef   // ports that show something else than was known
	Switches       []fabric.NodeIndex // whose SwitchInfo differs from what was known
	Revived        []fabric.PortRef   // end ports that answer again
	Retrained      bool               // some link has another width or speed
	Findings       []fabric.Finding   // that are new
	Edited         bool               // anything has changed, if only a description or a finding
	// OwnLinkLost says that our own link has been down, or leads to a device that is silent.
	OwnLinkLost bool
	// Usurped is a switch that names another master than it did.
	Usurped fabric.NodeIndex
	// Vendor are the ports that can run at FDR10, with the attribute that says so.
	Vendor []VendorPort
}

// A VendorPort is a port's MellanoxPortInfo.
type VendorPort struct {
	Port fabric.PortRef
	Info iba.MellanoxPortInfo
	Rest iba.Undeclared
}

// Topology reports whether routes may have to change.
func (c *Changes) Topology() bool {
	return len(c.Appeared)+len(c.Lost)+len(c.Up)+len(c.Down) > 0 || c.Retrained
}

// Take follows up the scheduler's signs, drops what can no longer be reached, and returns the changes.
func (e *Explorer) Take(signs smp.Signs) (c Changes) {
	e.liveness.heed(signs)
	e.record.prune()
	c, e.record.Changes = e.record.Changes, Changes{}
	c.Findings = slices.DeleteFunc(c.Findings, func(found fabric.Finding) bool { return e.record.findings[found.Port] != found })
	return c
}

// Findings returns the faults that stand, in the order of their ports.
func (e *Explorer) Findings() []fabric.Finding {
	return slices.SortedFunc(maps.Values(e.record.findings), func(a, b fabric.Finding) int { return a.Port.Compare(b.Port) })
}

// ErrLocalPort is wrapped by the error of our own port, while that cannot be read.
var ErrLocalPort = errors.New("the local port does not answer")

// Admit has each switch that is found on a link which is not Active left out, if admit gives a reason.
func (e *Explorer) Admit(admit func(fabric.Features) error) { e.probes.admit = admit }

// Expect says that a link of a switch is being reset by us. Its trap is then no news, and its PortStateChange is cleared without one.
func (e *Explorer) Expect(sw fabric.NodeIndex) { e.scans.expect(sw) }

// Freeze has what ports show ignored from now on. It is for a dry run, in which they do not show what they have been sent.
func (e *Explorer) Freeze() { e.ports.frozen = true }

// Blind says why our own port could not be read the last time, or is nil.
func (e *Explorer) Blind() error { return e.record.blind }

// Everything reads every port and crosses every link. Unless the fabric is
// empty, it calls also for each switch, as that one's turn comes.
func (e *Explorer) Everything(u smp.Urgency, also func(sw fabric.NodeIndex)) {
	e.probes.readOrigin(u, func() {
		e.eachSwitch(u, func(sw fabric.NodeIndex) {
			e.scans.start(sw, u, thorough)
			also(sw)
		})
	})
}

func (e *Explorer) eachSwitch(u smp.Urgency, visit func(sw fabric.NodeIndex)) {
	for sw := range e.f.Switches() {
		e.s.Later(u, func() {
			if e.f.Has(fabric.PortRef{Node: sw}) {
				visit(sw)
			}
		})
	}
}

// Sweep reads our own port, then asks each switch whether anything has changed, and then calls done.
func (e *Explorer) Sweep(u smp.Urgency, done func()) {
	left := 1
	count := func() {
		left--
		if left == 0 {
			done()
		}
	}
	e.ports.read(e.f.Origin, u, ifChanged, func(error) {
		for sw := range e.f.Switches() {
			left++
			e.s.Later(u, func() { e.scans.checkThen(sw, u, false, count) })
		}
		count()
	})
}

// Acknowledge ends ReadOnly, and clears each PortStateChange that had to be left
// alone. A link may have changed unseen, so those switches are read again, but
// for their links that are not Active: the answers to the Sets that bring those up will show their state.
func (e *Explorer) Acknowledge() {
	e.ReadOnly = false
	e.eachSwitch(smp.Activate, func(sw fabric.NodeIndex) {
		if e.f.Nodes[sw].Switch.PortStateChange {
			e.scans.start(sw, smp.Activate, settled)
		}
	})
}

// Resume takes over a fabric that was read by another manager. It asks each switch
// whether a link has changed since, and crosses the links that were left out.
func (e *Explorer) Resume(u smp.Urgency) {
	e.s.Paths.Reconsider()
	e.record.cuts = true
	e.ports.read(e.f.Origin, u, ifChanged, func(error) {
		e.eachSwitch(u, func(sw fabric.NodeIndex) {
			e.scans.check(sw, u)
			for r, p := range e.f.PortsOf(sw) {
				if r.Num != 0 && !p.Peer.Valid() && p.Info.PortState >= iba.PortInit {
					e.Recheck(r, u)
				}
			}
		})
	})
}

// Trap reads a switch that says that one of its links has changed.
func (e *Explorer) Trap(sw fabric.NodeIndex) {
	e.ports.checkOrigin()
	e.scans.trap(sw)
}

// Scan reads a switch and its ports.
func (e *Explorer) Scan(sw fabric.NodeIndex, u smp.Urgency) { e.scans.start(sw, u, changed) }

// Check asks a switch whether anything has changed, and scans it if so.
func (e *Explorer) Check(sw fabric.NodeIndex, u smp.Urgency) { e.scans.check(sw, u) }

// Recheck reads a port again, with the far end of its link and the descriptions of hosts and of a port 0.
func (e *Explorer) Recheck(r fabric.PortRef, u smp.Urgency) {
	switch {
	case !e.f.Has(r):
	case r == e.f.Origin || r.Num == 0:
		e.ports.describe(r, u)
		e.ports.read(r, u, ifChanged, nil)
	case e.f.Nodes[r.Node].IsSwitch():
		e.ports.read(r, u, always, nil)
	case e.f.Port(r).Peer.Valid():
		e.ports.read(e.f.Port(r).Peer, u, always, nil)
	}
}

// Glance reads a port of a switch and the host on it, as far as that can be done without crossing the link.
func (e *Explorer) Glance(r fabric.PortRef, u smp.Urgency) {
	e.ports.read(r, u, ifChanged, nil)
	host := e.f.Port(r).Peer
	switch {
	case r.Num == 0:
		e.ports.describe(r, u)
	case host.Valid() && !e.f.IsTrunk(r) && e.record.findings[r].Kind == "":
		e.ports.describe(host, u)
		e.ports.read(host, u, never, func(err error) {
			if err != nil {
				e.Recheck(host, u)
			}
		})
	}
}

// Exclude takes a link out of the fabric because it cannot be brought up. It
// stays out until it goes down, or Recheck or Everything come to it.
func (e *Explorer) Exclude(found fabric.Finding) {
	for _, r := range [...]fabric.PortRef{found.Port, e.f.Port(found.Port).Peer} {
		if e.f.Nodes[r.Node].IsSwitch() {
			e.record.leaveOut(found.Kind, r, found.Text)
		}
	}
}

// Doubting reports whether a link has gone, and it is about to be known if its far switch has too.
func (e *Explorer) Doubting() bool { return e.liveness.doubting() }

// Growing reports whether new switches are being read, and more may soon be found behind them.
func (e *Explorer) Growing() bool { return e.probes.gate.busy() }

// Probing reports whether the far end of any new link has yet to be heard or given up.
func (e *Explorer) Probing() bool {
	for _, a := range e.probes.crossing {
		if a.urgency == smp.Activate {
			return true
		}
	}
	return false
}

// Scanning reports whether a switch is being read.
func (e *Explorer) Scanning(sw fabric.NodeIndex) bool { return e.scans.active[sw] != nil }

// Silent reports whether a switch that still forwards answers nothing.
func (e *Explorer) Silent(sw fabric.NodeIndex) bool { return e.s.Paths.Transit(sw) == smp.Dead }
