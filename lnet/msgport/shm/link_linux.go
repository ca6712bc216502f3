package shm

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/msgport"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	greetingMagic   = 0x68646c73
	greetingVersion = 2
	greetingTimeout = 5 * time.Second
)

// greeting opens a link. The sender's ring and arena come along with it.
type greeting struct{ from lnet.NID }

func (g *greeting) layout(c *wire.Codec) {
	version := uint32(greetingVersion)
	c.Magic(greetingMagic)
	wire.U32(c, "version", &version)
	if version != greetingVersion {
		c.Failf("unknown version %d", version)
	}
	g.from.Layout(c, "sender NID", lnet.Large)
}

// link is one direction between two ports.
type link struct {
	sock *net.UnixConn
	// These are known at the receiving end.
	from   lnet.NID
	sender process

	mu    sync.RWMutex // keeps the memory mapped; a sender holds it alone
	ring  []byte       // nil once closed
	arena []byte       // the sender's, at the receiving end
}

// dial opens a link and hands the peer our memory.
func (p *Port) dial(to lnet.NID) (*link, error) {
	sock, err := net.DialUnix("unix", nil, p.address(to))
	if errors.Is(err, syscall.EAGAIN) { // its queue of callers is full
		return nil, msgport.ErrDropped
	} else if err != nil {
		return nil, fmt.Errorf("no process of this user has the port %v: %w", to, err)
	}
	l := &link{sock: sock}
	_, err = sameUser(sock)
	if err == nil {
		err = l.greet(p.nid, p.arena.fd)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *link) greet(from lnet.NID, arena int) error {
	ring, fd, err := newSegment(ringSize)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	l.ring = ring
	offerProbe(ring)
	out := wire.Encoder(nil)
	(&greeting{from}).layout(&out)
	_, _, err = l.sock.WriteMsgUnix(out.Bytes(), unix.UnixRights(fd, arena), nil)
	return err
}

// hear reads the greeting, and maps the memory that came with it.
func (l *link) hear() (err error) {
	l.sender, err = sameUser(l.sock)
	if err := errors.Join(err, l.sock.SetReadDeadline(time.Now().Add(greetingTimeout))); err != nil {
		return err
	}
	text, control := make([]byte, 64), make([]byte, unix.CmsgSpace(2*4))
	n, controlLen, _, _, err := l.sock.ReadMsgUnix(text, control)
	if err != nil {
		return err
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:controlLen]); len(messages) > 0 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	for _, fd := range fds {
		defer unix.Close(fd)
	}
	var g greeting
	in := wire.Decoder(text[:n])
	g.layout(&in)
	if in.Err() != nil || len(fds) != 2 {
		return errors.New("bad greeting")
	}
	l.ring, err = mapSegment(fds[0], ringSize, unix.PROT_READ|unix.PROT_WRITE)
	if err == nil {
		l.sender.probe(l.ring)
		l.arena, err = mapSegment(fds[1], arenaSize, unix.PROT_READ)
	}
	l.from = g.from
	return errors.Join(err, l.sock.SetReadDeadline(time.Time{}))
}

// sameUser stands in for the permissions that an abstract socket lacks, and
// returns the process at the other end.
func sameUser(sock *net.UnixConn) (process, error) {
	raw, err := sock.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	closed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(closed, err); err != nil {
		return 0, err
	} else if int(peer.Uid) != os.Geteuid() {
		return 0, fmt.Errorf("the port belongs to user %d", peer.Uid)
	}
	return process(peer.Pid), nil
}

// reachable reports whether the link's receiver can read this process.
func (l *link) reachable() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.ring != nil && view[ring](l.ring).reachable.Load()
}

func (l *link) send(msg []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ring == nil || !view[ring](l.ring).put(msg) {
		return msgport.ErrDropped
	}
	if view[ring](l.ring).asleep.CompareAndSwap(true, false) {
		// The socket holds about one byte for each sleep, so this does not wait.
		// If the peer has died, the link's watcher is about to find out.
		_, _ = l.sock.Write([]byte{0})
	}
	return nil
}

func (l *link) get(region msgport.Region, offset int, dst []byte) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.arena == nil {
		return errPeerGone
	}
	return readRegion(l.arena, l.sender, region, offset, dst)
}

func (l *link) close() {
	l.sock.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	// Unmapping fails only for a segment that was never mapped.
	_, _ = unix.Munmap(l.ring), unix.Munmap(l.arena)
	l.ring, l.arena = nil, nil
}
