package cli

import (
	"fmt"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Routing takes time for each pair of switches, and judging the routes for each hop between them.
const (
	maxRoutedSwitches = 8192
	maxSwitchHops     = 64 * maxRoutedSwitches // switches, times the hops across them
)

// checkRoutable refuses a fabric that would take many minutes.
func checkRoutable(f *fabric.Fabric) error {
	switches, across := 0, 0
	hops := make([]int, len(f.Nodes)) // from the first switch of its piece, plus one
	for first := range f.Switches() {
		switches++
		if hops[first] != 0 {
			continue
		}
		hops[first] = 1
		for queue := []fabric.NodeIndex{first}; len(queue) > 0; queue = queue[1:] {
			for _, p := range f.Nodes[queue[0]].Ports {
				if next := p.Peer.Node; hops[next] == 0 && f.Nodes[next].IsSwitch() {
					hops[next], queue, across = hops[queue[0]]+1, append(queue, next), max(across, hops[queue[0]])
				}
			}
		}
	}
	switch {
	case switches > maxRoutedSwitches:
		return fmt.Errorf("has %d switches, and the limit is %d", switches, maxRoutedSwitches)
	case switches*across > maxSwitchHops:
		return fmt.Errorf("is %d hops across, and the limit for %d switches is %d", across, switches, maxSwitchHops/switches)
	}
	return nil
}
