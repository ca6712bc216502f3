package standby

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/sm/store"
)

const (
	// sealPatience bounds the wait for a successor to confirm its final copy.
	sealPatience = 500 * time.Millisecond
	// mergePatience is how long a master that has given way needs to send us its changes.
	mergePatience = 5 * time.Second
)

// ErrRetired is what the SA's observer says once we are no longer master.
var ErrRetired = errors.New("no longer master")

// A Succession moves what hosts have registered from one master's term to the next.
type Succession struct {
	Config
	Supply *Supply
	Copies *Copies
	Gaps   *Gaps

	// own is what we held when we were last master, unless a master has sent us a later copy.
	own *legacy
	// unasked are the ports that had yet to be asked to register again when our term ended.
	unasked map[iba.GUID]bool
}

type legacy struct {
	records []state.Record
	fabric  *fabric.Fabric // whose hosts had registered all that they have, or nil
}

// Serving reports whether the SA has been taken up, and not laid down since.
func (s *Succession) Serving() bool { return s.Copies.serving }

// TermEnded keeps a term that was cut short from passing its state on as complete.
func (s *Succession) TermEnded(unasked map[iba.GUID]bool) { s.unasked = unasked }

// freeze stops the SA from acknowledging changes, and returns all that it holds. It waits for the SA.
func (s *Succession) freeze() []state.Record {
	s.SA.Observe(func(context.Context, []state.Record) error { return ErrRetired })
	return s.SA.Export()
}

// Retire silences the SA, keeping what it held in case we are master again.
func (s *Succession) Retire() {
	if !s.Serving() {
		return
	}
	own := new(legacy)
	if last := s.Board.Snapshot(); last != nil && last.Routing != nil {
		own.fabric = last.Fabric
	}
	s.own, s.Copies.serving, s.Copies.masters = own, false, nil
	s.Supply.SetRole(false)
	s.SALine.Add(func() func() {
		records := s.freeze()
		s.SA.Publish(nil)
		return func() { own.records = records }
	})
}

// HandOver retires, giving the successor a copy that it may take as final, and then calls done.
func (s *Succession) HandOver(successor iba.GUID, done func()) {
	if !s.Serving() {
		done()
		return
	}
	over := false
	finish := func() {
		if !over {
			over = true
			done()
		}
	}
	var final string
	if last := s.Board.Snapshot(); len(s.unasked) == 0 && last != nil {
		final = testament(successor, last.Fabric)
	}
	s.Agenda.After(sealPatience, finish)
	s.SALine.Add(func() func() {
		records := s.freeze()
		return func() { s.Supply.seal(records, final, finish) }
	})
}

// testament names a successor and the hosts in service. A host that the old master
// had left out has lost its groups, though it may be Active when the successor looks.
func testament(successor iba.GUID, f *fabric.Fabric) string {
	var hosts []uint64
	for _, p := range f.Hosts() {
		if p.Info.PortState == iba.PortActive {
			hosts = append(hosts, uint64(p.GUID))
		}
	}
	slices.Sort(hosts)
	return pack(successor) + pack(sha256.Sum256([]byte(pack(hosts))))
}

// A Takeover is how we have come to be master.
type Takeover struct {
	Fabric   *fabric.Fabric
	Follows  bool
	HandedBy iba.GUID // or 0
	Standing store.Standing
	// Wanted reports whether the term still goes on.
	Wanted func() bool
	// Reconsider says that a doubt about grants may have ended.
	Reconsider func()
}

// Inherit gives the SA the latest state that we have, and then calls done. Hosts
// are asked to register again unless that state is known to have all that they did.
func (s *Succession) Inherit(t Takeover, done func(reconcile.Succession)) {
	s.Retire()
	s.SALine.Add(func() func() { // behind the job that has retired us
		return func() {
			if t.Wanted() {
				s.restore(t, done)
			}
		}
	})
}

func (s *Succession) restore(t Takeover, done func(reconcile.Succession)) {
	from := reconcile.Succession{Book: s.LIDs.Book.Clone(), Follows: t.Follows, Registered: func(*fabric.Port) bool { return false }}
	none, records := from.Registered, func() []state.Record { return nil }
	masters, own := s.Copies.masters, s.own
	switch {
	case masters != nil:
		values := masters.Under(saRecord)
		records = func() (all []state.Record) {
			for _, key := range slices.Sorted(maps.Keys(values)) {
				all = append(all, state.Record{Key: key, Value: []byte(values[key])})
			}
			return all
		}
		final := t.HandedBy == masters.From && masters.Complete && masters.Get(successorRecord) == testament(s.Changes.Self, t.Fabric)
		from.Registered = func(*fabric.Port) bool { return final }
		if !final {
			s.Copies.Forget(masters.From)
			from.Doubted = s.doubt(func() bool { return s.Copies.Policies(masters.From) != nil })
		}
	case own != nil:
		records = func() []state.Record { return own.records }
		merged := s.Agenda.After(mergePatience, t.Reconsider)
		from.Doubted, from.OwnMLIDs = s.doubt(func() bool { return !merged.Pending() }), own.fabric != nil
		from.Registered = own.registered(s.unasked)
	}
	s.Gaps.Apply(t.Standing, &from)
	s.Copies.serving, s.Copies.masters, s.own, s.unasked = true, nil, nil, map[iba.GUID]bool{}
	for _, p := range t.Fabric.EndPorts() {
		if p.Info.PortState == iba.PortActive && !from.Registered(p) {
			s.unasked[p.GUID] = true
		}
	}
	s.SALine.Add(func() func() {
		var err error
		if masters != nil || own != nil {
			err = s.SA.Restore(records())
		}
		s.SA.Observe(nil)
		return func() {
			if err != nil {
				s.Log.Warn(fmt.Sprintf("hosts have to register again: %v", err), "event", "standby_copy")
				from.Registered = none
			}
			if t.Wanted() {
				done(from)
			}
		}
	})
	s.Supply.SetRole(true)
}

func (l *legacy) registered(unasked map[iba.GUID]bool) func(*fabric.Port) bool {
	return func(p *fabric.Port) bool {
		if l.fabric == nil || unasked[p.GUID] {
			return false
		}
		r := l.fabric.ByPortGUID(p.GUID)
		return r.Valid() && l.fabric.Port(r).LID == p.Info.LID && p.Info.MasterSMLID == l.fabric.Port(l.fabric.Origin).LID
	}
}

// doubt keeps the grants that we now have from widening any Active port, until
// they are made again or the other master's revocations have reached us.
func (s *Succession) doubt(merged func() bool) func(partition.Grant) bool {
	unchanged := s.unchanged()
	return func(g partition.Grant) bool { return unchanged(g.PKey, g.GUID) && !merged() }
}
