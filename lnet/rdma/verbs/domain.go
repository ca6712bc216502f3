//go:build linux && (amd64 || arm64)

package verbs

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// domain is a protection domain, and the memory that is registered in it.
type domain struct {
	pd uintptr

	mu      sync.Mutex
	regions map[rdma.Region]*registration
}

type registration struct {
	mr  uintptr
	pin runtime.Pinner
}

func (d *domain) register(memory []byte, access uintptr) (rdma.Region, error) {
	mr, err := lib.register.create(d.pd, uintptr(unsafe.Pointer(unsafe.SliceData(memory))), uintptr(len(memory)), access)
	if err != nil {
		return rdma.Region{}, explainLimit(fmt.Sprintf("register %d bytes", len(memory)), err)
	}
	r := &registration{mr: mr}
	r.pin.Pin(unsafe.SliceData(memory))
	region := rdma.Region{Addr: addressOf(memory), LocalKey: at[memoryRegion](mr).localKey, RemoteKey: at[memoryRegion](mr).remoteKey}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.regions == nil {
		d.regions = map[rdma.Region]*registration{}
	}
	d.regions[region] = r
	return region, nil
}

func (d *domain) deregister(region rdma.Region) error {
	d.mu.Lock()
	r := d.regions[region]
	delete(d.regions, region)
	d.mu.Unlock()
	if r == nil {
		return nil
	}
	if err := lib.deregister.try(r.mr); err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.regions[region] = r // for close, when no queue pair can reach it
		return fmt.Errorf("deregister memory: %w", err)
	}
	r.pin.Unpin()
	return nil
}

// close follows the end of the queue pair, and of every other use.
func (d *domain) close() {
	for _, r := range d.regions {
		lib.deregister.call(r.mr)
		r.pin.Unpin()
	}
	d.regions = nil
	if d.pd != 0 {
		lib.freePD.call(d.pd)
	}
}

func explainLimit(doing string, err error) error {
	if errors.Is(err, unix.ENOMEM) || errors.Is(err, unix.EPERM) {
		return fmt.Errorf("%s: %w; raise the limit on locked memory (ulimit -l)", doing, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}
