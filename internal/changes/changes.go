// Package changes is what operators have changed through the API: drains and
// partition members. Managers that were apart can merge theirs, and agree.
package changes

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// tombstoneLife is how long a removal is remembered. A manager that was away
// for longer could bring back what was removed.
const tombstoneLife = 90 * 24 * time.Hour

// A Subject is what a change is about: with a PKey, the membership of the port
// or alias with that GUID; otherwise the drain of a switch, or of one of its ports.
type Subject struct {
	PKey iba.PKey `json:"pkey,omitempty"`
	GUID iba.GUID `json:"guid"`
	Port uint8    `json:"port,omitempty"`
}

// IsDrain reports whether the subject is a drain, rather than a membership.
func (s Subject) IsDrain() bool { return s.PKey == 0 }

// Compare orders subjects, drains first.
func (s Subject) Compare(other Subject) int {
	return cmp.Or(cmp.Compare(s.PKey, other.PKey), cmp.Compare(s.GUID, other.GUID), cmp.Compare(s.Port, other.Port))
}

// A Version holds, for the port GUID of each manager that edited a subject, the
// number of its latest edit. One counter would not do: after a split, the side
// that edited more often would win even if the other had revoked the membership.
type Version map[iba.GUID]uint64

// includes reports whether v has seen every edit that other has.
func (v Version) includes(other Version) bool {
	for manager, edit := range other {
		if v[manager] < edit {
			return false
		}
	}
	return true
}

func (v Version) join(other Version) Version {
	joined := Version{}
	maps.Copy(joined, v)
	for manager, edit := range other {
		joined[manager] = max(joined[manager], edit)
	}
	return joined
}

// A Change is the latest word on a subject.
type Change struct {
	Subject
	Version Version   `json:"version"`
	Time    time.Time `json:"time"`
	Removed bool      `json:"removed,omitempty"`
	Note    string    `json:"note,omitempty"` // of a drain
	Full    bool      `json:"full,omitempty"`
	Index0  bool      `json:"index0,omitempty"`
	IPoIB   bool      `json:"ipoib,omitempty"`
}

// reach orders changes of one subject by what they allow. A drain allows less
// than none: someone may be about to pull that cable.
func (c Change) reach() int {
	if c.Removed != c.IsDrain() {
		return 0
	}
	reach := 1
	for _, allows := range []bool{c.Full, c.IPoIB, c.Index0} {
		if reach *= 2; allows {
			reach++
		}
	}
	return reach
}

// A List is everything that was changed through the API, one entry for each
// subject and in their order. It is replaced, never edited.
type List []Change

// Find returns the change in force for a subject.
func (cs List) Find(s Subject) (Change, bool) {
	if i, found := cs.search(s); found && !cs[i].Removed {
		return cs[i], true
	}
	return Change{}, false
}

// Mentions reports whether any change, a removal included, is about a partition.
func (cs List) Mentions(key iba.PKey) bool {
	i, _ := cs.search(Subject{PKey: key})
	return key != 0 && i < len(cs) && cs[i].PKey == key
}

// Grants lists the memberships that are in force.
func (cs List) Grants() (grants []partition.Grant) {
	for _, c := range cs {
		if !c.IsDrain() && !c.Removed {
			grants = append(grants, partition.Grant{PKey: c.PKey, GUID: c.GUID, Full: c.Full, Index0: c.Index0, IPoIB: c.IPoIB})
		}
	}
	return grants
}

// Same reports whether two lists are one and the same, without comparing their entries.
func (cs List) Same(other List) bool {
	return len(cs) == len(other) && (len(cs) == 0 || &cs[0] == &other[0])
}

func (cs List) search(s Subject) (int, bool) {
	return slices.BinarySearchFunc(cs, s, func(c Change, s Subject) int { return c.Compare(s) })
}

// With returns the changes after edits that one manager made.
func (cs List) With(manager iba.GUID, now time.Time, edits []Change) List {
	stamped := make(List, len(edits))
	for i, edit := range edits {
		var earlier Version
		if at, found := cs.search(edit.Subject); found {
			earlier = cs[at].Version
		}
		// Counting from the clock keeps a manager that lost its file ahead of its old edits.
		edit.Version = earlier.join(Version{manager: max(earlier[manager]+1, uint64(now.UnixMicro()))})
		edit.Time = now.UTC()
		stamped[i] = edit
	}
	merged, _ := Merge(cs, stamped)
	return slices.DeleteFunc(merged, func(c Change) bool { return c.Removed && now.Sub(c.Time) > tombstoneLife })
}

// Merge unites two managers' changes, which may be in any order. For each
// subject the later version stands. Where neither side had seen the other's
// edit, the narrower one does, and it is listed among the conflicts.
func Merge(a, b List) (merged, conflicts List) {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(x, y Change) int { return x.Compare(y.Subject) })
	merged = all[:0]
	for _, next := range all {
		if len(merged) == 0 || merged[len(merged)-1].Subject != next.Subject {
			merged = append(merged, next)
			continue
		}
		kept := &merged[len(merged)-1]
		winner, conflict := resolve(*kept, next)
		if *kept = winner; conflict {
			conflicts = append(conflicts, winner)
		}
	}
	return merged, conflicts
}

func resolve(a, b Change) (winner Change, conflict bool) {
	switch aKnows, bKnows := a.Version.includes(b.Version), b.Version.includes(a.Version); {
	case aKnows && !bKnows:
		return a, false
	case bKnows && !aKnows:
		return b, false
	}
	winner = a
	if cmp.Or(cmp.Compare(b.reach(), a.reach()), a.Time.Compare(b.Time), cmp.Compare(b.Note, a.Note)) < 0 {
		winner = b
	}
	winner.Version = a.Version.join(b.Version)
	return winner, a.reach() != b.reach()
}
