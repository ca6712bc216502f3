package sa

import (
	"maps"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

const (
	// The kernel keeps a table until it is acknowledged, and does not say when that is.
	// So a requester may have tableRate bytes of them a second, and those of tableBurst at once.
	tableRate  = query.MaxTable
	tableBurst = 2 * time.Second
	// fullRates is how many requesters get the whole rate. More of them share that much,
	// or the kernel's memory would fill in proportion to their number.
	fullRates = 4
	// tableShare holds a requester's tables to that part of one core, however little they find: a quarter.
	tableShare = 4
)

// An allowance paces each requester's tables.
type allowance struct {
	mu sync.Mutex
	// repaid is when a requester's whole burst is there again.
	repaid map[iba.LID]time.Time
}

// spend charges for a table's size or for the time that it took, and returns how long the requester must wait for its next.
func (a *allowance) spend(requester iba.LID, bytes int, took time.Duration, now time.Time) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.repaid == nil {
		a.repaid = map[iba.LID]time.Time{}
	}
	owed := max(a.repaid[requester].Sub(now), 0)
	maps.DeleteFunc(a.repaid, func(lid iba.LID, repaid time.Time) bool { return lid == requester || !repaid.After(now) })
	sharing := time.Duration(max(len(a.repaid)+1, fullRates))
	owed += max(time.Duration(bytes)*time.Second/tableRate*sharing/fullRates, took*tableShare)
	a.repaid[requester] = now.Add(owed)
	return owed - tableBurst
}
