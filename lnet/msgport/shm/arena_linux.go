package shm

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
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
	chunkSize  = 64 << 10
)

var errBadRegion = errors.New("no such registered region")

// regionTable begins an arena. A region is an index into it, and a random
// number that tells this use of the entry from all others.
type regionTable [maxRegions]struct {
	region         atomic.Uint64 // zero while free
	offset, length atomic.Uint32
	// filled is how much is in the arena so far. The whole is at address, in the owner's process.
	filled  atomic.Uint32
	address atomic.Uint64
}

// arena is the memory that a port's peers may read.
type arena struct {
	fd int

	mu          sync.Mutex
	memory      []byte // nil once closed
	top         int    // of what has been handed out
	entries     []entry
	free        []int            // entries
	staging     map[int][][]byte // idle copies, by capacity
	unfilled    []msgport.Region
	hasUnfilled atomic.Bool
	stride      stride
}

// entry is our own record of a registration, since peers can write the table.
type entry struct {
	region msgport.Region
	staged []byte
	lent   []byte // what staged is a copy of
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

// register copies memory that is not the arena's. For a reader that can reach our
// process it leaves that to fill, so that the two copies overlap.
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
	if !inPlace {
		var err error
		e.staged, err = a.stage(len(memory))
		if err != nil {
			return 0, err
		}
		offset, _ = offsetIn(a.memory, e.staged)
	}
	filled := len(memory)
	if !inPlace && reachable {
		e.lent, filled, a.unfilled = memory, 0, append(a.unfilled, e.region)
		a.hasUnfilled.Store(true)
	} else {
		copy(e.staged, memory)
	}
	a.free, a.entries[index] = a.free[:len(a.free)-1], e
	shared := &view[regionTable](a.memory)[index]
	shared.offset.Store(uint32(offset))
	shared.length.Store(uint32(len(memory)))
	shared.filled.Store(uint32(filled))
	shared.address.Store(addressOf(e.lent))
	shared.region.Store(uint64(e.region))
	return e.region, nil
}

// stage finds room for a copy. It reuses the latest of that size, which is the
// likeliest to be in the cache.
func (a *arena) stage(length int) ([]byte, error) {
	size := 1 << lnd.SizeClass(max(length, lineSize))
	idle := a.staging[size]
	if len(idle) == 0 {
		return a.alloc(size)
	}
	a.staging[size] = idle[:len(idle)-1]
	return idle[len(idle)-1], nil
}

// fill makes the copies that register left, and shows the reader each step at once.
func (a *arena) fill() {
	if !a.hasUnfilled.Swap(false) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, region := range a.unfilled {
		e := a.entries[region%maxRegions]
		if e.region != region {
			continue
		}
		step, start := a.stride.next(len(e.lent)), time.Now()
		for done := 0; done < len(e.lent); {
			done += copy(e.staged[done:], e.lent[done:min(done+step, len(e.lent))])
			view[regionTable](a.memory)[region%maxRegions].filled.Store(uint32(done))
		}
		a.stride.record(len(e.lent), step, time.Since(start))
	}
	a.unfilled = a.unfilled[:0]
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
	if offset < 0 || offset > length-len(dst) || start+length > len(arena) {
		return errors.New("read past the end of a region")
	}
	patient := true
	hasMore := func() bool { return int(shared.filled.Load()) > offset }
	for len(dst) > 0 {
		n := min(len(dst), chunkSize)
		patient = patient && (hasMore() || new(lnd.Poller).Poll(hasMore))
		if hasMore() {
			n = min(len(dst), max(int(shared.filled.Load())-offset, 1))
			copy(dst[:n], arena[start+offset:])
		} else if err := owner.read(address+uint64(offset), dst[:n]); err != nil { // slower, but waits for nobody
			return err
		}
		dst, offset = dst[n:], offset+n
	}
	var fence atomic.Uint32
	fence.Add(1) // keeps the copy's loads ahead of the next one
	if shared.region.Load() != uint64(region) {
		return errBadRegion
	}
	return nil
}
