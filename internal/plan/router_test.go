package plan

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/plan/route/named"
	"github.com/heddle-fabric/heddle/internal/verify"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func addressed(spec string) *fabric.Fabric {
	f := must(topo.Load(spec))
	must(lid.Assign(f, nil, lid.Options{}))
	return f
}

func guidOf(f *fabric.Fabric, name string) iba.GUID {
	return f.Nodes[must(topo.Find(f, name)).Node].Info.NodeGUID
}

// options asks for engines, with QoS, and describes the torus if spec is one.
func options(spec string, f *fabric.Fabric, engines ...string) route.Options {
	opts := route.Options{Engines: engines, QoS: true}
	var radix [3]int
	if n, _ := fmt.Sscanf(spec, "torus:%d,%d,%d", &radix[0], &radix[1], &radix[2]); n == 3 {
		seed := route.TorusSeed{Switch: guidOf(f, "t0-0-0")}
		for dim, length := range radix {
			if length > 1 {
				var plus, minus [3]int
				plus[dim], minus[dim] = 1, length-1
				seed.Plus[dim] = guidOf(f, fmt.Sprintf("t%d-%d-%d", plus[0], plus[1], plus[2]))
				seed.Minus[dim] = guidOf(f, fmt.Sprintf("t%d-%d-%d", minus[0], minus[1], minus[2]))
			}
		}
		opts.Torus = &route.Torus{Radix: radix, Seeds: []route.TorusSeed{seed}}
	}
	return opts
}

// homes pairs each engine with a fabric that it is meant for.
var homes = [][2]string{
	{"auto", "random:12,4,2"}, {"updn", "random:12,4,2"}, {"dnup", "fattree3:4"}, {"ftree", "fattree:32,cut=0.05"},
	{"minhop", "fattree3:4,shuffle"}, {"sssp", "dragonfly+:3,4"}, {"dor", "mesh:4,3,2,1"},
	{"nue", "torus:4,4,1,1"}, {"dfsssp", "random:24,4,1,shuffle"}, {"lash", "random:20,4,2"},
	{"torus-2QoS", "torus:5,4,3,1,shuffle"},
}

func serviceLevels(f *fabric.Fabric, lanes fabric.Lanes) map[[2]iba.LID]iba.SL {
	levels := map[[2]iba.LID]iba.SL{}
	for from, source := range f.Hosts() {
		for _, dest := range f.EndPorts() {
			if lanes != nil {
				levels[[2]iba.LID{source.LID, dest.LID}] = lanes.PathSL(from, dest.LID, 0)
			}
		}
	}
	return levels
}

// without removes a switch or a cable, and then what the origin cannot reach, as discovery would.
func without(whole *fabric.Fabric, lost ...fabric.PortRef) *fabric.Fabric {
	f, _ := Without(whole, lost...)
	reached := []fabric.NodeIndex{f.Origin.Node}
	for i := 0; i < len(reached); i++ {
		for _, p := range f.Nodes[reached[i]].Ports {
			if p.Peer.Valid() && !slices.Contains(reached, p.Peer.Node) {
				reached = append(reached, p.Peer.Node)
			}
		}
	}
	for i := range f.Present() {
		if !slices.Contains(reached, i) {
			f.Remove(i)
		}
	}
	return f
}

func TestFailuresAndReturns(t *testing.T) {
	for seed, home := range homes {
		engine, whole := home[0], addressed(home[1])
		router := NewRouter(options(home[1], whole, engine))
		first := must(router.Route(whole))
		if first.Engine != engine {
			t.Fatalf("%s on %s: %s", engine, home[1], first.Reason)
		}
		levels, rng := serviceLevels(whole, first.Routes.Lanes), rand.New(rand.NewPCG(uint64(seed), 1))
		for step := range 25 {
			var lost []fabric.PortRef
			for sw, n := range whole.Switches() {
				if rng.IntN(12) == 0 && sw != whole.Port(whole.Origin).Peer.Node {
					lost = append(lost, fabric.PortRef{Node: sw, Num: uint8(rng.IntN(len(n.Ports)))})
				}
			}
			f := without(whole, lost...)
			routing := must(router.Repair(f))
			if step%3 == 0 {
				routing, _ = router.Rebalance()
			}
			if err := verify.WithTree(f, routing.Routes, routing.Tree(step)).Err(); err != nil {
				t.Fatalf("%s, step %d: %v", engine, step, err)
			}
			for pair, sl := range serviceLevels(f, routing.Routes.Lanes) {
				if sl != levels[pair] {
					t.Fatalf("%s, step %d: the SL of %v changed from %d to %d", engine, step, pair, levels[pair], sl)
				}
			}
			if again := must(router.Repair(f.Clone())); !reflect.DeepEqual(again.Routes.LFT, routing.Routes.LFT) {
				t.Fatalf("%s, step %d: a repair of nothing moved routes", engine, step)
			}
		}
		must(router.Repair(whole))
		last, _ := router.Rebalance()
		if was, is := verify.Quality(whole, first.Routes).MaxLoad, verify.Quality(whole, last.Routes).MaxLoad; last.Engine != engine || is > was {
			t.Errorf("with everything back, %s runs at load %d, where %s had %d", last.Engine, is, engine, was)
		}
	}
}

func TestRestartMovesNothing(t *testing.T) {
	for _, home := range homes {
		f := addressed(home[1])
		opts := options(home[1], f, home[0])
		first := must(NewRouter(opts).Route(f))
		second := must(NewRouter(opts).Adopt(f, &fabric.Routes{LFT: first.Routes.LFT, Top: first.Routes.Top}))
		if !reflect.DeepEqual(first.Routes.LFT, second.Routes.LFT) || !reflect.DeepEqual(serviceLevels(f, first.Routes.Lanes), serviceLevels(f, second.Routes.Lanes)) {
			t.Errorf("%s: a restart changed routes or SLs", home[0])
		}
	}
}

func TestEveryEngineOnEveryShape(t *testing.T) {
	for _, spec := range []string{"fattree:1", "mesh:1,1,1,3", "fattree:50,cut=0.2,shuffle", "rail:8,2,8", "torus:3,2,1,2", "random:9,3,1"} {
		f := must(topo.Load(spec))
		must(lid.Assign(f, nil, lid.Options{LMC: 1}))
		for _, engine := range named.Names() {
			for _, lanes := range []int{1, 2, 8} {
				opts := options(spec, f, engine)
				opts.Lanes = lanes
				routing := must(NewRouter(opts).Route(f))
				if err := verify.WithTree(f, routing.Routes, routing.Tree(0)).Err(); err != nil {
					t.Errorf("%s on %s, %d lanes: %v", engine, spec, lanes, err)
				}
			}
		}
	}
}

func TestFallingBack(t *testing.T) {
	f := addressed("torus:5,5,1,1")
	opts := route.Options{Engines: []string{"MinHop", "bogus", "dfsssp", "ftree"}}
	routing := must(NewRouter(opts).Route(f))
	for _, want := range []string{"minhop: a credit loop", "bogus: there is no such engine", "dfsssp: it needs several lanes", "ftree: the fabric is not a tree"} {
		if routing.Engine != named.Default || routing.Asked != "MinHop,bogus,dfsssp,ftree" || !strings.Contains(routing.Reason, want) {
			t.Errorf("got %s for %s because %q, want the default because %q", routing.Engine, routing.Asked, routing.Reason, want)
		}
	}
	opts.NoFallback = true
	if routing, err := NewRouter(opts).Route(f); routing != nil || err == nil || !strings.Contains(err.Error(), "no_fallback") {
		t.Errorf("with no_fallback: got %v, %v", routing, err)
	}
}

func TestTorusSurvivesAnySingleFailure(t *testing.T) {
	for _, spec := range []string{"torus:6,5,1,1", "torus:3,4,5,1", "torus:1,5,3,1"} {
		whole := addressed(spec)
		opts := options(spec, whole, named.Torus2QoS)
		opts.NoFallback = true
		router := NewRouter(opts)
		must(router.Route(whole))
		for sw := range whole.Switches() {
			for _, num := range []uint8{0, 3} {
				if lost := (fabric.PortRef{Node: sw, Num: num}); sw != whole.Port(whole.Origin).Peer.Node {
					if _, err := router.Repair(without(whole, lost)); err != nil {
						t.Errorf("%s without %s: %v", spec, whole.PortName(lost), err)
					}
				}
			}
		}
	}
}

func TestTorusSLsCrossTheDateline(t *testing.T) {
	const spec = "torus:5,5,1,1,shuffle"
	f := addressed(spec)
	opts := options(spec, f, named.Torus2QoS)
	lidOf := func(name string) iba.LID { return f.Nodes[must(topo.Find(f, name)).Node].Ports[0].LID }
	lanes := must(NewRouter(opts).Route(f)).Routes.Lanes
	for to, want := range map[string]iba.SL{"t2-2-0": 8, "t4-1-0": 9, "t0-3-0": 10, "t3-4-0": 11} {
		if got := lanes.PathSL(f.Origin, lidOf(to), 9); got != want {
			t.Errorf("the SL from t0-0-0 to %s is %d, want %d", to, got, want)
		}
	}
	opts.Torus.Seeds[0].Dateline[0] = -2
	if got := must(NewRouter(opts).Route(f)).Routes.Lanes.PathSL(f.Origin, lidOf("t4-1-0"), 0); got != 0 {
		t.Errorf("with the dateline moved the SL is %d, want 0", got)
	}
	opts.Torus.Radix = [3]int{6, 5, 1}
	if reason := must(NewRouter(opts).Route(f)).Reason; !strings.Contains(reason, "not cabled as the 6x5x1 torus") {
		t.Errorf("with the wrong radix: %q", reason)
	}
}

func TestALinkWithTooFewLanesIsNoticed(t *testing.T) {
	const spec = "torus:6,1,1,1"
	whole := addressed(spec)
	router := NewRouter(options(spec, whole, named.Torus2QoS))
	must(router.Route(whole))
	narrow := whole.Clone()
	for sw := range whole.Switches() {
		narrow.EditInfo(fabric.PortRef{Node: sw, Num: 2}, func(info *iba.PortInfo) { info.VLCap = 1 })
	}
	if routing := must(router.Repair(narrow)); routing.Engine != named.Default || !strings.Contains(routing.Reason, "credit loop") {
		t.Errorf("%s runs, because %q", routing.Engine, routing.Reason)
	}
}

func TestLashIsShortestAndSymmetric(t *testing.T) {
	f := addressed("torus:5,5,1,1")
	routes := must(NewRouter(route.Options{Engines: []string{"lash"}, QoS: true, FirstLane: 2, NoFallback: true}).Route(f)).Routes
	if got := verify.Quality(f, routes).MeanHops; got != 3.5 { // 60 links to 24 others, and one switch more than links
		t.Errorf("routes pass %v switches on average, want 3.5", got)
	}
	for a, p := range f.Hosts() {
		for b, q := range f.Hosts() {
			if there, back := routes.Lanes.PathSL(a, q.LID, 0), routes.Lanes.PathSL(b, p.LID, 0); there != back || there < 2 {
				t.Fatalf("the SLs between LIDs %d and %d are %d and %d, want one SL of 2 or more", p.LID, q.LID, there, back)
			}
		}
	}
}

func TestInputsSteerShortestPaths(t *testing.T) {
	whole := addressed("fattree2:4")
	uplink := must(topo.Find(whole, "leaf0:3"))
	name := route.SwitchPort{Node: guidOf(whole, "leaf0"), Num: 3}
	viaSpine0 := map[route.SwitchPort]bool{name: true}
	for num := range uint8(5) {
		viaSpine0[route.SwitchPort{Node: guidOf(whole, "spine0"), Num: num}] = true
	}
	drained := whole.Clone()
	drained.EditPort(uplink).Avoid, drained.EditPort(whole.Port(uplink).Peer).Avoid = true, true
	throttled := whole.Clone()
	for _, end := range []fabric.PortRef{uplink, whole.Port(uplink).Peer} {
		throttled.EditInfo(end, func(info *iba.PortInfo) { info.LinkWidthEnabled = iba.Width4x | iba.Width8x })
	}
	for what, c := range map[string]struct {
		f     *fabric.Fabric
		opts  route.Options
		hosts int // of the other six, routed by that link
	}{
		"nothing":    {whole, route.Options{Engines: []string{"minhop"}}, 3},
		"a weight":   {whole, route.Options{Engines: []string{"minhop"}, HopWeights: map[route.SwitchPort]int{name: 5}}, 0},
		"ignoring":   {whole, route.Options{Engines: []string{"minhop"}, Ignored: viaSpine0}, 6},
		"a drain":    {drained, route.Options{Engines: []string{"sssp"}}, 0},
		"throttling": {throttled, route.Options{Engines: []string{"sssp"}, AvoidThrottled: true}, 0},
		"dor":        {whole, route.Options{Engines: []string{"dor"}}, 6},
		"port order": {whole, route.Options{Engines: []string{"dor"}, PortOrder: map[iba.GUID][]uint8{name.Node: {4}}}, 0},
	} {
		c.opts.NoFallback = true
		routes, hosts := must(NewRouter(c.opts).Route(c.f)).Routes, 0
		for _, p := range c.f.Hosts() {
			if routes.Exit(uplink.Node, p.LID) == uplink.Num {
				hosts++
			}
		}
		if hosts != c.hosts {
			t.Errorf("with %s the link carries %d hosts' LIDs, want %d", what, hosts, c.hosts)
		}
	}
}

func TestBothDirectionsOfAPathHaveOneSL(t *testing.T) {
	for _, engine := range []string{"dfsssp", "nue", "lash", named.Torus2QoS} {
		const spec = "torus:5,5,1,1"
		f := addressed(spec)
		routing := must(NewRouter(options(spec, f, engine)).Route(f))
		if routing.Engine != engine || routing.Routes.Lanes == nil {
			t.Fatalf("%s uses no lanes: %s", engine, routing.Reason)
		}
		levels := serviceLevels(f, routing.Routes.Lanes)
		for pair, there := range levels {
			if back, fromHost := levels[[2]iba.LID{pair[1], pair[0]}]; fromHost && back != there {
				t.Fatalf("%s: the SLs between LIDs %v are %d and %d", engine, pair, there, back)
			}
		}
	}
}

func TestMoreLanesNeverRouteWorse(t *testing.T) {
	for _, spec := range []string{"random:64,4,2,seed=5", "random:128,6,4", "torus:5,5,2,1", "dragonfly+:5,8,cut=0.05", "fattree:50,cut=0.1"} {
		f := addressed(spec)
		one := verify.Quality(f, must(NewRouter(route.Options{}).Route(f)).Routes)
		fewer := one
		for _, lanes := range []int{1, 2, 4, 8} {
			opts := route.Options{Engines: []string{"dfsssp"}, QoS: true, Lanes: lanes, NoFallback: true}
			got := verify.Quality(f, must(NewRouter(opts).Route(f)).Routes)
			if got.MaxLoad > fewer.MaxLoad || got.Bisection < one.Bisection {
				t.Errorf("%s on %d lanes: load %d and bisection %.3f, after %d and %.3f", spec, lanes, got.MaxLoad, got.Bisection, fewer.MaxLoad, one.Bisection)
			}
			fewer = got
		}
		if spec == "random:128,6,4" && fewer.Bisection < 0.439 { // OpenSM's nue on eight lanes
			t.Errorf("%s: eight lanes give a bisection of %.3f", spec, fewer.Bisection)
		}
	}
}

// Hosts keep the SL that they were given, also where that was 0 for all.
func TestLanesAreNotTakenUpUnderRunningHosts(t *testing.T) {
	whole := addressed("torus:5,5,1,1")
	var lost []fabric.PortRef
	for sw := range whole.Switches() {
		if !strings.HasPrefix(whole.Name(sw), "t0-") || whole.Name(sw) == "t0-4-0" {
			lost = append(lost, fabric.PortRef{Node: sw})
		}
	}
	router := NewRouter(route.Options{Engines: []string{"dfsssp"}, QoS: true})
	for _, f := range []*fabric.Fabric{without(whole, lost...), whole} {
		if routing := must(router.Route(f)); routing.Engine != "dfsssp" || routing.Routes.Lanes != nil {
			t.Errorf("%s runs with lanes %v", routing.Engine, routing.Routes.Lanes != nil)
		}
	}
}

// Shortest paths have the better bisection here, and a few links that only detours unload.
func TestLanesGainBisectionWithoutABusierLink(t *testing.T) {
	f := addressed("random:96,8,4")
	one := verify.Quality(f, must(NewRouter(route.Options{}).Route(f)).Routes)
	router := NewRouter(route.Options{Engines: []string{"dfsssp"}, QoS: true, NoFallback: true})
	first := verify.Quality(f, must(router.Route(f)).Routes)
	if first.MaxLoad > one.MaxLoad || first.Bisection < 1.03*one.Bisection {
		t.Errorf("eight lanes give load %d and bisection %.3f, and one gives %d and %.3f", first.MaxLoad, first.Bisection, one.MaxLoad, one.Bisection)
	}
	must(router.Repair(without(f, first.Busiest)))
	must(router.Repair(f.Clone()))
	back, _ := router.Rebalance()
	if got := verify.Quality(f, back.Routes); got.MaxLoad != first.MaxLoad || got.Bisection != first.Bisection {
		t.Errorf("with a lost link back, load is %d and bisection %.3f, want %d and %.3f", got.MaxLoad, got.Bisection, first.MaxLoad, first.Bisection)
	}
}
