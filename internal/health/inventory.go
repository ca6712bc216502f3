package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
)

// A Device is a switch or an adapter as operators are told of it. Its text is safe to print, and what is unknown is left out.
type Device struct {
	Node         string   `json:"node"`
	NodeGUID     iba.GUID `json:"node_guid"`
	Type         string   `json:"type" enum:"switch,adapter,router"`
	Status       string   `json:"status" enum:"warning,unknown,ok"`
	Findings     []string `json:"findings" doc:"The kinds, as doctor names them"`
	VendorID     uint32   `json:"vendor_id"`
	DeviceID     uint16   `json:"device_id"`
	Model        string   `json:"model,omitempty" example:"Quantum-2"`
	Product      string   `json:"product,omitempty"`
	PartNumber   string   `json:"part_number,omitempty"`
	SerialNumber string   `json:"serial_number,omitempty"`
	PSID         string   `json:"psid,omitempty"`
	Firmware     string   `json:"firmware,omitempty" example:"31.2012.1024"`
	Uptime       *int64   `json:"uptime_seconds,omitempty"`
	Sensors      []Sensor `json:"sensors,omitempty"`
	Fans         []Fan    `json:"fans,omitempty"`
	Unknown      string   `json:"unknown,omitempty" doc:"Why the firmware, or a switch's sensors or fans, are left out"`
}

var nodeTypes = map[iba.NodeType]string{iba.NodeSwitch: "switch", iba.NodeCA: "adapter", iba.NodeRouter: "router"}

// RankDevices puts the worst first, and then switches.
func RankDevices(devices []Device) {
	slices.SortFunc(devices, func(a, b Device) int {
		return cmp.Or(cmp.Compare(statusRank(a.Status), statusRank(b.Status)), strings.Compare(b.Type, a.Type),
			resolve.Compare(a.Node, b.Node), cmp.Compare(a.NodeGUID, b.NodeGUID))
	})
}

// Device describes one node.
func (m *Monitor) Device(f *fabric.Fabric, i fabric.NodeIndex) Device {
	n := f.Nodes[i]
	d := m.state.device(n.Info.NodeGUID)
	l := d.knownLabel()
	doc := Device{
		Node: f.Name(i), NodeGUID: n.Info.NodeGUID, Type: nodeTypes[n.Info.NodeType], Status: sound, VendorID: n.Info.VendorID, DeviceID: n.Info.DeviceID,
		Findings: append([]string{}, m.Warnings(f, fabric.PortRef{Node: i})...),
		Product:  l.product, PartNumber: l.part, SerialNumber: l.serial, Sensors: d.sensors(), Fans: d.fans(),
	}
	if g := &d.general; d.knows(generalPart) {
		doc.DeviceID, doc.PSID, doc.Firmware = g.deviceID, text(g.psid[:]), g.firmware.String()
		doc.Uptime = new(int64(g.uptime) + int64(time.Since(g.readAt.time())/time.Second))
	}
	if doc.VendorID == iba.VendorNVIDIA && doc.DeviceID != 0 {
		doc.Model = modelName(doc.DeviceID)
	}
	for _, part := range [...]parts{fansPart, sensorsPart, generalPart} {
		if !d.knows(part) && (part == generalPart || n.IsSwitch()) {
			doc.Status, doc.Unknown = unknown, d.whyUnknown(n, &d.progress, part)
		}
	}
	if len(doc.Findings) > 0 {
		doc.Status = warning
	}
	return doc
}

// Celsius is that of the hottest sensor, or nil.
func (d *Device) Celsius() *float64 {
	if len(d.Sensors) == 0 {
		return nil
	}
	return new(slices.MaxFunc(d.Sensors, func(a, b Sensor) int { return cmp.Compare(a.Celsius, b.Celsius) }).Celsius)
}

// SlowestFan is in rpm, or nil.
func (d *Device) SlowestFan() *float64 {
	if len(d.Fans) == 0 {
		return nil
	}
	return new(float64(slices.MinFunc(d.Fans, func(a, b Fan) int { return cmp.Compare(a.RPM, b.RPM) }).RPM))
}
