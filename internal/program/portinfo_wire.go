package program

import (
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// portInfo works out and writes the PortInfo of one port at a time.
type portInfo struct {
	*PortPolicy
	s    *smp.Session
	keys *PKeys
	// settled holds, for each port that took a Set without showing all of it, a
	// hash of what it showed and what we want. Asking again would change nothing.
	settled map[fabric.PortRef]uint64
	picky   map[fabric.PortRef]*picky
}

var settledSeed = maphash.MakeSeed()

func settlement(held, wanted iba.PortInfo) uint64 {
	for _, info := range []*iba.PortInfo{&held, &wanted} {
		info.LocalPortNum, info.MKeyViolations, info.PKeyViolations, info.QKeyViolations = 0, 0, 0, 0
	}
	return maphash.Comparable(settledSeed, [2]iba.PortInfo{held, wanted})
}

// hasState reports whether the port's state is ours to drive. A base port 0 has none.
func hasState(f *fabric.Fabric, r fabric.PortRef) bool {
	return f.Port(r).Peer.Valid() || r.Num == 0 && f.Nodes[r.Node].Switch.EnhancedPort0
}

// differs reports whether a Set of wanted could change anything.
func (w *portInfo) differs(r fabric.PortRef, wanted *iba.PortInfo) bool {
	held := w.s.Fabric.Port(r).Info.ForSet()
	if held == *wanted {
		return false
	}
	hash, ok := w.settled[r]
	return !ok || hash != settlement(held, *wanted)
}

func (w *portInfo) set(r fabric.PortRef, wanted *iba.PortInfo, u smp.Urgency, ended func(error)) {
	s, sent := w.s, asked{wanted.PortState, wanted.LID, wanted.MKey}
	var data [iba.PortInfoSize]byte
	op := w.op(r, u)
	if r.Num == 0 {
		op.Timeout = w.Settings.LongTransactionTimeout
	}
	if r.Num == 0 && !s.Fabric.Nodes[r.Node].Switch.EnhancedPort0 {
		op.Modifier = 0
	}
	s.Do(iba.MethodSet, op, wanted.Append(data[:0]), func(reply []byte, err error) {
		var info iba.PortInfo
		switch {
		case err == nil:
			_ = info.Decode(reply) // PortInfo fits in an SMP
			ended(w.confirm(r, &info, sent))
		case !smp.Refused(err):
			ended(err)
		default: // some of it may have been taken, and a resent change of state is refused if the first one worked
			first := w.picky[r] == nil
			if first {
				w.picky[r] = new(picky)
			}
			smp.Get(s, w.op(r, u), func(info iba.PortInfo, again error) {
				switch {
				case again == nil && sent.state > iba.PortDown && info.PortState >= sent.state && !first:
					ended(w.confirm(r, &info, sent))
				case again == smp.ErrStale:
					ended(again)
				case again == nil && first && info.PortState >= s.Fabric.Port(r).Info.PortState:
					s.Fabric.SetInfo(r, &info)
					ended(errPicky)
				default:
					ended(err)
				}
			})
		}
	})
}

// errPicky ends a port's first refused Set, which is no failure yet.
var errPicky = errors.New("the port has refused a Set")

// asked is what a Set must be seen to have done.
type asked struct {
	state iba.PortState
	lid   iba.LID
	key   iba.Key
}

func (w *portInfo) op(r fabric.PortRef, u smp.Urgency) smp.Op {
	return smp.Op{Port: r, Attribute: iba.AttrPortInfo, Modifier: w.s.Fabric.PortInfoModifier(r), Urgency: u}
}

func (w *portInfo) confirm(r fabric.PortRef, info *iba.PortInfo, sent asked) error {
	f := w.s.Fabric
	if sent.state == iba.PortDown { // it is back in Init at once, or else its switch will say so
		info.PortState, info.PhysicalState = iba.PortInit, f.Port(r).Info.PhysicalState
		if peer := f.Port(r).Peer; peer.Valid() {
			f.EditPort(peer).Reset = true // a host's own record does not outlast its link
		}
	}
	if had := f.Port(r).Info.PortState; info.PortState < max(sent.state, had) && hasState(f, r) || info.LID != sent.lid && f.IsEndPort(r) {
		// What it shows is for discovery to take in, which knows what a bounce entails.
		return w.s.Failure(iba.MethodSet, w.op(r, smp.Urgency{}), fmt.Errorf("the port is %v with LID %d afterwards", info.PortState, info.LID))
	}
	f.SetInfo(r, info)
	if w.s.Keys != nil && f.IsEndPort(r) {
		w.s.Keys.Holds(f.Port(r).GUID, sent.key)
	}
	return nil
}

// settle is called after a Set that was made from the present policy has been answered.
func (w *portInfo) settle(r fabric.PortRef) {
	held, wanted := w.s.Fabric.Port(r).Info.ForSet(), w.wanted(r)
	if held != wanted {
		w.settled[r] = settlement(held, wanted)
	} else if len(w.settled) > 0 {
		delete(w.settled, r)
	}
}
