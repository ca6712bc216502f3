package sa

import (
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/sa/alias"
	"github.com/heddle-fabric/heddle/internal/sa/group"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// Work is what the devices must be told, as a result of hosts' requests.
type Work struct {
	Members []mcast.Member
	Aliases map[alias.Block]iba.GUIDInfo
	// Claims are the aliases that were refused; see alias.Table.TakeClaims.
	Claims map[iba.GUID]iba.GUID
}

// HasWork gets a value when TakeWork may have something to return.
func (s *Server) HasWork() <-chan struct{} { return s.registry.toProgram }

// TakeWork returns what has changed since it was last called. The first call
// after becoming master returns everything.
func (s *Server) TakeWork() Work {
	reg := s.registry
	reg.lock()
	defer reg.unlock()
	work := Work{Members: reg.groups.Needs.TakeChanged(), Aliases: map[alias.Block]iba.GUIDInfo{}, Claims: reg.aliases.TakeClaims()}
	for _, b := range reg.aliases.TakeStale() {
		work.Aliases[b] = iba.GUIDInfo{GUIDs: reg.aliases.GUIDs(b.Port, b.Index)}
	}
	return work
}

// Adopt takes in the aliases that ports were found with.
func (s *Server) Adopt(found []alias.Found) {
	s.registry.lock()
	defer s.registry.unlock()
	for _, port := range found {
		s.registry.aliases.Adopt(port)
	}
	s.changes.review.Raise()
}

// RenewGroups is [group.Registry.Renew]. Its error is a refusal.
func (s *Server) RenewGroups(force bool) (renewal group.Renewal, err error) {
	v := s.registry.lock()
	defer s.registry.unlock()
	if v == nil {
		return renewal, subnet.Refusal{Cause: errors.New("the SA is not serving")}
	}
	renewal, err = s.registry.groups.Renew(force)
	if err != nil {
		return renewal, subnet.Refusal{Cause: fmt.Errorf("%w; force it to go ahead all the same", err)}
	}
	s.changes.review.Raise()
	return renewal, nil
}

// PublishMulticast says what the switches' multicast tables are confirmed to hold.
func (s *Server) PublishMulticast(held fabric.Multicast) { s.multicast.Store(&held) }

// Multicast returns what was last given to PublishMulticast.
func (s *Server) Multicast() fabric.Multicast { return *s.multicast.Load() }
