package health

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// The shelf holds that many modules that are in no port, for that long.
	shelfSize = 1 << 16
	shelfLife = 30 * 24 * time.Hour
	// mostStays is how many earlier ports a module remembers.
	mostStays = 8
	mostAlike = 8 // a splitter cable has five ends
)

// A baseline is the best that an end has shown twice in a row, so that one odd reading does not set it.
type baseline struct {
	rx, tx light
	raw    float32 // of the worst lane
	hasRaw bool
}

// forgetPath is for a transceiver that has another fibre or far end. Only what it sends is its own.
func (b *baseline) forgetPath() { *b = baseline{tx: b.tx} }

func (l *light) raise(before, now *light) {
	for lane, level := range now.levels() {
		if lane >= int(l.lanes) {
			l.level[lane] = level
		} else if lane < int(before.lanes) {
			l.level[lane] = max(l.level[lane], min(level, before.level[lane]))
		}
	}
	l.lanes = max(l.lanes, now.lanes)
}

func (b *baseline) lowerRaw(before, now *rates) {
	switch {
	case now.seconds == 0:
	case !b.hasRaw:
		b.raw, b.hasRaw = now.worst, true
	case before.seconds != 0:
		b.raw = min(b.raw, max(before.worst, now.worst))
	}
}

// A history is where a module has been, and what was found wrong with it. It is replaced, never edited.
type history struct {
	stays  []stay // earlier ones, the oldest first
	faults []fault
}

type stay struct {
	at          place
	from, until stamp
}

// A fault is the first finding of its kind against a module.
type fault struct {
	kind  string
	at    place
	since stamp
}

func (h *history) withStay(s stay) *history {
	next := *cmp.Or(h, new(history))
	next.stays = append(slices.Clone(next.stays[max(len(next.stays)+1-mostStays, 0):]), s)
	return &next
}

func (h *history) hasFault(kind string) bool {
	return h != nil && slices.ContainsFunc(h.faults, func(f fault) bool { return f.kind == kind })
}

func (h *history) withFault(f fault) *history {
	next := *cmp.Or(h, new(history))
	next.faults = append(slices.Clone(next.faults), f)
	return &next
}

// shelved is a module that has left its port.
type shelved struct {
	tag tag
	stay
	far     place
	tx      light // as last read
	usual   baseline
	history *history
}

func (e *end) shelved(at place) shelved {
	return shelved{e.module.tag(), stay{at, e.since, stampOf(time.Now())}, e.link.far(), e.module.tx, e.usual, e.history}
}

// A shelf keeps what is known of modules between one port and the next.
type shelf struct {
	modules map[tag][]shelved
	size    int
}

// follow gives the modules that have arrived their past. It runs after a round,
// so that it does not matter whether the old port or the new was read first.
func (s *shelf) follow(st *state, began stamp, departed []shelved, arrived []place) {
	edit := st.edit()
	for _, gone := range departed {
		s.put(gone)
	}
	for _, at := range arrived {
		m := &st.end(at).module
		old, found := s.take(m, at)
		if found {
			edit.end(at).resume(&old, at)
		}
		// The far end now gets another's light.
		if far := st.end(at).link.far(); m.isTransceiver() && (!found || old.at != at) && st.end(far).since < began {
			edit.end(far).usual.forgetPath()
			if st.end(far).errors.seconds != 0 {
				edit.end(far).restart()
			}
		}
	}
	edit.commit()
	s.trim()
}

func (e *end) resume(old *shelved, at place) {
	e.history, e.usual = old.history, old.usual
	if old.at == at {
		e.since = old.from
	} else {
		e.history = old.history.withStay(old.stay)
	}
	if e.module.isTransceiver() && (old.at != at || old.far != e.link.far()) {
		e.usual.forgetPath()
	}
}

func (s *shelf) put(gone shelved) {
	if gone.tag == 0 || len(s.modules[gone.tag]) == mostAlike {
		return
	}
	if s.modules == nil {
		s.modules = map[tag][]shelved{}
	}
	s.modules[gone.tag] = append(s.modules[gone.tag], gone)
	s.size++
}

// take picks among the ends of one cable by their port, or else by their light.
func (s *shelf) take(m *module, at place) (old shelved, found bool) {
	alike := s.modules[m.tag()]
	if len(alike) == 0 {
		return old, false
	}
	best := slices.IndexFunc(alike, func(other shelved) bool { return other.at == at })
	if best < 0 {
		best = slices.Index(alike, slices.MinFunc(alike, func(a, b shelved) int { return cmp.Compare(a.tx.distance(&m.tx), b.tx.distance(&m.tx)) }))
	}
	old = alike[best]
	s.modules[m.tag()], s.size = slices.Delete(alike, best, best+1), s.size-1
	if len(alike) == 1 {
		delete(s.modules, m.tag())
	}
	return old, true
}

func (s *shelf) trim() {
	oldest := stampOf(time.Now().Add(-shelfLife))
	if s.size > shelfSize {
		var left []stamp
		for _, alike := range s.modules {
			for _, m := range alike {
				left = append(left, m.until)
			}
		}
		slices.Sort(left)
		oldest = max(oldest, left[s.size-shelfSize-1])
	}
	maps.DeleteFunc(s.modules, func(_ tag, alike []shelved) bool {
		stale := alike[0].until <= oldest
		if stale {
			s.size -= len(alike)
		}
		return stale
	})
	if s.size == 0 {
		s.modules = nil // a map never shrinks
	}
}
