package group

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

const (
	// refusalsPerPort is how many of a port's refusals are kept.
	refusalsPerPort = 8
	// refusalMemory is how long a refusal keeps its place after it last happened.
	// A port cannot fill the log faster than places fall free.
	refusalMemory = time.Minute
)

// A Refusal is a join that was refused, and has not succeeded since.
type Refusal struct {
	Port   iba.GUID // that asked
	MGID   iba.GID
	Reason string
	Count  int
	Last   time.Time
}

func (reg *Registry) noteRefusal(r *request, reason string) {
	now, port := time.Now(), r.PortGUID()
	kept := reg.refusals[port]
	if i := indexOf(kept, r.asked.MGID, reason); i >= 0 {
		kept[i].Count, kept[i].Last = kept[i].Count+1, now
		return
	}
	if len(kept) == refusalsPerPort {
		i := slices.IndexFunc(kept, func(old Refusal) bool { return now.Sub(old.Last) > refusalMemory })
		if i < 0 {
			return
		}
		kept = slices.Delete(kept, i, i+1)
	}
	reg.refusals[port] = append(kept, Refusal{port, r.asked.MGID, reason, 1, now})
	reg.Log.Warn(fmt.Sprintf("refused a join of %v by %s: %s", r.asked.MGID, r.View.Fabric.EndpointName(r.Port), reason),
		"event", "join_refused", "port", port)
}

// forgetRefusal takes a join that has succeeded off the list. Its place stays
// taken, so that failing and succeeding in turn cannot fill the log either.
func (reg *Registry) forgetRefusal(r *request) {
	kept := reg.refusals[r.PortGUID()]
	for i := range kept {
		if kept[i].MGID == r.asked.MGID {
			kept[i].Count = 0
		}
	}
}

// Recall takes over, once, the refusals of earlier masters, except where the port has joined or gone since.
func (reg *Registry) Recall(earlier func() []Refusal) {
	if reg.recalled {
		return
	}
	reg.recalled = true
	for _, old := range earlier() {
		kept, g := reg.refusals[old.Port], reg.groups[old.MGID]
		switch i := indexOf(kept, old.MGID, old.Reason); {
		case old.Count <= 0 || !reg.view.InService(old.Port).Valid() || g != nil && g.members[old.Port] != member{}:
		case i >= 0:
			kept[i].Count += old.Count
		case len(kept) < refusalsPerPort:
			reg.refusals[old.Port] = append(kept, old)
		}
	}
}

func indexOf(kept []Refusal, mgid iba.GID, reason string) int {
	return slices.IndexFunc(kept, func(old Refusal) bool { return old.MGID == mgid && old.Reason == reason })
}

// Refusals lists the joins that were refused, the latest first.
func (reg *Registry) Refusals() (all []Refusal) {
	for _, kept := range reg.refusals {
		all = append(all, kept...)
	}
	all = slices.DeleteFunc(all, func(r Refusal) bool { return r.Count == 0 })
	slices.SortFunc(all, func(a, b Refusal) int { return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Port, b.Port)) })
	return all
}
