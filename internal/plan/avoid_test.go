package plan

import (
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// With one spine drained, and every cable that joins two groups of leaves avoided,
// an avoided link has to be used. It must not be one of the drained spine's.
func TestNoEngineRoutesThroughADrainedSwitchNeedlessly(t *testing.T) {
	for _, engine := range []string{"auto", "minhop"} {
		for _, name := range []string{"spine0-0", "spine0-1", "core0-0"} {
			f := addressed("fattree3:4")
			drained := must(topo.Find(f, name)).Node
			for sw := range f.Switches() {
				for r, port := range f.PortsOf(sw) {
					if peer := port.Peer; f.IsTrunk(r) && (sw == drained || f.Name(sw)[:4] == "core" && f.Name(peer.Node)[:6] == "spine0") {
						f.EditPort(r).Avoid, f.EditPort(peer).Avoid = true, true
					}
				}
			}
			routes := must(NewRouter(route.Options{Engines: []string{engine}}).Route(f)).Routes
			for sw := range f.Switches() {
				for _, host := range f.Hosts() {
					if f.Port(fabric.PortRef{Node: sw, Num: routes.Exit(sw, host.LID)}).Peer.Node == drained {
						t.Fatalf("%s: %s sends LID %d through %s", engine, f.Name(sw), host.LID, name)
					}
				}
			}
		}
	}
}
