package program

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A stage is one of the things that a port needs, in their order.
type stage uint8

const (
	keyStage      stage = iota // its P_Keys, so that no host is ever in a wrong partition
	settingsStage              // its settings and, in Init, the state Armed unless it has tables of lanes
	laneStage                  // SL-to-VL and arbitration, which depend on the lanes that it runs
	armStage                   // the state Armed, if that had to wait for those
	activateStage              // the state Active
	finalStage                 // settings that depend on the stages before, and ClientReregister
	atRest
)

func (s stage) attribute() iba.AttributeID {
	switch s {
	case keyStage:
		return iba.AttrPKeyTable
	case laneStage:
		return iba.AttrSLtoVL
	}
	return iba.AttrPortInfo
}

// progress is what a stage says of a port.
type progress uint8

const (
	finished progress = iota
	busy              // it has made a request
	parked            // it waits for something else
)

// stages decide what each stage sends.
type stages struct {
	f        *fabric.Fabric
	troubles *Troubles
	gates    Gates
	keys     *PKeys
	info     portInfo
	lanes    laneWriter
	state    func(fabric.PortRef) *portState
	reset    map[iba.GUID]bool // hosts whose links we have reset since they were last Active
	unasked  map[iba.GUID]bool // end ports that are to register again
}

func (ss *stages) step(s stage, r fabric.PortRef, u smp.Urgency, ended func(Place, error)) progress {
	at := Place{r, s.attribute()}
	switch {
	case s == keyStage && ss.keys.keeps(ss.keys.plan.Policy(), r):
		return ss.tables(at, ss.keys.step(r, u, func(err error) { ended(at, err) }), ss.keys.plan.Isolates())
	case s == keyStage:
		ss.keys.Forget(r)
		return ss.tables(at, finished, false)
	case s == laneStage:
		return ss.lanesStep(at, u, ended)
	case ss.troubles.backingOff(at):
		return parked
	case s == settingsStage:
		return ss.arm(r, !ss.lanes.keeps(r), u, ended)
	case s == armStage && ss.f.Port(r).Info.PortState == iba.PortInit:
		return ss.arm(r, true, u, ended)
	case s == armStage:
		return finished
	case s == activateStage:
		return ss.activate(r, u, ended)
	}
	return ss.finish(r, u, ended)
}

// tables lets a port go on without a table that has to wait, where that does no harm.
func (ss *stages) tables(at Place, p progress, essential bool) progress {
	switch {
	case p == finished:
		ss.troubles.clear(at)
	case p == parked && (ss.f.Port(at.Port).Info.PortState == iba.PortActive || !essential && ss.troubles.Stubborn(at)) && !ss.keys.outdated:
		return finished
	}
	return p
}

func (ss *stages) lanesStep(at Place, u smp.Urgency, ended func(Place, error)) progress {
	switch {
	case !ss.lanes.keeps(at.Port):
		return ss.tables(at, finished, false)
	case !ss.gates.Routed():
		return parked
	case ss.troubles.backingOff(at):
		return ss.tables(at, parked, ss.lanes.Lanes != nil)
	}
	return ss.tables(at, ss.lanes.step(at.Port, u, func(err error) { ended(at, err) }), false)
}

// arm gives a port in Init its settings in the Set that arms it, unless its MTU
// or lanes change: both ends must agree on those first. Unless now is set, it only gives the settings.
func (ss *stages) arm(r fabric.PortRef, now bool, u smp.Urgency, ended func(Place, error)) progress {
	p := ss.f.Port(r)
	if ss.piecemeal(r, u, ended) == busy {
		return busy
	}
	if p.Info.PortState == iba.PortArmed && hasState(ss.f, r) {
		return finished
	}
	wanted := ss.info.wanted(r)
	if p.Info.PortState != iba.PortInit || !hasState(ss.f, r) {
		// A host that is to register again gets a new master's address with that request.
		if ss.unasked[p.GUID] && ss.canReregister(r) && p.Info.LID == p.LID && r != ss.f.Origin {
			return finished
		}
		return ss.configure(r, &wanted, u, ended)
	}
	if ss.needsReset(r, &wanted) {
		return ss.resetLink(r, wanted, u, ended)
	}
	if r == ss.f.Origin || !agrees(p.Info, &wanted) {
		if ss.configure(r, &wanted, u, ended) == busy {
			return busy
		}
	}
	if !now {
		return finished
	}
	if peer := p.Peer; peer.Valid() && ss.f.Port(peer).Info.PortState == iba.PortInit && !agrees(ss.f.Port(peer).Info, &wanted) {
		if _, settled := ss.info.settled[peer]; !settled {
			return parked
		}
	}
	wanted.PortState = iba.PortArmed
	return ss.set(r, &wanted, u, ended)
}

// needsReset picks a host's port in Init that gets another MTU or other lanes. Its buffers are
// shared out as the link comes up, so other managers take the link down for a moment.
func (ss *stages) needsReset(r fabric.PortRef, wanted *iba.PortInfo) bool {
	p := ss.f.Port(r)
	return p.Info.PortState == iba.PortInit && !agrees(p.Info, wanted) && !ss.f.Nodes[r.Node].IsSwitch() && r != ss.f.Origin && p.Peer != ss.f.Origin && !ss.reset[p.GUID]
}

// resetLink waits for the switch's end to have its new values.
func (ss *stages) resetLink(r fabric.PortRef, wanted iba.PortInfo, u smp.Urgency, ended func(Place, error)) progress {
	peer := ss.f.Port(r).Peer
	if _, settled := ss.info.settled[peer]; !settled && !agrees(ss.f.Port(peer).Info, &wanted) && ss.f.Port(peer).Info.PortState == iba.PortInit {
		return parked
	}
	wanted.PortState = iba.PortDown
	return ss.set(r, &wanted, u, func(at Place, err error) {
		if err == nil {
			ss.reset[ss.f.Port(r).GUID] = true
		}
		if err != smp.ErrStale {
			ss.gates.Resetting(r)
		}
		ended(at, err)
	})
}

// piecemeal gives a port that has refused a Set its settings one at a time.
func (ss *stages) piecemeal(r fabric.PortRef, u smp.Urgency, ended func(Place, error)) progress {
	state := ss.info.pickyState(r)
	if state == nil {
		return finished
	}
	piece, bit, ok := ss.info.nextPiece(r, state)
	switch {
	case !ok:
		return finished
	case ss.needsReset(r, &piece):
		return ss.resetLink(r, piece, u, ended)
	}
	return ss.set(r, &piece, u, func(at Place, err error) {
		if err == nil || smp.Refused(err) {
			state.tried |= bit
		}
		if bit != 0 && smp.Refused(err) {
			state.refused, err = state.refused|bit, nil
			ss.gates.Declined()
		}
		ended(at, err)
	})
}

func agrees(held, wanted *iba.PortInfo) bool {
	return held.NeighborMTU == wanted.NeighborMTU && held.OperationalVLs == wanted.OperationalVLs
}

func (ss *stages) configure(r fabric.PortRef, wanted *iba.PortInfo, u smp.Urgency, ended func(Place, error)) progress {
	if !ss.info.differs(r, wanted) {
		return finished
	}
	return ss.set(r, wanted, u, ended)
}

func (ss *stages) set(r fabric.PortRef, wanted *iba.PortInfo, u smp.Urgency, ended func(Place, error)) progress {
	was, asks := ss.f.Port(r).Info.PortState, wanted.ClientReregister
	ss.info.set(r, wanted, u, func(err error) {
		if err == nil && len(ss.reset) > 0 && ss.f.Port(r).Info.PortState == iba.PortActive {
			delete(ss.reset, ss.f.Port(r).GUID)
		}
		if err == nil && asks {
			delete(ss.unasked, ss.f.Port(r).GUID)
		}
		shown := err == nil || err == errPicky
		// Another manager has activated it since it was read, and may have its registrations.
		if shown && !asks && was == iba.PortInit && ss.f.Port(r).Info.PortState == iba.PortActive && ss.f.IsEndPort(r) {
			ss.unasked[ss.f.Port(r).GUID] = true
		}
		if shown {
			ss.gates.Confirmed(r, was)
		}
		ended(Place{r, iba.AttrPortInfo}, err)
	})
	return busy
}

// activate also asks a host to register again, so the SA must be answering.
func (ss *stages) activate(r fabric.PortRef, u smp.Urgency, ended func(Place, error)) progress {
	p := ss.f.Port(r)
	switch peer := p.Peer; {
	case p.Info.PortState != iba.PortArmed || !hasState(ss.f, r):
		return finished
	case peer.Valid() && (ss.state(peer).stage < activateStage || ss.f.Port(peer).Info.PortState < iba.PortArmed || ss.keys.unsafe(peer)):
		return parked
	case !ss.gates.MayActivate(r):
		return parked
	}
	wanted := ss.info.wanted(r)
	wanted.PortState, wanted.ClientReregister = iba.PortActive, ss.canReregister(r)
	return ss.set(r, &wanted, u, ended)
}

func (ss *stages) finish(r fabric.PortRef, u smp.Urgency, ended func(Place, error)) progress {
	guid, wanted := ss.f.Port(r).GUID, ss.info.wanted(r)
	if ss.f.IsEndPort(r) && !ss.canReregister(r) {
		delete(ss.unasked, guid)
	}
	if ss.unasked[guid] && ss.f.IsEndPort(r) {
		if !ss.gates.Served(r) {
			return parked
		}
		wanted.ClientReregister = true
		return ss.set(r, &wanted, u, ended)
	}
	p := ss.configure(r, &wanted, u, ended)
	if p == finished {
		ss.troubles.clear(Place{r, iba.AttrPortInfo})
	}
	return p
}

func (ss *stages) canReregister(r fabric.PortRef) bool {
	return !ss.info.Settings.NoClientsRereg && ss.f.IsEndPort(r) && ss.f.Port(r).Info.CapabilityMask.Has(iba.CapClientReregister)
}
