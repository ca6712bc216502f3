package program

import (
	"fmt"
	"hash/maphash"
	"iter"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// Ports writes PortInfo and takes links from Init to Active. Each method works
// on the ports of the given nodes, and returns when all have answered.
type Ports struct {
	Settings *config.Settings
	PKeys    *PKeys
	Lanes    fabric.Lanes
	// Unrecorded says that the cabling is not on disk. No port is then raised to a
	// protection level at which a restart could not find out who it is.
	Unrecorded bool

	// settled holds, for each port that took a Set without showing all of it, a
	// hash of what it showed and what we want. Asking again would change nothing.
	settled map[fabric.PortRef]uint64
}

var settledSeed = maphash.MakeSeed()

func settlement(held, wanted iba.PortInfo) uint64 {
	for _, info := range []*iba.PortInfo{&held, &wanted} {
		info.LocalPortNum, info.MKeyViolations, info.PKeyViolations, info.QKeyViolations = 0, 0, 0, 0
	}
	return maphash.Comparable(settledSeed, [2]iba.PortInfo{held, wanted})
}

// managed yields the ports that are ours to set. One on a link to a host
// without a LID is not: it stays in Init.
func managed(f *fabric.Fabric, nodes []fabric.NodeIndex) iter.Seq2[fabric.PortRef, *fabric.Port] {
	addressed := func(r fabric.PortRef) bool { return f.Port(f.EndPort(r)).LID != 0 }
	return func(yield func(fabric.PortRef, *fabric.Port) bool) {
		for _, i := range nodes {
			for num := range f.Nodes[i].Ports {
				r := fabric.PortRef{Node: i, Num: uint8(num)}
				p := f.Port(r)
				if (p.Peer.Valid() && addressed(p.Peer) || f.IsEndPort(r) && !p.Peer.Valid()) && addressed(r) && !yield(r, p) {
					return
				}
			}
		}
	}
}

// hasState reports whether the port's state is ours to drive. A base port 0 has none.
func hasState(f *fabric.Fabric, r fabric.PortRef) bool {
	return f.Port(r).Peer.Valid() || r.Num == 0 && f.Nodes[r.Node].Switch.EnhancedPort0
}

// Differs reports whether Configure would write to r.
func (w *Ports) Differs(s *smp.Session, r fabric.PortRef, wanted *iba.PortInfo) bool {
	held := s.Fabric.Port(r).Info.ForSet()
	if held == *wanted {
		return false
	}
	hash, ok := w.settled[r]
	return !ok || hash != settlement(held, *wanted)
}

// Configure writes the settings that differ. A port that is about to be armed
// gets them in that Set, unless its MTU or lanes change: both ends must agree on
// those first.
func (w *Ports) Configure(s *smp.Session, nodes []fabric.NodeIndex) error {
	f := s.Fabric
	for r, p := range managed(f, nodes) {
		wanted := w.Wanted(s, r)
		if p.Info.PortState == iba.PortInit && hasState(f, r) && r != f.Origin &&
			wanted.NeighborMTU == p.Info.NeighborMTU && wanted.OperationalVLs == p.Info.OperationalVLs {
			continue
		}
		if w.Differs(s, r, &wanted) {
			w.set(s, r, &wanted)
		}
	}
	return s.Wait()
}

// Arm takes ports from Init to Armed.
func (w *Ports) Arm(s *smp.Session, nodes []fabric.NodeIndex) error {
	for r, p := range managed(s.Fabric, nodes) {
		if p.Info.PortState == iba.PortInit && hasState(s.Fabric, r) {
			wanted := w.Wanted(s, r)
			wanted.PortState = iba.PortArmed
			w.set(s, r, &wanted)
		}
	}
	return s.Wait()
}

// Activate lets traffic onto the armed links that accept picks. A host is asked
// to register again, so the SA must be answering.
func (w *Ports) Activate(s *smp.Session, nodes []fabric.NodeIndex, accept func(fabric.PortRef) bool) error {
	f := s.Fabric
	for r, p := range managed(f, nodes) {
		if p.Info.PortState != iba.PortArmed || !hasState(f, r) || !accept(r) || w.PKeys.Blocks(f, r) ||
			p.Peer.Valid() && f.Port(p.Peer).Info.PortState < iba.PortArmed {
			continue
		}
		wanted := w.Wanted(s, r)
		wanted.PortState, wanted.ClientReregister = iba.PortActive, w.canReregister(f, r)
		w.set(s, r, &wanted)
	}
	return s.Wait()
}

// Reregister asks Active end ports to register their groups and services again.
func (w *Ports) Reregister(s *smp.Session, ports []fabric.PortRef) error {
	for _, r := range ports {
		if p := s.Fabric.Port(r); p.LID != 0 && p.Info.PortState == iba.PortActive && w.canReregister(s.Fabric, r) {
			wanted := w.Wanted(s, r)
			wanted.ClientReregister = true
			w.set(s, r, &wanted)
		}
	}
	return s.Wait()
}

func (w *Ports) canReregister(f *fabric.Fabric, r fabric.PortRef) bool {
	return !w.Settings.NoClientsRereg && f.IsEndPort(r) && f.Port(r).Info.CapabilityMask.Has(iba.CapClientReregister)
}

func (w *Ports) set(s *smp.Session, r fabric.PortRef, wanted *iba.PortInfo) {
	op := smp.Op{Port: r, Attribute: iba.AttrPortInfo, Modifier: s.Fabric.PortInfoModifier(r), Optional: true}
	state, lid := wanted.PortState, wanted.LID
	var data [iba.PortInfoSize]byte
	s.Do(iba.MethodSet, op, wanted.Append(data[:0]), func(reply []byte, err error) {
		var info iba.PortInfo
		if err == nil && info.Decode(reply) == nil {
			w.confirm(s, op, &info, state, lid)
			return
		}
		// A resent change of state is refused if the first one worked.
		smp.Get(s, op, func(info iba.PortInfo, again error) {
			if again == nil && state != iba.PortStateNoChange && info.PortState >= state {
				w.confirm(s, op, &info, state, lid)
			} else {
				s.Record(err)
			}
		})
	})
}

func (w *Ports) confirm(s *smp.Session, op smp.Op, info *iba.PortInfo, state iba.PortState, lid iba.LID) {
	f, r := s.Fabric, op.Port
	if had := f.Port(r).Info.PortState; info.PortState < max(state, had) && hasState(f, r) || info.LID != lid && f.IsEndPort(r) {
		// What it shows is for discovery to take in, which knows what a bounce entails.
		s.Fail(iba.MethodSet, op, fmt.Errorf("the port is %v with LID %d afterwards", info.PortState, info.LID))
		return
	}
	if f.SetInfo(r, info); s.Keys != nil && f.IsEndPort(r) {
		s.Keys.Holds(f.Port(r).GUID, s.Keys.Wanted(f.Port(r).GUID))
	}
	held, wanted := info.ForSet(), w.Wanted(s, r)
	if held == wanted {
		delete(w.settled, r)
		return
	}
	if w.settled == nil {
		w.settled = map[fabric.PortRef]uint64{}
	}
	w.settled[r] = settlement(held, wanted)
}
