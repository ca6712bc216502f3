package core

import (
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/sm/mirror"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/sm/standby"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A term is one survey of the subnet and, if the election allows, the time as its
// master. It is the office as its reconciler sees it, and falls silent once it has ended.
type term struct {
	o          *office
	agenda     *agenda.Agenda
	unsure     store.Standing        // at the takeover
	reconciler *reconcile.Reconciler // nil until it is known what the survey can start from
}

func beginTerm(o *office) *term {
	t := &term{o: o, agenda: o.Agenda.Part()}
	o.term = t
	if o.History == nil {
		t.survey()
		return t
	}
	t.agenda.Beside(func() func() {
		losses := o.History.Flaps()
		return func() {
			if t.current() {
				o.flaps.Recall(losses)
				t.survey()
			}
		}
	})
	return t
}

func (t *term) survey() {
	o := t.o
	begin := func(seed *reconcile.Seed) {
		if t.current() {
			t.reconciler = reconcile.Begin(reconcile.Config{
				Scheduler: o.scheduler, Agenda: t.agenda, Log: o.Log, Board: o.Board, Keys: o.Keys.Ring, Flaps: o.flaps, SA: o.SA, SALine: o.SALine, Owner: t,
				LastMaster: o.copies.Master(),
			}, o.Changes.List(), seed)
		}
	}
	if o.elector.machine.Self.State == iba.SMStandby {
		begin(nil)
	} else {
		o.tables.Seed(o.elector.machine.Prompt.Patience()+o.elector.machine.Prompt.Grace/2, begin)
	}
}

func (t *term) current() bool { return t.o.term == t && !t.o.elector.reassigned }

func (t *term) ruling() bool { return t.reconciler != nil && t.reconciler.Ruling() }

func (t *term) end() {
	if t.ruling() {
		t.o.succession.TermEnded(t.reconciler.Unasked())
	}
	if t.reconciler != nil {
		t.reconciler.End()
	}
	t.agenda.End()
}

// Surveyed asks each manager before the election decides.
func (t *term) Surveyed(err error) {
	o, settings := t.o, t.o.Board.Settings()
	o.elector.isolated = errors.Is(err, reconcile.ErrIsolated)
	// A port that used to answer, or whose key a master may yet tell us, is worth waiting for.
	fatal := errors.Is(err, discover.ErrLocalPort) && settings.ExitOnFatal && o.Board.Snapshot() == nil && settings.MKeyProtectionLevel < 2
	if err != nil {
		if fatal || settings.Once || settings.DryRun {
			t.Fail(err)
		}
		return
	}
	s := t.reconciler.Session()
	ports := reconcile.ManagerPorts(s.Fabric)
	o.roster.Locate(s.Fabric, &s.Paths)
	o.roster.Track(s.Fabric, &s.Paths, ports)
	// The one that has handed over has said what it is, and may be gone before it could be asked.
	ports = slices.DeleteFunc(ports, func(r fabric.PortRef) bool { return s.Fabric.Port(r).GUID == o.elector.handedBy })
	o.roster.Interview(s.Fabric, ports, o.Board.Snapshot() == nil, func(managers []election.Candidate) {
		t.recall(func() {
			switch {
			case !t.current():
			case settings.DryRun:
				from := reconcile.Succession{Book: o.LIDs.Book.Clone(), Registered: func(*fabric.Port) bool { return true }}
				foreign := slices.ContainsFunc(managers, func(c election.Candidate) bool { return c.State == iba.SMMaster && !c.Prompt })
				o.succession.Gaps.Apply(o.succession.Gaps.Find(s.Fabric, foreign), &from)
				t.reconciler.Rule(from)
			default:
				if !o.succession.Serving() {
					t.reconciler.Show()
				}
				obstacle := t.reconciler.Obstacle()
				o.Board.Alarm(reconcile.FeaturesAlarm, obstacle)
				o.lookAgain(s.Fabric)
				o.elector.elect(election.Surveyed{Managers: managers, Unfit: obstacle != nil})
			}
		})
	})
}

// recall reads what is stored for the subnet that has been found.
func (t *term) recall(done func()) {
	o := t.o
	if o.located {
		o.LIDs.Read(t.agenda, o.Board.Settings().LMC, done)
		return
	}
	f := t.reconciler.Session().Fabric.Clone()
	o.located = len(f.Nodes) > 2
	o.Disk.Add(func() func() {
		if err := o.Board.Settings().CheckRecords(o.LIDs.Files.Locate(o.Changes.Self, f)...); err != nil {
			return func() { t.Fail(err) }
		}
		for _, port := range o.Changes.Locate(f) {
			o.Keys.Follow(port)
		}
		return func() {
			o.refreshChanges()
			o.LIDs.Read(t.agenda, o.Board.Settings().LMC, done)
		}
	})
}

func (t *term) rule() {
	o, e := t.o, t.o.elector
	takeover := standby.Takeover{
		Fabric: t.reconciler.Session().Fabric, Follows: e.follows, HandedBy: e.handedBy, Wanted: t.current,
		Reconsider: func() { o.inTerm((*reconcile.Reconciler).Reconsider) },
	}
	takeover.Standing = o.succession.Gaps.Find(takeover.Fabric, e.foreign)
	e.follows, e.handedBy, e.foreign = true, 0, false
	o.tables.Drop()
	inherit := func() {
		o.succession.Inherit(takeover, func(from reconcile.Succession) {
			o.settings.recordPartitions()
			t.reconciler.SetChanges(o.Changes.List())
			t.reconciler.Rule(from)
		})
	}
	t.unsure = takeover.Standing
	if !t.unsure.Unsure || o.Changes.Standing().Unsure {
		inherit()
		return
	}
	// Once we have written, the devices no longer show that someone else was master.
	o.Disk.Add(func() func() {
		o.Changes.Settle(takeover.Standing)
		return func() {
			if t.current() {
				inherit()
			}
		}
	})
}

func (t *term) OutOfDate(why string) {
	if t.o.Board.Settings().DryRun {
		t.Fail(errors.New(why))
	} else if t.current() {
		t.o.Log.Warn("reading the whole subnet again: "+why, "event", "resurvey")
		t.o.elector.elect(election.Doubt{})
	}
}

func (t *term) Fail(err error) { t.o.end(Exit{Err: err}) }

func (t *term) Unfit() {
	t.o.lookAgain(t.reconciler.Session().Fabric)
	t.o.elector.elect(election.Refused{})
}

func (t *term) Managers(ports []fabric.PortRef, heard func()) {
	s := t.reconciler.Session()
	t.o.roster.Track(s.Fabric, &s.Paths, ports)
	if heard == nil {
		return
	}
	t.o.roster.Interview(s.Fabric, ports, false, func(managers []election.Candidate) {
		for _, c := range managers {
			t.o.elector.elect(election.Heard{Candidate: c})
		}
		if t.current() {
			heard()
		}
	})
}

func (t *term) Publish(snapshot *subnet.Snapshot) {
	s := t.reconciler.Session()
	t.o.roster.Locate(s.Fabric, &s.Paths)
	snapshot.Managers = t.o.roster.List(snapshot.Fabric)
	t.o.Board.Post(snapshot)
	t.o.supply.Tend()
	t.o.supply.Unsure(0, 0)
}

func (t *term) Rested(first bool) {
	o, settings := t.o, t.o.Board.Settings()
	if settings.DryRun {
		preview, err := t.reconciler.Preview()
		o.end(Exit{Err: err, Preview: preview})
		return
	}
	o.news.Rested, o.news.Up = true, o.news.Up || first
	o.Keys.Save()
	t.settle(first)
	o.supply.Unsure(0, 0)
	switch {
	case settings.Once && first:
		o.end(Exit{})
	case settings.Once:
		t.Fail(errors.New("the subnet did not come up; the log says why"))
	case first:
		o.elector.elect(election.Settled{})
	}
}

// settle stores the standing, which ends once nothing is kept or withheld for it.
func (t *term) settle(first bool) {
	if ended := t.unsure.Unsure && !t.reconciler.Unsure(); ended {
		t.unsure = store.Standing{}
	} else if !first {
		return
	}
	standing := t.unsure
	t.o.Disk.Add(func() func() {
		t.o.Changes.Settle(standing)
		return nil
	})
}

func (t *term) Broken() { t.o.news.Broken = true }

func (t *term) KeepLIDs(book *lid.Book) { t.o.LIDs.Keep(book) }

func (t *term) KeepCabling(done func(error)) {
	t.o.Disk.Add(func() func() {
		err := t.o.Keys.WriteNeighbors()
		return func() {
			t.o.supply.ShareCabling(func() {
				if t.current() {
					done(err)
				}
			})
		}
	})
}

func (t *term) CheckFiles(done func()) {
	t.o.settings.ask(ifEdited)
	t.o.settings.afterwards(done)
}

func (t *term) Unsure(node fabric.NodeIndex, what mirror.Parts) { t.o.supply.Unsure(node, what) }

func (t *term) Progress(stage string, done, total int) {
	if t.o.elector.machine.Self.State != iba.SMStandby {
		t.o.news.Progress = Progress{stage, done, total}
	}
}
