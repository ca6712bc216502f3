package group

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
)

// Needs counts what ports need of MLIDs. A port may need one for several groups, and under several GUIDs.
type Needs struct {
	demands map[need]demand
	changed map[need]bool
}

type need struct {
	mlid iba.LID
	port iba.GUID
}

type demand struct{ members, receivers int }

func newNeeds() *Needs { return &Needs{demands: map[need]demand{}, changed: map[need]bool{}} }

// count counts a membership in or out.
func (ns *Needs) count(mlid iba.LID, m member, sign int) {
	n := need{mlid, m.port}
	d := ns.demands[n]
	d.members += sign
	if m.state.Receives() {
		d.receivers += sign
	}
	ns.demands[n], ns.changed[n] = d, true
	if d.members == 0 {
		delete(ns.demands, n)
	}
}

// HasChanged reports whether TakeChanged has anything to return.
func (ns *Needs) HasChanged() bool { return len(ns.changed) > 0 }

// TakeChanged returns what ports now need of the MLIDs whose members changed
// since it was last called.
func (ns *Needs) TakeChanged() []mcast.Member {
	members := make([]mcast.Member, 0, len(ns.changed))
	for n := range ns.changed {
		m, d := mcast.Member{MLID: n.mlid, Port: n.port}, ns.demands[n]
		if d.receivers > 0 {
			m.Role = mcast.Receiver
		} else if d.members > 0 {
			m.Role = mcast.Sender
		}
		members = append(members, m)
	}
	ns.changed = map[need]bool{}
	return members
}
