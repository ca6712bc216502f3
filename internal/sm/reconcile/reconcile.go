// Package reconcile brings one subnet from what is seen to what is wanted, and
// keeps it there. It connects discovery, the planners and the writers, and holds
// the prerequisites that lie between them. It never waits, and reads no clock.
//
// A Reconciler lasts for one term: a survey and, if the election allows, the time
// as master that follows. What it knows is confirmed only while nobody else
// writes, so it is never used again afterwards.
package reconcile

import (
	"log/slog"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/sm/mirror"
	"github.com/heddle-fabric/heddle/internal/sm/traps"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// Config is what a reconciler is handed.
type Config struct {
	Scheduler *smp.Scheduler
	Agenda    *agenda.Agenda // ends with the term
	Log       *slog.Logger
	Board     *subnet.Board
	Keys      *keyring.Ring
	Flaps     *flap.Tracker
	SA        *sa.Server
	SALine    *agenda.Line // orders the calls of SA, across terms
	Owner     Owner
	// LastMaster is the manager whose copy we hold, or 0.
	LastMaster iba.GUID
}

// An Owner hears of what lies beyond one term. None of its methods waits.
type Owner interface {
	// Surveyed ends each attempt at a survey. After an error there is another.
	Surveyed(err error)
	// OutOfDate says why nothing that the term has confirmed can be relied on any more.
	OutOfDate(why string)
	// Fail says why the subnet must not be touched.
	Fail(err error)
	// Unfit says that the subnet must not be touched for now, as an alarm explains.
	Unfit()
	// Managers is told of ports that announce a manager. Unless heard is nil, it is called once they have been asked.
	Managers(ports []fabric.PortRef, heard func())
	// Publish adds the managers to a snapshot, and posts it.
	Publish(s *subnet.Snapshot)
	// Broken says that a link between switches has gone.
	Broken()
	// Rested says that all that could be done has been. first marks the moment that the subnet is up.
	Rested(first bool)
	// KeepLIDs stores a book that is never edited again.
	KeepLIDs(book *lid.Book)
	// KeepCabling stores the cables that the keyring knows, here and with the standbys.
	KeepCabling(done func(error))
	// CheckFiles reloads the configuration if it has been edited.
	CheckFiles(done func())
	// Unsure says that something of a node is about to change.
	Unsure(node fabric.NodeIndex, what mirror.Parts)
	// Progress tells how far a bring-up has come. A total of 0 is unknown.
	Progress(stage string, done, total int)
}

// A Succession is what a new master takes from those before it.
type Succession struct {
	Book *lid.Book
	// Follows says that another manager was here before.
	Follows bool
	// Registered picks the Active ports whose registrations the SA has in full.
	Registered func(*fabric.Port) bool
	// OwnMLIDs says that the SA's groups are ours from an earlier term, so that what switches now forward may be another's.
	OwnMLIDs bool
	// Doubted, if set, picks the grants that another master may have revoked.
	Doubted func(partition.Grant) bool
	// Unheard, if set, picks the memberships that another master may have granted.
	Unheard func(key iba.PKey, guid iba.GUID) bool
}

// A Reconciler is one term's knowledge of the subnet.
type Reconciler struct {
	Config
	s        *smp.Session
	f        *fabric.Fabric
	explorer *discover.Explorer
	reporter *reporter
	survey   *survey
	master   *master // nil until Rule
	changes  changes.List
	early    map[earlyTrap]bool
}

type earlyTrap struct {
	from  iba.LID
	about traps.Subject
}

// Begin starts to read the subnet, and sends no Set. Unless seed is nil, only what may have changed since it was made is read.
func Begin(cfg Config, cs changes.List, seed *Seed) *Reconciler {
	f := fabric.New()
	if seed != nil {
		f = seed.Fabric.Clone()
	}
	f.Names = cfg.Board.Settings().NodeNames
	s := cfg.Scheduler.Begin(f)
	s.Keys, s.ReadsCongestion = cfg.Keys, true
	r := &Reconciler{Config: cfg, s: s, f: f, explorer: discover.New(s, cfg.Agenda), changes: cs, early: map[earlyTrap]bool{}}
	r.explorer.FDR10 = cfg.Board.Settings().FDR10 != 0
	r.reporter = newReporter(cfg.Log, cfg.Board, cfg.Agenda, f, cfg.Scheduler)
	r.survey = &survey{Config: cfg, s: s, explorer: r.explorer, reporter: r.reporter, seed: seed}
	r.survey.begin()
	return r
}

// Session holds the fabric as it is known now, and the paths into it.
func (r *Reconciler) Session() *smp.Session { return r.s }

// Show publishes what a survey has found.
func (r *Reconciler) Show() {
	r.Owner.Publish(&subnet.Snapshot{Taken: r.Agenda.Now(), Fabric: r.f.Clone(), Settings: r.Board.Settings(), Findings: r.explorer.Findings()})
}

// Rule brings a surveyed subnet up, and keeps it up.
func (r *Reconciler) Rule(from Succession) {
	r.master = newMaster(r.Config, r.s, r.explorer, r.reporter, from, r.changes)
	r.master.prepare(r.survey)
	r.survey = nil
}

// Goals are what commands may wait for in this term, once it rules.
func (r *Reconciler) Goals() Goals { return Goals{r.master} }

// Ruling reports whether Rule has been called.
func (r *Reconciler) Ruling() bool { return r.master != nil }

// Advance acts on all that has happened since it was last called.
func (r *Reconciler) Advance() {
	if r.master == nil {
		r.survey.take(r.explorer.Take(r.s.TakeSigns()))
		r.survey.advance()
		return
	}
	r.master.advance()
	if len(r.early) == 0 || r.master.preparing != nil {
		return
	}
	for from := range r.f.TopLID() + 1 {
		for about := range traps.Subjects {
			if r.early[earlyTrap{from, about}] {
				r.Trap(from, about)
			}
		}
	}
	clear(r.early)
}

// SetChanges replaces what operators have changed.
func (r *Reconciler) SetChanges(cs changes.List) {
	r.changes = cs
	if r.master != nil {
		r.master.setChanges(cs)
	}
}

// SetJobs is SetChanges where only jobs are new, which the writers need not hear of.
func (r *Reconciler) SetJobs(cs changes.List) {
	r.changes = cs
	if r.master != nil {
		_, jobs := cs.SplitJobs()
		r.master.router.jobs.want(jobs)
	}
}

// Reconsider has the settings, the keys and the doubted grants looked at again.
func (r *Reconciler) Reconsider() {
	if r.master != nil {
		r.master.policy.due = true
	}
}

// Unsure reports whether some membership is kept or withheld for want of another manager's changes.
func (r *Reconciler) Unsure() bool { return r.master.keys.Unsure() }

// Trap reads what a device says has changed.
func (r *Reconciler) Trap(from iba.LID, about traps.Subject) {
	if r.master == nil || r.master.preparing != nil { // no port has a LID yet
		r.early[earlyTrap{from, about}] = true
		return
	}
	at := r.f.Owner(from).PortRef
	if !at.Valid() {
		return
	}
	r.reporter.beginEpisode()
	switch {
	case about == traps.EndPort:
		r.explorer.Recheck(at, smp.Activate)
	case about != traps.Link:
		r.master.virtual.Look(at, about == traps.VirtualPort, smp.Activate)
	case at.Num == 0:
		r.explorer.Trap(at.Node)
	}
}

// Silence disables a switch port that babbles, or that faces a host which does.
func (r *Reconciler) Silence(at fabric.PortRef) {
	if r.master == nil || !r.f.Has(at) {
		return
	}
	if !r.f.Nodes[at.Node].IsSwitch() {
		at = r.f.Port(at).Peer
	}
	if at.Num == 0 || !r.f.Nodes[at.Node].IsSwitch() || r.f.Port(at).Peer == r.f.Origin {
		return
	}
	r.reporter.disabling(at)
	info := r.f.Port(at).Info.ForSet()
	info.PortState, info.PhysicalState = iba.PortDown, iba.PhysicalDisabled
	op := smp.Op{Port: at, Attribute: iba.AttrPortInfo, Modifier: r.f.PortInfoModifier(at), Urgency: smp.Repair}
	smp.Set(r.s, op, &info, func(iba.PortInfo, error) { r.explorer.Scan(at.Node, smp.Repair) }) // there is no answer if our path ran over that link
}

// Sweep has every switch checked for a change. A heavy sweep reads every port, link and table again.
func (r *Reconciler) Sweep(heavy bool) {
	if r.master == nil || r.master.preparing != nil { // all is being read anyway
		return
	}
	r.master.sweeper.sweep(heavy, smp.Audit)
	if heavy {
		r.master.congestion.TouchAll()
	}
	r.master.rested = false
	// Scripts send SIGHUP and then wait for this line, as OpenSM logs it after each heavy sweep.
	if heavy && r.master.up {
		r.Goals().AwaitRest(func(err error) {
			if err == nil && r.master.router.err == nil && r.explorer.Blind() == nil {
				r.Log.Info("SUBNET UP", "event", "sweep")
			}
		})
	}
}

// Search reads every port and crosses every link, to find a manager that we have not met.
func (r *Reconciler) Search() { r.explorer.Everything(smp.Audit, func(fabric.NodeIndex) {}) }

// Greet has a port polled as a manager's, if it announces one.
func (r *Reconciler) Greet(guid iba.GUID) {
	switch at := r.f.ByPortGUID(guid); {
	case r.master == nil || !r.f.IsEndPort(at):
	case isManager(r.f, at):
		r.Owner.Managers([]fabric.PortRef{at}, nil)
	default:
		r.explorer.Recheck(at, smp.Routine)
	}
}

// Republish has the SA given a new snapshot, because the managers have changed.
func (r *Reconciler) Republish() {
	if r.master != nil {
		r.master.publisher.dirty = true
	}
}

// Reroute computes all routes afresh.
func (r *Reconciler) Reroute() {
	if r.master != nil {
		r.master.router.afresh = true
	}
}

// Registered says that hosts have changed something with the SA that devices must be told.
func (r *Reconciler) Registered() {
	if r.master != nil {
		r.master.groups.gather()
	}
}

// Busy reports whether anything but routine work is under way.
func (r *Reconciler) Busy() bool {
	return r.s.Awaited(smp.Audit.Priority) > 0 || r.master != nil && r.master.router.behind()
}

// Read reads blocks of an attribute for the SA. It calls each for those that arrive, and then done.
func (r *Reconciler) Read(port fabric.PortRef, attribute iba.AttributeID, modifiers []uint32, each func(int, []byte), done func()) {
	left := len(modifiers)
	if left == 0 || !r.f.Has(port) {
		done()
		return
	}
	for i, modifier := range modifiers {
		op := smp.Op{Port: port, Attribute: attribute, Modifier: modifier, Urgency: smp.Urgency{Priority: smp.Join.Priority, Unawaited: true}}
		r.s.Do(iba.MethodGet, op, nil, func(data []byte, err error) {
			if err == nil {
				each(i, data)
			}
			left--
			if left == 0 {
				done()
			}
		})
	}
}

// Unasked lists the ports that have yet to be asked to register again, so that the SA may lack what they hold.
func (r *Reconciler) Unasked() map[iba.GUID]bool { return r.master.unasked() }

// End drops the term's work. Those who await an outcome are told that there is none.
func (r *Reconciler) End() {
	r.Scheduler.End()
	r.Agenda.End()
	if r.master != nil {
		r.master.goals.abandon()
	}
}

// TermAlarms are those that only a term can raise or clear.
var TermAlarms = []string{"lids", "local_port", "routing", "partitions_withheld", "partitions_kept", "forwarding_tables", portsAlarm}

// A pause spaces something out without delaying the first of it.
type pause struct {
	agenda *agenda.Agenda
	until  time.Time
	timer  *agenda.Timer
}

// over reports whether the pause has ended, and otherwise makes sure of a step when it does.
func (p *pause) over() bool {
	wait := p.until.Sub(p.agenda.Now())
	if wait > 0 && !p.timer.Pending() {
		p.timer = p.agenda.After(wait, func() {})
	}
	return wait <= 0
}

func (p *pause) start(length time.Duration) { p.until = p.agenda.Now().Add(length) }

func hasOpenReads(settings *config.Settings, f *fabric.Fabric) bool {
	return settings.MKeyProtectionLevel < 2 && f.Origin.Valid() && f.Port(f.Origin).Info.MKeyProtectBits < 2
}

func isManager(f *fabric.Fabric, r fabric.PortRef) bool {
	return f.Has(r) && r != f.Origin && f.IsEndPort(r) && f.Port(r).Info.CapabilityMask.Has(iba.CapIsSM)
}

// ManagerPorts lists the other ports of a fabric that announce a manager.
func ManagerPorts(f *fabric.Fabric) (ports []fabric.PortRef) {
	for r := range f.EndPorts() {
		if isManager(f, r) {
			ports = append(ports, r)
		}
	}
	return ports
}
