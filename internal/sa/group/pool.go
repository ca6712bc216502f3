package group

import (
	"math/bits"

	"github.com/heddle-fabric/heddle/iba"
)

// mlidCount is the number of multicast LIDs.
const mlidCount = int(iba.MaxMulticastLID-iba.MinMulticastLID) + 1

// A pool hands out the lowest free MLID in constant time, which keeps the
// switches' tables short.
type pool struct {
	users map[iba.LID]int // groups on each MLID
	taken [256]uint64
	full  [4]uint64 // the words of taken that have no bit free
}

// lowest returns the lowest free MLID among the first capacity, or 0.
func (p *pool) lowest(capacity int) iba.LID {
	for i, full := range p.full {
		if free := bits.TrailingZeros64(^full); free < 64 {
			word := 64*i + free
			if n := 64*word + bits.TrailingZeros64(^p.taken[word]); n < capacity {
				return iba.MinMulticastLID + iba.LID(n)
			}
			break
		}
	}
	return 0
}

// isFree reports whether mlid is one of the first capacity, and unused.
func (p *pool) isFree(mlid iba.LID, capacity int) bool {
	return mlid.IsMulticast() && int(mlid-iba.MinMulticastLID) < capacity && p.users[mlid] == 0
}

func (p *pool) use(mlid iba.LID) {
	n := mlid - iba.MinMulticastLID
	p.users[mlid]++
	p.taken[n/64] |= 1 << (n % 64)
	if ^p.taken[n/64] == 0 {
		p.full[n/64/64] |= 1 << (n / 64 % 64)
	}
}

func (p *pool) release(mlid iba.LID) {
	if count(p.users, mlid, -1) == 0 {
		n := mlid - iba.MinMulticastLID
		p.taken[n/64] &^= 1 << (n % 64)
		p.full[n/64/64] &^= 1 << (n / 64 % 64)
	}
}

// count adds to a tally that keeps no zeros, and returns the sum.
func count[K comparable](tally map[K]int, key K, add int) int {
	sum := tally[key] + add
	tally[key] = sum
	if sum == 0 {
		delete(tally, key)
	}
	return sum
}
