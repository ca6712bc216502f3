package verify

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Checker checks successive versions of a fabric and its tables, at a cost
// that follows what changed between them. Tables that use several lanes are
// checked in full each time. The zero value is ready for use by one goroutine.
type Checker struct {
	view   *view
	ledger *ledger
}

// Check returns the same as Routes. The checker keeps f and routes until the
// next call, and neither may be edited meanwhile: pass a Clone.
func (c *Checker) Check(f *fabric.Fabric, routes *fabric.Routes) Report {
	if routes.Lanes != nil {
		*c = Checker{}
		return diagnose(newView(f, routes), nil)
	}
	touched, ok := c.update(f, routes)
	if !ok {
		c.view = newView(f, routes)
		c.ledger = newLedger(c.view)
	}
	if c.ledger.acyclic(c.view, touched) && c.ledger.deadEnds.Load() == 0 && len(c.view.repeated) == 0 {
		return Report{}
	}
	// The ledger cannot name a fault, nor tell one from a fabric that is split
	// or from a route between switches that does not matter.
	return diagnose(c.view, nil)
}

// Clone returns a checker that goes on from the same tables. That costs far less than a first check.
func (c *Checker) Clone() Checker {
	if c.ledger == nil {
		return Checker{}
	}
	l := &ledger{turns: slices.Clone(c.ledger.turns), width: c.ledger.width, level: slices.Clone(c.ledger.level)}
	l.deadEnds.Store(c.ledger.deadEnds.Load())
	return Checker{c.view, l}
}

// update brings the ledger up to date and returns the channels that may have
// gained a turn. It fails where counting afresh is necessary or cheaper.
func (c *Checker) update(f *fabric.Fabric, routes *fabric.Routes) (touched []int32, ok bool) {
	if c.view == nil {
		return nil, false
	}
	changed := slices.Collect(f.ChangedSince(c.view.fabric))
	next := c.view.after(f, routes, changed)
	if next == nil {
		return nil, false
	}
	d := newDifference(c.view, next, changed)
	if d.size() > len(next.switches)*len(next.targets)/4 {
		return nil, false
	}
	c.view = next
	return d.recount(c.ledger), true
}
