package partition

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A resolver works out the memberships of ports, sharing the results among
// those that no rule names by GUID.
type resolver struct {
	*source
	fabric  *fabric.Fabric
	byClass map[class]*Memberships
	rows    map[rowKey]*row
	rules   []rule // scratch
	tight   bool   // a table was too small
}

// A rowKey identifies the row of a node with a single end port.
type rowKey struct {
	num uint8
	*Memberships
}

func (r *resolver) node(i fabric.NodeIndex) *row {
	n := r.fabric.Nodes[i]
	ports := n.Ports
	if n.IsSwitch() {
		ports = ports[:1]
	}
	var found []rowKey
	for num := range ports {
		if port := (fabric.PortRef{Node: i, Num: uint8(num)}); r.fabric.IsEndPort(port) {
			found = append(found, rowKey{port.Num, r.port(port)})
		}
	}
	if len(found) == 0 {
		return nil
	}
	last := found[len(found)-1]
	if shared := r.rows[last]; shared != nil && len(found) == 1 {
		return shared
	}
	result := make(row, int(last.num)+1)
	for _, port := range found {
		result[port.num] = port.Memberships
	}
	if len(found) == 1 {
		r.rows[last] = &result
	}
	return &result
}

func (r *resolver) classOf(port fabric.PortRef) class {
	c := adapters
	switch r.fabric.Nodes[port.Node].Info.NodeType {
	case iba.NodeSwitch:
		c = switches
	case iba.NodeRouter:
		c = routers
	}
	if port == r.fabric.Origin {
		c |= self
	}
	return c
}

func (r *resolver) port(port fabric.PortRef) *Memberships {
	p := r.fabric.Port(port)
	m := r.memberships(r.named(p.GUID), r.classOf(port), p.GUID)
	if p.Guests != nil {
		return r.withGuests(port, m)
	}
	return r.fit(port, m)
}

// named returns the rules for a physical port's GUID. They are valid until the next call.
func (r *resolver) named(guid iba.GUID) []rule {
	r.rules = append(append(append(r.rules[:0], r.policy.byGUID[guid]...), r.granted.Get(guid)...), r.policy.kept[guid]...)
	return r.rules
}

// memberships adds the rules for a class of endpoint to those that name one, which it may edit.
func (r *resolver) memberships(rules []rule, c class, guid iba.GUID) *Memberships {
	named := len(rules) > 0
	ceiling, capped := r.policy.ceilings[guid]
	if m := r.byClass[c]; m != nil && !named && !(capped && exceeds(m.keys, ceiling)) {
		return m
	}
	for _, rule := range r.policy.byClass {
		if rule.classes&c != 0 {
			rules = append(rules, rule)
		}
	}
	m := settle(rules, c&self != 0, r.policy.AllowBoth)
	if !named {
		r.byClass[c] = m
	}
	if !capped || !exceeds(m.keys, ceiling) {
		return m
	}
	for i, rule := range rules {
		if rule.order < grantOrder {
			rules[i].membership = rule.lower(ceiling)
		}
	}
	lowered := settle(rules, c&self != 0, r.policy.AllowBoth)
	lowered.withheld = slices.DeleteFunc(slices.Clone(m.keys), func(key iba.PKey) bool { return slices.Contains(lowered.keys, key) })
	return lowered
}

func exceeds(keys, held []iba.PKey) bool {
	return slices.ContainsFunc(keys, func(key iba.PKey) bool { return !slices.Contains(held, key) })
}

// settle lets the last rule for each partition decide. It reorders rules.
func settle(rules []rule, isManager, allowBoth bool) *Memberships {
	slices.SortStableFunc(rules, func(a, b rule) int {
		// Of the grants for a port's several GUIDs, the widest holds.
		return cmp.Or(cmp.Compare(rank(a.key), rank(b.key)), cmp.Compare(a.order, b.order), cmp.Compare(a.membership, b.membership))
	})
	m := &Memberships{keys: make([]iba.PKey, 0, len(rules))}
	firstOrder := int32(-1)
	for i, r := range rules {
		if i+1 < len(rules) && rules[i+1].key == r.key || r.membership == None {
			continue
		}
		// No host could reach the SA on a port that is a limited member.
		if r.membership == Both && !allowBoth || r.membership == Limited && isManager && r.key == iba.DefaultPKey {
			r.membership = Full
		}
		start := len(m.keys)
		if r.membership&Limited != 0 {
			m.keys = append(m.keys, r.key)
		}
		if r.membership&Full != 0 {
			m.keys = append(m.keys, r.key|iba.FullMember)
		}
		if r.index0 && r.order >= firstOrder {
			m.first, firstOrder = m.keys[start], r.order
		}
	}
	if m.first == 0 {
		m.first = m.keys[len(m.keys)-1] // the default partition ranks last
	}
	return m
}

// fit drops the keys that a port, or the switch port that guards it, has no room for.
func (r *resolver) fit(port fabric.PortRef, m *Memberships) *Memberships {
	room, narrowest := Capacity(r.fabric, port), port
	if peer := r.fabric.Port(port).Peer; r.policy.Guards(r.fabric, peer) {
		if guard := Capacity(r.fabric, peer); room == 0 || guard < room {
			room, narrowest = guard, peer
		}
	}
	if room == 0 || len(m.keys) <= room {
		return m
	}
	r.tight = true
	fitted := m.within(room, r.fabric.HeldKeys(fabric.Endpoint{PortRef: port}), func(iba.PKey) bool { return true })
	if narrowest != port {
		fitted.guard = r.fabric.PortName(narrowest)
	}
	return fitted
}

// within returns m itself, or a copy with at most room keys, all of which pass. Those that
// are needed most stay: slot 0's, the default partition's, and then those that are held.
func (m *Memberships) within(room int, held []iba.PKey, passes func(iba.PKey) bool) *Memberships {
	fails := func(key iba.PKey) bool { return !passes(key) }
	if len(m.keys) <= room && !slices.ContainsFunc(m.keys, fails) {
		return m
	}
	need := map[iba.PKey]int{}
	for _, key := range held {
		need[key] = 1
	}
	need[m.first], need[m.keys[len(m.keys)-1]] = 2, 3
	keys := slices.DeleteFunc(slices.Clone(m.keys), fails)
	slices.SortStableFunc(keys, func(a, b iba.PKey) int { return need[b] - need[a] })
	fitted := &Memberships{keys: slices.Clip(keys[:min(room, len(keys))]), withheld: m.withheld}
	fitted.dropped = slices.DeleteFunc(slices.Clone(m.keys), func(key iba.PKey) bool { return slices.Contains(fitted.keys, key) })
	if slices.Contains(fitted.keys, m.first) {
		fitted.first = m.first
	} else if len(fitted.keys) > 0 {
		fitted.first = fitted.keys[0]
	}
	slices.SortFunc(fitted.keys, byRank)
	return fitted
}

// maxCapacity bounds the work that a device can cause by claiming a huge table.
const maxCapacity = 2048

// Capacity is the size of a port's P_Key table: 0 where it has none, or where
// the fabric came from a file that does not say.
func Capacity(f *fabric.Fabric, port fabric.PortRef) int {
	n := f.Nodes[port.Node]
	if n.IsSwitch() && port.Num != 0 {
		return min(int(n.Switch.PartitionEnforcementCap), maxCapacity)
	}
	return min(int(n.Info.PartitionCap), maxCapacity)
}

// Guards reports whether a port is a switch's that checks the keys of the host it faces.
func (p *Policy) Guards(f *fabric.Fabric, port fabric.PortRef) bool {
	if !p.EnforceIn && !p.EnforceOut || !f.Nodes[port.Node].IsSwitch() {
		return false
	}
	peer := f.Port(port).Peer
	return peer.Valid() && !f.Nodes[peer.Node].IsSwitch() && Capacity(f, port) > 0
}
