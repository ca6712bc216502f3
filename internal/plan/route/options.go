package route

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Options are the routing settings, parsed. The zero value is the default.
type Options struct {
	Engines    []string // OpenSM's engine names, tried in order
	NoFallback bool     // write nothing if every named engine fails

	Roots        []iba.GUID // switches at the top; an adapter stands for its switch
	ComputeNodes []iba.GUID // ports that make their switch a leaf, and are routed first
	IONodes      []iba.GUID // ports that do not make their switch a leaf
	Order        []iba.GUID // ports to route before the others, in this order

	IDs        map[iba.GUID]uint64  // stand in for switch GUIDs where ties are broken
	HopWeights map[SwitchPort]int   // the length of a link in one direction; 1 if unlisted
	Ignored    map[SwitchPort]bool  // links left out of load counting
	PortOrder  map[iba.GUID][]uint8 // the order in which a switch's ports are tried
	Scatter    uint32               // unless 0, seeds the order of the ports that PortOrder leaves out

	// AvoidThrottled keeps shortest paths off links that run below what both ends have enabled.
	AvoidThrottled bool

	// Ranking is how the switches are put in order. Named engines set it.
	Ranking Ranking

	QoS       bool   // SL-to-VL tables are written, so an engine may use several lanes
	Lanes     int    // the most lanes an engine may use; 0 is as many as the links have
	FirstLane int    // lash leaves the lanes below this one to multicast and other uses
	Torus     *Torus // for torus-2QoS

	// The file engine takes the tables if it has them, or else the exits.
	Tables *fabric.SavedRoutes
	Exits  fabric.SavedExits
}

// A SwitchPort names a port by its node's GUID.
type SwitchPort struct {
	Node iba.GUID
	Num  uint8
}

// A Ranking is a way to decide which end of each link is the upper one.
type Ranking uint8

const (
	// Best tries the orders that suit the fabric's shape and keeps the best.
	Best Ranking = iota
	// FromRoots ranks switches by distance from Options.Roots or, without any,
	// from the middle of the fabric.
	FromRoots
	// FromLeaves ranks switches by distance from those that have hosts.
	FromLeaves
)

// Torus is the content of torus-2QoS.conf.
type Torus struct {
	Radix     [3]int
	Open      [3]bool // the dimension is a mesh
	Seeds     []TorusSeed
	PortOrder []uint8
}

// A TorusSeed fixes coordinates: Plus[d] and Minus[d] lie one step from Switch in dimension d, or are 0.
type TorusSeed struct {
	Switch      iba.GUID
	Plus, Minus [3]iba.GUID
	Dateline    [3]int
}
