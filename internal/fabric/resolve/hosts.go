package resolve

import (
	"cmp"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/hostlist"
)

// A Host is what one item of a host list names.
type Host struct {
	Places []fabric.PortRef // its adapters, or the ports that the item names
	Ports  []fabric.PortRef // those of them that are in the subnet
}

// Hosts are in the order of their list.
type Hosts []Host

// Hosts resolves a host list. An item that names no host leaves an empty one, and the
// first such is the error. A list that cannot be parsed gives no hosts at all.
func (r *Resolver) Hosts(list string) (hosts Hosts, err error) {
	names, err := hostlist.Parse(list)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		host, unknown := r.host(name)
		hosts, err = append(hosts, host), cmp.Or(err, unknown)
	}
	return hosts, err
}

func (r *Resolver) host(name string) (host Host, err error) {
	host.Places, err = r.Each(name)
	for _, place := range host.Places {
		n := r.f.Nodes[place.Node]
		if n.IsSwitch() {
			return Host{}, fmt.Errorf("%q is a switch, not a host", name)
		}
		for num := range n.Ports {
			if port := (fabric.PortRef{Node: place.Node, Num: uint8(num)}); r.f.IsEndPort(port) && (place.Num == 0 || place == port) {
				host.Ports = append(host.Ports, port)
			}
		}
	}
	return host, err
}

// Places returns those of all the hosts.
func (hosts Hosts) Places() (places []fabric.PortRef) {
	for _, host := range hosts {
		places = append(places, host.Places...)
	}
	return places
}

// Ports returns those of all the hosts.
func (hosts Hosts) Ports() (ports []fabric.PortRef) {
	for _, host := range hosts {
		ports = append(ports, host.Ports...)
	}
	return ports
}

// GUIDs returns each host's port GUIDs, as a job has its ranks.
func (hosts Hosts) GUIDs(f *fabric.Fabric) [][]iba.GUID {
	guids := make([][]iba.GUID, len(hosts))
	for i, host := range hosts {
		guids[i] = make([]iba.GUID, len(host.Ports))
		for rail, port := range host.Ports {
			guids[i][rail] = f.Port(port).GUID
		}
	}
	return guids
}
