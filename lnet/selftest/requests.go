package selftest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// newSession stamps the time in milliseconds, as Lustre does, with chance in the
// top bits: two runs that begin together on one host must not share a session.
func newSession(node *lnet.Node, server lnet.NID) (SessionID, error) {
	console := node.NIDs()[0]
	if console.IsLarge() || server.IsLarge() {
		return SessionID{}, errors.New("the selftest protocol has no room for an IPv6 NID")
	}
	return SessionID{console, uint64(time.Now().UnixMilli()) | rand.Uint64N(1<<20)<<43}, nil
}

func (c *client) makeSession(ctx context.Context, session SessionID) error {
	reply, err := c.call(ctx, Message{Service: MakeSession, Session: session, Name: "heddle"}, nil)
	if errors.Is(err, Busy) {
		return fmt.Errorf("%v is %w: %q, from the console %v", c.server, err, reply.Name, reply.Session.Console)
	} else if err != nil {
		return fmt.Errorf("make session: %w", err)
	}
	return nil
}

// removeSession follows every outcome, since even an unanswered request may have
// made a session, which would keep the server busy. It names only our own.
func (c *client) removeSession(ctx context.Context, session SessionID, outcome error) error {
	if outcome != nil {
		c.timeout = min(c.timeout, time.Second)
	}
	_, err := c.call(context.WithoutCancel(ctx), Message{Service: RemoveSession, Session: session}, nil)
	if outcome == nil && err != nil {
		return fmt.Errorf("remove session: %w", err)
	}
	return outcome
}

func (c *client) addTest(ctx context.Context, request Message, targets []byte) error {
	if _, err := c.call(ctx, request, targets); err != nil {
		return fmt.Errorf("add test: %w", err)
	}
	return nil
}

// requester returns a function that makes one request of a test and times it. It
// has a buffer of its own, and so one caller at a time.
func (c *client) requester(opts Options) func(ctx context.Context, sequence uint32) (time.Duration, error) {
	if opts.Direction == 0 {
		return c.ping
	}
	data := make([]byte, opts.Size)
	opts.Check.fill(data, patternWord)
	return func(ctx context.Context, _ uint32) (time.Duration, error) {
		return c.transfer(ctx, opts.Direction, opts.Check, data)
	}
}

func (c *client) ping(ctx context.Context, sequence uint32) (time.Duration, error) {
	start := time.Now()
	reply, err := c.call(ctx, Message{Service: Ping, PingMagic: pingMagic, Sequence: sequence,
		Seconds: uint64(start.Unix()), Nanoseconds: uint64(start.Nanosecond())}, nil)
	if err == nil && (reply.PingMagic != pingMagic || reply.Sequence != sequence) {
		err = fmt.Errorf("the reply has magic %#x and sequence %d", reply.PingMagic, reply.Sequence)
	}
	return time.Since(start), err
}

func (c *client) transfer(ctx context.Context, direction Direction, check Check, data []byte) (time.Duration, error) {
	if direction == Read {
		check.fill(data, poisonWord) // or the last transfer's data would pass
	}
	start := time.Now()
	reply, err := c.call(ctx, Message{Service: Bulk, Direction: direction, Check: check, Length: uint32(len(data))}, data)
	took := time.Since(start)
	if err == nil && direction == Read && !check.Passes(data, reply.BigEndian) {
		err = BadData
	}
	return took, err
}
