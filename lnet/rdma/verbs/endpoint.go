//go:build linux && (amd64 || arm64)

package verbs

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// endpoint is one identifier of the connection manager, with an event channel of
// its own, so that each is driven by straight-line code.
type endpoint struct {
	channel uintptr
	events  pollable
	id      *cmID
}

// event is a copy of what the connection manager reported.
type event struct {
	id     *cmID
	kind   eventKind
	status int32
	data   []byte
}

// newEndpoint takes over the identifier of a call or, given none, makes one.
func newEndpoint(id *cmID) (e *endpoint, err error) {
	e = &endpoint{id: id}
	e.channel, err = lib.createEventChannel.create()
	if err == nil {
		e.events, err = newPollable(at[eventChannel](e.channel).fd)
	}
	switch {
	case err != nil:
	case id != nil:
		err = lib.migrateID.try(e.handle(), e.channel)
	default:
		err = lib.createID.try(e.channel, uintptr(unsafe.Pointer(&e.id)), 0, portSpaceTCP)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *endpoint) handle() uintptr { return uintptr(unsafe.Pointer(e.id)) }

func (e *endpoint) close() {
	e.events.Close()
	if e.id != nil {
		lib.destroyID.call(e.handle())
	}
	if e.channel != 0 {
		lib.destroyEventChannel.call(e.channel)
	}
}

// next waits for an event, or until the channel's file is closed.
func (e *endpoint) next() (ev event, err error) {
	err = e.events.await(func() error {
		var got *cmEvent
		if err := lib.getEvent.try(e.channel, uintptr(unsafe.Pointer(&got))); err != nil {
			return err
		}
		ev = event{id: got.id, kind: got.kind, status: got.status}
		if got.param.data != nil {
			ev.data = bytes.Clone(unsafe.Slice(got.param.data, got.param.dataLen))
		}
		return lib.ackEvent.try(uintptr(unsafe.Pointer(got)))
	})
	return ev, err
}

// expect waits for the event that a step leads to, and returns its private data.
func (e *endpoint) expect(ctx context.Context, want eventKind) ([]byte, error) {
	stop := context.AfterFunc(ctx, func() { _ = e.events.SetReadDeadline(time.Unix(1, 0)) })
	ev, err := e.next()
	switch {
	case !stop():
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case ev.kind != want:
		return nil, ev.asError()
	}
	return ev.data, nil
}

func (ev event) asError() error {
	switch ev.kind {
	case rejected:
		return &rdma.Rejection{Reason: rdma.Reason(ev.status), Data: ev.data}
	case disconnected:
		return rdma.ErrDisconnected
	case addressError:
		return fmt.Errorf("%w: its address does not resolve (%w)", rdma.ErrUnreachable, syscall.Errno(-ev.status))
	case routeError:
		return fmt.Errorf("%w: the subnet manager gives no path to it (%w)", rdma.ErrUnreachable, syscall.Errno(-ev.status))
	case unreachable:
		return fmt.Errorf("%w: its connection manager does not answer", rdma.ErrUnreachable)
	}
	return fmt.Errorf("%s, with status %d", lib.eventName.text(uint32(ev.kind)), ev.status)
}

// bind also chooses the adapter.
func (e *endpoint) bind(addr netip.AddrPort) error {
	err := lib.bind.try(e.handle(), uintptr(unsafe.Pointer(sockaddr(addr))))
	if errors.Is(err, unix.ENODEV) || errors.Is(err, unix.EADDRNOTAVAIL) || err == nil && e.id.verbs == nil {
		return fmt.Errorf("no RDMA device of this host has the address %v: it must be that of an IPoIB or RoCE interface", addr.Addr())
	}
	return err
}

// bindPrivileged takes a port below 1024, as Lustre may require, or else any.
func (e *endpoint) bindPrivileged(addr netip.Addr) error {
	on := int32(1)
	if err := lib.setOption.try(e.handle(), 0, optionReuseAddress, uintptr(unsafe.Pointer(&on)), unsafe.Sizeof(on)); err != nil {
		return err
	}
	for port := uint16(1023); port >= 512; port-- {
		err := e.bind(netip.AddrPortFrom(addr, port))
		if errors.Is(err, unix.EACCES) {
			break
		} else if !errors.Is(err, unix.EADDRINUSE) {
			return err
		}
	}
	return e.bind(netip.AddrPortFrom(addr, 0))
}

// peer is the zero value unless the other end has an IPv4 address.
func (e *endpoint) peer() netip.AddrPort {
	raw := e.id.destination[:]
	if binary.NativeEndian.Uint16(raw) != unix.AF_INET {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), binary.BigEndian.Uint16(raw[2:]))
}

func sockaddr(addr netip.AddrPort) *[unix.SizeofSockaddrInet4]byte {
	var raw [unix.SizeofSockaddrInet4]byte
	binary.NativeEndian.PutUint16(raw[:], unix.AF_INET)
	binary.BigEndian.PutUint16(raw[2:], addr.Port())
	copy(raw[4:], addr.Addr().AsSlice())
	return &raw
}
