package plan

import (
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// withAggregators gives every switch one more port, with a SHARP engine on it, as NVIDIA's have.
func withAggregators(spec string) (f *fabric.Fabric, added []fabric.PortRef) {
	f = must(topo.Load(spec))
	for sw := range f.Clone().Switches() {
		n, guid := f.Edit(sw), iba.GUID(0xb8cef60300000000)+iba.GUID(sw)
		n.Info.NumPorts++
		n.Ports = append(n.Ports, fabric.Port{Info: n.Ports[1].Info, Width: iba.Width4x, Speed: iba.EDR})
		engine := fabric.PortRef{Node: f.Add(iba.NodeInfo{NodeType: iba.NodeCA, NumPorts: 1, NodeGUID: guid}), Num: 1}
		f.Edit(engine.Node).Info.DeviceID = iba.DeviceAggregationNode
		f.EditPort(engine).Width, f.EditPort(engine).Speed = iba.Width4x, iba.EDR
		f.SetGUID(engine, guid)
		f.Link(fabric.PortRef{Node: sw, Num: n.Info.NumPorts}, engine)
		added = append(added, engine)
	}
	must(lid.Assign(f, nil, lid.Options{}))
	return f, added
}

func TestAggregationNodesCostTheHostsNothing(t *testing.T) {
	for _, spec := range []string{"fattree2:20", "fattree3:12", "fattree3:12,cut=0.03,shuffle", "rail:64", "dragonfly+:5,12"} {
		plain := addressed(spec)
		want := verify.Quality(plain, must(NewRouter(route.Options{}).Route(plain)).Routes).MaxLoad

		f, aggregators := withAggregators(spec)
		routing := must(NewRouter(route.Options{}).Route(f.Clone()))
		for _, r := range aggregators {
			f.Unlink(r)
			f.Remove(r.Node)
		}
		if got := verify.Quality(f, routing.Routes).MaxLoad; got > want {
			t.Errorf("%s: the busiest link carries %d pairs of real hosts, and %d without aggregation nodes", spec, got, want)
		}
	}
}

// Any host can call itself an aggregation node, and a real one's description can be read late.
func TestRepairsFollowWhoIsAnAggregationNode(t *testing.T) {
	f, aggregators := withAggregators("fattree3:6")
	router := NewRouter(route.Options{})
	must(router.Route(f.Clone()))
	host := must(topo.Find(f, "H-7")).Node
	for step, r := range aggregators[:12] {
		a, b := f.Edit(r.Node), f.Edit(host)
		a.Description, b.Description = b.Description, a.Description
		if step%4 == 0 {
			f.Unlink(fabric.PortRef{Node: f.Port(r).Peer.Node, Num: 5})
		}
		routing := must(router.Repair(f.Clone()))
		if balanced, moved := router.Rebalance(); moved {
			routing = balanced
		}
		if err := verify.Routes(f, routing.Routes).Err(); err != nil || routing.Reason != "" {
			t.Fatalf("step %d: %v %s", step, err, routing.Reason)
		}
	}
}
