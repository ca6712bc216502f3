// Package lnd is what LNet's drivers have in common: the claim on an identity,
// starting and closing, completions that wait for a lock to be released, and the
// walk over a peer's fragments.
package lnd

import (
	"errors"
	"math/bits"

	"github.com/heddle-fabric/heddle/lnet"
)

// Outcomes are completions that are owed. A driver gathers them under its lock
// and reports them outside it, since a completion may send again.
type Outcomes []outcome

type outcome struct {
	done func(error)
	err  error
}

// Add notes that done is to be called with err.
func (o *Outcomes) Add(done func(error), err error) { *o = append(*o, outcome{done, err}) }

// Report makes the calls. Defer it before the lock's release is deferred.
func (o *Outcomes) Report() {
	for _, owed := range *o {
		owed.done(owed.err)
	}
}

// Fragment is a run of a peer's memory.
type Fragment struct {
	// Where is an address, or a handle, that only the peer interprets.
	Where  uint64
	Length uint32
}

// ErrTooFewFragments says that a peer's fragments end before the data does.
var ErrTooFewFragments = errors.New("the peer's fragments end before the data")

// Walk goes over our pieces and a peer's fragments together. Each step covers the
// shorter of the two remainders, and the first failure ends the walk.
func Walk(pieces lnet.Scatter, fragments []Fragment, step func(piece []byte, where uint64, offset int) error) error {
	offset := 0
	for _, piece := range pieces {
		for len(piece) > 0 {
			if len(fragments) == 0 {
				return ErrTooFewFragments
			}
			n := min(len(piece), int(fragments[0].Length)-offset)
			if n > 0 {
				if err := step(piece[:n], fragments[0].Where, offset); err != nil {
					return err
				}
			}
			piece, offset = piece[n:], offset+n
			if offset == int(fragments[0].Length) {
				fragments, offset = fragments[1:], 0
			}
		}
	}
	return nil
}

// SizeClass returns the least n for which a buffer of 1<<n bytes holds size.
func SizeClass(size int) int { return bits.Len(uint(max(size, 1) - 1)) }
