package resolve

import (
	"fmt"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/hostlist"
)

// Hosts returns, for each item of a list in Slurm's syntax, the cabled ports of
// that host or adapter, in the order of their adapters' names.
func (r *Resolver) Hosts(list string) (hosts [][]fabric.PortRef, err error) {
	names, err := hostlist.Parse(list)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		ports, err := r.Host(name)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, ports)
	}
	return hosts, nil
}

// Host is Hosts for one item.
func (r *Resolver) Host(name string) (ports []fabric.PortRef, err error) {
	places, err := r.Each(name)
	for _, place := range places {
		n := r.f.Nodes[place.Node]
		if n.IsSwitch() {
			return nil, fmt.Errorf("%q is a switch, not a host", name)
		}
		for num := range n.Ports {
			if port := (fabric.PortRef{Node: place.Node, Num: uint8(num)}); r.f.IsEndPort(port) && (place.Num == 0 || place == port) {
				ports = append(ports, port)
			}
		}
	}
	return ports, err
}
