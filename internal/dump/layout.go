package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// links writes a line for each end of each cable.
func (d *dumper) links(w *bufio.Writer) {
	for _, i := range d.nodes {
		for num := range d.Fabric.Nodes[i].Ports {
			port := fabric.PortRef{Node: i, Num: uint8(num)}
			if p := d.Fabric.Port(port); p.Peer.Valid() {
				d.linkEnd(w, port)
				d.linkEnd(w, p.Peer)
				fmt.Fprintf(w, "PHY=%v LOG=%s SPD=%s\n", p.Width, stateName(p.Info.PortState), speedName(p.Speed))
			}
		}
	}
}

func (d *dumper) linkEnd(w *bufio.Writer, port fabric.PortRef) {
	n, addressed, kind := d.Fabric.Nodes[port.Node], port, "CA"
	if n.IsSwitch() {
		addressed.Num, kind = 0, "SW"
	} else if n.Info.NodeType == iba.NodeRouter {
		kind = "Rt"
	}
	if addressed == d.Fabric.Origin {
		kind += "-SM"
	}
	p, info := d.Fabric.Port(addressed), &n.Info
	fmt.Fprintf(w, "{ %s Ports:%02X SystemGUID:%016x NodeGUID:%016x PortGUID:%016x VenID:%06X DevID:%04X Rev:%08X {%s} LID:%04X PN:%02X } ",
		kind, info.NumPorts, uint64(info.SystemImageGUID), uint64(info.NodeGUID), uint64(p.GUID),
		info.VendorID, info.DeviceID, info.Revision, d.description(port.Node), uint16(p.LID), port.Num)
}

// stateName takes a port from a topology file, which has no state, for Active.
func stateName(state iba.PortState) string {
	switch state {
	case iba.PortDown:
		return "DWN"
	case iba.PortInit:
		return "INI"
	case iba.PortArmed:
		return "ARM"
	}
	return "ACT"
}

func speedName(speed iba.Speed) string {
	if speed == iba.FDR10 {
		return speed.String()
	}
	return strconv.FormatFloat(float64(speed.LaneMbps())/1000, 'f', -1, 64)
}

// leaves returns the hosts of each switch, and the switches that have at least half as many as any.
func (d *dumper) leaves() (hosts [][]fabric.PortRef, leaves []int, most int) {
	hosts = make([][]fabric.PortRef, len(d.switches))
	for s, sw := range d.switches {
		for num := range d.Fabric.Nodes[sw].Ports {
			if peer := d.Fabric.Nodes[sw].Ports[num].Peer; peer.Valid() && d.place[peer.Node] < 0 {
				hosts[s] = append(hosts[s], peer)
			}
		}
		most = max(most, len(hosts[s]))
	}
	for s := range hosts {
		if 2*len(hosts[s]) >= max(most, 1) {
			leaves = append(leaves, s)
		}
	}
	return hosts, leaves, most
}

// hostOrder lists hosts leaf by leaf and pod by pod, filling each leaf up to the same size.
func (d *dumper) hostOrder(w *bufio.Writer) {
	hosts, _, most := d.leaves()
	neighbours := d.neighbours()
	var order []int
	for s := range hosts {
		if len(hosts[s]) > 0 {
			order = append(order, s)
		}
	}
	pod := func(s int) int { return slices.Min(append(neighbours[s], len(neighbours))) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(pod(a), pod(b)) })
	for _, s := range order {
		for _, host := range hosts[s] {
			fmt.Fprintf(w, "0x%04x\t%s\n", uint16(d.Fabric.Port(host).LID), d.description(host.Node))
		}
		for range most - len(hosts[s]) {
			w.WriteString("0xFFFF\tDUMMY\n")
		}
	}
}

// roots lists the roots that were configured or else, as a start for such a
// list, the switches farthest from the leaves.
func (d *dumper) roots(w *bufio.Writer) {
	roots := d.Roots
	if _, leaves, _ := d.leaves(); len(roots) == 0 && len(leaves) > 0 {
		height := d.distances(d.neighbours(), leaves...)
		top := slices.Max(height)
		for s, sw := range d.switches {
			if height[s] == top && (top > 0 || int(sw) < len(d.Routes.Depth) && d.Routes.Depth[sw] == 0) {
				roots = append(roots, d.guid(sw))
			}
		}
	}
	for _, guid := range roots {
		fmt.Fprintf(w, "%#x\n", uint64(guid))
	}
}

// coordinates are what the lanes of a torus know.
type coordinates interface {
	Coordinates(sw fabric.NodeIndex) [3]int
}

func (d *dumper) torus(w *bufio.Writer, torus coordinates) {
	order := slices.SortedStableFunc(slices.Values(d.switches), func(a, b fabric.NodeIndex) int {
		p, q := torus.Coordinates(a), torus.Coordinates(b)
		return cmp.Or(p[2]-q[2], p[1]-q[1], p[0]-q[0])
	})
	for _, sw := range order {
		at := torus.Coordinates(sw)
		fmt.Fprintf(w, "switch %d,%d,%d GUID 0x%04x (%s)\n", at[0], at[1], at[2], uint64(d.guid(sw)), d.description(sw))
	}
}
