package socklnd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// The privileged ports that Lustre calls from.
const (
	lowestPort        = 512
	highestPrivileged = 1023
)

// maxRefusals bounds the tries at a peer that keeps answering "not now".
const maxRefusals = 8

// ErrUnprivilegedIPv6 is why the driver makes no IPv6 call without privilege.
var ErrUnprivilegedIPv6 = errors.New("not calling over IPv6 from an unprivileged port, " +
	"which can crash a Lustre node: run as root or with CAP_NET_BIND_SERVICE")

var errRefused = errors.New("the peer refuses the connection as a duplicate: does another process use our NID?")

// HangUpError says that the callee closed the connection without a hello.
// Lustre gives no reason, so the error lists the likely ones.
type HangUpError struct {
	Callee lnet.NID
	From   netip.AddrPort
}

func (e *HangUpError) Error() string { return "the peer hung up without a hello" }

// Causes lists the likely causes, the likeliest first.
func (e *HangUpError) Causes() []string {
	wrongNID := fmt.Sprintf("%v is not one of its NIDs: check the network number (it logs \"No matching NI\")", e.Callee)
	if e.From.Port() > highestPrivileged {
		return []string{
			fmt.Sprintf("we called from the unprivileged port %d: run as root or with CAP_NET_BIND_SERVICE (it logs \"insecure port\")", e.From.Port()),
			wrongNID,
		}
	}
	return []string{wrongNID, "a NAT on the way raised our source port above 1023 (it logs \"insecure port\")"}
}

// startDialing runs one series of calls to p, and then sends or fails what
// waited for it. The caller holds d.mu.
func (d *Driver) startDialing(p *peer, dial func(context.Context, *peer) error) {
	ctx, stop := context.WithCancel(d.life.Ctx)
	p.stopDialing = stop
	d.life.Go(func() {
		err := dial(ctx, p)
		stop()
		d.mu.Lock()
		waiting := p.waiting
		p.waiting, p.stopDialing = nil, nil
		if p.canSend() {
			err = nil
		} else if err == nil {
			err = errors.New("the peer hung up after its hello")
		}
		d.forget(p)
		d.mu.Unlock()
		for _, m := range waiting {
			if err != nil {
				m.Done(lnet.NotSent(err))
			} else {
				d.Send(m)
			}
		}
	})
}

// dialControl calls until either side has made a connection. A refusal is
// usual after a restart, and when the peer is calling us and outranks us.
func (d *Driver) dialControl(ctx context.Context, p *peer) error {
	for try := range maxRefusals {
		if err := d.dial(ctx, p, Control); err != errRefused {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(try*try) * 10 * time.Millisecond):
		}
		d.mu.Lock()
		connected := p.canSend()
		d.mu.Unlock()
		if connected {
			return nil
		}
	}
	return errRefused
}

// widen adds the bulk connections, once. The caller holds d.mu.
func (d *Driver) widen(p *peer) {
	if !p.narrow || p.stopDialing != nil {
		return
	}
	p.narrow = false
	d.startDialing(p, func(ctx context.Context, p *peer) error {
		for range d.cfg.BulkConns {
			for _, kind := range [...]ConnType{BulkIn, BulkOut} {
				// Lustre refuses those past its own figure; the rest serve.
				if err := d.dial(ctx, p, kind); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// dial makes one connection and puts it into service.
func (d *Driver) dial(ctx context.Context, p *peer, kind ConnType) error {
	sock, err := d.connect(ctx, d.cfg.Locate(p.id.NID))
	if err != nil {
		return err
	}
	c := newConn(d, sock)
	var hello *Hello
	err = c.handshake(ctx, func() (err error) {
		hello, err = c.call(p.id, kind)
		return err
	})

	d.mu.Lock()
	defer d.mu.Unlock()
	err = cmp.Or(ctx.Err(), err)
	if err == nil {
		d.noteIncarnation(p, hello.Incarnation)
		if hello.Type == Refused {
			err = errRefused
		}
	}
	if err != nil {
		sock.Close()
		return err
	}
	if kind == Control {
		// An unprivileged caller is known by its port, so it can have only one.
		p.narrow = d.privileged(localAddr(sock))
	}
	d.add(p, c)
	return nil
}

// call is the caller's half of the handshake.
func (c *conn) call(callee lnet.ProcessID, kind ConnType) (*Hello, error) {
	request, version := Request{1, callee.NID}, uint32(3)
	if callee.NID.IsLarge() {
		request.Version, version = 2, 4
	}
	out := wire.Encoder(nil)
	request.Layout(&out)
	c.driver.hello(version, callee.NID, kind).Layout(&out)
	var hello Hello
	_, err := c.sock.Write(out.Bytes())
	if err == nil {
		err = c.readHello(&hello)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return nil, &HangUpError{callee.NID, localAddr(c.sock)}
	case err != nil:
		return nil, fmt.Errorf("no hello from %v: %w", c.sock.RemoteAddr(), err)
	case hello.Version != version:
		return nil, fmt.Errorf("the peer speaks version %d of the protocol, not %d", hello.Version, version)
	case hello.From != callee:
		return nil, fmt.Errorf("called %v, but %v answered", callee, hello.From)
	case hello.Type != Refused && hello.Type != kind.inverse():
		return nil, fmt.Errorf("asked for a %v connection, and was offered %v", kind, hello.Type.inverse())
	}
	c.kind, c.remote = kind, callee
	return &hello, nil
}

func (d *Driver) hello(version uint32, to lnet.NID, kind ConnType) *Hello {
	return &Hello{Version: version, From: d.id, To: lnet.ProcessID{NID: to}, Incarnation: d.incarnation, Type: kind}
}

func (d *Driver) privileged(addr netip.AddrPort) bool {
	return addr.Port() <= highestPrivileged || d.cfg.TrustLoopback && addr.Addr().IsLoopback()
}

// connect opens a socket from a privileged port if it may, and otherwise, over
// IPv4 only, from any port.
func (d *Driver) connect(ctx context.Context, to netip.AddrPort) (*net.TCPConn, error) {
	source := d.id.NID.Addr()
	if d.cfg.TrustLoopback && to.Addr().IsLoopback() {
		return connectFrom(ctx, netip.AddrPortFrom(to.Addr(), 0), to)
	}
	const ports = highestPrivileged + 1 - lowestPort
	first := rand.IntN(ports) // a fixed start would walk over every port in use
	for i := range ports {
		port := uint16(lowestPort + (first+i)%ports)
		if port == Port {
			continue
		}
		sock, err := connectFrom(ctx, netip.AddrPortFrom(source, port), to)
		failed, _ := errors.AsType[*os.SyscallError](err)
		binding := failed != nil && failed.Syscall == "bind"
		switch {
		case binding && errors.Is(err, os.ErrPermission) && to.Addr().Is6():
			return nil, ErrUnprivilegedIPv6
		case binding && errors.Is(err, os.ErrPermission):
			return connectFrom(ctx, netip.AddrPortFrom(source, 0), to)
		case errors.Is(err, syscall.EADDRINUSE), !binding && errors.Is(err, syscall.EADDRNOTAVAIL):
		default:
			return sock, err
		}
	}
	return nil, fmt.Errorf("every port from %d to %d is in use", lowestPort, highestPrivileged)
}

func connectFrom(ctx context.Context, from, to netip.AddrPort) (*net.TCPConn, error) {
	dialer := net.Dialer{Timeout: handshakeTimeout}
	if from.Port() != 0 {
		// One privileged port can then serve a connection to each of many peers.
		dialer.Control = func(_, _ string, raw syscall.RawConn) (err error) {
			closed := raw.Control(func(fd uintptr) {
				err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
			})
			return cmp.Or(closed, err)
		}
	}
	return dialer.DialTCP(ctx, "tcp", from, to)
}

func localAddr(sock *net.TCPConn) netip.AddrPort { return unmapped(sock.LocalAddr()) }

func unmapped(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	ap := tcp.AddrPort()
	return netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port())
}
