package discover

import (
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A prober asks who is at the far end of a link, reads that, and then adds it to the fabric.
type prober struct {
	s      *smp.Session
	f      *fabric.Fabric
	record *record
	ports  *portReader
	scans  *scanner
	fdr10  *bool
	admit  func(fabric.Features) error
	// answered and unanswered are told how a link has fared.
	answered   func(from fabric.PortRef)
	unanswered func(from fabric.PortRef, err error)

	gate     gate
	crossing map[fabric.PortRef]*arrival
	// newcomers are the switches being read, with the further probes that have met them meanwhile.
	newcomers map[iba.GUID][]*arrival
}

// An arrival is a probe, from its sending until its link has been recorded or left out.
type arrival struct {
	from     fabric.PortRef
	urgency  smp.Urgency
	info     iba.NodeInfo
	disputed bool // it has waited for the older link to be checked
	again    bool // asked for once more since it was sent
	ticket   ticket
	heard    []func() // are called once the far end has said who it is, or will not
}

func newProber(s *smp.Session, a *agenda.Agenda, rec *record, ports *portReader, scans *scanner, fdr10 *bool) *prober {
	p := &prober{
		s: s, f: s.Fabric, record: rec, ports: ports, scans: scans, fdr10: fdr10, admit: func(fabric.Features) error { return nil },
		crossing: map[fabric.PortRef]*arrival{}, newcomers: map[iba.GUID][]*arrival{},
	}
	p.gate.agenda, p.gate.stalled = a, func() bool { return s.Prompt(smp.Activate.Priority) == 0 }
	return p
}

// readOrigin finds or confirms our own port, and calls then unless that fails.
func (p *prober) readOrigin(u smp.Urgency, then func()) {
	fail := func(err error) { p.record.blind, p.record.Edited = fmt.Errorf("%w: %w", ErrLocalPort, err), true }
	smp.Get(p.s, look(fabric.PortRef{}, iba.AttrNodeInfo, u), func(info iba.NodeInfo, err error) {
		if err == nil {
			err = plausible(&info, true)
		}
		if err != nil {
			fail(err)
			return
		}
		p.record.Edited, p.record.blind = p.record.Edited || p.record.blind != nil, nil
		if p.f.Origin.Valid() {
			p.record.OwnLinkLost = p.record.OwnLinkLost || info.PortGUID != p.f.Port(p.f.Origin).GUID
			p.ports.describe(p.f.Origin, u)
			p.ports.read(p.f.Origin, u, always, func(error) { then() })
			return
		}
		rd := p.newReading(fabric.PortRef{}, &info, u)
		rd.done = func() {
			if rd.err != nil {
				fail(rd.err)
				return
			}
			p.f.Origin = p.f.EndPort(p.add(rd))
			if rd.whole {
				p.s.Paths.Extend(p.f, p.f.Origin.Node, fabric.PortRef{})
			}
			p.spread(p.f.Origin.Node, u)
		}
		rd.start()
	})
}

// probe calls then, if it is not nil, once the far end has said who it is, or will not.
func (p *prober) probe(from fabric.PortRef, u smp.Urgency, then func()) {
	a := p.crossing[from]
	if a == nil {
		a = &arrival{from: from, urgency: u}
		p.send(a)
	} else {
		a.again = true
	}
	if then != nil && a.info.NodeGUID != 0 {
		then()
	} else if then != nil {
		a.heard = append(a.heard, then)
	}
}

func (p *prober) send(a *arrival) {
	p.crossing[a.from] = a
	op := look(a.from, iba.AttrNodeInfo, a.urgency)
	op.Beyond = true
	smp.Get(p.s, op, func(info iba.NodeInfo, err error) {
		heard := a.heard
		a.info, a.heard = info, nil
		if p.survives(a, err) {
			a.again = false
			p.answered(a.from)
			p.arrive(a)
		}
		for _, then := range heard {
			then()
		}
	})
}

// survives ends an arrival whose request has failed, or whose link has gone meanwhile.
func (p *prober) survives(a *arrival, err error) bool {
	switch {
	case !p.f.Has(a.from) || p.f.Port(a.from).Info.PortState < iba.PortInit || err == smp.ErrStale:
	case err == nil:
		return true
	case a.again && p.record.findings[a.from].Kind == "": // the link may have changed, and that be the cause
	case smp.Unanswered(err) || errors.Is(err, smp.ErrNoPath):
		p.unanswered(a.from, err)
	case p.f.IsActive(a.from):
		p.record.report(fabric.BadDevice, a.from, err.Error())
	default:
		p.record.leaveOut(fabric.BadDevice, a.from, err.Error())
	}
	p.end(a, err != nil)
	return false
}

func (p *prober) end(a *arrival, failed bool) {
	delete(p.crossing, a.from)
	if a.again && p.f.Has(a.from) && p.f.Port(a.from).Info.PortState >= iba.PortInit && (!failed || p.record.findings[a.from].Kind == "") {
		p.send(&arrival{from: a.from, urgency: a.urgency})
	}
	p.gate.handBack(a.ticket)
}

func plausible(info *iba.NodeInfo, local bool) error {
	switch {
	case info.NodeType < iba.NodeCA || info.NodeType > iba.NodeRouter:
		return fmt.Errorf("node type %d", info.NodeType)
	case info.NodeGUID == 0 || info.PortGUID == 0:
		return errors.New("a GUID of zero")
	case info.NumPorts == fabric.NoRoute || info.LocalPortNum > info.NumPorts,
		info.LocalPortNum == 0 && !(local && info.NodeType == iba.NodeSwitch):
		return fmt.Errorf("port %d of %d", info.LocalPortNum, info.NumPorts)
	}
	return nil
}

// arrive reads what a probe has found, as far as it is new.
func (p *prober) arrive(a *arrival) {
	if err := plausible(&a.info, false); err != nil {
		p.record.leaveOut(fabric.BadDevice, a.from, fmt.Sprintf("the device on %s reports %v", p.f.PortName(a.from), err))
		p.end(a, true)
		return
	}
	if waiting, reading := p.newcomers[a.info.NodeGUID]; reading {
		p.newcomers[a.info.NodeGUID] = append(waiting, a)
		return
	}
	if !p.undisputed(a) {
		return
	}
	to := fabric.PortRef{Node: p.f.ByNodeGUID(a.info.NodeGUID), Num: a.info.LocalPortNum}
	switch {
	case !p.f.Has(to) || p.f.Port(a.from).Peer != to && !p.isFresh(a, to):
		p.read(a)
	case p.f.Port(a.from).Peer != to:
		p.link(a, to)
		p.end(a, false)
	default:
		p.confirm(a, to)
	}
}

// isFresh reports whether the far port belongs to a switch that has only just been read.
func (p *prober) isFresh(a *arrival, to fabric.PortRef) bool {
	return a.ticket.era != 0 && p.f.Has(to) && p.f.Nodes[to.Node].IsSwitch() && p.f.Port(p.f.EndPort(to)).LID == 0 && p.f.Port(to).Info.PortState >= iba.PortInit
}

// confirm reads the far end of a link that is as it was.
func (p *prober) confirm(a *arrival, to fabric.PortRef) {
	p.record.refresh(to.Node, &a.info)
	p.record.join(a.from, to)
	switch {
	case !p.f.Nodes[to.Node].IsSwitch():
		p.ports.describe(to, a.urgency)
		p.ports.read(to, a.urgency, never, nil)
	case !p.f.IsActive(to):
		p.ports.read(to, a.urgency, never, nil)
		p.scans.check(to.Node, a.urgency) // it may have restarted
	}
	p.end(a, false)
}

func (p *prober) newReading(from fabric.PortRef, info *iba.NodeInfo, u smp.Urgency) *reading {
	known := p.f.Nodes[p.f.ByNodeGUID(info.NodeGUID)]
	rd := &reading{s: p.s, op: look(from, 0, u), node: info, whole: known.Absent && info.NodeType == iba.NodeSwitch}
	rd.op.Beyond, rd.op.GUID, rd.described = from.Valid(), info.PortGUID, known.Absent || !known.IsSwitch()
	rd.special = known.Absent && mayBeAggregator(p.f, from, info)
	// A host's capabilities are unknown at first, but the near end gives them away.
	if known.IsSwitch() && known.Ports[0].Info.CapabilityMask.Has(iba.CapExtendedSpeeds) || !known.IsSwitch() && from.Valid() && p.f.Port(from).Speed >= iba.FDR {
		rd.extended = iba.PortInfoExtendedSpeeds
	}
	return rd
}

func (p *prober) read(a *arrival) {
	if recorded := p.f.Port(a.from).Peer; recorded.Valid() {
		p.record.disown(a.from, fabric.PortRef{})
		p.record.cut(a.from)
	}
	a.urgency = smp.Activate
	rd, guid := p.newReading(a.from, &a.info, a.urgency), a.info.NodeGUID
	switch {
	case rd.whole && a.ticket.era == 0:
		path, _ := p.s.Paths.To(p.f, a.from)
		p.newcomers[guid], a.ticket = nil, p.gate.issue(len(path))
	case rd.whole:
		p.newcomers[guid] = nil
	case a.info.NodeType != iba.NodeSwitch:
		p.gate.handBack(a.ticket) // nothing lies behind a host
		a.ticket = ticket{}
	}
	rd.done = func() {
		var waiting []*arrival
		if rd.whole {
			waiting = p.newcomers[guid]
			delete(p.newcomers, guid)
		}
		p.commit(a, rd, waiting)
	}
	rd.start()
}

// commit adds what has been read, and then the other links that were found to lead there.
func (p *prober) commit(a *arrival, rd *reading, waiting []*arrival) {
	if rd.whole {
		defer p.gate.handBack(p.gate.issue(a.ticket.depth)) // so that the gate opens only after all of this
	}
	p.record.prune()
	far := fabric.PortRef{Node: p.f.ByNodeGUID(a.info.NodeGUID), Num: a.info.LocalPortNum}
	absent := p.f.Nodes[far.Node].Absent
	switch {
	case !p.survives(a, rd.err):
	case a.info.NodeType == iba.NodeSwitch && absent != rd.whole: // it has gone, or come, meanwhile
		p.arrive(a)
	case rd.whole && p.admit(rd.features) != nil && p.f.Port(a.from).Info.PortState != iba.PortActive:
		p.record.leaveOut(fabric.ForeignRouting, a.from, fmt.Sprintf("the switch on %s %v", p.f.PortName(a.from), p.admit(rd.features)))
		p.end(a, true)
	case far.Valid() && p.f.Port(a.from).Peer == far: // found from its other end, and perhaps written to since the reading
		p.confirm(a, far)
	case p.undisputed(a):
		to := p.add(rd)
		if rd.whole {
			p.s.Paths.Extend(p.f, to.Node, a.from)
		}
		p.link(a, to)
		if rd.whole {
			p.spread(to.Node, a.urgency)
		} else if p.f.Nodes[to.Node].IsSwitch() {
			p.scans.check(to.Node, a.urgency) // it may have restarted
		}
		p.end(a, false)
	}
	for _, other := range waiting {
		if p.survives(other, nil) {
			p.arrive(other)
		}
	}
}

// add records a reading, and returns the port by which it was made.
func (p *prober) add(rd *reading) fabric.PortRef {
	to := fabric.PortRef{Node: p.record.admit(rd.node), Num: rd.node.LocalPortNum}
	if rd.described {
		p.record.describe(to.Node, rd.description)
	}
	if rd.features != 0 {
		p.f.Edit(to.Node).Features = rd.features
	}
	if !rd.whole {
		if rd.node.NodeType != iba.NodeSwitch {
			p.f.SetGUID(to, rd.node.PortGUID)
		}
		p.record.port(to, &rd.ports[0])
		return to
	}
	p.f.Edit(to.Node).Switch = rd.switchInfo
	for num := range rd.ports {
		p.record.port(fabric.PortRef{Node: to.Node, Num: uint8(num)}, &rd.ports[num])
	}
	return to
}

func (p *prober) link(a *arrival, to fabric.PortRef) {
	isNew := p.f.Port(a.from).Peer != to
	p.record.join(a.from, to)
	if *p.fdr10 && isNew {
		readFDR10(p.s, p.record, a.from, a.urgency)
		readFDR10(p.s, p.record, to, a.urgency)
	}
}

// spread probes the other links of a new node.
func (p *prober) spread(i fabric.NodeIndex, u smp.Urgency) {
	path, _ := p.s.Paths.To(p.f, p.f.EndPort(fabric.PortRef{Node: i, Num: p.f.Origin.Num}))
	p.gate.hold(len(path), func(all ticket) {
		p.s.Later(u, func() {
			for r, port := range p.f.PortsOf(i) {
				if r.Num != 0 && port.Info.PortState >= iba.PortInit && !port.Peer.Valid() && p.crossing[r] == nil && p.f.Has(r) {
					p.send(&arrival{from: r, urgency: u, ticket: p.gate.issue(all.depth)})
				}
			}
			p.gate.handBack(all)
		})
	})
	p.gate.release()
}
