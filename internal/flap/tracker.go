package flap

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	// window is the time within which flap_limit losses make a link flapping.
	window = 10 * time.Minute
	// A flapping link is taken back after it has been quiet for firstHold. Each
	// relapse doubles that, up to longestHold.
	firstHold   = 2 * time.Minute
	longestHold = 4 * time.Hour
	memory      = 24 * time.Hour
	// mostTimes bounds the record of a link that never stops flapping.
	mostTimes = 100
)

// A Tracker keeps the losses of the last day. It is for one goroutine.
type Tracker struct {
	Log *slog.Logger

	losses   Losses
	reviewAt time.Time
	failed   map[iba.GUID]time.Time // when each switch last did
}

// Losses returns the links that went down within the last day.
func (t *Tracker) Losses() Losses { return t.losses }

// Lost records links that were found down, or up again after being down. limit is flap_limit.
// Those in intended, which may be nil, do not count as flaps.
func (t *Tracker) Lost(now time.Time, f *fabric.Fabric, links []fabric.Link, limit int, intended func(fabric.Link) bool) {
	var records []*Loss
	for _, link := range links {
		loss := Loss{Cable: [2]End{EndOf(f, link.A), EndOf(f, link.B)}}
		if earlier := t.losses[loss.Cable[0]]; earlier != nil && earlier == t.losses[loss.Cable[1]] {
			loss = *earlier
		}
		loss.Last, loss.uncounted = now, nil
		// A link that is merely out of our reach may never have gone down.
		unreached := f.Nodes[link.A.Node].Absent && f.Nodes[link.B.Node].Absent
		if intended != nil && intended(link) {
			loss.Intended = append(slices.Clone(loss.Intended[max(0, len(loss.Intended)+1-mostTimes):]), now)
		} else if !unreached && !t.excused(now, loss.Cable) {
			loss.uncounted = new(loss)
			t.count(f, &loss, limit)
		}
		records = append(records, &loss)
	}
	t.keep(records...)
}

// Recall takes the records of an earlier run or another manager, where they are later than its own.
func (t *Tracker) Recall(recalled Losses) {
	t.keep(slices.DeleteFunc(recalled.All(), func(l *Loss) bool {
		return slices.ContainsFunc(l.Cable[:], func(end End) bool { return t.losses[end] != nil && !t.losses[end].Last.Before(l.Last) })
	})...)
}

func (t *Tracker) count(f *fabric.Fabric, l *Loss, limit int) {
	l.Times = slices.DeleteFunc(slices.Clone(l.Times), func(at time.Time) bool { return l.Last.Sub(at) > window })
	l.Times = append(l.Times[max(0, len(l.Times)+1-mostTimes):], l.Last)
	if !l.IsFlapping() {
		if limit == 0 || len(l.Times) < limit {
			return
		}
		l.Hold = min(max(firstHold, 2*l.Hold), longestHold)
		report(t.Log.Warn, f, l, "link_flapping", fmt.Sprintf("was lost %d times, and is suspect until it has been quiet for %v", len(l.Times), l.Hold))
	}
	l.HeldUntil = l.Last.Add(l.Hold)
}

func (l *Loss) reviewAt() time.Time { return cmp.Or(l.HeldUntil, l.Last.Add(memory)) }

func (t *Tracker) keep(records ...*Loss) {
	if len(records) == 0 {
		return
	}
	losses := Losses{}
	maps.Copy(losses, t.losses)
	for _, l := range records {
		losses.Put(l)
		if t.reviewAt.IsZero() || l.reviewAt().Before(t.reviewAt) {
			t.reviewAt = l.reviewAt()
		}
	}
	t.losses = losses
}

// ReviewAt is when Review next has something to do, or zero.
func (t *Tracker) ReviewAt() time.Time { return t.reviewAt }

// Review takes back the links that have been quiet, and forgets old losses.
func (t *Tracker) Review(now time.Time, f *fabric.Fabric) {
	if t.reviewAt.IsZero() || now.Before(t.reviewAt) {
		return
	}
	var kept []*Loss
	for _, l := range t.losses.All() {
		if l.IsFlapping() && !now.Before(l.HeldUntil) {
			report(t.Log.Info, f, l, "link_settled", "has been quiet, and is no longer suspect")
			l = l.AsOf(now)
		}
		if now.Before(l.reviewAt()) {
			kept = append(kept, l)
		}
	}
	t.losses, t.reviewAt = Losses{}, time.Time{}
	t.keep(kept...)
}

func report(log func(string, ...any), f *fabric.Fabric, l *Loss, event, what string) {
	if a, b := l.Ends(f); a.Valid() && b.Valid() {
		log(fmt.Sprintf("the link from %s to %s %s", f.PortName(a), f.PortName(b), what), "event", event, "node", f.Name(a.Node), "port", int(a.Num))
	}
}
