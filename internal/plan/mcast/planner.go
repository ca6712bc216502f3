// Package mcast plans multicast forwarding. Each MLID gets the part of one of
// the routing's spanning trees that connects its members, so a join or a leave
// adds or removes one branch, and no credit loop can arise. It does no I/O and
// reads no clock.
package mcast

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// A Role is what a port needs of an MLID.
type Role uint8

// The roles. A Receiver may also send.
const (
	None Role = iota
	Sender
	Receiver
)

// A Member is a port's need of an MLID.
type Member struct {
	MLID iba.LID
	Port iba.GUID
	Role Role
}

// A Block is one element of a switch's fabric.MFT.
type Block struct {
	Switch fabric.NodeIndex
	Index  int
}

// A Change is a block with what it is now to hold, which is never edited. Nil is empty.
type Change struct {
	Block
	Table *iba.MulticastForwardingTable
}

// A Planner keeps the tables that the switches are to hold. It is for one
// goroutine, and Follow must come before its other methods.
type Planner struct {
	fabric *fabric.Fabric
	trees  *Trees
	groups map[iba.LID]*group
	dirty  map[iba.LID]bool

	wanted  []fabric.MFT // by node; a nil block is empty
	changed map[Block]bool

	// heirs holds the ports with inherited memberships; see Inherit.
	heirs map[iba.GUID]*heir

	below []int32 // scratch: the members at or below each switch
}

type group struct {
	members map[iba.GUID]member
	leaves  bySwitch // the switches that have members of their own, with the receivers among them
	exits   bySwitch
	unsound bool // it has no exits for that reason
	foreign bool // exits are as another manager left them
}

type member struct {
	at        fabric.PortRef // the switch port that serves it, if any
	role      Role
	inherited bool
}

// NewPlanner returns a planner without members.
func NewPlanner() *Planner {
	return &Planner{groups: map[iba.LID]*group{}, dirty: map[iba.LID]bool{}, changed: map[Block]bool{}, heirs: map[iba.GUID]*heir{}}
}

// Follow moves on to a later fabric, which must not be edited afterwards, and the trees of its routing.
func (p *Planner) Follow(f *fabric.Fabric, trees *Trees) {
	old, oldTrees := p.fabric, p.trees
	p.fabric, p.trees = f, trees
	p.wanted = append(p.wanted, make([]fabric.MFT, len(f.Nodes)-len(p.wanted))...)
	p.below = append(p.below, make([]int32, len(f.Nodes)-len(p.below))...)
	if old == nil {
		return
	}
	recabled := map[fabric.NodeIndex]bool{}
	for i := range f.ChangedSince(old) {
		if int(i) < len(old.Nodes) && old.Nodes[i].Positions() != f.Nodes[i].Positions() {
			p.forget(i)
		}
		if int(i) >= len(old.Nodes) || !isCabledAlike(old.Nodes[i], f.Nodes[i]) {
			recabled[i] = true
		}
	}
	if len(recabled) == 0 && trees == oldTrees {
		return
	}
	for mlid, g := range p.groups {
		for guid, m := range g.members {
			if !m.at.Valid() || recabled[m.at.Node] {
				p.place(mlid, g, guid, m)
			}
		}
		if g.foreign || g.unsound || g.isMoved(recabled, oldTrees.For(mlid), trees.For(mlid)) {
			p.dirty[mlid] = true
		}
	}
}

func isCabledAlike(a, b *fabric.Node) bool {
	return a.Absent == b.Absent && slices.EqualFunc(a.Ports, b.Ports, func(a, b fabric.Port) bool { return a.Peer == b.Peer && a.GUID == b.GUID })
}

// forget drops the entries of a switch that another model has replaced.
func (p *Planner) forget(sw fabric.NodeIndex) {
	for index := range p.wanted[sw] {
		p.changed[Block{sw, index}] = true
	}
	p.wanted[sw] = nil
	for mlid, g := range p.groups {
		if i, ok := g.exits.find(sw); ok {
			g.exits = slices.Delete(g.exits, i, i+1)
			p.dirty[mlid] = true
		}
	}
}

// isMoved reports whether any switch that carries the group has other cables, or another way up.
func (g *group) isMoved(recabled map[fabric.NodeIndex]bool, old, tree Tree) bool {
	for _, e := range g.exits {
		if sw := e.sw; recabled[sw] || int(sw) >= min(len(old), len(tree)) || old[sw] != tree[sw] {
			return true
		}
	}
	return false
}

// Set changes what a port needs of an MLID.
func (p *Planner) Set(m Member) {
	if h := p.heirs[m.Port]; h != nil {
		h.registered = true
	}
	p.place(m.MLID, p.group(m.MLID), m.Port, member{role: m.Role})
}

func (p *Planner) group(mlid iba.LID) *group {
	if p.groups[mlid] == nil {
		p.groups[mlid], p.dirty[mlid] = &group{members: map[iba.GUID]member{}}, true
	}
	return p.groups[mlid]
}

// place attaches a member where its port is now, in place of whatever the group had for it.
func (p *Planner) place(mlid iba.LID, g *group, guid iba.GUID, m member) {
	old := g.members[guid]
	m.at = p.servingPort(guid)
	if m.role == None || m.inherited && !m.at.Valid() {
		m = member{}
		delete(g.members, guid)
	} else {
		g.members[guid] = m
	}
	if old.at == m.at && old.role == m.role {
		return
	}
	p.dirty[mlid] = true
	g.leaves.count(old, -1)
	g.leaves.count(m, 1)
}

func (p *Planner) servingPort(guid iba.GUID) fabric.PortRef {
	f := p.fabric
	r := f.ByPortGUID(guid)
	if r.Num != 0 {
		r = f.Port(r).Peer
	}
	if n := f.Nodes[r.Node]; n.Absent || !n.IsSwitch() {
		return fabric.PortRef{}
	}
	return r
}

// Plan brings the tables up to date, and returns the blocks that changed. An
// MLID whose forwarding would not be sound gets none, and is named in the error.
func (p *Planner) Plan() (changed []Change, err error) {
	for _, mlid := range slices.Sorted(maps.Keys(p.dirty)) {
		g := p.groups[mlid]
		exits := p.prune(g, mlid)
		fault := verify.MulticastTree(p.fabric, exits)
		g.unsound = fault != nil
		if fault != nil {
			exits, err = nil, errors.Join(err, fmt.Errorf("MLID %#x is not forwarded: %w", uint16(mlid), fault))
		}
		p.replace(mlid, g, exits)
		g.foreign = false
		if len(g.members) == 0 {
			delete(p.groups, mlid)
		}
	}
	for b := range p.changed {
		changed = append(changed, Change{b, p.wanted[b.Switch].At(b.Index)})
	}
	slices.SortFunc(changed, func(a, b Change) int { return cmp.Or(a.Index-b.Index, int(a.Switch-b.Switch)) })
	p.dirty, p.changed = map[iba.LID]bool{}, map[Block]bool{}
	return changed, err
}

// prune keeps the links of the group's tree that have members on both sides.
func (p *Planner) prune(g *group, mlid iba.LID) fabric.Exits {
	f, tree, exits := p.fabric, p.trees.For(mlid), make(fabric.Exits, len(g.exits))
	var total int32
	for _, l := range g.leaves {
		exits[l.sw], total = l.ports, total+l.members
		for up := range tree.Above(f, l.sw) {
			p.below[up.Node] += l.members
		}
	}
	for _, l := range g.leaves {
		for up := range tree.Above(f, l.sw) {
			below := p.below[up.Node]
			if below == 0 {
				break // an earlier leaf has been this way
			}
			p.below[up.Node] = 0
			if below < total {
				for _, end := range [...]fabric.PortRef{up, f.Port(up).Peer} {
					ports := exits[end.Node]
					ports.Add(end.Num)
					exits[end.Node] = ports
				}
			}
		}
	}
	return exits
}

// replace puts a group's new exits in the tables.
func (p *Planner) replace(mlid iba.LID, g *group, exits fabric.Exits) {
	for _, old := range g.exits {
		if _, kept := exits[old.sw]; !kept {
			p.enter(old.sw, mlid, fabric.PortSet{})
		}
	}
	for sw, ports := range exits {
		if ports != g.exits.ports(sw) {
			p.enter(sw, mlid, ports)
		}
	}
	g.exits = pack(exits)
}

func (p *Planner) enter(sw fabric.NodeIndex, mlid iba.LID, ports fabric.PortSet) {
	positions, n := p.fabric.Nodes[sw].Positions(), int(mlid-iba.MinMulticastLID)
	for position, mask := range ports[:positions] {
		b := Block{sw, n/iba.MFTBlockSize*positions + position}
		if p.block(b).Masks[n%iba.MFTBlockSize] == mask {
			continue
		}
		row := append(p.wanted[sw], make(fabric.MFT, max(b.Index+1-len(p.wanted[sw]), 0))...)
		if !p.changed[b] || row[b.Index] == nil { // Plan may have given it out
			row[b.Index] = new(p.block(b))
		}
		row[b.Index].Masks[n%iba.MFTBlockSize] = mask
		p.wanted[sw], p.changed[b] = row, true
	}
}

func (p *Planner) block(b Block) (table iba.MulticastForwardingTable) {
	if held := p.wanted[b.Switch].At(b.Index); held != nil {
		table = *held
	}
	return table
}
