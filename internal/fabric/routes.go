package fabric

import "github.com/heddle-fabric/heddle/iba"

// NoRoute is the forwarding entry of a LID that a switch drops.
const NoRoute = 255

// Routes are the unicast forwarding tables of a fabric. They are never edited
// once shared, and a later version shares the rows that did not change.
type Routes struct {
	// LFT holds each switch's exit port by LID, in whole blocks of
	// iba.LFTBlockSize that cover Top. The row of any other node is nil.
	LFT [][]uint8
	Top iba.LID
	// Depth, unless nil, orders the switches from the top down, by node. No
	// route climbs in that order after it has descended.
	Depth []int32
	// Lanes is nil where the routes are free of credit loops on a single lane.
	Lanes Lanes
}

// Exit returns the port by which a switch forwards lid, or NoRoute.
func (r *Routes) Exit(sw NodeIndex, lid iba.LID) uint8 {
	if int(sw) >= len(r.LFT) || lid > r.Top || int(lid) >= len(r.LFT[sw]) {
		return NoRoute
	}
	return r.LFT[sw][lid]
}

// Lanes describes routes that need several virtual lanes to stay free of credit loops.
type Lanes interface {
	// PathSL is the SL of the path from an end port to dlid, where the QoS policy
	// asks for wanted. It allocates nothing.
	PathSL(from PortRef, dlid iba.LID, wanted iba.SL) iba.SL
	// SLtoVL is the table for packets that enter a node by in and leave by out.
	SLtoVL(node NodeIndex, in, out uint8) iba.SLtoVL
}
