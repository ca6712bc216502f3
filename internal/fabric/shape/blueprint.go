package shape

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	firstSwitchGUID = 0x0002c90200000001
	firstHostGUID   = 0x0002c90300000004
	hostGUIDStep    = 4
)

// A blueprint says what is cabled to what, before ports and GUIDs are chosen.
type blueprint struct {
	request
	switches []box
	tops     []int // the switches of the highest level
	hosts    []host
	trunks   []trunk
	rng      *rand.Rand
}

type box struct {
	label string
	radix int
}

type host struct {
	sw          int
	description string // its label, if empty
}

// A trunk is a cable between two switches.
type trunk [2]int

func (b *blueprint) addSwitches(prefix string, count, radix int) []int {
	added := make([]int, count)
	for i := range added {
		added[i] = len(b.switches)
		b.switches = append(b.switches, box{prefix + strconv.Itoa(i), radix})
	}
	return added
}

// leafPorts shares a leaf's ports between its hosts and its links up.
func (b *blueprint) leafPorts(radix int) (down, up int) {
	if b.oversub <= 1 {
		return radix / 2, radix / 2
	}
	up = max(int(math.Round(float64(radix)/(1+b.oversub))), 1)
	return radix - up, up
}

func (b *blueprint) addHosts(sw, count int) {
	for range count {
		b.hosts = append(b.hosts, host{sw: sw})
	}
}

func (b *blueprint) join(sw int, others []int, cables int) {
	for _, other := range others {
		for range cables {
			b.trunks = append(b.trunks, trunk{sw, other})
		}
	}
}

// cutTrunks drops a fraction of the trunks, sparing one random spanning tree.
func (b *blueprint) cutTrunks(fraction float64) {
	if fraction == 0 {
		return
	}
	group := b.order(len(b.switches), false)
	find := func(sw int) int {
		for group[sw] != sw {
			group[sw] = group[group[sw]]
			sw = group[sw]
		}
		return sw
	}
	var spare []int
	for _, i := range b.rng.Perm(len(b.trunks)) {
		x, y := find(b.trunks[i][0]), find(b.trunks[i][1])
		if x == y {
			spare = append(spare, i)
		}
		group[x] = y
	}
	b.rng.Shuffle(len(spare), func(i, j int) { spare[i], spare[j] = spare[j], spare[i] })
	gone := trunk{-1, -1}
	for _, i := range spare[:min(len(spare), int(math.Round(fraction*float64(len(b.trunks)))))] {
		b.trunks[i] = gone
	}
	b.trunks = slices.DeleteFunc(b.trunks, func(t trunk) bool { return t == gone })
}

// order returns the numbers below n.
func (b *blueprint) order(n int, shuffle bool) []int {
	if shuffle {
		return b.rng.Perm(n)
	}
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// build makes the nodes, hosts first. Shuffling permutes GUIDs and switch ports, as real cabling does.
func (b *blueprint) build(shuffle bool) *fabric.Fabric {
	f := fabric.New()
	add := func(kind iba.NodeType, ports int, guid iba.GUID, label, description string) *fabric.Node {
		n := f.Edit(f.Add(iba.NodeInfo{
			BaseVersion: 1, ClassVersion: 1, NodeType: kind, NumPorts: uint8(ports),
			SystemImageGUID: guid, NodeGUID: guid, PortGUID: guid,
		}))
		n.Label, n.Description = label, cmp.Or(description, label)
		return n
	}
	for i, serial := range b.order(len(b.hosts), shuffle) {
		guid := iba.GUID(firstHostGUID + hostGUIDStep*serial)
		add(iba.NodeCA, 1, guid, "H-"+strconv.Itoa(i), b.hosts[i].description).Info.PortGUID = guid + 1
		f.SetGUID(hostPort(i), guid+1)
	}
	free := make([][]int, len(b.switches))
	for i, serial := range b.order(len(b.switches), shuffle) {
		add(iba.NodeSwitch, b.switches[i].radix, iba.GUID(firstSwitchGUID+serial), b.switches[i].label, "")
		free[i] = b.order(b.switches[i].radix, shuffle)
	}

	nextPort := func(sw int) fabric.PortRef {
		num := free[sw][0] + 1
		free[sw] = free[sw][1:]
		return fabric.PortRef{Node: fabric.NodeIndex(1 + len(b.hosts) + sw), Num: uint8(num)}
	}
	cable := func(speed iba.Speed, ends ...fabric.PortRef) {
		f.Link(ends[0], ends[1])
		for _, end := range ends {
			p := f.EditPort(end)
			p.Width, p.Speed = iba.Width4x, cmp.Or(speed, b.speed, iba.EDR)
		}
	}
	for i, h := range b.hosts {
		cable(b.hostSpeed, hostPort(i), nextPort(h.sw))
	}
	slowed := make([]iba.Speed, len(b.switches))
	for i := 1; i < len(b.tops); i += 2 {
		slowed[b.tops[i]] = b.slow
	}
	for _, t := range b.trunks {
		cable(cmp.Or(slowed[t[0]], slowed[t[1]]), nextPort(t[0]), nextPort(t[1]))
	}
	f.Origin = hostPort(0)
	return f
}

func hostPort(i int) fabric.PortRef { return fabric.PortRef{Node: fabric.NodeIndex(1 + i), Num: 1} }
