package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
)

// Matches are the first results of a search.
type Matches struct {
	Items []Match `json:"items"`
	Total int     `json:"total" doc:"Including those past the limit"`
}

// A Match is a node, with what tells it from others of its name.
type Match struct {
	Node Node   `json:"node"`
	Port uint8  `json:"port,omitempty" doc:"If the text names one"`
	Peer *Place `json:"peer,omitempty" doc:"Where an adapter is cabled"`
}

// Search lists the places that a command would take text for, and then the
// nodes whose name, description, position or GUID contains it.
func (v View) Search(text string, limit int) Matches {
	f := v.Fabric
	exact, _ := resolve.New(f).Known(text) // most of what is typed is a part of a name
	listed := map[fabric.NodeIndex]bool{0: true}
	for _, place := range exact {
		listed[place.Node] = true
	}
	wanted := strings.ToLower(strings.TrimSpace(text))
	var partial []fabric.PortRef
	for i, n := range f.Present() {
		texts := []string{f.Name(i), n.Description, v.Settings.NodePositions[n.Info.NodeGUID]}
		// Fewer digits are in too many GUIDs by chance.
		if len(wanted) >= 4 {
			texts = append(texts, n.Info.NodeGUID.String())
		}
		if !listed[i] && slices.ContainsFunc(texts, func(s string) bool { return strings.Contains(strings.ToLower(s), wanted) }) {
			partial = append(partial, fabric.PortRef{Node: i})
		}
	}
	slices.SortFunc(partial, func(a, b fabric.PortRef) int {
		return cmp.Or(resolve.Compare(f.Name(a.Node), f.Name(b.Node)), cmp.Compare(f.Nodes[a.Node].Info.NodeGUID, f.Nodes[b.Node].Info.NodeGUID))
	})
	all := slices.Concat(exact, partial)
	matches := Matches{Items: []Match{}, Total: len(all)}
	for _, place := range all[:min(len(all), limit)] {
		match := Match{Node: v.Node(place.Node), Port: place.Num}
		if linked, err := LinkedPort(v.Fabric, place); err == nil && !f.Nodes[place.Node].IsSwitch() {
			match.Peer = PlaceOf(f, f.Port(linked).Peer)
		}
		matches.Items = append(matches.Items, match)
	}
	return matches
}
