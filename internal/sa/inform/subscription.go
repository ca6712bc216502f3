// Package inform keeps InformInfo subscriptions, and reports notices to them.
// A Registry is safe for concurrent use, but its journal is not: callers of the
// methods that change subscriptions must take turns.
package inform

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/fair"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// MaxPerPort is how many subscriptions one port may have.
const MaxPerPort = 256

// A Registry holds the subscriptions of a subnet.
type Registry struct {
	journal *state.Journal
	events  chan *Event
	reports *fair.Queue[iba.GUID, report]

	sent, lost atomic.Uint64

	mu     sync.Mutex
	byPort map[iba.GUID][]state.Subscription // the slices are replaced, never edited
}

// New returns an empty registry that notes changes in journal.
func New(journal *state.Journal) *Registry {
	return &Registry{
		journal: journal, events: make(chan *Event, maxEvents), byPort: map[iba.GUID][]state.Subscription{},
		reports: fair.New[iba.GUID, report](fair.Limits{Each: 1 << 14, Total: 1 << 18, Reserved: 4}),
	}
}

// Reset replaces all subscriptions.
func (reg *Registry) Reset(saved []state.Subscription) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	clear(reg.byPort)
	for _, s := range saved {
		reg.byPort[s.Port] = append(reg.byPort[s.Port], s)
	}
}

// All lists the subscriptions in order of port.
func (reg *Registry) All() (all []state.Subscription) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, port := range slices.Sorted(maps.Keys(reg.byPort)) {
		all = append(all, reg.byPort[port]...)
	}
	return all
}

// Len is the number of subscriptions.
func (reg *Registry) Len() (n int) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, held := range reg.byPort {
		n += len(held)
	}
	return n
}

// DropAbsent forgets the subscriptions of ports that are not in service.
func (reg *Registry) DropAbsent(v *query.View) {
	reg.mu.Lock()
	ports := slices.Collect(maps.Keys(reg.byPort))
	reg.mu.Unlock()
	for _, port := range ports {
		if !v.InService(port).Valid() {
			reg.Drop(port)
		}
	}
}

// Drop forgets a port's subscriptions.
func (reg *Registry) Drop(port iba.GUID) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, s := range reg.byPort[port] {
		reg.journal.Delete(s)
	}
	delete(reg.byPort, port)
}

// Set subscribes or unsubscribes. A port can name only its own subscriptions.
func (reg *Registry) Set(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.InformInfo
	if asked.Decode(r.Data) != nil || asked.Subscribe > 1 {
		return iba.SARequestInvalid
	}
	if asked.IsGeneric != 0 && isSecurity(asked.TrapNumber) && !r.Trusted() {
		if r.Restricted() {
			return query.Silence
		}
		return iba.SARequestInvalid
	}
	s := state.Subscription{
		Port: r.PortGUID(), Info: asked, Trusted: r.Trusted(),
		SL: r.From.SL, PathBits: r.From.PathBits, PKeyIndex: r.From.PKeyIndex, HasGRH: r.From.HasGRH,
	}
	s.Info.Subscribe = 1
	if asked.GID != (iba.GID{}) {
		s.Info.LIDRangeBegin, s.Info.LIDRangeEnd = 0, 0
	}
	status := iba.SARequestInvalid
	if asked.Subscribe == 0 {
		status = reg.unsubscribe(s)
	} else if seesAll(r, &asked) {
		s.Info.QPN = r.From.QP
		status = reg.subscribe(s, r.Quota(r.View.Settings.ETMMaxSubscriptions, MaxPerPort))
	}
	if status == 0 {
		out.Add(asked.Append)
	}
	return status
}

func isSecurity(trap iba.TrapNumber) bool {
	return trap >= iba.TrapBadMKey && trap <= iba.TrapBadPKeyAtSwitch
}

// seesAll reports whether the requester shares a partition with every port that it names.
func seesAll(r *query.Request, info *iba.InformInfo) bool {
	if info.GID != (iba.GID{}) {
		port := r.Find(info.GID.GUID())
		return port.Valid() && r.SeesEndpoint(port)
	}
	if info.LIDRangeBegin == iba.AnyLID {
		return true
	}
	top := r.View.Fabric.TopLID()
	for lid := info.LIDRangeBegin; lid <= min(lastLID(info), top); lid++ {
		if port := r.View.Fabric.ByLID(lid); port.Valid() && !r.Sees(port) {
			return false
		}
	}
	return info.LIDRangeBegin <= top
}

func lastLID(info *iba.InformInfo) iba.LID { return cmp.Or(info.LIDRangeEnd, info.LIDRangeBegin) }

// others returns a copy of a port's subscriptions without the one like s.
func (reg *Registry) others(s state.Subscription) []state.Subscription {
	return slices.DeleteFunc(slices.Clone(reg.byPort[s.Port]), func(held state.Subscription) bool { return held.Info == s.Info })
}

func (reg *Registry) subscribe(s state.Subscription, quota int) iba.Status {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	others := reg.others(s)
	if len(others) >= quota {
		return iba.SANoResources
	}
	reg.byPort[s.Port] = append(others, s)
	reg.journal.Put(s)
	return 0
}

func (reg *Registry) unsubscribe(s state.Subscription) iba.Status {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	others := reg.others(s)
	if len(others) == len(reg.byPort[s.Port]) {
		return iba.SARequestInvalid
	}
	reg.byPort[s.Port] = others
	if len(others) == 0 {
		delete(reg.byPort, s.Port)
	}
	reg.journal.Delete(s)
	return 0
}

// Query answers a Get or GetTable of InformInfoRecords.
func (reg *Registry) Query(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.InformInfoRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	for _, s := range reg.All() {
		record := iba.InformInfoRecord{SubscriberGID: r.View.GID(s.Port), Info: s.Info}
		if !r.Trusted() {
			record.Info.QPN = 0
		}
		port := r.View.InService(s.Port)
		if port.Valid() && r.SeesEndpoint(port) && record.Matches(&asked, r.ComponentMask) && !out.Add(record.Append) {
			break
		}
	}
	return 0
}
