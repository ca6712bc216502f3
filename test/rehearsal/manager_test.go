package rehearsal

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestManagerRepairsACut(t *testing.T) {
	eachSite(t, func(s *site) {
		t := s.t
		// Without periodic sweeps, only a trap can tell of the cut.
		s.StartManager(s.Exec(s.guid(s.first), testkit.Heddle(t), "sm", "-F", "/dev/null", "-s", "0")).WaitFor("SUBNET UP")
		if got, want := strings.Count(s.tool("iblinkinfo"), "Active/  LinkUp"), len(cables(s.Fabric)); got != want {
			t.Fatalf("%d ports are active, want %d", got, want)
		}
		found := s.discover()
		cut := s.trace(found, s.last, s.first)[1]
		s.Console("Unlink %q[%d]", s.Nodes[cut.Node].Label, cut.Num)
		testkit.Eventually(t, "table without the cut port", func() bool {
			return !strings.Contains(s.tool("ibroute -n -D 0,1"), fmt.Sprintf(" %03d \n", cut.Num))
		})
		testkit.Eventually(t, "answer from the manager", func() bool { return s.Exec(s.guid(s.last), "sminfo").Run() == nil })
		both := append(s.trace(found, s.last, s.first), s.trace(found, s.first, s.last)...)
		if slices.ContainsFunc(both, func(exit fabric.PortRef) bool { return exit == cut || exit == s.Port(cut).Peer }) {
			t.Errorf("a route still crosses the cable at %s", s.PortName(cut))
		}
	})
}
