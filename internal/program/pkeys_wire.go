package program

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
)

var errNotTaken = errors.New("the device holds something other than what was written")

// heldKeys returns the confirmed start of a port's table, in whole blocks. Empty slots are 0.
func heldKeys(f *fabric.Fabric, port fabric.PortRef) []iba.PKey {
	return f.HeldKeys(fabric.Endpoint{PortRef: port})
}

// configured reports whether a manager has been at a port's device since its reset.
func configured(f *fabric.Fabric, port fabric.PortRef) bool {
	return f.Port(f.EndPort(port)).Info.LID != 0 || f.Port(port).Info.PortState > iba.PortInit && port.Num != 0
}

func pkeyOp(f *fabric.Fabric, port fabric.PortRef, u smp.Urgency) smp.Op {
	op := smp.Op{Port: port, Urgency: u, Attribute: iba.AttrPKeyTable}
	if f.Nodes[port.Node].IsSwitch() {
		op.Modifier = uint32(port.Num) << 16
	}
	return op
}

// copyBlock takes the keys of a reply, in which 0x8000 is an empty slot as well.
func copyBlock(into []iba.PKey, block *iba.PKeyTable) {
	for i, key := range block.Keys[:min(len(into), iba.PKeyBlockSize)] {
		into[i] = key
		if key.Base() == 0 {
			into[i] = 0
		}
	}
}

// pkeyWire reads and writes P_Key tables, and records what is confirmed.
type pkeyWire struct {
	s      *smp.Session
	shared map[recorded]*fabric.PortTables
}

// mostShared bounds the tables that are remembered for other ports to share.
const mostShared = 1024

// recorded identifies the tables of ports that had the same before, and were given the same keys.
type recorded struct {
	before *fabric.PortTables
	keys   string
}

func (w *pkeyWire) record(port fabric.PortRef, keys []iba.PKey) {
	packed := make([]byte, 0, 256)
	for _, key := range keys {
		packed = binary.BigEndian.AppendUint16(packed, uint16(key))
	}
	before := w.s.Fabric.Port(port).Tables
	after := w.shared[recorded{before, string(packed)}]
	if after == nil {
		after = new(tablesOf(before))
		after.PKeys = keys
		if w.shared == nil || len(w.shared) == mostShared {
			w.shared = map[recorded]*fabric.PortTables{}
		}
		w.shared[recorded{before, string(packed)}] = after
	}
	w.s.Fabric.EditPort(port).Tables = after
}

// tablesOf returns a copy of what is confirmed, which may be nothing.
func tablesOf(confirmed *fabric.PortTables) fabric.PortTables {
	if confirmed == nil {
		return fabric.PortTables{}
	}
	return *confirmed
}

func (w *pkeyWire) write(c PKeyChange, u smp.Urgency, ended func(error)) {
	port, table := c.Port, slices.Clone(c.Wanted)
	writeKeys(w.s, pkeyOp(w.s.Fabric, port, u), c.Held, table, func(err error) {
		switch {
		case err == nil:
			w.record(port, table)
		case err != smp.ErrStale && w.s.Fabric.Has(port):
			w.record(port, nil)
		}
		ended(err)
	})
}

// atSlot returns the request for a slot's block, given that for the first.
func atSlot(op smp.Op, slot int) smp.Op {
	op.Modifier |= uint32(slot / iba.PKeyBlockSize)
	return op
}

// writeKeys sends the blocks that are not known to be held. Each slot is therefore
// at all times as it was or as it is to be.
func writeKeys(s *smp.Session, op smp.Op, held, table []iba.PKey, done func(error)) {
	all := &countdown{pending: 1, done: done}
	for slot := 0; slot < len(table); slot += iba.PKeyBlockSize {
		end := min(slot+iba.PKeyBlockSize, len(table))
		if end <= len(held) && slices.Equal(held[slot:end], table[slot:end]) {
			continue
		}
		var block iba.PKeyTable
		copy(block.Keys[:], table[slot:])
		all.pending++
		smp.Set(s, atSlot(op, slot), &block, func(reply iba.PKeyTable, err error) {
			copyBlock(reply.Keys[:], &reply)
			if err == nil && !slices.Equal(reply.Keys[:end-slot], table[slot:end]) {
				err = s.Failure(iba.MethodSet, atSlot(op, slot), errNotTaken)
			}
			all.count(err)
		})
	}
	all.count(nil)
}

// survey reads a table that is unknown and cannot simply be overwritten. whole says
// that partitions are kept apart, so that every block matters, and inspect that we
// must find out whether anyone has set up partitions.
func (w *pkeyWire) survey(port fabric.PortRef, whole, inspect bool, ended func(error)) {
	f := w.s.Fabric
	held, size := heldKeys(f, port), partition.Capacity(f, port)
	keep := func(table []iba.PKey, err error) {
		if err == nil {
			w.record(port, table)
		}
		ended(err)
	}
	switch {
	case size == 0 || held != nil && (!whole || len(held) >= size):
		ended(nil)
	case configured(f, port):
		w.read(port, held, size, smp.Activate, keep)
	case inspect && f.IsEndPort(port):
		// Managers fill a table from its start, so a first block that is as it
		// left the factory vouches for the rest of a port that has never had a LID.
		w.read(port, nil, min(size, iba.PKeyBlockSize), smp.Activate, func(first []iba.PKey, err error) {
			if err != nil || first[0].Base() == iba.DefaultPKey && !slices.ContainsFunc(first[1:], func(key iba.PKey) bool { return key != 0 }) {
				keep(first, err)
			} else {
				w.read(port, first, size, smp.Activate, keep)
			}
		})
	default:
		ended(nil)
	}
}

func (w *pkeyWire) read(port fabric.PortRef, known []iba.PKey, size int, u smp.Urgency, done func([]iba.PKey, error)) {
	readKeys(w.s, pkeyOp(w.s.Fabric, port, u), known, size, done)
}

// readKeys extends known to size slots.
func readKeys(s *smp.Session, op smp.Op, known []iba.PKey, size int, done func([]iba.PKey, error)) {
	table := make([]iba.PKey, size)
	all := &countdown{pending: 1, done: func(err error) { done(table, err) }}
	for slot := copy(table, known); slot < size; slot += iba.PKeyBlockSize {
		all.pending++
		smp.Get(s, atSlot(op, slot), func(block iba.PKeyTable, err error) {
			copyBlock(table[slot:], &block)
			all.count(err)
		})
	}
	all.count(nil)
}
