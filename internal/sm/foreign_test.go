package sm_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/mad"
)

// These tests are about fabrics that another program has run, or runs.

type block = [iba.SMPDataSize]byte

// nvidiaTree has Quantum-2 switches, each with adaptive routing off.
func nvidiaTree(t *testing.T) *smtest.Subnet {
	s := edited(t, "fattree2:4", sim.Options{}, func(_ *fabric.Fabric, _ fabric.NodeIndex, n *fabric.Node) {
		n.Info.VendorID, n.Info.DeviceID = iba.VendorNVIDIA, 0x1021
		if n.IsSwitch() {
			n.Info.DeviceID = 0xd2f2
		}
	})
	for sw := range s.Plan.Switches() {
		giveFeatures(s, sw, nil)
	}
	return s
}

// giveFeatures puts bytes where the vendor's documents have them, and not through our own layouts.
func giveFeatures(s *smtest.Subnet, sw fabric.NodeIndex, on map[iba.AttributeID]block) {
	v := sim.Vendor{Blocks: map[iba.AttributeID]*block{0xff20: {3: 0x0e}, 0xff10: {}, 0xff91: {19: 1}, 0xff90: {}}}
	v.Capabilities.Words[0] = 1<<0 | 1<<1 | 1<<9 | 1<<13 | 1<<18
	v.Capabilities.Words[1] = 1 << (44 - 32)
	for attribute, data := range on {
		v.Blocks[attribute] = &data
	}
	s.Agent(sw).SetVendor(v)
}

var (
	adaptive      = map[iba.AttributeID]block{0xff20: {3: 0x3f, 8: 0xff, 22: 0xd0}}
	privateTables = map[iba.AttributeID]block{0xff20: adaptive[0xff20], 0xff10: {3: 2}}
	planes        = map[iba.AttributeID]block{0xff20: adaptive[0xff20], 0xff91: {19: 4}}
)

func foreign(choice string) func(*sm.Config) {
	return func(c *sm.Config) { c.Settings.ForeignRouting = choice }
}

func TestForeignRoutingIsNotTakenOver(t *testing.T) {
	for name, c := range map[string]struct {
		on             map[iba.AttributeID]block
		choice, advice string
	}{
		"adaptive routing":          {adaptive, "stop", "turn_off"},
		"hashing alone":             {map[iba.AttributeID]block{0xff20: {22: 0x80}}, "stop", "turn_off"},
		"private forwarding tables": {privateTables, config.TurnOffForeign, "updn"},
		"several planes":            {planes, config.TurnOffForeign, "does not manage"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := nvidiaTree(t)
				s.Up("H-7").Stop()
				giveFeatures(s, s.Port("spine1").Node, c.on)
				before := s.Stats().Sets
				m := s.Start("H-0", foreign(c.choice))
				time.Sleep(10 * time.Minute)
				alarm := m.Status().Alarms["foreign_routing"]
				if s.Stats().Sets != before || m.Status().State != iba.SMStandby || !strings.Contains(alarm, "spine1") || !strings.Contains(alarm, c.advice) {
					t.Errorf("%d Sets as %v, and the alarm is %q", s.Stats().Sets-before, m.Status().State, alarm)
				}
				giveFeatures(s, s.Port("spine1").Node, nil)
				m.Await("the takeover", func() bool { return m.Status().Up })
				s.Check(m)
				if len(m.Status().Alarms) > 0 {
					t.Error(m.Status().Alarms)
				}
			})
		})
	}
}

func TestAStandbyWarnsOfAdaptiveRoutingAndTakesNoHandover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nvidiaTree(t)
		master := s.Up("H-7", foreign(config.IgnoreForeign))
		giveFeatures(s, s.Port("leaf1").Node, adaptive)
		standby := s.Start("H-0", priority(15))
		time.Sleep(5 * time.Minute)
		if !master.Status().Up || !strings.Contains(standby.Status().Alarms["foreign_routing"], "leaf1 has adaptive routing") {
			t.Errorf("the master is %v, and the standby's alarms are %v", master.Status().State, standby.Status().Alarms)
		}
	})
}

// answerCongestion has a switch say that NVIDIA's congestion control is on.
func answerCongestion(t *testing.T, s *smtest.Subnet, sw string) {
	agent, err := s.AttachAt(s.Port(sw), sim.AttachOptions{Agents: []mad.Agent{{Class: 0x21, Version: 2, Methods: []iba.Method{iba.MethodGet}}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { agent.Close() })
	_, wire := agent.Transports()
	go func() {
		for batch, err := wire.Recv(); err == nil; batch, err = wire.Recv() {
			for _, p := range batch {
				p.Data[3], p.Data[64] = byte(iba.MethodGetResp), 1
			}
			wire.Send(batch)
		}
	}()
}

func TestADryRunNamesWhatNVIDIAsManagerLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nvidiaTree(t)
		s.Up("H-7").Stop()
		written := s.Stats().Sets
		answerCongestion(t, s, "leaf1")
		giveFeatures(s, s.Port("leaf1").Node, map[iba.AttributeID]block{0xff20: adaptive[0xff20], 0xff90: {0: 0x40}})
		port, err := s.Attach("H-0", sm.Agents())
		if err != nil {
			t.Fatal(err)
		}
		settings := config.DefaultSettings()
		settings.DryRun, settings.CacheDir = true, ""
		preview, err := sm.New(sm.Config{Port: port, Settings: settings, Log: slog.New(slog.DiscardHandler)}).DryRun(context.Background())
		if text := fmt.Sprint(preview.Findings); err != nil || !strings.Contains(text, "leaf1 has adaptive routing") || !strings.Contains(text, "leaf1 has SHARP") || !strings.Contains(text, "leaf1 has congestion control") || s.Stats().Sets > written {
			t.Errorf("%v: %s", err, text)
		}
	})
}

func TestAdaptiveRoutingIsTurnedOffOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nvidiaTree(t)
		s.Up("H-7").Stop()
		spine, late := s.Port("spine1").Node, s.Port("spine0").Node
		giveFeatures(s, spine, adaptive)
		s.Defects.SetConduct(spine, 0xff20, sim.Discards)
		m := s.Start("H-0", foreign(config.TurnOffForeign))
		time.Sleep(time.Minute)
		if alarm := m.Status().Alarms["foreign_routing"]; m.Status().Up || !strings.Contains(alarm, "keeps it on") {
			t.Errorf("with a switch that keeps it on, the alarm is %q", alarm)
		}
		s.Defects.SetConduct(spine, 0xff20, sim.Obeys)
		written := sets(s)
		m.Await("the takeover", func() bool { return m.Status().Up })
		s.OnSet(nil)
		s.Check(m)
		if !slices.ContainsFunc(*written, func(set sim.Set) bool { return set.Port.Node == spine && set.Attribute == iba.AttrLFT }) {
			t.Error("its table was not written again")
		}
		s.PowerOff(late)
		time.Sleep(time.Second)
		giveFeatures(s, late, adaptive)
		s.PowerOn(late)
		time.Sleep(time.Second)
		s.Check(m)
		for _, sw := range []fabric.NodeIndex{spine, late} {
			if held := s.Agent(sw).VendorBlock(0xff20); held != (block{3: 0x0e, 8: 0xff}) {
				t.Errorf("%s holds %x", s.Plan.Name(sw), held)
			}
		}
	})
}

func TestASwitchThatArrivesWithAdaptiveRoutingStaysOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nvidiaTree(t)
		spine := s.Port("spine1").Node
		s.PowerOff(spine)
		m := s.Up("H-0")
		giveFeatures(s, spine, adaptive)
		s.PowerOn(spine)
		time.Sleep(time.Minute)
		if findings := m.Snapshot().Findings; len(findings) == 0 || findings[0].Kind != fabric.ForeignRouting || s.PortStatus(s.Port("spine1:1")).Info.PortState != iba.PortInit {
			t.Errorf("the findings are %v", findings)
		}
		giveFeatures(s, spine, nil)
		time.Sleep(time.Minute)
		expectSameCables(t, s, m)
	})
}

func TestAggregationNodesAreKnownByWhatTheyAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := edited(t, "fattree2:4", sim.Options{}, func(f *fabric.Fabric, i fabric.NodeIndex, n *fabric.Node) {
			n.Info.VendorID, n.Info.DeviceID = iba.VendorNVIDIA, map[bool]uint16{true: 0xd2f2, false: 0x1021}[n.IsSwitch()]
			if f.Name(i) == "H-2" {
				n.Info.DeviceID = 0xcf09
			}
		})
		leaf, host := s.Port("leaf3").Node, s.Port("H-7:1")
		swapCables(t, s, s.Plan.Port(host).Peer, fabric.PortRef{Node: leaf, Num: 4})
		giveFeatures(s, leaf, map[iba.AttributeID]block{0xff90: {0: 0x40}})
		s.Agent(host.Node).SetVendor(sim.Vendor{Blocks: map[iba.AttributeID]*block{0xff90: {47: 0x81}}})
		f := s.Up("H-0").Snapshot().Fabric
		var found []string
		for i, n := range f.Present() {
			if n.IsAggregator() {
				found = append(found, f.Name(i))
			}
		}
		slices.Sort(found)
		if fmt.Sprint(found) != "[H-2 H-7]" {
			t.Errorf("the aggregation nodes are %v", found)
		}
	})
}

func TestAMasterThatShowsNoKeyIsLeftAloneIfTheFabricNamesIt(t *testing.T) {
	for _, ownPortActive := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:4", sim.Options{})
			old := s.Up("H-7", func(c *sm.Config) { c.Settings.SMKey, c.Settings.IgnoreOtherSM = 0, true })
			if !ownPortActive {
				old.SetSweeping(false)
				s.Reboot(s.Port("H-0").Node)
			}
			m := s.Start("H-0", priority(15))
			time.Sleep(time.Minute)
			master := s.PortStatus(s.Port("leaf2")).Info.MasterSMLID
			if alarms := fmt.Sprint(m.Status().Alarms); master != old.Attachment.LID() || m.Status().State != iba.SMStandby || !strings.Contains(alarms, "sm_key") {
				t.Errorf("we are %v, and the alarms are %s", m.Status().State, alarms)
			}
			old.Attachment.Close()
			m.Await("the takeover", func() bool { return m.Status().Up })
			s.Check(m)
		})
	}
}

func TestAMasterThatPausesKeepsTheSubnet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{})
		master := s.Up("H-0", priority(9))
		standby := warmStandby(s, master, "H-7")
		registered := s.PortStatus(s.Port("H-3:1")).Reregistrations
		master.Attachment.Stall(true)
		time.Sleep(9 * time.Second)
		master.Attachment.Stall(false)
		time.Sleep(time.Minute)
		if strings.Contains(standby.Log(), "Entering MASTER") || s.PortStatus(s.Port("H-3:1")).Reregistrations != registered {
			t.Error("it lost the subnet, or hosts had to register again")
		}
		expectOneMaster(t, s, master, standby)
	})
}

func TestDevicesThatIgnoreWhatTheyLackComeUp(t *testing.T) {
	for _, attribute := range []iba.AttributeID{iba.AttrSMPCapabilities, iba.AttrMellanoxPortInfo, iba.AttrNodeDescription} {
		t.Run(attribute.SMName(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := nvidiaTree(t)
				for node := range s.Plan.Present() {
					s.Defects.SetConduct(node, attribute, sim.Ignores)
				}
				m := s.Up("H-0")
				s.Check(m)
				if findings := m.Snapshot().Findings; len(findings) > 0 {
					t.Error(findings)
				}
			})
		})
	}
}

func TestASwitchThatHidesAFeatureWhichItClaimsIsNotTakenOver(t *testing.T) {
	for _, attribute := range []iba.AttributeID{iba.AttrAdaptiveRoutingInfo, iba.AttrPrivateLFTInfo, iba.AttrExtendedNodeInfo} {
		t.Run(attribute.SMName(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := nvidiaTree(t)
				s.Up("H-7").Stop()
				leaf, before := s.Port("leaf1").Node, s.Stats().Sets
				s.Defects.SetConduct(leaf, attribute, sim.Ignores)
				m := s.Start("H-0", foreign(config.TurnOffForeign))
				time.Sleep(5 * time.Minute)
				if alarm := m.Status().Alarms["foreign_routing"]; s.Stats().Sets != before || !strings.Contains(alarm, "leaf1") || !strings.Contains(alarm, "to ignore") {
					t.Errorf("%d Sets, and the alarm is %q", s.Stats().Sets-before, alarm)
				}
				s.Defects.SetConduct(leaf, attribute, sim.Obeys)
				m.Await("the takeover", func() bool { return m.Status().Up })
				s.Check(m)
			})
		})
	}
}

// Its silence on a vendor attribute must not be taken to mean that it has none.
func TestASwitchThatHangsWhileItIsReadIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nvidiaTree(t)
		s.Up("H-7").Stop()
		leaf := s.Port("leaf1").Node
		giveFeatures(s, leaf, adaptive)
		s.Defects.SetConduct(leaf, iba.AttrSMPCapabilities, sim.Ignores)
		s.Start("H-0", foreign(config.TurnOffForeign))
		time.Sleep(300 * time.Millisecond)
		s.Defects.Silence(leaf, true)
		time.Sleep(5 * time.Second)
		s.Defects.SetConduct(leaf, iba.AttrSMPCapabilities, sim.Obeys)
		s.Defects.Silence(leaf, false)
		time.Sleep(time.Minute)
		if held := s.Agent(leaf).VendorBlock(0xff20); held != (block{3: 0x0e, 8: 0xff}) {
			t.Errorf("adaptive routing is still on: %x", held)
		}
	})
}
