package inspect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// An Observation is what an observer has made of another manager's work. It is never edited.
type Observation struct {
	Faults     []Fault
	Unsettled  bool // the first reading has met tables that were being written
	TablesRead time.Time
	Load       LoadFigures
	Multicast  fabric.Multicast
	Groups     []iba.MCMemberRecord
	SAResponse time.Duration // 0 if there was none
	Round      time.Duration // the time that it takes to read every link
	Budget     int
	MADs       uint64
}

// LoadFigures are the most pairs of hosts on one link, under the live routes and under heddle's. 0 is unknown.
type LoadFigures struct{ Live, Planned int }

// A FaultKind is the kind of the finding that a Fault leads to.
type FaultKind string

// The kinds of fault.
const (
	CreditLoop   FaultKind = "credit_loop"
	SwitchLoop   FaultKind = "switch_path_loop"
	BlackHole    FaultKind = "black_hole"
	DuplicateLID FaultKind = "duplicate_lid"
	BrokenTree   FaultKind = "multicast_tree"
	PKeyMismatch FaultKind = "pkey_mismatch"
	InactiveLink FaultKind = "link_inactive"
	Unbalanced   FaultKind = "unbalanced"
	NotJudged    FaultKind = "not_judged"
	NoMaster     FaultKind = "no_master"
	TwoMasters   FaultKind = "two_masters"
	SASilent     FaultKind = "sa_silent"
	SASlow       FaultKind = "sa_slow"
)

// A Fault is something wrong in what a manager has set up. Its text is safe to print.
type Fault struct {
	Kind   FaultKind
	Key    string           // tells it from others of its kind, from one reading to the next
	Ports  []fabric.PortRef // that it rests on, the place to walk to first
	Text   string
	List   []string
	Extent string // of all faults of its kind, where only some are listed
}

// At is the place to walk to, or no port.
func (f Fault) At() fabric.PortRef {
	if len(f.Ports) == 0 {
		return fabric.PortRef{}
	}
	return f.Ports[0]
}

// Line says it all in one line.
func (f Fault) Line() string {
	line := strings.ReplaceAll(string(f.Kind), "_", " ") + ": " + f.Text
	if len(f.List) > 0 {
		line += ": " + strings.Join(f.List, "; ")
	}
	return line
}

// GroupsIn lists the SA's groups, each with the ports that the switches deliver its packets to.
func (o *Observation) GroupsIn(f *fabric.Fabric) []sa.Group {
	trees, receivers := o.Multicast.Exits(f), map[iba.LID][]state.Member{}
	groups := make([]sa.Group, len(o.Groups))
	for i, record := range o.Groups {
		members, known := receivers[record.MLID]
		if !known {
			for r := range verify.Receivers(f, trees[record.MLID]) {
				members = append(members, state.Member{GUID: f.Port(r).GUID})
			}
			slices.SortFunc(members, func(a, b state.Member) int { return cmp.Compare(a.GUID, b.GUID) })
			receivers[record.MLID] = members
		}
		groups[i] = sa.Group{Group: state.Group{MCMemberRecord: record}, Members: members}
	}
	return groups
}

// IsBroadcast reports whether an MGID is that of an IPoIB broadcast group, of any scope and partition.
func IsBroadcast(mgid iba.GID) bool {
	return mgid.IsMulticast() && mgid[2] == 0x40 && mgid[3] == 0x1b && mgid[6]|mgid[7] == 0 && mgid.GUID() == 0xffffffff
}
