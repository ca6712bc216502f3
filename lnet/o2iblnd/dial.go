package o2iblnd

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// maxCalls outlasts the 20 races that Lustre wins before it gives way.
const maxCalls = 25

// agreement is what a handshake settles.
type agreement struct {
	remote  Instance
	version Version
	depth   int
}

// buffers is how many receives a connection posts: for each credit a message and
// the answer to one of ours, and two no-ops.
func buffers(depth uint16) int { return 2*int(depth) + 2 }

// dial calls until it is accepted, refused for good or overtaken by the peer's own
// call. In the last case it returns neither a connection nor an error.
func (d *Driver) dial(ctx context.Context, p *peer) (rdma.Conn, agreement, error) {
	if err := d.claimToward(p); err != nil {
		return nil, agreement{}, err
	}
	// Every release takes 256 fragments, and older ones log a complaint about 257.
	request := Message{Version: Version2, Type: ConnRequest, From: d.self, To: Instance{NID: p.nid},
		Params: Params{uint16(d.cfg.QueueDepth), lnet.MaxFragments, rdma.MessageSize}}
	for calls := 1; d.setCalling(p, true); calls++ {
		link, agreed, err := d.call(ctx, &request)
		d.setCalling(p, false)
		if err == nil || calls == maxCalls || !adapt(&request, err) {
			return link, agreed, err
		}
		if calls == 1 {
			continue
		}
		select {
		case <-time.After(rand.N(time.Duration(calls) * 10 * time.Millisecond)):
		case <-ctx.Done():
			return nil, agreement{}, err
		}
	}
	return nil, agreement{}, nil
}

// claimToward holds the NID toward one peer, for a driver that does not listen.
func (d *Driver) claimToward(p *peer) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.listener == nil && p.unclaim == nil {
		p.unclaim, err = lnd.Claim(d.ID(), p.nid)
	}
	return err
}

// setCalling reports whether a call is still needed.
func (d *Driver) setCalling(p *peer, calling bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	p.calling = calling && len(p.conns) == 0 && p.accepting == 0
	return p.calling
}

func (d *Driver) call(ctx context.Context, request *Message) (rdma.Conn, agreement, error) {
	asked := request.Params
	link, reply, err := d.stack.Dial(ctx, d.self.NID.Addr(), d.locate(request.To.NID), buffers(asked.QueueDepth), encode(request))
	if rejection, ok := errors.AsType[*rdma.Rejection](err); ok && rejection.Reason == rdma.ByConsumer {
		if refusal := new(Refusal); decode(rejection.Data, refusal) == nil {
			err = refusal
		}
	}
	if err != nil {
		return nil, agreement{}, err
	}
	var ack Message
	err = decode(reply, &ack)
	switch {
	case err != nil:
	case ack.Type != ConnAck || ack.Version != request.Version:
		err = fmt.Errorf("%v of version %v", ack.Type, ack.Version)
	case ack.From.NID != request.To.NID || ack.To != d.self:
		err = fmt.Errorf("it is from %v, for %v of incarnation %d", ack.From.NID, ack.To.NID, ack.To.Incarnation)
	case ack.Params.QueueDepth < 2 || ack.Params.QueueDepth > asked.QueueDepth || ack.Params.MessageSize != rdma.MessageSize:
		err = fmt.Errorf("it has %v", ack.Params)
	}
	if err != nil {
		link.Close()
		return nil, agreement{}, fmt.Errorf("bad answer to a connection request: %w", err)
	}
	return link, agreement{ack.From, ack.Version, int(ack.Params.QueueDepth)}, nil
}

// adapt changes a request as its refusal asks, and reports whether to call again.
func adapt(request *Message, err error) bool {
	if rejection, ok := errors.AsType[*rdma.Rejection](err); ok {
		return rejection.Reason == rdma.StaleConn
	}
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		return false
	}
	ours, theirs := &request.Params, refusal.Params
	switch {
	case refusal.Version == Version1 && request.Version == Version2: // whatever the reason: it knows few
		request.Version, ours.QueueDepth = Version1, MinQueueDepth
	case refusal.Why == WrongQueueDepth && theirs.QueueDepth >= 2 && theirs.QueueDepth < ours.QueueDepth:
		ours.QueueDepth = theirs.QueueDepth
	case refusal.Why == WrongFragments && theirs.Fragments != ours.Fragments && theirs.Fragments >= 1 && theirs.Fragments <= rdma.MaxWrites:
		ours.Fragments = theirs.Fragments
	default:
		return refusal.Why == LostRace || refusal.Why == Stale || refusal.Why == TooEarly
	}
	return true
}
