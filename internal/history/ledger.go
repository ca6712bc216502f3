package history

import (
	"iter"
	"time"
)

// A Ledger is a copy of what some part of the master holds, in a form of that part's, for the next master to start from.
type Ledger struct {
	store *store
	kind  byte
}

// Joins is for the multicast joins that were refused.
func (m *Memory) Joins() Ledger { return Ledger{m.store, joinRecord} }

// Modules is for what cables and transceivers have shown, and where they have been.
func (m *Memory) Modules() Ledger { return Ledger{m.store, moduleRecord} }

// Verdict is for the findings of the last reading of cables.
func (m *Memory) Verdict() Ledger { return Ledger{m.store, verdictRecord} }

// Version changes with any record.
func (l Ledger) Version() uint64 { return l.store.version(l.kind) }

// Each visits the keys and values.
func (l Ledger) Each(visit func(key, value string)) {
	l.store.each(l.kind, func(key, value string, _ time.Time) { visit(key[1:], value) })
}

// Replace keeps those records and no others, as far as there is room. It touches only the ones that differ or have begun to age.
func (l Ledger) Replace(records iter.Seq2[string, string]) {
	kept, limit := map[string]bool{}, limits[l.kind]
	for key, value := range records {
		if len(kept) == limit.count/2 {
			break
		}
		kept[key] = true
		if held, at := l.store.get(string(l.kind) + key); held != value || time.Since(at) > limit.age/30 {
			l.store.override(string(l.kind)+key, value)
		}
	}
	l.Each(func(key, _ string) {
		if !kept[key] {
			l.store.override(string(l.kind)+key, "")
		}
	})
}
