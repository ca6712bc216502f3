package dump

import (
	"bufio"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// texts formats the numbers below n once, for files that repeat them millions of times.
func texts(format string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return all
}

func writeAll(w *bufio.Writer, parts ...string) {
	for _, part := range parts {
		w.WriteString(part)
	}
}

func (d *dumper) lfts(w *bufio.Writer) {
	f, top := d.Fabric, int(d.Fabric.TopLID())
	lids, ports, owners := texts("0x%04x ", top+1), texts("%03d # ", 256), make([]string, top+1)
	for r, p := range f.EndPorts() {
		for lid := range p.LIDs() {
			owners[lid] = fmt.Sprintf("%s portguid %v: '%s'\n", d.typeName(r.Node), p.GUID, d.description(r.Node))
		}
	}
	for _, sw := range d.switches {
		fmt.Fprintf(w, "Unicast lids [0-%d] of switch Lid %d guid %v ('%s'):\n", top, f.Nodes[sw].Ports[0].LID, d.guid(sw), d.description(sw))
		for lid, owner := range owners {
			if port := d.Routes.Exit(sw, iba.LID(lid)); owner != "" && port != fabric.NoRoute {
				writeAll(w, lids[lid], ports[port], owner)
			}
		}
		fmt.Fprintf(w, "%d lids dumped\n", top)
	}
}

func (d *dumper) measureHops() {
	if d.hops == nil {
		neighbours := d.neighbours()
		for s := range d.switches {
			d.hops = append(d.hops, d.distances(neighbours, s))
		}
	}
}

// hopsVia is the least number of links from one switch to another, leaving by a port.
func (d *dumper) hopsVia(sw fabric.NodeIndex, port uint8, to int) int {
	if d.place[sw] == to && port == 0 {
		return 0
	}
	if ports := d.Fabric.Nodes[sw].Ports; int(port) < len(ports) && d.place[sw] != to {
		if next := d.place[ports[port].Peer.Node]; next >= 0 {
			return min(int(d.hops[next][to])+1, noHops)
		}
	}
	return noHops
}

// lidMatrix has a row for each switch, and for the hosts on the switch itself.
func (d *dumper) lidMatrix(w *bufio.Writer) {
	d.measureHops()
	f, counts := d.Fabric, texts(" %02x", 256)
	for s, sw := range d.switches {
		fmt.Fprintf(w, "Switch: guid %v\n", d.guid(sw))
		for lid := range f.TopLID() + 1 {
			owner := f.ByLID(lid)
			if !owner.Valid() {
				continue
			}
			p, to := f.Port(owner), d.place[owner.Node]
			if p.LID != lid || to < 0 && p.Peer.Node != sw || to >= 0 && d.hops[s][to] == noHops {
				continue
			}
			fmt.Fprintf(w, "0x%04x:", int(lid))
			for port := range f.Nodes[sw].Ports {
				hops := noHops
				if to >= 0 {
					hops = d.hopsVia(sw, uint8(port), to)
				} else if port == int(p.Peer.Num) {
					hops = 1
				}
				w.WriteString(counts[hops])
			}
			fmt.Fprintf(w, " # portguid %v\n", p.GUID)
		}
	}
}

func (d *dumper) fdbs(w *bufio.Writer) {
	d.measureHops()
	f, top := d.Fabric, int(d.Fabric.TopLID())
	lids, ports, counts := texts("0x%04X : ", top+1), texts("%03d  : ", 256), texts("%02d   : ", 257)
	type lastStep struct{ sw, links int }
	last := make([]lastStep, top+1)
	for lid := range last {
		if owner := f.ByLID(iba.LID(lid)); owner.Num == 0 {
			last[lid] = lastStep{d.place[owner.Node], 0}
		} else {
			last[lid] = lastStep{d.place[f.Port(owner).Peer.Node], 1}
		}
	}
	for s, sw := range d.switches {
		fmt.Fprintf(w, "dump_ucast_routes: Switch %v\nLID    : Port : Hops : Optimal\n", d.guid(sw))
		for lid := 1; lid <= top; lid++ {
			port, to := d.Routes.Exit(sw, iba.LID(lid)), last[lid]
			if port == fabric.NoRoute || to.sw < 0 {
				writeAll(w, lids[lid], "UNREACHABLE\n")
				continue
			}
			hops, least := d.hopsVia(sw, port, to.sw), int(d.hops[s][to.sw])
			if to.sw == s || hops == least {
				writeAll(w, lids[lid], ports[port], counts[least+to.links], "yes\n")
				continue
			}
			best := uint8(0)
			for d.hopsVia(sw, best, to.sw) != least {
				best++
			}
			writeAll(w, lids[lid], ports[port], counts[hops+to.links])
			fmt.Fprintf(w, "No %d hop path possible via port %d!\n", least+to.links, best)
		}
	}
}

func (d *dumper) mcfdbs(w *bufio.Writer) {
	if d.Multicast == nil {
		return
	}
	for _, sw := range d.switches {
		heading := fmt.Sprintf("\nSwitch %v\nLID    : Out Port(s)\n", d.guid(sw))
		for mlid, ports := range d.Multicast(sw) {
			if len(ports) == 0 {
				continue
			}
			fmt.Fprintf(w, "%s0x%04X :", heading, int(mlid))
			for _, port := range ports {
				fmt.Fprintf(w, " 0x%03X ", port)
			}
			w.WriteByte('\n')
			heading = ""
		}
	}
}

func (d *dumper) hasLaneTables() bool {
	for _, p := range d.Fabric.EndPorts() {
		if p.Tables != nil && len(p.Tables.SLtoVL) > 0 {
			return true
		}
	}
	return d.Routes.Lanes != nil
}

// laneTable returns the table that a port is confirmed to hold, or else the one that the routes need.
func (d *dumper) laneTable(node fabric.NodeIndex, in, out uint8) (iba.SLtoVL, bool) {
	if held := d.Fabric.Nodes[node].Ports[out].Tables; held != nil && len(held.SLtoVL) > 0 {
		return held.SLtoVL[min(int(in), len(held.SLtoVL)-1)], true
	} else if d.Routes.Lanes != nil {
		return d.Routes.Lanes.SLtoVL(node, in, out), true
	}
	return iba.SLtoVL{}, false
}

func (d *dumper) laneTables(w *bufio.Writer) {
	const (
		heading = "#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15\n"
		rule    = "#--------------------------------------------------------\n"
	)
	ports, lanes := texts("%-3d ", 256), texts(" %-2d", 256)
	row := func(node fabric.NodeIndex, in, out, shownOut uint8) {
		if table, ok := d.laneTable(node, in, out); ok {
			writeAll(w, ports[in], ports[shownOut], ":")
			for _, vl := range table.VL {
				w.WriteString(lanes[vl])
			}
			w.WriteByte('\n')
		}
	}
	for r, p := range d.Fabric.EndPorts() {
		fmt.Fprintf(w, "%s %v, base LID %d, \"%s\"\n%s%s", d.typeName(r.Node), p.GUID, p.LID, d.description(r.Node), heading, rule)
		if n := d.Fabric.Nodes[r.Node]; n.IsSwitch() {
			for out := range n.Ports {
				for in := 0; in < len(n.Ports) && n.Ports[out].Peer.Valid(); in++ {
					row(r.Node, uint8(in), uint8(out), uint8(out))
				}
			}
		} else {
			row(r.Node, 0, r.Num, 0)
		}
		writeAll(w, rule, "\n")
	}
}
