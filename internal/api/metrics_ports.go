package api

import (
	"strconv"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/promtext"
)

// A portFamily is a series for each port: the sum of some counters, in base units.
type portFamily struct {
	name, help string
	unit       float64
	counters   []iba.Counter
}

var portFamilies = [...]portFamily{
	{"port_transmit_bytes_total", "Data sent.", 4, []iba.Counter{iba.PortXmitData}},
	{"port_receive_bytes_total", "Data received.", 4, []iba.Counter{iba.PortRcvData}},
	{"port_transmit_packets_total", "Packets sent.", 1, []iba.Counter{iba.PortXmitPkts}},
	{"port_receive_packets_total", "Packets received.", 1, []iba.Counter{iba.PortRcvPkts}},
	{"port_transmit_wait_ticks_total", "Ticks in which the port had data and could not send.", 1, []iba.Counter{iba.PortXmitWait}},
	{"port_link_errors_total", "Symbol, receive, recovery, integrity and overrun errors together.", 1, []iba.Counter{
		iba.SymbolErrorCounter, iba.PortRcvErrors, iba.LinkErrorRecoveryCounter, iba.LocalLinkIntegrityErrors, iba.ExcessiveBufferOverrunErrors,
	}},
}

// A portRow is what a scrape holds of a port while it goes from family to family.
type portRow struct {
	port   fabric.PortRef
	labels string
	values [len(portFamilies)]float64
}

func writePortMetrics(e *promtext.Writer, v inspect.View, switchesOnly bool) {
	f := v.Fabric
	rows, nodes := make([]portRow, 0, v.Monitor.Stats().Ports), make([]string, len(f.Nodes))
	e.Family("port_errors_total", "counter", "Each error counter that has counted, under perfquery's name.")
	for r := range inspect.PortsAt(v.Fabric, fabric.PortRef{}) {
		if !f.Port(r).Peer.Valid() || switchesOnly && !f.Nodes[r.Node].IsSwitch() {
			continue
		}
		reading, polled := v.Monitor.Read(f, r)
		if !polled {
			continue
		}
		if nodes[r.Node] == "" {
			nodes[r.Node] = promtext.NodeLabels(f.Nodes[r.Node].Info.NodeGUID.String(), f.Name(r.Node))
		}
		row := portRow{port: r, labels: promtext.PortLabels(nodes[r.Node], r.Num)}
		for i := range portFamilies {
			for _, c := range portFamilies[i].counters {
				row.values[i] += float64(reading.Totals[c]) * portFamilies[i].unit
			}
		}
		rows = append(rows, row)
		for c := range iba.NumCounters {
			if reading.Totals[c] > 0 && perf.IsError(c) {
				e.Sample(row.labels+","+promtext.Label("counter", c.String()), float64(reading.Totals[c]))
			}
		}
	}
	for i, family := range portFamilies {
		e.Family(family.name, "counter", family.help)
		for _, row := range rows {
			e.Sample(row.labels, row.values[i])
		}
	}
	e.Family("port_speed_bytes_per_second", "gauge", "The nominal rate of the link, and its other end.")
	for _, row := range rows {
		p := f.Port(row.port)
		e.Sample(row.labels+","+promtext.Label("peer", f.Name(p.Peer.Node))+`,peer_port="`+strconv.Itoa(int(p.Peer.Num))+`"`, float64(p.Mbps())*1e6/8)
	}
}
