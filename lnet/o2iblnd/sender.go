package o2iblnd

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/rdma"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// maxNoOps is how many no-ops a peer has room for beside its credits.
const maxNoOps = 2

// outgoing is a message on its way.
type outgoing struct {
	Message
	payload *lnet.Loan // of an Immediate
	writes  []rdma.Write
	// repays says that the buffer of the message being answered is free once this
	// one is posted, which bounds the answers that a peer can make us queue.
	repays bool
	done   func(error) // may be nil
	since  time.Time
}

// sender is the outgoing half of a connection, and its flow control. A credit is
// the right to fill one of the other end's buffers. Lustre asserts that a peer
// never uses more than it has.
type sender struct {
	link rdma.Conn
	from Instance
	agreement
	broke func(error)
	spawn func(func())

	mu sync.Mutex
	// credits are ours, granted are the peer's, and owed are yet to be given back.
	credits, granted, owed int
	// answers have buffers kept for them, and requests wait for credits.
	answers, requests, posted []outgoing
	noOps                     int // among posted
	overtaken                 int // requests that have passed the first answer
	lastPost                  time.Time
	silent                    bool // a keepalive is due
	cause                     error
	posting                   bool // someone has a batch to flush, and will look at the queues again
	scratch                   []byte
}

func (v Version) takesCredit(t Type) bool {
	return t == Immediate || t == PutRequest || t == GetRequest || t == NoOp && v == Version1
}

// change runs f under the lock, and then sees that what is due gets posted. The
// caller posts one batch of small messages at most: under load there is always more,
// and it has work of its own to return to.
func (s *sender) change(f func(*lnd.Outcomes)) {
	var outcomes lnd.Outcomes
	defer outcomes.Report()
	s.mu.Lock()
	defer s.mu.Unlock()
	f(&outcomes)
	if s.posting {
		return
	}
	bulk := s.gather(&outcomes)
	if s.posting && bulk == 0 {
		s.flush()
		s.gather(&outcomes)
	}
	if s.posting {
		s.spawn(s.postAll)
	}
}

// postAll posts the batch that has been gathered, and whatever falls due meanwhile.
func (s *sender) postAll() {
	for more := true; more; {
		var outcomes lnd.Outcomes
		s.mu.Lock()
		s.flush()
		s.gather(&outcomes)
		more = s.posting
		s.mu.Unlock()
		outcomes.Report()
	}
}

// gather queues a batch on the link, and counts the transfers in it. It takes half of
// those that wait: nothing passes a batch, so the rest keep the link busy while the
// requests that gathered behind it turn into new transfers.
func (s *sender) gather(outcomes *lnd.Outcomes) (bulk int) {
	s.posting = false
	for limit := max((len(s.answers)+1)/2, 1); bulk < limit; {
		o, found := s.next()
		if !found {
			break
		}
		if err := s.prepare(&o); err != nil {
			o.finish(outcomes, lnet.NotSent(err))
			continue
		}
		s.link.Queue(o.writes, s.scratch)
		s.posting = true
		bulk += min(len(o.writes), 1)
	}
	return bulk
}

// flush lets go of the lock meanwhile, since a software adapter moves the data
// before it returns.
func (s *sender) flush() {
	s.mu.Unlock()
	err := s.link.Flush()
	s.mu.Lock()
	if err != nil && s.cause == nil { // some of it may have gone, so it fails with what was posted
		s.broke(err)
		s.cause = err
	}
}

func (o *outgoing) finish(outcomes *lnd.Outcomes, err error) {
	if o.done != nil {
		outcomes.Add(o.done, err)
	}
}

func (s *sender) send(o outgoing) {
	o.since = time.Now()
	s.change(func(outcomes *lnd.Outcomes) {
		switch {
		case s.cause != nil:
			o.finish(outcomes, lnet.NotSent(s.cause))
		case !s.version.takesCredit(o.Type):
			s.answers = append(s.answers, o)
		case len(s.requests) == maxWaiting:
			o.finish(outcomes, lnet.NotSent(errBacklog))
		default:
			s.requests = append(s.requests, o)
		}
	})
}

// next takes the message that is due, if the adapter has room for it.
func (s *sender) next() (outgoing, bool) {
	spare := 0
	if s.version == Version1 {
		spare = 1 // for the no-op that gives credits back
	}
	mayRequest := len(s.requests) > 0 && s.credits > spare
	// A few requests may pass bulk data, so that the peer prepares the next transfers
	// during this one, and not while the link is idle.
	overtake := mayRequest && len(s.answers) > 0 && len(s.answers[0].writes) > 0 && s.overtaken < s.depth
	switch {
	case s.cause != nil || !s.link.HasRoom(0):
	case overtake:
		s.overtaken++
		return pop(&s.requests), true
	case len(s.answers) > 0 && s.link.HasRoom(len(s.answers[0].writes)):
		s.overtaken = 0
		return pop(&s.answers), true
	case len(s.answers) > 0:
	case mayRequest:
		return pop(&s.requests), true
	case (s.silent || s.owed > s.depth/2) && s.noOps < maxNoOps && s.credits >= spare:
		return outgoing{Message: Message{Type: NoOp}, since: time.Now()}, true
	}
	return outgoing{}, false
}

func pop(queue *[]outgoing) outgoing {
	first := (*queue)[0]
	(*queue)[0] = outgoing{}
	if len(*queue) == 1 {
		*queue = (*queue)[:0] // keeps the room
	} else {
		*queue = (*queue)[1:]
	}
	return first
}

// prepare encodes o, and counts it as posted.
func (s *sender) prepare(o *outgoing) error {
	returned := s.owed
	if o.repays {
		returned++
	}
	o.Version, o.From, o.To, o.Credits = s.version, s.from, s.remote, uint8(returned)
	out := wire.Encoder(s.scratch[:0])
	o.Layout(&out)
	if out.Err() != nil {
		return out.Err()
	}
	s.scratch = out.Bytes()
	if o.payload != nil && !o.payload.Use(func(data lnet.Scatter) { s.scratch = data.AppendBytes(s.scratch) }) {
		return lnet.ErrRecalled
	}
	s.posted = append(s.posted, *o)
	s.granted, s.owed, s.silent, s.lastPost = s.granted+returned, 0, false, o.since
	if s.version.takesCredit(o.Type) {
		s.credits--
	}
	if o.Type == NoOp {
		s.noOps++
	}
	return nil
}

// sent finishes the oldest send.
func (s *sender) sent() {
	s.change(func(outcomes *lnd.Outcomes) {
		o := pop(&s.posted)
		if o.Type == NoOp {
			s.noOps--
		}
		o.finish(outcomes, nil)
	})
}

// received accounts for a message of the peer's.
func (s *sender) received(m *Message) (err error) {
	s.change(func(*lnd.Outcomes) {
		if s.version.takesCredit(m.Type) {
			s.granted--
		}
		switch {
		case s.granted < 0:
			err = fmt.Errorf("the peer sent %v without a credit", m.Type)
		case s.credits+int(m.Credits) > s.depth:
			err = fmt.Errorf("the peer returned %d credits, and owed %d", m.Credits, s.depth-s.credits)
		default:
			s.credits += int(m.Credits)
		}
	})
	return err
}

// repay gives the peer a credit back, with the next message or a no-op.
func (s *sender) repay() { s.change(func(*lnd.Outcomes) { s.owed++ }) }

func (s *sender) keepAlive(ifSilentSince time.Time) {
	s.change(func(*lnd.Outcomes) { s.silent = s.lastPost.Before(ifSilentSince) })
}

func (s *sender) stuckSince(t time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc([][]outgoing{s.answers, s.requests, s.posted}, func(queue []outgoing) bool {
		return len(queue) > 0 && queue[0].since.Before(t)
	})
}

// fail ends every send. The adapter must have let go of their memory.
func (s *sender) fail(cause error) {
	s.change(func(outcomes *lnd.Outcomes) {
		for _, o := range s.posted {
			o.finish(outcomes, cause)
		}
		for _, o := range slices.Concat(s.answers, s.requests) {
			o.finish(outcomes, lnet.NotSent(cause))
		}
		s.cause, s.posted, s.answers, s.requests = cause, nil, nil, nil
	})
}
