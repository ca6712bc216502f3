package named

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

const (
	none = -1            // no switch, or no link
	far  = math.MaxInt32 // the distance of what is not connected
)

// A graph is the switches, in GUID order, and the links that routes may use.
type graph struct {
	f        *fabric.Fabric
	opts     route.Options
	switches []vertex
	root     iba.GUID // of the spanning tree on one lane; 0 is the first leaf
	number   []int32  // by node, or none
	links    []link   // by switch, in the order that they are tried
}

type vertex struct {
	node       fabric.NodeIndex
	guid       iba.GUID
	hosts      int32
	first, end int32   // its links
	linkAt     []int32 // by port, or none
}

// A link is one direction of a cable between two switches.
type link struct {
	from, to int32
	back     int32 // the other direction
	length   int32
	toll     float32 // what one more pair of hosts costs here
	port     uint8
}

func newGraph(f *fabric.Fabric, opts route.Options) *graph {
	g := &graph{f: f, opts: opts, number: slices.Repeat([]int32{none}, len(f.Nodes))}
	for i, n := range f.Switches() {
		g.switches = append(g.switches, vertex{node: i, guid: n.Info.NodeGUID, linkAt: slices.Repeat([]int32{none}, len(n.Ports))})
	}
	slices.SortFunc(g.switches, func(a, b vertex) int { return cmp.Compare(a.guid, b.guid) })
	for s, v := range g.switches {
		g.number[v.node] = int32(s)
	}
	isTrunk := route.Trunks(f, g.avoids)
	for s := range g.switches {
		g.addLinks(int32(s), isTrunk)
	}
	for i, l := range g.links {
		peer := f.Nodes[g.switches[l.from].node].Ports[l.port].Peer
		g.links[i].back = g.switches[l.to].linkAt[peer.Num]
	}
	return g
}

func (g *graph) addLinks(s int32, isTrunk func(fabric.PortRef) bool) {
	v := &g.switches[s]
	ports := g.f.Nodes[v.node].Ports
	order := make([]uint8, len(ports))
	for num := range order {
		order[num] = uint8(num)
	}
	if seed := g.opts.Scatter; seed != 0 {
		rand.New(rand.NewPCG(uint64(seed), uint64(v.guid))).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	order = slices.Concat(g.opts.PortOrder[v.guid], order)
	v.first = int32(len(g.links))
	var seen [256]bool
	for _, num := range order {
		if int(num) >= len(ports) || seen[num] || !ports[num].Peer.Valid() {
			continue
		}
		seen[num] = true
		p, name := &ports[num], route.SwitchPort{Node: v.guid, Num: num}
		if to := g.number[p.Peer.Node]; to == none {
			v.hosts++
		} else if isTrunk(fabric.PortRef{Node: v.node, Num: num}) {
			l := link{from: s, to: to, port: num, length: int32(max(g.opts.HopWeights[name], 1))}
			if !g.opts.Ignored[name] {
				l.toll = 1e5 / float32(max(p.Mbps(), 1))
			}
			v.linkAt[num], g.links = int32(len(g.links)), append(g.links, l)
		}
	}
	v.end = int32(len(g.links))
}

// avoids reports whether a link between switches is drained, flapping or, if the options ask, throttled.
func (g *graph) avoids(port fabric.PortRef) bool {
	p := g.f.Port(port)
	if p.Avoid || !g.opts.AvoidThrottled {
		return p.Avoid
	}
	width, speed := ^iba.Width(0), iba.XDR
	for _, end := range [...]fabric.PortRef{port, p.Peer} {
		info := *g.f.Port(end).Info
		info.LinkSpeedSupported, info.LinkSpeedExtSupported, info.LinkSpeedExtSupported2 = info.LinkSpeedEnabled, info.LinkSpeedExtEnabled, info.LinkSpeedExtEnabled2
		width, speed = width&info.LinkWidthEnabled, min(speed, info.FastestSupported(g.f.Nodes[end.Node].Ports[0].Info))
	}
	return p.Width.Lanes() < width.Widest().Lanes() || p.Speed < speed
}

func (g *graph) linksOf(s int32) []link { return g.links[g.switches[s].first:g.switches[s].end] }

// linkFor returns the link by which tables forward lid at s, or none.
func (g *graph) linkFor(tables *fabric.Routes, s int32, lid iba.LID) int32 {
	v := &g.switches[s]
	if port := tables.Exit(v.node, lid); int(port) < len(v.linkAt) {
		return v.linkAt[port]
	}
	return none
}

// distancesTo returns the length of each switch's shortest path to dest.
func (g *graph) distancesTo(dest int32) []int32 {
	distance := slices.Repeat([]int32{far}, len(g.switches))
	distance[dest] = 0
	for queue := []int32{dest}; len(queue) > 0; queue = queue[1:] {
		for _, l := range g.linksOf(queue[0]) {
			if via := distance[l.from] + g.links[l.back].length; via < distance[l.to] {
				distance[l.to], queue = via, append(queue, l.to)
			}
		}
	}
	return distance
}

// leaves reports which switches have a fair share of hosts, unlike a spine with an aggregation node.
func (g *graph) leaves() []bool {
	most := int32(1)
	for _, v := range g.switches {
		most = max(most, v.hosts)
	}
	leaf := make([]bool, len(g.switches))
	for s, v := range g.switches {
		leaf[s] = 2*v.hosts >= most
	}
	return leaf
}

// isFlat reports whether most links join two leaves.
func (g *graph) isFlat() bool {
	leaf, level := g.leaves(), 0
	for _, l := range g.links {
		if leaf[l.from] && leaf[l.to] {
			level++
		}
	}
	return 2*level > len(g.links)
}

// A destination is a LID and where it is delivered.
type destination struct {
	lid  iba.LID
	sw   int32
	port uint8 // 0 for the switch itself
}

// destinations lists the LIDs in routing order: ports named in the options,
// then the other hosts switch by switch, then the switches.
func (g *graph) destinations() []destination {
	var all []destination
	for r, p := range g.f.EndPorts() {
		if r.Num != 0 {
			r = p.Peer
		}
		for lid := range p.LIDs() {
			if sw := g.number[r.Node]; sw != none {
				all = append(all, destination{lid, sw, r.Num})
			}
		}
	}
	listed := slices.Concat(g.opts.Order, g.opts.ComputeNodes)
	early := map[fabric.PortRef]int{}
	for i, guid := range slices.Backward(listed) {
		early[g.f.ByPortGUID(guid)] = i - len(listed)
	}
	turn := func(d destination) int {
		if d.port == 0 {
			return 1
		}
		return early[g.f.ByLID(d.lid)]
	}
	slices.SortFunc(all, func(a, b destination) int {
		return cmp.Or(cmp.Compare(turn(a), turn(b)), cmp.Compare(a.sw, b.sw), cmp.Compare(a.port, b.port), cmp.Compare(a.lid, b.lid))
	})
	return all
}
