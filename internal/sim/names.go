package sim

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

var numberedPort = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+)(?::(\d+)|\[(\d+)\])$`) })

// FindPort finds the end port to attach to, by its node's label, its description or
// the first word of that, or a GUID. The first of several wins. The name may
// end in ":PORT" or "[PORT]". Without that, an adapter's first cabled port is
// meant. The empty name is the first cabled adapter, or else the first node.
func (n *Network) FindPort(host string) (fabric.PortRef, error) {
	n.lock()
	defer n.unlock()
	if host == "" {
		return n.defaultPort()
	}
	p, _, err := n.findNumbered(host)
	if err != nil {
		return fabric.PortRef{}, err
	}
	return p.endPort().ref(), nil
}

// findNumbered is find for a name that may end in a port's number. Descriptions
// contain colons, so the whole name is tried first.
func (n *Network) findNumbered(name string) (p *port, numbered bool, err error) {
	p, err = n.find(name)
	parts := numberedPort().FindStringSubmatch(name)
	if err == nil || parts == nil {
		return p, false, err
	}
	if p, err = n.find(parts[1]); err == nil {
		p, err = p.device.portNumbered(parts[2] + parts[3])
	}
	return p, true, err
}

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

// find returns the end port that a name stands for.
func (n *Network) find(name string) (*port, error) {
	if n.names == nil {
		n.indexNames()
	}
	p := n.names[name]
	if guid, err := strconv.ParseUint(name, 0, 64); p == nil && err == nil {
		p = n.names[iba.GUID(guid).String()]
	}
	if p == nil || name == "" {
		return nil, fmt.Errorf("the simulated fabric has no node %q", name)
	}
	return p, nil
}

// indexNames enters the weakest claims to a name first, so that the strongest remain.
func (n *Network) indexNames() {
	n.names = map[string]*port{}
	for _, d := range slices.Backward(n.devices[1:]) {
		hostName, _, _ := strings.Cut(d.description, " ")
		n.names[hostName] = d.firstEndPort()
	}
	for _, d := range slices.Backward(n.devices[1:]) {
		n.names[d.description], n.names[d.info.NodeGUID.String()] = d.firstEndPort(), d.firstEndPort()
		for p := range d.physicalPorts() {
			if p.isEndPort() && p.peer != nil {
				n.names[p.guid.String()] = p
			}
		}
	}
	for _, d := range slices.Backward(n.devices[1:]) {
		n.names[d.label] = d.firstEndPort()
	}
}
