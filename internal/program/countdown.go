package program

import "github.com/heddle-fabric/heddle/internal/smp"

// A countdown calls done when as many results have come as were expected, with
// the first error among them, or with smp.ErrStale if that was one.
type countdown struct {
	pending int
	err     error
	done    func(error)
}

// count takes one result. Start with pending at 1 and end with count(nil), so
// that it also ends where nothing was asked.
func (c *countdown) count(err error) {
	if c.err == nil || err == smp.ErrStale {
		c.err = err
	}
	c.pending--
	if c.pending == 0 {
		c.done(c.err)
	}
}
