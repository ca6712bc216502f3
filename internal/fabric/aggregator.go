package fabric

import "strings"

// IsAggregator reports whether the node is the SHARP engine inside a switch,
// which shows as an adapter but is no host.
func (n *Node) IsAggregator() bool {
	return !n.IsSwitch() && strings.HasSuffix(n.Description, "Aggregation Node")
}
