package selftest

import (
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// The operations of a Batch request.
const (
	batchRun = iota + 1
	_        // stop
	batchQuery
)

const maxBatches = 1024

// session is a console's hold on a server. It is under Server.mu.
type session struct {
	id       SessionID
	name     string
	features uint32
	started  time.Time
	idle     *time.Timer
	holds    int               // a console may add a node more than once
	batches  map[uint64]uint32 // how many tests each has
	services map[Service]*lnet.Entry
}

// control answers a request to the framework.
func (s *Server) control(request, reply *Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ours := s.session != nil && s.session.id == request.Session
	if ours {
		s.session.idle.Reset(SessionTimeout)
	}
	switch service := request.Service; {
	case service == Join: // only a console takes these
		reply.Status = Unsupported
	case service == Debug && s.session != nil:
	case service == MakeSession:
		reply.Status = s.makeSession(request, ours)
	case !ours && service == AddTest:
		reply.Status = NotFound
	case !ours && service == RemoveSession && s.session != nil:
		reply.Status = Busy
	case !ours:
		reply.Status = NoSession
	case request.Features != s.session.features:
		reply.Status = BadFeatures
	case service == RemoveSession:
		if s.session.holds--; s.session.holds == 0 {
			s.endSession("removed by its console")
		}
	case service == AddTest:
		reply.Status = s.addTest(request)
	case service == Batch:
		reply.Status = s.session.controlBatch(request)
	case service == Statistics:
		reply.Counters = s.statistics()
	}
	reply.Session = noSession()
	if now := s.session; now != nil {
		reply.Session, reply.Features, reply.Timeout = now.id, now.features, uint32(SessionTimeout/time.Second)
		if request.Service == Debug || reply.Status == Busy {
			reply.Name = now.name
		}
	}
}

func (s *Server) makeSession(request *Message, ours bool) Status {
	switch {
	case request.Session.Console.IsWildcard():
		return Invalid
	case ours:
		s.session.holds++
		return OK
	case s.session != nil && request.Force == 0:
		return Busy
	}
	s.endSession("forced out by another console")
	fresh := &session{
		id: request.Session, name: request.Name, features: request.Features, started: time.Now(),
		holds: 1, batches: map[uint64]uint32{}, services: map[Service]*lnet.Entry{},
	}
	fresh.idle = time.AfterFunc(SessionTimeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.session == fresh {
			s.endSession("its console went quiet")
		}
	})
	s.session, s.counters.BulkErrors = fresh, 0
	s.log.Info("selftest session began", "console", fresh.id.Console, "name", fresh.name)
	return OK
}

func (s *Server) endSession(why string) {
	if s.session == nil {
		return
	}
	s.log.Info("selftest session ended", "console", s.session.id.Console, "why", why)
	s.session.idle.Stop()
	for _, entry := range s.session.services {
		entry.Unlink()
	}
	s.session = nil
}

// addTest opens the test's service for the rest of the session.
func (s *Server) addTest(request *Message) Status {
	test, now := request.Test, s.session
	switch {
	case test.Service != Bulk && test.Service != Ping, test.Loops == 0, test.Concurrency == 0,
		test.Concurrency > MaxConcurrency, len(now.batches) == maxBatches:
		return Invalid
	case test.IsClient != 0:
		return Unsupported
	}
	if now.services[test.Service] == nil {
		entry, err := s.listen(lnet.Match{Portal: TestPortal, Bits: lnet.MatchBits(test.Service)}, s.tests)
		if err != nil {
			return Invalid
		}
		now.services[test.Service] = entry
	}
	now.batches[request.Batch]++
	return OK
}

// controlBatch has nothing to start or stop, since only clients are active.
func (s *session) controlBatch(request *Message) Status {
	tests, known := s.batches[request.Batch]
	switch {
	case !known, request.BatchOp == batchQuery && request.TestIndex > tests:
		return NotFound
	case request.BatchOp < batchRun || request.BatchOp > batchQuery:
		return Invalid
	}
	return OK
}

func (s *Server) statistics() Counters {
	n, net := s.counters, s.node.Counters()
	n.RunningMillis, n.Dropped = uint32(time.Since(s.session.started).Milliseconds()), s.dropped.Load()
	n.LNetSent, n.LNetReceived, n.LNetDrops = uint32(net.Sent), uint32(net.Received), uint32(net.Dropped)
	n.SentBytes, n.ReceivedBytes, n.DropSize = net.SentBytes, net.ReceivedBytes, net.DroppedBytes
	return n
}
