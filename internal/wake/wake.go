// Package wake tells a goroutine that there is something to look at.
package wake

// Signal is received from once for any number of calls of Raise since the last time.
type Signal chan struct{}

// New returns a signal that is not raised.
func New() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
