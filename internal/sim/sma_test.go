package sim_test

import (
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sim"
)

func TestPortInfoRules(t *testing.T) {
	const refused = iba.StatusInvalidField
	for name, c := range map[string]struct {
		path   string
		num    uint32
		edit   func(*iba.PortInfo)
		status iba.Status
		rule   sim.Rule
	}{
		"writing Init":         {toB, 1, state(iba.PortInit), refused, sim.RulePortState},
		"Init to Active":       {toB, 1, state(iba.PortActive), refused, sim.RulePortState},
		"writing LinkUp":       {toB, 1, func(p *iba.PortInfo) { p.PhysicalState = iba.PhysicalLinkUp }, refused, sim.RulePhysicalState},
		"Polling with Armed":   {toB, 1, func(p *iba.PortInfo) { p.PhysicalState, p.PortState = iba.PhysicalPolling, iba.PortArmed }, refused, sim.RulePhysicalState},
		"LID 0":                {toB, 1, func(p *iba.PortInfo) { p.LID = 0 }, refused, sim.RuleLID},
		"multicast SM LID":     {toB, 1, func(p *iba.PortInfo) { p.MasterSMLID = 0xc000 }, refused, sim.RuleLID},
		"misaligned LID":       {toB, 1, func(p *iba.PortInfo) { p.LID, p.LMC = 6, 2 }, refused, sim.RuleLID},
		"the other port":       {toB, 2, func(*iba.PortInfo) {}, refused, sim.RuleLID},
		"MTU 0":                {toB, 1, func(p *iba.PortInfo) { p.NeighborMTU = 0 }, refused, sim.RuleLinkAgreement},
		"too many lanes":       {toB, 1, func(p *iba.PortInfo) { p.OperationalVLs = 5 }, refused, sim.RuleLinkAgreement},
		"armed at a low MTU":   {toB, 1, func(p *iba.PortInfo) { p.NeighborMTU, p.PortState = iba.MTU256, iba.PortArmed }, 0, sim.RuleLinkAgreement},
		"unsupported width":    {toB, 1, func(p *iba.PortInfo) { p.LinkWidthEnabled = iba.Width12x }, refused, sim.RulePortInfoValue},
		"speeds, no bit 31":    {toB, 1, func(p *iba.PortInfo) { p.LinkSpeedExtEnabled = 1 }, 0, sim.RuleExtendedSpeeds},
		"arming base port 0":   {toLeft, 0, state(iba.PortArmed), 0, sim.RuleSwitchPort0},
		"LMC on base port 0":   {toLeft, 0, func(p *iba.PortInfo) { p.LID, p.LMC = 4, 1 }, refused, sim.RuleSwitchPort0},
		"reregistering switch": {toLeft, 0, func(p *iba.PortInfo) { p.ClientReregister = true }, 0, sim.RuleClientReregister},
	} {
		t.Run(name, func(t *testing.T) {
			cold(t, sim.Options{}, func(r *rig) {
				equal(t, "status", r.editPort(c.path, c.num, c.edit), c.status)
				r.wantViolations(c.rule)
			})
		})
	}
}

func TestActivation(t *testing.T) {
	cold(t, sim.Options{}, func(r *rig) {
		equal(t, "arming", r.editPort(toB, 1, state(iba.PortArmed)), 0)
		equal(t, "activating alone", r.editPort(toB, 1, state(iba.PortActive)), iba.StatusInvalidField)
		equal(t, "arming the peer", r.editPort(toRight, 1, state(iba.PortArmed)), 0)
		equal(t, "activating", r.editPort(toB, 1, state(iba.PortActive)), 0)
		equal(t, "activating again", r.editPort(toB, 1, state(iba.PortActive)), iba.StatusInvalidField)
		r.wantViolations(sim.RulePortState, sim.RulePortState)

		r.get("\x07", iba.AttrNodeInfo, 0, new(iba.NodeInfo)) // lost, which excuses repeats from now on
		equal(t, "a retry", r.editPort(toB, 1, state(iba.PortActive)), iba.StatusInvalidField)
		r.wantViolations(sim.RulePortState, sim.RulePortState)

		equal(t, "taking it down", r.editPort(toB, 1, state(iba.PortDown)), 0)
		equal(t, "the peer", r.PortStatus(at(right, 1)).Info.PortState, iba.PortInit)
	})
}

func TestRefusedSetAppliesItsOtherFields(t *testing.T) {
	cold(t, sim.Options{}, func(r *rig) {
		status := r.editPort(toB, 1, func(p *iba.PortInfo) { p.LID, p.PortState, p.OperationalVLs = 77, iba.PortInit, 0 })
		info := r.PortStatus(at(b, 1)).Info
		equal(t, "status", status, iba.StatusInvalidField)
		equal(t, "LID", info.LID, 77)
		equal(t, "OperationalVLs, which 0 keeps", info.OperationalVLs, 1)
	})
}

func TestDisablingThePortOfArrival(t *testing.T) {
	cold(t, sim.Options{}, func(r *rig) {
		equal(t, "status", r.editPort(toRight, 3, func(p *iba.PortInfo) { p.PhysicalState = iba.PhysicalDisabled }), silence)
		equal(t, "port", r.PortStatus(at(right, 3)).Info.PhysicalState, iba.PhysicalDisabled)
		equal(t, "peer", r.PortStatus(at(left, 3)).Info.PortState, iba.PortDown)
	})
}

func TestClientReregister(t *testing.T) {
	cold(t, sim.Options{}, func(r *rig) {
		r.editPort(toB, 1, func(p *iba.PortInfo) { p.ClientReregister = true })
		r.editPort(toB, 1, func(*iba.PortInfo) {})
		equal(t, "reregistrations", r.PortStatus(at(b, 1)).Reregistrations, 1)
		r.wantViolations()
	})
}

func TestSpeeds(t *testing.T) {
	for speed := iba.SDR; speed <= iba.XDR; speed++ {
		f, _ := line(speed)
		run(t, f, sim.Options{}, func(r *rig) {
			var port0, port iba.PortInfo
			var vendor iba.MellanoxPortInfo
			r.get(toLeft, iba.AttrPortInfo, 0, &port0)
			r.get(toLeft, iba.AttrPortInfo, 3, &port)
			r.get(toLeft, iba.AttrMellanoxPortInfo, 3, &vendor)
			got := port.Speed(&port0)
			if vendor.LinkSpeedActive == iba.MellanoxFDR10 && got == iba.QDR {
				got = iba.FDR10
			}
			equal(t, "speed", got, speed)

			supported := port.FastestSupported(&port0)
			r.console(`Degrade "right"[3] 1x sdr`)
			r.get(toLeft, iba.AttrPortInfo, 3, &port)
			equal(t, "degraded speed", port.Speed(&port0), iba.SDR)
			equal(t, "degraded width", port.LinkWidthActive, iba.Width1x)
			equal(t, "supported speed", port.FastestSupported(&port0), supported)
		})
	}
}

func TestSwitchRules(t *testing.T) {
	active(t, func(r *rig) {
		r.wantViolations()
		equal(t, "top at the capacity", r.editSwitch(toLeft, func(s *iba.SwitchInfo) { s.LinearFDBTop = 0xc000 }), iba.StatusInvalidField)
		r.wantViolations(sim.RuleLinearFDBTop)
	})
	active(t, func(r *rig) {
		r.editSwitch(toLeft, func(s *iba.SwitchInfo) { s.LinearFDBTop, s.LifeTimeValue = 100, 20 })
		r.wantViolations(sim.RuleLifetime, sim.RuleLinearFDBTop)
		var stale iba.LinearForwardingTable
		r.get(toLeft, iba.AttrLFT, 1, &stale)
		equal(t, "exit by a stale entry", r.Exit(left, 70), stale.Ports[6])
		equal(t, "stale entries are all alike", [32]byte(stale.Ports[:]) == [32]byte(stale.Ports[32:]), false)

		r.set(toLeft, iba.AttrLFT, 1, &stale)
		r.editSwitch(toLeft, func(s *iba.SwitchInfo) { s.LifeTimeValue = 18 })
		r.wantViolations()
	})
}

func TestPortStateChange(t *testing.T) {
	active(t, func(r *rig) {
		var info iba.SwitchInfo
		r.Unlink(at(c, 1))
		r.get(toRight, iba.AttrSwitchInfo, 0, &info)
		equal(t, "after a change", info.PortStateChange, true)
		blind := info
		r.set(toRight, iba.AttrSwitchInfo, 0, &info)
		equal(t, "after clearing", info.PortStateChange, false)
		r.wantViolations()

		r.Relink(at(c, 1))
		blind.LinearFDBTop++
		r.set(toRight, iba.AttrSwitchInfo, 0, &blind)
		r.wantViolations(sim.RulePortStateChange)
	})
}

func TestMKey(t *testing.T) {
	active(t, func(r *rig) {
		var info iba.PortInfo
		r.editPort(toB, 1, func(p *iba.PortInfo) { p.MKey, p.MKeyProtectBits, p.MKeyLeasePeriod = 42, 1, 60 })
		equal(t, "Get at level 1", r.get(toB, iba.AttrPortInfo, 1, &info), 0)
		equal(t, "the key shown", info.MKey, 0)
		equal(t, "Set without the key", r.editPort(toB, 1, func(*iba.PortInfo) {}), silence)
		equal(t, "trap 256", r.PortStatus(at(b, 1)).PendingTraps, 1)
		r.wantViolations(sim.RuleMKey)

		r.mKey = 42
		r.editPort(toB, 1, func(p *iba.PortInfo) { p.MKeyProtectBits = 2 })
		r.mKey = 0
		time.Sleep(time.Hour)
		equal(t, "Get once the holder renewed the lease", r.get(toB, iba.AttrPortInfo, 1, &info), silence)
		time.Sleep(59 * time.Second)
		equal(t, "Get within the lease", r.get(toB, iba.AttrPortInfo, 1, &info), silence)
		time.Sleep(time.Second)
		equal(t, "Get after the lease", r.get(toB, iba.AttrPortInfo, 1, &info), 0)
		equal(t, "the key shown", uint64(info.MKey), 42)
		equal(t, "violations counted", info.MKeyViolations, 3)
	})
}

func TestPortTables(t *testing.T) {
	active(t, func(r *rig) {
		guids := iba.GUIDInfo{GUIDs: [8]iba.GUID{1, 2}}
		r.set(toB, iba.AttrGUIDInfo, 0, &guids)
		equal(t, "GUIDs, of which the first is fixed", guids.GUIDs, [8]iba.GUID{0x401, 2})

		keys := iba.PKeyTable{Keys: [32]iba.PKey{0xffff, 7: 1, 8: 2}}
		r.set(toLeft, iba.AttrPKeyTable, 0, &keys)
		equal(t, "a table of 8 slots", keys.Keys, [32]iba.PKey{0xffff, 7: 1})
		equal(t, "a block past it", r.set(toLeft, iba.AttrPKeyTable, 1, &keys), iba.StatusInvalidField)

		var lanes iba.SLtoVL
		r.set(toLeft, iba.AttrSLtoVL, iba.SLtoVLAllInputs|iba.SLtoVLAllOutputs|1, &iba.SLtoVL{VL: [16]iba.VL{1}})
		r.set(toLeft, iba.AttrSLtoVL, 1<<8|3, &iba.SLtoVL{VL: [16]iba.VL{2}})
		for modifier, want := range map[uint32]iba.VL{1<<8 | 3: 2, 2<<8 | 3: 1, 20<<8 | 20: 1} {
			r.get(toLeft, iba.AttrSLtoVL, modifier, &lanes)
			equal(t, "lane", lanes.VL[0], want)
		}

		weights := iba.VLArbitration{Entries: [32]iba.VLWeight{{VL: 1, Weight: 9}, 8: {Weight: 1}}}
		r.set(toLeft, iba.AttrVLArbitration, 3<<16|1, &weights)
		f, _ := r.ReadBack()
		equal(t, "8 entries", f.Port(at(left, 1)).Tables.VLArb[2], iba.VLArbitration{Entries: [32]iba.VLWeight{{VL: 1, Weight: 9}}})
		r.wantViolations(sim.RuleModifier)
	})
}

func TestHookSeesEverySetAlone(t *testing.T) {
	active(t, func(r *rig) {
		var seen []uint8
		r.OnSet(func(s sim.Set) {
			equal(t, "port", s.Port, at(left, 0))
			seen = append(seen, r.Exit(left, 1))
		})
		write := func(exit uint8) *iba.LinearForwardingTable {
			return &iba.LinearForwardingTable{Ports: [64]byte{1: exit}}
		}
		r.exchange(directed(iba.MethodSet, toLeft, iba.AttrLFT, 0, write(7), 0), directed(iba.MethodSet, toLeft, iba.AttrLFT, 0, write(8), 0))
		equal(t, "exits", string(seen), "\x07\x08")
	})
}
