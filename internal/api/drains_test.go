package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/inspect"
)

func (r *rig) drain(place string) inspect.Drain {
	r.t.Helper()
	return call[inspect.Drain](r, fmt.Sprintf(`POST /api/v1/drain {"place":%q}`, place))
}

func (r *rig) undrain(place string) inspect.Use {
	r.t.Helper()
	return call[inspect.Use](r, fmt.Sprintf(`POST /api/v1/undrain {"place":%q}`, place))
}

// entriesTo counts the entries for hosts by which the simulated switches send to one of them.
func (r *rig) entriesTo(sw string) (entries int) {
	f, routes := r.ReadBack()
	for _, p := range f.PortsOf(r.Port(sw).Node) {
		for _, host := range f.Hosts() {
			if p.Peer.Valid() && routes.Exit(p.Peer.Node, host.LID) == p.Peer.Num {
				entries++
			}
		}
	}
	return entries
}

func TestADrainWarnsWhenLessThanHalfOfTheUplinksAreLeft(t *testing.T) {
	run(t, "fattree2:16", func(t *testing.T, r *rig) {
		for i := range 7 {
			want := fmt.Sprintf("leaf0 is left with %d of its 8 uplinks, and 16 switches in all with less than half.", 7-i)
			if i < 4 {
				want = ""
			}
			if got := r.drain(fmt.Sprint("spine", i)).Warning; got != want {
				t.Errorf("drain %d warns %q, want %q", i+1, got, want)
			}
			r.inject(fmt.Sprint("PowerOff spine", i)) // it still counts
		}
	})
	run(t, "fattree3:8", func(t *testing.T, r *rig) {
		r.inject("Unlink leaf1-0[5]", "Unlink leaf1-0[6]", "PowerOff core0-0")
		for _, step := range [][2]string{{"leaf2-0:7", ""}, {"leaf1-0:7", "leaf1-0 is left with 1 of its 4 uplinks."}, {"core0-1", ""}, {"core0-2", "1 of its 4 uplinks, and 8 switches"}} {
			if got := r.drain(step[0]).Warning; !strings.Contains(got, step[1]) || step[1] == "" && got != "" {
				t.Errorf("%s warns %q, want %q", step[0], got, step[1])
			}
		}
	})
}

func TestUndrainSaysWhatKeepsASwitchOutOfUse(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		expect := func(obstacle string) {
			t.Helper()
			if use := call[inspect.Use](r, "GET /api/v1/nodes/spine1/use"); use.InUse != (obstacle == "") || !strings.Contains(use.Obstacle, obstacle) {
				t.Fatalf("got %+v, want %q", use, obstacle)
			}
		}
		r.inject("Unlink spine1[8]") // dead long before, and not waited for
		time.Sleep(time.Hour)
		r.drain("spine1")
		expect("spine1 is drained")
		r.inject("PowerOff spine1")
		if use := r.undrain("spine1"); use.InUse || use.Obstacle != "spine1 is unreachable" {
			t.Errorf("undraining a switch that is off gives %+v", use)
		}
		call[any](r, `POST /api/v1/undrain {"place":"spine1","again":true}`)
		r.inject("Unlink spine1[3]", "PowerOn spine1")
		expect("spine1 port 3 has no link")
		r.inject("ReLink spine1[3]")
		expect("")
		time.Sleep(time.Minute)
		for range 3 {
			r.inject("Unlink spine1[2]", "ReLink spine1[2]")
		}
		expect("spine1 port 2 is flapping")
	})
}

func TestASwitchIsInUseOnlyWithItsRoutes(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		before := r.entriesTo("spine1")
		r.drain("spine1")
		r.undrain("spine1")
		if use := call[inspect.Use](r, "GET /api/v1/nodes/spine1/use"); !use.InUse || r.entriesTo("spine1") != before {
			t.Errorf("%+v, with %d of its %d entries", use, r.entriesTo("spine1"), before)
		}
		r.drain("spine1")
		r.inject("PowerOff spine1", "Conduct spine1 0x19 refuses", "PowerOn spine1")
		if use := r.undrain("spine1"); use.InUse || r.entriesTo("spine1") > 0 {
			t.Errorf("a switch that takes no table: %+v", use)
		}
	})
}

func TestALargerFabricsTrafficReachesEveryUplinkButTheDrained(t *testing.T) {
	run(t, "fattree:648", func(t *testing.T, r *rig) {
		r.Traffic.SetLoad(0.2)
		r.drain("spine1")
		for range 2 {
			time.Sleep(10 * time.Second)
			call[any](r, "POST /api/v1/counters/poll {}")
		}
		graph := call[inspect.Graph](r, "GET /api/v1/graph")
		for _, link := range graph.Links {
			if drained, load := link[4] == 1, link[5]; drained != (load == 0) || load > 50 {
				t.Fatalf("%s port %d has a load of %d%%", graph.Nodes[link[0]].Name, link[1], load)
			}
		}
	})
}
