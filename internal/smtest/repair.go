package smtest

import (
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sim"
)

// TimeRepair causes a fault, and returns the time until the last write of its repair.
func (s *Subnet) TimeRepair(cause func()) time.Duration {
	s.t.Helper()
	// The evening of load follows after a longer pause.
	const lull = 50 * time.Millisecond
	var mu sync.Mutex
	var last time.Time
	s.OnSet(func(set sim.Set) {
		mu.Lock()
		defer mu.Unlock()
		if set.Attribute == iba.AttrLFT && (last.IsZero() || time.Since(last) < lull) {
			last = time.Now()
		}
	})
	defer s.OnSet(nil)
	began := time.Now()
	cause()
	time.Sleep(5 * time.Second)
	mu.Lock()
	defer mu.Unlock()
	if last.IsZero() {
		s.t.Fatal("no route was rewritten")
	}
	return last.Sub(began)
}
