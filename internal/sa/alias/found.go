package alias

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// Found are the aliases that a port was seen to hold, from an earlier manager.
type Found struct {
	Port  iba.GUID
	Slots []iba.GUID
	// Superseded says that the table has all that the port has registered since.
	Superseded bool
}

// Adopt takes in found aliases, unless the table knows better. Where it does, the port is written.
func (t *Table) Adopt(found Found) {
	known := t.slots[found.Port]
	for index, guid := range found.Slots {
		switch a := (state.Alias{Port: found.Port, Index: uint8(index), GUID: guid}); {
		case guid == 0 || index < len(known) && known[index] == guid:
		case found.Superseded || t.registered[found.Port] || t.Owner(guid) != 0 || index < len(known) && known[index] != 0:
			t.markStale(a)
		default:
			block := Block{a.Port, a.Index / iba.GUIDBlockSize}
			wasStale := t.isStale(block)
			t.store(a)
			t.journal.Put(a)
			t.setStale(block, wasStale)
		}
	}
}

func (t *Table) isStale(b Block) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.stale[b]
}

func (t *Table) markStale(a state.Alias) {
	t.setStale(Block{a.Port, a.Index / iba.GUIDBlockSize}, true)
}

func (t *Table) setStale(b Block, stale bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.stale, b)
	if stale {
		t.stale[b] = true
	}
}

// claim reports whether a port may have a GUID as an alias. It takes it from a port that gets nothing
// by it for one that does, or a confined host could keep another's guest out by asking first.
func (t *Table) claim(v *query.View, port fabric.PortRef, guid iba.GUID) bool {
	holder := v.InService(t.Owner(guid))
	if holder.Valid() && v.Partitions.Entitled(v.Fabric, port, guid) && !v.Partitions.Entitled(v.Fabric, holder.PortRef, guid) {
		owner := t.Owner(guid)
		t.change(state.Alias{Port: owner, Index: uint8(slices.Index(t.slots[owner], guid))})
		t.claims[owner] = guid
	}
	free := t.isFree(v, guid)
	t.claims[v.Fabric.Port(port).GUID] = 0
	if !free {
		t.claims[v.Fabric.Port(port).GUID] = guid
	}
	return free
}

// TakeClaims returns, by port, the latest GUID that was refused since the last call, or 0 if one was then given.
func (t *Table) TakeClaims() map[iba.GUID]iba.GUID {
	claims := t.claims
	t.claims = map[iba.GUID]iba.GUID{}
	return claims
}
