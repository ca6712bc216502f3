package partition

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Reach answers who can talk to whom among a list of ports.
type Reach struct {
	plan          *Plan
	ports         []fabric.PortRef
	full, members map[iba.PKey]portSet
}

// A portSet has a bit for each of a Reach's ports.
type portSet []uint64

// Reach prepares the answers for those ports.
func (p *Plan) Reach(ports []fabric.PortRef) *Reach {
	r := &Reach{p, ports, map[iba.PKey]portSet{}, map[iba.PKey]portSet{}}
	add := func(sets map[iba.PKey]portSet, key iba.PKey, i int) {
		if sets[key] == nil {
			sets[key] = r.newSet()
		}
		sets[key][i/64] |= 1 << (i % 64)
	}
	for i, port := range ports {
		for _, key := range p.Keys(port) {
			add(r.members, key.Base(), i)
			if key.IsFull() {
				add(r.full, key.Base(), i)
			}
		}
	}
	return r
}

func (r *Reach) newSet() portSet { return make(portSet, (len(r.ports)+63)/64) }

// Members lists the full members of a partition, and those that are only limited.
func (r *Reach) Members(key iba.PKey) (full, limited []fabric.PortRef) {
	for at, word := range r.members[key] {
		for ; word != 0; word &= word - 1 {
			if port := r.ports[at*64+bits.TrailingZeros64(word)]; r.plan.Membership(port, key)&Full != 0 {
				full = append(full, port)
			} else {
				limited = append(limited, port)
			}
		}
	}
	return full, limited
}

// peers fills in the other ports that port i can talk to.
func (r *Reach) peers(into portSet, i int) {
	clear(into)
	for _, key := range r.plan.Keys(r.ports[i]) {
		reached := r.full[key.Base()]
		if key.IsFull() {
			reached = r.members[key.Base()]
		}
		for at, word := range reached {
			into[at] |= word
		}
	}
	into[i/64] &^= 1 << (i % 64)
}

// Pairs counts the pairs of ports that can talk.
func (r *Reach) Pairs() int {
	gained, _ := r.Since(&Reach{plan: &Plan{}, ports: r.ports})
	return gained
}

// Since counts the pairs that can talk now and could not under old, which is
// about the same ports, and the reverse.
func (r *Reach) Since(old *Reach) (gained, lost int) {
	now, then := r.newSet(), r.newSet()
	for i := range r.ports {
		r.peers(now, i)
		old.peers(then, i)
		for at := range now {
			gained += bits.OnesCount64(now[at] &^ then[at])
			lost += bits.OnesCount64(then[at] &^ now[at])
		}
	}
	return gained / 2, lost / 2
}

// DescribeChange says what a port joins and leaves when its keys change from before to after.
func DescribeChange(before, after []iba.PKey) string {
	var parts []string
	describe := func(verb string, keys, others []iba.PKey) {
		if only := slices.DeleteFunc(slices.Clone(keys), func(key iba.PKey) bool { return key == 0 || slices.Contains(others, key) }); len(only) > 0 {
			parts = append(parts, verb+" "+List(only))
		}
	}
	describe("gains", after, before)
	describe("loses", before, after)
	return cmp.Or(strings.Join(parts, " and "), "has its keys moved to other slots")
}
