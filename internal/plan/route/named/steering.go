package named

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

const (
	none = graph.None
	far  = graph.Far
)

// A steering is the graph of a fabric, with what the options say about its links.
// A link is named by its channel.
type steering struct {
	*graph.Graph
	f      *fabric.Fabric
	opts   route.Options
	root   iba.GUID  // of the spanning tree on one lane; 0 is the first leaf
	hosts  []int32   // by switch
	links  [][]int32 // by switch, in the order that they are tried
	length []int32   // by link
	toll   []float32 // by link: what one more pair of hosts costs there
}

func newSteering(f *fabric.Fabric, opts route.Options) *steering {
	cabled := graph.New(f, func(port fabric.PortRef) bool { return opts.AvoidThrottled && isThrottled(f, port) })
	g := &steering{
		Graph: cabled, f: f, opts: opts, hosts: make([]int32, cabled.Size()), links: make([][]int32, cabled.Size()),
		length: make([]int32, len(cabled.Channels)), toll: make([]float32, len(cabled.Channels)),
	}
	for s := range int32(g.Size()) {
		g.readPorts(s)
	}
	return g
}

func (g *steering) readPorts(s int32) {
	sw := g.Switches[s]
	ports := g.f.Nodes[sw.Node].Ports
	order := make([]uint8, len(ports))
	for num := range order {
		order[num] = uint8(num)
	}
	if seed := g.opts.Scatter; seed != 0 {
		rand.New(rand.NewPCG(uint64(seed), uint64(sw.GUID))).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	var seen fabric.PortSet
	for _, num := range slices.Concat(g.opts.PortOrder[sw.GUID], order) {
		if int(num) >= len(ports) || seen.Has(num) || !ports[num].Peer.Valid() {
			continue
		}
		seen.Add(num)
		link, name := g.First[s]+int32(num), route.SwitchPort{Node: sw.GUID, Num: num}
		if g.Number[ports[num].Peer.Node] == none {
			g.hosts[s]++
		} else if g.to(link) != none {
			g.links[s], g.length[link] = append(g.links[s], link), int32(max(g.opts.HopWeights[name], 1))
			if !g.opts.Ignored[name] {
				g.toll[link] = g.Channels[link].Slow
			}
		}
	}
}

// isThrottled reports whether a link runs below what both ends have enabled.
func isThrottled(f *fabric.Fabric, port fabric.PortRef) bool {
	p := f.Port(port)
	width, speed := ^iba.Width(0), iba.XDR
	for _, end := range [...]fabric.PortRef{port, p.Peer} {
		info := *f.Port(end).Info
		info.LinkSpeedSupported, info.LinkSpeedExtSupported, info.LinkSpeedExtSupported2 = info.LinkSpeedEnabled, info.LinkSpeedExtEnabled, info.LinkSpeedExtEnabled2
		width, speed = width&info.LinkWidthEnabled, min(speed, info.FastestSupported(f.Nodes[end.Node].Ports[0].Info))
	}
	return p.Width.Lanes() < width.Widest().Lanes() || p.Speed < speed
}

func (g *steering) to(link int32) int32   { return g.Channels[link].To }
func (g *steering) back(link int32) int32 { return g.Channels[link].Back }

// linkFor returns the link by which tables forward lid at s, or none.
func (g *steering) linkFor(tables *fabric.Routes, s int32, lid iba.LID) int32 {
	sw := &g.Switches[s]
	if port := tables.Exit(sw.Node, lid); int(port) < sw.Ports && g.to(g.First[s]+int32(port)) != none {
		return g.First[s] + int32(port)
	}
	return none
}

// countLinks counts each direction by itself.
func (g *steering) countLinks() (n int) {
	for _, links := range g.links {
		n += len(links)
	}
	return n
}

// leaves reports which switches have a fair share of hosts, unlike a spine with an aggregation node.
func (g *steering) leaves() []bool {
	most := int32(1)
	for _, hosts := range g.hosts {
		most = max(most, hosts)
	}
	leaf := make([]bool, g.Size())
	for s, hosts := range g.hosts {
		leaf[s] = 2*hosts >= most
	}
	return leaf
}

// isFlat reports whether most links join two leaves.
func (g *steering) isFlat() bool {
	leaf, level := g.leaves(), 0
	for s, links := range g.links {
		for _, link := range links {
			if leaf[s] && leaf[g.to(link)] {
				level++
			}
		}
	}
	return 2*level > g.countLinks()
}

// A destination is a LID and where it is delivered.
type destination struct {
	lid  iba.LID
	sw   int32
	port uint8 // 0 for the switch itself
}

// destinations lists the LIDs in routing order: ports named in the options,
// then the other hosts switch by switch, then the switches.
func (g *steering) destinations() []destination {
	var all []destination
	for r, p := range g.f.EndPorts() {
		if r.Num != 0 {
			r = p.Peer
		}
		for lid := range p.LIDs() {
			if sw := g.Number[r.Node]; sw != none {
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
