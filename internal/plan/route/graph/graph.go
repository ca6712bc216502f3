// Package graph numbers a fabric's switches and the links between them that
// routes may use. Every routing engine works on it, so all agree on which links
// those are. The numbers depend on GUIDs and ports, never on the order of discovery.
package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	// None stands for no switch or no channel.
	None = -1
	// Far is the distance of what is not connected.
	Far = math.MaxInt32
)

// A Graph never changes. Switches are numbered in GUID order. In its later
// versions they keep their number and their channels' numbers, even while they are gone.
type Graph struct {
	Switches []Switch
	Live     []bool
	Number   []int32 // by NodeIndex, or None
	First    []int32 // port p of switch s is channel First[s]+p
	Channels []Channel
	Island   []int32 // the lowest switch that each one is connected to
	Split    bool    // the live switches form more than one island
}

// A Switch says which node has a number.
type Switch struct {
	Node  fabric.NodeIndex
	GUID  iba.GUID
	Ports int // counting port 0
}

// A Channel is one direction of a link.
type Channel struct {
	To     int32   // the switch at the far end, or None
	Back   int32   // the opposite direction
	Slow   float32 // 1/bandwidth
	Barred bool    // a cable to a switch is there, but no entry may use it
}

// New reads f. It leaves out the links that are marked to be avoided and those
// that alsoAvoid picks, unless that is nil, but for as few as connect the rest.
func New(f *fabric.Fabric, alsoAvoid func(fabric.PortRef) bool) *Graph {
	g := readSwitches(f, &Graph{})
	g.readLinks(f, alsoAvoid)
	return g
}

// After reads a later copy of the fabric, and avoids only the links that are marked.
func (g *Graph) After(f *fabric.Fabric) *Graph {
	next := readSwitches(f, g)
	next.readLinks(f, nil)
	return next
}

func readSwitches(f *fabric.Fabric, old *Graph) *Graph {
	g := &Graph{Switches: slices.Clip(old.Switches), First: slices.Clip(old.First), Number: slices.Repeat([]int32{None}, len(f.Nodes))}
	if g.First == nil {
		g.First = []int32{0}
	}
	g.Live = make([]bool, len(g.Switches))
	var added []Switch
	for i, n := range f.Switches() {
		id := Switch{i, n.Info.NodeGUID, len(n.Ports)}
		if s := old.known(id); s != None {
			g.Number[i], g.Live[s] = s, true
		} else {
			added = append(added, id)
		}
	}
	slices.SortStableFunc(added, func(a, b Switch) int { return cmp.Compare(a.GUID, b.GUID) })
	for _, id := range added {
		s := len(g.Switches)
		g.Number[id.Node] = int32(s)
		g.Switches, g.Live, g.First = append(g.Switches, id), append(g.Live, true), append(g.First, g.First[s]+int32(id.Ports))
	}
	return g
}

// known returns the number that a switch has had, or None.
func (g *Graph) known(id Switch) int32 {
	if int(id.Node) < len(g.Number) {
		if s := g.Number[id.Node]; s != None && g.Switches[s] == id {
			return s
		}
	}
	return int32(slices.Index(g.Switches, id))
}

// readLinks takes every sound link, and as few avoided ones as connect the rest.
func (g *Graph) readLinks(f *fabric.Fabric, alsoAvoid func(fabric.PortRef) bool) {
	g.Channels = slices.Repeat([]Channel{{To: None}}, int(g.First[g.Size()]))
	g.Island = make([]int32, g.Size())
	for s := range g.Island {
		g.Island[s] = int32(s)
	}
	var avoided []spare
	for s, id := range g.Switches {
		if !g.Live[s] {
			continue
		}
		s, ports := int32(s), f.Nodes[id.Node].Ports
		for num := range ports {
			port := &ports[num]
			to := g.Number[port.Peer.Node]
			if to == None || g.Switches[to].GUID < id.GUID { // a host, or a link read from its other end
				continue
			}
			c, link := g.First[s]+int32(num), Channel{To: to, Back: g.First[to] + int32(port.Peer.Num), Slow: Slowness(port.Mbps())}
			if to == s || port.Avoid || alsoAvoid != nil && alsoAvoid(fabric.PortRef{Node: id.Node, Num: uint8(num)}) {
				g.Channels[c].Barred, g.Channels[link.Back].Barred = true, true
				avoided = append(avoided, spare{s, c, link})
			} else {
				g.connect(s, c, link)
			}
		}
	}
	g.connectSparingly(avoided)
	islands := 0
	for s := range int32(g.Size()) {
		g.Island[s] = g.find(s)
		if g.Live[s] && g.Island[s] == s {
			islands++
		}
	}
	g.Split = islands > 1
}

// Slowness is Channel.Slow for a link of that rate.
func Slowness(mbps int) float32 { return 1e5 / float32(max(mbps, 1)) }

// A spare is an avoided link, as channel c of the switch with the lower GUID.
type spare struct {
	from, c int32
	Channel
}

// connectSparingly adds the avoided links that join islands. The choice depends
// on GUIDs alone, so that a manager that takes over makes the same one.
func (g *Graph) connectSparingly(avoided []spare) {
	// A switch with no sound link at all is joined last, so that it carries
	// nobody else's traffic where another avoided link would do.
	drained := func(s int32) int {
		if slices.ContainsFunc(g.Ports(s), func(c Channel) bool { return c.To != None }) {
			return 0
		}
		return 1
	}
	slices.SortFunc(avoided, func(a, b spare) int {
		return cmp.Or(
			cmp.Compare(drained(a.from)+drained(a.To), drained(b.from)+drained(b.To)),
			cmp.Compare(g.Switches[a.from].GUID, g.Switches[b.from].GUID),
			cmp.Compare(a.c, b.c))
	})
	for _, link := range avoided {
		if g.find(link.from) != g.find(link.To) {
			g.connect(link.from, link.c, link.Channel)
		}
	}
}

func (g *Graph) connect(from, c int32, link Channel) {
	g.Channels[c], g.Channels[link.Back] = link, Channel{To: from, Back: c, Slow: link.Slow}
	a, b := g.find(from), g.find(link.To)
	g.Island[max(a, b)] = min(a, b)
}

func (g *Graph) find(s int32) int32 {
	for g.Island[s] != s {
		g.Island[s] = g.Island[g.Island[s]]
		s = g.Island[s]
	}
	return s
}

// Size is the number of switches, live or not.
func (g *Graph) Size() int { return len(g.Switches) }

// Ports returns the channels that leave s, by port number.
func (g *Graph) Ports(s int32) []Channel { return g.Channels[g.First[s]:g.First[s+1]] }

// From returns the switch that a connected channel leaves.
func (g *Graph) From(c int32) int32 { return g.Channels[g.Channels[c].Back].To }

// Port returns the port by which a channel leaves s.
func (g *Graph) Port(s, c int32) uint8 { return uint8(c - g.First[s]) }

// Degrees counts each switch's links.
func (g *Graph) Degrees() []int32 {
	links := make([]int32, g.Size())
	for s := range links {
		for _, c := range g.Ports(int32(s)) {
			if c.To != None {
				links[s]++
			}
		}
	}
	return links
}

// Distances returns the length of each switch's shortest path to the nearest
// goal, or Far. Lengths are by channel, and all are 1 if there are none.
func (g *Graph) Distances(lengths []int32, goals ...int32) []int32 {
	distance := slices.Repeat([]int32{Far}, g.Size())
	for _, s := range goals {
		distance[s] = 0
	}
	for queue := append(make([]int32, 0, g.Size()), goals...); len(queue) > 0; queue = queue[1:] {
		for _, c := range g.Ports(queue[0]) {
			if c.To == None {
				continue
			}
			via := distance[queue[0]] + 1
			if lengths != nil {
				via = distance[queue[0]] + lengths[c.Back]
			}
			if via < distance[c.To] {
				distance[c.To], queue = via, append(queue, c.To)
			}
		}
	}
	return distance
}

// GainedOver reports whether a link is new or faster than in an earlier version.
func (g *Graph) GainedOver(old *Graph) bool {
	for c, now := range g.Channels {
		if now.To != None && (c >= len(old.Channels) || now.To != old.Channels[c].To || now.Slow < old.Channels[c].Slow) {
			return true
		}
	}
	return false
}
