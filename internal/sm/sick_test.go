package sm_test

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/logging"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// These tests are about a fabric whose devices are as slow as firmware, and in which one is not well.

const serviceTime = 200 * time.Microsecond

// A ward is such a fabric with its manager. It has 1,024 hosts.
type ward struct {
	*smtest.Subnet
	t *testing.T
	m *smtest.Manager
}

func inWard(t *testing.T, configure func(*testing.T, *sm.Config), test func(ward)) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree3:16", sim.Options{ServiceTime: serviceTime, EmptyMulticast: true, Lockstep: true})
		m := s.Up("", func(c *sm.Config) {
			c.Turn = func() { sim.AwaitTurn(sim.Beat / 4) }
			if configure != nil {
				configure(t, c)
			}
		})
		join(t, s, "H-600", 1)
		time.Sleep(time.Second)
		test(ward{s, t, m})
	})
}

// until returns how long the devices take to do something, in simulated time.
func (w ward) until(what string, holds func() bool) time.Duration {
	w.t.Helper()
	began := time.Now()
	for !holds() {
		if time.Since(began) > time.Minute {
			w.t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(max(serviceTime/4, time.Since(began)/100))
	}
	return time.Since(began)
}

func (w ward) arrives(d sim.Datagram) bool { return len(w.Inject(d).Receivers) == 1 }

func (w ward) datagram(from, to int) sim.Datagram {
	return sim.Datagram{From: w.Port(fmt.Sprint("H-", from, ":1")), DLID: w.PortStatus(w.Port(fmt.Sprint("H-", to, ":1"))).Info.LID}
}

// repair cuts a cable of the leaf of hosts 728 to 735, and waits for the pairs that it parts.
func (w ward) repair() time.Duration {
	var pairs []sim.Datagram
	for other := range 1024 {
		pairs = append(pairs, w.datagram(728, other), w.datagram(other, 728+other/8%8))
	}
	pairs = slices.DeleteFunc(pairs, func(d sim.Datagram) bool { return !w.arrives(d) })
	w.Unlink(w.Port("leaf11-3:14"))
	pairs = slices.DeleteFunc(pairs, w.arrives)
	if len(pairs) == 0 {
		w.t.Fatal("the cable carried nothing")
	}
	return w.until("the repair", func() bool {
		for len(pairs) > 0 && w.arrives(pairs[0]) {
			pairs = pairs[1:]
		}
		return len(pairs) == 0
	})
}

func (w ward) join() time.Duration {
	began := time.Now()
	group := sim.Datagram{From: w.Port("H-600:1"), DLID: join(w.t, w.Subnet, "H-900", 1)}
	w.until("the join", func() bool { return w.arrives(group) })
	return time.Since(began)
}

func (w ward) activation() time.Duration {
	packet := w.datagram(801, 800)
	w.Reboot(w.Port("H-800").Node)
	return w.until("the host", func() bool { return w.arrives(packet) })
}

// cutWhileWriting powers a switch off at the first table write of a repair.
func (w ward) cutWhileWriting(sw string) {
	var cut atomic.Bool
	w.OnSet(func(set sim.Set) {
		if set.Attribute == iba.AttrLFT && !cut.Load() {
			cut.Store(true)
			w.PowerOff(w.Port(sw).Node)
		}
	})
	w.Unlink(w.Port("leaf5-1:12"))
	w.until("a write", func() bool { synctest.Wait(); return cut.Load() })
}

func stuckLog(t *testing.T, c *sm.Config) {
	reader, writer := io.Pipe()
	log, err := logging.Open(logging.Options{Path: "stdout", Stdout: writer})
	if err != nil {
		t.Fatal(err)
	}
	c.Log = slog.New(log.Handler())
	t.Cleanup(func() { reader.Close(); log.Close() })
}

func TestASickDeviceDelaysNothingUnrelated(t *testing.T) {
	tasks := map[string]func(ward) time.Duration{"repair": ward.repair, "join": ward.join, "activation": ward.activation}
	healthy := map[string]time.Duration{}
	for name, task := range tasks {
		inWard(t, nil, func(w ward) { healthy[name] = task(w) })
	}
	for name, c := range map[string]struct {
		configure func(*testing.T, *sm.Config)
		sicken    func(ward)
		// shared says that a repair goes over the wire together with that of a whole switch, which has five times its writes.
		shared bool
	}{
		"a sweep waits for a silent switch": {sicken: func(w ward) {
			w.Defects.Silence(w.Port("core7-7").Node, true)
			w.m.Resweep(true)
			time.Sleep(50 * time.Millisecond)
		}},
		"a storm of failures": {sicken: func(w ward) {
			go func() {
				for i := range 20 {
					if i%10 == 3 {
						w.PowerOff(w.Port(fmt.Sprint("core2-", i/10)).Node)
					} else {
						w.Unlink(w.Port(fmt.Sprintf("leaf%d-%d:%d", 1+i%8, i/8, 9+i%8)))
					}
					time.Sleep(10 * time.Millisecond)
				}
			}()
			w.t.Cleanup(func() { time.Sleep(time.Second) })
			time.Sleep(95 * time.Millisecond)
		}},
		"a switch on the directed routes dies during writes": {shared: true, sicken: func(w ward) { w.cutWhileWriting("spine5-0") }},
		"such a switch has been routed around": {sicken: func(w ward) {
			w.cutWhileWriting("spine5-0")
			time.Sleep(25 * time.Millisecond)
		}},
		"an Active host ignores P_KeyTable": {sicken: func(w ward) {
			host := w.Port("H-77:1")
			w.Defects.SetConduct(host.Node, iba.AttrPKeyTable, sim.Ignores)
			go w.m.Grant(w.t.Context(), partition.Grant{PKey: 5}, []iba.GUID{w.Plan.Port(host).GUID})
			time.Sleep(3 * time.Second)
		}},
		"a leaf refuses LFT writes": {sicken: func(w ward) {
			w.Defects.SetConduct(w.Port("leaf2-2").Node, iba.AttrLFT, sim.Refuses)
			w.Unlink(w.Port("leaf2-2:10"))
			time.Sleep(3 * time.Second)
		}},
		"nobody reads the log": {configure: stuckLog, sicken: func(ward) {}},
		"hosts answer in 40 ms": {sicken: func(w ward) {
			for host := range 400 {
				w.Defects.SetServiceTime(w.Port(fmt.Sprint("H-", 1+host)).Node, 40*time.Millisecond)
			}
			w.Reboot(w.Port("H-77").Node)
			time.Sleep(20 * time.Millisecond)
		}},
	} {
		for kind, task := range tasks {
			t.Run(name+"/"+kind, func(t *testing.T) {
				t.Parallel()
				inWard(t, c.configure, func(w ward) {
					c.sicken(w)
					took := task(w)
					w.t.Logf("it took %v, and %v on a healthy fabric", took, healthy[kind])
					if took > 2*healthy[kind] && !(c.shared && kind == "repair") || took > 3*healthy[kind] {
						w.t.Fail()
					}
				})
			})
		}
	}
}

func TestATrapThatIsLostWithASwitchIsMadeUpFor(t *testing.T) {
	inWard(t, nil, func(w ward) {
		w.cutWhileWriting("core0-0") // all traps from other pods cross it
		if took := w.activation(); took > 50*time.Millisecond {
			t.Errorf("the host was Active after %v", took)
		}
	})
}

func inSlowTree(t *testing.T, test func(*testing.T, ward)) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree3:8", sim.Options{ServiceTime: serviceTime})
		m := s.Up("")
		time.Sleep(time.Second)
		test(t, ward{s, t, m})
	})
}

func TestASlowHostIsNoFinding(t *testing.T) {
	inSlowTree(t, func(t *testing.T, w ward) {
		host, packet := w.Port("H-77").Node, w.datagram(3, 77)
		w.Defects.SetServiceTime(host, 40*time.Millisecond)
		w.Reboot(host)
		if took := w.until("the host", func() bool { return w.arrives(packet) }); took > time.Second || strings.Contains(w.m.Log(), "WARN") {
			t.Errorf("it was Active after %v", took)
		}
	})
}

func TestAStubbornSwitchIsRoutedAroundAndIsAnAlarm(t *testing.T) {
	for _, conduct := range []sim.Conduct{sim.Refuses, sim.Discards, sim.Ignores} {
		t.Run(conduct.String(), func(t *testing.T) {
			inSlowTree(t, func(t *testing.T, w ward) {
				spine := w.Port("spine2-1").Node
				w.Defects.SetConduct(spine, iba.AttrLFT, conduct)
				w.Unlink(w.Port("spine2-1:6"))
				time.Sleep(5 * time.Second)
				if pairs, alarms := pairsThrough(t, w.Subnet, "spine2-1"), fmt.Sprint(w.m.Status().Alarms); pairs > 0 || !strings.Contains(alarms, "spine2-1") {
					t.Errorf("%d pairs cross it, and the alarms are %s", pairs, alarms)
				}
				w.Defects.SetConduct(spine, iba.AttrLFT, sim.Obeys)
				time.Sleep(time.Minute)
				w.Check(w.m)
				if pairs, alarms := pairsThrough(t, w.Subnet, "spine2-1"), w.m.Status().Alarms; pairs == 0 || len(alarms) > 0 {
					t.Errorf("once it obeys, %d pairs cross it, and the alarms are %v", pairs, alarms)
				}
			})
		})
	}
}

func TestAHungLeafKeepsItsHostsInService(t *testing.T) {
	inSlowTree(t, func(t *testing.T, w ward) {
		leaf := w.Port("leaf2-1").Node
		w.Defects.Silence(leaf, true)
		w.m.Resweep(true)
		time.Sleep(time.Minute)
		pairsThrough(t, w.Subnet, "leaf2-1")
		findings := w.m.Snapshot().Findings
		if len(findings) != 1 || findings[0].Kind != fabric.SilentPort || !strings.Contains(findings[0].Text, "leaf2-1") || strings.Contains(w.m.Log(), "node_lost") {
			t.Errorf("the findings are %v", findings)
		}
		w.Defects.Silence(leaf, false)
		time.Sleep(time.Minute)
		if findings := w.m.Snapshot().Findings; len(findings) > 0 {
			t.Errorf("once it answers, the findings are %v", findings)
		}
	})
}

func TestAHungSwitchOnTheDirectedRoutesIsPassedAtOnce(t *testing.T) {
	inSlowTree(t, func(t *testing.T, w ward) {
		packet := w.datagram(101, 100)
		w.Defects.Silence(w.Port("spine0-0").Node, true)
		w.Reboot(w.Port("H-100").Node)
		if took := w.until("the host", func() bool { return w.arrives(packet) }); took > 100*time.Millisecond {
			t.Errorf("it was Active after %v", took)
		}
	})
}

func TestADeadSwitchIsFoundAsSoonOnTheLastPortAsOnTheFirst(t *testing.T) {
	untilWrite := func(spine string) (took time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:36", sim.Options{ServiceTime: serviceTime, EmptyMulticast: true, Lockstep: true})
			s.Up("", func(c *sm.Config) { c.Turn = func() { sim.AwaitTurn(sim.Beat / 4) } })
			time.Sleep(time.Second)
			began := time.Now()
			s.OnSet(func(set sim.Set) {
				if set.Attribute == iba.AttrLFT && took == 0 {
					took = time.Since(began)
				}
			})
			s.PowerOff(s.Port(spine).Node)
			time.Sleep(time.Second)
		})
		return took
	}
	if first, last := untilWrite("spine1"), untilWrite("spine17"); last == 0 || last > first+5*serviceTime {
		t.Errorf("the repair begins after %v and %v", first, last)
	}
}
