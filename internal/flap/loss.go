// Package flap remembers the links that went down, and decides which of them to
// avoid. It knows nothing of SMPs or of the election, and reads no clock.
package flap

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// An End names a port in a way that outlasts a term's node indices.
type End struct {
	Node iba.GUID
	Port uint8
}

// EndOf names a port of a fabric.
func EndOf(f *fabric.Fabric, r fabric.PortRef) End {
	return End{f.Nodes[r.Node].Info.NodeGUID, r.Num}
}

func (e End) in(f *fabric.Fabric) fabric.PortRef {
	if i := f.ByNodeGUID(e.Node); int(e.Port) < len(f.Nodes[i].Ports) {
		return fabric.PortRef{Node: i, Num: e.Port}
	}
	return fabric.PortRef{}
}

// A Loss is the record of a link that went down. It is never edited.
type Loss struct {
	Last      time.Time
	Times     []time.Time   // within window of Last
	HeldUntil time.Time     // zero unless the link is flapping
	Hold      time.Duration // the latest
	Cable     [2]End
	// Unseen says that the link went while nobody was looking, some time after Last.
	Unseen bool
	// Intended are the latest times that it was taken down on purpose, which its ports count like any other.
	Intended []time.Time `json:",omitempty"`

	uncounted *Loss // the record without the latest loss, unless that did not count
}

// IsFlapping reports whether the link is kept out of use. The receiver may be nil.
func (l *Loss) IsFlapping() bool { return l != nil && !l.HeldUntil.IsZero() }

// IntendedSince counts the recent ones of Intended. The receiver may be nil.
func (l *Loss) IntendedSince(then time.Time) uint64 {
	if l == nil {
		return 0
	}
	before, _ := slices.BinarySearchFunc(l.Intended, then, time.Time.Compare)
	return uint64(len(l.Intended) - before)
}

// AsOf returns the record as a tracker would have it at a later time.
func (l *Loss) AsOf(now time.Time) *Loss {
	if l.IsFlapping() && !now.Before(l.HeldUntil) {
		l = new(*l)
		l.HeldUntil = time.Time{}
	}
	return l
}

// Ends returns the link's ports. Either is no port if its node is forgotten.
func (l *Loss) Ends(f *fabric.Fabric) (a, b fabric.PortRef) {
	return l.Cable[0].in(f), l.Cable[1].in(f)
}

// IsDown reports whether the link is still gone, with nothing else plugged in at either end.
func (l *Loss) IsDown(f *fabric.Fabric) bool {
	a, b := l.Ends(f)
	return a.Valid() && b.Valid() && !f.Port(a).Peer.Valid() && !f.Port(b).Peer.Valid()
}

// Losses holds each Loss under both of its ends. It is replaced, never edited.
type Losses map[End]*Loss

// At returns the record of the link that a port last lost, or nil.
func (ls Losses) At(f *fabric.Fabric, r fabric.PortRef) *Loss { return ls[EndOf(f, r)] }

// All lists each record once, in the order of GUIDs.
func (ls Losses) All() []*Loss {
	var all []*Loss
	for end, l := range ls {
		if end == l.Cable[0] {
			all = append(all, l)
		}
	}
	slices.SortFunc(all, func(a, b *Loss) int {
		return cmp.Or(cmp.Compare(a.Cable[0].Node, b.Cable[0].Node), cmp.Compare(a.Cable[0].Port, b.Cable[0].Port))
	})
	return all
}

// Put stores a record in place of any that shares an end with it.
func (ls Losses) Put(l *Loss) {
	for _, end := range l.Cable {
		ls.drop(ls[end])
	}
	ls[l.Cable[0]], ls[l.Cable[1]] = l, l
}

func (ls Losses) drop(l *Loss) {
	if l != nil {
		delete(ls, l.Cable[0])
		delete(ls, l.Cable[1])
	}
}
