package partition

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Grant is a membership given through the API. It overrides what the file
// says of that endpoint and partition, and creates the partition if it is new.
type Grant struct {
	PKey iba.PKey
	// GUID is an endpoint's. 0 only defines the partition.
	GUID iba.GUID
	Name string // of the partition
	Terms
}

// Terms are the conditions of a grant.
type Terms struct {
	// Host, unless 0, is the only port or adapter behind which a guest has the membership.
	Host                iba.GUID
	Full, Index0, IPoIB bool

	// These define the partition. An MTU or rate of 0 is the default.
	HasSL bool
	SL    iba.SL
	MTU   iba.MTU
	Rate  iba.Rate
}

// Compare is the order that lists of grants must have.
func (g *Grant) Compare(other *Grant) int {
	return cmp.Or(cmp.Compare(g.PKey.Base(), other.PKey.Base()), cmp.Compare(g.GUID, other.GUID))
}

// A grant comes after every rule of the file, and what is kept as it was found after that.
const (
	grantOrder = math.MaxInt32 - 1
	keptOrder  = math.MaxInt32
)

func (g *Grant) rule(order int32) rule {
	r := rule{order: order, key: g.PKey.Base(), membership: Limited, index0: g.Index0, host: g.Host}
	if g.Full {
		r.membership = Full
	}
	return r
}

// source is what successive plans share while the policy and the grants stay the same.
type source struct {
	policy     *Policy
	grants     []Grant
	granted    fabric.GUIDMap[[]rule]
	partitions []*Partition
}

// with returns the source for other grants, and the GUIDs whose memberships then differ.
func (s *source) with(grants []Grant) (next *source, changed []iba.GUID) {
	next = &source{s.policy, grants, s.granted.Clone(), partitionsOf(s.policy, grants)}
	set := func(g *Grant, given bool) {
		if g.GUID == 0 {
			return
		}
		rules := slices.DeleteFunc(slices.Clone(next.granted.Get(g.GUID)), func(r rule) bool { return r.key == g.PKey.Base() })
		if given {
			rules = append(rules, g.rule(grantOrder))
		}
		if len(rules) > 0 {
			next.granted.Set(g.GUID, rules)
		} else {
			next.granted.Delete(g.GUID)
		}
		changed = append(changed, g.GUID)
	}
	for old := s.grants; len(old)+len(grants) > 0; {
		switch {
		case len(old) > 0 && len(grants) > 0 && old[0] == grants[0]:
			old, grants = old[1:], grants[1:]
		case len(grants) == 0 || len(old) > 0 && old[0].Compare(&grants[0]) <= 0:
			set(&old[0], false)
			old = old[1:]
		default:
			set(&grants[0], true)
			grants = grants[1:]
		}
	}
	next.granted = next.granted.Clone() // it is never edited again
	return next, changed
}

// partitionsOf adds those that grants make to the file's, whose names and settings stand.
func partitionsOf(policy *Policy, grants []Grant) []*Partition {
	all := slices.Clone(policy.Partitions)
	var part *Partition
	var flags groupFlags
	for i := range grants {
		g := &grants[i]
		if key := g.PKey.Base(); part == nil || part.Key != key {
			at, known := find(all, key)
			if !known {
				all = slices.Insert(all, at, &Partition{Name: UnnamedPartition(key), Key: key, Granted: true})
			}
			part, flags = new(*all[at]), defaultGroupFlags
			part.Groups, all[at] = slices.Clone(part.Groups), part
		}
		if g.GUID == 0 && part.Granted {
			part.Name, flags.MTU, flags.Rate = cmp.Or(g.Name, part.Name), cmp.Or(g.MTU, flags.MTU), cmp.Or(g.Rate, flags.Rate)
		}
		if g.HasSL && part.Granted && policy.QoS {
			part.SL, flags.SL = g.SL, g.SL
		}
		if g.IPoIB && !part.IPoIB {
			part.addBroadcast(flags)
		}
	}
	return all
}

// UnnamedPartition is what a partition is called that was made without a name.
func UnnamedPartition(key iba.PKey) string { return fmt.Sprintf("api_pkey_0x%x", uint16(key)) }
