package shm

import (
	"bytes"
	"testing"
	"time"
)

func TestBothWaysCopyFromAnyAddress(t *testing.T) {
	a, data := must(newArena()), content()
	defer a.close()
	for name, c := range map[string]copier{"plain": {plain: 1, streaming: time.Hour}, "streaming": {plain: time.Hour, streaming: 1}} {
		for _, length := range []int{1, chunkSize - 1, chunkSize, chunkSize + 1} {
			dst, src := must(a.Alloc(chunkSize+1)), data[length%61:][:length]
			c := c
			n := c.copyChunk(dst, src)
			if n != min(length, chunkSize) || !bytes.Equal(dst[:n], src[:n]) || dst[n] != 0 {
				t.Errorf("%s: wrong bytes in or after the first %d of %d", name, n, length)
			}
		}
	}
}

func TestTheCopierFollowsTheQuickerWay(t *testing.T) {
	var c copier
	for _, cores := range []struct {
		name             string
		plain, streaming time.Duration
	}{{"apart", 9000, 3000}, {"under one cache", 2000, 3000}, {"apart again", 9000, 3000}} {
		const chunks = 50 * retryEvery
		slow := 0
		for i := range chunks {
			streams, took := c.streamsNext(), cores.plain
			if streams {
				took = cores.streaming
			}
			if took > min(cores.plain, cores.streaming) {
				slow++
			}
			if i%101 == 0 {
				took = 4 * time.Millisecond // preempted
			}
			c.record(streams, took)
		}
		if slow > chunks/20 {
			t.Errorf("cores %s: %d of %d chunks went the slower way", cores.name, slow, chunks)
		}
	}
}
