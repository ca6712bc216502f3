package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Most of a manager's heap is tables that live long, so Go's default of letting
// it double between collections would waste half of a large manager's memory.
// Small heaps get more room than that, since collecting is what would cost there.
const (
	garbagePercent  = 20
	smallHeap       = 16 << 20
	mostRoomIfSmall = 4 << 20
	// repairRoom keeps a collection from taking the cores in the middle of a repair.
	repairRoom = 24 << 20
)

var repairing atomic.Bool

// makeRoom is told when a repair begins and ends.
func makeRoom(begins bool) {
	repairing.Store(begins)
	setRoom()
}

// tuneCollector sets, after each collection, when the next is due.
func tuneCollector() {
	setRoom()
	runtime.AddCleanup(new([32]byte), func(struct{}) { tuneCollector() }, struct{}{})
}

func setRoom() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	if live := int(sample[0].Value.Uint64()); live > 0 {
		room := min(smallHeap-live, mostRoomIfSmall, 2*live)
		percent := max(garbagePercent, 100*room/live)
		if repairing.Load() {
			percent += 100 * repairRoom / live
		}
		debug.SetGCPercent(percent)
	}
}
