package lnd

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// Life runs the goroutines of a driver that has connections, from Start to Close.
type Life struct {
	// Ctx ends with the cause lnet.ErrClosed.
	Ctx context.Context
	// Receiver is set by Start.
	Receiver lnet.Receiver

	duties  Duties
	stop    context.CancelCauseFunc
	tasks   sync.WaitGroup
	closing sync.Once
}

// Duties are what a driver does unasked.
type Duties struct {
	// Accept takes calls until the listener is closed. It is nil if there is none.
	Accept func()
	// Inspect looks for stuck connections and silent ones, a few times within
	// Patience. That costs less than a timer for each message.
	Inspect  func(now time.Time)
	Patience time.Duration
}

// NewLife starts nothing.
func NewLife(duties Duties) *Life {
	l := &Life{duties: duties}
	l.Ctx, l.stop = context.WithCancelCause(context.Background())
	return l
}

// Start begins the duties.
func (l *Life) Start(r lnet.Receiver) error {
	l.Receiver = r
	l.Go(l.watch)
	if l.duties.Accept != nil {
		l.Go(l.duties.Accept)
	}
	return nil
}

func (l *Life) watch() {
	for tick := time.Tick(l.duties.Patience/4 + 1); ; {
		select {
		case <-l.Ctx.Done():
			return
		case now := <-tick:
			l.duties.Inspect(now)
		}
	}
}

// Go runs a task that Close will wait for.
func (l *Life) Go(task func()) { l.tasks.Go(task) }

// Ended reports whether Close has begun.
func (l *Life) Ended() bool { return l.Ctx.Err() != nil }

// Close ends Ctx under mu, so that one who holds mu and finds the driver open may
// call Go. Then hangUp must make every task return, and release follows the last.
// A second call waits for the first.
func (l *Life) Close(mu sync.Locker, hangUp, release func()) {
	l.closing.Do(func() {
		mu.Lock()
		l.stop(lnet.ErrClosed)
		mu.Unlock()
		hangUp()
		l.tasks.Wait()
		release()
	})
}
