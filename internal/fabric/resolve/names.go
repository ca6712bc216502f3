package resolve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// ShortName unwraps the "MF0;NAME:MODEL/U1" with which NVIDIA's managed switches describe themselves.
func ShortName(name string) string {
	if wrapped, ok := strings.CutPrefix(name, "MF0;"); ok && strings.LastIndexByte(wrapped, ':') > 0 {
		return wrapped[:strings.LastIndexByte(wrapped, ':')]
	}
	return name
}

// Compare orders names as people count: leaf2 before leaf10.
func Compare(a, b string) int {
	for a != "" && b != "" {
		digitsA, digitsB := leadingDigits(a), leadingDigits(b)
		if digitsA == 0 || digitsB == 0 {
			digitsA, digitsB = 1, 1
		}
		if order := cmp.Or(cmp.Compare(digitsA, digitsB), cmp.Compare(a[:digitsA], b[:digitsB])); order != 0 {
			return order
		}
		a, b = a[digitsA:], b[digitsB:]
	}
	return cmp.Compare(a, b)
}

func leadingDigits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }

// An index holds the names from one source, in lower case.
type index map[string][]entry

type entry struct {
	node  fabric.NodeIndex
	key   string // in its own case
	name  string // all of it
	whole bool   // the key is not just the first word, as in "node07 mlx5_0"
}

// indexesOf lists the sources of names, the most trusted first. They hold only the keys that are wanted.
func indexesOf(f *fabric.Fabric, wanted func(key string) bool) []index {
	mapped, labels, switches, others := index{}, index{}, index{}, index{}
	for i, n := range f.Nodes {
		node := fabric.NodeIndex(i)
		mapped.add(node, f.Names[n.Info.NodeGUID], wanted)
		if n.IsSwitch() {
			switches.add(node, n.Description, wanted)
		} else {
			others.add(node, n.Description, wanted)
		}
		// A file gives a node without a description its label as one, and a host's label covers its adapters.
		if n.Label != n.Description {
			labels.add(node, n.Label, wanted)
		}
	}
	return []index{mapped, labels, switches, others}
}

func (x index) add(node fabric.NodeIndex, name string, wanted func(string) bool) {
	name = strings.TrimSpace(name)
	if name == "" {
		return
	}
	name = textfile.Printable(name)
	put := func(key string, whole bool) {
		if wanted(key) {
			x[strings.ToLower(key)] = append(x[strings.ToLower(key)], entry{node, key, name, whole})
		}
	}
	put(name, true)
	if short := ShortName(name); short != name {
		put(short, true)
	} else if first, _, more := strings.Cut(name, " "); more {
		put(first, false)
	}
}

// lookUp returns the nodes of that name: a switch, or all of a host's adapters.
func (x index) lookUp(f *fabric.Fabric, name string) []entry {
	name = textfile.Printable(name)
	found := prefer(x[strings.ToLower(name)], func(e entry) bool { return e.key == name })
	found = prefer(found, func(e entry) bool { return e.whole && f.Nodes[e.node].IsSwitch() })
	// A device that was replaced leaves its name behind.
	present := map[string]bool{}
	for _, e := range found {
		present[e.name] = present[e.name] || !f.Nodes[e.node].Absent
	}
	found = prefer(found, func(e entry) bool { return !f.Nodes[e.node].Absent || !present[e.name] })
	return slices.SortedFunc(slices.Values(found), func(a, b entry) int {
		return cmp.Or(Compare(a.name, b.name), cmp.Compare(f.Nodes[a.node].Info.NodeGUID, f.Nodes[b.node].Info.NodeGUID))
	})
}

// prefer returns the items that are better, or all of them if none is.
func prefer[T any](items []T, better func(T) bool) []T {
	if kept := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !better(item) }); len(kept) > 0 {
		return kept
	}
	return items
}
