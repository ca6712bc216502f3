//go:build linux && (amd64 || arm64)

package verbs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// sendFlag marks the identifier of a send. Below it is the number of requests
// that its completion stands for; a receive's identifier is its buffer's index.
const sendFlag = 1 << 32

// conn is an rdma.Conn.
type conn struct {
	endpoint *endpoint
	watcher  sync.WaitGroup
	closing  sync.Once
	ended    context.Context // its cause says why
	end      context.CancelCauseFunc

	life        sync.RWMutex // held for reading while the library's objects are in use
	closed      bool
	domain      domain
	channel, cq uintptr
	wakeUps     pollable
	// buffers has slots for receiving, and then as many for sending.
	buffers   []byte
	slots     int
	bufferKey uint32

	freeSlots, freeRequests atomic.Int64

	// These belong to Queue and Flush.
	sends    int
	requests []sendRequest
	lists    []sge

	// These belong to Next.
	polled  [16]completion
	unread  []completion
	armed   bool
	message [rdma.MessageSize]byte
}

func (c *conn) open(slots int) (err error) {
	c.ended, c.end = context.WithCancelCause(context.Background())
	device := uintptr(unsafe.Pointer(c.endpoint.id.verbs))
	requests := 2*slots + rdma.MaxWrites
	c.slots, c.buffers = slots, make([]byte, 2*slots*rdma.MessageSize)
	c.freeSlots.Store(int64(slots))
	c.freeRequests.Store(int64(requests))
	c.domain.pd, err = lib.allocPD.create(device)
	if err != nil {
		return fmt.Errorf("allocate a protection domain: %w", err)
	}
	c.channel, err = lib.createCompletionChannel.create(device)
	if err != nil {
		return fmt.Errorf("create a completion channel: %w", err)
	}
	c.wakeUps, err = newPollable(at[completionChannel](c.channel).fd)
	if err != nil {
		return err
	}
	c.cq, err = lib.createCQ.create(device, uintptr(requests+slots), 0, c.channel, 0)
	if err != nil {
		return explainLimit("create a completion queue", err)
	}
	attributes := &qpAttributes{sendCQ: c.cq, recvCQ: c.cq, sends: uint32(requests), receives: uint32(slots),
		sendSGEs: 1, recvSGEs: 1, transport: reliableConnection}
	if err := lib.createQP.try(c.endpoint.handle(), c.domain.pd, uintptr(unsafe.Pointer(attributes))); err != nil {
		return explainLimit("create a queue pair", err)
	}
	region, err := c.domain.register(c.buffers, localWrite)
	c.bufferKey = region.LocalKey
	for i := 0; i < slots && err == nil; i++ {
		err = c.postReceive(i)
	}
	return err
}

func (c *conn) slot(i int) []byte { return c.buffers[i*rdma.MessageSize:][:rdma.MessageSize] }

func (c *conn) postReceive(slot int) error {
	request := &receiveRequest{id: uint64(slot), list: &sge{addressOf(c.slot(slot)), rdma.MessageSize, c.bufferKey}, count: 1}
	id := c.endpoint.id
	return id.verbs.postRecv.try(id.qp, uintptr(unsafe.Pointer(request)), uintptr(unsafe.Pointer(new(uintptr))))
}

// watch waits for the connection manager's next word, which is always the end.
func (c *conn) watch() {
	ev, err := c.endpoint.next()
	if err == nil {
		err = ev.asError()
	}
	c.end(err)
	_ = c.wakeUps.SetReadDeadline(time.Unix(1, 0)) // fails only once closed
}

// use runs f unless the connection has been closed.
func (c *conn) use(f func() error) error {
	c.life.RLock()
	defer c.life.RUnlock()
	if c.closed {
		return net.ErrClosed
	}
	return f()
}

func (c *conn) Register(memory []byte, peerWrites bool) (region rdma.Region, err error) {
	var access uintptr
	if peerWrites {
		access = localWrite | remoteWrite
	}
	err = c.use(func() error {
		region, err = c.domain.register(memory, access)
		return err
	})
	return region, err
}

func (c *conn) Deregister(region rdma.Region) error {
	c.life.RLock()
	defer c.life.RUnlock()
	return c.domain.deregister(region)
}

func (c *conn) HasRoom(writes int) bool {
	return c.freeSlots.Load() > 0 && c.freeRequests.Load() > int64(writes)
}

func (c *conn) Queue(writes []rdma.Write, msg []byte) {
	count := len(writes) + 1
	c.freeSlots.Add(-1)
	c.freeRequests.Add(-int64(count))
	for _, w := range writes {
		c.lists = append(c.lists, sge{addressOf(w.Data), uint32(len(w.Data)), w.LocalKey})
		c.requests = append(c.requests, sendRequest{id: sendFlag, opcode: opWrite, remoteAddr: w.RemoteAddr, remoteKey: w.RemoteKey})
	}
	slot := c.slot(c.slots + c.sends%c.slots) // sends finish in order
	c.sends++
	c.lists = append(c.lists, sge{addressOf(slot), uint32(copy(slot, msg)), c.bufferKey})
	c.requests = append(c.requests, sendRequest{id: sendFlag | uint64(count), opcode: opSend, flags: signalled})
}

// Flush links the requests only now, when they have stopped moving.
func (c *conn) Flush() error {
	var first *sendRequest
	for i := range slices.Backward(c.requests) {
		r := &c.requests[i]
		r.list, r.count, r.next = &c.lists[i], 1, first
		first = r
	}
	c.requests, c.lists = c.requests[:0], c.lists[:0]
	return c.use(func() error {
		id := c.endpoint.id
		return id.verbs.postSend.try(id.qp, uintptr(unsafe.Pointer(first)), uintptr(unsafe.Pointer(new(uintptr))))
	})
}

func (c *conn) Next() ([]byte, error) {
	for len(c.unread) == 0 {
		if err := c.poll(); err != nil {
			return nil, err
		}
	}
	done := c.unread[0]
	c.unread = c.unread[1:]
	switch {
	case done.status == statusFlushed:
		c.end(rdma.ErrDisconnected)
		return nil, context.Cause(c.ended)
	case done.status != 0:
		return nil, fmt.Errorf("the adapter reports: %s", lib.statusName.text(done.status))
	case done.id&sendFlag != 0:
		c.freeSlots.Add(1)
		c.freeRequests.Add(int64(done.id &^ sendFlag))
		return nil, nil
	}
	// The buffer is posted again before anything can return its credit.
	n := copy(c.message[:], c.slot(int(done.id))[:done.length])
	return c.message[:n], c.use(func() error { return c.postReceive(int(done.id)) })
}

// poll takes one step toward a completion. It looks once more after it has asked
// for a wake-up, and reports the end only when nothing came before it.
func (c *conn) poll() error {
	cause, wasArmed := context.Cause(c.ended), c.armed
	err := c.use(func() error {
		device := c.endpoint.id.verbs
		result := device.pollCQ.call(c.cq, uintptr(len(c.polled)), uintptr(unsafe.Pointer(&c.polled)))
		if int32(result) < 0 {
			return errors.New("the completion queue has failed")
		}
		c.unread = c.polled[:int32(result)]
		if len(c.unread) > 0 || c.armed {
			return nil
		}
		c.armed = true
		return device.notifyCQ.try(c.cq, 0)
	})
	switch {
	case err != nil || len(c.unread) > 0 || !wasArmed:
		return err
	case cause != nil:
		return cause
	}
	c.armed = false
	if err := c.wakeUps.await(c.takeWakeUp); c.ended.Err() == nil {
		return err
	}
	return nil
}

// takeWakeUp needs no lock: closing the file waits for it.
func (c *conn) takeWakeUp() error {
	var out [2]uintptr
	err := lib.getCQEvent.try(c.channel, uintptr(unsafe.Pointer(&out[0])), uintptr(unsafe.Pointer(&out[1])))
	if err == nil {
		lib.ackCQEvents.call(c.cq, 1)
	}
	return err
}

func (c *conn) Close() { c.closing.Do(c.close) }

func (c *conn) close() {
	c.end(net.ErrClosed)
	c.endpoint.events.Close()
	c.watcher.Wait()
	c.wakeUps.Close()
	c.life.Lock()
	defer c.life.Unlock()
	c.closed = true
	if c.endpoint.id.qp != 0 {
		lib.disconnect.call(c.endpoint.handle())
		lib.destroyQP.call(c.endpoint.handle())
	}
	if c.cq != 0 {
		lib.destroyCQ.call(c.cq)
	}
	if c.channel != 0 {
		lib.destroyCompletionChannel.call(c.channel)
	}
	c.domain.close()
	c.endpoint.close()
}
