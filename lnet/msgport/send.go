package msgport

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// ErrPeerLost says that a peer gave no verdict, however often it was asked.
var ErrPeerLost = errors.New("peer lost")

var errPullFailed = errors.New("the receiver could not take the message")

// token is the right to have one send in flight, and that send's state.
type token struct {
	index   uint16
	msg     *lnet.Message // nil while free
	serial  uint64
	encoded []byte
	regions []lnd.Fragment
	sends   int
	due     time.Time
}

// sender is the driver's outgoing half. Port calls are made under its lock,
// since none of them waits; Done is called outside it.
type sender struct {
	mu       sync.Mutex
	tokens   []token
	free     []*token
	requests int // tokens held by PUTs and GETs
	// These wait for tokens. The node's credits and its limit on responses bound them.
	queuedRequests, queuedResponses []*lnet.Message
	serial                          uint64
	busy                            chan struct{} // wakes resendAll; closed by Close
	ticking, closed                 bool
}

func (d *Driver) initSender() {
	d.tokens = make([]token, d.cfg.Tokens)
	for i := range d.tokens {
		d.tokens[i].index = uint16(i)
		d.free = append(d.free, &d.tokens[i])
	}
	// Serials go on rising across a restart, so no peer takes a new send for old.
	d.serial = uint64(time.Now().UnixNano())
	d.busy = make(chan struct{}, 1)
}

// Send implements lnet.Driver.
func (d *Driver) Send(m *lnet.Message) {
	var outcomes lnd.Outcomes
	defer outcomes.Report()
	d.mu.Lock()
	defer d.mu.Unlock()
	if m.Header.Type.IsResponse() {
		d.queuedResponses = append(d.queuedResponses, m)
	} else {
		d.queuedRequests = append(d.queuedRequests, m)
	}
	d.launchQueued(&outcomes)
}

// launchQueued gives free tokens to waiting messages, responses first.
func (d *Driver) launchQueued(outcomes *lnd.Outcomes) {
	for len(d.free) > 0 {
		queue := &d.queuedResponses
		if len(*queue) == 0 {
			queue = &d.queuedRequests
			if len(*queue) == 0 || d.requests == d.cfg.Tokens-d.cfg.Reserve {
				break
			}
			d.requests++
		}
		t := d.free[len(d.free)-1]
		d.free = d.free[:len(d.free)-1]
		t.msg, (*queue)[0], *queue = (*queue)[0], nil, (*queue)[1:]
		if err := d.launch(t); err != nil {
			outcomes.Add(d.release(t), lnet.NotSent(err))
		}
	}
}

func (d *Driver) launch(t *token) error {
	if d.closed {
		return lnet.ErrClosed
	}
	d.serial++
	t.serial, t.sends = d.serial, 0
	p := packet{kind: small, token: t.index, serial: t.serial, header: t.msg.Header}
	out := wire.Encoder(t.encoded[:0])
	err := lnet.ErrRecalled
	if payload := &t.msg.Payload; payload.Len() <= MaxSmall {
		p.layout(&out)
		payload.Use(func(data lnet.Scatter) { t.encoded, err = data.AppendBytes(out.Bytes()), nil })
	} else {
		payload.Pin(func(data lnet.Scatter) func() {
			regions, failure := d.register(t.msg.To.NID, data)
			t.regions, err = regions, failure
			return func() { d.deregister(regions) }
		})
		p.kind, p.fragments = offer, t.regions
		p.layout(&out)
		t.encoded = out.Bytes()
	}
	if err != nil {
		return err
	}
	if !d.ticking {
		d.ticking = true
		d.busy <- struct{}{}
	}
	return d.transmit(t, time.Now())
}

// register returns what it registered, even if it then failed.
func (d *Driver) register(reader lnet.NID, data lnet.Scatter) ([]lnd.Fragment, error) {
	regions := make([]lnd.Fragment, 0, len(data))
	for _, piece := range data {
		if len(piece) == 0 {
			continue
		}
		region, err := d.port.Register(reader, piece)
		if err != nil {
			return regions, err
		}
		regions = append(regions, lnd.Fragment{Where: uint64(region), Length: uint32(len(piece))})
	}
	return regions, nil
}

func (d *Driver) deregister(regions []lnd.Fragment) {
	for _, f := range regions {
		d.port.Deregister(Region(f.Where))
	}
}

func (d *Driver) transmit(t *token, now time.Time) error {
	t.sends++
	t.due = now.Add(d.cfg.pause(t.sends))
	if err := d.port.Send(t.msg.To.NID, t.encoded); !errors.Is(err, ErrDropped) {
		return err
	}
	return nil
}

// release frees t and all that it holds, and returns its message's Done.
func (d *Driver) release(t *token) func(error) {
	m := t.msg
	d.deregister(t.regions)
	if !m.Header.Type.IsResponse() {
		d.requests--
	}
	t.msg, t.regions = nil, nil
	d.free = append(d.free, t)
	return m.Done
}

// settle takes a verdict, if it is about a send in flight to that peer.
func (d *Driver) settle(from lnet.NID, verdict *packet) {
	var err error
	if verdict.kind == failed {
		err = errPullFailed
	}
	var outcomes lnd.Outcomes
	defer outcomes.Report()
	d.mu.Lock()
	defer d.mu.Unlock()
	if int(verdict.token) < len(d.tokens) {
		if t := &d.tokens[verdict.token]; t.msg != nil && t.serial == verdict.serial && t.msg.To.NID == from {
			outcomes.Add(d.release(t), err)
			d.launchQueued(&outcomes)
		}
	}
}

// resendAll looks for overdue sends, for as long as there are any in flight.
func (d *Driver) resendAll() {
	for range d.busy {
		for ticking := true; ticking; {
			select {
			case <-d.busy: // closed, since nothing is sent on it while ticking
				return
			case now := <-time.After(d.cfg.Resend / 2):
				ticking = d.resend(now)
			}
		}
	}
}

func (d *Driver) resend(now time.Time) (ticking bool) {
	var outcomes lnd.Outcomes
	defer outcomes.Report()
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range d.tokens {
		t := &d.tokens[i]
		if t.msg == nil || now.Before(t.due) {
			continue
		}
		var err error
		if t.sends < d.cfg.Tries {
			err = d.transmit(t, now)
		} else {
			err = fmt.Errorf("%w: no answer to %d sends", ErrPeerLost, t.sends)
		}
		if err != nil {
			d.receiver.Lost(t.msg.To, err)
			d.failQueued(&outcomes, t.msg.To, err)
			outcomes.Add(d.release(t), err)
		}
	}
	d.launchQueued(&outcomes)
	d.ticking = len(d.free) < len(d.tokens)
	return d.ticking
}

// failQueued spares each message queued for a lost peer its own full timeout,
// during which it would hold a token that others need.
func (d *Driver) failQueued(outcomes *lnd.Outcomes, to lnet.ProcessID, cause error) {
	for _, queue := range [...]*[]*lnet.Message{&d.queuedRequests, &d.queuedResponses} {
		*queue = slices.DeleteFunc(*queue, func(m *lnet.Message) bool {
			if m.To == to {
				outcomes.Add(m.Done, lnet.NotSent(cause))
			}
			return m.To == to
		})
	}
}

// closeSender fails every send, and reports whether it was the first to.
func (d *Driver) closeSender() bool {
	var outcomes lnd.Outcomes
	defer outcomes.Report()
	d.mu.Lock()
	defer d.mu.Unlock()
	first := !d.closed
	d.closed = true
	if first {
		close(d.busy)
	}
	for i := range d.tokens {
		if t := &d.tokens[i]; t.msg != nil {
			outcomes.Add(d.release(t), lnet.ErrClosed)
		}
	}
	d.launchQueued(&outcomes)
	return first
}
