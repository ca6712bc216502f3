package route

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// none stands for no switch or no channel.
const none = -1

// A graph is the switches and the links that routes may use. Switches are
// numbered in GUID order, and keep their number and their channels' numbers
// through repairs, even while they are gone.
type graph struct {
	switches []switchID
	live     []bool
	number   []int32 // by NodeIndex, or none
	first    []int32 // port p of switch s is channel first[s]+p
	channels []channel
	island   []int32 // the lowest switch that each one is connected to
	split    bool    // the live switches form more than one island
}

type switchID struct {
	node  fabric.NodeIndex
	guid  iba.GUID
	ports int
}

// A channel is one direction of a link.
type channel struct {
	to     int32   // the switch at the far end, or none
	back   int32   // the opposite direction
	slow   float32 // 1/bandwidth
	barred bool    // a cable to a switch is there, but no entry may use it
}

func slowness(mbps int) float32 { return 1e5 / float32(max(mbps, 1)) }

// readGraph reads f. The switches of old keep their numbers.
func readGraph(f *fabric.Fabric, old *graph) *graph {
	g := readSwitches(f, old)
	g.readLinks(f, func(port fabric.PortRef) bool { return f.Port(port).Avoid })
	return g
}

// Trunks returns a test for the ports by which any engine may send to another switch:
// those of every link that is not avoided, and of as few others as connect the rest.
func Trunks(f *fabric.Fabric, avoided func(fabric.PortRef) bool) func(fabric.PortRef) bool {
	g := readSwitches(f, &graph{})
	g.readLinks(f, avoided)
	return func(port fabric.PortRef) bool { return g.ports(g.number[port.Node])[port.Num].to != none }
}

func readSwitches(f *fabric.Fabric, old *graph) *graph {
	g := &graph{switches: slices.Clip(old.switches), first: slices.Clip(old.first), number: filled[int32](len(f.Nodes), none)}
	if g.first == nil {
		g.first = []int32{0}
	}
	g.live = make([]bool, len(g.switches))
	var added []switchID
	for i, n := range f.Switches() {
		id := switchID{i, n.Info.NodeGUID, len(n.Ports)}
		if s := old.known(id); s != none {
			g.number[i], g.live[s] = s, true
		} else {
			added = append(added, id)
		}
	}
	slices.SortStableFunc(added, func(a, b switchID) int { return cmp.Compare(a.guid, b.guid) })
	for _, id := range added {
		s := len(g.switches)
		g.number[id.node] = int32(s)
		g.switches, g.live, g.first = append(g.switches, id), append(g.live, true), append(g.first, g.first[s]+int32(id.ports))
	}
	return g
}

// known returns the number that a switch has had, or none.
func (g *graph) known(id switchID) int32 {
	if int(id.node) < len(g.number) {
		if s := g.number[id.node]; s != none && g.switches[s] == id {
			return s
		}
	}
	return int32(slices.Index(g.switches, id))
}

// readLinks takes every sound link, and as few avoided ones as connect the rest.
func (g *graph) readLinks(f *fabric.Fabric, isAvoided func(fabric.PortRef) bool) {
	g.channels = filled(int(g.first[g.size()]), channel{to: none})
	g.island = sequence(g.size())
	var avoided []spare
	for s, id := range g.switches {
		if !g.live[s] {
			continue
		}
		s, ports := int32(s), f.Nodes[id.node].Ports
		for num := range ports {
			port := &ports[num]
			to := g.number[port.Peer.Node]
			if to == none || g.switches[to].guid < id.guid { // a host, or a link read from its other end
				continue
			}
			link := channel{to: to, back: g.first[to] + int32(port.Peer.Num), slow: slowness(port.Mbps())}
			if to == s || isAvoided(fabric.PortRef{Node: id.node, Num: uint8(num)}) {
				g.channels[g.first[s]+int32(num)].barred, g.channels[link.back].barred = true, true
				avoided = append(avoided, spare{s, g.first[s] + int32(num), link})
			} else {
				g.connect(s, g.first[s]+int32(num), link)
			}
		}
	}
	g.connectSparingly(avoided)
	islands := 0
	for s := range int32(g.size()) {
		g.island[s] = g.find(s)
		islands += count(g.live[s] && g.island[s] == s)
	}
	g.split = islands > 1
}

// A spare is an avoided link, as channel c of the switch with the lower GUID.
type spare struct {
	from, c int32
	channel
}

// connectSparingly adds the avoided links that join islands. The choice depends
// on GUIDs alone, so that a manager that takes over makes the same one.
func (g *graph) connectSparingly(avoided []spare) {
	// A switch with no sound link at all is joined last, so that it carries
	// nobody else's traffic where another avoided link would do.
	drained := func(s int32) int {
		return count(!slices.ContainsFunc(g.ports(s), func(c channel) bool { return c.to != none }))
	}
	slices.SortFunc(avoided, func(a, b spare) int {
		return cmp.Or(
			cmp.Compare(drained(a.from)+drained(a.to), drained(b.from)+drained(b.to)),
			cmp.Compare(g.switches[a.from].guid, g.switches[b.from].guid),
			cmp.Compare(a.c, b.c))
	})
	for _, link := range avoided {
		if g.find(link.from) != g.find(link.to) {
			g.connect(link.from, link.c, link.channel)
		}
	}
}

func (g *graph) connect(from, c int32, link channel) {
	g.channels[c], g.channels[link.back] = link, channel{to: from, back: c, slow: link.slow}
	a, b := g.find(from), g.find(link.to)
	g.island[max(a, b)] = min(a, b)
}

func (g *graph) find(s int32) int32 {
	for g.island[s] != s {
		g.island[s] = g.island[g.island[s]]
		s = g.island[s]
	}
	return s
}

func (g *graph) size() int { return len(g.switches) }

// ports returns the channels that leave s, by port number.
func (g *graph) ports(s int32) []channel { return g.channels[g.first[s]:g.first[s+1]] }

// degrees counts each switch's links.
func (g *graph) degrees() []int32 {
	links := make([]int32, g.size())
	for s := range links {
		for _, c := range g.ports(int32(s)) {
			links[s] += int32(count(c.to != none))
		}
	}
	return links
}

// from returns the switch that a connected channel leaves.
func (g *graph) from(c int32) int32 { return g.channels[g.channels[c].back].to }

// gainedOver reports whether a link is new or faster.
func (g *graph) gainedOver(old *graph) bool {
	for c, now := range g.channels {
		if was := old.channel(int32(c)); now.to != none && (now.to != was.to || now.slow < was.slow) {
			return true
		}
	}
	return false
}

func (g *graph) channel(c int32) channel {
	if int(c) < len(g.channels) {
		return g.channels[c]
	}
	return channel{to: none}
}
