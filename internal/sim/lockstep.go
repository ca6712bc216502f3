package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// Beat is the period of a network in lockstep. Packets then move only at whole
// beats, and in an order that does not depend on which goroutine sent first.
// Inside testing/synctest, programs that each keep to an offset of their own
// within the beat never run at the same moment, so a whole run can be repeated.
const Beat = time.Microsecond

// AwaitTurn sleeps until the next moment that is an offset after a whole beat.
func AwaitTurn(offset time.Duration) {
	now := time.Now()
	time.Sleep(nextBeat(now.Add(-offset)).Add(offset).Sub(now))
}

func nextBeat(t time.Time) time.Time { return t.Truncate(Beat).Add(Beat) }

// lockstep holds the packets that wait for the next beat.
type lockstep struct {
	clock *clock
	guard *guard

	sent, arrived []parcel
	due           bool // a beat is in the queue of events
}

type parcel struct {
	mad.Packet
	program *Attachment
	queued  time.Time
	at      time.Duration
}

func (p *parcel) class() iba.Class {
	if len(p.Data) <= classOffset {
		return 0
	}
	return iba.Class(p.Data[classOffset])
}

func (l *lockstep) hold(list *[]parcel, a *Attachment, p mad.Packet, at time.Duration) {
	p.Data = slices.Clone(p.Data)
	*list = append(*list, parcel{p, a, l.clock.now, at})
	l.wantBeat()
}

func (l *lockstep) wantBeat() {
	if l.clock.lockstep && !l.due {
		l.due = true
		l.clock.after(0, l.beat)
	}
}

func (l *lockstep) beat() {
	sent := l.sent
	l.sent = nil
	slices.SortStableFunc(sent, func(a, b parcel) int {
		return cmp.Or(a.queued.Compare(b.queued), cmp.Compare(a.program.tag, b.program.tag), cmp.Compare(a.class(), b.class()))
	})
	for i := range sent {
		sent[i].program.send(&sent[i].Packet)
		l.guard.finishJourney()
	}
	l.due = false
}

// handOver comes after the events of a beat. An SA has several workers, so a
// program gets one packet of that class at a time.
func (l *lockstep) handOver() {
	var served []*Attachment
	l.arrived = slices.DeleteFunc(l.arrived, func(p parcel) bool {
		switch {
		case p.program.closed:
			return true
		case p.program.stalled:
			return false
		case p.class() != iba.ClassSA:
		case slices.Contains(served, p.program):
			l.wantBeat()
			return false
		default:
			served = append(served, p.program)
		}
		p.program.push(p.Packet, p.at)
		return true
	})
}
