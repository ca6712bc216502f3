package partition

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Table lays an endpoint's keys out in table, which is as long as its own.
//
// A queue pair names its partition by slot. So a key stays where past has it,
// and a slot that past shows as used goes to another partition only when no
// other is left. Slot 0 is the exception: it holds the indx0 or the default key.
func (p *Plan) Table(table []iba.PKey, e fabric.Endpoint, past []iba.PKey) {
	m := p.Of(e)
	clear(table)
	if len(m.keys) == 0 || len(table) == 0 {
		return
	}
	if p.policy.Repack {
		past = nil
	}
	table[0] = m.first
	place(table, 1, m.keys, past)
}

// GuardTable lays out the table of the switch port that faces a host, from the
// host's keys and what the switch port holds.
func GuardTable(table, host, held []iba.PKey) {
	clear(table)
	keys := make([]iba.PKey, 0, 32)
	for _, key := range host {
		// A switch passes the limited key of a partition whose full key it has.
		if key.Base() != 0 && (key.IsFull() || !slices.Contains(host, key|iba.FullMember)) {
			keys = append(keys, key)
		}
	}
	// Within one block, keys move in a single write. Across blocks, a moving key
	// could be missing between two writes, and the host's traffic with it.
	if len(keys) <= iba.PKeyBlockSize && used(held) <= iba.PKeyBlockSize {
		held = nil
	}
	place(table, 0, keys, held)
}

// place puts those keys that table lacks into its slots from start on.
func place(table []iba.PKey, start int, keys, past []iba.PKey) {
	past = past[:min(used(past), len(table))]
	pending := slices.DeleteFunc(slices.Clone(keys), func(key iba.PKey) bool { return slices.Contains(table[:start], key) })
	// The same key has the first claim on a slot, and then the other membership.
	for _, flip := range []iba.PKey{0, iba.FullMember} {
		for slot := start; slot < len(past); slot++ {
			if i := slices.Index(pending, past[slot]^flip); i >= 0 && table[slot] == 0 {
				table[slot] = pending[i]
				pending = slices.Delete(pending, i, i+1)
			}
		}
	}
	fill := func(from int, free func(slot int) bool) {
		for slot := from; slot < len(table) && len(pending) > 0; slot++ {
			if table[slot] == 0 && free(slot) {
				table[slot], pending = pending[0], pending[1:]
			}
		}
	}
	fill(max(start, len(past)), func(int) bool { return true })
	fill(start, func(slot int) bool { return slot >= len(past) || past[slot].Base() == 0 })
	fill(start, func(int) bool { return true })
}

// used is the length of a table without its empty end.
func used(table []iba.PKey) int {
	n := len(table)
	for n > 0 && table[n-1].Base() == 0 {
		n--
	}
	return n
}

// Remember returns past brought up to date with what a port holds: each slot
// has the last key that was in it. It may edit past.
func Remember(past, held []iba.PKey) []iba.PKey {
	held = held[:used(held)]
	for slot, key := range past {
		if key != 0 && slices.ContainsFunc(held, func(k iba.PKey) bool { return rank(k) == rank(key) }) {
			past[slot] = 0
		}
	}
	past = append(past, make([]iba.PKey, max(0, len(held)-len(past)))...)
	for slot, key := range held {
		if key.Base() != 0 {
			past[slot] = key
		}
	}
	return past
}
