// Package subnet is what a manager publishes for its readers. A snapshot is
// never edited, so the SA and the API answer from one without waiting for anything.
package subnet

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// A Snapshot is the subnet at one moment. It shares with the one before it
// whatever has not changed.
type Snapshot struct {
	Version  uint64 // rises with each snapshot of a manager
	Taken    time.Time
	Fabric   *fabric.Fabric
	Settings *config.Settings
	// Routing is what the switches have been given. It and Partitions are nil in a
	// snapshot of a subnet that we have only read; the SA is never handed one.
	Routing    *plan.Routing
	Partitions *partition.Plan
	// LIDs has every port that is or was on the subnet, or is nil.
	LIDs *lid.Book
	// Gaps says that the routes may not connect everything: a switch has not taken its table, or no sound routes were found.
	Gaps     bool
	Managers []Manager // ourselves first
	Findings []fabric.Finding
}

// A Manager is a subnet manager on the fabric, as it last described itself.
type Manager struct {
	Port fabric.PortRef
	Info iba.SMInfo
}
