package shm

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newSegment makes shared memory, and returns the descriptor that passes it on.
// Pages cost nothing until they are touched.
func newSegment(size int) (memory []byte, fd int, err error) {
	fd, err = unix.MemfdCreate("heddle-lnet", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, 0, os.NewSyscallError("memfd_create", err)
	}
	err = unix.Ftruncate(fd, int64(size))
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err == nil {
		memory, err = mapSegment(fd, size, unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		unix.Close(fd)
	}
	return memory, fd, err
}

// mapSegment refuses memory that could shrink, which would fault its readers.
func mapSegment(fd, size, protection int) ([]byte, error) {
	var stat unix.Stat_t
	seals, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0)
	if err != nil || seals&unix.F_SEAL_SHRINK == 0 || unix.Fstat(fd, &stat) != nil || stat.Size != int64(size) {
		return nil, errors.New("not a sealed segment of the right size")
	}
	memory, err := unix.Mmap(fd, 0, size, protection, unix.MAP_SHARED)
	return memory, os.NewSyscallError("mmap", err)
}

// view returns the structure at the start of a segment.
func view[T any](memory []byte) *T { return (*T)(unsafe.Pointer(unsafe.SliceData(memory))) }

// offsetIn returns where part begins in memory, if it lies inside it.
func offsetIn(memory, part []byte) (int, bool) {
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	return int(offset), offset < uintptr(len(memory))
}
