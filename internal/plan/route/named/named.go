// Package named gives OpenSM's routing engine names their meaning, and reads
// the files that steer them. Three mechanisms serve them all: the ranked
// routes of package route, balanced shortest paths that can be held to turns
// which close no credit loop, and dimension order on a torus. Equal inputs
// give equal tables. Nothing here is trusted until package verify has passed it.
package named

import (
	"errors"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// The names that other code has to tell apart.
const (
	Default    = "auto"
	Torus2QoS  = "torus-2QoS"
	fileEngine = "file"
)

// A Plan is an engine's routes and what it takes to repair them. It never changes.
type Plan interface {
	Routes() *fabric.Routes
	// Tree is the k-th multicast spanning tree: by node, each switch's port toward the root.
	Tree(k int) []uint8
	// Repair returns a plan for a later copy of the fabric. It changes no pair's SL.
	Repair(f *fabric.Fabric) (Plan, error)
}

// A Balancer is a Plan that can even out its load by itself after repairs.
type Balancer interface {
	Rebalance() (Plan, bool)
}

// Lanes are the lanes of a Plan. They outlive it, because hosts keep the SLs that they were given.
type Lanes interface {
	fabric.Lanes
	// For returns the same SLs for a later copy of the fabric.
	For(f *fabric.Fabric) Lanes
}

// A Job is what an engine starts from.
type Job struct {
	Fabric  *fabric.Fabric
	Options route.Options
	Live    *fabric.Routes // what the switches hold, to keep where the engine allows; or nil
	Lanes   Lanes          // the SLs in use, or nil
	OneLane bool           // this engine is running already, and has given every path SL 0
}

// An Engine is a way to route, under OpenSM's name for it.
type Engine struct {
	Name string
	Run  func(Job) (Plan, error)
}

var engines = [...]Engine{
	{Default, runDefault},
	{"updn", runUpDown},
	{"dnup", runDownUp},
	{"ftree", runFatTree},
	{"minhop", runShortest},
	{"sssp", runShortest},
	{"dor", runDimensionOrder},
	{fileEngine, runFile},
	{"nue", runNue},
	{"dfsssp", runBestOfLanes},
	{"lash", runByPair},
	{Torus2QoS, runTorus},
}

// Find returns the engine of that name, in any letter case. That of an unknown name always fails.
func Find(name string) (e Engine, known bool) {
	for _, e := range engines {
		if strings.EqualFold(e.Name, name) {
			return e, true
		}
	}
	return Engine{name, func(Job) (Plan, error) { return nil, errors.New("there is no such engine") }}, false
}

// Known reports whether there is an engine of that name.
func Known(name string) bool {
	_, known := Find(name)
	return known
}

// Names lists the engines.
func Names() (names []string) {
	for _, e := range engines {
		names = append(names, e.Name)
	}
	return names
}
