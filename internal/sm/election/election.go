// Package election is InfiniBand's SMInfo state machine, as a function from
// events to actions. It sends nothing and reads no clock. Its caller passes on
// only what trusted managers say.
//
// Of two masters that meet, both stop writing: the lower hands over, and the
// higher then reads the subnet again, since the other may have changed anything.
package election

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// A Candidate is a manager as it describes itself.
type Candidate struct {
	GUID     iba.GUID
	Priority uint8
	State    iba.SMState
	// Prompt managers answer however busy they are, and keep standbys warm.
	Prompt bool
}

// Outranks reports whether c has the better claim: by priority, and then by the lower GUID.
func (c Candidate) Outranks(other Candidate) bool {
	return cmp.Or(cmp.Compare(c.Priority, other.Priority), cmp.Compare(other.GUID, c.GUID)) > 0
}

// A Task is what a manager is to be doing.
type Task uint8

// The tasks. Each but Rule replaces the one before it at once.
const (
	Continue Task = iota // with the task at hand
	Survey               // read the subnet, write nothing, and report Surveyed
	Rule                 // manage the subnet that was just surveyed
	Wait                 // do nothing
	HandOver             // pass on what we know, send HANDOVER, and report HandedOver
)

// An Action is a task, and for HandOver its object.
type Action struct {
	Task Task
	To   iba.GUID
}

// The events.
type (
	// Surveyed lists the managers that answered a survey. Others stay alive until their polls say otherwise.
	// Unfit says that we must not manage the subnet.
	Surveyed struct {
		Managers []Candidate
		Unfit    bool
	}
	// Heard is an answer to a poll.
	Heard struct{ Candidate }
	// Silent is a poll without an answer.
	// Present says that its port still announces a manager.
	Silent struct {
		GUID    iba.GUID
		Present bool
	}
	// Gone says that a manager has certainly stopped, or is out of reach.
	Gone struct{ GUID iba.GUID }
	// Written says that some master is writing to the subnet.
	Written struct{}
	// Told is a Set(SMInfo) for which Accepts holds.
	Told struct {
		Modifier uint32
		By       Candidate
	}
	// HandedOver ends a HandOver.
	HandedOver struct{ Accepted bool }
	// Settled says that the subnet is up, so that it may be handed over.
	Settled struct{}
	// Warmed says that a standby has a copy of all that we know.
	Warmed struct{ GUID iba.GUID }
	// Refused says that the subnet has turned out to be one that we must not manage.
	Refused struct{}
	// Doubt says that what we know may be out of date, as after a stall.
	Doubt struct{}
	// Reprioritized changes our own priority.
	Reprioritized struct{ Priority uint8 }
	// Stopping says that we are about to exit.
	Stopping struct{}
)

// An Event is one of the types above.
type Event any

// Timers say how a manager is polled.
type Timers struct {
	Interval time.Duration
	Misses   int // polls in a row that it may leave unanswered
	// Grace is the least time for a master whose process is still there. A takeover makes every host register again.
	Grace time.Duration
}

// Patience is how long a silent manager is believed to be alive.
func (t Timers) Patience() time.Duration { return t.Interval * time.Duration(t.Misses+1) }

// unsettledInterval is the slowest polling while a change of master is under way.
const unsettledInterval = time.Second

// settleTime is how long we wait for a better manager to become master before
// looking for one that we do not know, and for a standby to get warm before
// handing over to it cold.
const settleTime = 5 * time.Second

// A Machine is one manager's part in the election.
type Machine struct {
	Self Candidate
	// Prompt and Other are the timers for managers that are prompt, and for the rest.
	Prompt, Other Timers

	unfit   bool
	task    Task
	to      iba.GUID
	since   time.Time // of the task
	settled bool
	stale   bool // another master has been at work during the task
	peers   map[iba.GUID]*peer
}

type peer struct {
	Candidate
	since, heard     time.Time // in its state; at all
	misses, absences int       // in a row; without its port answering for it
	warm             bool
}

// Start returns the first action of a machine in DISCOVERING or NOT-ACTIVE.
func (m *Machine) Start(now time.Time) Action {
	m.peers = map[iba.GUID]*peer{}
	return m.begin(now, m.Self.State, Survey, 0)
}

// Accepts reports whether a Set(SMInfo) is legal now.
func (m *Machine) Accepts(told Told) bool {
	switch state, fromMaster := m.Self.State, told.By.State == iba.SMMaster; told.Modifier {
	case iba.SMHandover:
		return fromMaster && state != iba.SMNotActive && !m.unfit
	case iba.SMAcknowledge:
		return state == iba.SMStandby || state == iba.SMNotActive
	case iba.SMDisable, iba.SMGoDiscover:
		return fromMaster && state == iba.SMStandby
	case iba.SMGoStandby:
		return fromMaster && state == iba.SMNotActive
	}
	return false
}

// Step takes one event.
func (m *Machine) Step(now time.Time, event Event) Action {
	switch e := event.(type) {
	case Surveyed:
		return m.surveyed(now, e)
	case Refused:
		m.unfit = true
		return m.begin(now, iba.SMStandby, Wait, 0)
	case Heard:
		m.hear(now, e.Candidate)
		m.stale = m.stale || e.State == iba.SMMaster
	case Written:
		m.stale = true
	case Silent:
		m.miss(now, e)
	case Gone:
		delete(m.peers, e.GUID)
	case Told:
		return m.told(now, e)
	case HandedOver:
		return m.handedOver(now, e.Accepted)
	case Settled:
		m.settled = m.task == Rule
	case Warmed:
		if p := m.peers[e.GUID]; p != nil {
			p.warm = true
		}
	case Doubt:
		if m.task == Rule || m.task == Wait {
			return m.begin(now, m.Self.State, Survey, 0)
		}
	case Reprioritized:
		m.Self.Priority = e.Priority
	case Stopping:
		if successor := m.best(iba.SMStandby); successor != nil && m.Self.State == iba.SMMaster {
			return m.begin(now, iba.SMNotActive, HandOver, successor.GUID)
		}
		return m.begin(now, iba.SMNotActive, Wait, 0)
	}
	return m.decide(now)
}

func (m *Machine) begin(now time.Time, state iba.SMState, task Task, to iba.GUID) Action {
	m.Self.State, m.task, m.to, m.since, m.settled, m.stale = state, task, to, now, false, false
	for _, p := range m.peers {
		p.warm = false
	}
	return Action{task, to}
}

func (m *Machine) hear(now time.Time, c Candidate) {
	p := m.peers[c.GUID]
	if p == nil || p.State != c.State {
		p = &peer{since: now}
		m.peers[c.GUID] = p
	}
	p.Candidate, p.heard, p.misses, p.absences = c, now, 0, 0
}

func (m *Machine) miss(now time.Time, e Silent) {
	p := m.peers[e.GUID]
	if p == nil {
		return
	}
	p.misses++
	p.absences++
	if e.Present && p.State == iba.SMMaster {
		p.absences = 0
	}
	// Both polls and time count: polls come faster while unsettled, and not at all while we stall.
	t, silence := m.timers(p), now.Sub(p.heard)
	if silence >= t.Patience() && (p.absences > t.Misses || p.misses > t.Misses && silence >= t.Grace) {
		delete(m.peers, e.GUID)
	}
}

func (m *Machine) surveyed(now time.Time, e Surveyed) Action {
	if m.task != Survey {
		return Action{}
	}
	m.unfit = e.Unfit
	for _, c := range e.Managers {
		m.hear(now, c)
	}
	switch state := m.Self.State; {
	case state == iba.SMNotActive:
		return m.begin(now, state, Wait, 0)
	case m.unfit || state != iba.SMMaster && m.leader() != nil:
		return m.begin(now, iba.SMStandby, Wait, 0)
	case m.best(iba.SMMaster) != nil:
		return m.contest(now)
	case m.stale:
		return m.begin(now, state, Survey, 0)
	}
	return m.begin(now, iba.SMMaster, Rule, 0)
}

func (m *Machine) told(now time.Time, e Told) Action {
	switch e.Modifier {
	case iba.SMHandover:
		e.By.State = iba.SMStandby
		m.hear(now, e.By)
		return m.begin(now, iba.SMMaster, Survey, 0)
	case iba.SMDisable:
		return m.begin(now, iba.SMNotActive, Wait, 0)
	case iba.SMGoStandby:
		return m.begin(now, iba.SMStandby, Survey, 0)
	case iba.SMGoDiscover:
		return m.begin(now, iba.SMDiscovering, Survey, 0)
	}
	return Action{}
}

func (m *Machine) handedOver(now time.Time, accepted bool) Action {
	successor := m.peers[m.to]
	switch {
	case m.task != HandOver:
		return Action{}
	case m.Self.State == iba.SMNotActive:
		return m.begin(now, iba.SMNotActive, Wait, 0)
	case !accepted || successor == nil:
		return m.begin(now, iba.SMDiscovering, Survey, 0)
	}
	successor.State, successor.since = iba.SMMaster, now
	return m.begin(now, iba.SMStandby, Wait, 0)
}

// decide acts on what is known of the others.
func (m *Machine) decide(now time.Time) Action {
	if m.task == Survey || m.task == HandOver || m.unfit {
		return Action{}
	}
	switch m.Self.State {
	case iba.SMStandby:
		switch leader := m.leader(); {
		case leader == nil:
			return m.begin(now, iba.SMDiscovering, Survey, 0)
		case leader.State != iba.SMMaster && min(now.Sub(leader.since), now.Sub(m.since)) >= settleTime:
			return m.begin(now, iba.SMStandby, Survey, 0)
		}
	case iba.SMMaster:
		switch successor := m.best(iba.SMStandby); {
		case m.best(iba.SMMaster) != nil:
			return m.contest(now)
		case m.task == Wait:
			return m.begin(now, iba.SMMaster, Survey, 0)
		case successor != nil && successor.Outranks(m.Self) && m.settled && (!successor.Prompt || successor.warm || now.Sub(successor.since) >= settleTime):
			return m.begin(now, iba.SMStandby, HandOver, successor.GUID)
		}
	}
	return Action{}
}

func (m *Machine) contest(now time.Time) Action {
	switch rival := m.best(iba.SMMaster); {
	case rival.Outranks(m.Self):
		return m.begin(now, iba.SMStandby, HandOver, rival.GUID)
	case m.task != Wait:
		return m.begin(now, iba.SMMaster, Wait, 0)
	}
	return Action{}
}

// Unfit reports whether the last survey has found a subnet that we must not manage.
func (m *Machine) Unfit() bool { return m.unfit }

// best is the highest other manager in a state, or nil.
func (m *Machine) best(state iba.SMState) (best *peer) {
	for _, p := range m.peers {
		if p.State == state && (best == nil || p.Outranks(best.Candidate)) {
			best = p
		}
	}
	return best
}

// leader is a master, or else a manager that is to become one before us.
func (m *Machine) leader() *peer {
	if master := m.best(iba.SMMaster); master != nil {
		return master
	}
	for _, state := range []iba.SMState{iba.SMDiscovering, iba.SMStandby} {
		if p := m.best(state); p != nil && p.Outranks(m.Self) {
			return p
		}
	}
	return nil
}

// Leader is the manager that we are leaving the subnet to, if any.
func (m *Machine) Leader() (Candidate, bool) {
	if p := m.leader(); p != nil {
		return p.Candidate, true
	}
	return Candidate{}, false
}

// Peer returns what a live manager last said.
func (m *Machine) Peer(guid iba.GUID) (Candidate, bool) {
	if p := m.peers[guid]; p != nil {
		return p.Candidate, true
	}
	return Candidate{}, false
}

// Peers lists the live managers.
func (m *Machine) Peers() []iba.GUID { return slices.Sorted(maps.Keys(m.peers)) }

func (m *Machine) timers(p *peer) Timers {
	if p != nil && p.Prompt {
		return m.Prompt
	}
	return m.Other
}

// Polling says when to poll a manager next, and how long it would wait for us.
func (m *Machine) Polling(guid iba.GUID) (interval, patience time.Duration) {
	p := m.peers[guid]
	timers := m.timers(p)
	if p == nil || p.State == iba.SMDiscovering || (p.State == iba.SMMaster) == (m.Self.State == iba.SMMaster) && p == m.leader() {
		return min(timers.Interval, unsettledInterval), timers.Patience()
	}
	return timers.Interval, timers.Patience()
}
