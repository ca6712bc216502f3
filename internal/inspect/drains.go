package inspect

import (
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Drain is a link or a switch from which traffic is kept.
type Drain struct {
	Place
	Since time.Time `json:"since"`
	Note  string    `json:"note,omitempty"`
	// Routes is not 0 where routing found no other way free of credit loops.
	Routes  int    `json:"routes" doc:"Table entries by which traffic between hosts still crosses it; at 0 it is safe to unplug"`
	Warning string `json:"warning,omitempty" doc:"A switch at one of its ends has less than half of its uplinks in use"`
}

// Drains lists the drains in force, including those of switches that are away.
func (v View) Drains() []Drain {
	drains, short := []Drain{}, v.Links().shortages()
	for _, c := range v.Changes.AllDrains() {
		drains = append(drains, v.drain(c, short))
	}
	return drains
}

// Drain says how far one drain has taken effect.
func (v View) Drain(c changes.Change) Drain { return v.drain(c, v.Links().shortages()) }

func (v View) drain(c changes.Change, short map[fabric.NodeIndex]shortage) Drain {
	drain := Drain{Place: Place{Node: nameOf(v.Fabric, c.GUID), NodeGUID: c.GUID, Port: c.Port}, Since: c.Time, Note: textfile.Printable(c.Note)}
	if node := v.Fabric.ByNodeGUID(c.GUID); node != 0 {
		at := fabric.PortRef{Node: node, Num: c.Port}
		drain.Warning = v.Links().drainWarning(at, short)
		for r := range PortsAt(v.Fabric, at) {
			drain.Routes += v.Traffic().hostRoutes(r) + v.Traffic().hostRoutes(v.Fabric.Port(r).Peer)
		}
	}
	return drain
}

// A shortage is a switch that has less than half of its uplinks in use.
type shortage struct{ left, all int }

// shortages counts the links that are drained or lost against each switch that is not drained itself.
// Where there are no levels, as in a torus, all links between switches are uplinks.
func (l Links) shortages() map[fabric.NodeIndex]shortage {
	f, levels, short := l.Fabric, LevelsBy(l.Fabric, l.neighbour), map[fabric.NodeIndex]shortage{}
	for sw, n := range f.Switches() {
		var s shortage
		for r := range PortsAt(l.Fabric, fabric.PortRef{Node: sw}) {
			if far := l.neighbour(r).Node; !f.Nodes[far].IsSwitch() || levels[far] < levels[sw] {
				continue
			}
			s.all++
			if f.Port(r).Peer.Valid() && !l.isDrained(r) {
				s.left++
			}
		}
		if 2*s.left < s.all && !l.isDrainedWhole(n) {
			short[sw] = s
		}
	}
	return short
}

// drainWarning names the worst of the shortages at the ends of a place's links, or is empty.
func (l Links) drainWarning(at fabric.PortRef, short map[fabric.NodeIndex]shortage) string {
	var worst fabric.NodeIndex
	touched := map[fabric.NodeIndex]bool{}
	for r := range PortsAt(l.Fabric, at) {
		for _, sw := range [...]fabric.NodeIndex{r.Node, l.neighbour(r).Node} {
			s, isShort := short[sw]
			if !isShort {
				continue
			}
			touched[sw] = true
			if worst == 0 || s.left*short[worst].all < short[worst].left*s.all {
				worst = sw
			}
		}
	}
	if worst == 0 {
		return ""
	}
	warning := fmt.Sprintf("%s is left with %d of its %d uplinks", l.Fabric.Name(worst), short[worst].left, short[worst].all)
	if len(touched) > 1 {
		warning += fmt.Sprintf(", and %d switches in all with less than half", len(touched))
	}
	return warning + "."
}
