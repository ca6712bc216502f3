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
	// FirstFactor times the budget is what a first reading usually gets.
	FirstFactor = 5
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

	mu     sync.Mutex
	rate   float64 // in force; at 0, MADs are only counted
	steady bool    // the first reading is over
	level  float64
	filled time.Time
	sent   uint64
}

func newBudget(perSecond, atFirst int) *budget {
	return &budget{perSecond: float64(perSecond), rate: float64(atFirst), filled: time.Now()}
}

// settle ends the first reading.
func (b *budget) settle() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.steady, b.rate, b.level, b.filled = true, b.perSecond, 0, time.Now()
}

func (b *budget) isSteady() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.steady
}

func (b *budget) spend(mads int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sent += uint64(mads)
	b.draw(mads)
}

// charge is for the further MADs of a long answer, which load the fabric though we have not sent them.
func (b *budget) charge(mads int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.draw(mads)
}

func (b *budget) draw(mads int) {
	b.fill()
	b.level -= float64(mads)
}

func (b *budget) fill() {
	now := time.Now()
	b.level, b.filled = min(b.level+steadyShare*b.rate*now.Sub(b.filled).Seconds(), savedShare*b.rate), now
}

// left is how many MADs may go now, and whether there is a limit.
func (b *budget) left() (mads float64, limited bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fill()
	return b.level, b.rate > 0
}

// isSpent reports whether all that can wait has to.
func (b *budget) isSpent() bool {
	left, limited := b.left()
	return limited && left <= 0
}

func (b *budget) isLimited() bool {
	_, limited := b.left()
	return limited
}

func (b *budget) total() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sent
}
