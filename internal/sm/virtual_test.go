package sm_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

func (c *cloud) virtualize(habits sim.VirtualHabits) {
	for _, host := range c.hosts {
		c.HostPort(host).Virtualize(habits)
	}
}

func (c *cloud) function(host int, index uint16) sim.VirtualStatus {
	all := c.HostPort(c.hosts[host]).Functions()
	return all[slices.IndexFunc(all, func(v sim.VirtualStatus) bool { return v.Index == index })]
}

func (c *cloud) startPod(host int, index uint16, guid iba.GUID, needsLID bool) sim.VirtualStatus {
	if err := c.HostPort(c.hosts[host]).Start(index, guid, needsLID); err != nil {
		c.t.Fatal(err)
	}
	time.Sleep(100 * time.Millisecond)
	return c.function(host, index)
}

// reaches reports whether a packet in the tenant's partition gets from a host's first function to another's.
func (c *cloud) reaches(from, to int) bool {
	target := c.function(to, 1)
	journey := c.Inject(sim.Datagram{From: c.hosts[from], VPort: 1, DLID: target.LID, DGUID: target.Info.PortGUID, PKey: green})
	return slices.Equal(journey.Guests, []iba.GUID{target.Info.PortGUID})
}

func TestPodsTalkInTheirPartition(t *testing.T) {
	for name, habits := range map[string]sim.VirtualHabits{"straight to Active": {}, "through Armed": {NeedsArmed: true}} {
		t.Run(name, func(t *testing.T) {
			inCloud(t, func(t *testing.T, c *cloud) {
				c.virtualize(habits)
				m := c.up(0)
				c.grant(m, partition.Terms{IPoIB: true}, pod, pod+1)
				own, shared := c.startPod(4, 1, pod, true), c.startPod(5, 1, pod+1, false)
				if !c.reaches(4, 5) || !c.reaches(5, 4) || slices.Contains(c.table(c.hosts[4]), green) {
					t.Fatalf("the pods are %+v and %+v, and their host holds %v", own, shared, c.table(c.hosts[4]))
				}
				if f := m.Snapshot().Fabric; f.Virtual(f.ByGUID(pod+1)).Info.State != iba.PortActive {
					t.Error("readers are not shown that a pod is Active")
				}
				a := satest.AttachVirtual(t, c.Network, fabric.Endpoint{PortRef: c.hosts[4], VPort: 1}, pod)
				b := satest.AttachVirtual(t, c.Network, fabric.Endpoint{PortRef: c.hosts[5], VPort: 1}, pod+1)
				path := iba.PathRecord{SGID: b.GID(), DGID: a.GID(), NumbPath: 1, PKey: green}
				ask := satest.Request{Method: iba.MethodGet, Attribute: iba.AttrPathRecord, Mask: satest.PathIPoIB, Record: path.Append(nil)}
				if got := satest.Decode[iba.PathRecord](b.Ask(ask)); len(got) != 1 || got[0].DLID != own.LID || got[0].SLID != shared.LID || got[0].HopLimit != 2 {
					t.Errorf("the paths are %+v", got)
				}
				if reply := c.client(5).Ask(ask); reply.Status != iba.SANoRecords {
					t.Errorf("a pod's host is told of the other pod: status %#x", reply.Status)
				}

				group := iba.MCMemberRecord{MGID: satest.Broadcast, PKey: green, JoinState: iba.JoinFull}
				group.MGID[4], group.MGID[5] = 0x80, 0x30
				for _, h := range []*satest.Host{a, b} {
					group.PortGID = h.GID()
					joined, status := h.Member(iba.MethodSet, satest.JoinBroadcast, group)
					group.MLID = joined.MLID
					if status != 0 {
						t.Fatalf("a join has status %#x", status)
					}
				}
				time.Sleep(time.Second)
				multicast := sim.Datagram{From: c.hosts[5], VPort: 1, DLID: group.MLID, PKey: green}
				if got := c.Inject(multicast).Guests; !slices.Equal(got, []iba.GUID{pod}) {
					t.Errorf("multicast reaches %v", got)
				}

				c.revoke(m, pod)
				if c.reaches(5, 4) || slices.Contains(c.function(4, 1).PKeys, green) {
					t.Error("a pod stays in the partition after its removal")
				}
				_ = c.HostPort(c.hosts[4]).Stop(1)
				time.Sleep(time.Second)
				if exit := c.Exit(c.Plan.Port(c.hosts[5]).Peer.Node, own.LID); exit != fabric.NoRoute || len(c.Inject(multicast).Hops) > 1 {
					t.Errorf("a pod that has ended keeps its route by port %d, or its multicast", exit)
				}
				c.Check(m)
			})
		})
	}
}

func TestVirtualPortsOutlastTheirManager(t *testing.T) {
	for name, next := range map[string]func(*cloud, *smtest.Manager){
		"a reload":  func(_ *cloud, m *smtest.Manager) { m.Resweep(true) },
		"a restart": func(c *cloud, m *smtest.Manager) { m.Kill(); c.start(0) },
		"a failover": func(c *cloud, m *smtest.Manager) {
			c.start(7)
			time.Sleep(5 * time.Second)
			m.Kill()
		},
		"a manager with no state and no option": func(c *cloud, m *smtest.Manager) {
			m.Kill()
			c.write("opensm.conf", "")
			c.start(7)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCloud(t, func(t *testing.T, c *cloud) {
				c.virtualize(sim.VirtualHabits{})
				c.PowerOff(c.hosts[6].Node)
				m := c.up(0)
				c.grant(m, partition.Terms{}, pod, pod+1)
				before := c.startPod(4, 1, pod, true)
				c.startPod(5, 1, pod+1, true)
				c.OnSet(func(set sim.Set) {
					if !c.reaches(4, 5) || !c.reaches(5, 4) {
						t.Errorf("the pods are cut off after %s at %v", set.Attribute.SMName(), set.Port)
					}
				})
				next(c, m)
				time.Sleep(time.Minute)
				c.PowerOn(c.hosts[6].Node)
				time.Sleep(time.Minute)
				after := c.function(4, 1)
				if after.LID != before.LID || c.PortStatus(c.hosts[6]).Info.LID == before.LID || (after.Reregistrations > before.Reregistrations) == (name == "a reload") {
					t.Errorf("the pod was %+v, and is %+v", before, after)
				}
				c.OnSet(nil)
				far := c.startPod(1, 1, pod+2, false)
				for _, uplink := range []string{"leaf2:3", "leaf2:4"} {
					c.Unlink(c.Port(uplink))
					time.Sleep(time.Second)
					// It is in no partition with the pod, so the pod's own switch port is as far as it gets.
					if way := c.Inject(sim.Datagram{From: c.hosts[1], VPort: far.Index, DLID: after.LID}); !slices.Equal(way.Drops, []sim.Drop{{At: c.Plan.Port(c.hosts[4]).Peer, Cause: sim.BadPartition}}) {
						t.Errorf("without %s, the way to the pod is %v", uplink, way)
					}
					c.Relink(c.Port(uplink))
					time.Sleep(time.Second)
				}
			})
		})
	}
}

func TestAPodMovesAndIsNeverInTwoPlaces(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		c.virtualize(sim.VirtualHabits{})
		m := c.up(0)
		c.grant(m, partition.Terms{}, pod)
		c.always(func(hosts []int) bool { return len(hosts) < 2 && !slices.Contains(hosts, 3) })
		c.startPod(3, 1, pod, false)
		c.expectFinding(m, fabric.UntrustedGuest, 3)
		c.startPod(4, 1, pod, true)
		if second := c.startPod(5, 1, pod, true); second.Info.State != iba.PortInit || len(second.PKeys) > 0 {
			t.Errorf("a second claim gets %+v", second)
		}
		c.expectFinding(m, fabric.SecondClaim, 5)
		c.expectGreen("with two claims", 4)
		_ = c.HostPort(c.hosts[4]).Stop(1)
		time.Sleep(time.Second)
		c.expectGreen("once the first has ended", 5)

		c.Defects.LoseTraps(c.hosts[5].Node, true)
		_ = c.HostPort(c.hosts[5]).Stop(1)
		if moved := c.startPod(4, 2, pod, true); moved.Info.State != iba.PortActive {
			t.Errorf("after a move without a trap the pod is %+v", moved)
		}
		c.expectGreen("after that move", 4)
		if stolen := c.startPod(5, 1, c.guid(1), false); stolen.Info.State == iba.PortActive || slices.Contains(stolen.PKeys, 0x8001) {
			t.Errorf("a physical port's GUID gets %+v", stolen)
		}
	})
}

func TestAVirtualPortLetsNoHostOut(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		c.write("partitions.conf", "Default=0x7fff: ALL=full, <3>=limited;\npods=0x30: ALL_VCAS=full;\n")
		c.virtualize(sim.VirtualHabits{})
		c.up(0)
		if confined, free := c.startPod(3, 1, pod, false), c.startPod(2, 1, pod+1, false); !slices.Equal(confined.PKeys, []iba.PKey{0x7fff}) || !slices.Equal(free.PKeys, []iba.PKey{0xffff, green}) {
			t.Errorf("a confined host's function holds %v, and another's %v", confined.PKeys, free.PKeys)
		}
	})
}

func TestAnAdapterThatFailsTheCheckIsOnlyRead(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		c.HostPort(c.hosts[4]).Virtualize(sim.VirtualHabits{On: true, IndexInLowBits: true})
		c.HostPort(c.hosts[5]).Virtualize(sim.VirtualHabits{On: true})
		c.startPod(4, 1, pod, true)
		c.OnSet(func(set sim.Set) {
			if set.Port == c.hosts[4] && set.Attribute >= iba.AttrVirtualizationInfo {
				t.Errorf("it is sent Set(%s)", set.Attribute.SMName())
			}
		})
		m := c.up(0)
		c.expectFinding(m, fabric.Refused, 4)
		if c.startPod(5, 1, pod+1, true).Info.State != iba.PortActive || c.PortStatus(c.hosts[4]).Info.PortState != iba.PortActive {
			t.Error("its own port, or another's function, is not Active")
		}
	})
}

func TestVirtualPortsAreLeftOffAndListed(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		c.write("opensm.conf", "enable_virt_rec_ext TRUE\n")
		c.HostPort(c.hosts[4]).Virtualize(sim.VirtualHabits{})
		c.HostPort(c.hosts[5]).Virtualize(sim.VirtualHabits{On: true})
		c.Up("", c.files(), func(cfg *sm.Config) { cfg.Settings.DumpDir = c.dir })
		off, on := c.startPod(4, 1, pod, true), c.startPod(5, 7, pod+1, true)
		if off.Info.State != iba.PortDown || on.Info.State != iba.PortActive {
			t.Fatalf("the functions are %+v and %+v", off, on)
		}
		asked := iba.NodeRecord{LID: on.LID}
		reply := c.client(0).Ask(satest.Request{Method: iba.MethodGet, Attribute: iba.AttrNodeRecord, Mask: iba.NodeRecordLID, Record: asked.Append(nil)})
		if nodes := satest.Decode[iba.NodeRecord](reply); len(nodes) != 1 || nodes[0].Info.PortGUID != pod+1 {
			t.Errorf("its LID gives the nodes %+v", nodes)
		}
		time.Sleep(time.Second)
		if text, err := os.ReadFile(c.dir + "/opensm-virtualization.dump"); !strings.Contains(string(text), c.guid(5).String()+", 7, "+(pod+1).String()) {
			t.Errorf("the dump is %q, %v", text, err)
		}
	})
}

// HEDDLE_TEST_PODS=fattree3:36,12 gives it 3,888 hosts.
func TestAPodIsActiveAtOnceAndMovesNoRoute(t *testing.T) {
	const functions = 16
	inSite(t, cmp.Or(os.Getenv("HEDDLE_TEST_PODS"), "fattree3:6"), sim.Options{ServiceTime: 200 * time.Microsecond}, func(t *testing.T, s *site) {
		s.write("opensm.conf", "virt_enabled 2\n")
		c, guids := newCloud(s), []iba.GUID{pod}
		for i, host := range s.hosts {
			s.HostPort(host).Virtualize(sim.VirtualHabits{})
			for index := range uint16(functions) {
				guids = append(guids, pod+1+iba.GUID(i*functions)+iba.GUID(index))
				_ = s.HostPort(host).Start(index+2, guids[len(guids)-1], index < 8) // a subnet has too few LIDs for all
			}
		}
		m := s.Up("", s.files())
		c.grant(m, partition.Terms{}, guids...)
		time.Sleep(time.Second)
		_, before := s.ReadBack()
		last := len(s.hosts) - 1
		_ = s.HostPort(s.hosts[last]).Start(1, pod, true)
		began := time.Now()
		for c.function(last, 1).Info.State != iba.PortActive && time.Since(began) < time.Second {
			time.Sleep(100 * time.Microsecond)
		}
		took, started := time.Since(began), c.function(last, 1)
		t.Logf("a pod on one of %d hosts is Active after %v", len(s.hosts), took)
		if journey := s.Inject(sim.Datagram{From: s.hosts[0], VPort: 2, DLID: started.LID, PKey: green}); took > 20*time.Millisecond || len(journey.Guests) != 1 {
			t.Errorf("after %v it is %+v: %v", took, started, journey.Drops)
		}
		time.Sleep(time.Second)
		_, after := s.ReadBack()
		for sw := range s.Plan.Switches() {
			for lid := range after.Top + 1 {
				if lid != started.LID && before.Exit(sw, lid) != after.Exit(sw, lid) {
					t.Fatalf("LID %d has moved at %s", lid, s.Plan.Name(sw))
				}
			}
		}
	})
}

func TestAGrantReachesFunctionsWhileTheirHostIsBeingActivated(t *testing.T) {
	const functions = 40
	for _, during := range []iba.AttributeID{iba.AttrVPortPKeyTable, iba.AttrVPortInfo} {
		inCloud(t, func(t *testing.T, c *cloud) {
			c.virtualize(sim.VirtualHabits{})
			m, host := c.up(0), c.HostPort(c.hosts[4])
			c.grant(m, partition.Terms{}, pod+20) // so that the switch port has no more to learn
			c.Defects.SetServiceTime(c.hosts[4].Node, time.Millisecond)
			midway := make(chan struct{}, 1)
			c.OnSet(func(set sim.Set) {
				if set.Attribute == during && set.Modifier == iba.VPortModifier(10, 0) && len(midway) == 0 {
					midway <- struct{}{}
				}
			})
			for index := uint16(1); index <= functions; index++ {
				if err := host.Start(index, pod+iba.GUID(index), false); err != nil {
					t.Fatal(err)
				}
			}
			<-midway
			c.grant(m, partition.Terms{}, pod+2, pod+functions)
			if !slices.Contains(c.function(4, 2).PKeys, green) || c.function(4, functions).Info.State == iba.PortActive {
				t.Errorf("during %s, a grant has waited for the host's other functions, or is not in force", during.SMName())
			}
			time.Sleep(time.Second)
			for _, v := range host.Functions()[1:] {
				if v.Info.State != iba.PortActive || slices.Contains(v.PKeys, green) != (v.Index == 2 || v.Index == 20 || v.Index == functions) {
					t.Errorf("during %s, function %d ends as %v with %v", during.SMName(), v.Index, v.Info.State, v.PKeys)
				}
			}
		})
	}
}
