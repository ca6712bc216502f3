package o2iblnd

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/rdma"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// conn is one queue pair. A goroutine receives its messages, and each bulk
// transfer has another.
type conn struct {
	driver *Driver
	link   rdma.Conn
	remote Instance
	out    sender
	ctx    context.Context // its cause is why the connection ended
	end    context.CancelCauseFunc
	// released is closed once the adapter has let go of all memory.
	released chan struct{}
	// asking holds an item for each PUT_REQ and GET_REQ whose answer has a buffer.
	asking chan struct{}

	mu        sync.Mutex
	cookie    wire.Hex
	questions map[wire.Hex]question
}

// question is a message of ours that awaits an answer.
type question struct {
	asked  Type
	answer chan *Message
}

func newConn(d *Driver, link rdma.Conn, agreed agreement) *conn {
	c := &conn{driver: d, link: link, remote: agreed.remote, released: make(chan struct{}),
		asking: make(chan struct{}, agreed.depth), questions: map[wire.Hex]question{}}
	c.ctx, c.end = context.WithCancelCause(d.life.Ctx)
	c.out = sender{link: link, from: d.self, agreement: agreed, broke: c.end, spawn: d.life.Go,
		credits: agreed.depth, granted: agreed.depth, lastPost: time.Now()}
	return c
}

// receiveAll returns why the connection ended.
func (c *conn) receiveAll() error {
	defer context.AfterFunc(c.ctx, c.link.Close)()
	for c.ctx.Err() == nil {
		msg, err := c.link.Next()
		if err == nil && msg == nil {
			c.out.sent()
		} else if err == nil {
			err = c.receive(msg)
		}
		if err != nil {
			c.end(err)
		}
	}
	return context.Cause(c.ctx)
}

func (c *conn) release(cause error) {
	c.link.Close()
	c.out.fail(cause)
	close(c.released)
}

func (c *conn) timedOut() error {
	return fmt.Errorf("the peer has been stuck for %v: %w", c.driver.cfg.Timeout, os.ErrDeadlineExceeded)
}

func (c *conn) receive(msg []byte) error {
	m := new(Message)
	if err := decode(msg, m); err != nil {
		return fmt.Errorf("bad message: %w", err)
	}
	if m.From != c.remote || m.To != c.driver.self || m.Version != c.out.version {
		return fmt.Errorf("%v of version %v from %v to %v belongs to another connection", m.Type, m.Version, m.From, m.To)
	}
	if err := c.out.received(m); err != nil {
		return err
	}
	switch m.Type {
	case NoOp:
		if m.Version.takesCredit(NoOp) {
			c.out.repay()
		}
	case Immediate:
		c.out.repay()
		return c.deliver(&m.Header, lnet.Bytes(m.Payload))
	case PutRequest:
		c.driver.life.Go(func() { c.takePut(m) })
	case GetRequest:
		return c.takeGet(m)
	default:
		return c.takeAnswer(m)
	}
	return nil
}

func (c *conn) deliver(h *lnet.Header, p lnet.Payload) error {
	return c.driver.life.Receiver.Receive(c.remote.NID.Lustre(), h, p)
}

var answersTo = map[Type]Type{PutAck: PutRequest, PutNak: PutRequest, PutDone: PutAck, GetDone: GetRequest}

func (c *conn) takeAnswer(m *Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	q, open := c.questions[m.Answers]
	if !open || q.asked != answersTo[m.Type] {
		return fmt.Errorf("%v with the cookie %v answers nothing", m.Type, m.Answers)
	}
	delete(c.questions, m.Answers)
	q.answer <- m
	return nil
}

// tell returns when the adapter has finished with o and its writes.
func (c *conn) tell(o outgoing) error {
	sent := make(chan error, 1)
	o.done = func(err error) { sent <- err }
	c.out.send(o)
	return <-sent
}

// ask sends m with a cookie, and returns the peer's answer. If there is none, the
// peer can no longer write to any memory that m offered.
func (c *conn) ask(m Message) (*Message, error) {
	answer := make(chan *Message, 1)
	c.mu.Lock()
	c.cookie++
	m.Cookie = c.cookie
	c.questions[m.Cookie] = question{m.Type, answer}
	c.mu.Unlock()
	defer time.AfterFunc(c.driver.cfg.Timeout, func() { c.end(c.timedOut()) }).Stop()
	unsent := make(chan error, 1)
	c.out.send(outgoing{Message: m, done: func(err error) {
		if err != nil {
			unsent <- err
		}
	}})
	var err error
	select {
	case a := <-answer:
		return a, nil
	case err = <-unsent:
	case <-c.released:
		err = context.Cause(c.ctx)
	}
	select {
	case a := <-answer: // it came just before the end
		return a, nil
	case err = <-unsent:
	default:
	}
	return nil, err
}
