package watch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/internal/watch"
	"github.com/heddle-fabric/heddle/mad"
)

// checkPicture compares what the observer shows with what the devices hold.
func (r *rig) checkPicture() {
	r.t.Helper()
	held, routes := r.Part(r.manager)
	seen := r.Snapshot()
	describe := func(f *fabric.Fabric, routes *fabric.Routes) (lines []string) {
		for i, n := range f.Present() {
			for at, p := range f.PortsOf(i) {
				if p.Peer.Valid() {
					lines = append(lines, fmt.Sprintln(f.PortName(at), f.PortName(p.Peer), p.Info.PortState, p.Width, f.Port(f.EndPort(at)).LID))
				}
			}
			for _, p := range f.EndPorts() {
				if n.IsSwitch() {
					lines = append(lines, fmt.Sprintln(f.Name(i), p.LID, routes.Exit(i, p.LID)))
				}
			}
		}
		slices.Sort(lines)
		return lines
	}
	got, want := describe(seen.Fabric, seen.Routing.Routes), describe(held, routes)
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			r.t.Fatalf("the observer has %q where the devices have %q", got[min(i, len(got)-1)], want[min(i, len(want)-1)])
		}
	}
}

func TestItFollowsAFabricThatChangesWithoutFalseAlarm(t *testing.T) {
	for seed := range uint64(6) {
		run(t, "fattree3:4", func(r *rig) {
			r.watch("H-15")
			random := rand.New(rand.NewPCG(seed, 1))
			for range 12 {
				node := fabric.NodeIndex(1 + random.IntN(len(r.Plan.Nodes)-1))
				port := fabric.PortRef{Node: node, Num: uint8(1 + random.IntN(len(r.Plan.Nodes[node].Ports)-1))}
				ours := []fabric.NodeIndex{r.Port("H-0").Node, r.Port("H-15").Node}
				if slices.ContainsFunc(ours, func(host fabric.NodeIndex) bool {
					return host == node || r.Plan.Nodes[host].Ports[1].Peer.Node == node
				}) {
					continue
				}
				pause := func() { time.Sleep(time.Duration(random.IntN(20_000)) * time.Millisecond) }
				if random.IntN(2) == 0 {
					r.Unlink(port)
					pause()
					r.Relink(port)
				} else {
					r.PowerOff(node)
					pause()
					r.PowerOn(node)
				}
				pause()
			}
			time.Sleep(time.Minute)
			r.checkPicture()
			for _, kind := range []string{"credit_loop", "black_hole", "duplicate_lid", "multicast_tree", "pkey_mismatch", "link_inactive", "no_master", "sa_silent", "silent_port"} {
				if r.logged(kind) > 0 {
					events, _ := r.events.After(0)
					r.t.Fatalf("seed %d: %s among %+v", seed, kind, events)
				}
			}
		})
	}
}

func TestFaultsInTheTablesAreFoundAndCleared(t *testing.T) {
	for name, c := range map[string]struct {
		kinds, text string
		plant       func(*rig) (undo func())
	}{
		"dropped": {"black_hole", "is dropped at leaf2", func(r *rig) func() { return r.misroute("leaf2", "H-20", fabric.NoRoute) }},
		"circling": {"black_hole credit_loop", "circles through", func(r *rig) func() {
			spine := r.Plan.Port(fabric.PortRef{Node: r.Port("leaf2").Node, Num: r.Exit(r.Port("leaf2").Node, r.lid("H-20"))}).Peer
			return r.misroute(r.Plan.Name(spine.Node), "H-20", spine.Num)
		}},
		"keys": {"pkey_mismatch", "H-9 port 1 holds 0xffff", func(r *rig) func() {
			keys := make([]iba.PKey, 70) // beyond a block that is empty
			keys[0], keys[69] = 0xffff, 0x8010
			r.Setup.SetPKeys(r.Port("H-9:1"), keys...)
			return func() { r.Setup.SetPKeys(r.Port("H-9:1"), 0xffff) }
		}},
		"LID": {"duplicate_lid", "both have LID", func(r *rig) func() {
			own, other := r.lid("H-9"), r.lid("H-20")
			r.Setup.EditPortInfo(r.Port("H-9:1"), func(info *iba.PortInfo) { info.LID = other })
			return func() { r.Setup.EditPortInfo(r.Port("H-9:1"), func(info *iba.PortInfo) { info.LID = own }) }
		}},
		"multicast": {"multicast_tree", "MLID 0xc005: it crosses the link at", func(r *rig) func() {
			r.Setup.SetMulticastExits(r.Port("leaf1").Node, 0xc005, 1, 5)
			return func() { r.Setup.SetMulticastExits(r.Port("leaf1").Node, 0xc005) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &rig{t: t, Subnet: smtest.New(t, "fattree2:8", sim.Options{EmptyMulticast: true})}
				r.manager = r.Up("", withoutAudit, partitioned(t))
				r.watch("H-31")
				r.await("")
				undo := c.plant(r)
				r.await(c.kinds)
				if fault := r.fault(inspect.FaultKind(strings.Fields(c.kinds)[0])); !strings.Contains(fault.Text, c.text) {
					t.Errorf("found %+v", fault)
				}
				undo()
				r.await("")
			})
		})
	}
}

func (r *rig) misroute(sw, host string, exit uint8) (undo func()) {
	node, lid := r.Port(sw).Node, r.lid(host)
	was := r.Exit(node, lid)
	r.Setup.SetExit(node, lid, exit)
	return func() { r.Setup.SetExit(node, lid, was) }
}

// routeClockwise has a ring of switches send everything one way round.
func (r *rig) routeClockwise() {
	f, _ := r.ReadBack()
	var from fabric.NodeIndex
	for at, step := f.Port(r.Port("H-0:1")).Peer.Node, 0; step < 5; step++ {
		for out, p := range f.PortsOf(at) {
			if !f.IsTrunk(out) || p.Peer.Node == from {
				continue
			}
			for end, target := range f.EndPorts() {
				if end.Node != at && target.Peer.Node != at {
					r.Setup.SetExit(at, target.LID, out.Num)
				}
			}
			from, at = at, p.Peer.Node
			break
		}
	}
}

func TestACreditLoopIsNamedLinkByLinkInTheFirstReading(t *testing.T) {
	run(t, "torus:5,1,1,2", func(r *rig) {
		r.routeClockwise()
		r.watch("H-5")
		if !strings.Contains(r.kinds(), "credit_loop") {
			r.t.Fatalf("found %+v", r.Observation())
		}
		loop := r.fault(inspect.CreditLoop).List
		for i, link := range loop {
			_, far, _ := strings.Cut(link, " to ")
			if next := loop[(i+1)%len(loop)]; len(loop) != 5 || strings.Fields(far)[0] != strings.Fields(next)[0] {
				r.t.Fatalf("this is no cycle: %q", loop)
			}
		}
	}, withoutAudit)
}

func TestItSaysWhatAdaptiveRoutingHides(t *testing.T) {
	for want, private := range map[string]byte{"credit_loop not_judged": 0, "not_judged": 2} {
		synctest.Test(t, func(t *testing.T) {
			f, err := topo.Load("torus:5,1,1,2")
			if err != nil {
				t.Fatal(err)
			}
			for sw := range f.Switches() {
				f.Edit(sw).Info.VendorID, f.Edit(sw).Info.DeviceID = iba.VendorNVIDIA, 0xd2f2
			}
			r := &rig{t: t, Subnet: smtest.Of(t, f, sim.Options{})}
			r.manager = r.Up("", withoutAudit)
			r.routeClockwise()
			for sw := range f.Switches() {
				on := sim.Vendor{Blocks: map[iba.AttributeID]*[iba.SMPDataSize]byte{0xff20: {3: 0x3f, 8: 0xff, 22: 0xd0}, 0xff10: {3: private}}}
				on.Capabilities.Words[0] = 1<<0 | 1<<1
				r.Agent(sw).SetVendor(on)
			}
			r.watch("H-5")
			if r.kinds() != want || !strings.Contains(r.fault(inspect.NotJudged).Text, "5 switches have adaptive routing") {
				t.Errorf("found %+v", r.Observation().Faults)
			}
		})
	}
}

func TestTablesThatAreBeingRewrittenAreNoFault(t *testing.T) {
	run(t, "fattree2:8", func(r *rig) {
		r.watch("H-31")
		// For half a minute some route is always broken, as under a slow manager.
		undo := r.misroute("leaf2", "H-20", fabric.NoRoute)
		for i := range 60 {
			restore := r.misroute("spine1", fmt.Sprint("H-", i%12), fabric.NoRoute)
			time.Sleep(500 * time.Millisecond)
			restore()
		}
		undo()
		time.Sleep(time.Minute)
		if r.logged("black_hole") > 0 {
			r.t.Error("a black hole was reported")
		}
	}, withoutAudit)
}

func TestUnevenRoutesAreComparedWithOurs(t *testing.T) {
	run(t, "fattree2:8", func(r *rig) {
		for host := 4; host < 32; host++ {
			r.misroute("leaf0", fmt.Sprint("H-", host), 5)
		}
		r.watch("H-31")
		if load := r.Observation().Load; r.kinds() != "unbalanced" || load.Live != 4*28 || load.Planned != 28 {
			r.t.Errorf("found %+v", r.Observation())
		}
	}, withoutAudit)
}

func TestItNeverWritesAndNeverStepsIn(t *testing.T) {
	run(t, "fattree2:8", func(r *rig) {
		r.watch("H-31")
		r.manager.Kill()
		sets := r.Stats().Sets
		if took := r.await("no_master"); took > 15*time.Second {
			r.t.Errorf("it took %v to miss the master", took)
		}
		r.Unlink(r.Port("leaf2:5"))
		r.Reboot(r.Port("H-9").Node)
		r.await("black_hole link_inactive no_master")

		var set iba.SMP
		set.Address(iba.MethodSet, iba.AttrSwitchInfo, 0, "\x01")
		if r.Mux().Send([]mad.Packet{{Address: mad.Address{LID: iba.PermissiveLID}, Data: set.Append(nil)}}) != nil || r.Mux().Port().SetIsSM(true) == nil {
			r.t.Error("its port would announce a manager")
		}
		time.Sleep(10 * time.Minute)
		if got := r.Stats().Sets - sets; got != 0 || r.writes != 0 || r.PortStatus(r.Port("H-31:1")).Info.CapabilityMask.Has(iba.CapIsSM) {
			r.t.Errorf("devices took %d Sets, and %d left the observer", got, r.writes)
		}
		r.manager = r.Up("H-4")
		r.await("")
		time.Sleep(time.Minute)
		r.checkPicture()
	})
}

func TestAFabricWithoutAManagerIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, Subnet: smtest.New(t, "fattree2:8", sim.Options{})}
		r.watch("H-31")
		if r.kinds() != "link_inactive no_master" || inspect.CountHosts(r.Snapshot().Fabric) != 32 {
			t.Errorf("found %s", r.kinds())
		}
		r.manager = r.Up("")
		r.await("")
		time.Sleep(time.Minute)
		r.checkPicture()
	})
}

func TestTwoMastersAreFound(t *testing.T) {
	ignoring := func(c *sm.Config) { c.Settings.IgnoreOtherSM, c.Settings.SweepInterval = true, 0 }
	run(t, "fattree2:8", func(r *rig) {
		r.watch("H-31")
		r.Up("H-12", ignoring)
		r.until("two masters", func() bool { return strings.Contains(r.kinds(), "two_masters") })
		if text := r.fault(inspect.TwoMasters).Text; !strings.Contains(text, "H-0 port 1") || !strings.Contains(text, "H-12 port 1") {
			r.t.Error(text)
		}
	}, ignoring)
}

// A latePort holds back or loses what its observer asks the SA.
type latePort struct {
	mad.Port
	delay *atomic.Int64 // negative loses it
}

type lateTransport struct {
	mad.Transport
	delay *atomic.Int64
}

func (p latePort) Transports() (smp, general mad.Transport) {
	smp, general = p.Port.Transports()
	return smp, lateTransport{general, p.delay}
}

func (t lateTransport) Send(batch []mad.Packet) error {
	delay := time.Duration(t.delay.Load())
	if delay == 0 || iba.Class(batch[0].Data[1]) != iba.ClassSA {
		return t.Transport.Send(batch)
	}
	if late := (mad.Packet{Address: batch[0].Address, Data: slices.Clone(batch[0].Data)}); delay > 0 {
		time.AfterFunc(delay, func() { _ = t.Transport.Send([]mad.Packet{late}) })
	}
	return nil
}

func TestASlowOrSilentSAIsFound(t *testing.T) {
	run(t, "fattree2:4", func(r *rig) {
		var delay atomic.Int64
		r.watch("H-7", func(c *watch.Config) { c.Port = latePort{c.Port, &delay} })
		delay.Store(int64(1500 * time.Millisecond))
		r.await("sa_slow")
		delay.Store(-1)
		r.await("sa_silent")
		delay.Store(0)
		r.await("")
	})
}

func TestAProtectedFabricIsReadWithItsKeys(t *testing.T) {
	const key = 0x1122334455667788
	run(t, "fattree2:4", func(r *rig) {
		r.start("H-6")
		if cause := <-r.CutOff(); r.Snapshot() != nil || !strings.Contains(cause.Error(), "guid2mkey") {
			r.t.Errorf("without keys: %v", cause)
		}
		ring := new(keyring.Ring)
		ring.Use(keyring.Scheme{Fixed: key})
		r.watch("H-7", func(c *watch.Config) { c.Keys = ring })
		r.checkPicture()
		r.await("")
	}, func(c *sm.Config) { c.Settings.MKey, c.Settings.MKeyProtectionLevel = key, 2 })
}

func TestItsOwnLinkGoingLosesNothingElse(t *testing.T) {
	run(t, "fattree2:8", func(r *rig) {
		r.watch("H-31")
		r.Unlink(r.Port("H-31:1"))
		<-r.CutOff()
		time.Sleep(time.Minute)
		if hosts := inspect.CountHosts(r.Snapshot().Fabric); hosts != 32 || len(r.Status().Alarms) != 1 {
			r.t.Errorf("cut off, it shows %d hosts", hosts)
		}
		r.Relink(r.Port("H-31:1"))
		time.Sleep(time.Minute)
		r.checkPicture()
		if len(r.Status().Alarms) > 0 || r.kinds() != "" || r.logged("node_lost") > 0 {
			r.t.Errorf("afterwards: %+v, %s", r.Status(), r.kinds())
		}
	})
}

func TestASilentSwitchIsNotJudged(t *testing.T) {
	run(t, "fattree2:8", func(r *rig) {
		r.watch("H-31")
		r.Defects.Silence(r.Port("spine1").Node, true)
		r.await("not_judged")
		if found := r.Snapshot().Findings; len(found) != 1 || !strings.Contains(found[0].Text, "spine1") {
			r.t.Errorf("found %+v", found)
		}
		r.Defects.Silence(r.Port("spine1").Node, false)
		r.await("")
		r.until("its revival", func() bool { return len(r.Snapshot().Findings) == 0 })
	}, withoutAudit)
}

func TestDevicesThatTalkNonsenseStopNothing(t *testing.T) {
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{t: t, Subnet: smtest.New(t, "fattree2:4", sim.Options{Seed: seed})}
			r.manager = r.Up("")
			_ = r.manager.Stop()
			r.watch("H-7")
			for _, name := range []string{"leaf0", "spine1", "H-2"} {
				r.Defects.Garble(r.Port(name).Node, 0.3)
			}
			time.Sleep(3 * time.Minute)
			if age := time.Since(r.Observation().TablesRead); age > time.Minute {
				t.Errorf("seed %d: the tables were last read %v ago", seed, age)
			}
		})
	}
}

func TestALostLinkIsFoundInTimeAndWithinTheBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("3,888 hosts")
	}
	run(t, "fattree3:36,12", func(r *rig) {
		r.watch("H-2000")
		quiet := time.Now()
		time.Sleep(40 * time.Second) // with a poll of all counters, and the start of an audit
		most := r.busiestSecond(quiet)
		var longest time.Duration
		for i, host := range []string{"H-7", "H-1500", "H-3887", "H-2001"} {
			port := r.Plan.Port(r.Port(host + ":1")).Peer
			port.Num += uint8(i % 2 * 18) // every other one is an uplink
			r.Unlink(port)
			longest = max(longest, r.until("the loss", func() bool {
				f := r.Snapshot().Fabric
				return !f.Nodes[f.ByNodeGUID(r.Plan.Nodes[port.Node].Info.NodeGUID)].Ports[port.Num].Peer.Valid()
			}))
		}
		round := r.Observation().Round
		r.t.Logf("at most %d MADs in a second; a round takes %v; the slowest loss was found in %v", most, round, longest)
		if most > watch.DefaultBudget || longest > 10*time.Second || round > 9500*time.Millisecond {
			r.t.Fail()
		}
	}, withoutAudit)
}

func TestASmallBudgetIsKept(t *testing.T) {
	run(t, "fattree2:16", func(r *rig) {
		r.watch("H-31", func(c *watch.Config) { c.Budget = 200 })
		began, before := time.Now(), r.Observation().MADs
		time.Sleep(5 * time.Minute)
		const oneSwitch = 17 // its counters are asked for at once
		if most := r.busiestSecond(began); most > 200+oneSwitch || r.Observation().MADs-before > 200*300 || r.Observation().TablesRead.Before(began) {
			r.t.Errorf("%d MADs in a second, and the tables were read at %v", most, r.Observation().TablesRead)
		}
	})
}

// partitioned makes switch ports enforce their P_Keys.
func partitioned(t *testing.T) func(*sm.Config) {
	return func(c *sm.Config) {
		var err error
		c.Settings.Partitions, err = partition.Parse(textfile.File{Text: "Default=0x7fff : ALL=full;\nother=0x20 : SELF=full;\n"}, c.Settings.Partitions.Options, nil)
		if err != nil {
			t.Fatal(err)
		}
	}
}
