package perf

import (
	"encoding/binary"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

const (
	keptFormat = 1
	// keepPause is how old the kept traffic of a port may get while it counts no error.
	keepPause = time.Hour
)

// worthKeeping reports whether a first reading of the port would not give the same.
func (t *tally) worthKeeping() bool {
	r := t.rare
	if r == nil {
		return false
	}
	for c, count := range r.errors {
		if count > 0 && !r.inherited.Has(iba.Counter(c)) {
			return true
		}
	}
	return r.keptAt != 0 || r.offset != iba.CounterValues{} || r.recent != [2][iba.VL15Dropped + 1]uint32{}
}

// numbers yields each part of a tally that is kept, as the next reading needs it.
func (t *tally) numbers(visit func(uint64) uint64) {
	r := t.needRare()
	t.readAt, r.recentSince = int64(visit(uint64(t.readAt))), time.Unix(int64(visit(uint64(max(r.recentSince.Unix(), 0)))), 0)
	for _, set := range [...]*CounterSet{&t.valid, &t.wide, &r.inherited} {
		*set = CounterSet(visit(uint64(*set)))
	}
	for _, values := range [...][]uint64{t.traffic[:], r.errors[:], r.offset[:]} {
		for i := range values {
			values[i] = visit(values[i])
		}
	}
	for half := range r.recent {
		for c, count := range r.recent[half] {
			r.recent[half][c] = uint32(visit(uint64(count)))
		}
	}
}

func (t *tally) encode() string {
	text := []byte{keptFormat}
	t.numbers(func(n uint64) uint64 {
		text = binary.AppendUvarint(text, n)
		return n
	})
	return string(text)
}

// decodeTally returns that of a port which was never read, for text that it does not understand.
func decodeTally(text string) (t tally) {
	if text == "" || text[0] != keptFormat {
		return t
	}
	rest, sound := []byte(text[1:]), true
	t.numbers(func(uint64) uint64 {
		n, size := binary.Uvarint(rest)
		rest, sound = rest[max(size, 0):], sound && size > 0
		return n
	})
	if !sound || len(rest) > 0 || t.readAt <= 0 {
		return tally{}
	}
	t.rare.keptAt = t.readAt
	return t
}

// recordKept is tally.record, which goes on from what an earlier run or another manager has counted. The caller holds the lock.
func (m *Monitor) recordKept(node iba.GUID, port uint8, t *tally, s *sample) (rise iba.CounterValues) {
	if m.cfg.Memory == nil {
		return t.record(s)
	}
	stale := false
	if t.readAt == 0 {
		*t = decodeTally(m.cfg.Memory.Totals(node, port))
		stale = t.readAt != 0 && s.at.Sub(time.Unix(0, t.readAt)) > keepPause+RecentPeriod
	}
	var errors, offset iba.CounterValues
	if t.rare != nil {
		errors, offset = t.rare.errors, t.rare.offset
	}
	rise = t.record(s)
	if stale { // nobody knows when those were counted
		clear(t.rare.recent[:])
	}
	if r := t.rare; r != nil && (r.errors != errors || r.offset != offset || time.Duration(t.readAt-r.keptAt) >= keepPause) {
		m.keep(node, port, t)
	}
	return rise
}

func (m *Monitor) keep(node iba.GUID, port uint8, t *tally) {
	if m.cfg.Memory != nil && t.worthKeeping() {
		t.rare.keptAt = t.readAt
		m.cfg.Memory.KeepTotals(node, port, t.encode())
	}
}

func (m *Monitor) forget(guid iba.GUID) {
	for i, t := range m.nodes[guid].ports {
		if t.rare != nil && t.rare.keptAt != 0 {
			m.cfg.Memory.KeepTotals(guid, uint8(i+1), "")
		}
	}
	delete(m.nodes, guid)
}
