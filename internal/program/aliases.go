package program

import (
	"errors"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// Aliases writes the GUIDs that hosts have registered for their ports.
type Aliases struct {
	// Changed is told of a port whose confirmed aliases have changed.
	Changed func(fabric.PortRef)

	s        *smp.Session
	troubles *Troubles
	pending  map[fabric.PortRef]map[uint8]iba.GUIDInfo
	busy     map[fabric.PortRef]bool
}

// NewAliases returns one that has nothing to write.
func NewAliases(s *smp.Session, troubles *Troubles) *Aliases {
	return &Aliases{s: s, troubles: troubles, pending: map[fabric.PortRef]map[uint8]iba.GUIDInfo{}, busy: map[fabric.PortRef]bool{}}
}

// Want has one block of an end port's GUIDs written.
func (a *Aliases) Want(port fabric.PortRef, block uint8, guids iba.GUIDInfo) {
	if a.pending[port] == nil {
		a.pending[port] = map[uint8]iba.GUIDInfo{}
	}
	a.pending[port][block] = guids
	a.write(port)
}

// Forget drops the blocks of a port whose link has gone.
func (a *Aliases) Forget(port fabric.PortRef) { delete(a.pending, port) }

func (a *Aliases) write(port fabric.PortRef) {
	at := Place{port, iba.AttrGUIDInfo}
	if a.busy[port] || a.troubles.backingOff(at) {
		return
	}
	if len(a.pending[port]) == 0 {
		delete(a.pending, port)
		a.troubles.clear(at)
		return
	}
	block := slices.Min(slices.Collect(maps.Keys(a.pending[port])))
	wanted := a.pending[port][block]
	op := smp.Op{Port: port, Attribute: iba.AttrGUIDInfo, Modifier: uint32(block), Urgency: a.troubles.urgency(at, smp.Join)}
	a.busy[port] = true
	smp.Set(a.s, op, &wanted, func(held iba.GUIDInfo, err error) {
		delete(a.busy, port)
		if err == nil {
			a.record(port, block, &held)
		}
		if err == nil && held != wanted {
			err = a.s.Failure(iba.MethodSet, op, errors.New("the port holds other GUIDs than were written"))
		}
		switch {
		case err == smp.ErrStale:
			return
		case err != nil:
			a.troubles.fail(at, err, func() { a.write(port) })
		case a.pending[port][block] == wanted:
			delete(a.pending[port], block)
		}
		a.write(port)
	})
}

func (a *Aliases) record(port fabric.PortRef, block uint8, held *iba.GUIDInfo) {
	tables, first := tablesOf(a.s.Fabric.Port(port).Tables), int(block)*iba.GUIDBlockSize
	tables.Aliases = slices.Concat(tables.Aliases, make([]iba.GUID, max(first+iba.GUIDBlockSize-len(tables.Aliases), 0)))
	copy(tables.Aliases[first:], held.GUIDs[:])
	a.s.Fabric.EditPort(port).Tables = &tables
	a.Changed(port)
}
