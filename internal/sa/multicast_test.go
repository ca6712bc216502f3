package sa_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
)

func TestSendOnlyMembersSendAndDoNotReceive(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		h := r.hosts
		mlid := r.join(h[5], ipGroup(1, iba.JoinSendOnlyFull)).MLID
		r.join(h[9], ipGroup(1, iba.JoinFull))
		r.join(h[17], ipGroup(1, iba.JoinNonMember))
		r.join(h[30], ipGroup(1, iba.JoinSendOnlyNonMember))
		settle()
		for _, from := range []*satest.Host{h[5], h[9], h[30]} {
			r.delivers(from, mlid, h[9], h[17])
		}
		r.checkForwarding(mlid)
	})
}

func TestMLIDsComeBack(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		h := r.hosts[7]
		mlid := r.join(h, ipGroup(1, iba.JoinFull|iba.JoinSendOnlyFull)).MLID
		r.join(h, ipGroup(1, iba.JoinFull))
		if got := r.leave(h, ipGroup(1, iba.JoinFull)).JoinState; got != iba.JoinSendOnlyFull || len(r.m.SA().Groups()) != 2 {
			t.Fatalf("after a partial leave the state is %v, and the groups are %v", got, r.m.SA().Groups())
		}
		r.leave(h, ipGroup(1, iba.JoinSendOnlyFull))
		if got := r.join(h, ipGroup(2, iba.JoinFull)).MLID; got != mlid {
			t.Fatalf("the next group has MLID %#x, and %#x was free", got, mlid)
		}
		r.join(r.hosts[20], ipGroup(2, iba.JoinNonMember))
		r.PowerOff(h.Ref().Node)
		settle()
		if groups := r.m.SA().Groups(); len(groups) != 1 || groups[0].MGID != satest.Broadcast {
			t.Fatalf("after its last full member has gone, the groups are %v", groups)
		}
		r.delivers(r.hosts[21], mlid)
	})
}

func TestRefusalsNameTheHostAndBothValuesOnce(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.Defects.Degrade(r.hosts[6].Ref(), iba.Width1x, iba.SDR)
		settle()
		r.join(r.hosts[1], plainGroup(1, iba.JoinFull))
		for _, c := range []struct {
			host int
			edit func(*iba.MCMemberRecord)
			want string
		}{
			{2, func(g *iba.MCMemberRecord) { g.MTU = iba.MTU4096 }, "H-2 port 1: it asks for an MTU of exactly 4096, and the group has 2048"},
			{3, func(g *iba.MCMemberRecord) { g.RateSelector = iba.GreaterThan }, "it asks for a rate of more than 10 Gb/s, and the group has 10 Gb/s"},
			{4, func(g *iba.MCMemberRecord) { g.PacketLifeTime = 18 }, "it asks for a packet lifetime of more than 18, and the group has 18"},
			{5, func(g *iba.MCMemberRecord) { g.QKey = 7 }, "it asks for Q_Key 0x7, and the group has 0xb1b"},
			{6, func(*iba.MCMemberRecord) {}, "the group has rate 10 Gb/s, and the link at H-6 port 1 carries 2.5 Gb/s"},
			{6, func(g *iba.MCMemberRecord) { g.MGID[15]++ }, "it asks for a rate of exactly 10 Gb/s, and the most that it can have is 2.5 Gb/s"},
			{7, func(g *iba.MCMemberRecord) { *g = ipGroup(9, 1); g.MTU = 1 }, "exactly 256, and the broadcast group has 2048"},
		} {
			group := plainGroup(1, iba.JoinFull)
			c.edit(&group)
			for range 3 {
				_, status := r.hosts[c.host].Member(iba.MethodSet, satest.JoinIPoIB|iba.MCMemberRecordPacketLifeTime|iba.MCMemberRecordPacketLifeTimeSelector, group)
				r.expect(c.want, status, iba.SARequestInvalid)
			}
			if n := strings.Count(r.m.Log(), c.want); n != 1 {
				t.Errorf("%q is logged %d times", c.want, n)
			}
		}
		if c := r.m.SA().Counters(); c.Groups != 2 || c.Members != 1 {
			t.Errorf("refused joins left something behind: %+v", c)
		}
		r.join(r.hosts[2], plainGroup(1, iba.JoinFull))
		if got := r.m.SA().Refusals(); len(got) != 6 || got[0].Count != 3 {
			t.Errorf("the refusals that still stand are %v", got)
		}
	})
}

func TestAJoinIsCheckedAgainstItsWayToTheTree(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		leaf := r.Plan.Port(r.hosts[12].Ref()).Peer.Node
		for num, p := range r.Plan.Nodes[leaf].Ports {
			if r.Plan.Nodes[p.Peer.Node].IsSwitch() {
				r.Defects.Degrade(fabric.PortRef{Node: leaf, Num: uint8(num)}, iba.Width1x, iba.SDR)
				settle()
			}
		}
		_, status := r.hosts[12].JoinBroadcast()
		r.expect("a join from behind slow links", status, iba.SARequestInvalid)
		created, _ := r.hosts[12].Member(iba.MethodSet, satest.JoinRDMACM, plainGroup(1, iba.JoinFull))
		if created.Rate.Mbps() != 2500 {
			t.Errorf("a group created behind slow links has rate %v", created.Rate)
		}
	})
}

func TestTheSAChoosesWhatIsLeftOpen(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		asked := iba.MCMemberRecord{QKey: 5, PKey: 0xffff, Scope: 5, JoinState: iba.JoinFull}
		first, _ := r.hosts[1].Member(iba.MethodSet, satest.JoinRDMACM|iba.MCMemberRecordScope, asked)
		second, _ := r.hosts[1].Member(iba.MethodSet, satest.JoinRDMACM, asked)
		got := fmt.Sprint(first.MGID, first.MTU, first.Rate, first.PacketLifeTime, first.HopLimit, second.MGID, second.HopLimit)
		if want := "ff15:a01b:fe80::c001 4096 100 Gb/s 18 255 ff12:a01b:fe80::c002 0"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		// IPoIB could not join an IP group that had other values than its broadcast group.
		if ip, _ := r.hosts[1].Member(iba.MethodSet, satest.JoinRDMACM, ipGroup(1, iba.JoinFull)); ip.MTU != iba.MTU2048 || ip.Rate != 3 {
			t.Errorf("an IP group has MTU %v and rate %v", ip.MTU, ip.Rate)
		}
	})
}

func TestThePoolEndsAtTheSmallestSwitch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRigWith(t, "fattree2:8", func(f *fabric.Fabric) {
			for sw := range f.Switches() {
				f.Edit(sw).Switch.MulticastFDBCap = 41 + 100*uint16(sw%3)
			}
		}).start()
		created := 0
		for _, h := range r.hosts[:8] {
			own := 0
			for status := iba.Status(0); status == 0; own++ {
				_, status = h.Member(iba.MethodSet, satest.JoinIPoIB, ipGroup(created+own+1, iba.JoinFull))
				if status != 0 {
					r.expect("one group too many", status, iba.SANoResources)
				}
			}
			created += own - 1
			if own-1 > 41/4 {
				t.Fatalf("one port created %d groups", own-1)
			}
		}
		if created != 41-1 {
			t.Errorf("%d groups were created beside the broadcast group, and the smallest switch holds 41", created)
		}
		settle()
		r.Check(r.m)
	})
}

func TestSolicitedNodeGroupsShareAnMLID(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		solicited := func(n byte) iba.MCMemberRecord {
			g := ipGroup(0, iba.JoinFull)
			g.MGID = iba.GID{0xff, 0x12, 0x60, 0x1b, 0xff, 0xff, 11: 0x01, 0xff, 0, 0, n}
			return g
		}
		a, b := r.hosts[3], r.hosts[19]
		mlid := r.join(a, solicited(1)).MLID
		r.join(b, solicited(1))
		if got := r.join(b, solicited(2)).MLID; got != mlid {
			t.Fatalf("the groups have MLIDs %#x and %#x", mlid, got)
		}
		r.leave(b, solicited(1))
		settle()
		r.delivers(a, mlid, b)
	}, func(s *config.Settings) { s.ConsolidateIPv6SNM = true })
}

func TestMulticastOptions(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		_, status := r.hosts[1].Member(iba.MethodSet, satest.JoinIPoIB, plainGroup(1, iba.JoinFull))
		r.expect("a join with multicast off", status, iba.SARequestInvalid)
		if len(r.m.SA().Groups()) > 0 {
			t.Error("there are groups with multicast off")
		}
	}, func(s *config.Settings) { s.DisableMulticast = true })
	run(t, func(t *testing.T, r *rig) {
		odd := ipGroup(1, iba.JoinFull)
		odd.QKey = 7
		mlid := r.join(r.hosts[1], odd).MLID
		r.join(r.hosts[30], ipGroup(1, iba.JoinFull))
		time.Sleep(time.Minute)
		r.delivers(r.hosts[1], mlid, r.hosts[30])
		r.checkForwarding(mlid)
	}, func(s *config.Settings) { s.ValidateIPoIBGroups, s.ValidateJoins, s.UseMFTTop = false, false, false })
}

func TestTreesGrowByABranchAndSpreadOverSpines(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		spines := map[fabric.NodeIndex]bool{}
		leaf := r.Plan.Port(r.hosts[0].Ref()).Peer.Node
		for n := range 4 {
			mlid := r.join(r.hosts[0], ipGroup(n+1, iba.JoinFull)).MLID
			r.join(r.hosts[8], ipGroup(n+1, iba.JoinFull))
			settle()
			exits := r.MulticastExits(leaf, mlid)
			spines[r.Plan.Nodes[leaf].Ports[exits[len(exits)-1]].Peer.Node] = true
		}
		if len(spines) != 4 {
			t.Errorf("four groups use %d of four spines", len(spines))
		}
		sets := r.countSets(iba.AttrMFT)
		for _, c := range []struct{ host, writes int }{{9, 1}, {16, 2}, {16, 0}} {
			*sets = 0
			r.join(r.hosts[c.host], ipGroup(1, iba.JoinFull))
			settle()
			if *sets != c.writes {
				t.Errorf("the join of host %d took %d writes, want %d", c.host, *sets, c.writes)
			}
		}
	})
}

func TestGroupsSurviveRandomFaults(t *testing.T) {
	for seed, shape := range []string{"fattree3:4", "random:12,4,2", "torus:3,3,2,1", "fattree2:36,3"} {
		t.Run(shape, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, random := newRig(t, shape).start(), rand.New(rand.NewPCG(uint64(seed), 1))
				var trunks []fabric.PortRef
				for sw, n := range r.Plan.Switches() {
					for num, p := range n.Ports {
						if r.Plan.Nodes[p.Peer.Node].IsSwitch() {
							trunks = append(trunks, fabric.PortRef{Node: sw, Num: uint8(num)})
						}
					}
				}
				for range 25 {
					for range 30 {
						method := []iba.Method{iba.MethodSet, iba.MethodDelete}[random.IntN(2)]
						r.hosts[random.IntN(len(r.hosts))].Member(method, satest.JoinIPoIB, ipGroup(1+random.IntN(40), iba.JoinFull))
					}
					trunk := trunks[random.IntN(len(trunks))]
					if random.IntN(4) == 0 {
						r.Reboot(trunk.Node)
					} else {
						r.Unlink(trunk)
					}
					time.Sleep(30 * time.Second)
					r.checkGroups()
					r.Relink(trunk)
					time.Sleep(30 * time.Second)
				}
			})
		})
	}
}

// checkGroups checks the forwarding of every group that the SA has.
func (r *rig) checkGroups() {
	r.t.Helper()
	byGUID := map[iba.GUID]*satest.Host{}
	for _, h := range r.hosts {
		byGUID[h.GUID()] = h
	}
	var mlids []iba.LID
	for _, g := range r.m.SA().Groups() {
		var members []*satest.Host
		for _, m := range g.Members {
			members = append(members, byGUID[m.GUID])
		}
		mlids = append(mlids, g.MLID)
		if len(members) > 0 {
			r.delivers(members[len(members)/2], g.MLID, members...)
		}
	}
	r.checkForwarding(mlids...)
}

func TestALiveFabricKeepsItsForwardingUntilHostsRejoin(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		a, b, c := r.hosts[2], r.hosts[13], r.hosts[27]
		var mlid iba.LID
		for _, h := range []*satest.Host{a, b, c} {
			h.JoinBroadcast()
			mlid = r.join(h, ipGroup(1, iba.JoinFull)).MLID
		}
		settle()
		r.m.Kill()
		sets := r.countSets(iba.AttrMFT)
		r.start()
		time.Sleep(time.Minute)
		if *sets > 0 {
			t.Errorf("taking over wrote %d multicast blocks", *sets)
		}
		a.JoinBroadcast()
		settle()
		r.delivers(b, mlid, a, c)
		time.Sleep(time.Minute)
		r.delivers(b, mlid, c)
		r.delivers(b, iba.MinMulticastLID, a, c)
		r.checkForwarding(iba.MinMulticastLID, mlid)
	})
}
