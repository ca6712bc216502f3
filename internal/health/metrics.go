package health

import (
	"maps"
	"slices"
	"strconv"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/promtext"
)

// A gauge has a series for each subject that knows the figure.
type gauge[T any] struct {
	name, help string
	figure     func(*T) *float64
}

var portGauges = []gauge[CableEnd]{
	{"port_raw_ber", "The bit error rate of the worst lane, before FEC.", (*CableEnd).RawBER},
	{"port_effective_ber", "The bit error rate after FEC.", func(e *CableEnd) *float64 {
		if e.BitErrors == nil {
			return nil
		}
		return &e.BitErrors.Effective
	}},
	{"port_receive_power_dbm", "The light on the weakest lane.", (*CableEnd).RxDBm},
	{"port_module_celsius", "The temperature of the module.", (*CableEnd).Celsius},
}

var switchGauges = []gauge[Device]{
	{"switch_celsius", "The hottest sensor.", (*Device).Celsius},
	{"switch_fan_rpm", "The slowest fan.", (*Device).SlowestFan},
}

// A table holds the figures of a scrape, which has to write them family by family.
type table[T any] struct {
	gauges  []gauge[T]
	labels  []string
	figures []*float64 // by subject, and then by gauge
}

func (t *table[T]) add(labels string, subject *T) {
	t.labels = append(t.labels, labels)
	for _, g := range t.gauges {
		figure := g.figure(subject)
		if figure != nil {
			figure = new(*figure) // so that the subject can go
		}
		t.figures = append(t.figures, figure)
	}
}

func (t *table[T]) write(w *promtext.Writer) {
	for column, g := range t.gauges {
		w.Family(g.name, "gauge", g.help)
		for row, labels := range t.labels {
			if figure := t.figures[row*len(t.gauges)+column]; figure != nil {
				w.Sample(labels, *figure)
			}
		}
	}
}

func nodeLabels(f *fabric.Fabric, i fabric.NodeIndex) string {
	return promtext.Label("guid", f.Nodes[i].Info.NodeGUID.String()) + "," + promtext.Label("node", f.Name(i))
}

func portLabels(f *fabric.Fabric, r fabric.PortRef) string {
	return nodeLabels(f, r.Node) + "," + promtext.Label("port", strconv.Itoa(int(r.Num)))
}

// WriteMetrics writes three series, one for each version of firmware and each
// warning, two for each switch, and four for each cabled port that detail accepts.
func (m *Monitor) WriteMetrics(w *promtext.Writer, f *fabric.Fabric, detail func(fabric.PortRef) bool) {
	ports, switches := table[CableEnd]{gauges: portGauges}, table[Device]{gauges: switchGauges}
	firmware, unknowns := map[string]float64{}, 0
	for i, n := range f.Present() {
		d := m.Device(f, i)
		if d.Firmware != "" {
			firmware[promtext.Label("model", d.Model)+","+promtext.Label("psid", d.PSID)+","+promtext.Label("version", d.Firmware)]++
		}
		if n.IsSwitch() {
			switches.add(nodeLabels(f, i), &d)
		}
		for r := range f.PortsOf(i) {
			if !hasCable(f, r) {
				continue
			}
			e := m.state.end(placeOf(f, r))
			if !e.knows(modulePart) || !e.knows(bitErrorsPart) {
				unknowns++
			}
			if e.known != 0 && detail(r) {
				ports.add(portLabels(f, r), new(m.End(f, r)))
			}
		}
	}
	stats := m.Stats()
	w.Single("cable_readings_total", "counter", "Full readings of cables and devices.", float64(stats.Readings))
	w.Single("cable_reading_seconds", "gauge", "How long the last one took.", stats.Took.Seconds())
	w.Single("cable_ends_unknown", "gauge", "Cabled ports whose module or bit errors could not be read.", float64(unknowns))
	w.Family("firmware_devices", "gauge", "Devices by model and firmware.")
	for _, labels := range slices.Sorted(maps.Keys(firmware)) {
		w.Sample(labels, firmware[labels])
	}
	w.Family("part_failing", "gauge", "A warning about a cable or a switch, at the end to work on. Port 0 is the device itself.")
	written := map[string]bool{}
	for _, found := range m.Findings(f) {
		if labels := portLabels(f, found.Port) + "," + promtext.Label("kind", found.Kind); !found.Notice && !written[labels] {
			w.Sample(labels, 1)
			written[labels] = true
		}
	}
	switches.write(w)
	ports.write(w)
}
