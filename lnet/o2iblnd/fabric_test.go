package o2iblnd

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// fabric is an rdma.Stack in memory. It is stricter than an adapter: a message
// without a buffer, a write outside a region, or a region that outlives the test
// fails the test.
type fabric struct {
	t           *testing.T
	net         lnet.Net // which no other test shares, since NIDs are locked
	delay       time.Duration
	port        uint16       // that callers have
	slots       int          // in a send queue
	regions     atomic.Int64 // registered now
	calls       atomic.Int64
	bulkFlushes atomic.Int64
	// writeTime is how long a transfer keeps its sender, as on a software adapter.
	writeTime time.Duration

	mu        sync.Mutex
	listeners map[netip.AddrPort]*fakeListener
}

func newFabric(t *testing.T) *fabric {
	f := &fabric{t: t, net: lnet.Net{Type: lnet.O2IB, Number: uint16(rand.Uint32())}, port: 1023, slots: 5,
		listeners: map[netip.AddrPort]*fakeListener{}}
	t.Cleanup(func() {
		if n := f.regions.Load(); n != 0 {
			t.Errorf("%d regions are still registered", n)
		}
	})
	return f
}

func (f *fabric) nid(host uint32) lnet.NID { return lnet.NumberNID(127<<24|host, f.net) }

func (f *fabric) driver(host uint32, cfg Config) *Driver {
	cfg.NID = f.nid(host)
	d, err := New(f, cfg)
	if err != nil {
		f.t.Fatal(err)
	}
	return d
}

func (f *fabric) node(host uint32, cfg Config) *lnet.Node {
	n, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{f.driver(host, cfg)}, Timeout: time.Hour})
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { n.Close() })
	return n
}

type fakeListener struct {
	calls  chan *fakeCall
	closed chan struct{}
}

func (f *fabric) Listen(at netip.AddrPort) (rdma.Listener, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listeners[at] = &fakeListener{make(chan *fakeCall), make(chan struct{})}
	return f.listeners[at], nil
}

func (l *fakeListener) Close() { close(l.closed) }

func (l *fakeListener) Next() (rdma.Call, error) {
	select {
	case call := <-l.calls:
		return call, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

type fakeCall struct {
	from     netip.AddrPort
	hello    []byte
	caller   *fakeConn
	reply    []byte
	answered chan error
}

func padded(data []byte, size int) []byte { return append(data, make([]byte, size-len(data))...) }

func (c *fakeCall) From() netip.AddrPort { return c.from }
func (c *fakeCall) Hello() []byte        { return c.hello }

func (c *fakeCall) Reject(why []byte) {
	c.answered <- &rdma.Rejection{Reason: rdma.ByConsumer, Data: padded(why, 148)}
}

func (c *fakeCall) Accept(_ context.Context, buffers int, reply []byte) (rdma.Conn, error) {
	callee := c.caller.fabric.newConn(buffers)
	callee.wire, callee.other, c.caller.other, c.reply = c.caller.wire, c.caller, callee, padded(reply, 196)
	c.answered <- nil
	return callee, nil
}

func (f *fabric) Dial(ctx context.Context, from netip.Addr, to netip.AddrPort, buffers int, hello []byte) (rdma.Conn, []byte, error) {
	f.calls.Add(1)
	time.Sleep(f.delay)
	f.mu.Lock()
	l := f.listeners[to]
	f.mu.Unlock()
	if l == nil {
		return nil, nil, &rdma.Rejection{Reason: rdma.NoListener}
	}
	call := &fakeCall{from: netip.AddrPortFrom(from, f.port), hello: padded(hello, 56), caller: f.newConn(buffers), answered: make(chan error, 1)}
	select {
	case l.calls <- call:
	case <-l.closed:
		return nil, nil, &rdma.Rejection{Reason: rdma.NoListener}
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	err := <-call.answered
	time.Sleep(f.delay)
	if err != nil {
		return nil, nil, err
	}
	return call.caller, call.reply, nil
}

type fakeRegion struct {
	memory     []byte
	peerWrites bool
}

type fakeConn struct {
	fabric *fabric
	other  *fakeConn
	events chan []byte
	queued []fakeSend

	wire             *sync.Mutex // of both ends
	buffers, sending int
	regions          map[uint32]fakeRegion
	ended            chan struct{}
	closed           bool
}

func (f *fabric) newConn(buffers int) *fakeConn {
	return &fakeConn{fabric: f, wire: new(sync.Mutex), buffers: buffers, events: make(chan []byte, 4096),
		regions: map[uint32]fakeRegion{}, ended: make(chan struct{})}
}

const regionAddr = 0x7000_0000

func (c *fakeConn) Register(memory []byte, peerWrites bool) (rdma.Region, error) {
	c.wire.Lock()
	defer c.wire.Unlock()
	if c.closed {
		return rdma.Region{}, net.ErrClosed
	}
	key := rand.Uint32()
	c.regions[key] = fakeRegion{memory, peerWrites}
	c.fabric.regions.Add(1)
	return rdma.Region{Addr: regionAddr, LocalKey: key, RemoteKey: ^key}, nil
}

func (c *fakeConn) Deregister(r rdma.Region) error {
	c.wire.Lock()
	defer c.wire.Unlock()
	if _, held := c.regions[r.LocalKey]; held {
		c.fabric.regions.Add(-1)
	}
	delete(c.regions, r.LocalKey)
	return nil
}

func (c *fakeConn) HasRoom(int) bool {
	c.wire.Lock()
	defer c.wire.Unlock()
	return c.sending+len(c.queued) < c.fabric.slots
}

var errAccess = errors.New("remote access error")

type fakeSend struct {
	writes []rdma.Write
	msg    []byte
}

func (c *fakeConn) Queue(writes []rdma.Write, msg []byte) {
	c.queued = append(c.queued, fakeSend{writes, bytes.Clone(msg)})
}

func (c *fakeConn) Flush() error {
	batch := c.queued
	c.queued = nil
	if slices.ContainsFunc(batch, func(s fakeSend) bool { return len(s.writes) > 0 }) {
		c.fabric.bulkFlushes.Add(1)
	}
	for _, s := range batch {
		if len(s.writes) > 0 {
			time.Sleep(c.fabric.writeTime)
		}
		if err := c.send(s.writes, s.msg); err != nil {
			return err
		}
	}
	return nil
}

func (c *fakeConn) send(writes []rdma.Write, msg []byte) error {
	c.wire.Lock()
	defer c.wire.Unlock()
	switch {
	case c.closed || c.other.closed:
		return rdma.ErrDisconnected
	case c.sending == c.fabric.slots || c.other.buffers == 0 || len(msg) > rdma.MessageSize:
		c.fabric.t.Errorf("no buffer for a message of %d bytes", len(msg))
	}
	for _, w := range writes {
		sink, offset := c.other.regions[^w.RemoteKey], w.RemoteAddr-regionAddr
		if c.regions[w.LocalKey].memory == nil || !sink.peerWrites || offset+uint64(len(w.Data)) > uint64(len(sink.memory)) {
			return errAccess
		}
		copy(sink.memory[offset:], w.Data)
	}
	c.sending++
	c.other.buffers--
	c.events <- nil
	c.other.events <- msg
	return nil
}

func (c *fakeConn) Next() (msg []byte, err error) {
	select {
	case msg = <-c.events:
	case <-c.ended:
		if len(c.events) == 0 {
			return nil, rdma.ErrDisconnected
		}
		msg = <-c.events
	}
	c.wire.Lock()
	defer c.wire.Unlock()
	if msg == nil {
		c.sending--
	} else {
		c.buffers++
	}
	return msg, nil
}

func (c *fakeConn) Close() {
	c.wire.Lock()
	defer c.wire.Unlock()
	if !c.closed && !c.other.closed {
		close(c.ended)
		close(c.other.ended)
	}
	c.closed = true
	c.fabric.regions.Add(-int64(len(c.regions)))
	clear(c.regions)
}
