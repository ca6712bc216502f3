package socklnd

import (
	"encoding/binary"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// bell makes a Driver an lnet.Bell. It is an eventfd that is never read: the
// poller is edge-triggered, so each write wakes the waiter, and the count has
// room for every round trip that there will be.
type bell struct {
	file *os.File
	raw  syscall.RawConn
}

func (b *bell) open() error {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("eventfd", err)
	}
	b.file = os.NewFile(uintptr(fd), "bell")
	b.raw, err = b.file.SyscallConn()
	return err
}

func (b *bell) close() { b.file.Close() }

// Await implements lnet.Bell.
func (b *bell) Await(ready <-chan struct{}) {
	_ = b.raw.Read(func(uintptr) bool { // fails only once closed
		select {
		case <-ready:
			return true
		default:
			return false
		}
	})
}

// Ring implements lnet.Bell.
func (b *bell) Ring() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = b.file.Write(one[:]) // fails only once closed, which wakes the waiter too
}
