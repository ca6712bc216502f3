package program

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// PKeys keeps the P_Key tables of a fabric in line with a policy. Ports calls on
// it for each port, before anything else is written there.
type PKeys struct {
	Ceiling Ceiling
	Floor   Floor
	// Hearsay are the ports whose tables are known only from another master. Each is read before it is written.
	Hearsay map[fabric.PortRef]bool

	f        *fabric.Fabric
	troubles *Troubles
	wire     pkeyWire
	leavers  leavers

	policy   *partition.Policy // as given; the plan's may be narrower
	limited  *partition.Policy // by the ceiling
	grants   []partition.Grant // as given
	plan     *partition.Plan
	outdated bool // the ceiling has changed since the plan was made
	// past remembers, for the ports that have lost a key, which slots were in use.
	past       map[iba.GUID][]iba.PKey
	own, guard []iba.PKey // scratch
}

// NewPKeys returns the writer of a manager that has just taken over.
func NewPKeys(s *smp.Session, troubles *Troubles) *PKeys {
	w := &PKeys{f: s.Fabric, troubles: troubles, wire: pkeyWire{s: s}, past: map[iba.GUID][]iba.PKey{}}
	w.leavers = newLeavers(s, troubles)
	return w
}

// Plan is the one in force, or nil before Survey has ended.
func (w *PKeys) Plan() *partition.Plan { return w.plan }

// Withheld says what the ceiling keeps from being applied, or returns nil.
func (w *PKeys) Withheld() error { return w.Ceiling.withheld(w.f, w.plan) }

// Kept says what the floor keeps from being taken away, or returns nil.
func (w *PKeys) Kept() error { return w.Floor.describe() }

// Unsure reports whether some membership is kept or withheld for want of another manager's changes.
func (w *PKeys) Unsure() bool { return len(w.Floor.kept)+len(w.Ceiling.unheld) > 0 }

// Survey reads the tables that cannot simply be overwritten, and makes the first
// plan. It must see the ports as they were found, so nothing is written before
// done has been called. An *UnexplainedError means that nothing must be.
func (w *PKeys) Survey(policy *partition.Policy, grants []partition.Grant, done func(error)) {
	whole := policy.Isolates() || len(grants) > 0
	all := &countdown{pending: 1, done: func(error) {
		err := w.Ceiling.find(w.f, policy, grants)
		if err == nil && w.Floor.Unheard != nil && whole {
			w.Floor.find(w.f, policy, partition.Resolve(w.f, w.Ceiling.limit(policy), grants))
		}
		if err == nil {
			w.Adopt(policy, grants)
		}
		done(err)
	}}
	for i := range w.f.Present() {
		all.pending++
		w.wire.s.Later(smp.Activate, func() {
			for r := range w.f.PortsOf(i) {
				if w.f.Has(r) && w.keeps(policy, r) {
					all.pending++
					w.wire.survey(r, whole, policy.File == "", all.count)
				}
			}
			all.count(nil)
		})
	}
	all.count(nil)
}

// keeps reports whether a port has a table of ours.
func (w *PKeys) keeps(policy *partition.Policy, r fabric.PortRef) bool {
	return w.f.IsEndPort(r) || policy.Guards(w.f, r)
}

// Outdated reports whether Adopt has to be called again, with the same policy.
func (w *PKeys) Outdated() bool { return w.outdated }

// Adopt makes a new plan, if anything that it follows from has changed, and returns the ports that may then differ from it.
func (w *PKeys) Adopt(policy *partition.Policy, grants []partition.Grant) (differing []fabric.PortRef) {
	effective, old := w.Ceiling.withoutDoubted(grants), w.plan
	if w.Ceiling.reconsider() || w.outdated || old == nil || policy != w.policy {
		w.limited = w.Ceiling.limit(policy)
	}
	applied := w.Floor.raise(policy, w.limited)
	w.policy, w.grants, w.outdated = policy, grants, false
	var nodes []fabric.NodeIndex
	switch {
	case old == nil || applied != old.Policy() || (applied.Isolates() || len(effective) > 0) != old.Isolates():
		w.plan, nodes = partition.Resolve(w.f, applied, effective), slices.Collect(w.f.ChangedSince(nil))
	case !slices.Equal(effective, old.Grants()):
		w.plan, nodes = old.Regrant(w.f, effective)
	}
	for _, i := range nodes {
		for host, p := range w.f.PortsOf(i) {
			if !w.f.IsEndPort(host) || old == nil && p.Info.PortState != iba.PortActive {
				continue
			}
			for _, r := range [...]fabric.PortRef{host, p.Peer} {
				if r.Valid() && w.keeps(applied, r) && w.note(r) || r == host && p.Guests != nil {
					differing = append(differing, r)
				}
			}
		}
	}
	return differing
}

// Update takes in nodes that are new or have been cabled anew.
func (w *PKeys) Update(nodes []fabric.NodeIndex) { w.plan = w.plan.Update(w.f, nodes) }

// Notice tells the leavers at once where a host and its switch port stand, so that no guest that has moved joins before it has left.
func (w *PKeys) Notice(host fabric.PortRef) {
	for _, r := range [...]fabric.PortRef{host, w.f.Port(host).Peer} {
		if w.f.Has(r) && w.keeps(w.plan.Policy(), r) {
			w.note(r)
		}
	}
}

// Forget drops what was under way at a port whose link has gone.
func (w *PKeys) Forget(r fabric.PortRef) {
	w.leavers.set(r, nil, false)
	delete(w.Hearsay, r)
}

// note tells the leavers where a port stands, and reports whether it needs reading or writing.
func (w *PKeys) note(r fabric.PortRef) bool {
	unread := w.unread(r)
	c, differs := w.change(r)
	var leaves []iba.PKey
	if differs && w.isLive(r) {
		leaves = c.leaves()
	}
	w.leavers.set(r, leaves, unread && w.isLive(r))
	return unread || differs
}

func (w *PKeys) isLive(r fabric.PortRef) bool {
	return w.f.Port(r).Info.PortState == iba.PortActive && configured(w.f, r)
}

func (w *PKeys) unread(r fabric.PortRef) bool {
	held, size := heldKeys(w.f, r), partition.Capacity(w.f, r)
	return size > 0 && configured(w.f, r) && (held == nil || w.plan.Isolates() && len(held) < size)
}

// Holds reports whether a port and the switch port that guards it are confirmed to be as the plan has them.
func (w *PKeys) Holds(r fabric.PortRef) bool {
	for _, end := range [...]fabric.PortRef{r, w.f.Port(r).Peer} {
		if end.Valid() && w.keeps(w.plan.Policy(), end) {
			if _, differs := w.change(end); differs || w.unread(end) {
				return false
			}
		}
	}
	return true
}

// Awaits returns a port that has yet to leave a partition which r is to join, or no port.
func (w *PKeys) Awaits(r fabric.PortRef) fabric.PortRef {
	c, _ := w.change(r)
	return w.leavers.inTheWay(c)
}

func keysOf(r fabric.PortRef) Place { return Place{r, iba.AttrPKeyTable} }

// unsafe reports whether a port must not go Active, because its host could then reach a partition that is not its own.
func (w *PKeys) unsafe(r fabric.PortRef) bool {
	return w.troubles.Failing(keysOf(r)) && w.plan.Isolates()
}

// step reads or writes a port's table, unless it is right or has to wait.
func (w *PKeys) step(r fabric.PortRef, u smp.Urgency, ended func(error)) progress {
	if !w.keeps(w.plan.Policy(), r) {
		w.leavers.set(r, nil, false)
		return finished
	}
	if !w.note(r) {
		return finished
	}
	if w.troubles.backingOff(keysOf(r)) || w.outdated {
		return parked
	}
	if w.unread(r) || w.Hearsay[r] {
		w.read(r, u, ended)
		return busy
	}
	c, _ := w.change(r)
	if w.leavers.park(c, w.isLive(r)) {
		c.Wanted = c.withoutRemoved()
		if !w.isLive(r) || slices.Equal(c.Held, c.Wanted) {
			return parked
		}
	}
	w.wire.write(c, u, ended)
	return busy
}

func (w *PKeys) read(r fabric.PortRef, u smp.Urgency, ended func(error)) {
	known, believed := heldKeys(w.f, r), heldKeys(w.f, r)
	if w.Hearsay[r] {
		known = nil
	}
	w.wire.read(r, known, partition.Capacity(w.f, r), u, func(table []iba.PKey, err error) {
		if err == nil {
			w.wire.record(r, table)
			if w.Hearsay[r] && w.f.IsEndPort(r) && (believed == nil || !slices.Equal(believed, table[:min(len(believed), len(table))])) {
				w.Ceiling.correct(w.f, r, w.grants)
				w.outdated = true
			}
			delete(w.Hearsay, r)
		}
		ended(err)
	})
}

// audit reads the first size slots of a table that is known, and says whether they differ.
func (w *PKeys) audit(r fabric.PortRef, size int, u smp.Urgency, differs func()) {
	believed := heldKeys(w.f, r)
	size = min(size, len(believed))
	if size == 0 {
		return
	}
	w.wire.read(r, nil, size, u, func(table []iba.PKey, err error) {
		switch {
		case err != nil || !slices.Equal(believed, heldKeys(w.f, r)):
		case !slices.Equal(table, believed[:size]):
			w.wire.record(r, nil)
			differs()
		case size == len(believed):
			delete(w.Hearsay, r)
		}
	})
}

// change compares a port's table with the plan. Wanted is valid until the next call.
func (w *PKeys) change(r fabric.PortRef) (c PKeyChange, differs bool) {
	f, host := w.f, r
	if !f.IsEndPort(r) {
		host = f.Port(r).Peer
	}
	guid, held := f.Port(host).GUID, heldKeys(f, host)
	past, remembered := w.past[guid]
	past = partition.Remember(past, held)
	w.own = w.sized(w.own, host)
	w.plan.Table(w.own, fabric.Endpoint{PortRef: host}, past)
	if host == r {
		c = PKeyChange{r, held, w.own}
		differs = !slices.Equal(held, w.own)
		if remembered || differs && !slices.Equal(held, c.withoutRemoved()) {
			w.past[guid] = past
		}
		return c, differs
	}
	keys := w.own
	if len(keys) == 0 {
		keys = w.plan.Keys(host) // a host that claims to have no table is guarded all the same
	}
	if behind := w.plan.Behind(host); len(behind) > 0 {
		keys = slices.Concat(keys, behind)
	}
	w.guard = w.sized(w.guard, r)
	c = PKeyChange{r, heldKeys(f, r), w.guard}
	partition.GuardTable(w.guard, keys, c.Held)
	return c, !slices.Equal(c.Held, c.Wanted) && (len(c.Held) < len(c.Wanted) || c.adds() || !slices.Equal(c.Held, c.withoutRemoved()))
}

func (w *PKeys) sized(table []iba.PKey, r fabric.PortRef) []iba.PKey {
	size := partition.Capacity(w.f, r)
	if !w.plan.Isolates() {
		// Where everyone can reach everyone, no key in a block that we have not read can matter.
		size = min(size, max(iba.PKeyBlockSize, len(heldKeys(w.f, r))))
	}
	return slices.Grow(table[:0], size)[:size]
}

// enforce sets the enforcement bits in info, which is about to be written to
// port. It turns them on only once the port's table is confirmed.
func (w *PKeys) enforce(info *iba.PortInfo, port fabric.PortRef) {
	f := w.f
	sw := f.Nodes[port.Node]
	switch {
	case w.plan == nil || !sw.IsSwitch() || port.Num == 0:
	case !w.plan.Policy().Guards(f, port):
		info.PartitionEnforcementInbound, info.PartitionEnforcementOutbound = false, false
	case heldKeys(f, port) != nil:
		info.PartitionEnforcementInbound = w.plan.Policy().EnforceIn && sw.Switch.InboundEnforcementCap
		info.PartitionEnforcementOutbound = w.plan.Policy().EnforceOut && sw.Switch.OutboundEnforcementCap
	}
}
