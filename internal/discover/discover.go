// Package discover turns what is on the wire into a fabric, whole or around one
// change. Both are the same walk: a switch that is in doubt loses its directed
// route and must be found again from its neighbours, and a full sweep doubts
// every switch. A fault is a finding at its place, and the rest is still found.
package discover

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// An Explorer keeps a session's fabric and paths up to date.
type Explorer struct {
	Session *smp.Session
	// ReadOnly sends no Set, and so leaves each switch's PortStateChange alone.
	ReadOnly bool
	// Progress, if set, is told how many nodes a sweep has reached.
	Progress func(nodes int)

	findings map[fabric.PortRef]fabric.Finding
	excluded []fabric.Finding
}

// Scope says where to look.
type Scope struct {
	Everything bool
	// Switches have their ports read, and whatever has changed is followed.
	Switches []fabric.NodeIndex
	// Ports are read again with their node's description: end ports themselves,
	// and on a switch whatever is cabled there.
	Ports []fabric.PortRef
	// SkipInit passes over linked ports in Init, for a caller that is about to
	// write to each of them and will see their state in the answer.
	SkipInit bool
}

// A Link is a cable, by its two ends.
type Link = fabric.Link

// Changes are what one look found.
type Changes struct {
	Read           []fabric.NodeIndex // nodes of which something was read
	Appeared, Lost []fabric.NodeIndex
	Up, Down       []Link             // a link that bounced is in both
	Reset          []fabric.NodeIndex // switches whose tables are now unknown
	Retrained      bool               // some link has another width or speed
	Findings       []fabric.Finding   // that are new
}

// Topology reports whether routes may have to change.
func (c *Changes) Topology() bool {
	return len(c.Appeared)+len(c.Lost)+len(c.Up)+len(c.Down) > 0 || c.Retrained
}

// Findings returns the faults that stand, in the order of their ports.
func (e *Explorer) Findings() []fabric.Finding {
	return slices.SortedFunc(maps.Values(e.findings), func(a, b fabric.Finding) int {
		return cmp.Or(cmp.Compare(a.Port.Node, b.Port.Node), cmp.Compare(a.Port.Num, b.Port.Num))
	})
}

// Exclude takes a link out of the fabric because it cannot be brought up. It
// stays out until it goes down or a scope names it. The next Look reports the change.
func (e *Explorer) Exclude(found fabric.Finding) { e.excluded = append(e.excluded, found) }

// ErrLocalPort is wrapped by the error of a look that could not read our own port.
var ErrLocalPort = errors.New("the local port does not answer")

// maxRounds bounds a look at a fabric that keeps changing. What is left over
// becomes findings, which each sweep follows up.
const maxRounds = 8

// Look reads the scope and everything that its changes lead to.
func (e *Explorer) Look(scope Scope) (Changes, error) {
	if e.findings == nil {
		e.findings = map[fabric.PortRef]fabric.Finding{}
	}
	w := newWalk(e, scope)
	w.begin()
	for round := 1; ; round++ {
		if err := cmp.Or(w.s.Wait(), w.fatal); err != nil {
			return w.changes(), err
		}
		if round == maxRounds {
			w.giveUp()
		}
		if round == maxRounds || !w.followUp() {
			break
		}
	}
	w.dropUnread()
	w.prune()
	return w.changes(), nil
}
