//go:build linux && (amd64 || arm64)

package verbs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

const install = "install rdma-core's libraries (Debian and Ubuntu: librdmacm1 and ibverbs-providers; Red Hat: librdmacm and libibverbs)"

// function is the address of a C function.
type function uintptr

// lib is set once, by load.
var lib struct {
	errnoLocation                                                                 function
	createEventChannel, destroyEventChannel, getEvent, ackEvent, eventName        function
	createID, destroyID, migrateID, setOption, bind, resolveAddress, resolveRoute function
	listen, connect, accept, reject, disconnect, createQP, destroyQP              function
	allocPD, freePD, register, deregister, createCQ, destroyCQ, statusName        function
	createCompletionChannel, destroyCompletionChannel, getCQEvent, ackCQEvents    function
}

var load = sync.OnceValue(func() error {
	err := link("libibverbs.so.1", map[string]*function{
		"__errno_location": &lib.errnoLocation, // of whichever C library this one uses
		"ibv_alloc_pd":     &lib.allocPD, "ibv_dealloc_pd": &lib.freePD,
		"ibv_reg_mr": &lib.register, "ibv_dereg_mr": &lib.deregister,
		"ibv_create_cq": &lib.createCQ, "ibv_destroy_cq": &lib.destroyCQ,
		"ibv_create_comp_channel": &lib.createCompletionChannel, "ibv_destroy_comp_channel": &lib.destroyCompletionChannel,
		"ibv_get_cq_event": &lib.getCQEvent, "ibv_ack_cq_events": &lib.ackCQEvents, "ibv_wc_status_str": &lib.statusName,
	})
	if err != nil {
		return err
	}
	return link("librdmacm.so.1", map[string]*function{
		"rdma_create_event_channel": &lib.createEventChannel, "rdma_destroy_event_channel": &lib.destroyEventChannel,
		"rdma_get_cm_event": &lib.getEvent, "rdma_ack_cm_event": &lib.ackEvent, "rdma_event_str": &lib.eventName,
		"rdma_create_id": &lib.createID, "rdma_destroy_id": &lib.destroyID, "rdma_migrate_id": &lib.migrateID,
		"rdma_set_option": &lib.setOption, "rdma_bind_addr": &lib.bind,
		"rdma_resolve_addr": &lib.resolveAddress, "rdma_resolve_route": &lib.resolveRoute,
		"rdma_listen": &lib.listen, "rdma_connect": &lib.connect, "rdma_accept": &lib.accept,
		"rdma_reject": &lib.reject, "rdma_disconnect": &lib.disconnect,
		"rdma_create_qp": &lib.createQP, "rdma_destroy_qp": &lib.destroyQP,
	})
})

func link(library string, functions map[string]*function) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return fmt.Errorf("%w: %s", err, install)
	}
	for name, f := range functions {
		address, err := purego.Dlsym(handle, name)
		if err != nil {
			return fmt.Errorf("%w: %s", err, install)
		}
		*f = function(address)
	}
	return nil
}

//go:uintptrescapes
func (f function) call(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return result
}

// try calls a function that returns 0, or fails with -1 or an errno.
//
//go:uintptrescapes
func (f function) try(args ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	switch result := int32(f.call(args...)); {
	case result == 0:
		return nil
	case result > 0:
		return syscall.Errno(result)
	}
	return errno()
}

// create calls a function that returns a pointer, or fails with NULL.
//
//go:uintptrescapes
func (f function) create(args ...uintptr) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if result := f.call(args...); result != 0 {
		return result, nil
	}
	return 0, errno()
}

// errno reads the thread's own, which purego does not save on Linux.
func errno() error { return syscall.Errno(*at[int32](lib.errnoLocation.call())) }

// text calls a function that names a number.
func (f function) text(number uint32) string {
	return unix.BytePtrToString(at[byte](f.call(uintptr(number))))
}

// at views C's memory.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// pollable lets goroutines wait for a library's descriptor in Go's poller, so
// that a connection costs no thread.
type pollable struct {
	*os.File
	raw syscall.RawConn
}

func newPollable(fd int32) (p pollable, err error) {
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return p, err
	}
	err = unix.SetNonblock(own, true)
	p.File = os.NewFile(uintptr(own), "rdma")
	p.raw, _ = p.SyscallConn() // fails only for a nil file
	return p, err
}

// await calls read once there is something to read.
func (p pollable) await(read func() error) (err error) {
	interrupted := p.raw.Read(func(fd uintptr) bool {
		ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		n, failure := unix.Poll(ready, 0)
		for failure == unix.EINTR {
			n, failure = unix.Poll(ready, 0)
		}
		if n != 0 {
			err = read()
		}
		return n != 0 && !errors.Is(err, unix.EAGAIN)
	})
	return cmp.Or(interrupted, err)
}
