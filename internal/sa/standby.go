package sa

import (
	"context"

	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// An Observer sees every change to what hosts have registered, in order, one
// batch at a time. The requests behind a batch are acknowledged when it returns
// nil, and not at all after an error; the changes stand either way. Meanwhile
// queries are answered, and further changes queue up.
//
// After an error, the batches that follow reach the observer even if they are
// empty: a host that asks again changes nothing, yet awaits the same promise.
type Observer func(ctx context.Context, changes []state.Record) error

// Observe sets the observer, or with nil removes it. Calling Export afterwards
// gives a state on top of which the observed changes can be replayed, even those
// that it already includes.
func (s *Server) Observe(o Observer) {
	if o == nil {
		s.changes.observer.Store(nil)
	} else {
		s.changes.observer.Store(&o)
	}
}

// Export returns every group, member, service, subscription and alias.
func (s *Server) Export() []state.Record {
	s.registry.lock()
	contents := s.registry.contents()
	s.registry.unlock()
	return contents.Records()
}

// Restore replaces what is registered with records from Export or an Observer,
// and takes the place of sa_db_file. It is for a standby, before its first
// Publish, which then drops whatever the subnet no longer has.
func (s *Server) Restore(records []state.Record) error {
	contents, err := state.Decode(records)
	if err != nil {
		return err
	}
	reg := s.registry
	reg.lock()
	defer reg.unlock()
	reg.replace(contents)
	reg.seeded, reg.undumped = true, true
	return nil
}
