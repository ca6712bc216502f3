package sm

import (
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/sm/election"
)

// pass looks at the scope and makes the fabric right. Where writes fail, it looks
// there and tries again. Its error ends the term.
func (t *term) pass(scope discover.Scope) error {
	t.busy.Store(true)
	defer t.busy.Store(false)
	tally := t.beginTally()
	scope.Everything = scope.Everything || t.troubles.blind // the look that failed has left no paths
	for attempt, again := 1, true; again; attempt++ {
		own := t.f.Port(t.f.Origin).Info.PortState
		changes, err := t.look(scope)
		if t.troubles.blind || err == nil && t.isolated() {
			return nil
		}
		if why := t.whyOutOfDate(own, &changes); err == nil && why != "" {
			t.log.Warn("reading the whole subnet again: "+why, "event", "resurvey")
			t.electWithin(t.ctx, election.Doubt{})
			err = t.ctx.Err()
		}
		tally.add(&changes)
		if err == nil && (t.up || attempt > 1) { // the survey has met them otherwise
			arrived := changes.Appeared
			if scope.Everything {
				arrived = changes.Read
			}
			err = t.meet(changes.Read, arrived)
		}
		if err == nil {
			err = t.apply(attempt > 1)
		}
		if err != nil {
			return err
		}
		scope, again = t.reviewFailures(attempt)
	}
	t.conclude(tally)
	return nil
}

// whyOutOfDate says why nothing that the term has confirmed can be relied on any
// more, or is empty. own is the state that our port had before the look.
func (t *term) whyOutOfDate(own iba.PortState, changes *discover.Changes) string {
	origin := t.f.Port(t.f.Origin)
	if !t.up {
		return ""
	}
	if own == iba.PortActive && origin.Info.PortState == iba.PortInit {
		return "our own link has been down"
	}
	for _, sw := range changes.Reset {
		master := t.f.Nodes[sw].Ports[0].Info.MasterSMLID
		if master != 0 && master != origin.LID && !slices.Contains(changes.Appeared, sw) {
			return "another manager has written to " + t.f.Name(sw)
		}
	}
	return ""
}

// look reads the scope and notes what has become due.
func (t *term) look(scope discover.Scope) (discover.Changes, error) {
	first := !t.f.Origin.Valid()
	t.s.OpenReads = t.up && t.hasOpenReads(t.f)
	changes, err := t.explorer.Look(scope)
	if t.ctx.Err() != nil {
		return changes, t.ctx.Err() // what went unanswered is no finding
	}
	for _, i := range slices.Concat(changes.Read, changes.Lost) {
		t.due.nodes[i] = true
	}
	for _, link := range slices.Concat(changes.Up, changes.Down) {
		t.due.nodes[link.A.Node], t.due.nodes[link.B.Node] = true, true
	}
	for _, link := range changes.Down {
		t.keys.Unplugged(t.f.Port(t.f.EndPort(link.B)).GUID)
	}
	for _, link := range changes.Up {
		t.due.links = append(t.due.links, link.A, link.B)
	}
	for _, sw := range slices.Concat(changes.Reset, changes.Lost) {
		t.unicast.Forget(sw)
	}
	if !t.explorer.ReadOnly {
		t.noteNewcomers(changes.Appeared)
		t.noteRestarted(changes.Reset, changes.Appeared)
	}
	t.due.reset = append(t.due.reset, changes.Reset...)
	t.due.lids = t.due.lids || len(changes.Up)+len(changes.Appeared) > 0 || len(t.unserved) > 0 && len(changes.Lost) > 0
	t.due.routes = t.due.routes || changes.Topology()
	t.report(&changes, first || !t.up)
	t.noteLosses(changes.Down)
	if t.troubles.blind = errors.Is(err, discover.ErrLocalPort); t.troubles.blind {
		t.alarm("local_port", err)
	} else if err == nil {
		t.alarm("local_port", t.whyIsolated())
		if t.walledIn.Store(t.isolated() && len(t.explorer.Findings()) > 0); t.walledIn.Load() && t.needsNeighbors() {
			t.keys.Guess(func(_ iba.GUID, cables int) bool { return cables > 1 })
		}
	}
	return changes, err
}
