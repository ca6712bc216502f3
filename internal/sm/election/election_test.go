package election

import (
	"fmt"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

const (
	discovering, standby, master, notActive = iba.SMDiscovering, iba.SMStandby, iba.SMMaster, iba.SMNotActive
	// We are GUID 5 at priority 5.
	higher, lower iba.GUID = 4, 6
)

func heddle(guid iba.GUID, state iba.SMState) Candidate {
	return Candidate{GUID: guid, Priority: 5, State: state, Prompt: true}
}

func other(guid iba.GUID, state iba.SMState) Candidate {
	return Candidate{GUID: guid, Priority: 5, State: state}
}

func found(managers ...Candidate) Surveyed { return Surveyed{Managers: managers} }

// A line of a transcript is an event, how often it comes and how far apart, and
// the outcome of the last. The ones before that must change nothing.
type line struct {
	event Event
	times int
	apart time.Duration
	state iba.SMState
	task  Task
}

func once(event Event, state iba.SMState, task Task) line { return line{event, 1, 0, state, task} }

func TestTranscripts(t *testing.T) {
	alone, waiting := once(found(), master, Rule), once(found(heddle(lower, master)), standby, Wait)
	for name, lines := range map[string][]line{
		"a lower manager does not hold us up": {once(found(heddle(lower, discovering), heddle(higher, notActive)), master, Rule)},
		"priority comes before the GUID":      {once(found(Candidate{GUID: lower, Priority: 6, State: discovering}), standby, Wait)},
		"a heddle is missed after a second": {waiting,
			{Silent{GUID: lower}, 6, 200 * time.Millisecond, discovering, Survey}, alone},
		"another master has OpenSM's patience": {once(found(other(lower, master)), standby, Wait),
			{Silent{GUID: lower}, 50, time.Second, discovering, Survey}},
		"one miss after our own stall proves nothing": {waiting, {Silent{GUID: lower}, 1, time.Hour, standby, Continue}},
		"a survey that misses a live master changes nothing": {waiting,
			once(Doubt{}, standby, Survey), once(found(), standby, Wait)},
		"a survey is no use if a master was at work meanwhile": {once(Heard{heddle(lower, master)}, discovering, Continue), once(Gone{lower}, discovering, Continue),
			once(found(), discovering, Survey), alone},
		"or has sent its tables": {once(Written{}, discovering, Continue), once(found(heddle(lower, standby)), discovering, Survey), alone},
		"the better standby goes first": {once(found(heddle(lower, master), heddle(higher, standby)), standby, Wait),
			once(Gone{lower}, standby, Continue), {Heard{heddle(higher, standby)}, 5, time.Second, standby, Survey}},
		"handing over waits for the subnet and the copy": {alone,
			once(Heard{heddle(higher, standby)}, master, Continue), once(Settled{}, master, Continue), once(Warmed{higher}, standby, HandOver),
			once(HandedOver{true}, standby, Wait), once(Gone{higher}, discovering, Survey)},
		"but not for ever": {alone, once(Settled{}, master, Continue), {Heard{heddle(higher, standby)}, 6, time.Second, standby, HandOver},
			once(HandedOver{false}, discovering, Survey)},
		"taking over":                     {waiting, once(Told{iba.SMHandover, heddle(lower, master)}, master, Survey), once(found(heddle(lower, standby)), master, Rule)},
		"of two masters the lower yields": {alone, once(Heard{other(higher, master)}, standby, HandOver)},
		"and the higher stops until it has": {alone, once(Heard{other(lower, master)}, master, Wait), once(Heard{other(lower, master)}, master, Continue),
			once(Heard{other(lower, standby)}, master, Survey), alone},
		"a clean stop hands over to anyone": {once(found(other(lower, standby)), master, Rule), once(Stopping{}, notActive, HandOver), once(HandedOver{true}, notActive, Wait)},
		"lowering our priority":             {once(found(other(lower, standby)), master, Rule), once(Settled{}, master, Continue), once(Reprioritized{4}, standby, HandOver)},
		"disabled and enabled": {waiting, once(Told{iba.SMDisable, heddle(lower, master)}, notActive, Wait), once(Gone{lower}, notActive, Continue),
			once(Told{iba.SMGoStandby, heddle(lower, master)}, standby, Survey)},
	} {
		m := Machine{Self: heddle(5, discovering), Prompt: Timers{Interval: 200 * time.Millisecond, Misses: 5}, Other: Timers{Interval: 10 * time.Second, Misses: 4}}
		now := time.Unix(0, 0)
		m.Start(now)
		for i, l := range lines {
			for left := l.times - 1; left >= 0; left-- {
				if told, ok := l.event.(Told); ok && !m.Accepts(told) {
					t.Fatalf("%s: line %d is refused", name, i)
				}
				now = now.Add(l.apart)
				got, want := fmt.Sprint(m.Step(now, l.event).Task, m.Self.State), fmt.Sprint(l.task, l.state)
				if left > 0 {
					want = fmt.Sprint(Continue, m.Self.State)
				}
				if got != want {
					t.Fatalf("%s: line %d, with %d to go, gives task and state %s, want %s", name, i, left, got, want)
				}
			}
		}
	}
}

func TestOnlyAMasterGivesOrders(t *testing.T) {
	m := Machine{Self: heddle(5, standby)}
	for _, modifier := range []uint32{0, iba.SMHandover, iba.SMDisable, iba.SMGoStandby, iba.SMGoDiscover, 6} {
		if m.Accepts(Told{modifier, heddle(higher, standby)}) {
			t.Errorf("a standby's order %d is accepted", modifier)
		}
	}
}
