package partition

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Plan is a policy applied to a fabric. It is never edited, and its lookups
// allocate nothing. They take a key with or without its membership bit.
type Plan struct {
	*source
	nodes rowPages
	tight bool // some port's table has been too small
}

// Memberships are one endpoint's partitions. Ports that are treated alike share them.
type Memberships struct {
	keys     []iba.PKey // by rank, and limited before full
	first    iba.PKey   // the key for slot 0
	dropped  []iba.PKey // for want of room
	guard    string     // the switch port that wants the room, unless it is the port itself
	withheld []iba.PKey // by a ceiling
	*guests             // nil unless the port has any
}

// Resolve applies a policy and grants, which it keeps, to f.
func Resolve(f *fabric.Fabric, policy *Policy, grants []Grant) *Plan {
	s, _ := (&source{policy: policy}).with(grants)
	return (&Plan{source: s}).Update(f, slices.Collect(f.ChangedSince(nil)))
}

// ByFile returns the memberships that a policy alone gives one endpoint.
func ByFile(f *fabric.Fabric, policy *Policy, e fabric.Endpoint) *Memberships {
	return (&Plan{source: &source{policy: policy}}).Update(f, []fabric.NodeIndex{e.Node}).Of(e)
}

// Regrant returns the plan for other grants, which it keeps, and the nodes that they concern.
func (p *Plan) Regrant(f *fabric.Fabric, grants []Grant) (*Plan, []fabric.NodeIndex) {
	s, guids := p.with(grants)
	var nodes []fabric.NodeIndex
	for _, guid := range guids {
		if e := f.ByGUID(guid); e.Valid() {
			nodes = append(nodes, e.Node)
		}
	}
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	return (&Plan{source: s, nodes: p.nodes, tight: p.tight}).Update(f, nodes), nodes
}

// Update returns the plan for a later version of the fabric, in which only those nodes changed.
func (p *Plan) Update(f *fabric.Fabric, changed []fabric.NodeIndex) *Plan {
	r := resolver{source: p.source, fabric: f, byClass: map[class]*Memberships{}, rows: map[rowKey]*row{}}
	nodes := p.nodes.with(len(f.Nodes), changed, r.node)
	return &Plan{source: p.source, nodes: nodes, tight: p.tight || r.tight}
}

// Grants returns the grants that the plan applies.
func (p *Plan) Grants() []Grant { return p.grants }

// Policy returns the policy that the plan applies.
func (p *Plan) Policy() *Policy { return p.policy }

// Isolates reports whether the plan may keep any two ports apart.
func (p *Plan) Isolates() bool { return p.policy.isolates || len(p.grants) > 0 }

// SamePolicy reports whether other, which may be nil, came from the same policy and grants.
func (p *Plan) SamePolicy(other *Plan) bool { return other != nil && p.source == other.source }

// Partitions lists the file's partitions and the granted ones, in order of key.
func (p *Plan) Partitions() []*Partition { return p.partitions }

// Partition returns the partition with that key, or nil.
func (p *Plan) Partition(key iba.PKey) *Partition {
	if i, ok := find(p.partitions, key); ok {
		return p.partitions[i]
	}
	return nil
}

var nothing Memberships

func (p *Plan) of(port fabric.PortRef) *Memberships {
	if r := p.nodes.at(port.Node); int(port.Num) < len(r) && r[port.Num] != nil {
		return r[port.Num]
	}
	return &nothing
}

// Of returns an endpoint's memberships.
func (p *Plan) Of(e fabric.Endpoint) *Memberships {
	m := p.of(e.PortRef)
	switch {
	case e.VPort == 0:
		return m
	case m.guests == nil || m.virtual[e.VPort] == nil:
		return &nothing
	}
	return m.virtual[e.VPort]
}

// Keys returns the keys with their membership bits, or none for nil. The caller must not edit them.
func (m *Memberships) Keys() []iba.PKey {
	if m == nil {
		return nil
	}
	return m.keys
}

// Withheld returns the keys that [Policy.Below] keeps from the endpoint.
func (m *Memberships) Withheld() []iba.PKey { return m.withheld }

// Keys returns an end port's keys with their membership bits. The caller must not edit them.
func (p *Plan) Keys(port fabric.PortRef) []iba.PKey { return p.of(port).keys }

// Membership says how an end port belongs to a partition.
func (p *Plan) Membership(port fabric.PortRef, key iba.PKey) Membership {
	return p.of(port).In(key)
}

// In says how the endpoint belongs to a partition.
func (m *Memberships) In(key iba.PKey) Membership {
	i, _ := slices.BinarySearchFunc(m.keys, rank(key), func(k iba.PKey, r uint16) int { return cmp.Compare(rank(k), r) })
	found := None
	for ; i < len(m.keys) && rank(m.keys[i]) == rank(key); i++ {
		found |= membershipOf(m.keys[i])
	}
	return found
}

func membershipOf(key iba.PKey) Membership {
	if key.IsFull() {
		return Full
	}
	return Limited
}

// CanTalk reports whether two endpoints can talk in one partition.
func (m *Memberships) CanTalk(other *Memberships, key iba.PKey) bool {
	a, b := m.In(key), other.In(key)
	return a != None && b != None && (a|b)&Full != 0
}

// Shared returns m's key for the first partition in which it can talk to other. The
// default partition comes last but for one case, which OpenSM puts after it:
// a limited member and a port that is both.
func (m *Memberships) Shared(other *Memberships) (key iba.PKey, ok bool) {
	ka, kb := m.keys, other.keys
	for len(ka) > 0 && len(kb) > 0 {
		switch ra, rb := rank(ka[0]), rank(kb[0]); {
		case ra < rb:
			ka = ka[1:]
		case ra > rb:
			kb = kb[1:]
		case ka[0].Admits(kb[0]):
			return ka[0], true
		default:
			limited := ka[0]
			ka, kb = ka[1:], kb[1:]
			switch {
			case ok:
			case len(ka) > 0 && ka[0].Admits(limited):
				key, ok = ka[0], true
			case len(kb) > 0 && kb[0].Admits(limited):
				key, ok = limited, true
			}
		}
	}
	return key, ok
}

// Visible reports whether the SA may tell a about b: they are one endpoint, or can talk.
func (p *Plan) Visible(a, b fabric.Endpoint) bool {
	_, shared := p.Of(a).Shared(p.Of(b))
	return shared || a == b
}

// An Overflow is a port that is left out of partitions because its table, or
// that of the switch port that guards it, is too small.
type Overflow struct {
	fabric.Endpoint
	Room    int
	Dropped []iba.PKey
	Guard   string // the name of the switch port, if its table is the smaller
}

func (o Overflow) String() string {
	shortage := fmt.Sprintf("has room for %d keys of %d, so it is left out of %s", o.Room, o.Room+len(o.Dropped), List(o.Dropped))
	if o.Guard == "" {
		return "its P_Key table " + shortage
	}
	return fmt.Sprintf("the P_Key table of its switch port, %s, %s; part_enforce off lifts that limit, but then no switch checks any host's keys", o.Guard, shortage)
}

// Overflows yields the ports whose tables are too small.
func (p *Plan) Overflows() iter.Seq[Overflow] {
	return func(yield func(Overflow) bool) {
		for i := 0; p.tight && i < len(p.nodes)*pageSize; i++ {
			for num := range p.nodes.at(fabric.NodeIndex(i)) {
				port := fabric.PortRef{Node: fabric.NodeIndex(i), Num: uint8(num)}
				indexes := []uint16{0}
				if g := p.of(port).guests; g != nil {
					indexes = append(indexes, slices.Sorted(maps.Keys(g.virtual))...)
				}
				for _, index := range indexes {
					e := fabric.Endpoint{PortRef: port, VPort: index}
					if m := p.Of(e); len(m.dropped) > 0 && !yield(Overflow{e, len(m.keys), m.dropped, m.guard}) {
						return
					}
				}
			}
		}
	}
}

// List formats keys for a message, leaving out empty slots and the end of a long list.
func List(keys []iba.PKey) string {
	const shown = 8
	var text []byte
	count := 0
	for _, key := range keys {
		if key.Base() == 0 {
			continue
		}
		count++
		if count <= shown {
			text = fmt.Appendf(text, " %v", key)
		}
	}
	switch {
	case count == 0:
		return "none"
	case count > shown:
		text = fmt.Appendf(text, " and %d more", count-shown)
	}
	return string(text[1:])
}
