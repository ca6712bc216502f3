//go:build linux && (amd64 || arm64)

package standin

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// A filter sees a call's numbers but not what they refer to. Devices therefore
// get descriptors from a range that programs seldom reach, so that reading and
// writing any other file runs at full speed. The range ends where select(2) and
// the usual limit on open files do.
const (
	firstDescriptor = 960
	descriptorLimit = 1024
)

// Offsets in struct seccomp_data. Those of arguments are of their lower halves.
const (
	numberOffset = 0
	archOffset   = 4
	arg0Offset   = 16
	arg1Offset   = 24
)

// foreignNumbers begins the system calls of x32, which shares amd64's architecture code.
const foreignNumbers = 0x40000000

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func decide(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// when runs then if the loaded value passes a test such as BPF_JEQ, and skips it otherwise.
func when(test uint16, value uint32, then ...unix.SockFilter) []unix.SockFilter {
	return append([]unix.SockFilter{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(then))}}, then...)
}

func filterProgram() []unix.SockFilter {
	allow, notify := decide(unix.SECCOMP_RET_ALLOW), decide(unix.SECCOMP_RET_USER_NOTIF)
	// A 32-bit program would get past the filter, to the host's real adapters.
	refuse := decide(unix.SECCOMP_RET_KILL_PROCESS)

	ifDevice := append([]unix.SockFilter{load(arg0Offset)}, when(unix.BPF_JGE, descriptorLimit, allow)...)
	ifDevice = append(append(ifDevice, when(unix.BPF_JGE, firstDescriptor, notify)...), allow)
	ioctl := []unix.SockFilter{load(arg1Offset)}
	for _, command := range []uint32{abi.RegisterAgent, abi.RegisterAgent2} {
		ioctl = append(ioctl, when(unix.BPF_JEQ, command, notify)...)
	}

	native := append([]unix.SockFilter{load(numberOffset)}, when(unix.BPF_JGE, foreignNumbers, refuse)...)
	native = append(native, when(unix.BPF_JEQ, unix.SYS_IOCTL, append(ioctl, ifDevice...)...)...)
	for _, number := range []uint32{unix.SYS_READ, unix.SYS_WRITE, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_FCNTL, unix.SYS_CLOSE} {
		native = append(native, when(unix.BPF_JEQ, number, ifDevice...)...)
	}
	for _, call := range pathCalls {
		native = append(native, when(unix.BPF_JEQ, uint32(call.number), notify)...)
	}
	program := append([]unix.SockFilter{load(archOffset)}, when(unix.BPF_JEQ, auditArch, append(native, allow)...)...)
	return append(program, refuse)
}

// installFilter filters the calling thread and whatever it starts, and returns the listener.
func installFilter() (int, error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("giving up new privileges: %w", err)
	}
	program := filterProgram()
	// Without WAIT_KILLABLE_RECV, a signal would restart a call that we had already carried out.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	switch errno {
	case 0:
		// Hands the processor straight from the caller to us and back. Linux before 6.6 refuses, and is slower.
		unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
		return int(fd), nil
	case unix.EBUSY:
		return 0, errors.New("this process already has a seccomp listener: start 'heddle sim exec' outside of another one")
	}
	return 0, fmt.Errorf("seccomp user notification, as in Linux 5.19 and later, is not available: %w", errno)
}
