package sa_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/path"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

// Whatever the SA promises, a packet of that size must arrive over links of that rate.
func TestPathsAgreeWithTheDevices(t *testing.T) {
	for shape, engine := range map[string]string{"fattree3:4": "", "torus:4,3,1,1": "dfsssp"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, shape)
			for sw, n := range r.Plan.Switches() {
				r.Defects.Degrade(fabric.PortRef{Node: sw, Num: uint8(1 + int(sw)%(len(n.Ports)-1))}, iba.Width4x, iba.SDR+iba.Speed(sw%3))
			}
			r.start(func(s *config.Settings) {
				s.LMC = 1
				if engine != "" {
					s.Routing.Engines, s.Routing.QoS, s.Routing.Lanes = []string{engine}, true, 8
				}
			})
			settle()
			f, _ := r.ReadBack()
			slowest := func(from *satest.Host, dlid iba.LID, p iba.PathRecord) (mbps int) {
				journey, mbps := r.Inject(sim.Datagram{From: from.Ref(), DLID: dlid, SL: p.SL, PKey: p.PKey, Bytes: p.MTU.Bytes()}), 1<<30
				for _, hop := range journey.Hops {
					mbps = min(mbps, f.Port(hop.Exit).Mbps())
				}
				if len(journey.Receivers) != 1 {
					t.Fatalf("path %v: %v", p, journey.Drops)
				}
				return mbps
			}
			for i, a := range r.hosts {
				for _, b := range r.hosts[:i] {
					paths := satest.Decode[iba.PathRecord](ask(a, iba.MethodGetTable, iba.AttrPathRecord, iba.PathRecordSGID|iba.PathRecordDGID, &iba.PathRecord{SGID: a.GID(), DGID: b.GID()}))
					if len(paths) != 4 {
						t.Fatalf("two ports with two LIDs each have %d paths", len(paths))
					}
					for _, p := range paths {
						if want := min(slowest(a, p.DLID, p), slowest(b, p.SLID, p)); p.Rate.Mbps() != want || !p.Reversible {
							t.Fatalf("path %v runs over links of %d Mb/s", p, want)
						}
					}
				}
			}
		})
	}
}

func TestPathOptions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRigWith(t, "fattree2:8", func(f *fabric.Fabric) {
			var hosts []fabric.NodeIndex
			for port := range f.Hosts() {
				hosts = append(hosts, port.Node)
			}
			f.Edit(hosts[6]).Info.NodeType = iba.NodeRouter
			f.Edit(hosts[7]).Info.DeviceID, f.Edit(hosts[7]).Info.VendorID = 23108, 0x2c9
		})
		r.start(func(s *config.Settings) {
			s.EnableQuirks, s.MaxRateEnum = true, 10
			s.PrefixRoutes = []config.PrefixRoute{{Prefix: 0xfec0 << 48, Router: 0xdead}, {Prefix: 0xfec0 << 48}}
		})
		for to, want := range map[iba.GID]string{
			r.hosts[5].GID():           fmt.Sprint("success ", r.hosts[5].LID(), " 4096 80 Gb/s 0"),
			r.hosts[7].GID():           fmt.Sprint("success ", r.hosts[7].LID(), " 1024 80 Gb/s 0"),
			iba.MakeGID(0xfec0<<48, 1): fmt.Sprint("success ", r.hosts[6].LID(), " 4096 80 Gb/s 255"),
			iba.MakeGID(0xfec1<<48, 1): "status 0x0300 0 MTU code 0 rate code 0 0",
		} {
			if p, status := r.hosts[1].Resolve(to); fmt.Sprint(status, p.DLID, p.MTU, p.Rate, p.HopLimit) != want || p.DGID != to {
				t.Errorf("to %v: got %v and %v, want %s", to, status, p, want)
			}
		}
	})
}

func TestTwoPathsForMigrationShareNoPort(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		data := (&iba.MultiPathRecord{SGIDCount: 2, DGIDCount: 2, NumbPath: 2}).Append(nil)
		for _, i := range []int{4, 8, 9, 5} {
			gid := r.hosts[i].GID()
			data = append(data, gid[:]...)
		}
		mask := iba.MultiPathRecordSGIDCount | iba.MultiPathRecordDGIDCount | iba.MultiPathRecordNumbPath
		paths := satest.Decode[iba.PathRecord](r.hosts[4].Ask(satest.Request{Method: iba.MethodGetMulti, Attribute: iba.AttrMultiPathRecord, Mask: mask, Record: data}))
		if len(paths) != 2 || paths[0].DGID != r.hosts[5].GID() || paths[1].DGID != r.hosts[9].GID() {
			t.Errorf("got %v, want the two paths that stay within a leaf", paths)
		}
	})
}

func TestBetweenExplains(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		snap := r.m.Snapshot()
		port := func(i int) fabric.PortRef { return snap.Fabric.ByPortGUID(r.hosts[i].GUID()) }
		if p, hops, err := path.Between(query.NewView(snap, nil), fabric.Endpoint{PortRef: port(0)}, fabric.Endpoint{PortRef: port(30)}); err != nil || len(hops) != 4 || p.DLID != r.hosts[30].LID() {
			t.Errorf("got %v by %v, %v", p, hops, err)
		}
		if _, _, err := path.Between(query.NewView(snap, nil), fabric.Endpoint{PortRef: port(1)}, fabric.Endpoint{PortRef: port(30)}); fmt.Sprint(err) != "the ports share no partition in which one is a full member" {
			t.Errorf("between limited members: %v", err)
		}
	}, withPartitions(t, "Default=0x7fff : ALL=limited;"))
}

func TestTablesThatWereNeverWrittenAreReadFromTheDevice(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		h := r.hosts[3]
		spine := r.Port("spine0:2")
		r.Setup.SetPKeys(spine, 0xffff, 0x1234)
		asked := &iba.PKeyTableRecord{LID: r.PortStatus(r.Plan.EndPort(spine)).Info.LID, PortNum: spine.Num}
		keys := satest.Decode[iba.PKeyTableRecord](askWithKey(h, 1, iba.MethodGet, iba.AttrPKeyTableRecord, 7, asked))
		if len(keys) != 1 || keys[0].Table.Keys[1] != 0x1234 {
			t.Errorf("got %v", keys)
		}
		r.join(h, ipGroup(1, iba.JoinFull))
		settle()
		blocks := satest.Decode[iba.MFTRecord](ask(h, iba.MethodGetTable, iba.AttrMFTRecord, 0, &iba.MFTRecord{}))
		if want := uint16(1) << r.Plan.Port(h.Ref()).Peer.Num; len(blocks) != 1 || blocks[0].Table.Masks[1] != want {
			t.Errorf("got %v, want one block with %#x for the second MLID", blocks, want)
		}
	})
}

type noAliases struct{}

func (noAliases) Owner(iba.GUID) iba.GUID { return 0 }
func (noAliases) Len() int                { return 0 }
func (noAliases) Of(iba.GUID) []iba.GUID  { return nil }

func TestAPathAllocatesNothing(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		v := query.NewView(r.m.Snapshot(), nil)
		request := &query.Request{View: v, Port: v.InService(r.hosts[1].GUID()), Aliases: noAliases{}}
		request.Method, request.ComponentMask = iba.MethodGet, satest.PathRDMACM
		asked := &iba.PathRecord{SGID: r.hosts[1].GID(), DGID: r.hosts[30].GID(), PKey: 0xffff, Reversible: true}
		var replies query.Replies
		var packets []mad.Packet
		if n := testing.AllocsPerRun(100, func() {
			replies.Begin(request)
			r.expect("the path", replies.End(request, path.Answer(request, asked, &replies)), 0)
			packets = replies.Take(packets[:0])
		}); n > 0 {
			t.Errorf("%v allocations", n)
		}
	})
}
