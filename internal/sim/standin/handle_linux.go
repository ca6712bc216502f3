//go:build linux && (amd64 || arm64)

package standin

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// A handle is what stands behind a program's descriptor of a device: a pipe
// that holds one byte while there is something to read, so that poll, select
// and epoll need no help. The program's open of the pipe carries a lock, which
// the kernel drops with its last descriptor, however that is closed.
type handle struct {
	pipe     [2]int
	identity identity
	readable bool
}

type identity struct{ device, inode uint64 }

func identify(name string) (identity, error) {
	var stat unix.Stat_t
	err := unix.Stat(name, &stat)
	return identity{stat.Dev, stat.Ino}, err
}

func ownDescriptor(fd int) string { return "/proc/thread-self/fd/" + strconv.Itoa(fd) }

// newHandle also returns the descriptor for the program, which the caller closes.
func newHandle(openFlags int) (h handle, theirs int, err error) {
	if err := unix.Pipe2(h.pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return h, 0, err
	}
	name := ownDescriptor(h.pipe[0])
	h.identity, err = identify(name)
	if err == nil {
		theirs, err = unix.Open(name, unix.O_RDWR|unix.O_CLOEXEC|openFlags&unix.O_NONBLOCK, 0)
	}
	if err == nil {
		err = unix.Flock(theirs, unix.LOCK_EX)
		if err != nil {
			unix.Close(theirs)
		}
	}
	if err != nil {
		h.close()
	}
	return h, theirs, err
}

func (h *handle) setReadable(readable bool) {
	var token [1]byte
	switch {
	case readable && !h.readable:
		unix.Write(h.pipe[1], token[:])
	case h.readable && !readable:
		unix.Read(h.pipe[0], token[:])
	}
	h.readable = readable
}

func (h *handle) abandoned() bool { return unix.Flock(h.pipe[0], unix.LOCK_EX|unix.LOCK_NB) == nil }

func (h *handle) close() {
	unix.Close(h.pipe[0])
	unix.Close(h.pipe[1])
}
