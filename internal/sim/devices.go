package sim

import (
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// devices are those of a network, by NodeIndex. 0 is unused.
type devices []*device

// newDevices returns cold devices with their cables, and no link up.
func newDevices(f *fabric.Fabric, opts *Options) devices {
	all := make(devices, len(f.Nodes))
	for i := 1; i < len(f.Nodes); i++ {
		all[i] = newDevice(fabric.NodeIndex(i), f.Nodes[i], opts)
	}
	for i, node := range f.Present() {
		for num := range node.Ports {
			if peer := node.Ports[num].Peer; peer.Valid() {
				all[i].ports[num].peer = all.port(peer)
			}
		}
	}
	return all
}

func (all devices) port(r fabric.PortRef) *port { return &all[r.Node].ports[r.Num] }

// endPorts yields those of switches, and the others that have a cable.
func (all devices) endPorts(yield func(*port) bool) {
	for _, d := range all[1:] {
		for num := range d.ports {
			if p := &d.ports[num]; p.isEndPort() && (d.sw != nil || p.peer != nil) && !yield(p) {
				return
			}
		}
	}
}

func (all devices) defaultPort() (fabric.PortRef, error) {
	if len(all) < 2 {
		return fabric.PortRef{}, errors.New("the simulated fabric has no nodes")
	}
	for _, d := range all[1:] {
		if p := d.firstEndPort(); d.info.NodeType == iba.NodeCA && p.peer != nil {
			return p.ref(), nil
		}
	}
	return all[1].firstEndPort().ref(), nil
}

func (all devices) owner(lid iba.LID) fabric.Endpoint {
	for _, d := range all[1:] {
		for num := range d.ports {
			if p := &d.ports[num]; p.isUp() && p.owns(lid) {
				e := fabric.Endpoint{PortRef: p.ref()}
				if v := p.virtual().addressee(lid, 0); v != nil {
					e.VPort = uint16(slices.Index(p.virtual().ports, v))
				}
				return e
			}
		}
	}
	return fabric.Endpoint{}
}
