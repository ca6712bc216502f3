package program

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// unmetRates has a finding for each forced width or speed that leaves some ports nothing that they support. Those keep what they have.
func unmetRates(f *fabric.Fabric, o *config.Settings) (findings []fabric.Finding) {
	if o == nil {
		return nil
	}
	check := func(option string, value uint8, limits bool, unmet func(p, near, far *iba.PortInfo) bool) {
		if value == 0 || !limits {
			return
		}
		var ports []fabric.PortRef
		for i := range f.Present() {
			for r, p := range f.PortsOf(i) {
				if p.Peer.Valid() && unmet(p.Info, f.Port(f.EndPort(r)).Info, f.Port(f.EndPort(p.Peer)).Info) {
					ports = append(ports, r)
				}
			}
		}
		if len(ports) > 0 {
			text := fmt.Sprintf("%s %d has no effect on %s: it allows nothing that is supported there", option, value, somePorts(f, ports))
			findings = append(findings, fabric.Finding{Kind: fabric.SettingRefused, Port: ports[0], Text: text})
		}
	}
	check("force_link_width", uint8(o.ForceLinkWidth), o.ForceLinkWidth != allWidths, func(p, near, _ *iba.PortInfo) bool {
		return forcedWidth(o.ForceLinkWidth, near)&p.LinkWidthSupported == 0
	})
	check("force_link_speed", o.ForceLinkSpeed, o.ForceLinkSpeed != allSpeeds, func(p, _, _ *iba.PortInfo) bool {
		return o.ForceLinkSpeed&p.LinkSpeedSupported == 0
	})
	check("force_link_speed_ext", o.ForceLinkSpeedExt, o.ForceLinkSpeedExt < noExtendedSpeeds, func(p, near, far *iba.PortInfo) bool {
		return (near.CapabilityMask & far.CapabilityMask).Has(iba.CapExtendedSpeeds) && p.LinkSpeedExtSupported != 0 && o.ForceLinkSpeedExt&p.LinkSpeedExtSupported == 0
	})
	return findings
}

// somePorts names the first, and counts the rest.
func somePorts(f *fabric.Fabric, ports []fabric.PortRef) string {
	if len(ports) == 1 {
		return f.PortName(ports[0])
	}
	return fmt.Sprintf("%s and %d more", f.PortName(ports[0]), len(ports)-1)
}
