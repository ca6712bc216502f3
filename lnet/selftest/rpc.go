package selftest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// ErrNoReply says that a request was sent and drew no reply in time.
var ErrNoReply = errors.New("no reply")

// client makes requests of one server.
type client struct {
	node    *lnet.Node
	server  lnet.ProcessID
	timeout time.Duration
	// source and via, if set, fix the local interface and the router.
	source, via lnet.NID
}

// call sends a request and waits for its reply. If bulk is not nil, the server
// may read or write it meanwhile. A reply's bad status is an error too.
func (c *client) call(ctx context.Context, request Message, bulk []byte) (*Message, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, ErrNoReply)
	defer cancel()
	// Random ids keep a late reply to an earlier run from matching.
	request.ReplyID, request.Features = lnet.MatchBits(rand.Uint64()), featureBulkBytes
	replied, entry, err := c.expect(request.ReplyID, lnet.Descriptor{Allocate: MessageSize, Put: true})
	if err != nil {
		return nil, err
	}
	defer entry.Unlink()
	var moved <-chan lnet.Event
	if bulk != nil {
		request.BulkID = lnet.MatchBits(rand.Uint64())
		incoming := request.Service == Bulk && request.Direction == Read
		md := lnet.Descriptor{Data: lnet.Scatter{bulk}, Put: incoming, Get: !incoming}
		moved, entry, err = c.expect(request.BulkID, md)
		if err != nil {
			return nil, err
		}
		defer entry.Unlink()
	}
	service := request.Service
	put := lnet.Request{To: c.server, Source: c.source, Via: c.via, Portal: service.portal(), MatchBits: lnet.MatchBits(service), Data: request.encode()}
	if _, err := c.node.Put(ctx, put); err != nil {
		return nil, err
	}
	reply, err := readReply(ctx, replied, service)
	if err != nil || bulk == nil {
		return reply, err
	}
	// The reply can overtake the data, which has a connection of its own.
	e, err := await(ctx, moved)
	if err == nil && e.Data.Len() != len(bulk) {
		err = fmt.Errorf("the server moved %d of %d bytes", e.Data.Len(), len(bulk))
	}
	return reply, err
}

// expect offers memory for one message. It takes any sender, because a server
// with several interfaces may answer from another.
func (c *client) expect(id lnet.MatchBits, md lnet.Descriptor) (<-chan lnet.Event, *lnet.Entry, error) {
	happened := make(chan lnet.Event, 1)
	md.Uses, md.Handler = 1, func(e lnet.Event) { happened <- e }
	entry, err := c.node.Attach(lnet.Match{Portal: DataPortal, Bits: id}, md)
	return happened, entry, err
}

func await(ctx context.Context, happened <-chan lnet.Event) (lnet.Event, error) {
	select {
	case e := <-happened:
		return e, e.Err
	case <-ctx.Done():
		return lnet.Event{}, context.Cause(ctx)
	}
}

func readReply(ctx context.Context, replied <-chan lnet.Event, service Service) (*Message, error) {
	e, err := await(ctx, replied)
	if err != nil {
		return nil, err
	}
	var reply Message
	switch err := reply.decode(e.Data[0]); {
	case err != nil:
		return nil, fmt.Errorf("bad reply: %w", err)
	case !reply.IsReply || reply.Service != service:
		return nil, fmt.Errorf("a %v request drew a %v", service, &reply)
	case reply.Status != OK:
		return &reply, reply.Status
	}
	return &reply, nil
}
