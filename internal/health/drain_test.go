package health_test

import (
	"slices"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/health"
)

// mend does what the monitor advises, and returns the names of the links that it drained.
func (r *rig) mend(share float64) (drained []string) {
	r.t.Helper()
	f, m := r.fabric(), r.manager
	for _, d := range r.Drains(f, m.Changes(), share) {
		if err := m.Drain(r.t.Context(), f, d.Port, d.Note, false); err != nil {
			r.t.Fatal(err)
		}
		drained = append(drained, f.PortName(d.Port))
	}
	if repaired := r.Repaired(f, m.Changes()); repaired != nil {
		if err := m.Undrain(r.t.Context(), repaired...); err != nil {
			r.t.Fatal(err)
		}
	}
	wait(time.Second)
	return drained
}

// carries reports whether a switch's table sends any host's traffic out of a port.
func (r *rig) carries(name string) bool {
	held, routes := r.ReadBack()
	at := r.Port(name)
	for _, p := range held.Hosts() {
		if routes.LFT[at.Node][p.LID] == at.Num {
			return true
		}
	}
	return false
}

func TestABadLinkIsDrainedUntilItsModuleIsChanged(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.console(`BitErrors "leaf1"[6] 1e-4`)
		r.console(`BitErrors "leaf1"[1] 1e-4`)
		r.readings(1)
		equal(t, "drains after one reading", len(r.mend(0.34)), 0)
		r.readings(1)
		equal(t, "it carries traffic", r.carries("leaf1:6"), true)
		equal(t, "only the link between switches is drained", slices.Equal(r.mend(0.34), []string{"leaf1 port 6"}), true)
		equal(t, "it carries traffic once drained", r.carries("leaf1:6"), false)

		for _, step := range []string{`Swap "spine1"[2]`, `Heat "leaf1"[6] 50`} {
			r.console("%s", step)
			r.readings(2)
			r.mend(0.34)
			equal(t, "it carries traffic after "+step, r.carries("leaf1:6"), false)
		}

		// What the first monitor knew is lost, as when a standby takes over.
		r.stop()
		r.watch()
		r.readings(1)
		r.console(`Swap "leaf1"[6]`)
		wait(20 * time.Second)
		r.mend(0.34)
		equal(t, "it carries traffic before its errors are known", r.carries("leaf1:6"), false)
		r.readings(1)
		r.mend(0.34)
		equal(t, "it carries traffic with a new module", r.carries("leaf1:6"), true)
		r.Check(r.manager)
	})
}

func TestALinkThatOnlyCalmsDownStaysDrained(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.console(`BitErrors "leaf1"[6] 1e-4`)
		r.readings(2)
		r.mend(0.5)
		if err := r.manager.Drain(t.Context(), r.fabric(), r.at("leaf2:5"), "by hand", false); err != nil {
			t.Fatal(err)
		}
		r.console(`BitErrors "leaf1"[6] 0`)
		r.console(`Swap "leaf2"[5]`)
		r.readings(3)
		equal(t, "drains to end", len(r.Repaired(r.fabric(), r.manager.Changes())), 0)
	})
}

func TestDrainsStayWithinTheShareOfBothSwitches(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		for port, rate := range map[int]string{5: "6e-5", 6: "9e-5", 7: "7e-5", 8: "8e-5"} {
			r.console(`BitErrors "leaf1"[%d] %s`, port, rate)
		}
		r.readings(2)
		// A leaf has four links to switches, and a spine three.
		equal(t, "drains within a quarter", len(r.mend(0.25)), 0)
		equal(t, "the worst two, within a half", slices.Equal(r.mend(0.5), []string{"leaf1 port 6", "leaf1 port 8"}), true)
		equal(t, "more within a half", len(r.mend(0.5)), 0)
		equal(t, "all but the last, without a limit", slices.Equal(r.mend(1), []string{"leaf1 port 7"}), true)
		equal(t, "the cables that are avoided", len(slices.DeleteFunc(r.cables(), func(c health.Cable) bool { return !c.Avoided })), 3)
	})
}
