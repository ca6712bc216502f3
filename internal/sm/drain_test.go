package sm_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	flaps "github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// pairsThrough sends a packet between every two hosts, and counts those that cross a link or a switch.
func pairsThrough(t *testing.T, s *smtest.Subnet, place string) (pairs int) {
	t.Helper()
	at := s.Port(place)
	f, _ := s.ReadBack()
	for from := range f.Hosts() {
		for to, p := range f.Hosts() {
			journey := s.Inject(sim.Datagram{From: from, DLID: p.Info.LID})
			if len(journey.Receivers) != 1 {
				t.Fatalf("%s does not reach %s: %v", f.PortName(from), f.PortName(to), journey.Drops)
			}
			for _, hop := range journey.Hops {
				if hop.Exit == at || f.Port(hop.Exit).Peer == at || at.Num == 0 && hop.Exit.Node == at.Node {
					pairs++
				}
			}
		}
	}
	return pairs
}

func drain(t *testing.T, m *smtest.Manager, place string, force bool) (changes.Subject, error) {
	t.Helper()
	f := m.Snapshot().Fabric
	at, err := topo.Find(f, place)
	if err != nil {
		t.Fatal(err)
	}
	return changes.Subject{GUID: f.Nodes[at.Node].Info.NodeGUID, Port: at.Num}, m.Drain(t.Context(), f, at, "", force)
}

func keepStateIn(dir string) func(*sm.Config) {
	return func(c *sm.Config) { c.Settings.CacheDir = dir }
}

func TestADrainLastsUntilItIsEnded(t *testing.T) {
	for _, place := range []string{"leaf1-0:3", "spine2-1:4", "spine1-1", "core0-0"} {
		t.Run(place, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, state := smtest.New(t, "fattree3:4", sim.Options{}), keepStateIn(t.TempDir())
				m := s.Up("", state)
				expect := func(when string, used bool) {
					t.Helper()
					if pairs := pairsThrough(t, s, place); (pairs > 0) != used {
						t.Fatalf("%s, %d pairs cross it", when, pairs)
					}
					s.Check(m)
				}
				expect("at first", true)
				subject, err := drain(t, m, place, false)
				if err != nil {
					t.Fatal(err)
				}
				expect("as the drain returns", false)
				m.Kill()
				m = s.Up("", state)
				m.Reroute()
				time.Sleep(time.Second)
				expect("after a restart", false)
				s.Reboot(s.Port(place).Node)
				time.Sleep(time.Minute)
				expect("after the switch's reboot", false)
				if err := m.Undrain(t.Context(), subject); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Second)
				expect("afterwards", true)
			})
		})
	}
}

func TestADrainOutlastsItsManager(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree3:4", sim.Options{})
		master := s.Up("H-0")
		standby := s.Start("H-9")
		time.Sleep(time.Minute)
		if _, err := drain(t, master, "spine1-1", false); err != nil {
			t.Fatal(err)
		}
		master.Kill()
		standby.Await("the takeover", func() bool { return standby.Status().Up })
		standby.Reroute()
		time.Sleep(time.Second)
		if pairsThrough(t, s, "spine1-1") > 0 {
			t.Error("the new master routes through the drained switch")
		}
	})
}

func TestADrainStrandsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{})
		m := s.Up("")
		if _, err := drain(t, m, "leaf1:3", false); err != nil {
			t.Fatal(err)
		}
		for _, place := range []string{"leaf1:4", "spine1", "leaf2", "leaf2:1", "H-3"} {
			if _, err := drain(t, m, place, false); !errors.As(err, new(subnet.Refusal)) {
				t.Errorf("draining %s gives %v, want a refusal", place, err)
			}
		}
		s.Unlink(s.Port("leaf1:4"))
		time.Sleep(time.Second)
		if pairsThrough(t, s, "leaf1:3") == 0 {
			t.Error("the drained link is not used, although it is the only one left")
		}
		if _, err := drain(t, m, "leaf2", true); err != nil {
			t.Fatal(err)
		}
		s.Check(m)
	})
}

func TestAChangeThatCannotBeStoredIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dir := smtest.New(t, "fattree2:4", sim.Options{}), t.TempDir()
		m := s.Up("", keepStateIn(dir))
		time.Sleep(time.Second)
		file := stateFile(dir, m)
		if err := errors.Join(os.Remove(file), os.MkdirAll(filepath.Join(file, "in the way"), 0o700)); err != nil {
			t.Fatal(err)
		}
		if _, err := drain(t, m, "spine0", false); err == nil || len(m.Changes()) > 0 {
			t.Errorf("a drain that cannot be saved gives %v, and leaves %v in force", err, m.Changes())
		}
	})
}

func flap(s *smtest.Subnet, at fabric.PortRef, times int) {
	for range times {
		s.Unlink(at)
		time.Sleep(time.Second)
		s.Relink(at)
		time.Sleep(time.Second)
	}
}

func TestAFlappingLinkIsAvoidedForLongerEachTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const place = "leaf1:3"
		s := smtest.New(t, "fattree2:4", sim.Options{})
		m := s.Up("")
		for i, step := range []struct {
			flaps int
			wait  time.Duration
			used  bool
		}{
			{2, 0, true}, {1, 110 * time.Second, false}, {0, 20 * time.Second, true},
			{1, 230 * time.Second, false}, {1, 230 * time.Second, false}, {0, 20 * time.Second, true},
			{0, time.Hour, true}, {2, 0, true},
		} {
			flap(s, s.Port(place), step.flaps)
			time.Sleep(step.wait)
			if pairs := pairsThrough(t, s, place); (pairs > 0) != step.used {
				t.Fatalf("after step %d, %d pairs cross the link", i, pairs)
			}
		}

		flap(s, s.Port("H-5:1"), 5)
		s.Check(m)
		m.SetSweeping(false)
		time.Sleep(25 * time.Hour)
		if len(m.Losses()) > 0 {
			t.Errorf("losses are remembered for over a day: %v", m.Losses())
		}
	})
}

// uplinksInUse counts those of leaf1 in fattree2:16 that hosts' packets cross.
func uplinksInUse(t *testing.T, s *smtest.Subnet) (used int) {
	for num := 9; num <= 16; num++ {
		used += min(pairsThrough(t, s, fmt.Sprint("leaf1:", num)), 1)
	}
	return used
}

func TestRebootsAreNotHeldAgainstCables(t *testing.T) {
	for name, reboot := range map[string]func(*smtest.Subnet, fabric.NodeIndex){
		"quick": func(s *smtest.Subnet, sw fabric.NodeIndex) { s.Reboot(sw) },
		"slow": func(s *smtest.Subnet, sw fabric.NodeIndex) {
			s.PowerOff(sw)
			time.Sleep(40 * time.Second)
			s.PowerOn(sw)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := smtest.New(t, "fattree2:8", sim.Options{})
				m := s.Up("")
				for range 4 {
					reboot(s, s.Port("leaf1").Node)
					reboot(s, s.Port("spine2").Node)
					time.Sleep(40 * time.Second)
				}
				for _, loss := range m.Losses() {
					if len(loss.Times) > 0 {
						t.Fatalf("%d losses count against %v", len(loss.Times), loss.Cable)
					}
				}
				s.Check(m)
			})
		})
	}
}

func TestAvoidanceIsBoundedAndCanBeLifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:16", sim.Options{})
		m := s.Up("")
		expect := func(when string, want int) {
			t.Helper()
			time.Sleep(time.Second)
			if got := uplinksInUse(t, s); got != want {
				t.Fatalf("%s, %d of 8 uplinks are in use, want %d", when, got, want)
			}
		}
		flap(s, s.Port("leaf1:9"), 3)
		flap(s, s.Port("leaf1:10"), 3)
		expect("with two that flap", 6)
		flap(s, s.Port("leaf1:11"), 3)
		expect("with three that are equally suspect", 8)
		time.Sleep(3 * time.Minute)
		for _, place := range []string{"leaf1:9", "leaf1:12", "leaf1:13"} {
			flap(s, s.Port(place), 3)
		}
		expect("with one that has relapsed", 7)
		leaf := flaps.End{Node: s.Plan.Nodes[s.Port("leaf1").Node].Info.NodeGUID}
		if links, err := m.Pardon(t.Context(), []flaps.End{leaf}); links != 3 || err != nil {
			t.Fatalf("%d links were pardoned: %v", links, err)
		}
		expect("after the pardon", 8)

		subject, _ := drain(t, m, "leaf1:14", false)
		flap(s, s.Port("leaf1:14"), 3)
		if err := m.Undrain(t.Context(), subject); err != nil {
			t.Fatal(err)
		}
		expect("after work on a drained link", 8)
	})
}
