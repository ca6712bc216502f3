package program

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// A place is stubborn after maxStrikes. A refusal is one, and a patient request that goes unanswered is two.
	maxStrikes = 3
	// Until then it is tried again soon. Afterwards the wait doubles from firstBackoff to longestBackoff.
	quickRetry     = 5 * time.Millisecond
	firstBackoff   = time.Second
	longestBackoff = 16 * time.Second
	// relapseTime is how long a place that has mended keeps its back-off for a relapse.
	relapseTime = 10 * time.Minute
)

// A Place is one attribute at one port.
type Place struct {
	Port      fabric.PortRef
	Attribute iba.AttributeID
}

// Troubles are the places where writes fail, each with its own back-off.
type Troubles struct {
	// Failed is told of each failure. news says that the place has just become stubborn.
	Failed func(at Place, err error, news bool)

	agenda  *agenda.Agenda
	places  map[Place]*trouble
	mended  map[Place]*trouble
	version uint64
}

type trouble struct {
	err      error
	strikes  int
	backoff  time.Duration
	timer    *agenda.Timer
	retry    func()
	mendedAt time.Time
}

// NewTroubles returns an empty list.
func NewTroubles(a *agenda.Agenda) *Troubles {
	return &Troubles{agenda: a, places: map[Place]*trouble{}, mended: map[Place]*trouble{}}
}

// fail has retry called when the place may be tried again. Requests that were out together count once.
func (ts *Troubles) fail(at Place, err error, retry func()) {
	t := ts.places[at]
	if t == nil {
		t = new(trouble)
		if earlier := ts.mended[at]; earlier != nil && ts.agenda.Now().Sub(earlier.mendedAt) < relapseTime {
			t.backoff = earlier.backoff
		}
		delete(ts.mended, at)
		ts.places[at] = t
	}
	if t.timer.Pending() {
		return
	}
	before := t.strikes
	switch {
	case errors.Is(err, smp.ErrNoPath):
		t.strikes += maxStrikes
	case smp.Unanswered(err):
		t.strikes += 2
	default:
		t.strikes++
	}
	wait := quickRetry * time.Duration(t.strikes*t.strikes)
	if t.strikes >= maxStrikes {
		t.backoff = min(max(firstBackoff, 2*t.backoff), longestBackoff)
		t.strikes, wait = maxStrikes, t.backoff
	}
	t.err, t.retry, t.timer = err, retry, ts.agenda.After(wait, retry)
	ts.version++
	ts.Failed(at, err, before < maxStrikes && t.strikes == maxStrikes)
}

// clear ends the trouble at a place that holds all that it should.
func (ts *Troubles) clear(at Place) {
	if len(ts.places) == 0 || ts.places[at] == nil {
		return
	}
	t := ts.places[at]
	t.timer.Stop()
	delete(ts.places, at)
	ts.version++
	if t.backoff > 0 {
		t.mendedAt, ts.mended[at] = ts.agenda.Now(), t
	}
}

func (ts *Troubles) at(at Place) *trouble {
	if len(ts.places) == 0 {
		return nil
	}
	return ts.places[at]
}

func (ts *Troubles) backingOff(at Place) bool {
	t := ts.at(at)
	return t != nil && t.timer.Pending()
}

// Any reports whether some place is failing.
func (ts *Troubles) Any() bool { return len(ts.places) > 0 }

// Failing reports whether the last write to a place has failed.
func (ts *Troubles) Failing(at Place) bool { return ts.at(at) != nil }

// Stubborn reports whether a place has failed so often that nothing waits for it any more.
func (ts *Troubles) Stubborn(at Place) bool {
	t := ts.at(at)
	return t != nil && t.strikes >= maxStrikes
}

// urgency lowers that of another try at a stubborn place.
func (ts *Troubles) urgency(at Place, u smp.Urgency) smp.Urgency {
	u.Unawaited = u.Unawaited || ts.Stubborn(at)
	return u
}

// Version changes whenever any place's trouble does.
func (ts *Troubles) Version() uint64 { return ts.version }

// Hopeful reports whether some place that is not yet stubborn waits for its next try.
func (ts *Troubles) Hopeful() bool {
	for _, t := range ts.places {
		if t.strikes < maxStrikes && t.timer.Pending() {
			return true
		}
	}
	return false
}

// Places lists those that are failing, in the order of their ports.
func (ts *Troubles) Places() []Place {
	return slices.SortedFunc(maps.Keys(ts.places), func(a, b Place) int {
		return cmp.Or(a.Port.Compare(b.Port), cmp.Compare(a.Attribute, b.Attribute))
	})
}

// Err returns the last failure at a place, or nil.
func (ts *Troubles) Err(at Place) error {
	if t := ts.at(at); t != nil {
		return t.err
	}
	return nil
}

// Hasten tries the places that are picked again at once.
func (ts *Troubles) Hasten(picked func(Place) bool) {
	for _, at := range ts.Places() {
		if t := ts.places[at]; t != nil && t.timer.Pending() && picked(at) {
			t.timer.Stop()
			t.retry()
		}
	}
}

// Forget drops the places that are picked, whose devices have gone or restarted.
func (ts *Troubles) Forget(picked func(Place) bool) {
	maps.DeleteFunc(ts.mended, func(at Place, _ *trouble) bool { return picked(at) })
	maps.DeleteFunc(ts.places, func(at Place, t *trouble) bool {
		if picked(at) {
			t.timer.Stop()
			ts.version++
		}
		return picked(at)
	})
}
