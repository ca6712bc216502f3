// Package lid gives ports their addresses. No LID is ever given twice, and equal
// inputs give equal LIDs whatever the discovery order. It does no I/O.
package lid

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// MaxLMC gives each port 128 LIDs.
const MaxLMC = 7

// Options steer an assignment.
type Options struct {
	LMC           uint8
	EnhancedPort0 bool // the LMC also applies to a switch's enhanced port 0
	Reassign      bool // ignore what ports hold and what was stored
	PreferStored  bool // a stored range wins even over an Active port's LID
}

// A Result says what Assign did.
type Result struct {
	Assigned []fabric.PortRef // got a LID
	Moved    []fabric.PortRef // of those, were Active under another
	Unserved []fabric.PortRef // need a LID and have none
}

type assigner struct {
	f     *fabric.Fabric
	book  *Book
	opts  Options
	limit int // the highest LID that every switch can forward
	next  [MaxLMC + 1]int
	Result
}

// Assign gives a LID to every end port of f that has none, and records it in
// book, which may be nil. In order of right: an Active port keeps the LID that
// it holds, since a change breaks its connections; a port gets its stored range;
// it keeps a LID that nobody has reserved; it gets the lowest free range; it
// gets an absent port's. The error says that some ports are left without.
func Assign(f *fabric.Fabric, book *Book, opts Options) (Result, error) {
	a := &assigner{f: f, book: cmp.Or(book, new(Book)), opts: opts, limit: forwardable(f)}
	waiting := inCableOrder(f)
	offer := func(rule func(fabric.PortRef) iba.LID) {
		waiting = slices.DeleteFunc(waiting, func(r fabric.PortRef) bool { return a.give(r, rule(r)) })
	}
	if opts.Reassign {
		for _, r := range waiting {
			a.book.Cancel(f.Port(r).GUID)
		}
	} else {
		if !opts.PreferStored {
			offer(func(r fabric.PortRef) iba.LID { return only(a.live(r) && a.stored(r) == a.held(r), a.held(r)) })
			offer(func(r fabric.PortRef) iba.LID { return only(a.live(r), a.held(r)) })
		}
		offer(func(r fabric.PortRef) iba.LID { return only(a.unreserved(r, a.stored(r)), a.stored(r)) })
		offer(func(r fabric.PortRef) iba.LID { return only(a.unreserved(r, a.held(r)), a.held(r)) })
	}
	if a.scarce(waiting) { // nothing works unless the manager has a LID
		if i := slices.Index(waiting, f.Origin); i >= 0 {
			waiting[0], waiting[i] = waiting[i], waiting[0]
		}
	}
	offer(func(r fabric.PortRef) iba.LID { return a.lowest(r, true) })
	clear(a.next[:])
	offer(func(r fabric.PortRef) iba.LID { return a.lowest(r, false) })
	a.Unserved = waiting
	if len(waiting) > 0 {
		return a.Result, fmt.Errorf("out of LIDs: %d ports, such as %s, get none of the %d that this subnet has at LMC %d; lower the LMC or split the subnet",
			len(waiting), f.PortName(waiting[0]), a.limit, opts.LMC)
	}
	return a.Result, nil
}

func only(condition bool, lid iba.LID) iba.LID {
	if condition {
		return lid
	}
	return 0
}

func forwardable(f *fabric.Fabric) int {
	limit := int(iba.MaxUnicastLID)
	for _, sw := range f.Switches() {
		if capacity := int(sw.Switch.LinearFDBCap); capacity > 0 { // topology files give none
			limit = min(limit, capacity-1)
		}
	}
	return limit
}

// inCableOrder lists the end ports without a LID: the switches, and then hosts
// by switch and port, so that one failure touches few table blocks.
func inCableOrder(f *fabric.Fabric) []fabric.PortRef {
	type entry struct {
		fabric.PortRef
		rank  int
		place iba.GUID
		num   uint8
	}
	var entries []entry
	for r, p := range f.EndPorts() {
		switch {
		case p.LID != 0:
		case r.Num == 0:
			entries = append(entries, entry{r, 0, p.GUID, 0})
		case p.Peer.Valid():
			entries = append(entries, entry{r, 1, f.Nodes[p.Peer.Node].Info.NodeGUID, p.Peer.Num})
		default:
			entries = append(entries, entry{r, 1, p.GUID, 0})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.place, b.place), cmp.Compare(a.num, b.num))
	})
	refs := make([]fabric.PortRef, len(entries))
	for i, e := range entries {
		refs[i] = e.PortRef
	}
	return refs
}

func (a *assigner) lmc(r fabric.PortRef) uint8 {
	if n := a.f.Nodes[r.Node]; n.IsSwitch() && !(a.opts.EnhancedPort0 && n.Switch.EnhancedPort0) {
		return 0
	}
	return a.opts.LMC
}

// scarce reports whether the LIDs may not suffice.
func (a *assigner) scarce(waiting []fabric.PortRef) bool {
	need := 1 << a.opts.LMC * 2 // alignment wastes some
	for _, r := range waiting {
		need += 1 << a.lmc(r)
	}
	return int(a.f.TopLID())+need > a.limit
}

func (a *assigner) held(r fabric.PortRef) iba.LID { return a.f.Port(r).Info.LID }

func (a *assigner) stored(r fabric.PortRef) iba.LID { return a.book.ranges[a.f.Port(r).GUID].First }

// live reports whether traffic may be using the port's LID.
func (a *assigner) live(r fabric.PortRef) bool {
	if n := a.f.Nodes[r.Node]; n.IsSwitch() {
		return n.CarriesTraffic()
	}
	return a.f.Port(r).Info.PortState == iba.PortActive
}

func (a *assigner) unreserved(r fabric.PortRef, base iba.LID) bool {
	return a.book.rival(a.f.Port(r).GUID, rangeOf(base, a.lmc(r))) == 0
}

// fits reports whether the range is valid, aligned and held by no present port.
func (a *assigner) fits(base iba.LID, lmc uint8) bool {
	if base == 0 || base%(1<<lmc) != 0 || int(base)+1<<lmc-1 > a.limit {
		return false
	}
	for lid := range rangeOf(base, lmc).lids() {
		if a.f.Owner(iba.LID(lid)).Valid() {
			return false
		}
	}
	return true
}

func (a *assigner) lowest(r fabric.PortRef, spareReserved bool) iba.LID {
	lmc := a.lmc(r)
	for next := &a.next[lmc]; *next <= a.limit; *next += 1 << lmc {
		if base := iba.LID(*next); a.fits(base, lmc) && (!spareReserved || a.unreserved(r, base)) {
			return base
		}
	}
	return 0
}

func (a *assigner) give(r fabric.PortRef, base iba.LID) bool {
	lmc := a.lmc(r)
	if !a.fits(base, lmc) {
		return false
	}
	if a.live(r) && a.held(r) != base {
		a.Moved = append(a.Moved, r)
	}
	a.f.SetLID(r, base, lmc)
	a.book.Reserve(a.f.Port(r).GUID, rangeOf(base, lmc))
	a.Assigned = append(a.Assigned, r)
	return true
}
