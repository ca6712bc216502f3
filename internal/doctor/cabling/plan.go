// Package cabling reads the plan of how a fabric should be cabled, from a topology
// file or an installer's spreadsheet, and finds its ports in the fabric as built.
package cabling

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/fabric/shape"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Plan lists each cable once.
type Plan []Cable

// A Cable has two ends, in no order.
type Cable [2]End

// An End is a port as the plan names it.
type End struct {
	Node string
	Port uint8
	// A topology file has GUIDs. They count where Node is not unique in both the plan and the fabric.
	GUID   iba.GUID
	shared bool // the plan has another node of this name
}

// String is safe to print.
func (e End) String() string { return fmt.Sprintf("%s port %d", textfile.Printable(e.Node), e.Port) }

// Load reads the file named spec, or takes the cables of the shape that spec describes.
func Load(spec string) (Plan, error) {
	if shape.Known(spec) {
		return cablesOf(shape.Generate(spec))
	}
	file, err := topo.Read(spec)
	if err != nil {
		return nil, err
	} else if topo.IsTopology(file) {
		return cablesOf(topo.Parse(file))
	}
	return parseSheet(file)
}

func cablesOf(f *fabric.Fabric, err error) (Plan, error) {
	if err != nil {
		return nil, err
	}
	uses := map[string]int{}
	for i := range f.Present() {
		uses[f.Name(i)]++
	}
	end := func(r fabric.PortRef) End {
		return End{f.Name(r.Node), r.Num, f.Nodes[r.Node].Info.NodeGUID, uses[f.Name(r.Node)] > 1}
	}
	var plan Plan
	for a, b := range inspect.Cables(f) {
		plan = append(plan, Cable{end(a), end(b)})
	}
	return plan, nil
}

// A Locator finds a plan's ports in a fabric.
type Locator struct {
	f     *fabric.Fabric
	names *resolve.Resolver
	// successors are the nodes that stand in for those of the plan, by the GUID and the name that those had.
	successors map[string]fabric.NodeIndex
}

// NewLocator returns a locator for one version of a fabric.
func NewLocator(f *fabric.Fabric, replacements []history.Replacement) Locator {
	l := Locator{f, resolve.New(f), map[string]fabric.NodeIndex{}}
	for _, r := range slices.Backward(replacements) {
		successor := cmp.Or(l.successors[r.New.String()], f.ByNodeGUID(r.New))
		if f.Nodes[f.ByNodeGUID(r.Old)].Absent {
			l.successors[r.Old.String()], l.successors[resolve.ShortName(r.OldName)] = successor, successor
		}
	}
	return l
}

// Find returns the port at an end, or no port if it is not on the fabric. A name
// comes before a GUID, so that a plan may predate the hardware and outlive it.
func (l Locator) Find(e End) fabric.PortRef {
	if e.GUID == 0 {
		return cmp.Or(l.byName(e), l.port(l.successors[resolve.ShortName(e.Node)], int(e.Port)))
	}
	named, err := l.names.One(e.Node)
	if n := l.f.Nodes[named.Node]; err != nil || e.shared || n.Absent || e.Node != l.f.Name(named.Node) && e.Node != textfile.Printable(n.Description) {
		named.Node = cmp.Or(l.successors[e.GUID.String()], l.f.ByNodeGUID(e.GUID))
	}
	return l.port(named.Node, int(e.Port))
}

// byName numbers the ports of a host on through its adapters, as an installer sees them.
func (l Locator) byName(e End) fabric.PortRef {
	if _, err := l.names.First(e.Node); err != nil {
		return fabric.PortRef{}
	}
	places, _ := l.names.Each(e.Node) // First has found one
	num := int(e.Port)
	for _, place := range places {
		ports := len(l.f.Nodes[place.Node].Ports) - 1
		if place.Num != 0 {
			return l.port(place.Node, int(place.Num))
		} else if num <= ports {
			return l.port(place.Node, num)
		}
		num -= ports
	}
	return fabric.PortRef{}
}

func (l Locator) port(node fabric.NodeIndex, num int) fabric.PortRef {
	if n := l.f.Nodes[node]; n.Absent || num >= len(n.Ports) {
		return fabric.PortRef{}
	}
	return fabric.PortRef{Node: node, Num: uint8(num)}
}
