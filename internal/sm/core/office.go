package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/sm/mirror"
	"github.com/heddle-fabric/heddle/internal/sm/peers"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/sm/standby"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// An office does the election's tasks: it begins and ends terms, and hands over.
type office struct {
	standby.Config
	scheduler *smp.Scheduler
	settings  *reloader
	news      *News

	elector    *elector
	roster     *peers.Roster
	flaps      *flap.Tracker
	supply     *standby.Supply
	copies     *standby.Copies
	tables     *standby.Tables
	succession *standby.Succession

	term               *term         // nil while there is nothing to read or to manage
	task               int           // counts them, so that an earlier one's outcome is dropped
	located            bool          // the cache folder has been searched for this subnet's state
	relisted           bool          // the snapshot's managers or settings are out of date
	review             *agenda.Timer // see lookAgain
	searched, lookedUp time.Time
	slot               uint16 // of the default partition in our own port, while another manager writes that
	exit               *Exit
}

func newOffice(cfg standby.Config, scheduler *smp.Scheduler, settings *reloader, news *News) *office {
	o := &office{Config: cfg, scheduler: scheduler, settings: settings, news: news, flaps: &flap.Tracker{Log: cfg.Log}}
	o.elector = &elector{agenda: cfg.Agenda, log: cfg.Log, board: cfg.Board, scheduler: scheduler}
	o.roster = peers.NewRoster(peers.Config{
		Scheduler: scheduler, Agenda: cfg.Agenda, Log: cfg.Log, Board: cfg.Board, Keys: cfg.Keys.Ring, Machine: &o.elector.machine, Owner: liaison{o},
	})
	o.elector.roster = o.roster
	o.supply = &standby.Supply{Config: cfg, Roster: o.roster, Holdings: o.holdings, PKeyIndex: o.defaultPKeyIndex}
	o.supply.Warmed = func(guid iba.GUID) { o.elector.elect(election.Warmed{GUID: guid}) }
	o.copies = &standby.Copies{Config: cfg, Changed: o.refreshChanges}
	o.tables = &standby.Tables{Config: cfg, Seen: o.show}
	o.succession = &standby.Succession{Config: cfg, Supply: o.supply, Copies: o.copies, Gaps: &standby.Gaps{Config: cfg, Copies: o.copies}}
	settings.adopted = o.adoptSettings
	return o
}

// inTerm calls use if the subnet is being read or managed.
func (o *office) inTerm(use func(*reconcile.Reconciler)) {
	if o.term != nil && o.term.reconciler != nil {
		use(o.term.reconciler)
	}
}

// await has done called with the outcome of a goal of the present term.
func (o *office) await(goal func(reconcile.Goals, func(error)), done func(error)) {
	if o.term == nil || !o.term.ruling() {
		done(reconcile.ErrNotMaster)
		return
	}
	goal(o.term.reconciler.Goals(), done)
}

func (o *office) busy() bool { return o.term != nil && (!o.term.ruling() || o.term.reconciler.Busy()) }

func (o *office) advance() {
	o.followElection()
	o.inTerm((*reconcile.Reconciler).Advance)
	o.followElection() // a manager that has lost sends nothing more
	if o.supply.Advance() {
		o.reviewStandbys()
	}
	if last := o.Board.Snapshot(); o.relisted && last != nil {
		next := *last
		next.Managers = o.roster.List(next.Fabric)
		if next.Routing == nil || o.term == nil {
			next.Settings = o.Board.Settings()
		}
		o.Board.Post(&next)
		o.inTerm((*reconcile.Reconciler).Republish)
	}
	o.relisted = false
}

func (o *office) followElection() {
	for o.elector.reassigned && o.exit == nil {
		e := o.elector
		e.reassigned = false
		if e.action.Task == election.Rule && o.term != nil {
			o.term.rule()
			continue
		}
		o.endTerm()
		state := e.machine.Self.State
		if state != iba.SMMaster && e.action.Task != election.HandOver {
			o.succession.Retire()
		}
		switch {
		case e.action.Task == election.HandOver:
			o.handOver(e.action.To)
		case e.action.Task == election.Survey:
			o.term = beginTerm(o)
		case e.stopping:
			o.end(Exit{})
		case o.Board.Settings().Once && state != iba.SMMaster:
			o.end(Exit{Err: fmt.Errorf("this manager is %v, so it has written nothing; the log says why", state)})
		default:
			o.readPKeySlot()
		}
	}
}

// endTerm also withdraws what only a term could ever correct.
func (o *office) endTerm() {
	t := o.term
	o.task++
	if t == nil {
		return
	}
	o.term, o.elector.isolated = nil, false
	t.end()
	for _, kind := range reconcile.TermAlarms {
		if o.exit == nil { // otherwise they may say why we exit
			o.Board.Alarm(kind, nil)
		}
	}
}

func (o *office) end(exit Exit) {
	if o.exit == nil {
		o.exit = &exit
		o.endTerm()
		o.succession.Retire()
	}
}

// exited is nil until the core has ended, and the SA has been laid down.
func (o *office) exited() *Exit {
	if o.exit == nil || !o.SALine.Idle() || !o.Disk.Idle() {
		return nil
	}
	return o.exit
}

// handOver passes mastership on, with all that we know.
func (o *office) handOver(to iba.GUID) {
	task, name := o.task, peers.Name(o.Board, to)
	current := func() bool { return task == o.task && !o.elector.reassigned }
	o.succession.HandOver(to, func() {
		if !current() {
			return
		}
		o.succession.Retire()
		o.Log.Info("handing over to "+name, "event", "handover")
		o.roster.Tell(to, iba.SMHandover, iba.SMMaster, func(err error) {
			if !current() {
				return
			}
			if err != nil {
				o.Log.Warn(fmt.Sprintf("%s did not take over: %v", name, err), "event", "handover")
			}
			o.elector.elect(election.HandedOver{Accepted: err == nil})
		})
	})
}

// featureReview is how often a standby reads again what a manager other than heddle may have turned on or off.
const featureReview = 2 * time.Minute

func (o *office) lookAgain(f *fabric.Fabric) {
	o.review.Stop()
	if _, found := f.WithFeatures(fabric.CanAdapt | fabric.OverrideRoutes); found == 0 {
		return
	}
	o.review = o.Agenda.After(featureReview, func() {
		machine := &o.elector.machine
		if leader, _ := machine.Leader(); machine.Self.State == iba.SMStandby && (!leader.Prompt || machine.Unfit()) {
			o.elector.elect(election.Doubt{})
		}
	})
}

func (o *office) adoptSettings(old *config.Settings) {
	o.news.Reloaded, o.relisted = true, true
	o.elector.retime()
	o.supply.Tend()
	if priority := o.Board.Settings().Priority; priority != old.Priority {
		o.elector.setPriority(priority)
	}
	if o.elector.machine.Unfit() {
		o.elector.elect(election.Doubt{})
	}
	if o.term != nil && o.term.ruling() {
		o.settings.recordPartitions()
		o.term.reconciler.Reconsider()
	}
}

func (o *office) refreshChanges() {
	o.supply.Tend()
	o.inTerm(func(r *reconcile.Reconciler) { r.SetChanges(o.Changes.List()) })
}

func (o *office) takeCopy(c *replica.Copy, kinds string, done func(error)) {
	if c.Stream == replica.State {
		o.copies.Take(c, kinds, done)
		return
	}
	if o.succession.Serving() {
		done(errors.New("we are master too"))
		return
	}
	o.elector.elect(election.Written{})
	o.tables.Take(c, kinds)
	done(nil)
}

// show gives a standby's readers the fabric as its master knows it.
func (o *office) show(f *fabric.Fabric, paths *smp.Paths) {
	if o.term != nil || o.succession.Serving() {
		return
	}
	o.roster.Locate(f, paths)
	o.roster.Track(f, paths, slices.DeleteFunc(reconcile.ManagerPorts(f), func(r fabric.PortRef) bool { return o.roster.Has(f.Port(r).GUID) }))
	o.Board.Post(&subnet.Snapshot{Taken: o.Agenda.Now(), Fabric: f, Settings: o.Board.Settings(), Managers: o.roster.List(f)})
}

func (o *office) holdings() (h mirror.Holdings, ok bool) {
	o.inTerm(func(r *reconcile.Reconciler) { h, ok = r.Holdings() })
	return h, ok
}

func (o *office) reviewStandbys() {
	var all []subnet.Standby
	for _, guid := range o.roster.GUIDs() {
		if seen := o.roster.Sighting(guid); seen.Listed && seen.GUID != 0 && seen.State == iba.SMStandby {
			all = append(all, subnet.Standby{GUID: guid, Current: o.supply.Current(guid)})
		}
		o.supply.ComparePolicies(guid, o.copies.Policies(guid))
	}
	o.Board.Update(func(s *subnet.Status) { s.Standbys = all })
}

func (o *office) defaultPKeyIndex() uint16 {
	if s := o.Board.Snapshot(); s != nil {
		if tables := s.Fabric.Port(s.Fabric.Origin).Tables; tables != nil && tables.PKeys != nil {
			return iba.DefaultSlot(tables.PKeys)
		}
	}
	return o.slot
}

// readPKeySlot is for a manager whose table is another's to write.
func (o *office) readPKeySlot() {
	key, _ := o.Keys.Ring.Key(0, smp.Hop{}, 0)
	o.scheduler.Ask(smp.Direct{Method: iba.MethodGet, Attribute: iba.AttrPKeyTable, Key: key}, func(data []byte, err error) {
		var table iba.PKeyTable
		if err == nil && table.Decode(data) == nil {
			o.slot = iba.DefaultSlot(table.Keys[:])
		}
	})
}
