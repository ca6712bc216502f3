package program

import (
	"errors"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// Aliases writes the GUIDs that hosts have registered for their ports. An alias counts,
// and brings its partitions, from when the port has confirmed it until it is no longer wanted.
type Aliases struct {
	s        *smp.Session
	troubles *Troubles
	claims   *Claims
	pending  map[fabric.PortRef]map[uint8]iba.GUIDInfo
	busy     map[fabric.PortRef]bool
	wanted   map[fabric.PortRef]bool // have had any block wanted, so that what was read before is out of date
}

// NewAliases returns one that has nothing to write.
func NewAliases(s *smp.Session, troubles *Troubles, claims *Claims) *Aliases {
	return &Aliases{
		s: s, troubles: troubles, claims: claims,
		pending: map[fabric.PortRef]map[uint8]iba.GUIDInfo{}, busy: map[fabric.PortRef]bool{}, wanted: map[fabric.PortRef]bool{},
	}
}

// Read takes in the aliases that an earlier manager has given a port. done gets those that are another port's.
func (a *Aliases) Read(port fabric.PortRef, u smp.Urgency, done func(refused []iba.GUID)) {
	f := a.s.Fabric
	held := make([]iba.GUID, f.Port(port).Info.GUIDCap)
	all := &countdown{pending: 1, done: func(err error) {
		var refused []iba.GUID
		for slot := 1; slot < len(held) && err != smp.ErrStale && f.IsEndPort(port) && !a.wanted[port]; slot++ {
			switch guid := held[slot]; {
			case guid == 0 || slices.Index(held, guid) < slot:
			case a.claims.claim(fabric.Endpoint{PortRef: port}, guid) == "":
				a.record(port, slot, func(iba.GUID, int) iba.GUID { return guid }, 1)
			default:
				refused = append(refused, guid)
			}
		}
		done(refused)
	}}
	for slot := 0; slot < len(held) && len(held) > 1; slot += iba.GUIDBlockSize {
		all.pending++
		op := smp.Op{Port: port, Attribute: iba.AttrGUIDInfo, Modifier: uint32(slot / iba.GUIDBlockSize), Urgency: u}
		smp.Get(a.s, op, func(block iba.GUIDInfo, err error) {
			copy(held[slot:], block.GUIDs[:])
			all.count(err)
		})
	}
	all.count(nil)
}

// Want has one block of an end port's GUIDs written.
func (a *Aliases) Want(port fabric.PortRef, block uint8, guids iba.GUIDInfo) {
	if a.pending[port] == nil {
		a.pending[port] = map[uint8]iba.GUIDInfo{}
	}
	a.pending[port][block], a.wanted[port] = guids, true
	a.record(port, int(block)*iba.GUIDBlockSize, func(was iba.GUID, i int) iba.GUID {
		if was != guids.GUIDs[i] {
			return 0
		}
		return was
	}, iba.GUIDBlockSize)
	a.write(port)
}

// Forget drops the blocks of a port whose link has gone.
func (a *Aliases) Forget(port fabric.PortRef) {
	delete(a.pending, port)
	delete(a.wanted, port)
}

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
		if err == nil && held != wanted {
			err = a.s.Failure(iba.MethodSet, op, errors.New("the port holds other GUIDs than were written"))
		}
		switch {
		case err == smp.ErrStale && !a.s.Fabric.IsEndPort(port):
			return
		case err == smp.ErrStale:
		case err != nil:
			a.troubles.fail(at, err, func() { a.write(port) })
		case a.pending[port][block] == wanted:
			delete(a.pending[port], block)
			a.record(port, int(block)*iba.GUIDBlockSize, func(_ iba.GUID, i int) iba.GUID { return wanted.GUIDs[i] }, iba.GUIDBlockSize)
		}
		a.write(port)
	})
}

// record gives count slots from first on what value returns for each.
func (a *Aliases) record(port fabric.PortRef, first int, value func(was iba.GUID, i int) iba.GUID, count int) {
	f := a.s.Fabric
	g, changed := f.Port(port).Guests.Clone(), false
	g.Aliases = append(g.Aliases, make([]iba.GUID, max(first+count-len(g.Aliases), 0))...)
	for slot := max(first, 1); slot < first+count; slot++ {
		guid := value(g.Aliases[slot], slot-first)
		if holder := f.ByGUID(guid); holder.Valid() && holder.PortRef != port && holder.VPort == 0 && !f.ByPortGUID(guid).Valid() {
			a.claims.evict(holder, guid, "") // the SA has decided
		}
		g.Aliases[slot], changed = guid, changed || guid != g.Aliases[slot]
	}
	if changed {
		a.claims.record(port, g)
	}
}
