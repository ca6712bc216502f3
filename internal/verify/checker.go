package verify

import (
	"bytes"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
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
	// The ledger cannot name a fault, nor tell one from a fabric that is split.
	return diagnose(c.view, nil)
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
	d := newDifference(c.view, next)
	if !d.find(changed) {
		return nil, false
	}
	d.count(c.ledger, d.before, -1)
	d.count(c.ledger, d.after, +1)
	c.view = next
	return d.touchedChannels(), true
}

// A difference holds every entry that counts differently in two views.
type difference struct {
	before, after *view
	// columns are the LIDs to count again at all switches, and entries the others, by switch.
	columns  []iba.LID
	inColumn []bool
	entries  [][]iba.LID
	budget   int
}

func newDifference(before, after *view) *difference {
	return &difference{
		before: before, after: after,
		inColumn: make([]bool, len(after.targets)), entries: make([][]iba.LID, len(after.switches)),
		budget: len(after.switches) * len(after.targets) / 2,
	}
}

// find fills in the difference, unless it is too large to be worth it.
func (d *difference) find(changed []fabric.NodeIndex) bool {
	talkersChanged := false
	for _, i := range changed {
		for _, lid := range append(d.before.lidsOf(i), d.after.lidsOf(i)...) {
			if int(lid) >= len(d.before.targets) || d.before.targets[lid] != d.after.targets[lid] {
				d.addColumn(lid)
			}
		}
		if s := d.after.number[i]; s != 0 {
			d.compareCables(s)
			talkersChanged = talkersChanged || d.before.switches[s].talks != d.after.switches[s].talks
		}
	}
	for lid := 0; talkersChanged && lid < len(d.after.targets); lid++ {
		if t := d.after.targets[lid]; t.sw != 0 && !t.wide {
			d.addColumn(iba.LID(lid))
		}
	}
	for s := range d.after.switches {
		if d.compareTable(int32(s)); d.budget < 0 {
			return false
		}
	}
	for s, lids := range d.entries {
		slices.Sort(lids)
		d.entries[s] = slices.DeleteFunc(slices.Compact(lids), func(lid iba.LID) bool { return d.inColumn[lid] })
	}
	return true
}

func (d *difference) addColumn(lid iba.LID) {
	if !d.inColumn[lid] {
		d.inColumn[lid], d.columns = true, append(d.columns, lid)
		d.budget -= len(d.after.switches)
	}
}

func (d *difference) addEntry(s int32, lid iba.LID) {
	switch t := d.after.targets[lid]; {
	case t.sw == 0 || d.inColumn[lid]:
	case t.wide:
		d.entries[s] = append(d.entries[s], lid)
		d.budget--
	default: // it may change which other entries matter
		d.addColumn(lid)
	}
}

// compareCables adds the entries that use a port whose far end changed, or all of a switch that came or went.
func (d *difference) compareCables(s int32) {
	sw := &d.after.switches[s]
	all := d.before.present(s) != d.after.present(s)
	before, after := d.before.leadsTo[sw.base:][:sw.ports], d.after.leadsTo[sw.base:][:sw.ports]
	if !all && slices.Equal(before, after) {
		return
	}
	for lid := range d.after.targets {
		if port := int(sw.exit(iba.LID(lid))); all || port < len(after) && before[port] != after[port] {
			d.addEntry(s, iba.LID(lid))
		}
	}
}

// compareTable adds the entries that changed, and the neighbours' entries that lead to them.
func (d *difference) compareTable(s int32) {
	before, after := &d.before.switches[s], &d.after.switches[s]
	shared := min(len(before.table), len(after.table))
	if shared > 0 && len(before.table) == len(after.table) && &before.table[0] == &after.table[0] {
		return
	}
	var moved []iba.LID
	end := min(max(len(before.table), len(after.table)), len(d.after.targets))
	for from := 0; from < end; from += iba.LFTBlockSize {
		to := min(from+iba.LFTBlockSize, end)
		if to <= shared && bytes.Equal(before.table[from:to], after.table[from:to]) {
			continue
		}
		for i := from; i < to; i++ {
			if lid := iba.LID(i); before.exit(lid) != after.exit(lid) && !d.inColumn[lid] {
				d.addEntry(s, lid)
				moved = append(moved, lid)
			}
		}
	}
	for _, neighbour := range d.after.leadsTo[after.base:][:after.ports] {
		if neighbour == 0 {
			continue
		}
		d.budget -= len(moved) / 2
		for _, lid := range moved {
			if _, next := d.after.step(neighbour, lid); next == s {
				d.addEntry(neighbour, lid)
			}
		}
	}
}

func (d *difference) count(l *ledger, v *view, sign int) {
	wide, narrow := v.splitTargets(d.columns)
	for s, lids := range d.entries {
		if len(lids)+len(wide) > 0 {
			l.countEntries(v, int32(s), lids, sign)
			l.countEntries(v, int32(s), wide, sign)
		}
	}
	l.countPaths(v, narrow, sign)
}

// touchedChannels lists the channels that carry an entry of the difference.
func (d *difference) touchedChannels() (channels []int32) {
	listed := make([]bool, len(d.after.leadsTo))
	for s, entries := range d.entries {
		for _, lids := range [...][]iba.LID{entries, d.columns} {
			for _, lid := range lids {
				if channel, next := d.after.step(int32(s), lid); next != 0 && !listed[channel] {
					listed[channel], channels = true, append(channels, channel)
				}
			}
		}
	}
	return channels
}
