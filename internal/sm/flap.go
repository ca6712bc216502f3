package sm

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	// flapWindow is the time within which flap_limit losses make a link flapping.
	flapWindow = 10 * time.Minute
	// A flapping link is taken back after it has been quiet for firstHold. Each
	// relapse doubles that, up to longestHold.
	firstHold   = 2 * time.Minute
	longestHold = 4 * time.Hour
	lossMemory  = 24 * time.Hour
	// mostLossTimes bounds the record of a link that never stops flapping.
	mostLossTimes = 100
)

// A linkEnd names a port in a way that outlasts a term's node indices.
type linkEnd struct {
	node iba.GUID
	port uint8
}

func endOf(f *fabric.Fabric, r fabric.PortRef) linkEnd {
	return linkEnd{f.Nodes[r.Node].Info.NodeGUID, r.Num}
}

func (e linkEnd) in(f *fabric.Fabric) fabric.PortRef {
	if i := f.ByNodeGUID(e.node); int(e.port) < len(f.Nodes[i].Ports) {
		return fabric.PortRef{Node: i, Num: e.port}
	}
	return fabric.PortRef{}
}

// A LinkLoss is the record of a link that went down within the last day. It is never edited.
type LinkLoss struct {
	Last      time.Time
	Times     []time.Time // within flapWindow of Last
	HeldUntil time.Time   // zero unless the link is flapping

	ends [2]linkEnd
	hold time.Duration // the latest
}

// IsFlapping reports whether the link is kept out of use. The receiver may be nil.
func (l *LinkLoss) IsFlapping() bool { return l != nil && !l.HeldUntil.IsZero() }

// Ends returns the link's ports. Either is no port if its node is forgotten.
func (l *LinkLoss) Ends(f *fabric.Fabric) (a, b fabric.PortRef) {
	return l.ends[0].in(f), l.ends[1].in(f)
}

// IsDown reports whether the link is still gone, with nothing else plugged in at either end.
func (l *LinkLoss) IsDown(f *fabric.Fabric) bool {
	a, b := l.Ends(f)
	return a.Valid() && b.Valid() && !f.Port(a).Peer.Valid() && !f.Port(b).Peer.Valid()
}

// LinkLosses holds each LinkLoss under both of its ends. It is replaced, never edited.
type LinkLosses map[linkEnd]*LinkLoss

// At returns the record of the link that a port last lost, or nil.
func (ls LinkLosses) At(f *fabric.Fabric, r fabric.PortRef) *LinkLoss { return ls[endOf(f, r)] }

// All lists each record once, in the order of GUIDs.
func (ls LinkLosses) All() []*LinkLoss {
	var all []*LinkLoss
	for end, l := range ls {
		if end == l.ends[0] {
			all = append(all, l)
		}
	}
	slices.SortFunc(all, func(a, b *LinkLoss) int {
		return cmp.Or(cmp.Compare(a.ends[0].node, b.ends[0].node), cmp.Compare(a.ends[0].port, b.ends[0].port))
	})
	return all
}

// put stores a record in place of any that shares an end with it.
func (ls LinkLosses) put(l *LinkLoss) {
	for _, end := range l.ends {
		ls.drop(ls[end])
	}
	ls[l.ends[0]], ls[l.ends[1]] = l, l
}

func (ls LinkLosses) drop(l *LinkLoss) {
	if l != nil {
		delete(ls, l.ends[0])
		delete(ls, l.ends[1])
	}
}

// Losses returns the links that went down within the last day.
func (m *Manager) Losses() LinkLosses {
	if losses := m.ops.losses.Load(); losses != nil {
		return *losses
	}
	return nil
}

// noteLosses records links that a look has found down, or up again after being down.
func (t *term) noteLosses(links []discover.Link) {
	if len(links) == 0 || !t.up {
		return
	}
	losses, now := LinkLosses{}, time.Now()
	maps.Copy(losses, t.Losses())
	for _, link := range links {
		loss := LinkLoss{ends: [2]linkEnd{endOf(t.f, link.A), endOf(t.f, link.B)}}
		if earlier := losses[loss.ends[0]]; earlier != nil && earlier == losses[loss.ends[1]] {
			loss = *earlier
		}
		// A link that is merely out of our reach may never have gone down.
		if loss.Last = now; !t.f.Nodes[link.A.Node].Absent || !t.f.Nodes[link.B.Node].Absent {
			t.countLoss(&loss)
		}
		losses.put(&loss)
		t.reviewLossesBy(loss.reviewAt())
	}
	t.ops.losses.Store(&losses)
}

func (t *term) countLoss(l *LinkLoss) {
	l.Times = slices.DeleteFunc(slices.Clone(l.Times), func(at time.Time) bool { return l.Last.Sub(at) > flapWindow })
	l.Times = append(l.Times[max(0, len(l.Times)+1-mostLossTimes):], l.Last)
	if limit := t.Settings().FlapLimit; !l.IsFlapping() && limit > 0 && len(l.Times) >= limit {
		l.hold = min(max(firstHold, 2*l.hold), longestHold)
		t.logLink(slog.LevelWarn, "link_flapping", l, fmt.Sprintf("was lost %d times, and is avoided until it has been quiet for %v", len(l.Times), l.hold))
	} else if !l.IsFlapping() {
		return
	}
	l.HeldUntil = l.Last.Add(l.hold)
}

func (l *LinkLoss) reviewAt() time.Time { return cmp.Or(l.HeldUntil, l.Last.Add(lossMemory)) }

// reviewLossesBy has the loop make a pass no later than a time.
func (t *term) reviewLossesBy(at time.Time) {
	if ops := &t.ops; ops.review == nil {
		ops.review, ops.reviewAt = time.AfterFunc(time.Until(at), t.Manager.replan), at
	} else if ops.reviewAt.IsZero() || at.Before(ops.reviewAt) {
		ops.review.Reset(time.Until(at))
		ops.reviewAt = at
	}
}

// reviewLosses takes back the links that have been quiet, and forgets old losses.
func (t *term) reviewLosses() {
	now := time.Now()
	if t.ops.reviewAt.IsZero() || now.Before(t.ops.reviewAt) {
		return
	}
	t.ops.reviewAt = time.Time{}
	losses := LinkLosses{}
	for _, l := range t.Losses().All() {
		if l.IsFlapping() && !now.Before(l.HeldUntil) {
			t.logLink(slog.LevelInfo, "link_settled", l, "has been quiet, and is no longer avoided")
			settled := *l
			settled.HeldUntil, l = time.Time{}, &settled
		}
		if now.Before(l.reviewAt()) {
			losses.put(l)
			t.reviewLossesBy(l.reviewAt())
		}
	}
	t.ops.losses.Store(&losses)
}

func (t *term) logLink(level slog.Level, event string, l *LinkLoss, what string) {
	if a, b := l.Ends(t.f); a.Valid() && b.Valid() {
		t.log.Log(t.ctx, level, fmt.Sprintf("the link from %s to %s %s", t.f.PortName(a), t.f.PortName(b), what),
			"event", event, "node", t.f.Name(a.Node), "port", int(a.Num))
	}
}
