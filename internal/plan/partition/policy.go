// Package partition reads OpenSM's partitions.conf and works out which P_Keys
// each port holds, and in which slots. A file is understood whole or refused
// whole, so a mistake never widens a partition. It does no I/O.
package partition

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// A Membership says how a port belongs to a partition. Two ports can talk if
// at least one of them is a full member.
type Membership uint8

const (
	None    Membership = 0
	Limited Membership = 1
	Full    Membership = 2
	Both               = Limited | Full
)

func (m Membership) String() string { return [...]string{"none", "limited", "full", "both"}[m] }

// Options are the settings outside the file that shape a policy.
type Options struct {
	AllowBoth bool // a port may hold the full and the limited key of one partition
	QoS       bool // without it, a partition's sl flag has no effect
	// EnforceIn and EnforceOut make the switch port that faces a host check its packets.
	EnforceIn, EnforceOut bool
	// Repack fills tables from the start, instead of keeping each key in its slot.
	Repack bool
}

// A Partition is one P_Key and what belongs to it, other than its members.
type Partition struct {
	Name   string   `digest:"-"`
	Key    iba.PKey // without the membership bit
	SL     iba.SL   // of its paths, unless the QoS policy gives one
	IPoIB  bool
	Groups []Group
	// Granted says that the partition is not in the file.
	Granted bool

	generated bool `digest:"-"` // the file gave no key
}

// A Policy is a partition file. It is never edited.
type Policy struct {
	Options
	// File is where the policy was read, or empty where there is no file.
	File string `digest:"-"`
	// Saved is when the file was last written.
	Saved time.Time `digest:"-"`
	// Partitions are in order of key, so the default partition is the last.
	Partitions []*Partition
	// Carriers come from a file of their own.
	Carriers Carriers

	isolates bool
	byClass  []rule
	byGUID   map[iba.GUID][]rule
	ceilings Holdings
	kept     map[iba.GUID][]rule
}

// A rule gives the ports that it selects a membership. Of several for one port
// and key, the last in order holds.
type rule struct {
	order      int32
	key        iba.PKey
	membership Membership
	index0     bool
	classes    class    // of a rule that names no GUID
	host       iba.GUID // see Terms.Host
}

// A class is a set of the kinds of port that a keyword selects.
type class uint8

const (
	adapters class = 1 << iota
	switches
	routers
	self
	virtualPorts
	everyPort = adapters | switches | routers | virtualPorts
)

// Open is the policy of a site without a file: every port is a full member of
// the default partition, which has IPoIB.
func Open(opts Options) *Policy {
	p := newPolicy(opts, Full)
	p.Partitions[0].addBroadcast(defaultGroupFlags)
	return p
}

func newPolicy(opts Options, everyone Membership) *Policy {
	return &Policy{
		Options:    opts,
		Partitions: []*Partition{{Name: "Default", Key: iba.DefaultPKey}},
		byClass:    []rule{{key: iba.DefaultPKey, membership: everyone, classes: everyPort}},
		byGUID:     map[iba.GUID][]rule{},
	}
}

// Isolates reports whether the policy may keep any two ports apart.
func (p *Policy) Isolates() bool { return p.isolates }

func (p *Policy) findIsolation() bool {
	if len(p.Partitions) > 1 {
		return true
	}
	var last rule // the last one to make every port a full member
	for _, r := range p.byClass {
		if r.classes == everyPort && r.membership&Full != 0 {
			last = r
		}
	}
	narrows := func(r rule) bool { return r.order >= last.order && r.membership == Limited }
	for _, rules := range p.byGUID {
		if slices.ContainsFunc(rules, narrows) {
			return true
		}
	}
	return slices.ContainsFunc(p.byClass, narrows)
}

// GUIDs lists the ports that the policy names, in order.
func (p *Policy) GUIDs() []iba.GUID {
	guids := make([]iba.GUID, 0, len(p.byGUID))
	for guid := range p.byGUID {
		guids = append(guids, guid)
	}
	slices.Sort(guids)
	return guids
}

// Named returns the first partition of that name, or nil.
func (p *Policy) Named(name string) *Partition {
	if i := slices.IndexFunc(p.Partitions, func(part *Partition) bool { return part.Name == name }); i >= 0 {
		return p.Partitions[i]
	}
	return nil
}

func find(sorted []*Partition, key iba.PKey) (int, bool) {
	return slices.BinarySearchFunc(sorted, key.Base(), func(p *Partition, key iba.PKey) int { return cmp.Compare(p.Key, key) })
}

// rank orders partitions by the low byte of the key first. OpenSM on a
// little-endian host does, and the order decides both the slots of a new table
// and the partition of a path that asks for none.
func rank(key iba.PKey) uint16 { return bits.ReverseBytes16(uint16(key.Base())) }

// byRank puts a partition's limited key before its full one.
func byRank(a, b iba.PKey) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }
