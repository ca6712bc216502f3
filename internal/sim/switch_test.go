package sim

import (
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

func TestColdMulticastTablesHoldJunkUnlessAskedNotTo(t *testing.T) {
	f := fabric.New()
	sw := f.Add(iba.NodeInfo{NodeType: iba.NodeSwitch, NumPorts: 8, NodeGUID: 1})
	for _, empty := range []bool{false, true} {
		if got := *New(f, Options{EmptyMulticast: empty}).guard.devices[sw].mftBlock(0, 0) == (block{}); got != empty {
			t.Errorf("EmptyMulticast is %t, and the first block is empty: %t", empty, got)
		}
	}
}
