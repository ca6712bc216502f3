package reconcile

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const mutedPause = time.Millisecond

// muted are the switches whose route to us has lost a link. A trap that they send
// is lost, and repeated only much later if at all, so each is asked once its route is mended.
type muted struct {
	f        *fabric.Fabric
	unicast  *program.Unicast
	explorer *discover.Explorer

	switches []fabric.NodeIndex
	pause    pause
}

func (mu *muted) isHeard(sw fabric.NodeIndex) bool {
	return mu.unicast.Held().Delivers(sw, mu.f.Port(mu.f.Origin).LID)
}

// linksLost comes before the routes change.
func (mu *muted) linksLost() {
	for sw := range mu.f.Switches() {
		if !mu.isHeard(sw) {
			mu.switches = append(mu.switches, sw)
		}
	}
	slices.Sort(mu.switches)
	mu.switches = slices.Compact(mu.switches)
}

// advance asks all that are left once the repair is over.
func (mu *muted) advance(over func() bool) {
	if len(mu.switches) == 0 || !mu.pause.over() {
		return
	}
	mu.pause.start(mutedPause)
	all := over()
	mu.switches = slices.DeleteFunc(mu.switches, func(sw fabric.NodeIndex) bool {
		asks := all || mu.isHeard(sw)
		if asks {
			mu.explorer.Check(sw, smp.Look)
		}
		return asks
	})
}
