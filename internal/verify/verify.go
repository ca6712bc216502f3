// Package verify judges forwarding tables. It shares no logic with the routing
// engines, does no I/O and edits nothing that it is given.
//
// Tables are sound if no LID is repeated, every route that matters arrives, and
// those routes close no credit loop. The routes that matter are those between
// two connected end ports of which at least one is a host or the manager's port.
package verify

import (
	"errors"
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// maxExamples bounds Report.Failures.
const maxExamples = 8

// A Report lists the faults in a fabric's tables.
type Report struct {
	// UnreachablePairs counts ordered pairs of connected hosts where a route to
	// any of the second one's LIDs does not arrive.
	UnreachablePairs int
	// UnreachableSwitchPairs counts likewise from hosts to switches and back.
	UnreachableSwitchPairs int
	// Failures are the first few of those routes.
	Failures []Failure
	// CreditLoop is a cycle of channels, each of which waits for the next.
	CreditLoop []Channel
	// RepeatedLIDs belong to more than one port.
	RepeatedLIDs []iba.LID

	fabric *fabric.Fabric
}

// A Failure is a route that does not arrive.
type Failure struct {
	From fabric.NodeIndex // the first switch on the route
	LID  iba.LID
	At   fabric.NodeIndex // the switch that drops it, or one on its forwarding loop
	Loop bool
}

// A Channel is one direction of a link, named by the port that sends, and a lane on it.
type Channel struct {
	Port fabric.PortRef
	VL   iba.VL
}

// Routes checks all of a fabric's tables, on every core.
func Routes(f *fabric.Fabric, routes *fabric.Routes) Report {
	return new(Checker).Check(f, routes)
}

// WithTree is Routes, where the loop check also covers multicast along a
// spanning tree, which gives each switch's port toward the root, by node.
func WithTree(f *fabric.Fabric, routes *fabric.Routes, tree []uint8) Report {
	return diagnose(newView(f, routes), tree)
}

// OK reports whether the tables are sound.
func (r Report) OK() bool {
	return r.UnreachablePairs+r.UnreachableSwitchPairs+len(r.CreditLoop)+len(r.RepeatedLIDs) == 0
}

// Err describes the faults in one line, or is nil for sound tables.
func (r Report) Err() error {
	var faults []string
	if n := len(r.RepeatedLIDs); n > 0 {
		faults = append(faults, fmt.Sprintf("%d repeated LIDs, such as %d", n, r.RepeatedLIDs[0]))
	}
	if n := r.UnreachablePairs + r.UnreachableSwitchPairs; n > 0 {
		faults = append(faults, fmt.Sprintf("%d unreachable pairs (%s)", n, r.Failures[0].Describe(r.fabric)))
	}
	if n := len(r.CreditLoop); n > 0 {
		faults = append(faults, fmt.Sprintf("a credit loop of %d links through %s", n, r.fabric.PortName(r.CreditLoop[0].Port)))
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}

// Describe says where the route goes wrong.
func (fail Failure) Describe(f *fabric.Fabric) string {
	fate := "is dropped at"
	if fail.Loop {
		fate = "circles through"
	}
	return fmt.Sprintf("the route from %s to LID %d, %s, %s %s",
		f.Name(fail.From), fail.LID, f.PortName(f.ByLID(fail.LID)), fate, f.Name(fail.At))
}
