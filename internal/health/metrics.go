package health

import (
	"maps"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/promtext"
)

type gauge struct{ name, help string }

var portGauges = []gauge{
	{"port_raw_ber", "The bit error rate of the worst lane, before FEC."},
	{"port_effective_ber", "The bit error rate after FEC."},
	{"port_receive_power_dbm", "The light on the weakest lane."},
	{"port_module_celsius", "The temperature of the module."},
}

var switchGauges = []gauge{{"switch_celsius", "The hottest sensor."}, {"switch_fan_rpm", "The slowest fan."}}

// figures returns those of portGauges. A scrape cannot afford a CableEnd for each port.
func (e *end) figures() [4]float64 {
	raw, effective, light, heat := math.NaN(), math.NaN(), math.NaN(), math.NaN()
	if r := &e.errors.rates; e.knows(bitErrorsPart) && r.seconds != 0 {
		raw, effective = rounded(r.worst), rounded(r.effective)
	}
	if e.knows(modulePart) && e.module.isPresent() {
		if e.module.rx.lanes > 0 {
			light = slices.Min(e.module.rx.levels()).float()
		}
		if celsius, _ := e.module.celsius(); celsius != 0 {
			heat = *unlessZero(celsius)
		}
	}
	return [...]float64{raw, effective, light, heat}
}

func orNaN(figure *float64) float64 {
	if figure == nil {
		return math.NaN()
	}
	return *figure
}

// A table holds the figures of a scrape, which has to write them family by family.
type table struct {
	gauges  []gauge
	labels  []string
	figures []float64 // by subject, and then by gauge; NaN is unknown
}

func (t *table) add(labels string, figures ...float64) {
	t.labels, t.figures = append(t.labels, labels), append(t.figures, figures...)
}

func (t *table) write(w *promtext.Writer) {
	for column, g := range t.gauges {
		w.Family(g.name, "gauge", g.help)
		for row, labels := range t.labels {
			if figure := t.figures[row*len(t.gauges)+column]; !math.IsNaN(figure) {
				w.Sample(labels, figure)
			}
		}
	}
}

func nodeLabels(f *fabric.Fabric, i fabric.NodeIndex) string {
	return promtext.NodeLabels(f.Nodes[i].Info.NodeGUID.String(), f.Name(i))
}

// WriteMetrics writes three series, one for each version of firmware and each
// warning, two for each switch, and four for each cabled port that detail accepts.
func (m *Monitor) WriteMetrics(w *promtext.Writer, f *fabric.Fabric, detail func(fabric.PortRef) bool) {
	ports, switches := table{gauges: portGauges}, table{gauges: switchGauges}
	firmware, builds, unknowns := map[string]float64{}, map[general]string{}, 0
	for i, n := range f.Present() {
		d, node := m.state.device(n.Info.NodeGUID), nodeLabels(f, i)
		if g := &d.general; d.knows(generalPart) {
			build := general{deviceID: g.deviceID, psid: g.psid, firmware: g.firmware}
			if builds[build] == "" {
				doc := m.Device(f, i)
				builds[build] = promtext.Label("model", doc.Model) + "," + promtext.Label("psid", doc.PSID) + "," + promtext.Label("version", doc.Firmware)
			}
			firmware[builds[build]]++
		}
		if n.IsSwitch() {
			doc := Device{Sensors: d.sensors(), Fans: d.fans()}
			switches.add(node, orNaN(doc.Celsius()), orNaN(doc.SlowestFan()))
		}
		for r := range f.PortsOf(i) {
			if !hasCable(f, r) {
				continue
			}
			e := d.end(r.Num)
			if !e.knows(modulePart) || !e.knows(bitErrorsPart) {
				unknowns++
			}
			if e.known != 0 && detail(r) && e.link.current(f, nil, r) == e.link {
				figures := e.figures()
				ports.add(promtext.PortLabels(node, r.Num), figures[:]...)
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
		if labels := promtext.PortLabels(nodeLabels(f, found.Port.Node), found.Port.Num) + "," + promtext.Label("kind", found.Kind); !found.Notice && !written[labels] {
			w.Sample(labels, 1)
			written[labels] = true
		}
	}
	switches.write(w)
	ports.write(w)
}
