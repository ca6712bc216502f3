package sm

import (
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// work is what the loop has been asked to do. Requests merge, so a storm of them
// is one pass, and their number is bounded by the size of the subnet.
type work struct {
	everything bool // discover the whole fabric
	audit      bool // read every table again
	lightSweep bool
	reload     bool
	reroute    bool

	trapped  map[iba.LID]trapKind
	suspects map[fabric.PortRef]suspicion
	waiters  []chan struct{} // closed when the work is done
}

// A trapKind is a set of the things that traps have said about a LID.
type trapKind uint8

const (
	linkChanged trapKind = 1 << iota
	portChanged
)

// A suspicion is a set of the things that may be wrong at a port.
type suspicion uint8

const (
	suspectSwitch   suspicion = 1 << iota // any of its links
	suspectPort                           // the port and what is cabled to it
	suspectTables                         // on port 0, the switch's forwarding table too
	suspectBabbling                       // it has sent a flood of traps
)

func (w *work) suspect(r fabric.PortRef, what suspicion) {
	if w.suspects == nil {
		w.suspects = map[fabric.PortRef]suspicion{}
	}
	w.suspects[r] |= what
}

func (w *work) trap(lid iba.LID, kind trapKind) {
	if w.trapped == nil {
		w.trapped = map[iba.LID]trapKind{}
	}
	w.trapped[lid] |= kind
}

// finish releases those who wait for the work.
func (w *work) finish() {
	for _, waiter := range w.waiters {
		close(waiter)
	}
}

// An inbox holds the loop's work. Posting never waits.
type inbox struct {
	mu     sync.Mutex
	work   work
	ready  chan struct{} // capacity 1; full while there is work
	closed chan struct{}
}

func newInbox() inbox { return inbox{ready: make(chan struct{}, 1), closed: make(chan struct{})} }

func (in *inbox) post(add func(*work)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	add(&in.work)
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

func (in *inbox) take() work {
	in.mu.Lock()
	defer in.mu.Unlock()
	select {
	case <-in.ready:
	default:
	}
	w := in.work
	in.work = work{}
	return w
}

func (in *inbox) close() { close(in.closed) }
