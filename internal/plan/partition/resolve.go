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
	byClass map[class]*memberships
	rows    map[rowKey]*row
	rules   []rule // scratch
	tight   bool   // a table was too small
}

// A rowKey identifies the row of a node with a single end port.
type rowKey struct {
	num uint8
	*memberships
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
			found = append(found, rowKey{port.Num, r.fit(port, r.port(port))})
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
		result[port.num] = port.memberships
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

func (r *resolver) port(port fabric.PortRef) *memberships {
	p, c := r.fabric.Port(port), r.classOf(port)
	r.rules = append(append(r.rules[:0], r.policy.byGUID[p.GUID]...), r.granted[p.GUID]...)
	own := len(r.rules)
	if p.Tables != nil {
		for _, alias := range p.Tables.Aliases {
			if alias != p.GUID {
				r.rules = append(r.rules, r.granted[alias]...)
			}
		}
	}
	// Slot 0 decides the network of the host itself, which a guest may not choose.
	for i := own; i < len(r.rules); i++ {
		r.rules[i].index0 = false
	}
	named := len(r.rules) > 0
	ceiling, capped := r.policy.ceilings[p.GUID]
	if m := r.byClass[c]; m != nil && !named && !(capped && exceeds(m.keys, ceiling)) {
		return m
	}
	for _, rule := range r.policy.byClass {
		if rule.classes&c != 0 {
			r.rules = append(r.rules, rule)
		}
	}
	m := settle(r.rules, c&self != 0, r.policy.AllowBoth)
	if !named {
		r.byClass[c] = m
	}
	if !capped || !exceeds(m.keys, ceiling) {
		return m
	}
	for i, rule := range r.rules {
		if rule.order != grantOrder {
			r.rules[i].membership = rule.lower(ceiling)
		}
	}
	lowered := settle(r.rules, c&self != 0, r.policy.AllowBoth)
	lowered.withheld = slices.DeleteFunc(slices.Clone(m.keys), func(key iba.PKey) bool { return slices.Contains(lowered.keys, key) })
	return lowered
}

func exceeds(keys, held []iba.PKey) bool {
	return slices.ContainsFunc(keys, func(key iba.PKey) bool { return !slices.Contains(held, key) })
}

// settle lets the last rule for each partition decide. It reorders rules.
func settle(rules []rule, isManager, allowBoth bool) *memberships {
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(cmp.Compare(rank(a.key), rank(b.key)), cmp.Compare(a.order, b.order))
	})
	m := &memberships{keys: make([]iba.PKey, 0, len(rules))}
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

// fit drops the keys that a port has no room for. Those that it needs most
// stay: slot 0's, the default partition's, and then those that it already holds.
func (r *resolver) fit(port fabric.PortRef, m *memberships) *memberships {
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
	need := map[iba.PKey]int{}
	if tables := r.fabric.Port(port).Tables; tables != nil {
		for _, key := range tables.PKeys {
			need[key] = 1
		}
	}
	need[m.first], need[m.keys[len(m.keys)-1]] = 2, 3
	keys := slices.Clone(m.keys)
	slices.SortStableFunc(keys, func(a, b iba.PKey) int { return need[b] - need[a] })
	fitted := &memberships{keys: keys[:room:room], first: keys[0], dropped: keys[room:], withheld: m.withheld}
	if narrowest != port {
		fitted.guard = r.fabric.PortName(narrowest)
	}
	if slices.Contains(fitted.keys, m.first) {
		fitted.first = m.first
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
