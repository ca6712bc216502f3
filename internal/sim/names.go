package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

var numberedPort = textfile.Pattern(`^(.+)(?::(\d+)|\[(\d+)\])$`)

// A directory finds devices by name. Its parts are built when first needed.
type directory struct {
	nameMap  map[iba.GUID]string
	labels   map[string]*device
	f        *fabric.Fabric // has names and addresses, and no links
	resolver *resolve.Resolver
}

// A place is what a name stands for.
type place struct {
	*port         // for a whole node, its first end port
	whole    bool // the node is meant
	numbered bool // the name ended in the port's number
}

// SetNameMap gives nodes the names of a node name map, by NodeGUID.
func (n *Network) SetNameMap(names map[iba.GUID]string) {
	n.lock()
	defer n.unlock()
	n.names.nameMap, n.names.f = names, nil
}

// FindPort finds the end port to attach to, by its node's label or any name that
// heddle's commands take. The first of several wins. The name may
// end in ":PORT" or "[PORT]". Without that, an adapter's first cabled port is
// meant. The empty name is the first cabled adapter, or else the first node.
func (n *Network) FindPort(host string) (fabric.PortRef, error) {
	n.lock()
	defer n.unlock()
	if host == "" {
		return n.defaultPort()
	}
	places, err := n.find(host)
	if err != nil {
		return fabric.PortRef{}, err
	}
	return places[0].endPort().ref(), nil
}

// find returns at least one place, or an error. ibsim's forms come first: a file's label, and a port in brackets.
func (n *Network) find(name string) ([]place, error) {
	if d := n.labelled(name); d != nil {
		return []place{d.whole()}, nil
	}
	parts := numberedPort().FindStringSubmatch(name)
	// The resolver ranks both ways to read NAME:PORT, but knows no port 0.
	if parts == nil || parts[2] != "" && parts[2] != "0" && n.labelled(parts[1]) == nil {
		return n.resolve(name)
	}
	places, err := n.find(parts[1])
	if err != nil {
		if listed, _ := n.resolve(name); listed != nil {
			return listed, nil
		}
		return nil, err
	}
	for i := range places {
		p, err := places[i].device.portNumbered(parts[2] + parts[3])
		if err != nil {
			return nil, err
		}
		places[i] = place{port: p, numbered: true}
	}
	return places, nil
}

func (n *Network) labelled(name string) *device {
	if n.names.labels == nil {
		n.names.labels = map[string]*device{}
		for _, d := range slices.Backward(n.devices[1:]) {
			n.names.labels[d.label] = d
		}
		delete(n.names.labels, "")
	}
	return n.names.labels[name]
}

func (n *Network) resolve(name string) (places []place, err error) {
	found, err := n.resolver().All(name)
	if decimal, notNumber := strconv.ParseUint(name, 10, 64); err != nil && notNumber == nil && decimal > math.MaxUint16 {
		return n.resolve(iba.GUID(decimal).String())
	}
	if err != nil {
		return nil, fmt.Errorf("the simulated fabric has no node %q: %w", name, err)
	}
	// Nodes that merely share a name are no host's adapters, and as in ibsim the first is meant.
	if _, err := n.names.resolver.First(name); err != nil && !resolve.IsList(name) {
		found = []fabric.PortRef{slices.MinFunc(found, fabric.PortRef.Compare)}
	}
	for _, r := range found {
		d := n.devices[r.Node]
		if r.Num == 0 {
			places = append(places, d.whole())
		} else {
			places = append(places, place{port: n.port(r), numbered: d.sw != nil || strings.HasSuffix(name, fmt.Sprint(":", r.Num))})
		}
	}
	return places, nil
}

// resolver knows the LIDs that the ports hold now.
func (n *Network) resolver() *resolve.Resolver {
	x := &n.names
	if x.f != nil && n.hasLIDsOf(x.f) {
		return x.resolver
	}
	x.f = fabric.New()
	x.f.Names, x.resolver = x.nameMap, resolve.New(x.f)
	for _, d := range n.devices[1:] {
		node := x.f.Edit(x.f.Add(d.firstEndPort().nodeInfo()))
		node.Description, node.Label = d.description, d.label
	}
	// A port that is down keeps its LID, unless another has it by now.
	for _, up := range []bool{false, true} {
		for p := range n.endPorts {
			if p.isUp() == up {
				x.f.SetGUID(p.ref(), p.guid)
				x.f.SetLID(p.ref(), p.info.LID, p.info.LMC)
			}
		}
	}
	return x.resolver
}

func (n *Network) hasLIDsOf(f *fabric.Fabric) bool {
	for p := range n.endPorts {
		if known := f.Port(p.ref()); known.LID != p.info.LID || known.LMC != p.info.LMC {
			return false
		}
	}
	return true
}

// endPorts yields those of switches, and the others that have a cable.
func (n *Network) endPorts(yield func(*port) bool) {
	for _, d := range n.devices[1:] {
		for num := range d.ports {
			if p := &d.ports[num]; p.isEndPort() && (d.sw != nil || p.peer != nil) && !yield(p) {
				return
			}
		}
	}
}

func (d *device) whole() place { return place{port: d.firstEndPort(), whole: true} }

func (d *device) portNumbered(text string) (*port, error) {
	num, err := strconv.ParseUint(text, 10, 8)
	if err != nil || int(num) >= len(d.ports) || num == 0 && d.sw == nil {
		return nil, fmt.Errorf("%s has no port %s", d.name(), text)
	}
	return &d.ports[num], nil
}

func (n *Network) defaultPort() (fabric.PortRef, error) {
	if len(n.devices) < 2 {
		return fabric.PortRef{}, errors.New("the simulated fabric has no nodes")
	}
	for _, d := range n.devices[1:] {
		if p := d.firstEndPort(); d.info.NodeType == iba.NodeCA && p.peer != nil {
			return p.ref(), nil
		}
	}
	return n.devices[1].firstEndPort().ref(), nil
}

func (d *device) firstEndPort() *port {
	for p := range d.physicalPorts() {
		if p.peer != nil {
			return p.endPort()
		}
	}
	return d.ports[min(1, len(d.ports)-1)].endPort()
}
