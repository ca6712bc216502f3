// Package alias keeps the alias GUIDs of ports, which SR-IOV functions of the
// ConnectX-3 kind ask for with GUIDInfoRecords. A Table is safe for concurrent
// lookups, but only one goroutine at a time may change it.
package alias

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// openIB is the company ID at the start of the GUIDs that a subnet manager makes up.
const openIB = 0x001405

// A Table holds the aliases of a subnet.
type Table struct {
	journal *state.Journal
	// announce is told of each alias that comes or goes.
	announce func(port, alias iba.GUID, inService bool)

	claims     map[iba.GUID]iba.GUID
	registered map[iba.GUID]bool // the ports that have asked for any change

	mu     sync.RWMutex
	owners map[iba.GUID]iba.GUID
	slots  map[iba.GUID][]iba.GUID // by port, and then by index
	stale  map[Block]bool          // what the devices have yet to be told
}

// A Block names eight slots of a port.
type Block struct {
	Port  iba.GUID
	Index uint8
}

// New returns an empty table that notes changes in journal.
func New(journal *state.Journal, announce func(port, alias iba.GUID, inService bool)) *Table {
	t := &Table{journal: journal, announce: announce}
	t.Reset(nil)
	return t
}

// Reset replaces all aliases.
func (t *Table) Reset(saved []state.Alias) {
	t.mu.Lock()
	t.owners, t.slots, t.stale = map[iba.GUID]iba.GUID{}, map[iba.GUID][]iba.GUID{}, map[Block]bool{}
	t.mu.Unlock()
	t.claims, t.registered = map[iba.GUID]iba.GUID{}, map[iba.GUID]bool{}
	for _, a := range saved {
		if a.Index > 0 && t.Owner(a.GUID) == 0 {
			t.store(a)
		}
	}
}

// Owner returns the port GUID behind an alias, or 0.
func (t *Table) Owner(alias iba.GUID) iba.GUID {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.owners[alias]
}

// Of returns the aliases of a port.
func (t *Table) Of(port iba.GUID) []iba.GUID {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(t.slots[port]), func(g iba.GUID) bool { return g == 0 })
}

// GUIDs returns what a block holds, with the port's own GUID in the first slot of all.
func (t *Table) GUIDs(port iba.GUID, block uint8) (guids [iba.GUIDBlockSize]iba.GUID) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	slots := t.slots[port]
	copy(guids[:], slots[min(int(block)*iba.GUIDBlockSize, len(slots)):])
	if block == 0 {
		guids[0] = port
	}
	return guids
}

// All lists the aliases in order of port and index.
func (t *Table) All() (all []state.Alias) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, port := range slices.Sorted(maps.Keys(t.slots)) {
		for index, guid := range t.slots[port] {
			if guid != 0 {
				all = append(all, state.Alias{Port: port, Index: uint8(index), GUID: guid})
			}
		}
	}
	return all
}

// Len is the number of aliases.
func (t *Table) Len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.owners)
}

// TakeStale returns the blocks that were asked for since it was last called.
func (t *Table) TakeStale() []Block {
	t.mu.Lock()
	defer t.mu.Unlock()
	blocks := slices.Collect(maps.Keys(t.stale))
	clear(t.stale)
	return blocks
}

// store fills a slot, or empties it for GUID 0, and returns what it held.
func (t *Table) store(a state.Alias) (old iba.GUID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	slots := t.slots[a.Port]
	slots = append(slots, make([]iba.GUID, max(int(a.Index)+1-len(slots), 0))...)
	old, slots[a.Index] = slots[a.Index], a.GUID
	delete(t.owners, old)
	if a.GUID != 0 {
		t.owners[a.GUID] = a.Port
	}
	t.slots[a.Port] = slots
	if slices.Max(slots) == 0 {
		delete(t.slots, a.Port)
	}
	// An unchanged slot is written too: a host that asks again may have been reset.
	t.stale[Block{a.Port, a.Index / iba.GUIDBlockSize}] = true
	return old
}

func (t *Table) change(a state.Alias) {
	old := t.store(a)
	if old == a.GUID {
		return
	}
	if old != 0 {
		t.announce(a.Port, old, false)
	}
	if a.GUID == 0 {
		t.journal.Delete(a)
		return
	}
	t.journal.Put(a)
	t.announce(a.Port, a.GUID, true)
}

// Reconcile drops the aliases of ports that have left, and those that a real port turns out to have.
func (t *Table) Reconcile(v *query.View) {
	for _, a := range t.All() {
		if !v.InService(a.Port).Valid() || v.WasPhysical(a.GUID) {
			t.change(state.Alias{Port: a.Port, Index: a.Index})
		}
	}
}

// invent makes up an alias. A slot gets the same one every time, under any
// manager, unless that is taken.
func (t *Table) invent(v *query.View, port iba.GUID, index uint8) iba.GUID {
	hash := fnv.New32a()
	hash.Write(binary.BigEndian.AppendUint64([]byte{index}, uint64(port)))
	for serial := hash.Sum32(); ; serial++ {
		if guid := openIB<<40 | iba.GUID(v.Settings.SMAssignedGUID)<<32 | iba.GUID(serial); t.isFree(v, guid) {
			return guid
		}
	}
}

func (t *Table) isFree(v *query.View, guid iba.GUID) bool {
	return t.Owner(guid) == 0 && !v.WasPhysical(guid) && v.Fabric.ByGUID(guid).VPort == 0
}

// HasStale reports whether TakeStale or TakeClaims has anything to return.
func (t *Table) HasStale() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.stale)+len(t.claims) > 0
}
