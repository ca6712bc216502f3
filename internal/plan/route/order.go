package route

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// A Block is one write to a switch's forwarding table.
type Block struct {
	Switch fabric.NodeIndex
	Index  int
	Ports  [iba.LFTBlockSize]uint8
}

// Order returns the writes that turn the tables in old into those in new, in
// waves. A wave's blocks may land in any order, and are listed with those that
// carry the most traffic first; each wave must land before the next is sent.
//
// An entry changes only after those on its new path, so no write makes a
// forwarding loop. If new has a Depth, an entry also turns upward only after
// the switches above have stopped sending to it, so where old obeys the same
// order no write makes a credit loop either. A block whose entries cannot all
// change at once is written more than once. What old lacks counts as NoRoute.
func Order(f *fabric.Fabric, old, new *fabric.Routes) [][]Block {
	if old == nil {
		old = &fabric.Routes{}
	}
	t := transition{f: f, old: old, new: new, switches: make([]switchPorts, len(f.Nodes))}
	columns := t.changedBlocks()
	planned := make([][][]weighedBlock, len(columns))
	parallel.Jobs(len(columns), func() func(int) {
		place := make([]int32, len(f.Nodes))
		return func(index int) { planned[index] = t.schedule(index, columns[index], place) }
	})
	var waves [][]Block
	for wave := 0; ; wave++ {
		var blocks []*weighedBlock
		for _, column := range planned {
			for i := 0; wave < len(column) && i < len(column[wave]); i++ {
				blocks = append(blocks, &column[wave][i])
			}
		}
		if blocks == nil {
			return waves
		}
		slices.SortFunc(blocks, func(a, b *weighedBlock) int {
			return cmp.Or(b.traffic-a.traffic, a.Index-b.Index, int(a.Switch-b.Switch))
		})
		waves = append(waves, make([]Block, len(blocks)))
		for i, b := range blocks {
			waves[wave][i] = b.Block
		}
	}
}

type weighedBlock struct {
	Block
	traffic int
}

type transition struct {
	f        *fabric.Fabric
	old, new *fabric.Routes
	switches []switchPorts
}

// switchPorts is a compact copy of a switch's cabling.
type switchPorts struct {
	peers []fabric.PortRef // only those that are switches
	hosts int
}

type blockPorts = [iba.LFTBlockSize]uint8

func row(r *fabric.Routes, sw fabric.NodeIndex) []uint8 {
	if int(sw) < len(r.LFT) {
		return r.LFT[sw]
	}
	return nil
}

// changedBlocks lists, for each block index, the switches where it differs.
func (t *transition) changedBlocks() [][]fabric.NodeIndex {
	columns := make([][]fabric.NodeIndex, int(t.new.Top)/iba.LFTBlockSize+1)
	for sw, node := range t.f.Switches() {
		ports := switchPorts{peers: make([]fabric.PortRef, len(node.Ports))}
		for num := range node.Ports {
			if peer := node.Ports[num].Peer; row(t.new, peer.Node) != nil {
				ports.peers[num] = peer
			} else if peer.Valid() {
				ports.hosts++
			}
		}
		t.switches[sw] = ports
		was, now := row(t.old, sw), row(t.new, sw)
		if len(now) == 0 || len(was) == len(now) && &was[0] == &now[0] && t.old.Top >= t.new.Top {
			continue
		}
		for index := range columns {
			at := index * iba.LFTBlockSize
			end := at + iba.LFTBlockSize
			if end > len(was) || *(*blockPorts)(was[at:]) != *(*blockPorts)(now[at:]) || routesAny(now[min(max(at, int(t.old.Top)+1), end):end]) {
				columns[index] = append(columns[index], sw)
			}
		}
	}
	return columns
}

func routesAny(ports []uint8) bool {
	return slices.ContainsFunc(ports, func(port uint8) bool { return port != fabric.NoRoute })
}

// next returns the switch that sw forwards lid to, or 0.
func (t *transition) next(r *fabric.Routes, sw fabric.NodeIndex, lid iba.LID) fabric.NodeIndex {
	if port, peers := r.Exit(sw, lid), t.switches[sw].peers; int(port) < len(peers) {
		return peers[port].Node
	}
	return 0
}

// A change is one switch's block on its way from old to new. Sets of entries are bit masks.
type change struct {
	weighedBlock        // as written so far
	pending      uint64 // not yet written
	waits        []wait
}

// A wait holds back some entries until another switch has written them.
type wait struct {
	on      *change
	entries uint64
}

func (c *change) waitFor(on *change, entry uint64) {
	for i := range c.waits {
		if c.waits[i].on == on {
			c.waits[i].entries |= entry
			return
		}
	}
	c.waits = append(c.waits, wait{on, entry})
}

// schedule orders the writes of one block index. place is scratch space, by node.
func (t *transition) schedule(index int, switches []fabric.NodeIndex, place []int32) [][]weighedBlock {
	base := iba.LID(index * iba.LFTBlockSize)
	changes, todo := make([]change, len(switches)+1), make([]*change, len(switches)) // changes[0] is no change
	for i, sw := range switches {
		c := &changes[i+1]
		place[sw], todo[i], c.Switch, c.Index = int32(i+1), c, sw, index
		for e, port := range (*blockPorts)(t.new.LFT[sw][base:]) {
			c.Ports[e] = t.old.Exit(sw, base+iba.LID(e))
			c.pending |= uint64(count(c.Ports[e] != port)) << e
		}
	}
	for _, c := range todo {
		for entries := c.pending; entries != 0; entries &= entries - 1 {
			t.constrain(c, base, bits.TrailingZeros64(entries), func(sw fabric.NodeIndex) *change { return &changes[place[sw]] })
		}
	}
	for _, sw := range switches {
		place[sw] = 0
	}
	var waves [][]weighedBlock
	for len(todo) > 0 {
		waves = append(waves, t.nextWave(todo, base))
		todo = slices.DeleteFunc(todo, func(c *change) bool { return c.pending == 0 })
	}
	return waves
}

// constrain records what one entry of c waits for, and the traffic that it carries.
func (t *transition) constrain(c *change, base iba.LID, e int, changeAt func(fabric.NodeIndex) *change) {
	lid, entry, sw := base+iba.LID(e), uint64(1)<<e, c.Switch
	first := t.next(t.new, sw, lid)
	for at, hops := first, 0; at != 0 && hops < len(t.switches); at, hops = t.next(t.new, at, lid), hops+1 {
		if on := changeAt(at); on.pending&entry != 0 {
			c.waitFor(on, entry)
			break
		}
	}
	depth := t.new.Depth
	climbs := func(to fabric.NodeIndex) bool { return depth != nil && to != 0 && depth[to] < depth[sw] }
	turnsUp := climbs(first) && !climbs(t.next(t.old, sw, lid))
	toHost, senders := t.f.ByLID(lid).Num != 0, t.switches[sw].hosts
	if turnsUp || toHost && senders == 0 {
		for _, peer := range t.switches[sw].peers {
			if !peer.Valid() || t.old.Exit(peer.Node, lid) != peer.Num {
				continue
			}
			senders += t.switches[peer.Node].hosts
			if turnsUp && climbs(peer.Node) {
				c.waitFor(changeAt(peer.Node), entry)
			}
		}
	}
	if toHost {
		c.traffic += senders
	}
}

// nextWave writes the blocks that wait for nothing. If they all wait for each
// other, it writes the entries that are ready.
func (t *transition) nextWave(todo []*change, base iba.LID) []weighedBlock {
	ready := make([]uint64, len(todo))
	whole, moving := 0, false
	for i, c := range todo {
		ready[i] = c.pending
		for _, w := range c.waits {
			ready[i] &^= w.entries & w.on.pending
		}
		whole += count(ready[i] == c.pending)
		moving = moving || ready[i] != 0
	}
	var wave []weighedBlock
	for i, c := range todo {
		if !moving { // only tables that loop by themselves get here
			ready[i] = c.pending
		}
		if ready[i] != c.pending && (whole > 0 || ready[i] == 0) {
			continue
		}
		for entries := ready[i]; entries != 0; entries &= entries - 1 {
			e := bits.TrailingZeros64(entries)
			c.Ports[e] = t.new.LFT[c.Switch][int(base)+e]
		}
		c.pending &^= ready[i]
		wave = append(wave, c.weighedBlock)
	}
	return wave
}
