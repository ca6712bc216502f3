package ibsim

import (
	"errors"
	"fmt"
	"golang.org/x/sys/unix"
	"net"
	"sync"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/ibsimwire"
	"github.com/heddle-fabric/heddle/mad"
)

// maxBacklog bounds what waits for a simulator that is not reading. More is dropped.
const maxBacklog = 1 << 14

// napAbove is how many requests keep ibsim busy for longer than a nap. Waking a
// reader for each answer would cost its one thread a fifth of its time.
const napAbove = 48

// A stream is the data socket, which carries both QPs.
type stream struct {
	socket *ibsimwire.Socket

	received [ibsimwire.BatchSize]ibsimwire.Datagram
	packets  [ibsimwire.BatchSize]mad.Packet

	awaited  atomic.Int64 // roughly how many requests are unanswered
	sendMu   sync.Mutex
	outgoing []ibsimwire.Datagram
	flushing bool // a goroutine is waiting for room, and owns the socket's write side
	failure  error
}

func (s *stream) Recv() ([]mad.Packet, error) {
	napping := s.awaited.Load() >= napAbove
	if napping {
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 1}, nil) // lasts as long as the kernel's timer slack, 50 µs
	}
	n, err := s.socket.Read(s.received[:])
	if err != nil {
		return nil, s.ended(err)
	}
	answers := 0
	if napping && n == 1 { // some of those awaited will never be answered
		answers++
	}
	for i := range n {
		e, p := s.received[i].Envelope(), &s.packets[i]
		p.LID, p.QP, p.Data, p.Undelivered = e.SLID, e.SourceQP, s.received[i].MAD(), e.Status != 0
		if p.Undelivered || iba.Method(p.Data[3]).IsResponse() {
			answers++
		}
		// ibsim's preload library, which other clients use, fills in the QPs loosely.
		if iba.Class(p.Data[1]).IsSMP() {
			p.QP = 0
		} else {
			p.QP = max(p.QP, 1)
		}
	}
	if s.awaited.Add(int64(-answers)) < 0 {
		s.awaited.Store(0)
	}
	return s.packets[:n], nil
}

// Send never waits: ibsim may be spinning until we read, and the caller may be our reader.
func (s *stream) Send(batch []mad.Packet) error {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	if s.failure != nil {
		return s.failure
	}
	for i := range batch[:min(len(batch), max(maxBacklog-len(s.outgoing), 0))] {
		p := &batch[i]
		e := ibsimwire.Envelope{DLID: p.LID, DestQP: p.QP, SourceQP: min(p.QP, 1)}
		if p.LID == iba.PermissiveLID {
			e.SLID = iba.PermissiveLID
		}
		if len(p.Data) > 3 && !iba.Method(p.Data[3]).IsResponse() {
			s.awaited.Add(1)
		}
		s.outgoing = append(s.outgoing, ibsimwire.Datagram{})
		d := &s.outgoing[len(s.outgoing)-1]
		// The length of a table is how its reader counts the records.
		d.Fill(e, p.Data)
		if iba.Class(d.MAD()[1]) == iba.ClassSA {
			d.SetLength(len(p.Data))
		} else if iba.Method(d.MAD()[3]) == iba.MethodTrapRepress {
			s.releaseTrap(e, p.Data)
		}
	}
	if s.flushing {
		return nil
	}
	n, err := s.socket.Write(s.outgoing, false)
	s.outgoing = s.outgoing[:copy(s.outgoing, s.outgoing[n:])]
	s.fail(err)
	if err == nil && len(s.outgoing) > 0 {
		s.flushing = true
		go s.flush()
	}
	return s.failure
}

// releaseTrap ends the transaction of a manager that has sent us a trap. ibsim
// discards TrapRepress and has no timers, so OpenSM would wait for ever, and
// never sweep again. It gets its trap back as timed out, as from a kernel.
func (s *stream) releaseTrap(to ibsimwire.Envelope, repress []byte) {
	var smp iba.SMP
	var details iba.LocalChangeDetails
	if smp.Decode(repress) != nil {
		return
	}
	notice := smp.Notice()
	if notice.TrapNumber == iba.TrapLocalChange && details.Decode(notice.Details[:]) == nil && details.ChangeFlags&iba.SMPriorityChanged != 0 {
		smp.Method, to.Status = iba.MethodTrap, ibsimwire.Undelivered
		s.outgoing = append(s.outgoing, ibsimwire.Datagram{})
		s.outgoing[len(s.outgoing)-1].Fill(to, smp.Append(nil))
	}
}

// flush ends when the backlog is gone or the socket is closed.
func (s *stream) flush() {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	for len(s.outgoing) > 0 && s.failure == nil {
		backlog := s.outgoing
		s.outgoing = nil
		s.sendMu.Unlock()
		_, err := s.socket.Write(backlog, true)
		s.sendMu.Lock()
		s.fail(err)
	}
	s.flushing = false
}

// fail ends the stream on the first error, for the reader too.
func (s *stream) fail(err error) {
	switch {
	case errors.Is(err, net.ErrClosed):
		s.failure = mad.ErrClosed
	case err != nil:
		s.failure = fmt.Errorf("the simulator has gone: %w", err)
		_ = s.socket.Close() // the failure is the error to report
	}
}

func (s *stream) ended(err error) error {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	if s.failure == nil {
		s.fail(err)
	}
	return s.failure
}
