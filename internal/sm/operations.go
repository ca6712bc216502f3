package sm

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// operations is the manager's state that comes from operators and from links' conduct.
type operations struct {
	editing sync.Mutex // held from checking a change until it is on disk
	inForce atomic.Pointer[changeSet]
	losses  atomic.Pointer[flap.Losses]

	// The loop owns the rest.
	avoided   map[fabric.PortRef]bool
	avoidedIn *fabric.Fabric // of the term that avoided belongs to
	flaps     flap.Tracker
	reviewAt  time.Time
}

// Serving returns the subnet while this manager is its master and has it up, and otherwise nil.
func (m *Manager) Serving() *subnet.Snapshot {
	if snapshot := m.Snapshot(); snapshot != nil && snapshot.Routing != nil && m.Status().Up {
		return snapshot
	}
	return nil
}
