package shm

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/msgport"
)

const (
	arenaSize  = 2 << 30
	maxRegions = msgport.MaxTokens * lnet.MaxFragments
	lineSize   = 64
)

var errBadRegion = errors.New("no such registered region")

// regionTable begins an arena. A region is an index into it, and a random
// number that tells this use of the entry from all others.
type regionTable [maxRegions]struct {
	region         atomic.Uint64 // zero while free
	offset, length atomic.Uint32
	address        atomic.Uint64 // in the owner's process, or zero for memory in the arena
}

// arena is the memory that a port's peers may read.
type arena struct {
	fd int

	mu      sync.Mutex
	memory  []byte // nil once closed
	top     int    // of what has been handed out
	entries []entry
	free    []int            // entries
	staging map[int][][]byte // idle copies, by capacity
}

// entry is our own record of a registration, since peers can write the table.
type entry struct {
	region msgport.Region
	staged []byte
	lent   []byte // kept from the collector while a peer reads it where it lies
}

func newArena() (*arena, error) {
	memory, fd, err := newSegment(arenaSize)
	if err != nil {
		return nil, err
	}
	return &arena{fd: fd, memory: memory, top: int(unsafe.Sizeof(regionTable{})), staging: map[int][][]byte{}}, nil
}

func (a *arena) close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.entries {
		a.deregister(e.region)
	}
	memory := a.memory
	a.memory = nil
	return errors.Join(unix.Munmap(memory), unix.Close(a.fd))
}

// Alloc returns memory that peers read in place. It lasts until the port is
// closed, and must not be touched afterwards.
func (a *arena) Alloc(size int) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.alloc(size)
}

func (a *arena) alloc(size int) ([]byte, error) {
	if size < 0 || size > len(a.memory)-a.top {
		return nil, fmt.Errorf("no room for %d bytes of shared memory", size)
	}
	memory := a.memory[a.top : a.top+size : a.top+size]
	a.top += (size + lineSize - 1) &^ (lineSize - 1)
	return memory, nil
}

// register copies memory that is not the arena's, unless the reader can reach it.
func (a *arena) register(memory []byte, reachable bool) (msgport.Region, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.memory == nil {
		return 0, lnet.ErrClosed
	}
	if len(a.free) == 0 {
		if len(a.entries) == maxRegions {
			return 0, fmt.Errorf("over the limit of %d registered regions", maxRegions)
		}
		a.free, a.entries = append(a.free, len(a.entries)), append(a.entries, entry{})
	}
	index := a.free[len(a.free)-1]
	e := entry{region: msgport.Region((rand.Uint64()>>17+1)*maxRegions + uint64(index))}
	offset, inPlace := offsetIn(a.memory, memory)
	if !inPlace && reachable {
		e.lent = memory
	} else if !inPlace {
		var err error
		if e.staged, err = a.stage(memory); err != nil {
			return 0, err
		}
		offset, _ = offsetIn(a.memory, e.staged)
	}
	a.free, a.entries[index] = a.free[:len(a.free)-1], e
	shared := &view[regionTable](a.memory)[index]
	shared.offset.Store(uint32(offset))
	shared.length.Store(uint32(len(memory)))
	shared.address.Store(addressOf(e.lent))
	shared.region.Store(uint64(e.region))
	return e.region, nil
}

// stage copies memory to the arena. It reuses the latest copy of that size,
// which is the likeliest to be in the cache.
func (a *arena) stage(memory []byte) (staged []byte, err error) {
	size := 1 << lnd.SizeClass(max(len(memory), lineSize))
	if idle := a.staging[size]; len(idle) > 0 {
		staged, a.staging[size] = idle[len(idle)-1], idle[:len(idle)-1]
	} else if staged, err = a.alloc(size); err != nil {
		return nil, err
	}
	copy(staged, memory)
	return staged, nil
}

// Deregister implements msgport.Port.
func (a *arena) Deregister(region msgport.Region) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.deregister(region)
}

func (a *arena) deregister(region msgport.Region) {
	index := int(region % maxRegions)
	if region == 0 || index >= len(a.entries) || a.entries[index].region != region {
		return
	}
	view[regionTable](a.memory)[index].region.Swap(0) // a swap, so that no later write passes it
	if staged := a.entries[index].staged; staged != nil {
		a.staging[len(staged)] = append(a.staging[len(staged)], staged)
	}
	a.free, a.entries[index] = append(a.free, index), entry{}
}

// readRegion copies from a peer's arena or process. It checks the handle again
// afterwards, because the owner may take the memory back at any moment.
func readRegion(arena []byte, owner process, region msgport.Region, offset int, dst []byte) error {
	shared := &view[regionTable](arena)[region%maxRegions]
	if region == 0 || shared.region.Load() != uint64(region) {
		return errBadRegion
	}
	start, length, address := int(shared.offset.Load()), int(shared.length.Load()), shared.address.Load()
	if offset < 0 || offset > length-len(dst) || address == 0 && start+length > len(arena) {
		return errors.New("read past the end of a region")
	}
	if address == 0 {
		copy(dst, arena[start+offset:])
	} else if err := owner.read(address+uint64(offset), dst); err != nil {
		return err
	}
	var fence atomic.Uint32
	fence.Add(1) // keeps the copy's loads ahead of the next one
	if shared.region.Load() != uint64(region) {
		return errBadRegion
	}
	return nil
}
