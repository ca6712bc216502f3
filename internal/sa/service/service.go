// Package service keeps ServiceRecords and their leases. A Registry is not safe
// for concurrent use.
package service

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// MaxPerPort is how many services one port may register.
const MaxPerPort = 1024

type identity struct {
	id   uint64
	gid  iba.GID
	pkey iba.PKey
}

func identify(r *iba.ServiceRecord) identity { return identity{r.ID, r.GID, r.PKey} }

type entry struct {
	state.Service
	expires time.Time // zero for never
}

// A Registry holds the services of a subnet.
type Registry struct {
	journal  *state.Journal
	services map[identity]*entry
	made     map[iba.GUID]int
	earliest time.Time // no lease ends before it; zero where none ends
}

// New returns a registry that holds the saved services and notes later changes in journal.
func New(journal *state.Journal, saved []state.Service) *Registry {
	reg := &Registry{journal: journal, services: map[identity]*entry{}, made: map[iba.GUID]int{}}
	for _, s := range saved {
		reg.put(s)
	}
	return reg
}

func (reg *Registry) put(s state.Service) {
	reg.forget(identify(&s.ServiceRecord))
	e := &entry{Service: s}
	if s.Lease != iba.IndefiniteLease {
		e.expires = time.Now().Add(time.Duration(s.Left) * time.Second)
		reg.watch(e)
	}
	reg.services[identify(&s.ServiceRecord)] = e
	reg.made[s.Maker]++
}

func (reg *Registry) watch(e *entry) {
	if !e.expires.IsZero() && (reg.earliest.IsZero() || e.expires.Before(reg.earliest)) {
		reg.earliest = e.expires
	}
}

func (reg *Registry) forget(id identity) {
	if e := reg.services[id]; e != nil {
		delete(reg.services, id)
		reg.made[e.Maker]--
		if reg.made[e.Maker] == 0 {
			delete(reg.made, e.Maker)
		}
	}
}

// Expire removes the services whose lease has ended.
func (reg *Registry) Expire() {
	now := time.Now()
	if reg.earliest.IsZero() || now.Before(reg.earliest) {
		return
	}
	reg.earliest = time.Time{}
	for id, e := range reg.services {
		if e.expires.IsZero() || now.Before(e.expires) {
			reg.watch(e)
			continue
		}
		reg.forget(id)
		reg.journal.Delete(e.Service)
	}
}

// Drop removes the services that a port provides or has registered.
func (reg *Registry) Drop(port iba.GUID) {
	for id, e := range reg.services {
		if e.Maker == port || e.GID.GUID() == port {
			reg.forget(id)
			reg.journal.Delete(e.Service)
		}
	}
}

// Len is the number of services.
func (reg *Registry) Len() int { return len(reg.services) }

// All lists the services in order.
func (reg *Registry) All() []state.Service {
	var all []state.Service
	for _, e := range slices.SortedFunc(maps.Values(reg.services), compare) {
		s := e.Service
		if !e.expires.IsZero() {
			s.Left = uint32(max(time.Until(e.expires)+time.Second-1, 0) / time.Second)
		}
		all = append(all, s)
	}
	return all
}

func compare(a, b *entry) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), slices.Compare(a.GID[:], b.GID[:]), cmp.Compare(a.PKey, b.PKey))
}

// Set registers a service, or renews it.
func (reg *Registry) Set(r *query.Request, out *query.Replies) iba.Status {
	record, old, status := reg.admit(r)
	switch {
	case status != 0:
		return status
	case !r.ComponentMask.Has(iba.ServiceRecordID | iba.ServiceRecordGID):
		return iba.SARequestInvalid
	}
	maker := r.PortGUID()
	if (old == nil || old.Maker != maker) && reg.made[maker] >= r.Quota(r.View.Settings.ETMMaxServices, MaxPerPort) {
		return iba.SANoResources
	}
	if !r.ComponentMask.Has(iba.ServiceRecordLease) {
		record.Lease = iba.IndefiniteLease
	}
	s := state.Service{ServiceRecord: record, Maker: maker, Left: record.Lease}
	reg.put(s)
	reg.journal.Put(s)
	if !r.ComponentMask.Has(iba.ServiceRecordPKey) {
		record.PKey = iba.DefaultPKey | iba.FullMember
	}
	show(r, record, out)
	return 0
}

// Delete removes a service.
func (reg *Registry) Delete(r *query.Request, out *query.Replies) iba.Status {
	record, old, status := reg.admit(r)
	if status != 0 || old == nil {
		return cmp.Or(status, iba.SANoRecords)
	}
	reg.forget(identify(&record))
	reg.journal.Delete(old.Service)
	show(r, old.ServiceRecord, out)
	return 0
}

// admit checks that the requester may change the service that it names, and returns what is held for it.
func (reg *Registry) admit(r *query.Request) (record iba.ServiceRecord, old *entry, _ iba.Status) {
	if record.Decode(r.Data) != nil {
		return record, nil, iba.SARequestInvalid
	}
	var provider fabric.Endpoint
	if !record.GID.IsMulticast() {
		provider = r.Find(record.GID.GUID())
		if !r.MayActFor(provider) {
			return record, nil, query.Silence
		}
	}
	// The key is kept, and decides who sees the service, whether or not the mask names it.
	if key := record.PKey; key.Base() != 0 {
		namesPort := r.ComponentMask.Has(iba.ServiceRecordPKey|iba.ServiceRecordGID) && !record.GID.IsMulticast()
		if !r.View.InPartition(r.Port, key) || namesPort && !r.View.InPartition(provider, key) {
			return record, nil, iba.SARequestInvalid
		}
	}
	old = reg.services[identify(&record)]
	if old != nil && !r.Privileged() && provider != r.Port && old.Maker != r.PortGUID() && (old.Maker != 0 || provider.Valid()) {
		return record, nil, iba.SADenied
	}
	return record, old, 0
}

// Query answers a Get or GetTable.
func (reg *Registry) Query(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.ServiceRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	var found []*entry
	for _, e := range reg.services {
		if e.Matches(&asked, r.ComponentMask&^iba.ServiceRecordLease) && (e.PKey.Base() == 0 || r.View.InPartition(r.Port, e.PKey)) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, compare)
	for _, e := range found {
		if !show(r, e.ServiceRecord, out) {
			break
		}
	}
	return 0
}

func show(r *query.Request, record iba.ServiceRecord, out *query.Replies) bool {
	if !r.Privileged() {
		clear(record.Key[:])
	}
	return out.Add(record.Append)
}
