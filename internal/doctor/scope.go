package doctor

import (
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

// Touching keeps the findings about some hosts, the links and switches that their
// routes cross, and the links to others that those switches have lost. Critical ones without a place touch all.
func Touching(findings []Finding, v inspect.View, hosts []fabric.PortRef, exits map[fabric.PortRef]bool) []Finding {
	f, nodes, names, lost := v.Fabric, map[fabric.NodeIndex]bool{}, map[string]bool{}, map[fabric.PortRef]bool{}
	for _, r := range hosts {
		nodes[r.Node] = r.Valid()
	}
	for r := range exits {
		nodes[r.Node] = true
	}
	for i := range nodes {
		name, _, _ := inspect.HostAndAdapter(f, i)
		names[name] = true
		for r := range f.PortsOf(i) {
			if far := v.Links().FormerPeer(r); f.Nodes[far.Node].IsSwitch() {
				lost[r], lost[fabric.PortRef{Node: far.Node}] = true, f.Nodes[far.Node].Absent
			}
		}
	}
	portOf := func(p *inspect.Place) (r fabric.PortRef) {
		if p != nil {
			r = fabric.PortRef{Node: f.ByNodeGUID(p.NodeGUID), Num: p.Port}
		}
		return r
	}
	touches := func(r fabric.PortRef) bool {
		return exits[r] || lost[r] || nodes[r.Node] && (r.Num == 0 || !f.Nodes[r.Node].IsSwitch())
	}
	mentions := func(item string) bool {
		return slices.ContainsFunc(strings.Fields(item), func(word string) bool { return names[strings.Trim(word, ":,;()")] })
	}
	return slices.DeleteFunc(findings, func(found Finding) bool {
		a, b := portOf(found.Place), portOf(found.Peer)
		if found.Place == nil && found.Severity == Critical {
			return false
		}
		return !touches(a) && !touches(b) && !(nodes[a.Node] && nodes[b.Node]) && !slices.ContainsFunc(found.List, mentions)
	})
}
