package sm

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/route/named"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// linesPerKind bounds what one pass logs, so that a rack losing power is a screenful.
const linesPerKind = 64

// refusalReminder is how often a place that keeps refusing is logged.
const refusalReminder = time.Hour

// A tally measures one pass.
type tally struct {
	began    time.Time
	smps     uint64
	blocks   int
	topology bool
}

func (t *term) beginTally() *tally {
	return &tally{began: time.Now(), smps: t.client.Stats().Sent, blocks: t.unicast.Written}
}

func (y *tally) add(changes *discover.Changes) { y.topology = y.topology || changes.Topology() }

// conclude publishes the outcome of a pass and says what it did.
func (t *term) conclude(y *tally) {
	snapshot, took := t.publish(), time.Since(y.began)
	t.alarm("partitions_withheld", t.pkeys.Withheld())
	up := !t.up && t.routing != nil
	switch {
	case up:
		t.up, took = true, time.Since(t.began)
		t.updateStatus(func(s *subnet.Status) { s.Up, s.BringUp = t.ctx.Err() == nil, took })
		t.log.Info(t.routing.Engine + " tables configured on all switches")
		t.log.Info("SUBNET UP", "event", "subnet_up", "took", took.Round(100*time.Microsecond), "findings", len(snapshot.Findings))
	case y.topology && t.routing == t.planned:
		t.updateStatus(func(s *subnet.Status) { s.Repairs, s.LastRepair = s.Repairs+1, took })
		t.log.Info(fmt.Sprintf("routes are in order after %v: %d SMPs, %d table blocks", took.Round(10*time.Microsecond),
			t.client.Stats().Sent-y.smps, t.unicast.Written-y.blocks), "event", "repair")
	}
	if t.partitions != nil && (up || !t.partitions.SamePolicy(t.reportedPolicy)) {
		t.reportedPolicy = t.partitions
		for _, found := range snapshot.Findings {
			if found.Kind == fabric.PKeyOverflow {
				t.reportFinding(found)
			}
		}
	}
	t.dumpSoon()
	t.alarm("partitions_withheld", t.pkeys.Withheld())
	t.saveKeys()
	if up {
		t.electWithin(t.ctx, election.Settled{})
		// Every node has been written to since it was routed. Showing that to the
		// router now keeps the first real repair as quick as the later ones.
		if t.due.routes = t.due.routes || t.routing.Engine == named.Default; t.due.routes {
			t.replan()
		}
	}
	if t.cfg.Published != nil {
		t.cfg.Published(snapshot, up)
	}
}

// report logs what a look found. Until the subnet is up, that is only its faults.
func (t *term) report(changes *discover.Changes, faultsOnly bool) {
	each(t.log, changes.Findings, "findings", t.reportFinding)
	if faultsOnly {
		return
	}
	link := func(event, verb string) func(discover.Link) {
		return func(l discover.Link) {
			t.log.Info(fmt.Sprintf("link %s: %s to %s", verb, t.f.PortName(l.A), t.f.PortName(l.B)),
				"event", event, "node", t.f.Name(l.A.Node), "port", int(l.A.Num))
		}
	}
	node := func(event, verb string) func(fabric.NodeIndex) {
		return func(i fabric.NodeIndex) {
			t.log.Info(fmt.Sprintf("%v %s %s", t.f.Nodes[i].Info.NodeType, t.f.Name(i), verb), "event", event, "node", t.f.Name(i))
		}
	}
	each(t.log, changes.Down, "links down", link("link_down", "down"))
	each(t.log, changes.Lost, "nodes gone", node("node_lost", "has gone"))
	each(t.log, changes.Appeared, "nodes arrived", node("node_found", "has arrived"))
	each(t.log, changes.Up, "links up", link("link_up", "up"))
}

func each[T any](log *slog.Logger, items []T, plural string, report func(T)) {
	for _, item := range items[:min(len(items), linesPerKind)] {
		report(item)
	}
	if more := len(items) - linesPerKind; more > 0 {
		log.Info(fmt.Sprintf("and %d more %s", more, plural))
	}
}

func (t *term) reportFinding(found fabric.Finding) {
	if found.Kind == fabric.Refused {
		if time.Since(t.troubles.reported[found.Port]) < refusalReminder {
			return
		}
		t.troubles.reported[found.Port] = time.Now()
	}
	t.log.Warn(found.Text, "event", string(found.Kind), "node", t.f.Name(found.Port.Node), "port", int(found.Port.Num))
}

func (t *term) reportMoved(ports []fabric.PortRef) {
	each(t.log, ports, "LIDs changed", func(r fabric.PortRef) {
		t.log.Warn(fmt.Sprintf("%s is in use and changes from LID %d to %d", t.f.PortName(r), t.f.Port(r).Info.LID, t.f.Port(r).LID),
			"event", "lid_changed", "node", t.f.Name(r.Node), "port", int(r.Num))
	})
}

// reportEngine says why the routes are not those that were asked for, when that changes.
func (t *term) reportEngine(old, now *plan.Routing) {
	if now != nil && now.Reason != "" && (old == nil || old.Reason != now.Reason) {
		t.log.Warn(fmt.Sprintf("routing with %s: %s", now.Engine, now.Reason), "event", "routing_fallback", "asked", now.Asked)
	}
}

func (t *term) reportRebalance(blocks int, took time.Duration) {
	t.log.Info(fmt.Sprintf("evened out the load in %v: %d table blocks", took.Round(10*time.Microsecond), blocks), "event", "rebalance")
}
