package shm

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// process is a peer, by its PID.
type process int32

func addressOf(memory []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}

// read fills dst from the process's address space.
func (p process) read(address uint64, dst []byte) error {
	local := []unix.Iovec{{Base: unsafe.SliceData(dst)}}
	local[0].SetLen(len(dst))
	n, err := unix.ProcessVMReadv(int(p), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(dst)}}, 0)
	if err == nil && n != len(dst) {
		err = io.ErrUnexpectedEOF
	}
	return os.NewSyscallError("process_vm_readv", err)
}

func offerProbe(segment []byte) {
	r := view[ring](segment)
	r.nonce.Store(rand.Uint64())
	r.nonceAt.Store(addressOf(segment) + uint64(unsafe.Offsetof(r.nonce)))
}

// probe tells a ring's writer whether we can read its memory. Yama, a seccomp filter
// or another PID namespace may each prevent it.
func (p process) probe(segment []byte) {
	r, found := view[ring](segment), make([]byte, 8)
	r.reachable.Store(p.read(r.nonceAt.Load(), found) == nil && binary.NativeEndian.Uint64(found) == r.nonce.Load())
}
