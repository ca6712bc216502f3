package sm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// These tests are about habits of Linux and of real firmware that the usual simulated device lacks.

func edited(t *testing.T, spec string, opts sim.Options, edit func(f *fabric.Fabric, i fabric.NodeIndex, n *fabric.Node)) *smtest.Subnet {
	f, err := topo.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	for i := range f.Present() {
		edit(f, i, f.Edit(i))
	}
	return smtest.Of(t, f, opts)
}

func quirksForAll(s *smtest.Subnet, quirks sim.Quirks) {
	for node := range s.Plan.Present() {
		s.Agent(node).SetQuirks(quirks)
	}
}

func TestSilentDevicesNeverFillTheKernel(t *testing.T) {
	for name, silent := range map[string]func(i int) string{
		"a spine":   func(int) string { return "spine0" },
		"30 hosts":  func(i int) string { return fmt.Sprint("H-", 1+i%30*21) },
		"200 hosts": func(i int) string { return fmt.Sprint("H-", 1+i*3) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := smtest.New(t, "fattree2:36", sim.Options{ServiceTime: serviceTime})
				m := s.Up("H-0")
				standby := warmStandby(s, m, "H-647")
				sick := map[string]bool{}
				for i := range 200 {
					sick[silent(i)] = true
					s.Defects.Silence(s.Port(silent(i)).Node, true)
				}
				m.Resweep(true)
				time.Sleep(time.Minute)
				f := m.Snapshot().Fabric
				for _, found := range m.Snapshot().Findings {
					if !sick[f.Name(found.Port.Node)] && !sick[f.Name(f.Port(found.Port).Peer.Node)] {
						t.Errorf("a healthy node is blamed: %s", found.Text)
					}
				}
				if held := m.Attachment.HeldBack(); held > 0 || strings.Contains(m.Log(), "node_lost") || standby.Status().State != iba.SMStandby {
					t.Errorf("the kernel held %d requests back, and the standby is %v", held, standby.Status().State)
				}
			})
		})
	}
}

func TestAnswersThatAreSlowerThanTheTimeoutCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{})
		s.Defects.SetUnreliability(0, 0, 250*time.Millisecond) // each way
		s.Excused = []sim.Rule{sim.RulePortState}
		m := s.Up("H-0")
		s.Check(m)
		if len(m.Snapshot().Findings) > 0 {
			t.Error(m.Snapshot().Findings)
		}
	})
}

func TestARefusedOptionKeepsNoLinkDown(t *testing.T) {
	for name, refuses := range map[string]func(held, asked *iba.PortInfo) bool{
		"outbound partition enforcement": func(_, asked *iba.PortInfo) bool { return asked.PartitionEnforcementOutbound },
		"the link speed":                 func(_, asked *iba.PortInfo) bool { return asked.LinkSpeedEnabled != 0 },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := smtest.New(t, "fattree2:16", sim.Options{})
				quirksForAll(s, sim.Quirks{RefusesPortInfo: refuses})
				slower := func(c *sm.Config) { c.Settings.ForceLinkSpeed = 3 }
				kept := keepStateIn(t.TempDir())
				for range 2 { // the second manager finds the ports Active
					m := s.Up("", slower, kept)
					if err := m.Grant(t.Context(), partition.Grant{PKey: 5}, []iba.GUID{s.Plan.Port(s.Port("H-9:1")).GUID}); err != nil {
						t.Error(err)
					}
					time.Sleep(time.Second)
					expectSameCables(t, s, m)
					s.Check(m)
					guard := s.PortStatus(s.Plan.Port(s.Port("H-9:1")).Peer).Info
					if !guard.PartitionEnforcementInbound || guard.HOQLife != 0x10 {
						t.Errorf("the other settings are missing: %v", guard)
					}
					findings := m.Snapshot().Findings
					if len(findings) == 0 || slices.ContainsFunc(findings, func(found fabric.Finding) bool {
						return found.Kind != fabric.SettingRefused || !strings.Contains(found.Text, "refuses "+name)
					}) || !strings.Contains(m.Log(), "refuses "+name) {
						t.Errorf("the findings are %v", findings)
					}
					expectQuiet(t, s, m)
					m.Stop()
				}
			})
		})
	}
}

func TestNothingIsAskedForThatADeviceDoesNotClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := edited(t, "fattree2:4", sim.Options{}, func(_ *fabric.Fabric, _ fabric.NodeIndex, n *fabric.Node) {
			n.Switch = iba.SwitchInfo{LinearFDBCap: 1024, PartitionEnforcementCap: 32, InboundEnforcementCap: true}
			for num := range n.Ports {
				n.Ports[num].Speed, n.Ports[num].Width = iba.DDR, iba.Width4x
			}
		})
		written := sets(s)
		s.Check(s.Up("", func(c *sm.Config) { c.Settings.ForceLinkSpeed, c.Settings.ForceLinkWidth = 5, iba.Width4x|iba.Width12x }))
		s.OnSet(nil)
		if i := slices.IndexFunc(*written, func(set sim.Set) bool { return set.Status != 0 }); i >= 0 {
			t.Errorf("a device refuses %+v", (*written)[i])
		}
		if info := s.PortStatus(s.Port("H-3:1")).Info; info.LinkSpeedEnabled != 1 || info.LinkWidthEnabled != iba.Width4x {
			t.Errorf("the port has %v", info)
		}
	})
}

func TestALinkIsResetForANewMTUButNotOurOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:8", sim.Options{ServiceTime: serviceTime})
		quirksForAll(s, sim.Quirks{NeedsReset: true})
		resets := map[string]int{}
		s.OnSet(func(set sim.Set) {
			var info iba.PortInfo
			if set.Attribute == iba.AttrPortInfo && info.Decode(set.Data[:]) == nil && info.PortState == iba.PortDown {
				resets[s.Plan.Name(set.Port.Node)]++
			}
		})
		m := s.Up("H-0")
		s.Reboot(s.Port("H-9").Node)
		time.Sleep(time.Second)
		s.Unlink(s.Port("H-8:1")) // it keeps its MTU
		s.Relink(s.Port("H-8:1"))
		time.Sleep(time.Second)
		s.OnSet(nil)
		s.Check(m)
		expectQuiet(t, s, m)
		if len(resets) != 31 || resets["H-0"] != 0 || resets["H-9"] != 2 || resets["H-8"] != 1 || len(m.Losses().All()) != 2 {
			t.Errorf("the resets are %v, and %d links count as lost", resets, len(m.Losses().All()))
		}
	})
}

// The traps are late only without lockstep. Now and then the order of goroutines has one switch read, so the median run counts.
func TestLateTrapsForOurOwnResetsHaveNoPortsRead(t *testing.T) {
	var costs []float64
	for range 3 {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:36", sim.Options{})
			m := s.Up("")
			before := s.Stats()
			time.Sleep(3 * time.Second)
			traps, smps := s.Stats().Traps-before.Traps, s.Stats().SMPs-before.SMPs
			if traps == 0 {
				t.Fatal("no trap was late")
			}
			costs = append(costs, float64(smps)/float64(traps))
			s.Check(m)
		})
	}
	// Each is repressed, and costs a look at our own port and at SwitchInfo.
	slices.Sort(costs)
	if costs[1] > 4 {
		t.Errorf("a trap has led to %.1f SMPs", costs)
	}
}

func TestASwitchsPort0(t *testing.T) {
	for _, enhanced := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := edited(t, "fattree2:4", sim.Options{}, func(_ *fabric.Fabric, _ fabric.NodeIndex, n *fabric.Node) { n.Switch.EnhancedPort0 = enhanced })
			for sw := range s.Plan.Switches() {
				s.Agent(sw).SetQuirks(sim.Quirks{Port0Time: 900 * time.Millisecond, LocksSpeeds: true})
			}
			written := sets(s)
			m := s.Up("")
			s.OnSet(nil)
			s.Check(m)
			expectSameCables(t, s, m)
			seen := map[sim.Set]bool{}
			for _, set := range *written {
				if set.Attribute == iba.AttrPortInfo && set.Port.Num == 0 && uint8(set.Modifier) == 0 && seen[set] {
					t.Errorf("%s got a Set of its port 0 twice", s.Plan.Name(set.Port.Node))
				}
				seen[set] = true
			}
			if strings.Contains(m.Log(), "WARN") {
				t.Error("a slow port 0 is a finding")
			}
		})
	}
}

func TestSetsCarryTheBitsThatWeDoNotKnow(t *testing.T) {
	// By attribute, a byte and those of its bits that heddle has no name for.
	unknown := map[iba.AttributeID]struct{ at, bits byte }{
		iba.AttrPortInfo: {63, 0xe0}, iba.AttrSwitchInfo: {40, 0x5a}, iba.AttrMellanoxPortInfo: {22, 0x07},
	}
	synctest.Test(t, func(t *testing.T) {
		s := edited(t, "fattree2:4", sim.Options{}, func(_ *fabric.Fabric, _ fabric.NodeIndex, n *fabric.Node) {
			n.Info.DeviceID = 0x1003
			for num := range n.Ports {
				n.Ports[num].Speed = iba.FDR10
			}
		})
		tamperWithAll(s, func() sim.Tamper {
			return func(request iba.Header, reply []byte) bool {
				smpData(reply)[unknown[request.Attribute].at] |= unknown[request.Attribute].bits
				return true
			}
		})
		written := sets(s)
		s.Check(s.Up("", func(c *sm.Config) { c.Settings.FDR10 = 2 }))
		s.OnSet(nil)
		for _, set := range *written {
			if want, ok := unknown[set.Attribute]; ok && set.Data[want.at]&want.bits != want.bits {
				t.Errorf("a Set of %s clears them", set.Attribute.SMName())
			}
		}
		for attribute := range unknown {
			if !slices.ContainsFunc(*written, func(set sim.Set) bool { return set.Attribute == attribute }) {
				t.Errorf("%s was never written", attribute.SMName())
			}
		}
	})
}

func TestADeviceGetsTwoSMPsAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{ServiceTime: serviceTime})
		m := s.Up("H-0")
		for sw := range s.Plan.Switches() { // who is beyond a new link is known only once it has answered
			s.Agent(sw).MostWaiting()
		}
		m.Resweep(true)
		s.Unlink(s.Port("leaf2:3"))
		join(t, s, "H-5", 1)
		s.Reboot(s.Port("H-6").Node)
		time.Sleep(time.Minute)
		s.Check(m)
		for node := range s.Plan.Present() {
			if most := s.Agent(node).MostWaiting(); most > 2 || most == 0 {
				t.Errorf("%s had %d at once", s.Plan.Name(node), most)
			}
		}
	})
}

func TestALostSetOfPort0CostsNoLongTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, lost := smtest.New(t, "fattree2:4", sim.Options{}), false
		s.Defects.SetTamper(s.Port("leaf0").Node, func(request iba.Header, _ []byte) bool {
			loses := !lost && request.Method == iba.MethodSet && request.Attribute == iba.AttrPortInfo && request.Modifier == 0
			lost = lost || loses
			return !loses
		})
		if took := s.Up("").Status().BringUp; !lost || took > 100*time.Millisecond {
			t.Errorf("the bring-up takes %v", took)
		}
	})
}
