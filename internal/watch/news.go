package watch

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// linesPerSecond makes a screenful of a rack that loses power.
const linesPerSecond = 128

// news logs events, under the names that a manager gives them.
type news struct {
	log    *slog.Logger
	agenda *agenda.Agenda
	f      *fabric.Fabric
	lines  int // in the present second
}

func (n *news) tell(level slog.Level, event string, at fabric.PortRef, text string) {
	if n.lines == 0 {
		n.agenda.After(time.Second, func() {
			if n.lines > linesPerSecond {
				n.log.Info(fmt.Sprintf("and %d more changes", n.lines-linesPerSecond))
			}
			n.lines = 0
		})
	}
	n.lines++
	details := []any{"event", event}
	if at.Valid() {
		details = append(details, "node", n.f.Name(at.Node))
	}
	if at.Num != 0 {
		details = append(details, "port", int(at.Num))
	}
	if n.lines <= linesPerSecond {
		n.log.Log(context.Background(), level, text, details...)
	}
}

func (n *news) changes(c *discover.Changes) {
	for _, found := range c.Findings {
		n.tell(slog.LevelWarn, string(found.Kind), found.Port, found.Text)
	}
	n.nodes(c.Lost, "node_lost", "gone")
	n.links(c.Down, "down")
	n.nodes(c.Appeared, "node_found", "arrived")
	n.links(c.Up, "up")
}

func (n *news) links(links []fabric.Link, state string) {
	for _, l := range links {
		n.tell(slog.LevelInfo, "link_"+state, l.A, fmt.Sprintf("link %s: %s to %s", state, n.f.PortName(l.A), n.f.PortName(l.B)))
	}
}

func (n *news) nodes(nodes []fabric.NodeIndex, event, verb string) {
	for _, i := range nodes {
		n.tell(slog.LevelInfo, event, fabric.PortRef{Node: i}, fmt.Sprintf("%v %s has %s", n.f.Nodes[i].Info.NodeType, n.f.Name(i), verb))
	}
}

func (n *news) managers(before, now []subnet.Manager) {
	for _, m := range now {
		if !slices.Contains(before, m) {
			n.tell(slog.LevelInfo, "manager", m.Port, fmt.Sprintf("the manager on %v is %v, with priority %d", inspect.PlaceOf(n.f, m.Port), m.Info.State, m.Info.Priority))
		}
	}
}

// faults logs the first of each kind that has come, and each kind that has gone.
func (n *news) faults(before, now []inspect.Fault) {
	firstOfNewKinds(before, now, func(fault inspect.Fault) {
		n.tell(slog.LevelWarn, string(fault.Kind), fault.At(), fault.Line())
	})
	firstOfNewKinds(now, before, func(fault inspect.Fault) {
		n.tell(slog.LevelInfo, "fault_cleared", fabric.PortRef{}, "cleared: "+fault.Line())
	})
}

func firstOfNewKinds(old, faults []inspect.Fault, visit func(inspect.Fault)) {
	known := map[inspect.FaultKind]bool{}
	for _, fault := range old {
		known[fault.Kind] = true
	}
	for _, fault := range faults {
		if !known[fault.Kind] {
			known[fault.Kind] = true
			visit(fault)
		}
	}
}
