package discover

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// probing says when a port that is up has its link crossed.
type probing uint8

const (
	probeNever probing = iota
	probeIfChanged
	probeAlways
)

// readSwitch reads a switch and its ports. PortStateChange is cleared first, so
// that a change after a port is read sets it again.
func (w *walk) readSwitch(sw fabric.NodeIndex, hastyTries uint8) {
	v := w.visit(sw)
	if v.reading {
		return
	}
	v.reading = true
	op := smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrSwitchInfo, Optional: true, HastyTries: hastyTries}
	proceed := func(info iba.SwitchInfo, err error) {
		if err != nil {
			w.doubt(sw)
			return
		}
		if info.LinearFDBTop != w.f.Nodes[sw].Switch.LinearFDBTop {
			w.reset(sw)
		}
		v.answered, w.f.Edit(sw).Switch = true, info
		if w.scope.Everything || w.f.Nodes[sw].Description == "" {
			w.describe(op.Port)
		}
		// Port 0 comes first: its capabilities say how to read the others.
		w.getPort(op.Port, func() { w.readPorts(sw) })
	}
	smp.Get(w.s, op, func(info iba.SwitchInfo, err error) {
		if err != nil || !info.PortStateChange || w.ReadOnly {
			proceed(info, err)
			return
		}
		op.HastyTries = 0
		smp.Set(w.s, op, &info, func(after iba.SwitchInfo, err error) {
			if err != nil { // it answered the Get, so it can still be read
				after = info
			}
			proceed(after, nil)
		})
	})
}

func (w *walk) readPorts(sw fabric.NodeIndex) {
	delete(w.findings, fabric.PortRef{Node: sw})
	how := probeIfChanged
	if w.scope.Everything {
		how = probeAlways
	}
	for num := 1; num < len(w.f.Nodes[sw].Ports); num++ {
		r := fabric.PortRef{Node: sw, Num: uint8(num)}
		if p := w.f.Port(r); !w.scope.SkipInit || p.Info.PortState != iba.PortInit || !p.Peer.Valid() || w.leadsToDoubt(p) {
			w.rereadPort(r, how)
		}
	}
}

// leadsToDoubt reports whether the link goes to a switch that has yet to be found again.
func (w *walk) leadsToDoubt(p *fabric.Port) bool {
	return w.f.Nodes[p.Peer.Node].IsSwitch() && !w.s.Paths.Has(p.Peer.Node)
}

// doubt has a switch found again in the next round.
func (w *walk) doubt(sw fabric.NodeIndex) { w.doubted[sw], w.visit(sw).answered = true, false }

// reset forgets what a switch's tables hold.
func (w *walk) reset(sw fabric.NodeIndex) {
	if n := len(w.Reset); n > 0 && w.Reset[n-1] == sw {
		return
	}
	w.Reset = append(w.Reset, sw)
	for num, ports := 0, w.f.Edit(sw).Ports; num < len(ports); num++ {
		ports[num].Tables = nil
	}
}

func (w *walk) describe(r fabric.PortRef) {
	if v := w.visit(r.Node); !v.described {
		v.described = true
		smp.Get(w.s, smp.Op{Port: r, Attribute: iba.AttrNodeDescription, Optional: true}, func(d iba.NodeDescription, err error) {
			if err == nil {
				w.f.Edit(r.Node).Description = d.Text()
			}
		})
	}
}

// readPort reads a port unless this walk has, and follows its link.
func (w *walk) readPort(r fabric.PortRef, how probing) {
	if how == probeAlways || !w.visit(r.Node).fresh.has(r.Num) {
		w.rereadPort(r, how)
	}
}

func (w *walk) rereadPort(r fabric.PortRef, how probing) {
	w.getPort(r, func() {
		p := w.f.Port(r)
		switch {
		case r.Num == 0:
		case p.Info.PortState < iba.PortInit:
			delete(w.findings, r)
			w.cut(r)
		case how == probeNever:
		case how == probeAlways:
			w.probe(r, true)
		case w.findings[r].Kind == fabric.Refused:
		case !p.Peer.Valid():
			w.probe(r, false)
		case p.Info.PortState != iba.PortActive || w.leadsToDoubt(p):
			w.probe(r, true)
		}
	})
}

// getPort records a port's PortInfo, and then calls next.
func (w *walk) getPort(r fabric.PortRef, next func()) {
	w.visit(r.Node).fresh.add(r.Num)
	op := smp.Op{Port: r, Attribute: iba.AttrPortInfo, Modifier: w.f.PortInfoModifier(r), Optional: true}
	// A device may hide its extended speeds from a request that does not declare
	// them. Its capabilities are unknown at first, but the far end gives them away.
	if peer := w.f.Port(r).Peer; peer.Valid() && w.f.Port(peer).Speed >= iba.FDR {
		op.Modifier |= iba.PortInfoExtendedSpeeds
	}
	smp.Get(w.s, op, func(info iba.PortInfo, err error) {
		if err != nil {
			w.unreadable(r, err)
			return
		}
		if r.Num != 0 && w.f.EndPort(r) == r && info.CapabilityMask.Has(iba.CapExtendedSpeeds) && op.Modifier&iba.PortInfoExtendedSpeeds == 0 {
			w.f.EditInfo(r, func(known *iba.PortInfo) { known.CapabilityMask = info.CapabilityMask })
			w.getPort(r, next)
			return
		}
		w.record(r, &info)
		next()
	})
}

func (w *walk) unreadable(r fabric.PortRef, err error) {
	switch n, peer := w.f.Nodes[r.Node], w.f.Port(r).Peer; {
	case r == w.f.Origin:
		w.fatal = fmt.Errorf("%w: %w", ErrLocalPort, err)
	case !n.IsSwitch():
		if peer.Valid() {
			w.report(fabric.SilentPort, peer, err.Error())
		}
	case r.Num == 0 || smp.Unanswered(err):
		w.doubt(r.Node)
	default:
		w.report(fabric.BadDevice, r, err.Error())
	}
}

func (w *walk) record(r fabric.PortRef, info *iba.PortInfo) {
	p := w.f.EditPort(r)
	was := p.Info
	w.f.SetInfo(r, info)
	if r.Num == 0 {
		if info.LID != was.LID || info.MasterSMLID != was.MasterSMLID {
			w.reset(r.Node)
		}
	} else if info.PortState == iba.PortInit && was.PortState > iba.PortInit {
		// The link bounced, or its device restarted.
		if p.Tables = nil; p.Peer.Valid() && (r.Node < p.Peer.Node || !w.f.Nodes[p.Peer.Node].IsSwitch()) && w.f.Nodes[r.Node].IsSwitch() {
			w.Down, w.Up = append(w.Down, Link{A: r, B: p.Peer}), append(w.Up, Link{A: r, B: p.Peer})
		}
	}
	width, speed := info.LinkWidthActive, info.Speed(w.f.Port(w.f.EndPort(r)).Info)
	if speed == iba.QDR && p.Speed == iba.FDR10 && info.PortState == iba.PortActive {
		speed = iba.FDR10 // only a vendor attribute tells them apart
	}
	w.Retrained = w.Retrained || p.Peer.Valid() && (width != p.Width || speed != p.Speed)
	p.Width, p.Speed = width, speed
}
