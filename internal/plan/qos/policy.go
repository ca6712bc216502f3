// Package qos holds a site's quality of service: the SL-to-VL and arbitration
// tables of each class of port, and the rules of qos-policy.conf that give
// paths and multicast groups their SL and limits. It does no I/O.
package qos

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Policy is never edited, and its lookups allocate nothing. The zero value is QoS turned off.
type Policy struct {
	Enabled bool
	Tables  [classes]Tables
	Rules   *Rules // nil where there is no file
}

// Rules are a qos-policy.conf.
type Rules struct {
	File string `digest:"-"`
	// HasSetup says that the file has a qos-setup section with content, which has no effect.
	HasSetup bool

	rules    []*rule
	fallback *Level
}

// A Level is what the policy gives the traffic that matches a rule. The zero
// value changes nothing.
type Level struct {
	Name          string `digest:"-"`
	SL            iba.SL
	HasSL         bool
	MTULimit      iba.MTU  // 0 is none
	RateLimit     iba.Rate // 0 is none
	PacketLife    uint8
	HasPacketLife bool

	keys     ranges
	pathBits ranges
}

// Limit lowers an MTU and a rate to the level's limits.
func (l *Level) Limit(mtu iba.MTU, rate iba.Rate) (iba.MTU, iba.Rate) {
	if l.MTULimit != 0 && l.MTULimit.Bytes() < mtu.Bytes() {
		mtu = l.MTULimit
	}
	if l.RateLimit != 0 && l.RateLimit.Mbps() < rate.Mbps() {
		rate = l.RateLimit
	}
	return mtu, rate
}

// AllowsLID reports whether a path may end at lid, one of the LIDs of port.
func (l *Level) AllowsLID(port *fabric.Port, lid iba.LID) bool {
	return l.pathBits == nil || port.LMC == 0 || l.pathBits.has(uint64(lid-port.LID))
}

// A rule matches a query that meets each of its criteria. A nil one is not asked.
type rule struct {
	sources, destinations []*portGroup
	eitherEnd             bool // one of the two lists is enough
	classes               ranges
	services              ranges
	keys                  ranges
	level                 *Level
}

type portGroup struct {
	guids   ranges
	names   map[portName]bool
	keys    ranges
	types   []iba.NodeType
	manager bool
}

type portName struct {
	description string
	num         uint8
}

// ranges are sorted and do not overlap.
type ranges []span

type span struct{ low, high uint64 }

func (r ranges) has(n uint64) bool {
	i, _ := slices.BinarySearchFunc(r, n, func(s span, n uint64) int { return cmp.Compare(s.high, n) })
	return i < len(r) && r[i].low <= n
}

func (r ranges) hasKey(key iba.PKey) bool { return r.has(uint64(key.Base())) }

// merged sorts spans, and joins those that overlap.
func merged(spans []span) ranges {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.low, b.low) })
	var out ranges
	for _, s := range spans {
		if last := len(out) - 1; last >= 0 && s.low <= out[last].high {
			out[last].high = max(out[last].high, s.high)
		} else {
			out = append(out, s)
		}
	}
	return out
}
