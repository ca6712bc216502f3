package sim_test

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

func routed(t testing.TB, shape string) (*fabric.Fabric, *fabric.Routes) {
	f, err := topo.Load(shape)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := lid.Assign(f, nil, lid.Options{}); err != nil {
		t.Fatal(err)
	}
	plan, err := route.Compute(f, route.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return f, plan.Routes()
}

func TestEveryHostAttachesAtOnce(t *testing.T) {
	f, routes := routed(t, "fattree3:36")
	synctest.Test(t, func(t *testing.T) {
		n := sim.New(f, sim.Options{})
		n.Setup.Preload(f, routes, at(1, 1))
		var hosts sync.WaitGroup
		for r := range f.Hosts() {
			hosts.Go(func() {
				port, err := n.Attach(f.Nodes[r.Node].Label, nil)
				if err != nil {
					t.Error(err)
					return
				}
				defer port.Close()
				_, general := port.Transports()
				general.Send([]mad.Packet{perfRequest(iba.MethodGet, iba.AttrClassPortInfo, new(iba.ClassPortInfo))})
				if batch, err := general.Recv(); err != nil || header(batch[0]).Status != 0 {
					t.Errorf("%s: %v, %v", f.PortName(r), batch, err)
				}
			})
		}
		hosts.Wait()
	})
}

func directedRoutes(f *fabric.Fabric, from fabric.NodeIndex) map[fabric.NodeIndex]string {
	paths := map[fabric.NodeIndex]string{from: ""}
	for queue := []fabric.NodeIndex{from}; len(queue) > 0; queue = queue[1:] {
		for num, p := range f.Nodes[queue[0]].Ports {
			if _, seen := paths[p.Peer.Node]; p.Peer.Valid() && !seen {
				paths[p.Peer.Node], queue = paths[queue[0]]+string([]byte{byte(num)}), append(queue, p.Peer.Node)
			}
		}
	}
	return paths
}

// BenchmarkFullSubnet builds 43,904 hosts and writes every forwarding table, 8 SMPs at a time.
func BenchmarkFullSubnet(b *testing.B) {
	f, routes := routed(b, "fattree3:56")
	paths := directedRoutes(f, 1)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	var n *sim.Network
	for b.Loop() {
		n = sim.New(f, sim.Options{})
		port, _ := n.AttachAt(at(1, 1), sim.AttachOptions{})
		batch := make([]mad.Packet, 0, sim.DefaultVL15Buffers)
		var buffers [sim.DefaultVL15Buffers][iba.MADSize]byte
		for i := range f.Switches() {
			var smp iba.SMP
			smp.Address(iba.MethodSet, iba.AttrLFT, 0, paths[i])
			for row := routes.LFT[i]; len(row) > 0; row = row[iba.LFTBlockSize:] {
				copy(smp.Data[:], row)
				batch = append(batch, mad.Packet{Address: mad.Address{LID: iba.PermissiveLID}, Data: smp.Append(buffers[len(batch)][:0])})
				smp.Modifier++
				if len(batch) == cap(batch) {
					port.Exchange(batch)
					batch = batch[:0]
				}
			}
		}
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	equal(b, "lost", n.Stats().Lost, 0)
	b.ReportMetric(float64(n.Stats().SMPs), "SMPs")
	b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/1e6, "MB-held")
	runtime.KeepAlive([]any{f, routes})
}

// A cold start resets every host's link.
func TestResettingALinkKeepsNoMemory(t *testing.T) {
	f, _ := routed(t, "fattree:648")
	n := sim.New(f, sim.Options{})
	paths := directedRoutes(f, 1)
	port, _ := n.AttachAt(at(1, 1), sim.AttachOptions{})
	var last fabric.PortRef
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for r, host := range f.Hosts() {
		last = r
		down := iba.PortInfo{PortState: iba.PortDown, NeighborMTU: iba.MTU256}
		port.Exchange([]mad.Packet{directed(iba.MethodSet, paths[host.Peer.Node], iba.AttrPortInfo, uint32(host.Peer.Num), &down, 0)})
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	if each := int(after.HeapAlloc-before.HeapAlloc) / 648; each > 100 {
		t.Errorf("each reset keeps %d bytes", each)
	}
	equal(t, "LinkDownedCounter", n.Counters(last)[iba.LinkDownedCounter], 1)
	runtime.KeepAlive([]any{f, paths})
}

// Garbage doubles the heap of a simulator that would otherwise never collect.
func TestSettingAPortMakesNoGarbage(t *testing.T) {
	f, _ := routed(t, "fattree:8")
	port, _ := sim.New(f, sim.Options{}).AttachAt(at(1, 1), sim.AttachOptions{})
	info := iba.PortInfo{LID: 1, MasterSMLID: 1, NeighborMTU: iba.MTU256}
	batch := []mad.Packet{directed(iba.MethodSet, "", iba.AttrPortInfo, 0, &info, 0)}
	equal(t, "allocations", testing.AllocsPerRun(100, func() { port.Exchange(batch) }), 0)
}

// BenchmarkPortQueries asks 3,888 hosts for their PortInfo, 64 at a time.
func BenchmarkPortQueries(b *testing.B) {
	f, _ := routed(b, "fattree3:36,12")
	paths := directedRoutes(f, 1)
	var requests []mad.Packet
	for r := range f.Hosts() {
		requests = append(requests, directed(iba.MethodGet, paths[r.Node], iba.AttrPortInfo, 0, new(iba.PortInfo), 0))
	}
	n := sim.New(f, sim.Options{VL15Buffers: -1})
	port, _ := n.AttachAt(at(1, 1), sim.AttachOptions{Driver: sim.IBSim})
	for b.Loop() {
		for batch := range slices.Chunk(requests, 64) {
			port.Exchange(batch)
		}
	}
	equal(b, "lost", n.Stats().Lost, 0)
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(n.Stats().SMPs), "ns/SMP")
}
