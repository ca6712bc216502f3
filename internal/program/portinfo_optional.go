package program

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// optionals are the settings that a link works without. A device may refuse a whole Set over any of them.
var optionals = [...]struct {
	name string
	copy func(to, from *iba.PortInfo)
}{
	{"inbound partition enforcement", func(to, from *iba.PortInfo) { to.PartitionEnforcementInbound = from.PartitionEnforcementInbound }},
	{"outbound partition enforcement", func(to, from *iba.PortInfo) { to.PartitionEnforcementOutbound = from.PartitionEnforcementOutbound }},
	{"the link width", func(to, from *iba.PortInfo) { to.LinkWidthEnabled = from.LinkWidthEnabled }},
	{"the link speed", func(to, from *iba.PortInfo) {
		to.LinkSpeedEnabled, to.LinkSpeedExtEnabled = from.LinkSpeedEnabled, from.LinkSpeedExtEnabled
	}},
	{"the head-of-queue lifetime", func(to, from *iba.PortInfo) { to.HOQLife = from.HOQLife }},
	{"VLStallCount", func(to, from *iba.PortInfo) { to.VLStallCount = from.VLStallCount }},
	{"VLHighLimit", func(to, from *iba.PortInfo) { to.VLHighLimit = from.VLHighLimit }},
	{"the error thresholds", func(to, from *iba.PortInfo) {
		to.LocalPhyErrors, to.OverrunErrors = from.LocalPhyErrors, from.OverrunErrors
	}},
	{"polling when down", func(to, from *iba.PortInfo) { to.LinkDownDefaultState = from.LinkDownDefaultState }},
}

// A picky port has refused a Set. It gets what is essential first, then each optional setting
// by itself, and then its state alone. A bit stands for each optional setting.
type picky struct {
	tried, refused uint16
	settings       *config.Settings // under which those were
}

// essentials returns wanted, with the optional settings that skipped picks left as the port has them.
func essentials(wanted iba.PortInfo, held *iba.PortInfo, skipped uint16) iba.PortInfo {
	unchanged := held.ForSet()
	for i, setting := range optionals {
		if skipped>>i&1 != 0 {
			setting.copy(&wanted, &unchanged)
		}
	}
	return wanted
}

const allOptionals = 1<<len(optionals) - 1

// pickyState returns nil for a port that has taken all that it was sent.
func (w *portInfo) pickyState(r fabric.PortRef) *picky {
	if len(w.picky) == 0 {
		return nil
	}
	p := w.picky[r]
	if p != nil && p.settings != w.Settings {
		p.tried, p.settings = 0, w.Settings
	}
	return p
}

// nextPiece returns the next Set for a picky port, and the bit of the optional setting in it, if any.
func (w *portInfo) nextPiece(r fabric.PortRef, p *picky) (piece iba.PortInfo, bit uint16, ok bool) {
	held, all := w.s.Fabric.Port(r).Info, w.ideal(r)
	piece = essentials(all, held, allOptionals)
	if w.differs(r, &piece) {
		return piece, 0, true
	}
	for i := range optionals {
		bit := uint16(1) << i
		one := essentials(all, held, allOptionals&^bit)
		switch {
		case one == piece:
			p.tried, p.refused = p.tried&^bit, p.refused&^bit
		case p.tried&bit == 0:
			return one, bit, true
		}
	}
	return piece, 0, false
}

// Declined has a finding for each node that works without some of its settings, and for each option that ports cannot meet.
func (w *Ports) Declined() (findings []fabric.Finding) {
	info := &w.stages.info
	ports := slices.SortedFunc(maps.Keys(info.picky), fabric.PortRef.Compare)
	ports = slices.DeleteFunc(ports, func(r fabric.PortRef) bool { return info.picky[r].refused == 0 || !w.f.Has(r) })
	for len(ports) > 0 {
		first, count, refused := ports[0], 0, uint16(0)
		for ; len(ports) > 0 && ports[0].Node == first.Node; ports = ports[1:] {
			count, refused = count+1, refused|info.picky[ports[0]].refused
		}
		var names []string
		for i, setting := range optionals {
			if refused>>i&1 != 0 {
				names = append(names, setting.name)
			}
		}
		text := fmt.Sprintf("%s refuses %s", w.f.PortName(first), strings.Join(names, ", and "))
		if count > 1 {
			text += fmt.Sprintf(", as do %d more of its ports", count-1)
		}
		findings = append(findings, fabric.Finding{Kind: fabric.SettingRefused, Port: first, Text: text})
	}
	return append(findings, unmetRates(w.f, w.Settings)...)
}
