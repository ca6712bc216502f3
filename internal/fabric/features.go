package fabric

import (
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// Features are what NVIDIA's subnet manager may have left turned on in a node, as read when it was found.
type Features uint8

// The features.
const (
	AdaptiveRouting Features = 1 << iota // with self-healing and hashing
	PrivateTables
	Planes
	Unread // it claims one of the above, and does not say whether that is on
	SHARP
	CongestionControl
	AggregationNode // the node says that it is one
	CanAdapt        // it has adaptive routing, on or off

	// OverrideRoutes are those with which packets need not follow the forwarding tables.
	OverrideRoutes = AdaptiveRouting | PrivateTables | Planes | Unread
)

func (fs Features) String() string {
	var names []string
	for bit, name := range []string{"adaptive routing", "private forwarding tables", "several planes", "routing features that cannot be read", "SHARP", "congestion control"} {
		if fs>>bit&1 != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// WithFeatures lists the switches that have any of those, and says which they have between them.
func (f *Fabric) WithFeatures(wanted Features) (switches []NodeIndex, found Features) {
	for sw, n := range f.Switches() {
		if n.Features&wanted != 0 {
			switches, found = append(switches, sw), found|n.Features&wanted
		}
	}
	return switches, found
}

// IsAggregator reports whether the node is the SHARP engine inside a switch,
// which shows as an adapter but is no host.
func (n *Node) IsAggregator() bool {
	return !n.IsSwitch() && (n.Info.DeviceID == iba.DeviceAggregationNode || n.Features&AggregationNode != 0)
}
