package o2iblnd

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// idleBuffers has a pool for each size class.
var idleBuffers [21]sync.Pool

// staging is a registered buffer that lasts for one operation.
type staging struct {
	data   []byte
	whole  *[]byte
	region rdma.Region
}

func (c *conn) stage(size int, peerWrites bool) (s staging, err error) {
	class := lnd.SizeClass(size)
	s.whole, _ = idleBuffers[class].Get().(*[]byte)
	if s.whole == nil {
		s.whole = new(make([]byte, 1<<class))
	}
	s.data = (*s.whole)[:size]
	if peerWrites {
		clear(s.data) // or what a peer fails to write would be an earlier transfer's data
	}
	s.region, err = c.link.Register(s.data, peerWrites)
	return s, err
}

// unstage closes the buffer to the adapter, calls read if there is one, and frees it.
func (c *conn) unstage(s staging, read func(lnet.Bytes) error) error {
	if err := c.link.Deregister(s.region); err != nil {
		c.end(err)
		return err
	}
	defer idleBuffers[lnd.SizeClass(len(s.data))].Put(s.whole)
	if read == nil {
		return nil
	}
	return read(s.data)
}

// takeTurn waits until the answer to a request has a buffer.
func (c *conn) takeTurn(m *lnet.Message) error {
	select {
	case c.asking <- struct{}{}:
	case <-c.ctx.Done():
		return lnet.NotSent(context.Cause(c.ctx))
	}
	// From here on a recall leaves a copy, so that what is offered can be written.
	if !m.Payload.Use(func(lnet.Scatter) {}) {
		<-c.asking
		return lnet.NotSent(lnet.ErrRecalled)
	}
	return nil
}

// put sends a PUT or REPLY that is too large to travel with its header.
func (c *conn) put(m *lnet.Message) error {
	if err := c.takeTurn(m); err != nil {
		return err
	}
	answer, err := c.ask(Message{Type: PutRequest, Header: m.Header})
	<-c.asking
	switch {
	case err != nil:
		return err
	case answer.Type == PutNak && answer.Status < 0:
		return peerFailed(answer)
	case answer.Type == PutNak:
		return nil
	}
	err = c.write(&m.Payload, min(m.Payload.Len(), answer.Room()), answer, outgoing{Message: Message{Type: PutDone}})
	if errors.Is(err, lnet.ErrNotSent) {
		return errors.New(err.Error()) // the header has arrived, so no other path may be tried
	}
	return err
}

// write moves the first size bytes of a payload to a sink, and then sends done
// with the outcome. It never claims more than the sink has room for, which Lustre
// asserts.
func (c *conn) write(payload *lnet.Loan, size int, sink *Message, done outgoing) error {
	done.Answers, done.Status = sink.Cookie, int32(size)
	if size == 0 {
		return c.tell(done)
	}
	s, err := c.stage(size, false)
	if err == nil {
		defer c.unstage(s, nil)
		err = lnet.ErrRecalled
		payload.Use(func(data lnet.Scatter) {
			data.AppendRange(nil, 0, size).AppendBytes(s.data[:0])
			err = nil
		})
	}
	if err == nil {
		err = lnd.Walk(lnet.Scatter{s.data}, sink.Fragments, func(piece []byte, addr uint64, _ int) error {
			done.writes = append(done.writes, rdma.Write{Data: piece, LocalKey: s.region.LocalKey, RemoteKey: sink.Key, RemoteAddr: addr})
			return nil
		})
	}
	if err != nil {
		done.Status, done.writes = failed, nil
	}
	return errors.Join(err, c.tell(done))
}

// offer opens size bytes to the peer, and sends m to say where. When the peer is
// done it closes them again, and gives read the answer and the bytes.
func (c *conn) offer(m Message, size int, read func(answer *Message, data lnet.Bytes) error) error {
	s, err := c.stage(size, true)
	if err != nil {
		return lnet.NotSent(err)
	}
	m.Key, m.Fragments = s.region.RemoteKey, []lnd.Fragment{{Where: s.region.Addr, Length: uint32(size)}}
	answer, err := c.ask(m)
	return c.unstage(s, func(data lnet.Bytes) error {
		if err != nil {
			return err
		}
		return read(answer, data)
	})
}

// get sends a GET whose reply the peer writes, and makes up the REPLY for the node.
func (c *conn) get(m *lnet.Message) error {
	if err := c.takeTurn(m); err != nil {
		return err
	}
	defer func() { <-c.asking }()
	h := &m.Header
	return c.offer(Message{Type: GetRequest, Header: *h}, int(h.Length), func(answer *Message, data lnet.Bytes) error {
		switch {
		case answer.Status == noMatch: // which LNet answers with silence on every other network
			return nil
		case answer.Status < 0 || int(answer.Status) > len(data):
			return peerFailed(answer)
		}
		reply := lnet.Header{To: h.From, From: h.To, Type: lnet.Reply, Handle: h.Handle, Payload: uint32(answer.Status)}
		return c.deliver(&reply, data[:answer.Status])
	})
}

func peerFailed(answer *Message) error {
	return fmt.Errorf("the peer ended the transfer with %v and status %d", answer.Type, answer.Status)
}

// takeGet shows a GET_REQ to the node, whose REPLY, if any, is written to its sink.
func (c *conn) takeGet(request *Message) error {
	d, key := c.driver, getKey{c.remote.NID, request.Header.Handle}
	done := outgoing{Message: Message{Type: GetDone, Answers: request.Cookie, Status: noMatch}, repays: true}
	d.mu.Lock()
	d.gets[key] = func(reply *lnet.Message) error { return c.write(&reply.Payload, reply.Payload.Len(), request, done) }
	d.mu.Unlock()
	err := c.deliver(&request.Header, lnet.Bytes(nil))
	d.mu.Lock()
	_, unmatched := d.gets[key]
	delete(d.gets, key)
	d.mu.Unlock()
	if unmatched {
		c.out.send(done)
	}
	return err
}

// takePut shows a PUT_REQ to the node. Its credit goes back only at the end, since
// PUT_DONE arrives in its buffer.
func (c *conn) takePut(request *Message) {
	p := &offeredPayload{conn: c, request: request, refusal: Message{Type: PutNak, Answers: request.Cookie}}
	switch err := c.deliver(&request.Header, p); {
	case err != nil && !p.read:
		c.end(err)
	case p.acknowledged:
		c.out.repay()
	default:
		c.out.send(outgoing{Message: p.refusal, repays: true})
	}
}

// offeredPayload is the lnet.Payload of a PUT_REQ.
type offeredPayload struct {
	conn               *conn
	request            *Message
	refusal            Message
	read, acknowledged bool
}

func (p *offeredPayload) Read(dst *lnet.Loan) error {
	p.read = true
	if dst.Len() == 0 {
		return nil
	}
	p.refusal.Status = failed
	return p.conn.offer(Message{Type: PutAck, Answers: p.request.Cookie}, dst.Len(), func(answer *Message, data lnet.Bytes) error {
		p.acknowledged = true
		if int(answer.Status) != len(data) {
			return peerFailed(answer)
		}
		return data.Read(dst)
	})
}
