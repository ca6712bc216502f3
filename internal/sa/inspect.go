package sa

import (
	"sync/atomic"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/group"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// A Group is a multicast group with its members, in order of GUID.
type Group struct {
	state.Group
	Members []state.Member
	// Pending is what the policy has changed it to while it had members, or nil.
	Pending *iba.MCMemberRecord
}

// Groups lists the multicast groups in order of MLID.
func (s *Server) Groups() []Group {
	s.registry.lock()
	groups, members := s.registry.groups.Table.All()
	pending := map[iba.GID]*iba.MCMemberRecord{}
	for _, g := range groups {
		if next := s.registry.groups.Table.Pending(g.MGID); next != nil {
			pending[g.MGID] = next
		}
	}
	s.registry.unlock()
	sortGroups(groups, members)
	byMGID := map[iba.GID][]state.Member{}
	for _, m := range members {
		byMGID[m.MGID] = append(byMGID[m.MGID], m)
	}
	all := make([]Group, len(groups))
	for i, g := range groups {
		all[i] = Group{g, byMGID[g.MGID], pending[g.MGID]}
	}
	return all
}

// Refusals lists the joins that were refused and have not succeeded since, the latest first.
func (s *Server) Refusals() []group.Refusal {
	s.registry.lock()
	defer s.registry.unlock()
	return s.registry.groups.Refusals.List()
}

// RefusalsAfter is Refusals, going on from those of earlier masters. It is false unless we are master.
func (s *Server) RefusalsAfter(earlier func() []group.Refusal) (all []group.Refusal, serving bool) {
	view := s.registry.lock()
	defer s.registry.unlock()
	if view == nil {
		return nil, false
	}
	s.registry.groups.Recall(earlier)
	return s.registry.groups.Refusals.List(), true
}

// A dropCause is why a request got no reply. Those from wrongKey on raise an event.
type dropCause uint8

const (
	served dropCause = iota
	notMaster
	malformed
	unknownSender
	tooOld
	wrongKey
	forgedGID
	untrusted
	overRate
	queueFull
	dropCauses
)

var dropTexts = [dropCauses]struct{ label, reason string }{
	notMaster:     {label: "not_master"},
	malformed:     {label: "malformed"},
	unknownSender: {label: "unknown_sender"},
	tooOld:        {label: "too_old"},
	wrongKey:      {"wrong_key", "its SA_Key is wrong"},
	forgedGID:     {"forged_gid", "its source GID is not that port's"},
	untrusted:     {"untrusted", "the enhanced trust model allows it only with the SA_Key"},
	overRate:      {"over_rate", "the port has passed sa_rate_threshold"},
	queueFull:     {"queue_full", "the port has too many requests waiting"},
}

type counts struct {
	requests [256]atomic.Uint64 // by attribute; 0 stands for those above
	dropped  [dropCauses]atomic.Uint64
	refused  atomic.Uint64
}

func (c *counts) request(attribute iba.AttributeID) {
	if int(attribute) >= len(c.requests) {
		attribute = 0
	}
	c.requests[attribute].Add(1)
}

// Counters describe the server's work since it started, and what it holds now.
type Counters struct {
	Requests map[string]uint64 // admitted, by attribute
	Dropped  map[string]uint64 // by cause
	Refused  uint64            // answered with a status other than success

	ReportsSent, ReportsLost uint64

	Queued, Groups, Members, Services, Subscriptions, Aliases int
}

// View returns what requests are answered from, or nil.
func (s *Server) View() *query.View { return s.responder.view() }

// Counters returns the present counts.
func (s *Server) Counters() Counters {
	c := Counters{
		Requests: map[string]uint64{}, Dropped: map[string]uint64{}, Refused: s.responder.counts.refused.Load(),
		Queued: s.queries.queue.Len() + s.tables.queue.Len() + s.changes.queue.Len(),
	}
	for attribute := range s.responder.counts.requests {
		if n, id := s.responder.counts.requests[attribute].Load(), iba.AttributeID(attribute); n > 0 && id.IsSA() {
			c.Requests[id.SAName()] = n
		} else if n > 0 {
			c.Requests["other"] += n
		}
	}
	for cause := notMaster; cause < dropCauses; cause++ {
		c.Dropped[dropTexts[cause].label] = s.responder.counts.dropped[cause].Load()
	}
	reg := s.registry
	reg.lock()
	defer reg.unlock()
	c.Groups, c.Members = reg.groups.Table.Len()
	c.Services, c.Subscriptions, c.Aliases = reg.services.Len(), reg.subscriptions.Len(), reg.aliases.Len()
	c.ReportsSent, c.ReportsLost = reg.subscriptions.Reports()
	return c
}
