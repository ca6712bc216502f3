package route

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

func filled[T any](n int, value T) []T { return slices.Repeat([]T{value}, n) }

// sequence returns 0 to n-1.
func sequence(n int) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// inParallel runs jobs 0 to n-1 on all cores. Each core calls newWorker once,
// for a function with scratch space of its own.
func inParallel(n int, newWorker func() func(job int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	work := func() {
		do := newWorker()
		for job := int(next.Add(1)) - 1; job < n; job = int(next.Add(1)) - 1 {
			do(job)
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		wg.Go(work)
	}
	work()
	wg.Wait()
}

func eachInParallel[T any](items []T, do func(i int, item *T)) {
	inParallel(len(items), func() func(int) { return func(i int) { do(i, &items[i]) } })
}
