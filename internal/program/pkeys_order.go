package program

import (
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A PKeyChange is a table that differs from what is wanted. Held is nil where it is unknown.
type PKeyChange struct {
	Port         fabric.PortRef
	Held, Wanted []iba.PKey
}

func (c PKeyChange) adds() bool {
	return slices.ContainsFunc(c.Wanted, func(key iba.PKey) bool { return key != 0 && !slices.Contains(c.Held, key) })
}

// withoutRemoved is the held table, less the memberships that the wanted one lacks.
func (c PKeyChange) withoutRemoved() []iba.PKey {
	table := slices.Clone(c.Held)
	for slot, key := range table {
		switch {
		case key == 0 || slices.Contains(c.Wanted, key):
		case key.IsFull() && slices.Contains(c.Wanted, key.Base()):
			table[slot] = key.Base()
		case !slices.Contains(c.Wanted, key|iba.FullMember):
			table[slot] = 0
		}
	}
	return table
}

// leaves lists the partitions in which the port is to have less than it holds.
func (c PKeyChange) leaves() (partitions []iba.PKey) {
	for slot, key := range c.withoutRemoved() {
		if key != c.Held[slot] {
			partitions = append(partitions, c.Held[slot].Base())
		}
	}
	return partitions
}

// joins lists those in which it is to have more.
func (c PKeyChange) joins() (partitions []iba.PKey) {
	for _, key := range c.Wanted {
		if key != 0 && !slices.Contains(c.Held, key) && !slices.Contains(c.Held, key|iba.FullMember) {
			partitions = append(partitions, key.Base())
		}
	}
	return partitions
}

// anyPartition stands for whatever a port may hold whose table has yet to be read.
const anyPartition iba.PKey = 0

// leavers are the live ports that have yet to leave a partition. No port joins it
// before they have, or the host that leaves and the one that joins would be together.
type leavers struct {
	s        *smp.Session
	troubles *Troubles
	of       map[iba.PKey]map[fabric.PortRef]bool
	leaves   map[fabric.PortRef][]iba.PKey
	parked   map[iba.PKey]map[fabric.PortRef]bool
	changed  bool
	version  uint64 // of troubles, when last looked at
}

func newLeavers(s *smp.Session, troubles *Troubles) leavers {
	return leavers{
		s: s, troubles: troubles,
		of: map[iba.PKey]map[fabric.PortRef]bool{}, leaves: map[fabric.PortRef][]iba.PKey{}, parked: map[iba.PKey]map[fabric.PortRef]bool{},
	}
}

func enter(sets map[iba.PKey]map[fabric.PortRef]bool, key iba.PKey, r fabric.PortRef) {
	if sets[key] == nil {
		sets[key] = map[fabric.PortRef]bool{}
	}
	sets[key][r] = true
}

func (l *leavers) set(r fabric.PortRef, partitions []iba.PKey, unread bool) {
	if unread {
		partitions = append(partitions, anyPartition)
	}
	if len(l.leaves)+len(partitions) == 0 || slices.Equal(partitions, l.leaves[r]) {
		return
	}
	for _, key := range l.leaves[r] {
		delete(l.of[key], r)
		if len(l.of[key]) == 0 {
			delete(l.of, key)
		}
	}
	delete(l.leaves, r)
	for _, key := range partitions {
		enter(l.of, key, r)
		l.leaves[r] = partitions
	}
	l.changed = true
}

// excused reports whether nobody need wait for a port. A host that does not take
// its table is out of a partition all the same once its switch port keeps it out.
func (l *leavers) excused(r fabric.PortRef, key iba.PKey, forLivePort bool) bool {
	f := l.s.Fabric
	switch {
	case !f.Has(r):
		return true
	case key == anyPartition || !forLivePort:
		return l.troubles.Failing(keysOf(r)) || l.s.Late(r)
	case !l.troubles.Failing(keysOf(r)):
		return false
	case r.Num == 0:
		return true // no tenant is there
	}
	guard := f.Port(r).Peer
	if !f.IsEndPort(r) || !guard.Valid() {
		return false
	}
	info := f.Port(guard).Info
	return info.PartitionEnforcementInbound && info.PartitionEnforcementOutbound && heldKeys(f, guard) != nil && !l.of[key][guard]
}

func (l *leavers) blocks(key iba.PKey, forLivePort bool) bool {
	for r := range l.of[key] {
		if !l.excused(r, key, forLivePort) {
			return true
		}
	}
	return false
}

// park reports whether a change has to wait, and if so has its port returned by release.
func (l *leavers) park(c PKeyChange, live bool) bool {
	if len(l.of) == 0 {
		return false
	}
	joins := c.joins()
	if len(joins) > 0 && live {
		joins = append(joins, anyPartition)
	}
	for _, key := range joins {
		if l.blocks(key, live) {
			enter(l.parked, key, c.Port)
			return true
		}
	}
	return false
}

func (l *leavers) inTheWay(c PKeyChange) fabric.PortRef {
	for _, key := range c.joins() {
		for _, r := range slices.SortedFunc(maps.Keys(l.of[key]), fabric.PortRef.Compare) {
			if !l.excused(r, key, true) {
				return r
			}
		}
	}
	return fabric.PortRef{}
}

// release returns the ports that may be able to go on. late says that some device has become late.
func (l *leavers) release(late bool) (ports []fabric.PortRef) {
	if len(l.parked) == 0 || !l.changed && !late && l.version == l.troubles.Version() {
		return nil
	}
	l.changed, l.version = false, l.troubles.Version()
	for key, parked := range l.parked {
		if !l.blocks(key, false) {
			ports = slices.AppendSeq(ports, maps.Keys(parked))
			delete(l.parked, key)
		}
	}
	slices.SortFunc(ports, fabric.PortRef.Compare)
	return ports
}
