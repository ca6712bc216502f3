package partition

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Grant is a membership given through the API. It overrides what the file
// says of that port and partition, and creates the partition if it is new.
type Grant struct {
	PKey iba.PKey
	// GUID is a port's or one of its aliases. 0 only creates the partition.
	GUID                iba.GUID
	Full, Index0, IPoIB bool
}

// grantOrder puts a grant after every rule of the file.
const grantOrder = math.MaxInt32

// A Plan is a policy applied to a fabric. It is never edited, and its lookups
// allocate nothing. They take a key with or without its membership bit.
type Plan struct {
	*source
	nodes []*row
	tight bool // some port's table has been too small
}

// source is what successive plans share while the policy and the grants stay the same.
type source struct {
	policy     *Policy
	grants     []Grant
	granted    map[iba.GUID][]rule
	partitions []*Partition
}

// A row holds the memberships of a node's ports, by number. Other ports have nil.
type row []*memberships

// memberships are one port's partitions. Ports that are treated alike share them.
type memberships struct {
	keys     []iba.PKey // by rank, and limited before full
	first    iba.PKey   // the key for slot 0
	dropped  []iba.PKey // for want of room
	guard    string     // the switch port that wants the room, unless it is the port itself
	withheld []iba.PKey // by a ceiling
}

// Resolve applies a policy and grants to f.
func Resolve(f *fabric.Fabric, policy *Policy, grants []Grant) *Plan {
	empty := &Plan{source: newSource(policy, grants)}
	return empty.Update(f, slices.Collect(f.ChangedSince(nil)))
}

// Update returns the plan for a later version of the fabric, in which only those nodes changed.
func (p *Plan) Update(f *fabric.Fabric, changed []fabric.NodeIndex) *Plan {
	next := &Plan{source: p.source, nodes: make([]*row, len(f.Nodes))}
	copy(next.nodes, p.nodes)
	r := resolver{source: p.source, fabric: f, byClass: map[class]*memberships{}, rows: map[rowKey]*row{}}
	for _, i := range changed {
		next.nodes[i] = r.node(i)
	}
	next.tight = p.tight || r.tight
	return next
}

// Grants returns the grants that the plan applies.
func (p *Plan) Grants() []Grant { return p.grants }

func newSource(policy *Policy, grants []Grant) *source {
	s := &source{policy, slices.Clone(grants), map[iba.GUID][]rule{}, slices.Clone(policy.Partitions)}
	for _, g := range grants {
		key := g.PKey.Base()
		if key == 0 {
			continue
		}
		i, known := find(s.partitions, key)
		if !known {
			s.partitions = slices.Insert(s.partitions, i, &Partition{Name: fmt.Sprintf("api_pkey_0x%x", uint16(key)), Key: key})
		}
		if g.IPoIB && !s.partitions[i].IPoIB {
			part := *s.partitions[i]
			part.Groups = slices.Clone(part.Groups)
			part.addBroadcast(defaultGroupFlags)
			s.partitions[i] = &part
		}
		if g.GUID != 0 {
			r := rule{order: grantOrder, key: key, membership: Limited, index0: g.Index0}
			if g.Full {
				r.membership = Full
			}
			s.granted[g.GUID] = append(s.granted[g.GUID], r)
		}
	}
	return s
}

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

var nothing memberships

func (p *Plan) of(port fabric.PortRef) *memberships {
	if int(port.Node) < len(p.nodes) {
		if r := p.nodes[port.Node]; r != nil && int(port.Num) < len(*r) && (*r)[port.Num] != nil {
			return (*r)[port.Num]
		}
	}
	return &nothing
}

// Keys returns an end port's keys with their membership bits. The caller must not edit them.
func (p *Plan) Keys(port fabric.PortRef) []iba.PKey { return p.of(port).keys }

// Withheld returns the keys that [Policy.Below] keeps from an end port.
func (p *Plan) Withheld(port fabric.PortRef) []iba.PKey { return p.of(port).withheld }

// Membership says how an end port belongs to a partition.
func (p *Plan) Membership(port fabric.PortRef, key iba.PKey) Membership {
	return p.of(port).membership(key)
}

func (m *memberships) membership(key iba.PKey) Membership {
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

// CanTalk reports whether two end ports can talk in one partition.
func (p *Plan) CanTalk(a, b fabric.PortRef, key iba.PKey) bool {
	ma, mb := p.Membership(a, key), p.Membership(b, key)
	return ma != None && mb != None && (ma|mb)&Full != 0
}

// Shared returns a's key for the first partition in which it can talk to b. The
// default partition comes last but for one case, which OpenSM puts after it:
// a limited member and a port that is both.
func (p *Plan) Shared(a, b fabric.PortRef) (key iba.PKey, ok bool) {
	ka, kb := p.Keys(a), p.Keys(b)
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
			switch ka, kb = ka[1:], kb[1:]; {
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

// Visible reports whether the SA may tell a about b: they are one port, or can talk.
func (p *Plan) Visible(a, b fabric.PortRef) bool {
	_, shared := p.Shared(a, b)
	return shared || a == b
}

// An Overflow is a port that is left out of partitions because its table, or
// that of the switch port that guards it, is too small.
type Overflow struct {
	Port    fabric.PortRef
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
		for i := 0; p.tight && i < len(p.nodes); i++ {
			for num := 0; p.nodes[i] != nil && num < len(*p.nodes[i]); num++ {
				port := fabric.PortRef{Node: fabric.NodeIndex(i), Num: uint8(num)}
				if m := p.of(port); len(m.dropped) > 0 && !yield(Overflow{port, len(m.keys), m.dropped, m.guard}) {
					return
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
		if count++; count <= shown {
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
