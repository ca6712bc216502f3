package watch_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/path"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const pod, tenant = iba.GUID(0x0200000000000100), iba.PKey(0x8020)

// withPods has virtual ports on H-9 and H-20, in a partition that their hosts are not in.
func withPods(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, Subnet: smtest.New(t, "fattree2:8", sim.Options{})}
		for i, host := range []string{"H-9:1", "H-20:1"} {
			r.HostPort(r.Port(host)).Virtualize(sim.VirtualHabits{})
			r.startPod(host, 1, pod+iba.GUID(i))
		}
		r.manager = r.Up("", withoutAudit, func(c *sm.Config) {
			text := "Default=0x7fff : ALL=full;\ntenant=0x20 : 0x0200000000000100=full, 0x0200000000000101=full, 0x0200000000000102=full;\n"
			c.Settings.VirtEnabled = config.VirtOn
			var err error
			c.Settings.Partitions, err = partition.Parse(textfile.File{Text: text}, c.Settings.Partitions.Options, nil)
			if err != nil {
				t.Fatal(err)
			}
		})
		time.Sleep(time.Second)
		r.watch("H-31")
		test(r)
	})
}

func (r *rig) startPod(host string, index uint16, guid iba.GUID) {
	if err := r.HostPort(r.Port(host)).Start(index, guid, true); err != nil {
		r.t.Fatal(err)
	}
}

func TestVirtualPortsAreShownAndGiveNoFalseFinding(t *testing.T) {
	withPods(t, func(r *rig) {
		s, managed := r.Snapshot(), r.manager.Snapshot().Fabric
		from, to := s.Fabric.ByGUID(pod), s.Fabric.ByGUID(pod+1)
		if r.kinds() != "" || to.VPort != 1 || !slices.Contains(s.Fabric.HeldKeys(to), tenant) {
			t.Fatalf("the pod is %+v, with %+v", to, r.Observation().Faults)
		}
		record, hops, err := path.Between(query.NewView(s, nil), from, to)
		if want := managed.LIDOf(managed.ByGUID(pod + 1)); err != nil || len(hops) != 4 || record.DLID != want || record.PKey != tenant {
			t.Errorf("the path is %+v by %v, want LID %d: %v", record, hops, want, err)
		}
		host := r.HostPort(r.Port("H-9:1"))
		for turn := range 40 {
			if err := host.Stop(1); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Duration(turn) * 170 * time.Millisecond)
			r.startPod("H-9:1", 1, pod+iba.GUID(2-turn%2*2))
			time.Sleep(time.Duration(turn) * 230 * time.Millisecond)
		}
		_ = host.Stop(1)
		time.Sleep(time.Minute)
		if r.logged("pkey_mismatch") > 0 || r.kinds() != "" || r.Snapshot().Fabric.GuestCount() != 1 {
			t.Errorf("%d virtual ports, and found %+v", r.Snapshot().Fabric.GuestCount(), r.Observation().Faults)
		}
	})
}

func TestASwitchPortIsHeldToItsVirtualPorts(t *testing.T) {
	withPods(t, func(r *rig) {
		guard := r.Plan.Port(r.Port("H-9:1")).Peer
		for _, keys := range [][]iba.PKey{{0xffff}, {0xffff, tenant, 0x8030}} {
			r.Setup.SetPKeys(guard, keys...)
			r.await("pkey_mismatch")
			if text := r.fault(inspect.PKeyMismatch).Text; !strings.Contains(text, "its virtual ports 0x0020") {
				t.Error(text)
			}
			r.Setup.SetPKeys(guard, 0xffff, tenant)
			r.await("")
		}
		r.Defects.SetTamper(r.Port("H-9").Node, func(request iba.Header, _ []byte) bool { return request.Attribute != iba.AttrVPortInfo })
		time.Sleep(3 * time.Minute)
		if r.logged("pkey_mismatch") != 2 {
			t.Errorf("where they cannot be read: %+v", r.Observation().Faults)
		}
	})
}

func (r *rig) podLID(guid iba.GUID) iba.LID {
	f := r.manager.Snapshot().Fabric
	return f.LIDOf(f.ByGUID(guid))
}

func TestARouteToAVirtualPortIsJudged(t *testing.T) {
	withPods(t, func(r *rig) {
		leaf, lid := r.Port("leaf0").Node, r.podLID(pod+1)
		was := r.Exit(leaf, lid)
		for _, exit := range []uint8{fabric.NoRoute, 1} { // 1 leads to another host
			r.Setup.SetExit(leaf, lid, exit)
			r.await("black_hole")
			if text := r.fault(inspect.BlackHole).Text; !strings.Contains(text, "H-20") || !strings.HasSuffix(text, "is dropped at leaf0") {
				t.Error(text)
			}
			r.Setup.SetExit(leaf, lid, was)
			r.await("")
		}
		spine := r.Plan.Port(fabric.PortRef{Node: leaf, Num: was}).Peer
		r.Setup.SetExit(spine.Node, lid, spine.Num)
		r.await("black_hole")
		if text := r.fault(inspect.BlackHole).Text; !strings.Contains(text, "circles through") {
			t.Error(text)
		}
	})
}

// showPodLID has a host answer with another LID for its virtual port.
func (r *rig) showPodLID(host string, lid iba.LID) {
	r.Defects.SetTamper(r.Port(host).Node, func(request iba.Header, reply []byte) bool {
		const data = 64
		if info := new(iba.VPortInfo); request.Attribute == iba.AttrVPortInfo && info.Decode(reply[data:]) == nil && info.PortGUID == pod {
			info.LID = lid
			info.Append(reply[:data])
		}
		return true
	})
}

func TestAVirtualPortsLIDIsItsOwn(t *testing.T) {
	withPods(t, func(r *rig) {
		for other, lid := range map[string]iba.LID{"H-3": r.lid("H-3"), "H-20": r.podLID(pod + 1)} {
			r.showPodLID("H-9", lid)
			r.await("duplicate_lid")
			if text := r.fault(inspect.DuplicateLID).Text; !strings.Contains(text, other) || !strings.Contains(text, "H-9") {
				t.Error(text)
			}
			r.showPodLID("H-9", r.podLID(pod))
			r.await("")
		}
		// The port that was right all along is still judged.
		r.Setup.SetExit(r.Port("leaf0").Node, r.podLID(pod+1), fabric.NoRoute)
		r.await("black_hole")
	})
}
