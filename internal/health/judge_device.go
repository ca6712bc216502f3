package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

func judgeChassis(i fabric.NodeIndex, d *device) (findings []Finding) {
	var hot, fans []string
	var excess float64
	for _, s := range d.sensors() {
		if s.Limit != 0 && s.Celsius >= s.Limit-heatMargin {
			hot = append(hot, fmt.Sprintf("Sensor %d (%s) is at %.0f °C, and its limit is %.0f.", s.Index, s.Name, s.Celsius, s.Limit))
			excess = max(excess, s.Celsius-s.Limit+heatMargin)
		}
	}
	for _, fan := range d.fans() {
		if fan.State != "ok" {
			fans = append(fans, fmt.Sprintf("Fan %d is too %s, at %d rpm.", fan.Index, fan.State, fan.RPM))
		}
	}
	if len(hot) > 0 {
		findings = append(findings, Finding{
			Kind: SwitchHot, Port: fabric.PortRef{Node: i}, Summary: "A switch is too hot", Evidence: strings.Join(hot, " "), Weight: excess,
			Remedy: "Check its fans, the direction of its airflow, and the air that it takes in.",
		})
	}
	if len(fans) > 0 {
		findings = append(findings, Finding{
			Kind: FanFault, Port: fabric.PortRef{Node: i}, Summary: "A switch's fan is failing", Evidence: strings.Join(fans, " "), Weight: float64(len(fans)),
			Remedy: "Reseat or replace the fan. The switch's serial number is " + orUnknown(d.knownLabel().serial) + ".",
		})
	}
	return findings
}

func (d *device) sensors() []Sensor {
	if !d.knows(sensorsPart) {
		return nil
	}
	return d.chassis.sensors
}

func (d *device) fans() []Fan {
	if !d.knows(fansPart) {
		return nil
	}
	return d.chassis.fans
}

func (d *device) knownLabel() label {
	if !d.knows(labelPart) {
		return label{}
	}
	return d.label
}

// A board is a model of device. Each PSID has firmware of its own.
type board struct {
	deviceID uint16
	psid     [16]byte
}

func judgeFirmware(f *fabric.Fabric, s *state) (findings []Finding) {
	boards := map[board]map[iba.FirmwareVersion][]fabric.NodeIndex{}
	for i, n := range f.Present() {
		if d := s.device(n.Info.NodeGUID); d.knows(generalPart) {
			b := board{d.general.deviceID, d.general.psid}
			if boards[b] == nil {
				boards[b] = map[iba.FirmwareVersion][]fabric.NodeIndex{}
			}
			boards[b][d.general.firmware] = append(boards[b][d.general.firmware], i)
		}
	}
	for b, running := range boards {
		if len(running) > 1 {
			findings = append(findings, mixedFirmware(f, b, running))
		}
	}
	return findings
}

func mixedFirmware(f *fabric.Fabric, b board, running map[iba.FirmwareVersion][]fabric.NodeIndex) Finding {
	const mostListed = 5
	versions := slices.SortedFunc(maps.Keys(running), func(a, b iba.FirmwareVersion) int {
		return cmp.Or(cmp.Compare(len(running[b]), len(running[a])), slices.Compare(b[:], a[:]))
	})
	found := Finding{
		Kind: FirmwareDiffers, Notice: true, Summary: "Devices of one model run different firmware",
		Evidence: fmt.Sprintf("%s with PSID %s: %v on %d", modelName(b.deviceID), text(b.psid[:]), versions[0], len(running[versions[0]])),
		Remedy:   "Bring them to one version. heddle inventory lists them all.",
	}
	for rank, version := range versions[1:min(len(versions), mostListed)] {
		first := slices.MinFunc(running[version], func(a, b fabric.NodeIndex) int {
			return cmp.Compare(f.Nodes[a].Info.NodeGUID, f.Nodes[b].Info.NodeGUID)
		})
		found.Evidence += fmt.Sprintf("; %v on %s", version, f.Name(first))
		if others := len(running[version]) - 1; others > 0 {
			found.Evidence += fmt.Sprintf(" and %d more", others)
		}
		if rank == 0 {
			found.Port = fabric.PortRef{Node: first}
		}
		found.Weight += float64(len(running[version]))
	}
	if len(versions) > mostListed {
		found.Evidence += fmt.Sprintf("; and %d more versions", len(versions)-mostListed)
	}
	found.Evidence += "."
	return found
}

var modelNames = map[uint16]string{
	0xc738: "SwitchX", 0xcb20: "Switch-IB", 0xcf08: "Switch-IB 2", 0xd2f0: "Quantum", 0xd2f2: "Quantum-2", 0xd2f4: "Quantum-3",
	0x1003: "ConnectX-3", 0x1011: "Connect-IB", 0x1013: "ConnectX-4", 0x1017: "ConnectX-5", 0x101b: "ConnectX-6",
	0x1021: "ConnectX-7", 0x1023: "ConnectX-8", 0xa2d6: "BlueField-2", 0xa2dc: "BlueField-3",
}

func modelName(deviceID uint16) string {
	if name, ok := modelNames[deviceID]; ok {
		return name
	}
	return fmt.Sprintf("device 0x%04x", deviceID)
}
