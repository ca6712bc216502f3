//go:build linux && (amd64 || arm64)

package verbs

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet/rdma"
)

const (
	resolveMillis = 10_000
	backlog       = 1024
)

type stack struct{}

// Open loads the libraries, and checks that this host has a device for them.
func Open() (rdma.Stack, error) {
	if err := load(); err != nil {
		return nil, err
	}
	e, err := newEndpoint(nil)
	switch {
	case errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM):
		return nil, fmt.Errorf("open the files in /dev/infiniband: %w", err)
	case err != nil:
		return nil, fmt.Errorf("no RDMA device (%w): load the adapter's driver, modprobe rdma_ucm, and %s", err, install)
	}
	e.close()
	return stack{}, nil
}

func (stack) Dial(ctx context.Context, from netip.Addr, to netip.AddrPort, buffers int, hello []byte) (rdma.Conn, []byte, error) {
	e, err := newEndpoint(nil)
	if err != nil {
		return nil, nil, err
	}
	if err := findPath(ctx, e, from, to); err != nil {
		e.close()
		return nil, nil, err
	}
	return establish(ctx, e, lib.connect, buffers, hello)
}

func findPath(ctx context.Context, e *endpoint, from netip.Addr, to netip.AddrPort) error {
	if err := e.bindPrivileged(from); err != nil {
		return err
	}
	if err := lib.resolveAddress.try(e.handle(), 0, uintptr(unsafe.Pointer(sockaddr(to))), resolveMillis); err != nil {
		return fmt.Errorf("resolve the address: %w", err)
	}
	if _, err := e.expect(ctx, addressResolved); err != nil {
		return err
	}
	if err := lib.resolveRoute.try(e.handle(), resolveMillis); err != nil {
		return fmt.Errorf("ask for a path: %w", err)
	}
	_, err := e.expect(ctx, routeResolved)
	return err
}

// establish takes over e, gives it a queue pair, and connects or accepts.
func establish(ctx context.Context, e *endpoint, step function, buffers int, data []byte) (_ rdma.Conn, reply []byte, err error) {
	c := &conn{endpoint: e}
	err = c.open(buffers)
	if err == nil {
		// The retries are Lustre's. No reads are allowed either way.
		param := &connParam{data: unsafe.SliceData(data), dataLen: uint8(len(data)), flowControl: 1, retries: 5, rnrRetries: 6}
		err = step.try(e.handle(), uintptr(unsafe.Pointer(param)))
	}
	if err == nil {
		reply, err = e.expect(ctx, established)
	}
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	c.watcher.Go(c.watch)
	return c, reply, nil
}

func (stack) Listen(at netip.AddrPort) (rdma.Listener, error) {
	e, err := newEndpoint(nil)
	if err != nil {
		return nil, err
	}
	err = e.bind(at)
	if err == nil {
		err = lib.listen.try(e.handle(), backlog)
	}
	if err != nil {
		e.close()
		return nil, fmt.Errorf("listen on RDMA port %d: %w", at.Port(), err)
	}
	return &listener{endpoint: e}, nil
}

type listener struct {
	*endpoint
	mu      sync.Mutex // keeps the channel until a call has left it
	closing sync.Once
}

func (l *listener) Next() (rdma.Call, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		ev, err := l.next()
		switch {
		case err != nil:
			return nil, err
		case ev.kind == deviceRemoved:
			return nil, ev.asError()
		case ev.kind == connectRequest:
			// Without an endpoint the call is rejected, and the caller tries again.
			if e, err := newEndpoint(ev.id); err == nil {
				return &call{e, ev.data}, nil
			}
		}
	}
}

func (l *listener) Close() {
	l.events.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing.Do(l.close)
}

type call struct {
	*endpoint
	hello []byte
}

func (c *call) From() netip.AddrPort { return c.peer() }
func (c *call) Hello() []byte        { return c.hello }

func (c *call) Accept(ctx context.Context, buffers int, reply []byte) (rdma.Conn, error) {
	accepted, _, err := establish(ctx, c.endpoint, lib.accept, buffers, reply)
	return accepted, err
}

func (c *call) Reject(why []byte) {
	lib.reject.call(c.handle(), uintptr(unsafe.Pointer(unsafe.SliceData(why))), uintptr(len(why)))
	c.close()
}
