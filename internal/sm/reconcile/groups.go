package reconcile

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sa/alias"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// A lone join is written at once. Those that follow it gather for joinBatch, so that a block goes out once for many.
	joinBatch = 10 * time.Millisecond
	// rejoinPeriod is the least time that a host has to join all of its groups
	// again, once it has joined one, before what it inherited is taken away.
	rejoinPeriod = 5 * time.Second
)

// groups turns what hosts have registered with the SA into multicast trees and
// alias tables. The trees are planned beside the loop, one batch at a time.
type groups struct {
	Config
	writers
	s *smp.Session
	// refused is told of the aliases that the SA has refused.
	refused func(map[iba.GUID]iba.GUID)

	trees   *treePlanner // belongs to the job while one runs
	next    treeWork
	due     bool
	running bool
	// replanned says that the trees have changed since that was last cleared.
	replanned bool
	reading   bool
	// followed is the latest published fabric that the trees have been planned for.
	followed *fabric.Fabric

	registered   bool // the SA has work that is still gathering
	batch        pause
	age, scrub   *agenda.Timer
	shown        pause // spaces the SA's copies of the tables
	shownVersion int
}

// treeWork is what the planner has yet to be told.
type treeWork struct {
	fabric  *fabric.Fabric
	routing *plan.Routing
	found   map[iba.LID]fabric.Exits // on the switches as we took over
	// fresh are the end ports that have been down. What was forwarded to them may have been meant for another.
	fresh   []iba.GUID
	members []mcast.Member
	age     bool
}

type treePlanner struct {
	*mcast.Planner
	fabric  *fabric.Fabric
	routing *plan.Routing
	trees   *mcast.Trees
}

func newGroups(cfg Config, w writers, s *smp.Session) *groups {
	return &groups{Config: cfg, writers: w, s: s, trees: &treePlanner{Planner: mcast.NewPlanner()}, batch: pause{agenda: cfg.Agenda}, shown: pause{agenda: cfg.Agenda}}
}

// begin comes before any link goes Active. Unless the MLIDs are our own, ports keep what is forwarded to them now.
func (g *groups) begin(ownMLIDs bool) {
	f := g.s.Fabric
	if g.Board.Settings().DisableMulticast {
		return
	}
	var fresh []iba.GUID
	for r, p := range f.EndPorts() {
		if r.Num > 0 && p.Info.PortState != iba.PortActive || !f.Nodes[r.Node].CarriesTraffic() {
			fresh = append(fresh, p.GUID)
		}
	}
	g.reading = true
	g.multicast.Survey(func(found map[iba.LID]fabric.Exits) {
		g.reading = false
		if !ownMLIDs && len(found) > 0 {
			g.next.found, g.next.fresh = found, append(g.next.fresh, fresh...)
		}
	})
}

func (g *groups) take(c *discover.Changes) {
	f := g.s.Fabric
	for _, link := range c.Up {
		for _, r := range [...]fabric.PortRef{link.A, link.B} {
			if f.Has(r) && f.IsEndPort(r) && f.Port(r).Info.PortState != iba.PortActive {
				g.next.fresh = append(g.next.fresh, f.Port(r).GUID)
			}
		}
	}
	for i, sw := range slices.Concat(c.Reset, c.Appeared) {
		// The ports of one that has restarted may not have been read yet.
		if n := f.Nodes[sw]; n.IsSwitch() && (i < len(c.Reset) || !n.CarriesTraffic()) {
			g.next.fresh = append(g.next.fresh, n.Ports[0].GUID)
		}
	}
}

// follow is told of each fabric that the SA has been given.
func (g *groups) follow(f *fabric.Fabric, routing *plan.Routing) {
	g.next.fabric, g.next.routing, g.due = f, routing, true
}

func (g *groups) gather() { g.registered = true }

func (g *groups) busy() bool {
	return g.running || g.reading || g.due || g.followed != nil && g.registered
}

func (g *groups) advance() {
	if g.shownVersion != g.multicast.Version() && (g.s.Prompt(smp.Join.Priority) == 0 || g.shown.over()) {
		g.SA.PublishMulticast(g.multicast.Held())
		g.shownVersion = g.multicast.Version()
		g.shown.start(quietPeriod)
	}
	if g.running || g.reading || g.next.fabric == nil {
		return
	}
	if g.registered && g.batch.over() {
		g.batch.start(joinBatch)
		g.due = true
	}
	if g.due {
		g.due, g.registered, g.running = false, false, true
		g.SALine.Add(func() func() {
			work := g.SA.TakeWork()
			return func() { g.plan(work) }
		})
	}
}

func (g *groups) plan(registered sa.Work) {
	if g.Agenda.Context().Err() != nil {
		return
	}
	g.writeAliases(registered.Aliases)
	if len(registered.Claims) > 0 {
		g.refused(registered.Claims)
	}
	work := g.next
	g.next, work.members = treeWork{fabric: work.fabric, routing: work.routing}, registered.Members
	if g.Board.Settings().DisableMulticast {
		g.running, g.followed = false, work.fabric
		return
	}
	planner := g.trees
	g.Agenda.Beside(func() func() {
		changed, fault := planner.plan(&work)
		heirs := planner.HasHeirs()
		return func() {
			g.running, g.followed = false, work.fabric
			g.write(changed, fault, heirs)
		}
	})
}

func (p *treePlanner) plan(work *treeWork) ([]mcast.Change, error) {
	if p.routing != work.routing {
		p.fabric, p.routing, p.trees = nil, work.routing, mcast.NewTrees(work.routing.Tree)
	}
	if p.fabric != work.fabric {
		p.fabric = work.fabric
		p.Follow(work.fabric, p.trees)
	}
	if work.found != nil {
		p.Inherit(work.routing.Routes, work.found)
	}
	for _, guid := range work.fresh {
		p.Disinherit(guid)
	}
	for _, m := range work.members {
		p.Set(m)
	}
	if work.age {
		p.Age()
	}
	return p.Plan()
}

func (g *groups) write(changed []mcast.Change, fault error, heirs bool) {
	if fault != nil {
		g.Log.Error(fault.Error(), "event", "multicast_unsound")
	}
	g.multicast.Want(changed)
	g.replanned = true
	if heirs && !g.age.Pending() {
		g.age = g.Agenda.After(rejoinPeriod, func() { g.next.age, g.due = true, true })
	}
	g.scrub.Stop()
	g.scrub = g.Agenda.After(quietPeriod, g.multicast.Scrub)
}

func (g *groups) writeAliases(blocks map[alias.Block]iba.GUIDInfo) {
	f := g.s.Fabric
	for _, b := range slices.SortedFunc(maps.Keys(blocks), func(a, b alias.Block) int { return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Index, b.Index)) }) {
		if port := f.ByPortGUID(b.Port); f.IsEndPort(port) {
			g.aliases.Want(port, b.Index, blocks[b])
		}
	}
}
