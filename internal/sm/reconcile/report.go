package reconcile

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

const (
	// linesPerKind bounds what is logged within linePeriod, so that a rack losing power is a screenful.
	linesPerKind = 64
	linePeriod   = time.Second
	// refusalReminder is how often a place that keeps refusing is logged.
	refusalReminder = time.Hour
)

// A reporter writes a term's part of the log and of the counts.
type reporter struct {
	log       *slog.Logger
	board     *subnet.Board
	agenda    *agenda.Agenda
	f         *fabric.Fabric
	scheduler *smp.Scheduler
	written   func() int // blocks of forwarding tables

	began    time.Time
	lines    map[string]int // by kind, in the present period
	refused  map[fabric.PortRef]time.Time
	declined []fabric.Finding // that have been logged
	overflow *partition.Plan  // whose overflows have been logged

	episode, rebalance tally
	topology           bool // has changed in the episode
}

// A tally measures the work that follows one cause.
type tally struct {
	began  time.Time
	smps   uint64
	blocks int
}

func (t *tally) open() bool { return !t.began.IsZero() }

func newReporter(log *slog.Logger, board *subnet.Board, a *agenda.Agenda, f *fabric.Fabric, scheduler *smp.Scheduler) *reporter {
	return &reporter{
		log: log, board: board, agenda: a, f: f, scheduler: scheduler, written: func() int { return 0 },
		lines: map[string]int{}, refused: map[fabric.PortRef]time.Time{},
	}
}

// admits reports whether another line of a kind may be logged.
func (rp *reporter) admits(plural string) bool {
	if len(rp.lines) == 0 {
		rp.agenda.After(linePeriod, rp.sumUp)
	}
	rp.lines[plural]++
	return rp.lines[plural] <= linesPerKind
}

func (rp *reporter) sumUp() {
	for _, plural := range slices.Sorted(maps.Keys(rp.lines)) {
		if more := rp.lines[plural] - linesPerKind; more > 0 {
			rp.log.Info(fmt.Sprintf("and %d more %s", more, plural))
		}
	}
	clear(rp.lines)
}

func (rp *reporter) at(r fabric.PortRef, event string) []any {
	return []any{"event", event, "node", rp.f.Name(r.Node), "port", int(r.Num)}
}

func (rp *reporter) findings(all []fabric.Finding) {
	for _, found := range all {
		if found.Kind == fabric.Refused {
			at := found.Port
			if rp.f.Has(at) && !rp.f.Nodes[at.Node].IsSwitch() { // a link counts once
				at = cmp.Or(rp.f.Port(at).Peer, at)
			}
			if last, ok := rp.refused[at]; ok && rp.agenda.Now().Sub(last) < refusalReminder {
				continue
			}
			rp.refused[at] = rp.agenda.Now()
		}
		if rp.admits("findings") {
			rp.log.Warn(found.Text, rp.at(found.Port, string(found.Kind))...)
		}
	}
}

// changes logs what discovery has found. Until the subnet is up, that is only its faults.
func (rp *reporter) changes(c *discover.Changes, up bool) {
	rp.findings(c.Findings)
	if !up || !c.Topology() {
		return
	}
	rp.beginEpisode()
	rp.topology = true
	links := func(all []fabric.Link, verb string) {
		for _, l := range all {
			if rp.admits("links " + verb) {
				rp.log.Info(fmt.Sprintf("link %s: %s to %s", verb, rp.f.PortName(l.A), rp.f.PortName(l.B)), rp.at(l.A, "link_"+verb)...)
			}
		}
	}
	nodes := func(all []fabric.NodeIndex, event, verb string) {
		for _, i := range all {
			if rp.admits("nodes " + verb) {
				rp.log.Info(fmt.Sprintf("%v %s has %s", rp.f.Nodes[i].Info.NodeType, rp.f.Name(i), verb), "event", event, "node", rp.f.Name(i))
			}
		}
	}
	links(c.Down, "down")
	nodes(c.Lost, "node_lost", "gone")
	nodes(c.Appeared, "node_found", "arrived")
	links(c.Up, "up")
}

func (rp *reporter) moved(ports []fabric.PortRef) {
	for _, r := range ports {
		if rp.admits("LIDs changed") {
			p := rp.f.Port(r)
			rp.log.Warn(fmt.Sprintf("%s is in use and changes from LID %d to %d", rp.f.PortName(r), p.Info.LID, p.LID), rp.at(r, "lid_changed")...)
		}
	}
}

func (rp *reporter) disabling(r fabric.PortRef) {
	rp.log.Warn(fmt.Sprintf("disabling %s for its flood of traps; heddle port enable ends that", rp.f.PortName(r)), rp.at(r, "port_disabled")...)
}

// engine says why the routes are not those that were asked for, when that changes.
func (rp *reporter) engine(old, now *plan.Routing) {
	if now.Reason != "" && (old == nil || old.Reason != now.Reason) {
		rp.log.Warn(fmt.Sprintf("routing with %s: %s", now.Engine, now.Reason), "event", "routing_fallback", "asked", now.Asked)
	}
}

func (rp *reporter) setback(err error) {
	rp.log.Error(err.Error(), "event", "routing_setback")
	rp.countSetback()
}

func (rp *reporter) countSetback() { rp.board.Update(func(s *subnet.Status) { s.Setbacks++ }) }

func (rp *reporter) now() tally {
	return tally{rp.agenda.Now(), rp.scheduler.Stats().Sent, rp.written()}
}

func (rp *reporter) beginEpisode() {
	if !rp.episode.open() {
		rp.episode = rp.now()
	}
}

// endEpisode is called once all that traps have led to is written.
func (rp *reporter) endEpisode(repaired bool) {
	start, end := rp.episode, rp.now()
	if took := end.began.Sub(start.began); rp.topology && repaired {
		rp.board.Update(func(s *subnet.Status) { s.Repairs, s.LastRepair = s.Repairs+1, took })
		rp.log.Info(fmt.Sprintf("routes are in order after %v: %d SMPs, %d table blocks", took.Round(10*time.Microsecond), end.smps-start.smps, end.blocks-start.blocks), "event", "repair")
	}
	rp.episode, rp.topology = tally{}, false
}

func (rp *reporter) beginRebalance() {
	if !rp.rebalance.open() {
		rp.rebalance = rp.now()
	}
}

// rest logs what could wait until nothing else was going on.
func (rp *reporter) rest(partitions *partition.Plan, declined []fabric.Finding, findings func() []fabric.Finding) {
	if start, end := rp.rebalance, rp.now(); start.open() {
		rp.log.Info(fmt.Sprintf("evened out the load in %v: %d table blocks", end.began.Sub(start.began).Round(10*time.Microsecond), end.blocks-start.blocks), "event", "rebalance")
		rp.rebalance = tally{}
	}
	for _, found := range declined {
		if !slices.Contains(rp.declined, found) {
			rp.findings([]fabric.Finding{found})
		}
	}
	rp.declined = declined
	if !partitions.SamePolicy(rp.overflow) {
		rp.overflow = partitions
		rp.findings(slices.DeleteFunc(findings(), func(found fabric.Finding) bool { return found.Kind != fabric.PKeyOverflow }))
	}
}

func (rp *reporter) up(engine string, findings int) {
	took := rp.agenda.Now().Sub(rp.began)
	rp.sumUp()
	rp.board.Update(func(s *subnet.Status) { s.Up, s.BringUp, s.SMPs = true, took, rp.scheduler.Stats() })
	rp.log.Info(engine + " tables configured on all switches")
	rp.log.Info("SUBNET UP", "event", "subnet_up", "took", took.Round(100*time.Microsecond), "findings", findings)
}
