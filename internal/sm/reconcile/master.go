package reconcile

import (
	"errors"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/sm/audit"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// writers are the parts that make devices hold what is wanted.
type writers struct {
	troubles  *program.Troubles
	keys      *program.PKeys
	ports     *program.Ports
	unicast   *program.Unicast
	multicast *program.Multicast
	claims    *program.Claims
	aliases   *program.Aliases
	virtual   *program.VirtualPorts
}

// A master passes each change on to the parts that it concerns, and lets each advance in turn.
type master struct {
	Config
	writers
	s        *smp.Session
	f        *fabric.Fabric
	explorer *discover.Explorer
	reporter *reporter
	from     Succession

	policy     *policy
	intake     *intake
	router     *router
	steering   *steering
	groups     *groups
	guests     *guests
	publisher  *publisher
	gates      *gates
	sweeper    *sweeper
	goals      *pending
	ledger     *ledger
	muted      *muted
	turnOff    *turnOff
	shutter    *shutter
	congestion *congestion
	rehearsal  *rehearsal // nil unless the Sets are withheld

	// preparing is the survey, until what had to be read before the first write has been.
	preparing     *survey
	guestsStarted bool
	keysStarted   bool
	keysRead      bool
	up, rested    bool
}

func newMaster(cfg Config, s *smp.Session, explorer *discover.Explorer, rep *reporter, from Succession, cs changes.List) *master {
	m := &master{Config: cfg, s: s, f: s.Fabric, explorer: explorer, reporter: rep, from: from}
	m.troubles = program.NewTroubles(cfg.Agenda)
	m.keys = program.NewPKeys(s, m.troubles)
	m.unicast, m.multicast = program.NewUnicast(s, m.troubles), program.NewMulticast(s, m.troubles)
	m.gates = &gates{s: s, explorer: explorer, owner: cfg.Owner, pause: pause{agenda: cfg.Agenda}}
	m.ports = program.NewPorts(s, m.troubles, m.keys, m.gates)
	m.claims = m.newClaims()
	m.aliases, m.virtual = program.NewAliases(s, m.troubles, m.claims), program.NewVirtualPorts(s, m.troubles, m.claims, m.keys, from.Book, m.gates.guestMayActivate)
	m.guests = &guests{Config: cfg, writers: m.writers, s: s, registered: from.Registered, claimed: map[fabric.PortRef]iba.GUID{}}
	m.router = &router{Config: cfg, writers: m.writers, s: s, explorer: explorer, reporter: rep}
	m.intake = &intake{Config: cfg, writers: m.writers, s: s, explorer: explorer, reporter: rep, guests: m.guests, book: from.Book, held: map[fabric.NodeIndex]bool{}}
	m.steering = &steering{Config: cfg, writers: m.writers, s: s, explorer: explorer}
	m.groups = newGroups(cfg, m.writers, s)
	m.groups.refused = func(claims map[iba.GUID]iba.GUID) {
		m.guests.refused(claims)
		m.publisher.dirty = true
	}
	m.publisher = &publisher{Config: cfg, writers: m.writers, s: s, explorer: explorer, router: m.router, intake: m.intake, groups: m.groups, pause: pause{agenda: cfg.Agenda}}
	m.policy = &policy{Config: cfg, writers: m.writers, f: m.f}
	m.setChanges(cs)
	m.sweeper = &sweeper{Config: cfg, f: m.f, auditor: audit.Auditor{Session: s, Explorer: explorer, Ports: m.ports, Unicast: m.unicast, Multicast: m.multicast, Virtual: m.virtual}}
	m.muted = &muted{f: m.f, unicast: m.unicast, explorer: explorer, pause: pause{agenda: cfg.Agenda}}
	m.turnOff, m.shutter = &turnOff{Config: cfg, s: s}, newShutter(m)
	m.congestion = newCongestion(cfg, s, m.gates, rep)
	m.publisher.congestion = m.congestion.Congestion
	m.goals, m.ledger = new(pending), newLedger(s, cfg.Owner)
	m.gates.writers, m.gates.router, m.gates.publisher, m.gates.intake = m.writers, m.router, m.publisher, m.intake
	m.router.admitted = m.intake.admitted

	m.keys.Ceiling = program.Ceiling{NoWidening: from.Follows, Doubted: from.Doubted, EverGranted: func(key iba.PKey) bool { return len(m.policy.changes.Of(key)) > 0 }}
	m.keys.Floor.Unheard = from.Unheard
	m.troubles.Failed, rep.written = m.failed, func() int { return m.unicast.Written }
	m.unicast.Completed, m.multicast.Completed = m.gates.completed, m.ports.Wake
	m.intake.renumber = cfg.Board.Settings().ReassignLIDs && !from.Follows
	if cfg.Board.Settings().DryRun {
		m.rehearsal = newRehearsal(s)
	}
	return m
}

func (m *master) setChanges(cs changes.List) {
	others, jobs := cs.SplitJobs()
	m.policy.setChanges(others)
	m.router.jobs.want(jobs)
}

func (m *master) newClaims() *program.Claims {
	firstPlan := sync.OnceValue(func() *partition.Plan {
		return partition.Resolve(m.f, m.Board.Settings().Partitions, m.policy.grants)
	})
	return &program.Claims{
		Fabric: m.f,
		WasPhysical: func(guid iba.GUID) bool {
			_, found := m.from.Book.Find(guid)
			return found
		},
		Plan: func() *partition.Plan {
			if plan := m.keys.Plan(); plan != nil {
				return plan
			}
			return firstPlan()
		},
		Shown: func() { m.publisher.dirty = true },
		Changed: func(r fabric.PortRef) {
			m.intake.regroup(r)
			m.publisher.dirty = true
		},
	}
}

// prepare begins with what the survey had to leave.
func (m *master) prepare(sv *survey) {
	m.preparing, m.reporter.began = sv, sv.began
	m.explorer.Acknowledge()
	m.explorer.Admit(m.turnOff.admit)
	for _, note := range leftRunning(m.f, m.Board.Settings()) {
		m.Log.Warn(note, "event", "foreign_feature")
	}
}

// advancePreparing reads the guests and the P_Key tables, which must be seen as they were found.
func (m *master) advancePreparing(c discover.Changes) {
	m.preparing.take(c)
	for i := 0; m.guestsStarted && i < len(c.Up); i++ {
		m.virtual.Look(c.Up[i].A, true, smp.Activate)
		m.virtual.Look(c.Up[i].B, true, smp.Activate)
	}
	m.virtual.Admit()
	m.virtual.Advance(m.Board.Settings().VirtPortsInProcess)
	switch {
	case c.OwnLinkLost || m.explorer.Blind() != nil: // the term ends
	case m.turnOff.err != nil:
		m.Owner.Unfit()
	case m.turnOff.pending > 0:
	case m.keysRead:
		m.begin(m.preparing)
	case !m.guestsStarted && m.s.Prompt(smp.Activate.Priority) == 0:
		m.guestsStarted = true
		m.guests.survey(m.policy.grants, m.from.Unheard != nil)
		m.s.Later(smp.Activate, func() {})
	case !m.keysStarted && m.s.Prompt(smp.Activate.Priority) == 0 && !m.virtual.Busy():
		m.keysStarted, m.preparing.edited = true, false
		m.Owner.Progress("configuring ports", 1, bringUpSteps)
		m.keys.Hearsay = hearsay(m.f, m.preparing.seed != nil)
		m.keys.Survey(m.Board.Settings().Partitions, m.policy.grants, func(err error) {
			m.keysRead = err == nil
			if err != nil {
				m.Owner.Fail(err)
			}
			if err == nil {
				switches, _ := m.f.WithFeatures(fabric.AdaptiveRouting)
				m.turnOff.start(switches)
			}
			m.s.Later(smp.Activate, func() {}) // it may have had nothing to read
		})
	}
}

// bringUpSteps is how many steps a bring-up shows.
const bringUpSteps = 3

func hearsay(f *fabric.Fabric, seeded bool) map[fabric.PortRef]bool {
	ports := map[fabric.PortRef]bool{}
	for i := 0; seeded && i < len(f.Nodes); i++ {
		for r, p := range f.PortsOf(fabric.NodeIndex(i)) {
			if p.Tables != nil && p.Tables.PKeys != nil {
				ports[r] = true
			}
		}
	}
	return ports
}

// begin gives every node that is there to the writers.
func (m *master) begin(sv *survey) {
	m.preparing = nil
	m.policy.adopt()
	m.congestion.adopt()
	if m.rehearsal != nil {
		m.rehearsal.before = m.f.Clone()
		m.explorer.Freeze()
	}
	known := true
	for sw := range m.f.Switches() {
		lft, mft := sv.tables(sw)
		known = known && lft != nil
		m.router.begin(sw, lft)
		m.multicast.Begin(sw, mft)
	}
	if known && sv.seed != nil {
		m.router.resume(sv.seed)
	}
	for r, p := range m.f.EndPorts() {
		if p.Info.PortState == iba.PortActive && !m.from.Registered(p) {
			m.ports.Reregister(r)
			m.virtual.Reregister(r)
		}
	}
	m.intake.begin(sv.edited, func() { m.router.held = false })
	m.virtual.Begin(m.Board.Settings())
	m.router.held, m.router.due, m.sweeper.verify = true, true, sv.seed != nil
	m.steering.begin()
	m.sweeper.schedule()
	m.groups.begin(m.from.OwnMLIDs)
	m.tune(sv.vendor)
	m.Owner.Managers(ManagerPorts(m.f), nil)
}

func (m *master) tune(ports []discover.VendorPort) {
	for _, v := range ports {
		if m.f.Has(v.Port) {
			program.FDR10(m.s, v.Port, v.Info, v.Rest, m.Board.Settings().FDR10)
		}
	}
}

func (m *master) unasked() map[iba.GUID]bool {
	ports := m.ports.Unasked()
	for r, p := range m.f.EndPorts() {
		if m.intake.held[r.Node] || m.virtual.Unasked(r) && p.Guests != nil || m.preparing != nil && p.Info.PortState == iba.PortActive && !m.from.Registered(p) {
			ports[p.GUID] = true
		}
	}
	return ports
}

func (m *master) advance() {
	signs := m.s.TakeSigns()
	c := m.explorer.Take(signs)
	if m.preparing != nil {
		m.advancePreparing(c)
		if m.preparing != nil {
			return
		}
	} else if !m.take(&c, signs) {
		return
	}
	m.intake.turningOff = m.turnOff.pending > 0
	if m.policy.due || m.keys.Outdated() {
		m.adoptPolicy()
	}
	m.virtual.Admit()
	m.guests.advance()
	if m.intake.advance(m.router.begin) {
		m.router.due = true
	}
	m.steering.due = m.steering.due || m.groups.replanned && m.troubles.Any()
	m.groups.replanned = false
	if m.steering.advance(m.policy.changes) {
		m.router.due, m.router.uneven = true, true
	}
	m.router.advance()
	m.shutter.advance(m.policy.changes)
	m.unicast.Advance()
	m.multicast.Advance()
	m.ports.Advance(len(signs.Changed) > 0)
	m.unicast.Advance() // a link may wait for entries to be cut
	m.groups.advance()
	m.publisher.advance(m.up)
	m.gates.advance()
	m.virtual.Advance(m.Board.Settings().VirtPortsInProcess)
	m.conclude()
}

func (m *master) adoptPolicy() {
	if m.policy.adopt() {
		m.intake.recordCabling(slices.Collect(m.f.ChangedSince(nil)))
	}
	m.congestion.adopt()
	m.explorer.FDR10 = m.Board.Settings().FDR10 != 0
	m.s.OpenReads = m.up && hasOpenReads(m.Board.Settings(), m.f)
	m.steering.due, m.publisher.dirty = true, true
}

// take passes on what discovery has found, and reports whether the term goes on.
func (m *master) take(c *discover.Changes, signs smp.Signs) bool {
	for _, r := range signs.Changed {
		m.unicast.Wake(r.Node)
		m.multicast.Wake(r.Node)
	}
	switch {
	case !c.Edited && !c.Retrained && len(c.Vendor) == 0:
		return true
	case c.OwnLinkLost:
		m.Owner.OutOfDate(ownLinkLost)
		return false
	case c.Usurped != 0 && m.up:
		m.Owner.OutOfDate("another manager has written to " + m.f.Name(c.Usurped))
		return false
	}
	m.reporter.changes(c, m.up)
	m.ledger.note(c)
	m.lose(c)
	if m.up {
		m.steering.take(c, m.policy.changes, m.shutter.caused)
	}
	m.intake.take(c)
	m.groups.take(c)
	m.congestion.take(c)
	m.tune(c.Vendor)
	m.turnOff.start(c.Appeared)
	for _, sw := range c.Reset {
		if m.f.Has(fabric.PortRef{Node: sw}) && !m.intake.held[sw] {
			m.router.begin(sw, nil)
			m.multicast.Begin(sw, nil)
		}
	}
	for _, sw := range c.Switches {
		m.unicast.Wake(sw)
		m.multicast.Wake(sw)
	}
	for _, r := range c.Differing {
		m.recheck(r)
	}
	for _, r := range c.Revived {
		m.troubles.Hasten(func(at program.Place) bool {
			return at.Port.Node == r.Node || errors.Is(m.troubles.Err(at), smp.ErrNoPath)
		})
	}
	m.sweeper.watchOwnPort(m.explorer.Blind())
	m.router.due = m.router.due || len(c.Down)+len(c.Lost) > 0 || c.Retrained
	m.steering.due, m.publisher.dirty = true, true
	return true
}

// lose drops what was under way for the links and nodes that have gone.
func (m *master) lose(c *discover.Changes) {
	if len(c.Down)+len(c.Lost) == 0 {
		return
	}
	gone, trunks := map[fabric.PortRef]bool{}, false
	for _, link := range c.Down {
		for _, r := range [...]fabric.PortRef{link.A, link.B} {
			gone[r] = true
			m.ports.Forget(r)
			m.keys.Forget(r)
			m.aliases.Forget(r)
			m.virtual.Forget(r)
			delete(m.guests.claimed, r)
		}
		trunks = trunks || m.f.Nodes[link.A.Node].IsSwitch() && m.f.Nodes[link.B.Node].IsSwitch()
		if far := m.f.EndPort(link.B); int(far.Num) < len(m.f.Nodes[far.Node].Ports) {
			m.Keys.Unplugged(m.f.Port(far).GUID)
		}
	}
	for _, i := range c.Lost {
		gone[fabric.PortRef{Node: i}] = true
		m.keys.Forget(fabric.PortRef{Node: i})
		m.unicast.End(i)
		m.multicast.End(i)
	}
	if trunks {
		m.Owner.Broken()
		m.unicast.LinksChanged(true)
		m.router.interrupt()
		m.muted.linksLost()
	}
	m.troubles.Forget(func(at program.Place) bool { return gone[at.Port] || !m.f.Has(at.Port) })
}

// recheck has a port mended that shows something else than it did.
func (m *master) recheck(r fabric.PortRef) {
	if !m.f.Has(r) || m.intake.held[r.Node] {
		return
	}
	p := m.f.Port(r)
	if m.up && p.LID != 0 && p.Info.PortState == iba.PortActive && (p.Info.MasterSMLID != m.f.Port(m.f.Origin).LID || p.Info.LID != p.LID) {
		m.ports.Reregister(r) // someone else has had it
	}
	if isManager(m.f, r) {
		m.Owner.Managers([]fabric.PortRef{r}, nil)
	}
	if m.f.IsTrunk(r) {
		m.unicast.LinksChanged(false)
	}
	m.unicast.Wake(r.Node)
	m.intake.replan(r)
	m.virtual.Look(r, false, smp.Activate)
}

// quiet reports whether all that is soon over is, of that urgency and above.
func (m *master) quiet(u smp.Urgency) bool {
	return m.s.Prompt(u.Priority) == 0 && !m.router.behind() && !m.explorer.Doubting()
}

// atRest reports whether nothing is left but routine work and stubborn places.
func (m *master) atRest() bool {
	return m.s.Awaited(smp.Audit.Priority) == 0 && !m.router.behind() && !m.router.afresh && !m.router.long.is(routeAfresh) && !(m.up && m.router.owesJobs()) && !m.intake.busy() && !m.virtual.Busy() &&
		!m.publisher.behind() && !m.groups.busy() && !m.gates.due && len(m.muted.switches) == 0 && !m.troubles.Hopeful()
}

func (m *master) conclude() {
	if m.reporter.episode.open() && m.quiet(smp.Activate) {
		m.reporter.endEpisode(m.up && m.router.err == nil)
	}
	m.muted.advance(func() bool { return m.quiet(smp.Repair) })
	rested := m.atRest() && !m.gates.relent()
	rested = !m.congestion.advance(rested, m.up) && rested
	if rested && !m.rested {
		m.rest()
	}
	m.rested = rested
	m.goals.advance()
}

func (m *master) rest() {
	m.reporter.rest(m.keys.Plan(), slices.Concat(m.ports.Declined(), m.guests.findings()), m.publisher.findings)
	m.Board.Alarm("partitions_withheld", m.keys.Withheld())
	m.Board.Alarm("partitions_kept", m.keys.Kept())
	origin := m.f.Origin
	first := !m.up && m.publisher.served != nil && (origin.Num == 0 || m.f.IsActive(origin))
	if first {
		m.up = true
		m.s.OpenReads = hasOpenReads(m.Board.Settings(), m.f)
	}
	if first && m.rehearsal == nil {
		m.reporter.up(m.router.planned.Engine, len(m.Board.Snapshot().Findings))
		m.router.refresh()
		m.sweeper.verifyAll()
		m.guests.readRest()
	}
	m.Owner.Rested(first)
}
