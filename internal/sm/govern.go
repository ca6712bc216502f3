package sm

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// An elector runs the election's machine for any goroutine that has an event.
// A new task cancels the context of the old one, so a manager that has lost
// stops writing at once, whatever its loop is doing.
type elector struct {
	mu       sync.Mutex
	machine  election.Machine
	base     context.Context // nil until the election starts
	action   election.Action
	task     context.Context
	endTask  context.CancelFunc
	stopping bool
	timed    *config.Settings // that the machine's timers come from
	// succeeds says that another manager was here before us, and handedBy which
	// one has just handed over.
	succeeds bool
	handedBy iba.GUID
	doubted  time.Time

	peers   map[iba.GUID]*peer
	pollers sync.WaitGroup
}

// promptTimers find a dead heddle in little over a second. With two tries for
// each poll, 5% loss fails them all once in 10^12 times.
var promptTimers = election.Timers{Interval: 200 * time.Millisecond, Misses: 5}

// timers returns how to poll heddles, and other managers, which may stall while they route.
func timers(o *config.Options) (prompt, other election.Timers) {
	prompt, other = promptTimers, election.Timers{Interval: o.SMInfoPollingTimeout, Misses: o.PollingRetryNumber}
	if o.IsSet(&o.SMInfoPollingTimeout) || o.IsSet(&o.PollingRetryNumber) {
		prompt = other
	}
	return prompt, other
}

// elect passes an event to the election.
func (m *Manager) elect(event election.Event) { m.electWithin(context.Background(), event) }

// electWithin is elect for the outcome of a task, which counts only if the task is still ours.
func (m *Manager) electWithin(task context.Context, event election.Event) election.Task {
	e := &m.elector
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.base == nil || task.Err() != nil {
		return election.Continue
	}
	return m.step(event)
}

// step needs the elector's lock.
func (m *Manager) step(event election.Event) election.Task {
	e := &m.elector
	was := e.machine.Self.State
	if settings := m.Settings(); settings != e.timed {
		e.timed = settings
		e.machine.Prompt, e.machine.Other = timers(&settings.Options)
	}
	action := e.machine.Step(time.Now(), event)
	if action.Task != election.Continue {
		m.assign(action, was)
	}
	// Only its poller could ever tell the machine that a manager has gone.
	for _, guid := range e.machine.Peers() {
		if e.peers[guid] == nil {
			return cmp.Or(m.step(election.Gone{GUID: guid}), action.Task)
		}
	}
	return action.Task
}

func (m *Manager) assign(action election.Action, was iba.SMState) {
	e, state := &m.elector, m.elector.machine.Self.State
	if e.action = action; action.Task != election.Rule {
		if e.endTask != nil {
			e.endTask()
		}
		e.task, e.endTask = context.WithCancel(e.base)
	}
	m.updateStatus(func(s *subnet.Status) {
		if s.State, s.Up = state, false; state != was {
			s.Since = time.Now()
		}
	})
	if state == iba.SMStandby {
		e.succeeds, e.handedBy = true, 0
	}
	if state != was && !e.stopping {
		m.log.Info(fmt.Sprintf("Entering %v state", state), "event", "state")
	}
	if leader, ok := e.machine.Leader(); ok && action.Task == election.Wait && state == iba.SMStandby && state != was {
		m.log.Info(fmt.Sprintf("writing nothing: %s is %v, with priority %d", m.nameOfPeer(leader.GUID), leader.State, leader.Priority))
	} else if ok && action.Task == election.Wait && state == iba.SMMaster {
		m.log.Warn(fmt.Sprintf("writing nothing until %s, which is master too, has handed over", m.nameOfPeer(leader.GUID)), "event", "two_masters")
	}
}

// govern does the election's tasks until ctx ends, and then hands over. The wire
// lasts as long as services does.
func (m *Manager) govern(ctx, services context.Context) error {
	if err := m.loadChanges(); err != nil {
		return err
	}
	m.loadKeys()
	base, end := context.WithCancel(services)
	e := &m.elector
	defer e.pollers.Wait()
	defer end()
	defer m.retire()
	m.startElection(base)
	if err := m.mux.Port().SetIsSM(true); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.stopping = true
		m.step(election.Stopping{})
	})()
	for base.Err() == nil {
		e.mu.Lock()
		action, task, state, stopping := e.action, e.task, e.machine.Self.State, e.stopping
		e.mu.Unlock()
		if state != iba.SMMaster && action.Task != election.HandOver {
			m.retire()
		}
		switch {
		case action.Task == election.Survey:
			if err := m.holdTerm(task); task.Err() == nil {
				return err
			}
		case action.Task == election.HandOver:
			m.electWithin(task, election.HandedOver{Accepted: m.handOver(task, action.To)})
		case stopping:
			return nil
		case m.Settings().Once && state != iba.SMMaster:
			return fmt.Errorf("this manager is %v, so it has written nothing; the log says why", state)
		default:
			m.idle(task, nil)
		}
	}
	return nil
}

func (m *Manager) startElection(base context.Context) {
	e, o := &m.elector, m.Settings()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.machine.Self = election.Candidate{GUID: m.cfg.Port.GUID(), Priority: m.Status().Priority, State: iba.SMDiscovering, Prompt: true}
	if o.Inactive {
		e.machine.Self.State = iba.SMNotActive
	}
	e.base = base
	m.assign(e.machine.Start(time.Now()), iba.SMMaster)
}

// holdTerm surveys the subnet and, if the election says so, manages it until
// the task ends. It returns earlier only for a reason to exit.
func (m *Manager) holdTerm(task context.Context) error {
	t := m.newTerm(task)
	defer t.end()
	if err := t.survey(); err != nil {
		return err
	}
	managers := t.meetAll()
	if task.Err() == nil && !m.standby.isServing() {
		t.publish()
	}
	if m.electWithin(task, election.Surveyed{Managers: managers}) != election.Rule {
		return nil
	}
	return t.rule()
}

// handOver passes mastership on, with all that we know, and reports whether it was taken.
func (m *Manager) handOver(task context.Context, to iba.GUID) bool {
	m.bequeath(task, to)
	m.log.Info("handing over to "+m.nameOfPeer(to), "event", "handover")
	err := m.tell(task, to, iba.SMHandover, iba.SMMaster)
	if err != nil && task.Err() == nil {
		m.log.Warn(fmt.Sprintf("%s did not take over: %v", m.nameOfPeer(to), err), "event", "handover")
	}
	return err == nil
}

// idle waits, while there is no subnet to manage, for the task to end or for a
// timer. Work is dropped, since the next survey reads everything.
func (m *Manager) idle(task context.Context, until <-chan time.Time) {
	for {
		select {
		case <-m.inbox.ready:
			w := m.inbox.take()
			if w.reload || m.filesEdited() {
				m.reloadSettings()
				m.adoptKeys()
			}
			m.republish()
			w.finish()
		case <-until:
			return
		case <-task.Done():
			return
		}
	}
}

// SetPriority changes the manager's priority.
func (m *Manager) SetPriority(priority uint8) {
	m.updateStatus(func(s *subnet.Status) { s.Priority = priority })
	m.elect(election.Reprioritized{Priority: priority})
}

// resurveyPause spaces a standby's surveys, which anyone on the fabric can provoke.
const resurveyPause = 10 * time.Second

// resurvey has a standby read the subnet again, and reports whether it will.
func (m *Manager) resurvey() bool {
	e := &m.elector
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.machine.Self.State != iba.SMStandby || time.Since(e.doubted) < resurveyPause || m.step(election.Doubt{}) == election.Continue {
		return false
	}
	e.doubted = time.Now()
	return true
}

// search has a master look everywhere for a manager that it has not met.
func (m *Manager) search() {
	e := &m.elector
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.machine.Self.State == iba.SMMaster && time.Since(e.doubted) >= resurveyPause {
		e.doubted = time.Now()
		m.inbox.post(func(w *work) { w.everything = true })
	}
}

func (m *Manager) nameOfPeer(guid iba.GUID) string {
	var name string
	if s := m.Snapshot(); s != nil && s.Fabric.ByPortGUID(guid).Valid() {
		name = s.Fabric.PortName(s.Fabric.ByPortGUID(guid))
	}
	return "the manager on " + cmp.Or(name, guid.String())
}
