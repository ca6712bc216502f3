// Package history remembers what has happened to a fabric: lost links and
// devices, replacements, acknowledgements, events, the totals of counters, refused
// joins and the health of cables. All of it is keyed records, of which the later one
// stands, so two managers can merge what they have in any order. It sends no MADs.
package history

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The kinds of record, as the first byte of the key.
const (
	lossRecord        = 'L'
	replacementRecord = 'R'
	ackRecord         = 'A'
	eventRecord       = 'E'
	totalsRecord      = 'T'
	joinRecord        = 'J'
	moduleRecord      = 'M'
	verdictRecord     = 'V'
)

const (
	day = 24 * time.Hour
	// longestRecord bounds a key and its value together.
	longestRecord = 8 << 10
)

// limits say how many records of each kind are kept, and for how long. The oldest goes first.
var limits = map[byte]struct {
	count int
	age   time.Duration
}{
	lossRecord:        {65536, 30 * day},
	replacementRecord: {4096, 365 * day},
	ackRecord:         {4096, 30 * day},
	eventRecord:       {4096, 30 * day},
	totalsRecord:      {65536, 30 * day},
	// A Ledger fills half of these, and leaves the rest to what it has deleted.
	joinRecord:    {2 * 4096, day},
	moduleRecord:  {2 * 131072, 30 * day},
	verdictRecord: {2 * 4096, day},
}

var allKinds = slices.Sorted(maps.Keys(limits))

// A record with an empty value stands for one that was deleted.
type record struct {
	at    int64 // Unix nanoseconds
	value string
}

func (r record) String() string { return strconv.FormatInt(r.at, 10) + " " + r.value }

// A store holds the records. Any goroutine may call it.
type store struct {
	mu       sync.Mutex
	kinds    map[byte]map[string]record
	versions map[byte]uint64
	unsaved  map[string]bool // nil where there is no file
	merged   []string        // the keys of events that came from elsewhere, until they are taken
}

func newStore() *store {
	s := &store{kinds: map[byte]map[string]record{}, versions: map[byte]uint64{}}
	for kind := range limits {
		s.kinds[kind] = map[string]record{}
	}
	return s
}

// put stores a value, unless there is a later one.
func (s *store) put(key string, at time.Time, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, known := s.kinds[key[0]][key]; !known || old.at < at.UnixNano() {
		s.set(key, record{at.UnixNano(), value})
	}
}

// override stores a value that stands whatever the clock said when the last was stored.
func (s *store) override(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.set(key, record{max(time.Now().UnixNano(), s.kinds[key[0]][key].at+1), value})
}

func (s *store) set(key string, r record) {
	kind := key[0]
	if len(key)+len(r.value) > longestRecord {
		return
	}
	s.kinds[kind][key] = r
	s.touch(key)
	// Going a little below the limit keeps each further record from costing a sort.
	if most := limits[kind].count; len(s.kinds[kind]) > most {
		for _, oldest := range s.byAge(kind)[:most/16] {
			s.drop(oldest)
		}
	}
}

func (s *store) touch(key string) {
	s.versions[key[0]]++
	if s.unsaved != nil {
		s.unsaved[key] = true
	}
}

func (s *store) drop(key string) {
	delete(s.kinds[key[0]], key)
	s.touch(key)
}

func (s *store) byAge(kind byte) []string {
	records := s.kinds[kind]
	return slices.SortedFunc(maps.Keys(records), func(a, b string) int { return cmp.Or(cmp.Compare(records[a].at, records[b].at), cmp.Compare(a, b)) })
}

// expire drops what is too old.
func (s *store) expire(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind, records := range s.kinds {
		for key, r := range records {
			if now.Sub(time.Unix(0, r.at)) > limits[kind].age {
				s.drop(key)
			}
		}
	}
}

func (s *store) get(key string) (value string, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.kinds[key[0]][key]
	return r.value, time.Unix(0, r.at)
}

// each visits the records of a kind that are not deleted, the oldest first. visit may call the store.
func (s *store) each(kind byte, visit func(key, value string, at time.Time)) {
	s.mu.Lock()
	keys := s.byAge(kind)
	s.mu.Unlock()
	for _, key := range keys {
		if value, at := s.get(key); value != "" {
			visit(key, value, at)
		}
	}
}

func (s *store) version(kinds ...byte) (sum uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range kinds {
		sum += s.versions[kind]
	}
	return sum
}

func (s *store) export(kinds ...byte) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[string]string{}
	for _, kind := range kinds {
		for key, r := range s.kinds[kind] {
			all[key] = r.String()
		}
	}
	return all
}

// merge ignores what it does not understand, what is too old, and what a wrong clock has dated far ahead.
func (s *store) merge(records map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for key, text := range records {
		stamp, value, _ := strings.Cut(text, " ")
		at, err := strconv.ParseInt(stamp, 10, 64)
		if age := now.Sub(time.Unix(0, at)); err != nil || key == "" || s.kinds[key[0]] == nil || age > limits[key[0]].age || age < -day {
			continue
		}
		old, known := s.kinds[key[0]][key]
		if known && cmp.Or(cmp.Compare(old.at, at), cmp.Compare(old.value, value)) >= 0 {
			continue
		}
		s.set(key, record{at, value})
		if !known && key[0] == eventRecord && len(s.merged) < limits[eventRecord].count {
			s.merged = append(s.merged, key)
		}
	}
}

// takeMerged returns the events that have come from elsewhere, the oldest first.
func (s *store) takeMerged() (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.Sort(s.merged)
	for _, key := range s.merged {
		values = append(values, s.kinds[eventRecord][key].value)
	}
	s.merged = nil
	return values
}

// takeUnsaved returns the records that have changed, with no text for one that has gone.
func (s *store) takeUnsaved() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := map[string]string{}
	for key := range s.unsaved {
		changed[key] = ""
		if r, kept := s.kinds[key[0]][key]; kept {
			changed[key] = r.String()
		}
	}
	clear(s.unsaved)
	return changed
}

// resave takes back records that could not be saved.
func (s *store) resave(records map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range records {
		if _, kept := s.kinds[key[0]][key]; kept {
			s.unsaved[key] = true
		}
	}
}
