package changes

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"
)

// A removal has to be remembered only to win over an edit that its maker had not
// seen. So few are kept, and the cost of a change does not grow with history.
const (
	keptRemovals      = 1 << 11
	keptBlindRemovals = 1 << 16
	removalLife       = 90 * 24 * time.Hour
)

// A Stamp names an edit. A Writer is one run of a manager, so none uses a number twice, whatever becomes of its files.
type Stamp struct{ Writer, Serial uint64 }

// A State is the changes that a manager has, and how far it has followed each writer.
// An edit that it has seen and does not have was replaced or removed. It is never edited.
type State struct {
	List List
	Seen map[uint64]uint64
}

func (s State) hasSeen(c *Change) bool { return s.Seen[c.Stamp.Writer] >= c.Stamp.Serial }

// With returns the state after a writer's edits.
func (s State) With(writer uint64, now time.Time, edits []Change) State {
	next := State{List: make(List, 0, len(s.List)+len(edits)), Seen: map[uint64]uint64{}}
	maps.Copy(next.Seen, s.Seen)
	next.Seen[writer]++
	rest := s.List
	for _, edit := range sorted(slices.Clone(edits)) {
		at, known := rest.search(edit.Subject)
		edit.Stamp, edit.Time = Stamp{writer, next.Seen[writer]}, now.UTC()
		edit.Blind = edit.Removed && (!known || rest[at].Removed)
		next.List, rest = append(next.List, rest[:at]...), rest[at:]
		if !edit.Removed || !edit.IsJob() { // a job that comes back does no harm
			next.List = append(next.List, edit)
		}
		if known {
			rest = rest[1:]
		}
	}
	next.List = forgetRemovals(append(next.List, rest...), now, Stamp{writer, next.Seen[writer]})
	return next
}

// forgetRemovals drops the oldest half of a kind that has too many, so that it seldom has to sort.
func forgetRemovals(cs List, now time.Time, latest Stamp) List {
	for _, kind := range []struct {
		blind bool
		most  int
	}{{false, keptRemovals}, {true, keptBlindRemovals}} {
		is := func(c *Change) bool { return c.Removed && c.Blind == kind.blind }
		count, oldest, cutoff := 0, now, now.Add(-removalLife)
		for i := range cs {
			if is(&cs[i]) {
				count++
				if cs[i].Time.Before(oldest) {
					oldest = cs[i].Time
				}
			}
		}
		if count <= 2*kind.most && !oldest.Before(cutoff) {
			continue
		}
		var removals []*Change
		for i := range cs {
			if is(&cs[i]) {
				removals = append(removals, &cs[i])
			}
		}
		slices.SortStableFunc(removals, func(a, b *Change) int {
			return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Stamp.Serial, a.Stamp.Serial))
		})
		for i, c := range removals {
			if i >= kind.most && c.Stamp != latest || c.Time.Before(cutoff) {
				c.Stamp = Stamp{}
			}
		}
		cs = slices.DeleteFunc(cs, func(c Change) bool { return c.Stamp == Stamp{} })
	}
	return cs
}

// Merge unites two managers' states. For each subject the later edit stands. Where neither
// side had seen the other's, the narrower one does, and it is listed among the conflicts.
func Merge(a, b State) (merged State, conflicts List) {
	merged = State{List: make(List, 0, max(len(a.List), len(b.List))), Seen: map[uint64]uint64{}}
	maps.Copy(merged.Seen, a.Seen)
	for writer, serial := range b.Seen {
		merged.Seen[writer] = max(merged.Seen[writer], serial)
	}
	for x, y := range pairs(a.List, b.List) {
		xIsNews, yIsNews := x != nil && !b.hasSeen(x), y != nil && !a.hasSeen(y)
		switch {
		case x != nil && y != nil && xIsNews == yIsNews:
			merged.List = append(merged.List, *narrower(x, y))
			if x.reach() != y.reach() {
				conflicts = append(conflicts, *narrower(x, y))
			}
		case xIsNews:
			merged.List = append(merged.List, *x)
		case yIsNews:
			merged.List = append(merged.List, *y)
		}
	}
	return merged, conflicts
}

func narrower(a, b *Change) *Change {
	if *a == *b || cmp.Or(cmp.Compare(a.reach(), b.reach()), b.Time.Compare(a.Time), bytes.Compare(a.record(), b.record())) < 0 {
		return a
	}
	return b
}

// reach orders changes of one subject by what they allow. A drain allows less
// than none: someone may be about to pull that cable.
func (c *Change) reach() int {
	if c.Removed != c.IsDrain() {
		return 0
	}
	reach := 1
	for _, allows := range []bool{c.Full, c.IPoIB, c.Index0} {
		reach *= 2
		if allows {
			reach++
		}
	}
	return reach
}
