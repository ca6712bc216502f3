package campaign

import "slices"

// A ledger says what API calls oblige the managers to. A call binds a part of
// the fabric only if a manager there must have heard of it: one that acknowledged
// it, was a warm standby then, or has since shared a quiet point with one of those.
type ledger map[place][]*entry

type entry struct {
	level   level
	knownTo managerSet
	// replaces are the earlier entries that its author knew.
	replaces []*entry
}

const everyManager = ^managerSet(0)

func (l ledger) enter(at place, to level, author, witnesses managerSet) {
	if l[at] == nil {
		l[at] = []*entry{{level: none, knownTo: everyManager}}
	}
	e := &entry{level: to, knownTo: witnesses}
	for _, earlier := range l[at] {
		if earlier.knownTo&author != 0 {
			e.replaces = append(e.replaces, earlier)
		}
	}
	l[at] = append(l[at], e)
}

// allowed lists what the API may have left at a place, for those managers.
func (l ledger) allowed(at place, present managerSet) (levels []level) {
	if l[at] == nil {
		return []level{none}
	}
	for _, e := range l[at] {
		replaced := func(later *entry) bool { return later.knownTo&present != 0 && slices.Contains(later.replaces, e) }
		if !slices.ContainsFunc(l[at], replaced) {
			levels = append(levels, e.level)
		}
	}
	return levels
}

// share notes that those managers have had time to tell each other everything.
func (l ledger) share(present managerSet) {
	for _, entries := range l {
		for _, e := range entries {
			if e.knownTo&present != 0 {
				e.knownTo |= present
			}
		}
	}
}

// lose notes that a manager's state has gone.
func (l ledger) lose(m managerSet) {
	for _, entries := range l {
		for _, e := range entries[1:] {
			e.knownTo &^= m
		}
	}
}
