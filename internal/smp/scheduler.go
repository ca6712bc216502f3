// Package smp reads and writes the attributes of a fabric's devices by directed
// routes, and never waits for an answer. One scheduler sends every SMP of a
// manager. A session picks each request's path when it is sent, and its M_Key,
// and words failures so that an operator knows where to walk. What to read or
// write is for its callers. It reads no clock, and is for one goroutine.
package smp

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/pace"
	"github.com/heddle-fabric/heddle/mad"
)

// A Scheduler paces SMPs and matches their answers. Callbacks run inside Receive
// and Send, never inside the call that made the request.
type Scheduler struct {
	pacer   *pace.Pacer[request]
	outbox  *mad.Outbox
	session *Session
	ended   []*call // whose callbacks are due
	spare   []*call
	smp     iba.SMP
	census  census
}

type call = pace.Call[request]

// A request is one Get or Set, under as many keys as it takes. Bringing a large
// fabric up takes millions, so they are reused.
type request struct {
	session       *Session // nil for a Direct one
	done          func([]byte, error)
	err           error
	op            Op
	path          Path
	key           iba.Key
	lid           iba.LID // if it is routed by LID
	method        iba.Method
	keysTried     uint8
	firstKeyAgain bool
	data          [iba.SMPDataSize]byte
	more          *[moreData]byte // nil unless the data is longer
}

// moreData is the room that congestion control has where an SMP has its paths.
const moreData = iba.MADSize - iba.SMPDataOffset - iba.SMPDataSize

func (r *request) class() iba.Class {
	switch {
	case r.op.Congestion:
		return iba.ClassCongestion
	case r.lid != 0:
		return iba.ClassSMP
	}
	return iba.ClassDirectedSMP
}

// maxSpare bounds the requests that are kept for reuse.
const maxSpare = 1024

// NewScheduler returns one that puts its SMPs in outbox, and keeps at most maxOpen unanswered, unless that is 0.
func NewScheduler(now time.Time, outbox *mad.Outbox, maxOpen int) *Scheduler {
	s := &Scheduler{outbox: outbox, census: census{}}
	s.pacer = pace.New[request](wire{s}, now, maxOpen)
	return s
}

// Configure changes the pace.
func (s *Scheduler) Configure(opts pace.Options) { s.pacer.Configure(opts) }

// Stats returns the counts so far.
func (s *Scheduler) Stats() mad.Stats { return mad.Stats(s.pacer.Stats()) }

// SetNow moves the clock.
func (s *Scheduler) SetNow(now time.Time) { s.pacer.SetNow(now) }

// Deadline is when Expire next has something to do, or zero.
func (s *Scheduler) Deadline() time.Time { return s.pacer.Deadline() }

// Expire retries or fails the requests whose time is up.
func (s *Scheduler) Expire() {
	s.pacer.Expire()
	s.runEnded()
}

// A Direct is a request whose caller knows the way and the key. It belongs to no session.
type Direct struct {
	Method    iba.Method
	Attribute iba.AttributeID
	Modifier  uint32
	Data      [iba.SMPDataSize]byte
	Key       iba.Key
	Path      Path
	LID       iba.LID // unless 0, it is routed by that and not by Path
	// Timeout and Tries replace the scheduler's where they are not zero.
	Timeout time.Duration
	Tries   int
}

// Ask sends a request at once, ahead of all that waits. done must not keep the data.
func (s *Scheduler) Ask(d Direct, done func(data []byte, err error)) {
	c := s.newCall()
	c.Urgent, c.Timeout, c.Tries = true, d.Timeout, d.Tries
	c.Value = request{done: done, op: Op{Attribute: d.Attribute, Modifier: d.Modifier}, path: d.Path, key: d.Key, lid: d.LID, method: d.Method, data: d.Data}
	s.pacer.Add(c)
}

func (s *Scheduler) newCall() *call {
	n := len(s.spare)
	if n == 0 {
		return new(call)
	}
	c := s.spare[n-1]
	s.spare = s.spare[:n-1]
	return c
}

// Receive takes a response, or a request that came back undelivered, and ignores strays.
func (s *Scheduler) Receive(p *mad.Packet) {
	var h iba.Header
	if h.Decode(p.Data) != nil {
		return
	}
	c := s.pacer.Find(uint32(h.TID))
	switch {
	case c == nil || h.Attribute != c.Value.op.Attribute || h.Class != c.Value.class():
	case p.Undelivered:
		s.pacer.Undelivered(c, uint32(h.TID))
	case h.Class != iba.ClassDirectedSMP && p.LID != c.Value.lid:
	case h.Outcome() == iba.StatusBusy && !c.LastTry():
		// The timeout will ask again.
	default:
		s.pacer.Answered(c, uint32(h.TID))
		end := iba.SMPDataOffset + iba.SMPDataSize
		if c.Value.op.Congestion {
			end += moreData
		}
		switch status := h.Outcome(); {
		case len(p.Data) < end:
			s.finish(c, nil, iba.ErrShort)
		case status != 0:
			s.finish(c, nil, status)
		default:
			s.finish(c, p.Data[iba.SMPDataOffset:end], nil)
		}
	}
	s.runEnded()
}

// end has the callback of a call that the pacer does not have run soon.
func (s *Scheduler) end(c *call, err error) { c.Value.err, s.ended = err, append(s.ended, c) }

func (s *Scheduler) runEnded() {
	for i := 0; i < len(s.ended); i++ {
		c := s.ended[i]
		s.finish(c, c.Value.data[:], c.Value.err)
	}
	clear(s.ended)
	s.ended = s.ended[:0]
}

func (s *Scheduler) finish(c *call, data []byte, err error) {
	r := &c.Value
	if r.session == nil {
		r.done(data, err)
	} else if !r.session.finish(c, data, err) {
		return
	}
	if len(s.spare) < maxSpare {
		*c = call{}
		s.spare = append(s.spare, c)
	}
}

// Send starts some of the work that was put off, and transmits what the window
// has room for. It reports whether it ran any callback or task, after which its
// caller may have more to do.
func (s *Scheduler) Send() (ran bool) {
	if s.session != nil {
		s.session.reroute()
		ran = s.session.backlog.admit(s.pacer.Hungry)
		s.pacer.Withheld = s.session.withheld()
	}
	s.pacer.Send()
	ran = ran || len(s.ended) > 0
	s.runEnded()
	return ran
}

// wire is the scheduler as its pacer sees it.
type wire struct{ *Scheduler }

func (w wire) Transmit(c *call, tid uint32) bool {
	r := &c.Value
	if r.session != nil && !r.op.Congestion {
		path, ok := r.session.pathOf(&r.op)
		r.path = path
		if !ok {
			w.end(c, ErrNoPath)
			return false
		}
		r.session.refreshKey(r, c.Sends())
	}
	smp, to := &w.smp, mad.Address{LID: iba.PermissiveLID}
	smp.Address(r.method, r.op.Attribute, r.op.Modifier, string(r.path))
	smp.TID, smp.MKey, smp.Data = uint64(tid), r.key, r.data
	if r.lid != 0 {
		smp.Class, smp.HopCount, smp.DrSLID, smp.DrDLID, smp.InitialPath, to.LID = iba.ClassSMP, 0, 0, 0, [64]byte{}, r.lid
	}
	if r.op.Congestion {
		smp.Class, smp.ClassVersion, smp.MKey = iba.ClassCongestion, iba.CongestionVersion, r.session.CCKey
		to.QP, to.SL = 1, r.op.SL
		if f := r.session.Fabric; f.Port(f.Origin).Tables != nil {
			to.PKeyIndex = iba.DefaultSlot(f.Port(f.Origin).Tables.PKeys)
		}
	}
	sent := smp.Append(w.outbox.AddRequest(to, c.Hold())[:0])
	if r.more != nil {
		copy(sent[iba.MADSize-moreData:], r.more[:])
	}
	return true
}

func (w wire) GiveUp(c *call, tries int) { w.end(c, mad.NoResponse{Tries: tries}) }

func (w wire) Overdue(c *call) {
	if s := c.Value.session; s != nil && c.Value.op.Port.Valid() && !c.Value.op.Congestion {
		s.signs.Overdue = append(s.signs.Overdue, c.Value.op)
	}
}

func (w wire) Late(device uint64, late bool) {
	if w.session != nil {
		w.session.setLate(device, late)
	}
}
