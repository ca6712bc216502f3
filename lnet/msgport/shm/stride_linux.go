package shm

import "time"

const (
	// wholeSize is the least that Go's copy writes past the cache on amd64.
	wholeSize = 1 << 20
	// retryEvery is how many copies pass between trials of the slower way.
	retryEvery = 64
)

// stride chooses how much of a region is staged at a time. Chunks let the reader
// start early, but if it shares no cache with us, each line must first be taken
// back from it. One whole copy avoids that. Threads move, and a guest cannot see
// where, so both ways are timed as they run.
type stride struct {
	chunked, whole time.Duration // for wholeSize bytes; zero until tried
	copies         uint
}

// next returns how many bytes to copy at a time.
func (s *stride) next(length int) int {
	if length < wholeSize {
		return chunkSize
	}
	s.copies++
	// A whole copy counts twice, because the reader's own copy cannot overlap it.
	wholeWins, retry := 2*s.whole < s.chunked, s.copies%retryEvery == 0
	if wholeWins != retry {
		return wholeSize
	}
	return chunkSize
}

// record notes how long a copy took. A cost rises only slowly, since a page fault
// or the scheduler can hold up any one copy.
func (s *stride) record(length, step int, took time.Duration) {
	if length < wholeSize {
		return
	}
	cost := &s.chunked
	if step == wholeSize {
		cost = &s.whole
	}
	took = took * wholeSize / time.Duration(length)
	if *cost > 0 {
		took = min(took, *cost+*cost/8)
	}
	*cost = took
}
