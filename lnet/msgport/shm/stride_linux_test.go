package shm

import (
	"bytes"
	"testing"
	"time"
)

func TestTheStrideFollowsTheQuickerWay(t *testing.T) {
	var s stride
	for _, cores := range []struct {
		name           string
		chunked, whole time.Duration // in µs
		want           int
	}{
		{"apart", 150, 46, wholeSize},
		{"under one cache", 40, 46, chunkSize},
		{"apart again", 150, 46, wholeSize},
		{"too near to give up the overlap", 70, 46, chunkSize},
	} {
		const copies = 50 * retryEvery
		wrong := 0
		for i := range copies {
			step, took := s.next(wholeSize), cores.chunked
			if step == wholeSize {
				took = cores.whole
			}
			if step != cores.want {
				wrong++
			}
			if i%101 == 0 {
				took = 4000 // preempted
			}
			s.record(wholeSize, step, took*time.Microsecond)
		}
		if wrong > copies/20 {
			t.Errorf("cores %s: %d of %d copies went the slower way", cores.name, wrong, copies)
		}
	}
}

func TestShortRegionsGoInChunksUntimed(t *testing.T) {
	s := stride{chunked: time.Hour, whole: 1}
	before := s
	step := s.next(wholeSize - 1)
	s.record(wholeSize-1, step, time.Second)
	if step != chunkSize || s != before {
		t.Errorf("a step of %d, and %+v became %+v", step, before, s)
	}
}

func TestStagingTriesBothStrides(t *testing.T) {
	a, want := must(newArena()), content()
	defer a.close()
	const nobody process = 0
	for turn := range 2 {
		want = append(want, 1) // a tail, and other bytes than the last turn left
		want[0]++
		region, got := must(a.register(want, true)), make([]byte, len(want))
		a.fill()
		if err := readRegion(a.memory, nobody, region, 0, got); err != nil || !bytes.Equal(got, want) {
			t.Errorf("turn %d: wrong bytes, or %v", turn, err)
		}
		a.Deregister(region)
	}
	if a.stride.chunked == 0 || a.stride.whole == 0 {
		t.Errorf("a way was not timed: %+v", a.stride)
	}
}
