package watch

import (
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/pace"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	localPortAlarm = "local_port"
	// retryPause spaces the tries at our own port while it has no link.
	retryPause = time.Second
	// VL15 has no flow control, so a window that grew until it lost SMPs would lose the manager's too.
	// A first reading without a budget is hurried, and any other keeps its whole window full for long.
	hurriedWindow, firstWindow, laterWindow = 16, 2, 8
	roundsPerStep                           = 16
)

// A core connects an observer's parts. It is for one goroutine at a time, and never waits.
type core struct {
	agenda    *agenda.Agenda
	outbox    mad.Outbox
	scheduler *smp.Scheduler
	s         *smp.Session
	explorer  *discover.Explorer
	budget    *budget
	settings  *config.Settings

	patrol    *patrol
	audit     *audit
	tables    *tables
	managers  *managers
	verdicts  *verdicts
	publisher *publisher

	discovering bool
	started     bool    // the first discovery has ended
	credit      float64 // the MADs that walks may still send in this tick
}

// newCore takes step to run a function in the core, from a job.
func newCore(cfg Config, sa *saClient, b *budget, out *outlets, step func(func())) *core {
	now, f := time.Now(), fabric.New()
	f.Names = cfg.Settings.NodeNames
	c := &core{agenda: agenda.New(now), budget: b, settings: cfg.Settings}
	c.scheduler = smp.NewScheduler(now, &c.outbox, cfg.Port.MaxInFlight())
	// A device serves its SMPs in turn, so the manager's wait behind those that we have there.
	c.setWindow(firstWindow, 1)
	if !b.isLimited() {
		c.setWindow(hurriedWindow, 2)
	}
	c.s = c.scheduler.Begin(f)
	c.s.Keys = cfg.Keys
	c.explorer = discover.New(c.s, c.agenda)
	c.explorer.FDR10 = true
	c.patrol = newPatrol(c.s, c.explorer, c.agenda, linkShare*b.perSecond)
	c.audit = &audit{s: c.s, explorer: c.explorer, agenda: c.agenda, keys: newKeyReader(c.s)}
	c.tables = &tables{s: c.s, explorer: c.explorer}
	c.managers = &managers{s: c.s, scheduler: c.scheduler, explorer: c.explorer, agenda: c.agenda, sa: sa}
	c.verdicts = &verdicts{agenda: c.agenda, s: c.s, tables: c.tables, managers: c.managers, suspect: c.audit.reread}
	c.verdicts.lanes.ask = &inquirer{step: step, s: c.s, sa: sa, budget: b}
	c.publisher = newPublisher(out, c.s, c.explorer, c.agenda, cfg.Log)
	if cfg.Memory != nil {
		c.publisher.flaps.Recall(cfg.Memory.Flaps())
	}
	c.verdicts.judged, c.managers.heard, c.audit.keys.changed = c.judged, c.heard, c.publisher.touch
	c.agenda.After(0, c.discover)
	c.agenda.After(tick, c.tick)
	return c
}

func (c *core) setWindow(most, perDevice int) {
	o := &c.settings.Options
	if o.IsSet(&o.MaxWireSMPs) && o.MaxWireSMPs > 0 {
		most = o.MaxWireSMPs
	}
	c.scheduler.Configure(pace.Options{Window: min(most, 4), MaxWindow: most, PerTarget: perDevice, Timeout: o.TransactionTimeout, Tries: o.TransactionRetries + 1})
}

// step takes one event, and returns when to step again.
func (c *core) step(now time.Time, event func()) (wake time.Time) {
	c.agenda.SetNow(now)
	c.scheduler.SetNow(now)
	event()
	c.agenda.RunDue()
	c.scheduler.Expire()
	// Discovery is not fed as walks are, so the first reading is held back as it leaves, until the next tick.
	c.s.OnlyLooks = !c.budget.isSteady() && c.budget.isSpent()
	for idle, round := 0, 0; idle < 2; round++ {
		if round == roundsPerStep {
			return now
		}
		c.advance()
		idle++
		if c.scheduler.Send() {
			idle = 0
		}
	}
	wake = c.agenda.Next()
	if due := c.scheduler.Deadline(); !due.IsZero() && due.Before(wake) {
		return due
	}
	return wake
}

func (c *core) discover() {
	c.discovering = true
	c.explorer.Everything(smp.Activate, func(fabric.NodeIndex) {})
}

func (c *core) advance() {
	signs := c.s.TakeSigns()
	changes := c.explorer.Take(signs)
	switch {
	case c.discovering:
		if c.s.Awaited(smp.Audit.Priority) == 0 {
			c.discovered()
		}
		return
	case !c.started || c.publisher.cutOff:
		return
	case c.blindness() != nil:
		c.discovered()
		return
	}
	c.patrol.heed(signs)
	c.follow(&changes)
	first := !c.budget.isSteady()
	c.credit = c.tables.feed(c.credit, first)
	c.credit = c.audit.feed(c.credit, first)
}

// blindness says why nothing beyond our own port can be read, or is nil.
func (c *core) blindness() error {
	const keys = "a protected fabric needs the manager's guid2mkey and neighbors files, or its m_key"
	switch f := c.s.Fabric; {
	case c.explorer.Blind() != nil:
		return fmt.Errorf("%w; %s", c.explorer.Blind(), keys)
	case f.Origin.Num == 0 || f.Port(f.Origin).Peer.Valid():
		return nil
	case len(c.explorer.Findings()) > 0:
		return fmt.Errorf("%s; %s", c.explorer.Findings()[0].Text, keys)
	default:
		return fmt.Errorf("the local port %v has no link", f.Port(f.Origin).GUID)
	}
}

func (c *core) discovered() {
	c.discovering = false
	err := c.blindness()
	c.publisher.setCutOff(err)
	switch {
	case err != nil:
		c.agenda.After(retryPause, c.discover)
	case c.started:
		c.publisher.touch()
		c.verdicts.disturbed()
	default:
		c.started = true
		adoptLIDs(c.s.Fabric)
		c.audit.readKeys(func() {
			c.publisher.publish()
			c.verdicts.prepare(func() {
				close(c.publisher.discovered)
				c.managers.start(c.verdicts.pass)
			})
		})
	}
}

func (c *core) follow(changes *discover.Changes) {
	if !changes.Edited {
		return
	}
	c.publisher.take(changes)
	c.patrol.take(changes)
	c.audit.take(changes)
	if changes.Topology() {
		c.verdicts.disturbed()
	}
}

func (c *core) tick() {
	c.agenda.After(tick, c.tick)
	if !c.started || c.discovering || c.publisher.cutOff {
		return
	}
	if c.publisher.due() {
		arrived, moved := adoptLIDs(c.s.Fabric)
		if arrived || moved {
			c.verdicts.disturbed()
		}
		if moved { // a manager that renumbers one port may have renumbered all
			c.audit.hasten()
		}
		c.publisher.publish()
	}
	c.publisher.count(c.scheduler.Stats())
	if left, _ := c.budget.left(); c.budget.isSteady() {
		// What is held back lets counters have their turn.
		c.credit = min(c.credit, 0) + max(left-float64(c.patrol.tick())-savedShare*c.budget.perSecond/4, 0)
	}
}

func (c *core) heard() { c.publisher.setManagers(c.managers.report, c.patrol.lastRound) }

func (c *core) judged(v verdict) {
	c.publisher.setVerdict(v, c.tables.changed)
	if !v.provisional && !c.publisher.up {
		c.setWindow(laterWindow, 1)
		c.publisher.setUp()
		c.audit.rest()
	}
}
