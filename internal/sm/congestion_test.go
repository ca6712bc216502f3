package sm_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// writeCongestion has a number stand for the marking rate, SL 15's timer, and an entry of the table's second block.
func (s *site) writeCongestion(n int, more string) {
	s.write("opensm.conf", fmt.Sprintf(`congestion_control TRUE
cc_sw_cong_setting_control_map 0x10
cc_sw_cong_setting_marking_rate %[1]d
cc_ca_cong_setting_control_map 0x8000
cc_ca_cong_setting_ccti_timer 15 %[1]d
cc_cct %[2]s2:%[1]d
%[3]s`, n, strings.Repeat("0:1,", 127), more))
}

// expectCongestion wants exactly the named nodes to lack those settings.
func (s *site) expectCongestion(n uint16, lacking ...string) {
	s.t.Helper()
	var got []string
	for r := range s.Plan.EndPorts() {
		held := s.Congestion(r)
		ok := held.Adapter.Entries[15].Timer == n && held.Limit == 127 && held.Table[1][63] == iba.CongestionDelay{Shift: 2, Multiplier: n}
		if r.Num == 0 {
			ok = held.Switch.MarkingRate == n
		}
		if !ok {
			got = append(got, s.Plan.Name(r.Node))
		}
	}
	if fmt.Sprint(slices.Sorted(slices.Values(got))) != fmt.Sprint(lacking) {
		s.t.Fatalf("%v lack the settings %d, want %v", got, n, lacking)
	}
}

func (s *site) congestionSets() (total int) {
	for r := range s.Plan.EndPorts() {
		total += s.Congestion(r).Sets
	}
	return total
}

func expectWarnings(t *testing.T, m *smtest.Manager, texts ...string) {
	t.Helper()
	findings := m.Snapshot().Findings
	for _, text := range texts {
		if !slices.ContainsFunc(findings, func(f fabric.Finding) bool { return f.Kind == fabric.SettingRefused && strings.Contains(f.Text, text) }) || !strings.Contains(m.Log(), text) {
			t.Errorf("%q is not both logged and among %v", text, findings)
		}
	}
	if len(findings) != len(texts) {
		t.Errorf("the findings are %v", findings)
	}
}

func TestCongestionControlFollowsTheOptionsAndTheDevices(t *testing.T) {
	inSite(t, "fattree2:4", sim.Options{ServiceTime: serviceTime}, func(t *testing.T, s *site) {
		s.write("opensm.conf", "cc_sw_cong_setting_control_map 0x10\n")
		// The manager's slot 0 then has a key that no other port has.
		s.write("partitions.conf", "own=5, indx0 : SELF=full;")
		m := s.Up("H-0", s.files())
		if sets := s.congestionSets(); sets > 0 {
			t.Fatalf("%d Sets while it is off", sets)
		}
		s.writeCongestion(7, "")
		s.reload(m, nil)
		s.expectCongestion(7)

		before := s.congestionSets()
		s.Unlink(s.Port("spine0:1"))
		time.Sleep(time.Minute)
		if sets := s.congestionSets() - before; sets > 0 {
			t.Errorf("%d Sets for a lost link and some sweeps", sets)
		}
		s.Relink(s.Port("spine0:1"))
		for _, name := range []string{"H-5", "leaf3", "spine1", "leaf0", "H-0"} {
			s.Reboot(s.Port(name).Node)
			time.Sleep(30 * time.Second)
			s.expectCongestion(7)
		}
		s.Setup.EditCongestion(s.Port("leaf2"), func(c *sim.Congestion) { c.Switch.MarkingRate = 1 })
		s.reload(m, nil)
		s.expectCongestion(7)
		s.writeCongestion(9, "")
		s.reload(m, nil)
		s.expectCongestion(9)
		s.Check(m)
		expectWarnings(t, m)
	})
}

func TestCongestionControlOutlastsItsManager(t *testing.T) {
	inSite(t, "fattree2:4", sim.Options{ServiceTime: serviceTime}, func(t *testing.T, s *site) {
		s.writeCongestion(6, "")
		port, err := s.Attach("H-1", sm.Agents())
		if err != nil {
			t.Fatal(err)
		}
		cfg := sm.Config{Port: port, Log: slog.New(slog.DiscardHandler)}
		s.files("--dry-run")(&cfg)
		preview, err := sm.New(cfg).DryRun(t.Context())
		if err != nil || s.congestionSets() > 0 || !strings.Contains(fmt.Sprint(preview.Findings), "congestion_control") {
			t.Fatalf("a dry run has written, or does not say that it would: %v", err)
		}
		if err := s.Start("H-0", s.files("--once")).Wait(); err != nil {
			t.Fatal(err)
		}
		s.expectCongestion(6)
		s.writeCongestion(7, "")
		master := s.Up("H-0", s.files("-p", "9"))
		s.expectCongestion(7)

		s.writeCongestion(8, "")
		standby := warmStandby(s.Subnet, master, "H-7", s.files())
		time.Sleep(time.Minute)
		s.expectCongestion(7)
		if alarms := fmt.Sprint(master.Status().Alarms); !strings.Contains(alarms, "configured differently (congestion_control)") {
			t.Errorf("the alarms are %s", alarms)
		}
		master.Kill()
		s.Reboot(s.Port("H-3").Node)
		standby.Await("the takeover", func() bool { return standby.Status().Up })
		time.Sleep(time.Second)
		s.expectCongestion(8)
	})
}

func TestDevicesThatRefuseCongestionControlHoldUpNothing(t *testing.T) {
	inSite(t, "fattree2:4", sim.Options{ServiceTime: serviceTime}, func(t *testing.T, s *site) {
		for name, agent := range map[string]sim.CongestionAgent{
			"H-1": {Absent: true}, "H-2": {Absent: true}, "H-3": {Conduct: sim.Refuses}, "H-4": {Conduct: sim.Discards}, "leaf1": {Conduct: sim.Discards},
		} {
			s.Setup.SetCongestionAgent(s.Port(name).Node, agent)
		}
		s.Setup.EditCongestion(s.Port("spine0"), func(c *sim.Congestion) { c.Key.CCKey = 0xabcdef })
		s.writeCongestion(7, "cc_key 0x1234")
		began := time.Now()
		m := s.Up("H-0", s.files())
		if took := time.Since(began); took > 1100*time.Millisecond {
			t.Errorf("the bring-up took %v", took)
		}
		s.Check(m)
		time.Sleep(10 * time.Minute)
		s.expectCongestion(7, "H-1", "H-2", "H-3", "H-4", "leaf1", "spine0")
		final := []string{
			"congestion_control is not in force on H-1 port 1 and 1 more: Set(CACongestionSetting): unsupported attribute",
			"Set(CACongestionSetting): it holds other values", "Set(SwitchCongestionSetting): it holds other values",
		}
		expectWarnings(t, m, append(final, "invalid field", "wrong cc_key")...)
		if lacking, silent := s.Congestion(s.Port("H-1:1")).Sets, s.Congestion(s.Port("spine0")).Sets; lacking != 3 || silent > 100 {
			t.Errorf("an adapter that lacks it got %d Sets, and a silent switch %d", lacking, silent)
		}

		s.Setup.SetCongestionAgent(s.Port("H-3").Node, sim.CongestionAgent{})
		time.Sleep(20 * time.Second)
		expectWarnings(t, m, append(final, "wrong cc_key")...)
		s.writeCongestion(7, "cc_key 0xabcdef")
		s.reload(m, nil)
		s.expectCongestion(7, "H-1", "H-2", "H-4", "leaf1")
		expectWarnings(t, m, final...)
		s.write("opensm.conf", "congestion_control FALSE")
		s.reload(m, nil)
		expectWarnings(t, m)
	})
}

func TestAFabricThatIgnoresCongestionControlIsRepairedAtOnce(t *testing.T) {
	inSite(t, "fattree2:24", sim.Options{ServiceTime: serviceTime}, func(t *testing.T, s *site) {
		for node := range s.Plan.Present() {
			s.Setup.SetCongestionAgent(node, sim.CongestionAgent{Conduct: sim.Ignores})
		}
		s.writeCongestion(7, "")
		began := time.Now()
		m := s.Up("H-0", s.files())
		if open := m.Status().SMPs.Open; open == 0 || open > 32 {
			t.Errorf("%d requests are open when the subnet is up", open)
		}
		s.Unlink(s.Port("spine0:2"))
		time.Sleep(100 * time.Millisecond)
		s.Check(m)
		if took := time.Since(began); took > 2*time.Second || m.Attachment.HeldBack() > 0 {
			t.Errorf("it took %v, and the kernel held %d requests back", took, m.Attachment.HeldBack())
		}
		time.Sleep(time.Minute)
		expectWarnings(t, m, "and 35 more:", "and 287 more:")
	})
}
