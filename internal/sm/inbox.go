package sm

import (
	"cmp"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sm/core"
	"github.com/heddle-fabric/heddle/internal/wake"
	"github.com/heddle-fabric/heddle/mad"
)

// mostWaiting bounds the packets of each lane that wait for a step. More are dropped, as on the wire.
const mostWaiting = 4096

// Each lane of packets is filled by one reader. Requests have their own, so that a flood of them drops no answer.
const (
	answerLane = iota
	requestLane
	copyLane
	lanes
)

// An inbox holds the events for the next step. It gives them out in an order
// that does not depend on which goroutine came first.
type inbox struct {
	ready wake.Signal // raised while the loop has something to take

	mu              sync.Mutex
	filling, taking *delivery
}

type delivery struct {
	packets    [lanes]mad.Outbox
	finished   []finished
	registered bool
	observed   []core.Event
	requests   []core.Event // each kind at most once
	calls      []core.Event // as many as there are callers
	stop       bool

	arrived [lanes]core.Arrived
	events  []core.Event
}

type finished struct {
	serial uint64
	then   func()
}

func newInbox() *inbox {
	return &inbox{ready: wake.New(), filling: new(delivery), taking: new(delivery)}
}

// add fills in something, and wakes the loop unless the caller will take a step itself.
func (in *inbox) add(wake bool, fill func(*delivery)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	fill(in.filling)
	if wake {
		in.ready.Raise()
	}
}

func (d *delivery) addPackets(lane int, batch []mad.Packet) {
	for i := range batch[:min(len(batch), mostWaiting-d.packets[lane].Len())] {
		d.packets[lane].Copy(&batch[i], iba.MADSize)
	}
}

// take returns the events, which are valid until the next call.
func (in *inbox) take() []core.Event {
	in.mu.Lock()
	select {
	case <-in.ready:
	default:
	}
	d := in.filling
	in.filling, in.taking = in.taking, d
	in.mu.Unlock()

	clear(d.events)
	d.events = d.events[:0]
	for lane := range d.packets {
		if d.packets[lane].Len() > 0 {
			d.arrived[lane].Packets = d.packets[lane].Take()
			d.events = append(d.events, &d.arrived[lane])
		}
	}
	slices.SortFunc(d.finished, func(a, b finished) int { return cmp.Compare(a.serial, b.serial) })
	for _, f := range d.finished {
		d.events = append(d.events, core.Finished(f.then))
	}
	if d.registered {
		d.events = append(d.events, core.Registered{})
	}
	d.events = append(append(append(d.events, d.observed...), d.requests...), d.calls...)
	if d.stop {
		d.events = append(d.events, core.Stop{})
	}
	d.finished, d.registered, d.observed, d.requests, d.calls, d.stop = nil, false, nil, nil, nil, false
	return d.events
}
