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
	return tablesOf(f.Port(port).Tables).PKeys
}

// configured reports whether a manager has been at a port's device since its reset.
func configured(f *fabric.Fabric, port fabric.PortRef) bool {
	return f.Port(f.EndPort(port)).Info.LID != 0 || f.Port(port).Info.PortState > iba.PortInit && port.Num != 0
}

func pkeyOp(f *fabric.Fabric, port fabric.PortRef, slot int) smp.Op {
	op := smp.Op{Port: port, Attribute: iba.AttrPKeyTable, Modifier: uint32(slot / iba.PKeyBlockSize)}
	if f.Nodes[port.Node].IsSwitch() {
		op.Modifier |= uint32(port.Num) << 16
	}
	return op
}

// copyBlock takes the keys of a reply, in which 0x8000 is an empty slot as well.
func copyBlock(into []iba.PKey, block *iba.PKeyTable) {
	for i, key := range block.Keys[:min(len(into), iba.PKeyBlockSize)] {
		if into[i] = key; key.Base() == 0 {
			into[i] = 0
		}
	}
}

// A tableWriter writes P_Key tables and records what is confirmed.
type tableWriter struct {
	*smp.Session
	failed func(fabric.PortRef)
	shared map[recorded]*fabric.PortTables
}

// recorded identifies the tables of ports that had the same before, and were given the same keys.
type recorded struct {
	before *fabric.PortTables
	keys   string
}

func (w *tableWriter) record(port fabric.PortRef, keys []iba.PKey) {
	packed := make([]byte, 0, 256)
	for _, key := range keys {
		packed = binary.BigEndian.AppendUint16(packed, uint16(key))
	}
	before := w.Fabric.Port(port).Tables
	after := w.shared[recorded{before, string(packed)}]
	if after == nil {
		after = new(tablesOf(before))
		after.PKeys = keys
		if w.shared == nil {
			w.shared = map[recorded]*fabric.PortTables{}
		}
		w.shared[recorded{before, string(packed)}] = after
	}
	w.Fabric.EditPort(port).Tables = after
}

// tablesOf returns a copy of what is confirmed, which may be nothing.
func tablesOf(confirmed *fabric.PortTables) fabric.PortTables {
	if confirmed == nil {
		return fabric.PortTables{}
	}
	return *confirmed
}

// write sends the blocks of wanted that are not known to be held. Each slot is
// therefore at all times as it was or as it is to be.
func (w *tableWriter) write(port fabric.PortRef, held, wanted []iba.PKey) {
	var differing []int
	for slot := 0; slot < len(wanted); slot += iba.PKeyBlockSize {
		if end := min(slot+iba.PKeyBlockSize, len(wanted)); end > len(held) || !slices.Equal(held[slot:end], wanted[slot:end]) {
			differing = append(differing, slot)
		}
	}
	if len(differing) == 0 {
		return
	}
	table, pending, good := slices.Clone(wanted), len(differing), true
	for _, slot := range differing {
		var block iba.PKeyTable
		size := copy(block.Keys[:], table[slot:])
		op := pkeyOp(w.Fabric, port, slot)
		smp.Set(w.Session, op, &block, func(reply iba.PKeyTable, err error) {
			if copyBlock(reply.Keys[:], &reply); err == nil && !slices.Equal(reply.Keys[:size], table[slot:slot+size]) {
				path, _ := w.Paths.To(w.Fabric, port)
				err = errNotTaken
				w.Failures = append(w.Failures, &smp.Error{Method: iba.MethodSet, Op: op, Place: w.Fabric.PortName(port), Path: path, Err: err})
			}
			good = good && err == nil
			if pending--; pending == 0 && good {
				w.record(port, table)
			} else if pending == 0 {
				w.record(port, nil)
				w.failed(port)
			}
		})
	}
}

// A tableReader reads the P_Key tables that are unknown and cannot simply be overwritten.
type tableReader struct {
	tableWriter
	whole   bool // partitions are kept apart, so every block matters
	inspect bool // we must find out whether anyone has set up partitions
}

func (r *tableReader) read(port fabric.PortRef) {
	f := r.Fabric
	held, size := heldKeys(f, port), partition.Capacity(f, port)
	switch {
	case size == 0 || held != nil && (!r.whole || len(held) >= size):
	case configured(f, port):
		r.readBlocks(port, held, size, func(table []iba.PKey) { r.record(port, table) })
	case r.inspect && f.IsEndPort(port):
		// Managers fill a table from its start, so a first block that is as it
		// left the factory vouches for the rest of a port that has never had a LID.
		r.readBlocks(port, nil, min(size, iba.PKeyBlockSize), func(first []iba.PKey) {
			untouched := first[0].Base() == iba.DefaultPKey && !slices.ContainsFunc(first[1:], func(key iba.PKey) bool { return key != 0 })
			if untouched || len(first) == size {
				r.record(port, first)
			} else {
				r.readBlocks(port, first, size, func(table []iba.PKey) { r.record(port, table) })
			}
		})
	}
}

// readBlocks extends known to size slots, and calls done if every block arrives.
func (r *tableReader) readBlocks(port fabric.PortRef, known []iba.PKey, size int, done func([]iba.PKey)) {
	table := make([]iba.PKey, size)
	start := copy(table, known)
	pending := (size - start + iba.PKeyBlockSize - 1) / iba.PKeyBlockSize
	for slot := start; slot < size; slot += iba.PKeyBlockSize {
		smp.Get(r.Session, pkeyOp(r.Fabric, port, slot), func(block iba.PKeyTable, err error) {
			if err != nil {
				return
			}
			copyBlock(table[slot:], &block)
			if pending--; pending == 0 {
				done(table)
			}
		})
	}
}
