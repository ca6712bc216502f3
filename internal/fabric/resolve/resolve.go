// Package resolve turns what people type into nodes and ports, for every command,
// the API and the cabling plan. A host writes its own description, so that comes
// last: after GUIDs and LIDs, the name map, a file's labels and the switches.
package resolve

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Resolver knows the names in one version of a fabric. In its results Num
// is 0 where a whole node is meant, and a node may be absent.
type Resolver struct {
	f       *fabric.Fabric
	all     func() []index
	lookUps atomic.Int32
}

// New returns a resolver, which reads the names when it first needs one.
func New(f *fabric.Fabric) *Resolver {
	return &Resolver{f: f, all: sync.OnceValue(func() []index { return indexesOf(f, func(string) bool { return true }) })}
}

// scans is how many names are looked for one by one. Most commands have no more, and indexing all costs ten times as much.
const scans = 4

func (r *Resolver) indexes(readings []reading) []index {
	if r.lookUps.Add(1) > scans {
		return r.all()
	}
	var names []string
	for _, read := range readings {
		names = append(names, textfile.Printable(read.name))
	}
	return indexesOf(r.f, func(key string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
	})
}

// A match is a place, and how it was found.
type match struct {
	fabric.PortRef
	entry
}

// Each returns every place that NODE or NODE:PORT means, such as each adapter of a host.
func (r *Resolver) Each(text string) ([]fabric.PortRef, error) {
	matches, err := r.match(text, r.indexes)
	return placesOf(matches), err
}

func placesOf(matches []match) (places []fabric.PortRef) {
	for _, m := range matches {
		places = append(places, m.PortRef)
	}
	return places
}

// One returns the single place that NODE or NODE:PORT means.
func (r *Resolver) One(text string) (fabric.PortRef, error) {
	matches, err := r.closest(text)
	if err != nil {
		return fabric.PortRef{}, err
	} else if len(matches) > 1 {
		return fabric.PortRef{}, r.ambiguous(text, matches)
	}
	return matches[0].PortRef, nil
}

// First is One, except that a host with several adapters stands for the first.
func (r *Resolver) First(text string) (fabric.PortRef, error) {
	matches, err := r.closest(text)
	if err != nil {
		return fabric.PortRef{}, err
	}
	// Two adapters of one name are in two hosts, such as two that are called localhost.
	for i, m := range matches[1:] {
		if r.f.Nodes[m.Node].IsSwitch() || m.name == matches[i].name {
			return fabric.PortRef{}, r.ambiguous(text, matches)
		}
	}
	return matches[0].PortRef, nil
}

func (r *Resolver) closest(text string) ([]match, error) {
	matches, err := r.match(text, r.indexes)
	if err != nil && hasListMarks(text) && IsList(text) {
		err = fmt.Errorf("%q is a list, where one place is needed", text)
	}
	matches = prefer(matches, func(m match) bool { return !r.f.Nodes[m.Node].Absent })
	return prefer(matches, func(m match) bool { return m.whole }), err
}

func (r *Resolver) ambiguous(text string, matches []match) error {
	var examples []string
	for _, m := range matches[:min(len(matches), 3)] {
		examples = append(examples, fmt.Sprintf("%v (%s)", r.f.Nodes[m.Node].Info.NodeGUID, r.f.Name(m.Node)))
	}
	return fmt.Errorf("%d nodes are called %q; give a whole name or a GUID, such as %s", len(matches), text, strings.Join(examples, " or "))
}

// A reading is one way to take a text. Its port is -1 where the text is all name.
type reading struct {
	name string
	port int
}

// readingsOf has the whole text first, since descriptions contain colons.
func readingsOf(text string) []reading {
	readings := []reading{{text, -1}}
	at := strings.LastIndexByte(text, ':')
	if port, err := strconv.ParseUint(text[at+1:], 10, 10); at >= 0 && err == nil {
		readings = append(readings, reading{text[:at], int(port)})
	}
	return readings
}

// match returns at least one place, or an error. It tries each source of names on
// every reading before the next, so that a host called "leaf1:3" does not hide that port.
func (r *Resolver) match(text string, sources func([]reading) []index) ([]match, error) {
	readings := readingsOf(strings.TrimSpace(text))
	for _, read := range readings {
		if owner, err := byAddress(r.f, read.name); err != nil {
			return nil, err
		} else if owner.Valid() {
			return r.atPort([]match{{PortRef: owner}}, read.port)
		}
	}
	for _, names := range sources(readings) {
		for _, read := range readings {
			var matches []match
			for _, e := range names.lookUp(r.f, read.name) {
				matches = append(matches, match{fabric.PortRef{Node: e.node}, e})
			}
			if len(matches) > 0 {
				return r.atPort(matches, read.port)
			}
		}
	}
	return nil, fmt.Errorf("no node is called %q", readings[len(readings)-1].name)
}

func (r *Resolver) atPort(matches []match, port int) ([]match, error) {
	if port < 0 {
		return matches, nil
	}
	first := matches[0].Node
	matches = slices.DeleteFunc(matches, func(m match) bool { return port < 1 || port >= len(r.f.Nodes[m.Node].Ports) })
	if len(matches) == 0 {
		return nil, fmt.Errorf("%s has ports 1 to %d, not %d", r.f.Name(first), r.f.Nodes[first].Info.NumPorts, port)
	}
	for i := range matches {
		matches[i].Num = uint8(port)
	}
	return matches, nil
}
