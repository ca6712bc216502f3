package watch

import (
	"sync"
	"time"
)

// The MADs a second that an observer may be given.
const (
	DefaultBudget = 2000
	LeastBudget   = 100
	MostBudget    = 100_000
)

const (
	tick = 20 * time.Millisecond
	// The rest of the budget is for bursts: a switch's counters are asked for all at once.
	steadyShare = 0.88
	savedShare  = 0.03
	// linkShare goes to the links, ahead of counters and tables.
	linkShare = 0.72
)

// A budget is a token bucket that every MAD draws on. It may be overdrawn, by a
// burst or by following up a fault, and then all that can wait does.
type budget struct {
	perSecond float64

	mu       sync.Mutex
	enforced bool
	level    float64
	filled   time.Time
	sent     uint64
}

// enforce ends the time in which MADs are only counted.
func (b *budget) enforce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.enforced, b.level, b.filled = true, 0, time.Now()
}

func (b *budget) spend(mads int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sent += uint64(mads)
	if b.enforced {
		b.fill()
		b.level -= float64(mads)
	}
}

func (b *budget) fill() {
	now := time.Now()
	b.level, b.filled = min(b.level+steadyShare*b.perSecond*now.Sub(b.filled).Seconds(), savedShare*b.perSecond), now
}

// left is how many MADs may go now, and whether there is a limit.
func (b *budget) left() (mads float64, enforced bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.enforced {
		b.fill()
	}
	return b.level, b.enforced
}

func (b *budget) total() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sent
}
