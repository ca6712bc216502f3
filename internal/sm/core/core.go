// Package core is the subnet manager as a function from events to actions. It
// never waits: not for a device, a plan, a disk or a log. It reads no clock and
// starts no goroutine, so the same events give the same actions.
//
// The core itself only passes each event to the part that it concerns, and runs
// the election's tasks.
package core

import (
	"encoding/binary"
	"io"
	"log/slog"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sm/peers"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/sm/standby"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/sm/traps"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// Config is what a core is made from. Whatever may wait is called only from jobs.
type Config struct {
	Log     *slog.Logger
	Board   *subnet.Board
	SA      *sa.Server
	Files   *store.Files
	Keys    *store.Keys
	Changes *store.Changes
	History *history.Memory // may be nil
	// Observer is given to the SA while there are standbys. It must lead to an Observed event.
	Observer sa.Observer
	// Reload, if set, reads the options and policy files again.
	Reload func() (*config.Settings, error)
	// Random is the source of the numbers that keep copies from being replayed.
	Random io.Reader
	// MaxOpen is how many SMPs the port lets await an answer at once; 0 is no limit.
	MaxOpen int
}

// Actions are what a step wants done. They are valid until the next step.
type Actions struct {
	Packets []mad.Packet
	// Jobs are each to be run on another goroutine, and what they return passed back as Finished.
	Jobs []agenda.Job
	// Wake is when to step again even without an event, or zero.
	Wake time.Time
	News News
	// Exit, unless nil, says that the core has ended.
	Exit *Exit
}

// News is what those who follow the manager may want to know of a step.
type News struct {
	Rested, Up bool // all that could be done has been; for the first time in this term
	Reloaded   bool
	Broken     bool     // a link between switches has gone
	Progress   Progress // its stage is empty if there is none
}

// Progress is how far a bring-up has come. A total of 0 is unknown.
type Progress struct {
	Stage       string
	Done, Total int
}

// An Exit is how a core has ended.
type Exit struct {
	Err     error
	Preview *reconcile.Preview // of a dry run
}

// A Core is one manager's state. It is for one goroutine at a time.
type Core struct {
	Config
	agenda    *agenda.Agenda
	outbox    mad.Outbox
	scheduler *smp.Scheduler
	endpoint  *replica.Endpoint
	traps     traps.Handler
	settings  *reloader
	office    *office
	news      News
	posted    posted
}

// posted is what the status last got from a step.
type posted struct {
	smps mad.Stats
	busy bool
}

// New returns a core that starts its election at the first step.
func New(now time.Time, cfg Config) *Core {
	c := &Core{Config: cfg, agenda: agenda.New(now)}
	c.scheduler = smp.NewScheduler(now, &c.outbox, cfg.MaxOpen)
	parts := standby.Config{
		Agenda: c.agenda, Log: cfg.Log, Board: cfg.Board, SA: cfg.SA, SALine: &agenda.Line{Agenda: c.agenda}, Disk: &agenda.Line{Agenda: c.agenda},
		Keys: cfg.Keys, Changes: cfg.Changes, LIDs: &standby.LIDs{Files: cfg.Files}, History: cfg.History,
	}
	c.settings = &reloader{Config: parts, read: cfg.Reload, files: cfg.Files, scheduler: c.scheduler}
	c.office = newOffice(parts, c.scheduler, c.settings, &c.news)
	c.endpoint = replica.NewEndpoint(replica.Config{
		Self: cfg.Changes.Self, Agenda: c.agenda, Outbox: &c.outbox, Key: c.copyKey, Random: cfg.Random, Updated: c.office.takeCopy,
		Admits: func(guid iba.GUID) bool { return peers.Allows(cfg.Board.Settings(), cfg.Changes.Self, guid) },
	})
	c.office.supply.Endpoint, c.office.supply.Observer = c.endpoint, cfg.Observer
	c.traps = traps.Handler{
		Agenda: c.agenda, Log: cfg.Log, Board: cfg.Board, Forward: cfg.SA.Forward,
		Look: func(from iba.LID, about traps.Subject) {
			c.office.inTerm(func(r *reconcile.Reconciler) { r.Trap(from, about) })
		},
		Silence: func(at fabric.PortRef) { c.office.inTerm(func(r *reconcile.Reconciler) { r.Silence(at) }) },
	}
	c.settings.begin()
	c.office.elector.start()
	return c
}

// copyKey authenticates copies.
func (c *Core) copyKey() []byte {
	o := c.Board.Settings()
	if o.Secret == nil {
		return binary.BigEndian.AppendUint64([]byte("SM_Key"), uint64(o.SMKey))
	}
	return o.Secret
}

// roundsPerStep keeps a long run of work that sends nothing from holding up the next event.
const roundsPerStep = 16

// Step takes the events since the last step. Answers come before timers, so that a stall of ours is not taken for silence.
func (c *Core) Step(now time.Time, events ...Event) Actions {
	c.agenda.SetNow(now)
	c.scheduler.SetNow(now)
	c.news = News{}
	for _, event := range events {
		event.apply(c)
	}
	c.office.followElection()
	c.agenda.RunDue()
	c.scheduler.Expire()
	// One part may have left work for another that came before it, so it takes two idle rounds to be sure.
	idle := 0
	for round := 0; round < roundsPerStep && idle < 2; round++ {
		c.office.advance()
		idle++
		if c.scheduler.Send() {
			idle = 0
		}
	}
	wake := earliest(c.endpoint.Send(), c.agenda.Next(), c.scheduler.Deadline())
	if idle < 2 || c.office.elector.reassigned {
		wake = now
	}
	c.post()
	return Actions{Packets: c.outbox.Take(), Jobs: c.agenda.TakeJobs(), Wake: wake, News: c.news, Exit: c.office.exited()}
}

// Abandon tells the jobs that are still running that nobody wants their results. No step may follow.
func (c *Core) Abandon() { c.agenda.End() }

func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}

func (c *Core) post() {
	now := posted{c.scheduler.Stats(), c.office.busy()}
	if now != c.posted {
		c.posted = now
		c.Board.Update(func(s *subnet.Status) { s.SMPs, s.Busy = now.smps, now.busy })
	}
}

// receive takes one MAD.
func (c *Core) receive(p *mad.Packet) {
	var h iba.Header
	switch {
	case h.Decode(p.Data) != nil:
	case h.Class == replica.Class:
		c.endpoint.Receive(p)
	case p.Undelivered || h.Method.IsResponse():
		c.scheduler.Receive(p)
	default:
		c.serve(p)
	}
}

// serve answers the SMPs that are addressed to a manager.
func (c *Core) serve(p *mad.Packet) {
	var request iba.SMP
	if request.Decode(p.Data) != nil {
		return
	}
	switch {
	case request.Method == iba.MethodTrap && request.Attribute == iba.AttrNotice:
		if !p.LID.IsUnicast() { // a directed trap could name any sender
			return
		}
		c.traps.Take(p.LID, request.Notice())
		request.Answer(0)
		request.MKey = c.keyAt(p.LID)
	case request.Method != iba.MethodGet && request.Method != iba.MethodSet:
		return
	case request.Attribute != iba.AttrSMInfo:
		request.Answer(iba.StatusUnsupportedAttribute)
	case !c.office.roster.Answer(&request):
		return
	}
	request.Append(c.outbox.Add(p.Address)[:0])
}

func (c *Core) keyAt(lid iba.LID) (key iba.Key) {
	c.office.inTerm(func(r *reconcile.Reconciler) {
		if f := r.Session().Fabric; f.ByLID(lid).Valid() {
			key, _ = c.Keys.Ring.Key(f.Port(f.ByLID(lid)).GUID, smp.Hop{}, 0)
		}
	})
	return key
}
