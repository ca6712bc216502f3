package agenda

import (
	"testing"
	"time"
)

func TestTimersRunInOrderUnlessStoppedOrEnded(t *testing.T) {
	a, ran := New(time.Unix(0, 0)), ""
	note := func(name string) func() { return func() { ran += name } }
	part := a.Part()
	a.After(2, note("c"))
	a.After(1, note("a"))
	a.After(1, note("b"))
	a.After(1, note("stopped")).Stop()
	part.Part().After(1, note("ended"))
	a.After(3, note("early"))
	part.End()
	a.SetNow(time.Unix(0, 2))
	a.RunDue()
	if ran != "abc" || !a.Next().Equal(time.Unix(0, 3)) {
		t.Errorf("%q ran, and the next is at %v", ran, a.Next())
	}
}

func TestALineRunsOneJobAtATimeAndAnEndedAgendaTakesNoResult(t *testing.T) {
	a, taken := New(time.Time{}), ""
	line := Line{Agenda: a}
	for _, name := range []string{"a", "b", "c"} {
		line.Add(func() func() { return func() { taken += name } })
	}
	for _, want := range []string{"a", "ab", "ab"} {
		jobs := a.TakeJobs()
		if len(jobs) != 1 {
			t.Fatalf("%d jobs start at once", len(jobs))
		}
		if taken == "ab" {
			a.End()
		}
		jobs[0]()()
		if taken != want {
			t.Fatalf("%q were taken in, want %q", taken, want)
		}
	}
}
