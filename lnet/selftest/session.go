package selftest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// The operations of a Batch request.
const (
	batchRun = iota + 1
	batchStop
	batchQuery
)

const (
	maxSessions = 4096
	maxTests    = 1024 // in one session
)

// session is a console's hold on a server. It is under Server.mu.
type session struct {
	id       SessionID
	name     string
	features uint32
	started  time.Time
	idle     *time.Timer
	holds    int // a console may add a node more than once
	batches  map[uint64]*batch
	tests    int
	streams  int // that its tests would run at once
	// corruptBefore is the server's count at the start. A bulk request names no session.
	corruptBefore uint32

	sent, bulkErrors, pingErrors atomic.Uint32 // as a source
}

// control answers a request to the framework. Targets are those of an AddTest.
func (s *Server) control(ctx context.Context, request, reply *Message, local lnet.NID, targets []lnet.ProcessID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	theirs := s.sessions[request.Session]
	if theirs != nil {
		theirs.idle.Reset(SessionTimeout)
	}
	switch service := request.Service; {
	case service == Join: // only a console takes these
		reply.Status = Unsupported
	case service == MakeSession:
		reply.Status = s.makeSession(request)
	case theirs == nil && service == AddTest:
		reply.Status = NotFound
	case theirs == nil:
		reply.Status = NoSession
	case service == Debug:
		reply.Name = theirs.name
	case request.Features != theirs.features:
		reply.Status = BadFeatures
	case service == RemoveSession:
		theirs.holds--
		if theirs.holds == 0 {
			s.endSession(theirs, "removed by its console")
		}
	case service == AddTest:
		reply.Status = s.addTest(theirs, request, local, targets)
	case service == Batch:
		reply.Active, reply.Status = theirs.batches[request.Batch].control(ctx, request, &s.tasks)
	case service == Statistics:
		reply.Counters = s.statistics(theirs)
	}
	reply.Session = noSession()
	if now := s.sessions[request.Session]; now != nil {
		reply.Session, reply.Features, reply.Timeout = now.id, now.features, uint32(SessionTimeout/time.Second)
	}
}

func (s *Server) makeSession(request *Message) Status {
	switch known := s.sessions[request.Session]; {
	case request.Session.Console.IsWildcard():
		return Invalid
	case known != nil:
		known.holds++
		return OK
	case len(s.sessions) == maxSessions:
		return NoMemory
	}
	fresh := &session{
		id: request.Session, name: request.Name, features: request.Features, started: time.Now(),
		holds: 1, batches: map[uint64]*batch{}, corruptBefore: s.counters.BulkErrors,
	}
	fresh.idle = time.AfterFunc(SessionTimeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.sessions[fresh.id] == fresh {
			s.endSession(fresh, "its console went quiet")
		}
	})
	s.sessions[fresh.id] = fresh
	s.log.Info("selftest session began", "console", fresh.id.Console, "name", fresh.name)
	return OK
}

func (s *Server) endSession(old *session, why string) {
	s.log.Info("selftest session ended", "console", old.id.Console, "why", why)
	old.idle.Stop()
	for _, b := range old.batches {
		b.stop(true)
	}
	s.streams -= old.streams
	delete(s.sessions, old.id)
}

// vetTest says whether the server would take part in a test.
func (s *Server) vetTest(request *Message) Status {
	switch test := request.Test; {
	case test.Service != Bulk && test.Service != Ping, test.Loops == 0, test.Concurrency == 0, test.Concurrency > MaxConcurrency:
		return Invalid
	case test.IsClient == 0:
		return OK
	case !s.Source:
		return Unsupported
	case test.Targets == 0, test.Service == Bulk && checkBulk(request.Direction, request.Check, int(request.Length)) != nil:
		return Invalid
	case test.Targets > maxStreams/test.Concurrency:
		return NoMemory
	}
	return OK
}

func (s *Server) addTest(to *session, request *Message, local lnet.NID, targets []lnet.ProcessID) Status {
	b, streams := to.batches[request.Batch], len(targets)*int(request.Test.Concurrency)
	switch status := s.vetTest(request); {
	case status != OK:
		return status
	case to.tests == maxTests || s.streams+streams > maxStreams:
		return NoMemory
	case b == nil:
		b = new(batch)
		to.batches[request.Batch] = b
	case b.activeTests() > 0:
		return Busy
	}
	to.tests++
	to.streams += streams
	s.streams += streams
	b.tests = append(b.tests, newLoad(s.node, to, request, local, targets))
	return OK
}

func (s *Server) statistics(of *session) Counters {
	n, net := s.counters, s.node.Counters()
	n.RunningMillis, n.Dropped = uint32(time.Since(of.started).Milliseconds()), s.dropped.Load()
	n.Sent, n.PingErrors = of.sent.Load(), of.pingErrors.Load()
	n.BulkErrors += of.bulkErrors.Load() - of.corruptBefore
	for _, b := range of.batches {
		n.ActiveBatches += min(b.activeTests(), 1)
	}
	n.LNetSent, n.LNetReceived, n.LNetDrops = uint32(net.Sent), uint32(net.Received), uint32(net.Dropped)
	n.SentBytes, n.ReceivedBytes, n.DropSize = net.SentBytes, net.ReceivedBytes, net.DroppedBytes
	return n
}
