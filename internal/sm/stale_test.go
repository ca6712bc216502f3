package sm_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// These tests are about what a manager believes, and the fabric no longer holds.

func inSmallTree(t *testing.T, opts sim.Options, test func(*testing.T, *smtest.Subnet)) {
	synctest.Test(t, func(t *testing.T) { test(t, smtest.New(t, "fattree2:4", opts)) })
}

func swapCables(t *testing.T, s *smtest.Subnet, a, b fabric.PortRef) {
	s.Unlink(a)
	s.Unlink(b)
	if s.Link(a, s.Plan.Port(b).Peer) != nil || s.Link(b, s.Plan.Port(a).Peer) != nil {
		t.Fatal("cannot swap the cables")
	}
}

func TestManagerThatStartsDuringBringUpIsMet(t *testing.T) {
	inSmallTree(t, sim.Options{}, func(t *testing.T, s *smtest.Subnet) {
		late, err := s.AttachAt(s.Port("H-7:1"), sim.AttachOptions{})
		if err != nil {
			t.Fatal(err)
		}
		s.OnSet(func(sim.Set) { late.SetIsSM(true) })
		master := s.Up("H-0")
		s.OnSet(nil)
		s.Defects.LoseTraps(late.Ref().Node, true)
		late.Close()
		standby := s.Start("H-7")
		time.Sleep(5 * time.Second)
		if !slices.Contains(master.Standbys(), subnet.Standby{GUID: standby.Status().GUID, Current: true}) {
			t.Errorf("the standbys are %v", master.Standbys())
		}
	})
}

func TestMovingTheManagersCableMovesNoLID(t *testing.T) {
	inSmallTree(t, sim.Options{}, func(t *testing.T, s *smtest.Subnet) {
		m := s.Up("H-0")
		swapCables(t, s, s.Port("H-0:1"), s.Port("H-7:1"))
		before := lids(s)
		s.OnSet(func(set sim.Set) {
			if status := s.PortStatus(set.Port); status.Info.LID != before[status.Node.PortGUID] {
				t.Errorf("%s was given LID %d", s.Plan.PortName(set.Port), status.Info.LID)
			}
		})
		m.Resweep(false)
		time.Sleep(time.Minute)
		s.Check(m)
	})
}

func TestAuditRestoresAMulticastEntry(t *testing.T) {
	inSmallTree(t, sim.Options{}, func(t *testing.T, s *smtest.Subnet) {
		s.Up("H-0")
		mlid, leaf := join(t, s, "H-1", 1), s.Port("leaf0").Node
		join(t, s, "H-7", 1)
		time.Sleep(time.Second)
		want := s.MulticastExits(leaf, mlid)
		s.Setup.SetMulticastExits(leaf, mlid)
		time.Sleep(30 * time.Second)
		if got := s.MulticastExits(leaf, mlid); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("the exits are %v, want %v", got, want)
		}
	})
}

func TestNewHostInheritsNoGroupFromItsCable(t *testing.T) {
	inSmallTree(t, sim.Options{}, func(t *testing.T, s *smtest.Subnet) {
		m := s.Up("H-0")
		mlid := join(t, s, "H-1", 1)
		join(t, s, "H-7", 1)
		time.Sleep(time.Second)
		m.Kill()
		swapCables(t, s, s.Port("H-7:1"), s.Port("H-4:1"))
		s.Up("H-0")
		if got := s.Inject(sim.Datagram{From: s.Port("H-1:1"), DLID: mlid}).Receivers; len(got) > 0 {
			t.Errorf("%s gets the group", s.Plan.PortName(got[0]))
		}
	})
}

func TestReturningLinkClosesNoForwardingLoop(t *testing.T) {
	inSmallTree(t, sim.Options{}, func(t *testing.T, s *smtest.Subnet) {
		s.Up("H-0").Kill()
		leaf, lid := s.Port("leaf3").Node, s.PortStatus(s.Port("H-2:1")).Info.LID
		up := fabric.PortRef{Node: leaf, Num: s.Exit(leaf, lid)}
		down := s.Plan.Port(up).Peer
		s.Unlink(up)
		s.Setup.SetExit(down.Node, lid, down.Num)
		s.Relink(up)
		s.OnSet(func(sim.Set) {
			active := s.PortStatus(up).Info.PortState == iba.PortActive && s.PortStatus(down).Info.PortState == iba.PortActive
			if active && s.Exit(up.Node, lid) == up.Num && s.Exit(down.Node, lid) == down.Num {
				t.Error("the link carries a loop")
			}
		})
		s.Check(s.Up("H-0"))
	})
}

func TestJoinWhileOwnPortIsSilentKeepsThePaths(t *testing.T) {
	inSmallTree(t, sim.Options{}, func(t *testing.T, s *smtest.Subnet) {
		m, own := s.Up("H-0"), s.Port("H-0:1")
		s.Defects.SetLossRate(own, 1, iba.AttrNodeInfo)
		m.Resweep(true)
		m.Await("the alarm", func() bool { return m.Status().Alarms["local_port"] != "" })
		join(t, s, "H-1", 1)
		time.Sleep(5 * time.Second)
		s.Defects.SetLossRate(own, 0, 0)
		s.Reboot(s.Port("H-7").Node)
		time.Sleep(5 * time.Second)
		s.Check(m)
	})
}

func TestSwitchThatCouldNotBeReadIsTriedAgain(t *testing.T) {
	inSmallTree(t, sim.Options{}, func(t *testing.T, s *smtest.Subnet) {
		m, leaf := s.Up("H-0"), s.Port("leaf0").Node
		s.Defects.SetTamper(leaf, func(request iba.Header, _ []byte) bool { return request.Attribute != iba.AttrPortInfo })
		s.Defects.RaiseTrap(fabric.PortRef{Node: leaf}, iba.TrapLinkState)
		time.Sleep(time.Minute)
		s.Defects.SetTamper(leaf, nil)
		time.Sleep(time.Minute)
		expectSameCables(t, s, m)
	})
}

func TestKeysAreFoundAfterTheManagersCableHasMoved(t *testing.T) {
	inSmallTree(t, sim.Options{}, func(t *testing.T, s *smtest.Subnet) {
		s.Excused = []sim.Rule{sim.RuleMKey}
		m := s.Up("H-0", func(c *sm.Config) {
			c.Settings.MKey, c.Settings.MKeyPerPort, c.Settings.MKeyProtectionLevel = 0x1234, true, 2
		})
		swapCables(t, s, s.Port("H-0:1"), s.Port("H-7:1"))
		time.Sleep(2 * time.Minute)
		expectSameCables(t, s, m)
	})
}
