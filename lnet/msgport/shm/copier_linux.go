package shm

import "time"

// retryEvery is how many chunks pass between trials of the slower way to copy.
const retryEvery = 64

// copier writes to memory that another process has lately read. If their cores
// share no cache, a plain store must first take each line back from the reader,
// and a streaming store is three times as quick. Elsewhere it may be the slower.
// Threads move, and a guest cannot see where, so both ways are timed as they run.
type copier struct {
	plain, streaming time.Duration // for one chunk
	chunks           uint
}

// copyChunk copies the start of src to dst, which begins on a cache line, and
// returns how many bytes that was.
func (c *copier) copyChunk(dst, src []byte) int {
	if len(src) < chunkSize {
		return copy(dst, src)
	}
	to, from := (*[chunkSize]byte)(dst), (*[chunkSize]byte)(src)
	streams, start := c.streamsNext(), time.Now()
	if streams {
		streamChunk(to, from)
	} else {
		copy(to[:], from[:])
	}
	c.record(streams, time.Since(start))
	return chunkSize
}

func (c *copier) streamsNext() bool {
	c.chunks++
	return (c.streaming < c.plain) != (c.chunks%retryEvery == 0)
}

// record lets a cost rise only slowly, since a page fault or the scheduler can
// make any one copy take far longer.
func (c *copier) record(streamed bool, took time.Duration) {
	cost := &c.plain
	if streamed {
		cost = &c.streaming
	}
	if *cost > 0 {
		took = min(took, *cost+*cost/8)
	}
	*cost = took
}
