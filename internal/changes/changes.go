// Package changes is what operators have changed through the API: drains,
// jobs, partitions and their members. Managers that were apart can merge theirs, and agree.
package changes

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// A Subject is what a change is about. With a PKey, it is the membership of the endpoint
// with that GUID or, for GUID 0, the partition itself. Otherwise it is the drain of a
// switch, or of one of its ports. Jobs have a key of their own.
type Subject struct {
	GUID iba.GUID
	PKey iba.PKey
	Port uint8
	// Disabled makes it a second drain of that port, which also keeps the port disabled. Its Host is the node that was beyond.
	Disabled bool
}

// IsDrain reports whether the subject is a drain.
func (s Subject) IsDrain() bool { return s.PKey == 0 }

// Compare orders subjects, drains first.
func (s Subject) Compare(other Subject) int {
	if s.PKey != other.PKey {
		return cmp.Compare(s.PKey, other.PKey)
	}
	return cmp.Or(cmp.Compare(s.GUID, other.GUID), cmp.Compare(s.Port, other.Port), cmp.Compare(s.kind(), other.kind()))
}

// A Change is the latest word on a subject.
type Change struct {
	Subject
	Stamp Stamp
	Time  time.Time
	Note  string // a drain's reason, a partition's name, or a part of a job
	partition.Terms
	Removed bool
	// Blind marks a removal of something that this manager had not heard of.
	Blind bool
}

// GrantOf returns the change that makes a grant.
func GrantOf(g partition.Grant) Change {
	return Change{Subject: Subject{PKey: g.PKey.Base(), GUID: g.GUID}, Note: g.Name, Terms: g.Terms}
}

// IsMember reports whether the change makes an endpoint a member of a partition.
func (c *Change) IsMember() bool { return !c.IsDrain() && !c.IsJob() && c.GUID != 0 && !c.Removed }

// A List has one change for each subject, in their order. It is replaced, never edited.
type List []Change

// Latest returns the last word on a subject, which may be its removal, or the zero Change.
func (cs List) Latest(s Subject) Change {
	if i, found := cs.search(s); found {
		return cs[i]
	}
	return Change{}
}

// Find returns the change in force for a subject.
func (cs List) Find(s Subject) (Change, bool) {
	if i, found := cs.search(s); found && !cs[i].Removed {
		return cs[i], true
	}
	return Change{}, false
}

// Of returns the changes about one partition, removals included. Key 0 gives the drains.
func (cs List) Of(key iba.PKey) List {
	from, _ := cs.search(Subject{PKey: key})
	to, _ := cs.search(Subject{PKey: key + 1})
	return cs[from:to]
}

// Grants lists the partitions and memberships that are in force.
func (cs List) Grants() []partition.Grant {
	var grants []partition.Grant
	for i := range cs {
		if c := &cs[i]; !c.IsDrain() && !c.IsJob() && !c.Removed {
			grants = append(grants, partition.Grant{PKey: c.PKey, GUID: c.GUID, Name: c.Note, Terms: c.Terms})
		}
	}
	return grants
}

// InForce counts the changes other than removals.
func (cs List) InForce() (n int) {
	for i := range cs {
		if !cs[i].Removed {
			n++
		}
	}
	return n
}

// Same reports whether two lists are one and the same, without comparing their entries.
func (cs List) Same(other List) bool {
	return len(cs) == len(other) && (len(cs) == 0 || &cs[0] == &other[0])
}

func (cs List) search(s Subject) (int, bool) {
	return sort.Find(len(cs), func(i int) int { return s.Compare(cs[i].Subject) })
}

// pairs yields what each of two lists has on every subject. One of the two may be nil.
func pairs(a, b List) iter.Seq2[*Change, *Change] {
	return func(yield func(*Change, *Change) bool) {
		for len(a)+len(b) > 0 {
			var x, y *Change
			switch {
			case len(a) > 0 && len(b) > 0 && a[0].Subject == b[0].Subject:
				x, y, a, b = &a[0], &b[0], a[1:], b[1:]
			case len(b) == 0 || len(a) > 0 && a[0].Compare(b[0].Subject) < 0:
				x, a = &a[0], a[1:]
			default:
				y, b = &b[0], b[1:]
			}
			if !yield(x, y) {
				return
			}
		}
	}
}

// sorted puts changes in order. Of several on one subject, the last stays.
func sorted(cs List) List {
	slices.Reverse(cs)
	slices.SortStableFunc(cs, func(a, b Change) int { return a.Compare(b.Subject) })
	return slices.CompactFunc(cs, func(a, b Change) bool { return a.Subject == b.Subject })
}
