// Package route computes and repairs forwarding tables that are free of credit
// loops on one lane, for any fabric. Equal inputs give equal tables, whatever
// the order of discovery or the number of cores. It sends no MADs and reads no
// clock. docs/routing.md describes the method.
package route

import (
	"bytes"
	"iter"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// none stands for no switch or no channel.
const none = graph.None

// A Plan is a set of routes and what it takes to repair them. It never
// changes, so any goroutine may use it, and it shares what it can with the
// plans made from it. It keeps the fabric that it was given, which must not be edited.
type Plan struct {
	fabric *fabric.Fabric
	origin *origin
	*graph.Graph
	*hierarchy
	policy  policy
	targets directory
	hosts   []int32   // by switch
	tables  [][]uint8 // by switch; one that has gone keeps its table for its return
	load    []int64   // host pairs, by channel
	levels  []int32   // of a tree: its switches, the most central first
	ranking int       // which of the surveys gave the levels
	anchors []int32   // the switches that multicast trees gather at
	fixed   LIDSet    // that balancing must not move
	routes  *fabric.Routes

	// What has happened since the load was last balanced.
	uneven   bool // routes have had to move
	grown    bool // there is capacity that the routes were not made for
	arrivals int  // host LIDs added
	ideal    ideal
}

// ideal is the fabric as it was when it was last routed afresh, and the use of its busiest link then.
type ideal struct {
	channels []graph.Channel
	hosts    []int32
	peak     float64
}

// Routes returns the forwarding tables. They may still hold entries for LIDs
// that have gone out of use.
func (p *Plan) Routes() *fabric.Routes { return p.routes }

// newPlan reads a fabric into a plan that has no routes yet.
func newPlan(f *fabric.Fabric, opts Options) (*Plan, error) {
	p := &Plan{fabric: f, origin: new(origin), Graph: graph.New(f, nil)}
	p.targets = readTargets(p.Graph, f, nil)
	p.hosts = countHosts(p.Graph, p.targets)
	p.policy = readPolicy(f, p.Graph, opts)
	if opts.Ranking == FromRoots && len(opts.Roots) > 0 && len(p.policy.roots) == 0 {
		return nil, ErrNoRoots
	}
	return p, nil
}

// publish finishes a plan.
func (p *Plan) publish() *Plan {
	p.routes = &fabric.Routes{
		LFT:   make([][]uint8, len(p.Number)),
		Top:   iba.LID(len(p.targets) - 1),
		Depth: make([]int32, len(p.Number)),
	}
	for node, s := range p.Number {
		if s != none {
			p.routes.LFT[node], p.routes.Depth[node] = p.tables[s], p.depth[s]
		}
	}
	return p
}

// widen gives every switch a table of the right length, sharing those that have it.
func widen(tables [][]uint8, switches, width int) [][]uint8 {
	wide, blank := make([][]uint8, switches), filled[uint8](width, fabric.NoRoute)
	copy(wide, tables)
	for s, table := range wide {
		if len(table) < len(blank) {
			wide[s] = slices.Concat(table, blank[len(table):])
		}
		wide[s] = wide[s][:len(blank)]
	}
	return wide
}

// entries yields the LIDs that s forwards by a port.
func (p *Plan) entries(s int32, port uint8) iter.Seq[int] {
	return func(yield func(int) bool) {
		for lid := 0; ; lid++ {
			skip := bytes.IndexByte(p.tables[s][lid:len(p.targets)], port)
			lid += skip
			if skip < 0 || !yield(lid) {
				return
			}
		}
	}
}

type blockPorts = [iba.LFTBlockSize]uint8

func row(r *fabric.Routes, sw fabric.NodeIndex) []uint8 {
	if int(sw) < len(r.LFT) {
		return r.LFT[sw]
	}
	return nil
}
