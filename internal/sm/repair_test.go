package sm_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

var sequences = flag.Int("sequences", 24, "how many seeded sequences of failures and returns to run")

func TestEventsAreHandledWithoutASweep(t *testing.T) {
	for name, c := range map[string]struct {
		event func(*smtest.Subnet)
		smps  uint64
	}{
		"link":               {func(s *smtest.Subnet) { s.Unlink(s.Port("leaf3-1:6")) }, 105},
		"the manager's path": {func(s *smtest.Subnet) { s.Unlink(s.Port("leaf0-0:5")) }, 400},
		"spine":              {func(s *smtest.Subnet) { s.PowerOff(s.Port("spine2-1").Node) }, 300},
		"first spine":        {func(s *smtest.Subnet) { s.PowerOff(s.Port("spine0-0").Node) }, 600},
		"leaf":               {func(s *smtest.Subnet) { s.PowerOff(s.Port("leaf2-1").Node) }, 200},
		"rebooted spine":     {func(s *smtest.Subnet) { s.Reboot(s.Port("spine2-1").Node) }, 400},
		"rebooted host":      {func(s *smtest.Subnet) { s.Reboot(s.Port("H-77").Node) }, 60},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := smtest.New(t, "fattree3:8", sim.Options{})
				m := s.Up("")
				before := m.Status().SMPs.Sent
				c.event(s)
				time.Sleep(50 * time.Millisecond)
				s.Check(m)
				expectSameCables(t, s, m)
				if smps := m.Status().SMPs.Sent - before; smps > c.smps {
					t.Errorf("it took %d SMPs, want at most %d", smps, c.smps)
				}
				expectQuiet(t, s, m)
			})
		})
	}
}

func TestAbsentHostMovesNoRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree3:8", sim.Options{})
		m := s.Up("")
		written := sets(s)
		s.PowerOff(s.Port("H-77").Node)
		time.Sleep(time.Minute)
		s.PowerOn(s.Port("H-77").Node)
		time.Sleep(time.Minute)
		s.Check(m)
		if i := slices.IndexFunc(*written, func(set sim.Set) bool { return set.Attribute == iba.AttrLFT }); i >= 0 {
			t.Errorf("a host's reboot wrote a route: %+v", (*written)[i])
		}
	})
}

func TestSweepsNoticeWhatNoTrapSays(t *testing.T) {
	for name, event := range map[string]func(*smtest.Subnet){
		"lost traps": func(s *smtest.Subnet) {
			for sw := range s.Plan.Switches() {
				s.Defects.LoseTraps(sw, true)
			}
			s.Unlink(s.Port("leaf3:6"))
		},
		"changed route": func(s *smtest.Subnet) { s.Setup.SetExit(s.Port("spine2").Node, 20, fabric.NoRoute) },
		"changed LID":   func(s *smtest.Subnet) { s.Setup.EditPortInfo(s.Port("H-9:1"), func(p *iba.PortInfo) { p.LID = 3 }) },
		"our own cable": func(s *smtest.Subnet) {
			s.Unlink(s.Port("H-0:1"))
			time.Sleep(15 * time.Second)
			s.Unlink(s.Port("leaf3:6"))
			s.Relink(s.Port("H-0:1"))
		},
		"our own adapter": func(s *smtest.Subnet) { s.Reboot(s.Port("H-0").Node) },
		"hung switch that recovers": func(s *smtest.Subnet) {
			s.Defects.Silence(s.Port("spine0").Node, true)
			time.Sleep(30 * time.Second)
			s.Defects.Silence(s.Port("spine0").Node, false)
		},
		"swapped cables": func(s *smtest.Subnet) {
			s.Unlink(s.Port("H-5:1"))
			s.Unlink(s.Port("H-9:1"))
			if err := errors.Join(s.Link(s.Port("H-5:1"), s.Port("leaf2:2")), s.Link(s.Port("H-9:1"), s.Port("leaf1:2"))); err != nil {
				panic(err)
			}
		},
		"moved cable": func(s *smtest.Subnet) {
			s.Defects.LoseTraps(s.Port("leaf1").Node, true)
			s.Unlink(s.Port("H-4:1"))
			s.Unlink(s.Port("H-9:1"))
			if err := s.Link(s.Port("H-4:1"), s.Port("leaf2:2")); err != nil {
				panic(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := smtest.New(t, "fattree2:8", sim.Options{})
				m := s.Up("")
				event(s)
				time.Sleep(15 * time.Second)
				s.Check(m)
				expectSameCables(t, s, m)
				if findings := m.Snapshot().Findings; len(findings) > 0 {
					t.Errorf("findings: %v", findings)
				}
			})
		})
	}
}

// Failures and returns come in bursts, some of them in the middle of a repair.
func TestSeededFailuresAndReturns(t *testing.T) {
	shapes := []string{"fattree3:4", "fattree2:6,cut=0.1,shuffle", "torus:3,3,2,1", "random:12,4,2", "dragonfly+:3,4"}
	for seed := range uint64(*sequences) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rng := rand.New(rand.NewPCG(seed, 0))
				s := smtest.New(t, shapes[seed%uint64(len(shapes))], sim.Options{Seed: seed})
				m := s.Up("")
				// A duplicate of the Set that clears the bit can arrive after the next change.
				s.Excused = []sim.Rule{sim.RulePortStateChange}
				var undo []func()
				event := func() {
					node := fabric.NodeIndex(1 + rng.IntN(len(s.Plan.Nodes)-1))
					port := fabric.PortRef{Node: node, Num: uint8(1 + rng.IntN(len(s.Plan.Nodes[node].Ports)-1))}
					switch i := rng.IntN(len(undo) + 3); {
					case i < len(undo):
						undo[i]()
						undo = slices.Delete(undo, i, i+1)
					case rng.IntN(3) > 0:
						s.Unlink(port)
						undo = append(undo, func() { s.Relink(port) })
					default:
						s.PowerOff(node)
						undo = append(undo, func() { s.PowerOn(node) })
					}
				}
				for range 6 {
					s.Defects.SetUnreliability(0.05*float64(seed%2), 0.02*float64(seed%2), 100*time.Microsecond)
					for range 1 + rng.IntN(5) {
						event()
						time.Sleep(time.Duration(rng.ExpFloat64() * float64(2*time.Millisecond)))
					}
					time.Sleep(time.Second)
					s.Defects.SetUnreliability(0, 0, 0)
					time.Sleep(30 * time.Second)
					if s.PortStatus(m.Attachment.Ref()).Info.PortState > iba.PortDown {
						s.Check(m)
						expectSameCables(t, s, m)
					}
				}
				for _, back := range undo {
					back()
				}
				expectQuiet(t, s, m)
				s.Check(m)
				expectSameCables(t, s, m)
			})
		})
	}
}
