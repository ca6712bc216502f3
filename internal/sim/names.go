package sim

import (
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
	devices devices
	nameMap map[iba.GUID]string
	labels  map[string]*device
	f       *fabric.Fabric // has names and addresses, and no links
	known   *resolve.Resolver
}

// A place is what a name stands for.
type place struct {
	*port         // for a whole node, its first end port
	whole    bool // the node is meant
	numbered bool // the name ended in the port's number
}

// SetNameMap gives nodes the names of a node name map, by NodeGUID.
func (n *Network) SetNameMap(names map[iba.GUID]string) {
	n.guard.lock()
	defer n.guard.unlock()
	n.directory.nameMap, n.directory.f = names, nil
}

// FindPort finds the end port to attach to, by its node's label or any name that
// heddle's commands take. The first of several wins. The name may
// end in ":PORT" or "[PORT]". Without that, an adapter's first cabled port is
// meant. The empty name is the first cabled adapter, or else the first node.
func (n *Network) FindPort(host string) (fabric.PortRef, error) {
	n.guard.lock()
	defer n.guard.unlock()
	if host == "" {
		return n.guard.devices.defaultPort()
	}
	places, err := n.directory.find(host)
	if err != nil {
		return fabric.PortRef{}, err
	}
	return places[0].endPort().ref(), nil
}

// find returns at least one place, or an error. ibsim's forms come first: a file's label, and a port in brackets.
func (x *directory) find(name string) ([]place, error) {
	if d := x.labelled(name); d != nil {
		return []place{d.whole()}, nil
	}
	parts := numberedPort().FindStringSubmatch(name)
	// The resolver ranks both ways to read NAME:PORT, but knows no port 0.
	if parts == nil || parts[2] != "" && parts[2] != "0" && x.labelled(parts[1]) == nil {
		return x.resolve(name)
	}
	places, err := x.find(parts[1])
	if err != nil {
		if listed, _ := x.resolve(name); listed != nil {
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

func (x *directory) labelled(name string) *device {
	if x.labels == nil {
		x.labels = map[string]*device{}
		for _, d := range slices.Backward(x.devices[1:]) {
			x.labels[d.label] = d
		}
		delete(x.labels, "")
	}
	return x.labels[name]
}

func (x *directory) resolve(name string) (places []place, err error) {
	found, err := x.resolver().All(name)
	if decimal, notNumber := strconv.ParseUint(name, 10, 64); err != nil && notNumber == nil && decimal > math.MaxUint16 {
		return x.resolve(iba.GUID(decimal).String())
	}
	if err != nil {
		return nil, fmt.Errorf("the simulated fabric has no node %q: %w", name, err)
	}
	// Nodes that merely share a name are no host's adapters, and as in ibsim the first is meant.
	if _, err := x.known.First(name); err != nil && !resolve.IsList(name) {
		found = []fabric.PortRef{slices.MinFunc(found, fabric.PortRef.Compare)}
	}
	for _, r := range found {
		d := x.devices[r.Node]
		if r.Num == 0 {
			places = append(places, d.whole())
		} else {
			places = append(places, place{port: x.devices.port(r), numbered: d.sw != nil || strings.HasSuffix(name, fmt.Sprint(":", r.Num))})
		}
	}
	return places, nil
}

// resolver knows the LIDs that the ports hold now.
func (x *directory) resolver() *resolve.Resolver {
	if x.f != nil && x.hasLIDsOf(x.f) {
		return x.known
	}
	x.f = fabric.New()
	x.f.Names, x.known = x.nameMap, resolve.New(x.f)
	for _, d := range x.devices[1:] {
		node := x.f.Edit(x.f.Add(d.firstEndPort().nodeInfo()))
		node.Description, node.Label = d.description, d.label
	}
	// A port that is down keeps its LID, unless another has it by now.
	for _, up := range []bool{false, true} {
		for p := range x.devices.endPorts {
			if p.isUp() == up {
				x.f.SetGUID(p.ref(), p.guid)
				x.f.SetLID(p.ref(), p.info.LID, p.info.LMC)
			}
		}
	}
	return x.known
}

func (x *directory) hasLIDsOf(f *fabric.Fabric) bool {
	for p := range x.devices.endPorts {
		if known := f.Port(p.ref()); known.LID != p.info.LID || known.LMC != p.info.LMC {
			return false
		}
	}
	return true
}

func (d *device) whole() place { return place{port: d.firstEndPort(), whole: true} }

func (d *device) portNumbered(text string) (*port, error) {
	num, err := strconv.ParseUint(text, 10, 8)
	if err != nil || int(num) >= len(d.ports) || num == 0 && d.sw == nil {
		return nil, fmt.Errorf("%s has no port %s", d.name(), text)
	}
	return &d.ports[num], nil
}

func (d *device) firstEndPort() *port {
	for p := range d.physicalPorts() {
		if p.peer != nil {
			return p.endPort()
		}
	}
	return d.ports[min(1, len(d.ports)-1)].endPort()
}
