package program

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// mostCongestionSets are in flight. Where no device answers this class, more would take the port's room for repairs.
	mostCongestionSets = 32
	// congestionTries is low for the same reason. The back-off makes up for it.
	congestionTries = 2
)

// Congestion gives end ports their settings of congestion control. These travel by LID, so
// they wait for routes, and nothing waits for them. As with OpenSM they are written without
// being read: what a Get shows of the control maps is up to the device.
type Congestion struct {
	// Changed is called when Findings may have.
	Changed func()

	s *smp.Session
	// troubles are apart from those of the SMA, which decide what stays in service.
	troubles *Troubles
	wanted   *config.Congestion // nil while it is off
	most     int

	due      map[fabric.PortRef]bool // is in one of the lists below
	unrouted []fabric.PortRef
	// Ports that have failed go last, so that silent ones do not hold up the others.
	fresh, retried []fabric.PortRef
	busy           map[fabric.PortRef]bool
	failed         map[fabric.PortRef]*smp.Error
}

// NewCongestion returns one that writes nothing until it has adopted options.
func NewCongestion(s *smp.Session, a *agenda.Agenda) *Congestion {
	w := &Congestion{s: s, troubles: NewTroubles(a), due: map[fabric.PortRef]bool{}, busy: map[fabric.PortRef]bool{}, failed: map[fabric.PortRef]*smp.Error{}}
	w.troubles.Failed = func(at Place, err error, _ bool) {
		if w.troubles.Stubborn(at) {
			w.note(at.Port, err)
		}
	}
	return w
}

// Adopt has every end port written, if the options differ from those before.
func (w *Congestion) Adopt(o *config.Options) {
	wanted := o.Congestion()
	w.most = min(max(o.CCMaxOutstanding, 1), mostCongestionSets)
	if reflect.DeepEqual(wanted, w.wanted) && o.CCKey == w.s.CCKey {
		return
	}
	w.wanted, w.s.CCKey = wanted, o.CCKey
	w.troubles.Forget(func(Place) bool { return true })
	clear(w.failed)
	w.TouchAll()
}

// TouchAll is Touch for every end port.
func (w *Congestion) TouchAll() {
	if w.wanted == nil {
		return
	}
	for r := range w.s.Fabric.EndPorts() {
		w.Touch(r)
	}
}

// Touch has an end port written again, as it may have lost its settings.
func (w *Congestion) Touch(r fabric.PortRef) {
	if w.concerns(r) && !w.due[r] {
		w.due[r], w.unrouted = true, append(w.unrouted, r)
	}
}

// Forget drops the failures of an end port that has gone.
func (w *Congestion) Forget(r fabric.PortRef) {
	w.troubles.clear(Place{Port: r})
	delete(w.failed, r)
}

func (w *Congestion) concerns(r fabric.PortRef) bool {
	return w.wanted != nil && w.s.Fabric.Has(r) && w.s.Fabric.IsEndPort(r)
}

// Admit lets those ports have their turn that packets get to and from.
func (w *Congestion) Admit(reachable func(fabric.PortRef) bool) {
	w.unrouted = slices.DeleteFunc(w.unrouted, func(r fabric.PortRef) bool {
		switch {
		case !w.concerns(r):
			delete(w.due, r)
		case w.busy[r] || !reachable(r):
			return false
		case w.troubles.Failing(Place{Port: r}):
			w.retried = append(w.retried, r)
		default:
			w.fresh = append(w.fresh, r)
		}
		return true
	})
}

// Advance starts on as many ports as there is room for. sl is the routing's for the way to a LID.
func (w *Congestion) Advance(sl func(iba.LID) iba.SL) {
	for len(w.busy) < w.most && len(w.fresh)+len(w.retried) > 0 {
		line := &w.fresh
		if len(w.fresh) == 0 {
			line = &w.retried
		}
		r := (*line)[0]
		*line = (*line)[1:]
		delete(w.due, r)
		if w.concerns(r) {
			p := w.s.Fabric.Port(r)
			w.busy[r] = true
			op := smp.Op{Port: r, Urgency: smp.Routine, Congestion: true, LID: p.LID, SL: sl(p.LID), Tries: congestionTries}
			w.write(op, congestionSets(w.wanted, &w.s.Fabric.Nodes[r.Node].Info), nil)
		}
	}
}

// Busy reports whether some port that can be reached has yet to take its settings, or to be found stubborn.
func (w *Congestion) Busy() bool {
	hopeful := func(r fabric.PortRef) bool { return !w.troubles.Stubborn(Place{Port: r}) }
	return len(w.fresh) > 0 || w.troubles.Hopeful() || slices.ContainsFunc(w.retried, hopeful) || slices.ContainsFunc(slices.Collect(maps.Keys(w.busy)), hopeful)
}

// write goes on after a refusal, since the port may take the other attributes.
func (w *Congestion) write(op smp.Op, sets []congestionSet, failure error) {
	if len(sets) == 0 {
		w.finish(op.Port, failure)
		return
	}
	op.Attribute, op.Modifier = sets[0].attribute, sets[0].modifier
	w.s.Do(iba.MethodSet, op, sets[0].value.Append(nil), func(answer []byte, err error) {
		if err == nil && !sets[0].taken(answer) {
			err = w.s.Failure(iba.MethodSet, op, errOtherValues)
		}
		switch {
		case err == smp.ErrStale || smp.Unanswered(err):
			w.finish(op.Port, err)
		case err != nil && !isFinal(err):
			w.write(op, sets[1:], err)
		default:
			w.write(op, sets[1:], cmp.Or(failure, err))
		}
	})
}

func (w *Congestion) finish(r fabric.PortRef, err error) {
	delete(w.busy, r)
	switch {
	case !w.concerns(r) || w.due[r]: // the answer is out of date
	case err == smp.ErrStale:
		w.Touch(r)
	case err == nil || isFinal(err):
		w.troubles.clear(Place{Port: r})
		w.note(r, err)
	default:
		w.troubles.fail(Place{Port: r}, err, func() { w.Touch(r) })
	}
}

// note keeps a port's failure for the findings, or with nil ends it.
func (w *Congestion) note(r fabric.PortRef, err error) {
	old := w.failed[r]
	failure, _ := errors.AsType[*smp.Error](err)
	if failure == nil || w.s.Fabric.Nodes[r.Node].IsAggregator() { // which sends no host's traffic
		delete(w.failed, r)
	} else {
		w.failed[r] = failure
	}
	if causeOf(old) != causeOf(w.failed[r]) {
		w.Changed()
	}
}

type congestionCause struct {
	attribute iba.AttributeID
	err       error
}

func causeOf(failure *smp.Error) congestionCause {
	if failure == nil {
		return congestionCause{}
	}
	return congestionCause{failure.Attribute, failure.Err}
}

// Findings has one for each cause, since a model of device that lacks the feature may be there by the thousand.
func (w *Congestion) Findings() (findings []fabric.Finding) {
	ports := map[congestionCause][]fabric.PortRef{}
	for r, failure := range w.failed {
		if w.concerns(r) {
			ports[causeOf(failure)] = append(ports[causeOf(failure)], r)
		}
	}
	for cause, all := range ports {
		slices.SortFunc(all, fabric.PortRef.Compare)
		text := fmt.Sprintf("congestion_control is not in force on %s: Set(%s): %v", somePorts(w.s.Fabric, all), cause.attribute.CongestionName(), cause.err)
		if smp.Unanswered(cause.err) {
			text += ", as with a wrong cc_key"
		}
		findings = append(findings, fabric.Finding{Kind: fabric.SettingRefused, Port: all[0], Text: text})
	}
	slices.SortFunc(findings, func(a, b fabric.Finding) int { return a.Port.Compare(b.Port) })
	return findings
}
