package sim

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// VL15 queues work in microseconds, far below what Go's timers can keep, so they
// have a clock of their own. It runs with real time, and also jumps ahead: every
// delivery is stamped with the time at which it would have arrived, and whoever
// receives it has by then waited that long. A sender that awaits its replies thus
// finds the queues drained at no cost in real time, and a burst does not.
const (
	sendTime    = 1 * time.Microsecond  // between two SMPs from one port
	transitTime = 2 * time.Microsecond  // for a switch to pass a directed SMP on
	agentTime   = 20 * time.Microsecond // for a device to answer one
)

// A vl15Queue is the buffers in front of a device's management processor.
type vl15Queue struct {
	free   []time.Duration // a ring: when each buffer becomes free
	oldest int
	idle   time.Duration // when the processor has nothing left to do
}

// vl15 admits SMPs to the devices' buffers.
type vl15 struct {
	buffers int // of each device; negative for no limit
	record  *record
	meter   *meter
}

func (v *vl15) overflow(in *port) {
	v.record.stats.Overflows++
	v.meter.count(in, iba.VL15Dropped, 1)
}

// enqueue gives the processor behind a port some work on f, or reports that no buffer was free.
func (v *vl15) enqueue(in *port, f *flight, work time.Duration) bool {
	if v.buffers < 0 {
		return true
	}
	q := &in.device.vl15
	if q.free == nil {
		q.free = make([]time.Duration, v.buffers)
	}
	if q.free[q.oldest] > f.at {
		v.overflow(in)
		return false
	}
	f.at = max(f.at, q.idle) + work
	q.idle, q.free[q.oldest] = f.at, f.at
	q.oldest++
	if q.oldest == len(q.free) {
		q.oldest = 0
	}
	return true
}
