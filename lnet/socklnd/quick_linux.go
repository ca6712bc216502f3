package socklnd

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// quickRead and quickWrite are for a few kilobytes on a descriptor that never blocks.
// They bypass Go's scheduler, which at the first system call after each idle moment
// wakes its monitor thread, at a cost of more than the call itself.
func quickRead(fd int, b []byte) (int, error)  { return quick(unix.SYS_READ, fd, b) }
func quickWrite(fd int, b []byte) (int, error) { return quick(unix.SYS_WRITE, fd, b) }

func quick(call uintptr, fd int, b []byte) (int, error) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func readable(fd uintptr) bool {
	watched, none := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}, unix.Timespec{}
	n, _, _ := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&watched)), 1, uintptr(unsafe.Pointer(&none)), 0, 0, 0)
	return n != 0
}
