package sa_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/internal/verify"
)

const secretKey iba.Key = 0x5ec2e7

// A rig is a simulated subnet with a manager on its first host, and a client on every host.
type rig struct {
	*smtest.Subnet
	t     testing.TB
	m     *smtest.Manager
	hosts []*satest.Host
	files chan *config.Settings // what the next reload finds
}

func newRig(t testing.TB, shape string) *rig { return newRigWith(t, shape, func(*fabric.Fabric) {}) }

// newRigWith builds the devices from a shape that has been edited.
func newRigWith(t testing.TB, shape string, edit func(*fabric.Fabric)) *rig {
	f, err := topo.Load(shape)
	if err != nil {
		t.Fatal(err)
	}
	edit(f)
	r := &rig{Subnet: smtest.Of(t, f, sim.Options{}), t: t, files: make(chan *config.Settings, 1)}
	for port := range r.Plan.Hosts() {
		r.hosts = append(r.hosts, satest.Attach(t, r.Network, port))
	}
	return r
}

type setting func(*config.Settings)

func (r *rig) start(settings ...setting) *rig {
	r.m = r.Up("", func(c *sm.Config) {
		for _, set := range settings {
			set(c.Settings)
		}
		c.Reload = func() (*config.Settings, error) { return <-r.files, nil }
	})
	return r
}

func (r *rig) reload(set setting) {
	settings := *r.m.Settings()
	set(&settings)
	r.files <- &settings
	r.m.Reload()
	settle()
}

// run runs a test on a two-level fat tree of 32 hosts, four to a leaf.
func run(t *testing.T, test func(*testing.T, *rig), settings ...setting) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, "fattree2:8").start(settings...)) })
}

func withSecretKey(s *config.Settings) { s.SAKey = secretKey }

func withPartitions(t testing.TB, text string) setting {
	return func(s *config.Settings) {
		policy, err := partition.Parse(textfile.File{Name: "partitions.conf", Text: text}, s.Partitions.Options, nil)
		if err != nil {
			t.Fatal(err)
		}
		s.Partitions = policy
	}
}

// settle gives the manager the time to write what is due.
func settle() {
	time.Sleep(time.Second)
	synctest.Wait()
}

// ipGroup is a request for the n-th IPv4 group, as IPoIB makes it.
func ipGroup(n int, state iba.JoinState) iba.MCMemberRecord {
	r := iba.MCMemberRecord{
		MGID: satest.Broadcast, QKey: 0xb1b, PKey: 0xffff, JoinState: state,
		MTUSelector: iba.Exactly, MTU: iba.MTU2048, RateSelector: iba.Exactly, Rate: 3,
	}
	copy(r.MGID[12:], []byte{0, byte(n >> 16), byte(n >> 8), byte(n)})
	return r
}

// plainGroup is a request for the n-th group that is not tied to IPoIB.
func plainGroup(n int, state iba.JoinState) iba.MCMemberRecord {
	r := ipGroup(n, state)
	r.MGID[2] = 0x77
	return r
}

func (r *rig) expect(what string, got, want iba.Status) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) join(h *satest.Host, group iba.MCMemberRecord) iba.MCMemberRecord {
	r.t.Helper()
	got, status := h.Member(iba.MethodSet, satest.JoinIPoIB, group)
	r.expect("join", status, 0)
	return got
}

func (r *rig) leave(h *satest.Host, group iba.MCMemberRecord) iba.MCMemberRecord {
	r.t.Helper()
	got, status := h.Member(iba.MethodDelete, satest.Leave, group)
	r.expect("leave", status, 0)
	return got
}

// delivers checks that a packet from a host reaches each of the receivers exactly once, and no other port.
func (r *rig) delivers(from *satest.Host, mlid iba.LID, receivers ...*satest.Host) {
	r.t.Helper()
	var want []fabric.PortRef
	for _, h := range receivers {
		if h != from {
			want = append(want, h.Ref())
		}
	}
	journey := r.Inject(sim.Datagram{From: from.Ref(), DLID: mlid, Bytes: 256})
	for _, ports := range [][]fabric.PortRef{want, journey.Receivers} {
		slices.SortFunc(ports, func(a, b fabric.PortRef) int { return int(a.Node - b.Node) })
	}
	if !slices.Equal(journey.Receivers, want) {
		r.t.Fatalf("a packet to MLID %#x reached %d ports, %.200v, and not the %d of %.200v; drops: %.200v",
			uint16(mlid), len(journey.Receivers), journey.Receivers, len(want), want, journey.Drops)
	}
}

// checkForwarding judges what the switches hold for some MLIDs, together with the routes.
func (r *rig) checkForwarding(mlids ...iba.LID) {
	r.t.Helper()
	r.Check(r.m)
	f, routes := r.Part(r.m)
	groups := map[iba.LID]fabric.Exits{}
	for _, mlid := range mlids {
		groups[mlid] = fabric.Exits{}
		for sw := range f.Switches() {
			for _, port := range r.MulticastExits(sw, mlid) {
				ports := groups[mlid][sw]
				ports.Add(port)
				groups[mlid][sw] = ports
			}
		}
		if err := verify.MulticastTree(f, groups[mlid]); err != nil {
			r.t.Fatalf("MLID %#x: %v", uint16(mlid), err)
		}
	}
	if loop := verify.MulticastLoop(f, routes, groups); loop != nil {
		r.t.Fatalf("multicast closes a credit loop: %v", loop)
	}
}

// countSets counts the Sets of an attribute from now on.
func (r *rig) countSets(attribute iba.AttributeID) *int {
	count := new(int)
	r.OnSet(func(set sim.Set) {
		if set.Attribute == attribute {
			*count++
		}
	})
	return count
}

type record interface{ Append([]byte) []byte }

func ask(h *satest.Host, method iba.Method, attribute iba.AttributeID, mask iba.ComponentMask, r record) satest.Reply {
	return askWithKey(h, 0, method, attribute, mask, r)
}

func askWithKey(h *satest.Host, key iba.Key, method iba.Method, attribute iba.AttributeID, mask iba.ComponentMask, r record) satest.Reply {
	return h.Ask(satest.Request{Method: method, Attribute: attribute, Mask: mask, Record: r.Append(nil), Key: key})
}

const serviceMask = iba.ServiceRecordID | iba.ServiceRecordGID | iba.ServiceRecordPKey

func subscription(trap iba.TrapNumber) *iba.InformInfo {
	return &iba.InformInfo{LIDRangeBegin: iba.AnyLID, IsGeneric: 1, Subscribe: 1, Type: iba.AnyType, TrapNumber: trap, QPN: 1, ProducerType: iba.AnyProducer}
}

func setAlias(h *satest.Host, slot int, guid iba.GUID) (iba.GUID, iba.Status) {
	asked := iba.GUIDInfoRecord{LID: h.LID()}
	asked.GUIDs[slot] = guid
	reply := ask(h, iba.MethodSet, iba.AttrGUIDInfoRecord, iba.GUIDInfoRecordLID|iba.GUIDInfoRecordBlock|iba.GUIDInfoRecordGUIDs0<<slot, &asked)
	asked.Decode(reply.Data)
	return asked.GUIDs[slot], reply.Status
}
