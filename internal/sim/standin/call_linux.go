//go:build linux && (amd64 || arm64)

package standin

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// A call is a system call that waits for our answer.
type call struct {
	notification
	listener int
}

// An outcome is how a call ends.
type outcome struct {
	ending ending
	value  int
	errno  syscall.Errno
}

type ending uint8

const (
	returned ending = iota
	passed          // not ours: the kernel carries it out
	parked          // it blocks, and is tried again later
	answered        // with a descriptor, by install
)

func fail(errno syscall.Errno) outcome { return outcome{errno: errno} }

func ioctl[T any](fd int, command uintptr, argument *T) syscall.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), command, uintptr(unsafe.Pointer(argument)))
	return errno
}

// receive fails if the caller was interrupted since the listener became readable.
func (c *call) receive() bool {
	c.notification = notification{}
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification) == 0
}

// finish ignores a caller that was killed meanwhile.
func (c *call) finish(o outcome) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id, value: int64(o.value), errno: -int32(o.errno)}
	if o.ending == passed {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &response)
}

// waiting reports whether the caller still exists, and so whether its thread ID is still its own.
func (c *call) waiting() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id) == 0
}

// install ends an open by giving the caller fd, under the number wanted or, for 0, its lowest free one.
func (c *call) install(fd, wanted, openFlags int) outcome {
	add := struct {
		id                                uint64
		flags, source, target, newFDFlags uint32
	}{c.id, unix.SECCOMP_ADDFD_FLAG_SEND, uint32(fd), uint32(wanted), uint32(openFlags & unix.O_CLOEXEC)}
	if wanted != 0 {
		add.flags |= unix.SECCOMP_ADDFD_FLAG_SETFD
	}
	// With this flag the call counts as answered even if a signal interrupts us, so none may.
	var all, old unix.Sigset_t
	all.Val[0] = ^uint64(0)
	unix.PthreadSigmask(unix.SIG_BLOCK, &all, &old)
	errno := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &add)
	unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
	if errno != 0 {
		return fail(unix.EMFILE)
	}
	return outcome{ending: answered}
}

func (c *call) proc(name string) string { return "/proc/" + strconv.Itoa(int(c.thread)) + "/" + name }

func (c *call) descriptor(fd int) string { return c.proc("fd/" + strconv.Itoa(fd)) }

// restartCall is the kernel's ERESTARTSYS. It must reach only a thread that has a signal to handle.
const restartCall syscall.Errno = 512

// interruption is the error with which a parked call makes way for a signal, or 0.
func (c *call) interruption() syscall.Errno {
	status, _ := os.ReadFile(c.proc("status"))
	field := func(name string) (value uint64) {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":")
		fmt.Sscanf(rest, "%x", &value)
		return value
	}
	blocked := field("SigBlk")
	own, shared := field("SigPnd")&^blocked != 0, field("ShdPnd")&^blocked != 0
	switch {
	case own, shared && field("Threads") == 1:
		return restartCall
	case shared:
		return unix.EINTR
	}
	return 0
}

// A span is a piece of the caller's memory. It has the layout of struct iovec.
type span = unix.RemoteIovec

func at(address uint64, size int) []span { return []span{{Base: uintptr(address), Len: size}} }

type transfer func(pid int, local []unix.Iovec, remote []span, flags uint) (int, error)

func (c *call) move(how transfer, local []byte, remote []span) int {
	if len(local) == 0 {
		return 0
	}
	n, _ := how(int(c.thread), []unix.Iovec{{Base: &local[0], Len: uint64(len(local))}}, remote, 0)
	return max(n, 0)
}

func (c *call) copyIn(into []byte, from []span) bool {
	return c.move(unix.ProcessVMReadv, into, from) == len(into)
}

func (c *call) copyOut(from []byte, into []span) bool {
	return c.move(unix.ProcessVMWritev, from, into) == len(from)
}

func bytesOf[T any](values ...T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

func fetch[T any](c *call, address uint64, into []T) bool {
	raw := bytesOf(into...)
	return c.copyIn(raw, at(address, len(raw)))
}

func store[T any](c *call, address uint64, value T) outcome {
	if raw := bytesOf(value); !c.copyOut(raw, at(address, len(raw))) {
		return fail(unix.EFAULT)
	}
	return outcome{}
}

// path reads a C string. It is empty if that cannot be done.
func (c *call) path(address uint64) string {
	var buffer [unix.PathMax]byte
	text, _, whole := bytes.Cut(buffer[:c.move(unix.ProcessVMReadv, buffer[:], at(address, len(buffer)))], []byte{0})
	if !whole {
		return ""
	}
	return string(text)
}
