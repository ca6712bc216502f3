package socklnd

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
)

// bell makes a Driver an lnet.Bell. It is an eventfd that is never read: the
// poller is edge-triggered, so each write wakes the waiter, and the count has
// room for every round trip that there will be.
type bell struct {
	file *os.File
	raw  syscall.RawConn
	// asked is where the answer to the last message will come, if that was a small question.
	asked  atomic.Pointer[conn]
	poller lnd.Poller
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

func (b *bell) expect(c *conn, h *lnet.Header) {
	if !isSmallQuestion(h) {
		c = nil
	}
	b.asked.Store(c)
}

// Await implements lnet.Bell. It watches the socket for a moment first, so that the
// connection's reader finds the answer without the processor having slept.
func (b *bell) Await(ready <-chan struct{}) {
	isReady := func(uintptr) bool {
		select {
		case <-ready:
			return true
		default:
			return false
		}
	}
	if c := b.asked.Swap(nil); c != nil {
		_ = c.raw.Control(func(fd uintptr) { // fails only once closed
			b.poller.Poll(func() bool { return isReady(0) || readable(fd) })
		})
	}
	_ = b.raw.Read(isReady) // fails only once closed
}

// Ring implements lnet.Bell.
func (b *bell) Ring() {
	_ = b.raw.Control(addOne) // fails only once closed, which wakes the waiter too
}

func addOne(fd uintptr) {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = quickWrite(int(fd), one[:])
}
