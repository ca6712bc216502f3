package watch

import (
	"log/slog"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// A snapshot costs time for every node, so they are spaced by the fabric's size.
	pausePerNode = 50 * time.Microsecond
	// stalest is how long readers wait for discovery to finish with a change.
	stalest = time.Second
)

// A publisher gives readers what has been found, and logs what is new in it.
type publisher struct {
	*outlets
	s        *smp.Session
	explorer *discover.Explorer
	agenda   *agenda.Agenda
	news     *news
	flaps    flap.Tracker

	verdict           verdict
	report            managerReport
	round             time.Duration
	dirty, up, cutOff bool
	dirtied, posted   time.Time
}

func newPublisher(out *outlets, s *smp.Session, e *discover.Explorer, a *agenda.Agenda, log *slog.Logger) *publisher {
	p := &publisher{outlets: out, s: s, explorer: e, agenda: a, news: &news{log: log, agenda: a, f: s.Fabric}}
	p.flaps.Log = slog.New(slog.DiscardHandler) // it speaks of avoiding links
	p.verdict.routes = new(fabric.Routes)
	return p
}

func (p *publisher) touch() {
	if !p.dirty {
		p.dirty, p.dirtied = true, p.agenda.Now()
	}
}

func (p *publisher) take(c *discover.Changes) {
	p.touch()
	p.news.changes(c)
	p.flaps.Lost(p.agenda.Now(), p.s.Fabric, c.Down, p.board.Settings().FlapLimit, nil)
	p.flaps.Failed(p.agenda.Now(), p.s.Fabric, c.Lost)
}

func (p *publisher) due() bool {
	now := p.agenda.Now()
	if at := p.flaps.ReviewAt(); !at.IsZero() && !now.Before(at) {
		p.flaps.Review(now, p.s.Fabric)
		p.touch()
	}
	settled := p.s.Prompt(smp.Activate.Priority) == 0 || now.Sub(p.dirtied) >= stalest
	return p.dirty && settled && !p.posted.IsZero() && now.Sub(p.posted) >= time.Duration(len(p.s.Fabric.Nodes))*pausePerNode
}

func (p *publisher) publish() {
	p.dirty, p.posted = false, p.agenda.Now()
	f := p.s.Fabric.Clone()
	policy := observedPolicy(f)
	for _, part := range policy.Partitions {
		part.IPoIB = slices.ContainsFunc(p.report.groups, func(g iba.MCMemberRecord) bool { return inspect.IsBroadcast(g.MGID) && g.PKey.Base() == part.Key })
	}
	p.board.Update(func(s *subnet.Status) { s.Losses = p.flaps.Losses() })
	p.post(&subnet.Snapshot{Fabric: f, Partitions: partition.Resolve(f, policy, nil), Findings: p.explorer.Findings()})
}

// post completes a snapshot with the tables and the managers.
func (p *publisher) post(s *subnet.Snapshot) {
	s.Taken, s.Settings, s.Routing, s.Gaps = p.agenda.Now(), p.board.Settings(), &plan.Routing{Routes: p.verdict.routes}, true
	s.Managers = []subnet.Manager{{Port: s.Fabric.Origin}}
	for _, m := range p.report.managers {
		if s.Fabric.Has(m.Port) {
			s.Managers = append(s.Managers, m)
		}
	}
	p.board.Post(s)
}

func (p *publisher) observe() {
	observation := &inspect.Observation{
		Faults: slices.Concat(p.report.faults, p.verdict.faults), Unsettled: p.verdict.unsettled, TablesRead: p.verdict.read, Load: p.verdict.load,
		Multicast: p.verdict.multicast, Groups: p.report.groups, SAResponse: p.report.response, Round: p.round,
	}
	if p.up {
		p.news.faults(p.latest.Load().Faults, observation.Faults)
	}
	p.latest.Store(observation)
}

func (p *publisher) setManagers(report managerReport, round time.Duration) {
	if p.cutOff {
		return
	}
	if !slices.Equal(report.managers, p.report.managers) || !slices.Equal(report.groups, p.report.groups) {
		p.touch()
		p.news.managers(p.report.managers, report.managers)
	}
	p.report, p.round = report, round
	p.observe()
}

func (p *publisher) setVerdict(v verdict, changed bool) {
	if p.cutOff {
		return
	}
	p.verdict = v
	switch last := p.board.Snapshot(); {
	case p.dirty || len(last.Fabric.Nodes) < len(v.routes.LFT):
		p.publish()
	case changed:
		p.post(new(*last))
	}
	p.observe()
}

func (p *publisher) setUp() {
	p.up = true
	p.board.Update(func(s *subnet.Status) { s.Up, s.BringUp = true, p.agenda.Now().Sub(s.Since) })
	p.news.faults(nil, p.latest.Load().Faults)
	close(p.watching)
}

// setCutOff leaves readers the last picture, since all would look lost.
func (p *publisher) setCutOff(cause error) {
	p.cutOff = cause != nil
	p.board.Alarm(localPortAlarm, cause)
	if p.cutOff && len(p.blind) == 0 {
		p.blind <- cause
	}
}

func (p *publisher) count(smps mad.Stats) {
	p.board.Update(func(s *subnet.Status) { s.SMPs = smps })
}
