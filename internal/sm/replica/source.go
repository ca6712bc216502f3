package replica

import (
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// A Source is one stream of a manager's records. The zero value, with its Stream set, is empty and ready.
type Source struct {
	Stream Stream

	values  map[string]string
	version uint64
	feeds   []*Feed
	waiters []waiter
}

type waiter struct {
	version uint64
	done    func(have []iba.GUID)
}

// Put adds or changes a record, or with an empty value deletes it.
func (s *Source) Put(key, value string) {
	if s.values[key] == value || len(key)+len(value) > MaxValue {
		return
	}
	if s.values == nil {
		s.values = map[string]string{}
	}
	s.values[key] = value
	if value == "" {
		delete(s.values, key)
	}
	s.version++
	for _, f := range s.feeds {
		f.dirty, f.sorted = append(f.dirty, key), false
		if len(f.dirty) > 2*len(s.values)+1024 {
			f.sort()
		}
	}
}

// Replace makes records the only ones whose keys start with prefix.
func (s *Source) Replace(prefix string, records map[string]string) {
	for key := range s.values {
		if rest, ok := strings.CutPrefix(key, prefix); ok && records[rest] == "" {
			s.Put(key, "")
		}
	}
	for key, value := range records {
		s.Put(prefix+key, value)
	}
}

// Await calls done once each receiver that is keeping up has all that was put
// before the call, or has stopped keeping up. done gets those that have it.
func (s *Source) Await(done func(have []iba.GUID)) {
	s.waiters = append(s.waiters, waiter{s.version, done})
	s.review()
}

func (s *Source) review() {
	for len(s.waiters) > 0 {
		w := s.waiters[0]
		if slices.ContainsFunc(s.feeds, func(f *Feed) bool { return f.current && f.has < w.version }) {
			return
		}
		var have []iba.GUID
		for _, f := range s.feeds {
			if f.current {
				have = append(have, f.To)
			}
		}
		s.waiters = s.waiters[1:]
		w.done(have)
	}
}
