package partition

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
)

// Holdings are the tables that ports held when a manager took over from another, by endpoint's GUID.
type Holdings map[iba.GUID][]iba.PKey

// Below returns a policy that gives none of those ports a membership which it
// does not hold. Other ports, and grants, are not affected.
func (p *Policy) Below(held Holdings) *Policy {
	capped := *p
	capped.ceilings = held
	for _, table := range held {
		capped.isolates = capped.isolates || !slices.Contains(table, iba.DefaultPKey|iba.FullMember)
	}
	return &capped
}

// Above returns a policy under which endpoints have those memberships, whatever the file and the grants say.
func (p *Policy) Above(kept []Grant) *Policy {
	raised := *p
	raised.isolates, raised.kept, raised.Partitions = true, map[iba.GUID][]rule{}, partitionsOf(p, kept)
	for _, g := range kept {
		raised.kept[g.GUID] = append(raised.kept[g.GUID], g.rule(keptOrder))
	}
	return &raised
}

// Keeps reports whether Above has given a GUID a membership of a partition.
func (p *Policy) Keeps(guid iba.GUID, key iba.PKey) bool {
	return slices.ContainsFunc(p.kept[guid], func(r rule) bool { return r.key == key.Base() })
}

// Observed returns the policy that leaves those ports as they are, and makes
// any other a limited member of the default partition. It has no groups.
func Observed(opts Options, held Holdings) *Policy {
	p := newPolicy(opts, Limited)
	p.isolates = true
	known := map[iba.PKey]bool{iba.DefaultPKey: true}
	for guid, table := range held {
		all := Memberships{keys: slices.SortedFunc(slices.Values(table), byRank)}
		for _, key := range table {
			key = key.Base()
			if key == 0 {
				continue
			}
			p.byGUID[guid] = append(p.byGUID[guid], rule{order: 1, key: key, membership: all.In(key), index0: key == table[0].Base(), host: anyHost})
			if !known[key] {
				known[key], p.Partitions = true, append(p.Partitions, &Partition{Name: fmt.Sprintf("%04x", uint16(key)), Key: key})
			}
		}
	}
	slices.SortFunc(p.Partitions, func(a, b *Partition) int { return cmp.Compare(a.Key, b.Key) })
	return p
}

// lower returns the part of a rule's membership that a port with that table may be given.
func (r rule) lower(held []iba.PKey) Membership {
	switch {
	case slices.Contains(held, r.key|iba.FullMember):
		return r.membership
	case slices.Contains(held, r.key) || r.key == iba.DefaultPKey:
		return Limited
	}
	return None
}
