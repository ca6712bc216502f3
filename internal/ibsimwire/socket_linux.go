package ibsimwire

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// BatchSize is the most datagrams that one system call moves.
const BatchSize = 128

// A Socket is a Unix datagram socket in the abstract namespace. It stays out of
// Go's poller, which would make the peer pay for a wake-up with each datagram
// that it reads or writes. One goroutine may read while another writes.
type Socket struct {
	fd      int
	inUse   sync.RWMutex // held for reading around each use of fd
	closed  atomic.Bool
	in, out vector
}

type vector struct {
	headers [BatchSize]struct {
		unix.Msghdr
		length uint32
	}
	buffers [BatchSize]unix.Iovec
}

func (v *vector) point(at []Datagram) (headers unsafe.Pointer, n uintptr) {
	at = at[:min(len(at), BatchSize)]
	for i := range at {
		v.buffers[i] = unix.Iovec{Base: &at[i][0], Len: DatagramSize}
		v.headers[i].Iov, v.headers[i].Iovlen = &v.buffers[i], 1
	}
	return unsafe.Pointer(&v.headers), uintptr(len(at))
}

// ibsim's names end in a NUL that counts in their length.
func address(name string) *unix.SockaddrUnix { return &unix.SockaddrUnix{Name: "@" + name + "\x00"} }

// Bind opens a socket under a name such as "sim:ctl".
func Bind(name string) (*Socket, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if err := unix.Bind(fd, address(name)); err != nil {
		return nil, errors.Join(os.NewSyscallError("bind", err), unix.Close(fd))
	}
	return &Socket{fd: fd}, nil
}

// use runs a system call until no signal interrupts it.
func (s *Socket) use(call func() error) error {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	for !s.closed.Load() {
		if err := call(); err != unix.EINTR && !s.closed.Load() {
			return err
		}
	}
	return net.ErrClosed
}

// Connect fixes the peer.
func (s *Socket) Connect(name string) error {
	return s.use(func() error { return unix.Connect(s.fd, address(name)) })
}

// SetTimeout makes a read or write that waits longer than d fail with EAGAIN. 0 is no limit.
func (s *Socket) SetTimeout(d time.Duration) error {
	limit := unix.NsecToTimeval(d.Nanoseconds())
	return s.use(func() error {
		return errors.Join(unix.SetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &limit),
			unix.SetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &limit))
	})
}

// WriteTo sends one message to a named socket, or to the peer if name is empty.
func (s *Socket) WriteTo(b []byte, name string) error {
	return s.use(func() error {
		if name == "" {
			return unix.Send(s.fd, b, unix.MSG_NOSIGNAL)
		}
		return unix.Sendto(s.fd, b, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT, address(name))
	})
}

// IsOurs reports whether a process is our user's, or root's.
func IsOurs(peer *unix.Ucred) bool { return peer.Uid == 0 || int(peer.Uid) == os.Geteuid() }

// Identify has the kernel say who sent each message from now on; see ReadVetted.
func (s *Socket) Identify() error {
	return s.use(func() error { return unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1) })
}

// ReadFrom waits for one message.
func (s *Socket) ReadFrom(b []byte) (n int, name string, err error) {
	n, name, _, err = s.ReadVetted(b)
	return n, name, err
}

// ReadVetted is ReadFrom, and also reports whether the sender is known to be ours.
func (s *Socket) ReadVetted(b []byte) (n int, name string, ours bool, err error) {
	err = s.use(func() error {
		control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
		size, controlSize, _, from, err := unix.Recvmsg(s.fd, b, control, unix.MSG_CMSG_CLOEXEC)
		n = size
		if messages, _ := unix.ParseSocketControlMessage(control[:max(controlSize, 0)]); len(messages) > 0 {
			peer, err := unix.ParseUnixCredentials(&messages[0])
			ours = err == nil && IsOurs(peer)
		}
		if from, ok := from.(*unix.SockaddrUnix); ok && from.Name != "" {
			name = from.Name[1:]
		}
		return err
	})
	return n, name, ours, err
}

// Read waits for at least one datagram. It drops those that are too short.
func (s *Socket) Read(into []Datagram) (n int, err error) {
	for n == 0 && err == nil {
		err = s.use(func() error {
			headers, count := s.in.point(into)
			got, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, uintptr(s.fd), uintptr(headers), count, unix.MSG_WAITFORONE, 0, 0)
			if errno != 0 {
				return errno
			}
			for i := range int(got) {
				if s.in.headers[i].length == DatagramSize {
					if n != i {
						into[n] = into[i]
					}
					n++
				}
			}
			return nil
		})
	}
	return n, err
}

// Write sends datagrams to the peer and says how many went. Unless told to
// wait, it stops without an error when the peer's queue is full.
func (s *Socket) Write(from []Datagram, wait bool) (n int, err error) {
	flags := uintptr(unix.MSG_NOSIGNAL)
	if !wait {
		flags |= unix.MSG_DONTWAIT
	}
	for n < len(from) && err == nil {
		err = s.use(func() error {
			headers, count := s.out.point(from[n:])
			sent, _, errno := unix.Syscall6(unix.SYS_SENDMMSG, uintptr(s.fd), uintptr(headers), count, flags, 0, 0)
			if errno != 0 {
				return errno
			}
			n += int(sent)
			return nil
		})
	}
	if err == unix.EAGAIN && !wait {
		err = nil
	}
	return n, err
}

// Close ends the calls under way. They and later ones return net.ErrClosed.
func (s *Socket) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	_ = unix.Shutdown(s.fd, unix.SHUT_RDWR) // only to wake a reader or writer
	s.inUse.Lock()
	defer s.inUse.Unlock()
	return unix.Close(s.fd)
}
