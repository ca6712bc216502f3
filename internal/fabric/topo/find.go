package topo

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Find resolves what people type for a node or a port: NODE or NODE:PORT.
// NODE is a label, a mapped name, a description, a GUID, or a host name: the first
// word of a description. An adapter's port GUID names that port. The result's Num
// is 0 where the whole node is meant, and the node may be absent.
func Find(f *fabric.Fabric, name string) (fabric.PortRef, error) {
	// Descriptions contain colons, so the whole name is tried first.
	found, err := findNode(f, name)
	at := strings.LastIndexByte(name, ':')
	if err == nil || at < 0 {
		return found, err
	}
	num, numErr := strconv.ParseUint(name[at+1:], 10, 32)
	if numErr != nil {
		return found, err
	}
	if found, err = findNode(f, name[:at]); err != nil {
		return found, err
	}
	if ports := f.Nodes[found.Node].Info.NumPorts; num < 1 || num > uint64(ports) {
		return fabric.PortRef{}, fmt.Errorf("%s has ports 1 to %d, not %d", f.Name(found.Node), ports, num)
	}
	return fabric.PortRef{Node: found.Node, Num: uint8(num)}, nil
}

func findNode(f *fabric.Fabric, name string) (fabric.PortRef, error) {
	if name == "" {
		return fabric.PortRef{}, fmt.Errorf("no node is called %q", name)
	}
	matches := matching(f, func(n *fabric.Node) bool { return n.Label == name })
	if len(matches) == 0 {
		matches = matching(f, func(n *fabric.Node) bool { return n.Description == name || f.Names[n.Info.NodeGUID] == name })
	}
	if guid, ok := parseHex(withoutInitial(name)); ok && len(matches) == 0 {
		if node := f.ByNodeGUID(guid); node != 0 {
			return fabric.PortRef{Node: node}, nil
		} else if port := f.ByPortGUID(guid); port.Valid() {
			return port, nil
		}
	}
	if len(matches) == 0 {
		matches = matching(f, func(n *fabric.Node) bool {
			host, _, _ := strings.Cut(n.Description, " ")
			return strings.EqualFold(host, name)
		})
	}
	switch len(matches) {
	case 0:
		return fabric.PortRef{}, fmt.Errorf("no node is called %q", name)
	case 1:
		return fabric.PortRef{Node: matches[0]}, nil
	}
	var examples []string
	for _, i := range matches[:min(len(matches), 3)] {
		examples = append(examples, fmt.Sprintf("%v (%s)", f.Nodes[i].Info.NodeGUID, f.Name(i)))
	}
	return fabric.PortRef{}, fmt.Errorf("%d nodes are called %q; give a GUID, such as %s", len(matches), name, strings.Join(examples, " or "))
}

// withoutInitial turns ibnetdiscover's label for a node into its GUID.
func withoutInitial(name string) string {
	if len(name) == len("S-")+16 && name[1] == '-' {
		return name[2:]
	}
	return name
}

// matching prefers nodes that are present: a replaced adapter leaves its name behind.
func matching(f *fabric.Fabric, match func(*fabric.Node) bool) []fabric.NodeIndex {
	var present, absent []fabric.NodeIndex
	for i, n := range f.Nodes {
		switch {
		case !match(n):
		case n.Absent:
			absent = append(absent, fabric.NodeIndex(i))
		default:
			present = append(present, fabric.NodeIndex(i))
		}
	}
	if len(present) > 0 {
		return present
	}
	return absent
}
