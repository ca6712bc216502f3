package sm

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	// maxStrikes is how many attempts in a row may fail at one place before the
	// rest of the subnet stops waiting for it.
	maxStrikes = 3
	// maxAttempts bounds a pass. What is left is taken up by the next sweep.
	maxAttempts = 12
)

// troubles are the places where writes fail.
type troubles struct {
	blind    bool // our own port does not answer
	strikes  map[fabric.PortRef]int
	refused  map[fabric.PortRef]fabric.Finding // in service, but not as we want them
	reported map[fabric.PortRef]time.Time      // when a refusal was last logged
}

func (t *term) failedAt(r fabric.PortRef) bool {
	for _, failure := range t.s.Failures {
		if failure.Port == r {
			return true
		}
	}
	return false
}

// reviewFailures says where to look before another attempt, and whether to make
// one. A link that will not come up is left out, and any other stubborn place
// becomes a finding that each sweep tries again.
func (t *term) reviewFailures(attempt int) (scope discover.Scope, again bool) {
	old := t.troubles
	t.troubles.strikes, t.troubles.refused = map[fabric.PortRef]int{}, map[fabric.PortRef]fabric.Finding{}
	for _, failure := range t.s.Failures {
		r := failure.Port
		if t.troubles.strikes[r] > 0 {
			continue
		}
		t.troubles.strikes[r] = old.strikes[r] + 1
		found, p := fabric.Finding{Kind: fabric.Refused, Port: r, Text: failure.Error()}, t.f.Port(r)
		switch {
		case t.troubles.strikes[r] < maxStrikes && attempt < maxAttempts:
			t.log.Debug(found.Text)
			if again = true; t.f.Nodes[r.Node].IsSwitch() && !slices.Contains(scope.Switches, r.Node) {
				scope.Switches = append(scope.Switches, r.Node)
			} else if !t.f.Nodes[r.Node].IsSwitch() {
				scope.Ports = append(scope.Ports, r)
			}
		case p.Peer.Valid() && p.Info.PortState != iba.PortActive && attempt < maxAttempts:
			t.explorer.Exclude(found)
			again = true
		default:
			if t.troubles.refused[r] = found; old.refused[r].Kind == "" {
				t.reportFinding(found)
			}
		}
	}
	t.s.Failures = nil
	return scope, again
}
