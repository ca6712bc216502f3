package sm_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

func priority(p uint8) func(*sm.Config) { return func(c *sm.Config) { c.Settings.Priority = p } }

// warmStandby starts a manager and waits until it holds the master's state.
func warmStandby(s *smtest.Subnet, master *smtest.Manager, host string, configure ...func(*sm.Config)) *smtest.Manager {
	m := s.Start(host, configure...)
	m.Await("a warm standby", func() bool {
		return slices.Contains(master.Standbys(), subnet.Standby{GUID: m.Status().GUID, Current: true})
	})
	return m
}

// client opens a host's port for requests of one class.
func client(t *testing.T, s *smtest.Subnet, host string, class iba.Class, version uint8) (*mad.Client, *sim.Attachment) {
	port, err := s.AttachAt(s.Port(host), sim.AttachOptions{Agents: []mad.Agent{{Class: class, Version: version}}})
	if err != nil {
		t.Fatal(err)
	}
	mux := mad.NewMux(port)
	c := mad.NewClient(mux, mad.ClientOptions{Timeout: 300 * time.Millisecond, Tries: 11}, class)
	go mux.Run(t.Context())
	return c, port
}

// join makes a host a member of a numbered group, and returns its MLID.
func join(t *testing.T, s *smtest.Subnet, host string, group byte) iba.LID {
	t.Helper()
	c, port := client(t, s, host, iba.ClassSA, iba.SAVersion)
	defer port.Close()
	record := iba.MCMemberRecord{
		MGID: iba.GID{0xff, 0x12, 0x99, 15: group}, PortGID: iba.MakeGID(iba.DefaultSubnetPrefix, port.GUID()), QKey: 1, PKey: 0xffff, JoinState: 1,
	}
	h := iba.SAHeader{ComponentMask: 0x130c7, Header: iba.Header{
		BaseVersion: 1, Class: iba.ClassSA, ClassVersion: iba.SAVersion, Method: iba.MethodSet, Attribute: iba.AttrMCMemberRecord,
	}}
	to := mad.Address{LID: s.PortStatus(port.Ref()).Info.MasterSMLID, QP: 1}
	reply, err := c.Call(t.Context(), mad.Request{To: to, MAD: record.Append(h.Append(nil))})
	if err != nil || h.Decode(reply) != nil || h.Status != 0 || record.Decode(reply[iba.SAHeaderSize:]) != nil {
		t.Fatalf("%s cannot join: %v, %v", host, err, h.Status)
	}
	return record.MLID
}

func lids(s *smtest.Subnet) map[iba.GUID]iba.LID {
	f, _ := s.ReadBack()
	all := map[iba.GUID]iba.LID{}
	for _, p := range f.EndPorts() {
		all[p.GUID] = p.Info.LID
	}
	return all
}

func TestFailoverMovesAndLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		fail       func(*smtest.Subnet, *smtest.Manager)
		within     time.Duration
		reregister bool
	}{
		"clean stop":     {func(_ *smtest.Subnet, m *smtest.Manager) { _ = m.Stop() }, 100 * time.Millisecond, false},
		"lower priority": {func(_ *smtest.Subnet, m *smtest.Manager) { m.SetPriority(0) }, 300 * time.Millisecond, false},
		"killed":         {func(_ *smtest.Subnet, m *smtest.Manager) { m.Attachment.Close() }, 500 * time.Millisecond, true},
		"frozen":         {func(_ *smtest.Subnet, m *smtest.Manager) { m.Attachment.Stall(true) }, 12 * time.Second, true},
		"power loss":     {func(s *smtest.Subnet, _ *smtest.Manager) { s.PowerOff(s.Port("H-0").Node) }, 2 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := smtest.New(t, "fattree3:6", sim.Options{})
				master := s.Up("H-0", priority(9))
				s.PowerOff(s.Port("H-30").Node) // its LID stays reserved
				early := join(t, s, "H-7", 1)
				standby := warmStandby(s, master, "H-40", priority(3))
				join(t, s, "H-21", 1)
				late := join(t, s, "H-21", 2)
				join(t, s, "H-50", 2)
				guid := s.Plan.Port(s.Port("H-7:1")).GUID
				if err := master.Grant(t.Context(), partition.Grant{PKey: 0x42, Terms: partition.Terms{Full: true}}, []iba.GUID{guid}); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Second)
				before, registered, written := lids(s), s.PortStatus(s.Port("H-7:1")).Reregistrations, sets(s)

				began := time.Now()
				c.fail(s, master)
				standby.Await("the takeover", func() bool { return standby.Status().Up })
				if took := time.Since(began); took > c.within {
					t.Errorf("it took %v, want at most %v", took, c.within)
				}
				time.Sleep(time.Minute)
				s.OnSet(nil)
				s.Check(standby)
				if i := slices.IndexFunc(*written, func(set sim.Set) bool { return set.Attribute == iba.AttrLFT }); i >= 0 {
					t.Errorf("a route was written: %+v", (*written)[i])
				}
				after := lids(s)
				maps.DeleteFunc(before, func(guid iba.GUID, _ iba.LID) bool { return after[guid] == 0 })
				if !maps.Equal(before, after) {
					t.Error("LIDs changed")
				}
				for mlid, other := range map[iba.LID]string{early: "H-7:1", late: "H-50:1"} {
					if got := s.Inject(sim.Datagram{From: s.Port("H-21:1"), DLID: mlid}).Receivers; len(got) != 1 || got[0] != s.Port(other) {
						t.Errorf("group %#x reaches %v, want %s", mlid, got, other)
					}
				}
				status := s.PortStatus(s.Port("H-7:1"))
				if asked := status.Reregistrations > registered; asked != c.reregister || !slices.Contains(status.PKeys, 0x8042) {
					t.Errorf("asked to register again: %v; P_Keys %v", asked, status.PKeys[:3])
				}
				reserved := master.Snapshot().Fabric.Port(master.Snapshot().Fabric.ByPortGUID(s.Plan.Port(s.Port("H-31:1")).GUID)).LID - 1
				s.PowerOn(s.Port("H-30").Node)
				time.Sleep(time.Second)
				if s.PortStatus(s.Port("H-30:1")).Info.LID != reserved {
					t.Errorf("the absent host came back with LID %d, not %d", s.PortStatus(s.Port("H-30:1")).Info.LID, reserved)
				}
			})
		})
	}
}

func expectOneMaster(t *testing.T, s *smtest.Subnet, master *smtest.Manager, standbys ...*smtest.Manager) {
	t.Helper()
	for _, m := range standbys {
		if state := m.Status().State; state != iba.SMStandby {
			t.Fatalf("%v is %v", m.Status().GUID, state)
		}
	}
	if status := master.Status(); !status.Up || len(status.Alarms) > 0 {
		t.Fatalf("the master's status is %+v", status)
	}
	s.Check(master)
}

func TestHostThatTheOldMasterLeftOutRegistersAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{})
		master := s.Up("H-0", priority(9))
		standby := warmStandby(s, master, "H-7")
		s.Defects.SetTamper(s.Port("H-3").Node, func(_ iba.Header, reply []byte) bool { reply[iba.SMPDataOffset+2] = 9; return true })
		master.Resweep(true)
		master.Await("the finding", func() bool { return len(master.Snapshot().Findings) > 0 })
		s.Defects.SetTamper(s.Port("H-3").Node, nil)
		before := s.PortStatus(s.Port("H-3:1")).Reregistrations
		if err := master.Stop(); err != nil {
			t.Fatal(err)
		}
		standby.Await("the takeover", func() bool { return standby.Status().Up })
		if s.PortStatus(s.Port("H-3:1")).Reregistrations == before {
			t.Error("the host was not asked")
		}
	})
}

func TestThreeManagersStartingTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree3:4", sim.Options{Loss: 0.05, Delay: time.Millisecond})
		low, high, equal := s.Start("H-0", priority(1)), s.Start("H-5", priority(7)), s.Start("H-15", priority(7))
		time.Sleep(time.Minute)
		expectOneMaster(t, s, high, low, equal)
	})
}

func TestStalledMasterComesBack(t *testing.T) {
	for _, other := range []uint8{1, 9} {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree3:4", sim.Options{})
			first := s.Up("H-0", priority(5))
			second := warmStandby(s, first, "H-9", priority(1))
			first.Attachment.Stall(true)
			time.Sleep(30 * time.Second)
			second.SetPriority(other)
			s.Unlink(s.Port("leaf1-0:3"))
			time.Sleep(time.Second)
			first.Attachment.Stall(false)
			time.Sleep(30 * time.Second)
			if other > 5 {
				first, second = second, first
			}
			expectOneMaster(t, s, first, second)
		})
	}
}

func TestTwoFabricsCabledTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "mesh:2,1,1,4", sim.Options{})
		trunk := s.Port("t0-0-0:5")
		s.Unlink(trunk)
		winner, loser := s.Up("H-0", priority(9)), s.Up("H-4", priority(1))
		mlid := join(t, s, "H-1", 1)
		join(t, s, "H-2", 1)
		join(t, s, "H-5", 2)
		guid := s.Plan.Port(s.Port("H-6:1")).GUID
		if winner.Grant(t.Context(), partition.Grant{PKey: 7, Terms: partition.Terms{Full: true}}, []iba.GUID{guid}) != nil || loser.Grant(t.Context(), partition.Grant{PKey: 7}, []iba.GUID{guid}) != nil {
			t.Fatal("a grant failed")
		}
		if err := loser.Grant(t.Context(), partition.Grant{PKey: 8, Terms: partition.Terms{Full: true}}, []iba.GUID{guid}); err != nil { // unknown to the winner
			t.Fatal(err)
		}
		ours, theirs := s.PortStatus(s.Port("H-1:1")), s.PortStatus(s.Port("H-5:1"))
		s.Relink(trunk)
		time.Sleep(30 * time.Second)
		expectOneMaster(t, s, winner, loser)
		if now := s.PortStatus(s.Port("H-1:1")); now.Info.LID != ours.Info.LID || now.Reregistrations != ours.Reregistrations {
			t.Errorf("the winner's host was disturbed: %+v", now)
		}
		if s.PortStatus(s.Port("H-5:1")).Reregistrations == theirs.Reregistrations {
			t.Error("the loser's host was not asked to register again")
		}
		if got := s.Inject(sim.Datagram{From: s.Port("H-1:1"), DLID: mlid}).Receivers; len(got) != 1 || got[0] != s.Port("H-2:1") {
			t.Errorf("the winner's group reaches %v", got)
		}
		if keys := s.PortStatus(s.Port("H-6:1")).PKeys; !slices.Contains(keys, 7) || !slices.Contains(keys, 0x8008) || slices.Contains(keys, 0x8007) || !strings.Contains(winner.Log()+loser.Log(), "change_conflict") {
			t.Errorf("after conflicting grants the host holds %v", keys[:3])
		}
	})
}

func TestARevocationIsNeverUndone(t *testing.T) {
	for _, story := range []string{"the standby missed it", "the higher master missed it"} {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:4", sim.Options{})
			first := s.Up("H-0", priority(9))
			second := warmStandby(s, first, "H-7")
			host := []iba.GUID{s.Plan.Port(s.Port("H-3:1")).GUID}
			if err := first.Grant(t.Context(), partition.Grant{PKey: 7, Terms: partition.Terms{Full: true}}, host); err != nil {
				t.Fatal(err)
			}
			away, revoker := second, first
			if story == "the higher master missed it" {
				away, revoker = first, second
			}
			s.Unlink(away.Attachment.Ref())
			time.Sleep(20 * time.Second)
			if err := revoker.Revoke(t.Context(), 7, host); err != nil {
				t.Fatal(err)
			}
			s.OnSet(func(sim.Set) {
				if slices.Contains(s.PortStatus(s.Port("H-3:1")).PKeys, 0x8007) {
					t.Errorf("%s, and the host is a member again", story)
					s.OnSet(nil)
				}
			})
			if revoker == first {
				first.Kill()
			}
			s.Relink(away.Attachment.Ref())
			time.Sleep(time.Minute)
			s.OnSet(nil)
			s.Check(away)
			if !away.Status().Up || (away.Status().Alarms["partitions_withheld"] != "") != (revoker == first) {
				t.Errorf("%s: the status is %+v", story, away.Status())
			}
			if err := away.Grant(t.Context(), partition.Grant{PKey: 7, Terms: partition.Terms{Full: true}}, host); err != nil || !slices.Contains(s.PortStatus(s.Port("H-3:1")).PKeys, 0x8007) {
				t.Errorf("%s, and granting it again has no effect: %v", story, err)
			}
		})
	}
}

var lossyTime = flag.Duration("lossy", 10*time.Minute, "how long a standby watches a master under 5% loss")

func TestLossCausesNoTakeover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{Seed: 3})
		master := s.Up("H-0", priority(9))
		standby := warmStandby(s, master, "H-7")
		s.Defects.SetUnreliability(0.05, 0, 0)
		time.Sleep(*lossyTime)
		if log := standby.Log(); strings.Count(log, "Entering") != 2 || strings.Count(master.Log(), "Entering") != 2 {
			t.Errorf("a manager changed its state")
		}
	})
}

func TestUntrustedManagersHaveNoSay(t *testing.T) {
	for name, distrust := range map[string]func(*sm.Config){
		"sm_key":           func(c *sm.Config) { c.Settings.SMKey = 0x5ec },
		"allowed_sm_guids": func(c *sm.Config) { c.Settings.AllowedSMGUIDs = []iba.GUID{0} },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:4", sim.Options{})
			master := s.Up("H-0", distrust)
			other := s.Start("H-7", priority(15), func(c *sm.Config) { c.Settings.SMKey = 0 })
			time.Sleep(time.Minute)
			if status := master.Status(); !status.Up || !strings.Contains(status.Alarms[fmt.Sprint("manager:", other.Status().GUID)], name) {
				t.Errorf("with %s the status is %+v", name, status)
			}
		})
	}
}

func TestDifferentPolicyIsAnAlarmBeforeItMatters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{})
		master := s.Up("H-0", priority(9))
		standby := warmStandby(s, master, "H-7", func(c *sm.Config) { c.Settings.LMC = 1 })
		time.Sleep(time.Second)
		for _, m := range []*smtest.Manager{master, standby} {
			if alarms := fmt.Sprint(m.Status().Alarms); !strings.Contains(alarms, "configured differently (lmc)") {
				t.Errorf("alarms: %s", alarms)
			}
		}
	})
}

func TestUnwritableStateFolderIsAnAlarm(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "cache")
	if err := os.WriteFile(blocked, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree:8", sim.Options{})
		m := s.Up("", func(c *sm.Config) { c.Settings.CacheDir = blocked })
		time.Sleep(time.Minute)
		s.Check(m)
		if m.Status().Alarms["state_file:guid2lid"] == "" || strings.Count(m.Log(), "cannot save") != 3 {
			t.Errorf("alarms: %v", m.Status().Alarms)
		}
		if err := os.Remove(blocked); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		if _, err := os.Stat(filepath.Join(blocked, "guid2lid")); err != nil || m.Status().Alarms["state_file:guid2lid"] != "" {
			t.Errorf("once the folder can be written: %v, %v", err, m.Status().Alarms)
		}
	})
}
