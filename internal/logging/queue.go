package logging

import (
	"sync/atomic"
	"time"
)

const (
	// queueLength is how many lines may wait for one destination. More are dropped and counted.
	queueLength = 4096
	// reserved of those places are for what scripts wait for.
	reserved = 64
	// flushPatience bounds the wait for a destination that has stopped taking lines.
	flushPatience = time.Second
)

// A queue writes to one destination on a goroutine of its own, so that nobody who logs waits for it.
type queue struct {
	writes  chan func()
	stopped chan struct{}
	dropped atomic.Uint64
}

// startQueue calls caughtUp, if it is not nil, with the number of lines that were dropped before the queue emptied.
func startQueue(caughtUp func(dropped uint64)) *queue {
	q := &queue{writes: make(chan func(), queueLength), stopped: make(chan struct{})}
	go func() {
		for told := uint64(0); ; {
			select {
			case write := <-q.writes:
				write()
			case <-q.stopped:
				return
			}
			if dropped := q.dropped.Load(); dropped > told && len(q.writes) == 0 && caughtUp != nil {
				caughtUp(dropped - told)
				told = dropped
			}
		}
	}()
	return q
}

func (q *queue) add(vital bool, write func()) {
	if vital || len(q.writes) < queueLength-reserved {
		select {
		case q.writes <- write:
			return
		default:
		}
	}
	q.dropped.Add(1)
}

func (q *queue) flush() {
	reached := make(chan struct{})
	q.add(true, func() { close(reached) })
	select {
	case <-reached:
	case <-time.After(flushPatience):
	}
}
