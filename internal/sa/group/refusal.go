package group

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/query"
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

// Refusals remembers the joins that were refused, and logs each once.
type Refusals struct {
	log      *slog.Logger
	byPort   map[iba.GUID][]Refusal
	recalled bool // those of earlier masters
}

func (rs *Refusals) note(r *request, reason string) {
	now, port := time.Now(), r.PortGUID()
	kept := rs.byPort[port]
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
	rs.byPort[port] = append(kept, Refusal{port, r.asked.MGID, reason, 1, now})
	rs.log.Warn(fmt.Sprintf("refused a join of %v by %s: %s", r.asked.MGID, r.View.Fabric.EndpointName(r.Port), reason),
		"event", "join_refused", "port", port)
}

// forget takes a join that has succeeded off the list. Its place stays
// taken, so that failing and succeeding in turn cannot fill the log either.
func (rs *Refusals) forget(r *request) {
	kept := rs.byPort[r.PortGUID()]
	for i := range kept {
		if kept[i].MGID == r.asked.MGID {
			kept[i].Count = 0
		}
	}
}

// dropAbsent forgets the ports that have gone.
func (rs *Refusals) dropAbsent(v *query.View) {
	maps.DeleteFunc(rs.byPort, func(port iba.GUID, _ []Refusal) bool { return !v.InService(port).Valid() })
}

func (rs *Refusals) recall(earlier func() []Refusal, outdated func(Refusal) bool) {
	if rs.recalled {
		return
	}
	rs.recalled = true
	for _, old := range earlier() {
		kept := rs.byPort[old.Port]
		switch i := indexOf(kept, old.MGID, old.Reason); {
		case old.Count <= 0 || outdated(old):
		case i >= 0:
			kept[i].Count += old.Count
		case len(kept) < refusalsPerPort:
			rs.byPort[old.Port] = append(kept, old)
		}
	}
}

func indexOf(kept []Refusal, mgid iba.GID, reason string) int {
	return slices.IndexFunc(kept, func(old Refusal) bool { return old.MGID == mgid && old.Reason == reason })
}

// List lists the joins that were refused, the latest first.
func (rs *Refusals) List() (all []Refusal) {
	for _, kept := range rs.byPort {
		all = append(all, kept...)
	}
	all = slices.DeleteFunc(all, func(r Refusal) bool { return r.Count == 0 })
	slices.SortFunc(all, func(a, b Refusal) int { return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Port, b.Port)) })
	return all
}
