package sim

import "github.com/heddle-fabric/heddle/iba"

// optionalAttribute serves what only some devices have.
func (r *request) optionalAttribute() iba.Status {
	if r.Attribute == iba.AttrMellanoxPortInfo {
		return r.mellanoxPortInfo()
	}
	return iba.StatusUnsupportedAttribute
}

func (r *request) mellanoxPortInfo() iba.Status {
	p := r.addressed(r.Modifier)
	if p == nil {
		return r.badModifier()
	}
	var info iba.MellanoxPortInfo
	if info.Decode(r.data[:]); r.isSet() && info.StateChangeEnable != 0 {
		p.fdr10Enabled = p.fastest == iba.FDR10 && info.LinkSpeedEnabled&iba.MellanoxFDR10 != 0
	}
	info = iba.MellanoxPortInfo{}
	if p.fastest == iba.FDR10 {
		info.LinkSpeedSupported = iba.MellanoxFDR10
	}
	if p.fdr10Enabled {
		info.LinkSpeedEnabled = iba.MellanoxFDR10
	}
	if p.speed == iba.FDR10 {
		info.LinkSpeedActive = iba.MellanoxFDR10
	}
	info.Append(r.reply())
	return 0
}
