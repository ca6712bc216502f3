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

// A linkEnd names a port in a way that outlasts a term's node indices.
type linkEnd struct {
	node iba.GUID
	port uint8
}

func endOf(f *fabric.Fabric, r fabric.PortRef) linkEnd {
	return linkEnd{f.Nodes[r.Node].Info.NodeGUID, r.Num}
}

func (e linkEnd) in(f *fabric.Fabric) fabric.PortRef {
	if i := f.ByNodeGUID(e.node); int(e.port) < len(f.Nodes[i].Ports) {
		return fabric.PortRef{Node: i, Num: e.port}
	}
	return fabric.PortRef{}
}

// A Loss is the record of a link that went down within the last day. It is never edited.
type Loss struct {
	Last      time.Time
	Times     []time.Time // within window of Last
	HeldUntil time.Time   // zero unless the link is flapping

	ends [2]linkEnd
	hold time.Duration // the latest
}

// IsFlapping reports whether the link is kept out of use. The receiver may be nil.
func (l *Loss) IsFlapping() bool { return l != nil && !l.HeldUntil.IsZero() }

// Ends returns the link's ports. Either is no port if its node is forgotten.
func (l *Loss) Ends(f *fabric.Fabric) (a, b fabric.PortRef) {
	return l.ends[0].in(f), l.ends[1].in(f)
}

// IsDown reports whether the link is still gone, with nothing else plugged in at either end.
func (l *Loss) IsDown(f *fabric.Fabric) bool {
	a, b := l.Ends(f)
	return a.Valid() && b.Valid() && !f.Port(a).Peer.Valid() && !f.Port(b).Peer.Valid()
}

// Losses holds each Loss under both of its ends. It is replaced, never edited.
type Losses map[linkEnd]*Loss

// At returns the record of the link that a port last lost, or nil.
func (ls Losses) At(f *fabric.Fabric, r fabric.PortRef) *Loss { return ls[endOf(f, r)] }

// All lists each record once, in the order of GUIDs.
func (ls Losses) All() []*Loss {
	var all []*Loss
	for end, l := range ls {
		if end == l.ends[0] {
			all = append(all, l)
		}
	}
	slices.SortFunc(all, func(a, b *Loss) int {
		return cmp.Or(cmp.Compare(a.ends[0].node, b.ends[0].node), cmp.Compare(a.ends[0].port, b.ends[0].port))
	})
	return all
}

// put stores a record in place of any that shares an end with it.
func (ls Losses) put(l *Loss) {
	for _, end := range l.ends {
		ls.drop(ls[end])
	}
	ls[l.ends[0]], ls[l.ends[1]] = l, l
}

func (ls Losses) drop(l *Loss) {
	if l != nil {
		delete(ls, l.ends[0])
		delete(ls, l.ends[1])
	}
}
