package core

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/sm/peers"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// An elector runs the election's machine, and says what state we are in.
type elector struct {
	agenda    *agenda.Agenda
	log       *slog.Logger
	board     *subnet.Board
	scheduler *smp.Scheduler
	roster    *peers.Roster

	machine election.Machine
	action  election.Action
	// reassigned says that the office has yet to take up the action.
	reassigned bool
	stopping   bool
	isolated   bool // our link is up, but we cannot get past the device on it
	// follows says that another manager was here before us, and handedBy which one has just handed over.
	follows  bool
	handedBy iba.GUID
	foreign  bool // the last master that we stood by for is no heddle
}

func (e *elector) start() {
	status := e.board.Status()
	e.machine.Self = election.Candidate{GUID: status.GUID, Priority: status.Priority, State: iba.SMDiscovering, Prompt: true}
	if e.board.Settings().Inactive {
		e.machine.Self.State = iba.SMNotActive
	}
	e.retime()
	e.assign(e.machine.Start(e.agenda.Now()), iba.SMMaster)
}

func (e *elector) retime() {
	e.machine.Prompt, e.machine.Other = peers.Timers(&e.board.Settings().Options)
}

// info describes us, without the key.
func (e *elector) info() iba.SMInfo {
	self := e.machine.Self
	if e.isolated || e.machine.Unfit() {
		self.State = iba.SMNotActive // so that nobody leaves the subnet to us, and a master tells us its keys
	}
	return iba.SMInfo{GUID: self.GUID, ActCount: uint32(e.scheduler.Stats().Sent), Priority: self.Priority, State: self.State}
}

func (e *elector) elect(event election.Event) {
	if _, stops := event.(election.Stopping); e.board.Settings().DryRun && !stops {
		return
	}
	was := e.machine.Self.State
	if leader, ok := e.machine.Leader(); ok && was == iba.SMStandby && leader.State == iba.SMMaster {
		e.foreign = !leader.Prompt
	}
	if action := e.machine.Step(e.agenda.Now(), event); action.Task != election.Continue {
		e.assign(action, was)
	}
	// Only its polls could ever tell the machine that a manager has gone.
	for _, guid := range e.machine.Peers() {
		if !e.roster.Has(guid) {
			e.elect(election.Gone{GUID: guid})
			return
		}
	}
}

func (e *elector) assign(action election.Action, was iba.SMState) {
	state := e.machine.Self.State
	e.action, e.reassigned = action, true
	e.board.Update(func(s *subnet.Status) {
		s.State, s.Up = state, false
		if state != was {
			s.Since = e.agenda.Now()
		}
	})
	if state == iba.SMStandby {
		e.follows, e.handedBy = true, 0
	}
	if state != was && !e.stopping && !e.board.Settings().DryRun {
		e.log.Info(fmt.Sprintf("Entering %v state", state), "event", "state")
	}
	switch leader, ok := e.machine.Leader(); {
	case !ok || action.Task != election.Wait || e.machine.Unfit():
	case state == iba.SMStandby && state != was:
		e.log.Info(fmt.Sprintf("writing nothing: %s is %v, with priority %d", peers.Name(e.board, leader.GUID), leader.State, leader.Priority))
	case state == iba.SMMaster:
		e.log.Warn(fmt.Sprintf("writing nothing until %s, which is master too, has handed over", peers.Name(e.board, leader.GUID)), "event", "two_masters")
	}
}

func (e *elector) setPriority(priority uint8) {
	e.board.Update(func(s *subnet.Status) { s.Priority = priority })
	e.elect(election.Reprioritized{Priority: priority})
}

// obey reports whether a Set(SMInfo) is accepted.
func (e *elector) obey(told election.Told) bool {
	if !e.machine.Accepts(told) {
		return false
	}
	if told.Modifier == iba.SMHandover {
		if e.handedBy == told.By.GUID && e.action.Task != election.Wait {
			return true // our answer was lost
		}
		e.log.Info(peers.Name(e.board, told.By.GUID)+" has handed over", "event", "handover")
		e.follows, e.handedBy = true, told.By.GUID
		// The old master takes an ACKNOWLEDGE only once our answer has made it a standby.
		e.agenda.After(time.Nanosecond, func() { e.roster.Tell(told.By.GUID, iba.SMAcknowledge, iba.SMStandby, func(error) {}) })
	}
	e.elect(told)
	return true
}
