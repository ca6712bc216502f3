// Package parallel spreads a computation over every core without starving the wire.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Jobs runs jobs 0 to n-1. Each worker gets a function of its own from
// newWorker, and so its own scratch space. newWorker is called on one goroutine.
func Jobs(n int, newWorker func() func(job int)) {
	var next atomic.Int64
	var others sync.WaitGroup
	work := func(do func(int)) {
		for job := int(next.Add(1)) - 1; job < n; job = int(next.Add(1)) - 1 {
			do(job)
			if job%4 == 0 {
				runtime.Gosched() // else a host's query would wait 10 ms for Go to preempt a worker
			}
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		do := newWorker()
		others.Go(func() { work(do) })
	}
	work(newWorker())
	others.Wait()
}
