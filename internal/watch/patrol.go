package watch

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// A round aims to take usualRound, or down to shortestRound while that costs less than cheapRate.
	usualRound    = 5 * time.Second
	shortestRound = time.Second
	cheapRate     = 200
	// A port that has had no link is read in one round of darkRounds, unless all can be read cheaply.
	darkRounds = 4
)

// A patrol reads one end of every link in turn. PortStateChange is no help: the
// manager clears it within milliseconds, and without a manager it stays set.
type patrol struct {
	s        *smp.Session
	explorer *discover.Explorer
	agenda   *agenda.Agenda
	mostRate float64

	left      []fabric.PortRef
	rounds    int
	began     time.Time
	lastRound time.Duration
	rate, due float64
	reading   map[fabric.PortRef]bool
	hadLink   map[fabric.PortRef]bool
}

func newPatrol(s *smp.Session, e *discover.Explorer, a *agenda.Agenda, mostRate float64) *patrol {
	return &patrol{s: s, explorer: e, agenda: a, mostRate: mostRate, reading: map[fabric.PortRef]bool{}, hadLink: map[fabric.PortRef]bool{}}
}

// tick reads the ports that are due, and returns how many.
func (p *patrol) tick() (count int) {
	if len(p.left) == 0 {
		p.beginRound()
	}
	p.due += p.rate * tick.Seconds()
	count = min(int(p.due), len(p.left))
	for _, r := range p.left[:count] {
		p.read(r, smp.Routine)
	}
	p.left, p.due = p.left[count:], p.due-float64(int(p.due))
	return count
}

func (p *patrol) beginRound() {
	if p.rounds > 0 {
		p.lastRound = p.agenda.Now().Sub(p.began)
	}
	p.rounds++
	p.began = p.agenda.Now()
	p.left = append(p.left, p.s.Fabric.Origin)
	// Going by port number spreads each tick's reads over many switches.
	var byNumber [256][]fabric.PortRef
	for sw := range p.s.Fabric.Switches() {
		for r := range p.s.Fabric.PortsOf(sw) {
			if p.visits(r) {
				byNumber[r.Num] = append(byNumber[r.Num], r)
			}
		}
	}
	for _, ports := range byNumber {
		p.left = append(p.left, ports...)
	}
	ports := float64(len(p.left))
	p.rate = min(p.mostRate, max(ports/usualRound.Seconds(), min(ports/shortestRound.Seconds(), cheapRate)))
}

func (p *patrol) visits(r fabric.PortRef) bool {
	f := p.s.Fabric
	switch port := f.Port(r); {
	case port.Peer.Valid():
		return isNearEnd(p.s, r)
	case p.rate < cheapRate && p.rounds > 1 || p.hadLink[r] || r.Num == 0 && port.LID == 0 || r.Num != 0 && port.Info.PortState >= iba.PortInit:
		return true
	}
	return (int(r.Node)+p.rounds)%darkRounds == 0
}

// isNearEnd picks of each link one switch port that can still be asked when the link has gone.
func isNearEnd(s *smp.Session, r fabric.PortRef) bool {
	if !s.Fabric.IsTrunk(r) {
		return true
	}
	peer := s.Fabric.Port(r).Peer
	here, reached := s.Paths.To(s.Fabric, r)
	there, farReached := s.Paths.To(s.Fabric, peer)
	switch {
	case reached != farReached:
		return reached
	case len(here) != len(there):
		return len(here) < len(there)
	}
	return r.Compare(peer) < 0
}

// read has discovery look into a port that is not as it was.
func (p *patrol) read(r fabric.PortRef, u smp.Urgency) {
	f := p.s.Fabric
	if p.reading[r] || !f.Has(r) {
		return
	}
	p.reading[r] = true
	op := smp.Op{Port: r, Attribute: iba.AttrPortInfo, Modifier: f.PortInfoModifier(r), Urgency: u, Looks: true}
	smp.Get(p.s, op, func(info iba.PortInfo, err error) {
		delete(p.reading, r)
		switch {
		case err == smp.ErrStale:
		case err == nil && p.explorer.Silent(r.Node):
			p.explorer.Check(r.Node, smp.Activate)
		case err == nil && differs(f, r, &info), err != nil && r == f.Origin:
			p.explorer.Recheck(r, smp.Activate)
			if f.IsTrunk(r) && err == nil && info.PortState >= iba.PortInit { // it may have trained again, and the far end with it
				p.explorer.Recheck(f.Port(r).Peer, smp.Activate)
			}
		case err != nil && !p.explorer.Silent(r.Node):
			p.explorer.Check(r.Node, smp.Routine)
		}
	})
}

func differs(f *fabric.Fabric, r fabric.PortRef, now *iba.PortInfo) bool {
	port := f.Port(r)
	was, far := *port.Info, port.Peer
	was.LocalPortNum, was.MKeyViolations, was.PKeyViolations, was.QKeyViolations = now.LocalPortNum, now.MKeyViolations, now.PKeyViolations, now.QKeyViolations
	if r.Num != 0 && now.PortState < iba.PortInit { // a port without a link keeps changing as it polls for one
		return was.PortState != now.PortState || (was.PhysicalState == iba.PhysicalDisabled) != (now.PhysicalState == iba.PhysicalDisabled)
	}
	return was != *now || far.Valid() && now.PortState == iba.PortActive && !f.IsActive(r)
}

// heed reads the links on the way of a request that is overdue, without waiting for their turn.
func (p *patrol) heed(signs smp.Signs) {
	f := p.s.Fabric
	for _, op := range signs.Overdue {
		if !f.Has(op.Port) {
			continue
		}
		at := op.Port
		if !f.Nodes[at.Node].IsSwitch() {
			at = f.Port(at).Peer
		}
		for via := p.s.Paths.Via(at.Node); via.Valid(); via = p.s.Paths.Via(via.Node) {
			p.read(via, smp.Look)
		}
	}
}

func (p *patrol) take(c *discover.Changes) {
	for _, link := range c.Down {
		p.hadLink[link.A], p.hadLink[link.B] = true, true
		// The far end's last word was that it had a link.
		if p.s.Fabric.Nodes[link.B.Node].IsSwitch() {
			p.read(link.B, smp.Activate)
		}
	}
}
