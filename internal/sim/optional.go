package sim

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// optionalAttribute serves what only some devices have.
func (r *request) optionalAttribute() iba.Status {
	switch v := r.device.habits.vendor; {
	case r.Attribute == iba.AttrMellanoxPortInfo && (v == nil || v.Blocks[r.Attribute] == nil):
		return r.mellanoxPortInfo()
	case r.Attribute >= iba.AttrVirtualizationInfo && r.Attribute <= iba.AttrVPortPKeyTable && r.end.virtual() != nil:
		return r.virtualAttribute(r.end.virtual())
	case v != nil:
		return r.vendorAttribute(v)
	}
	return iba.StatusUnsupportedAttribute
}

func (r *request) mellanoxPortInfo() iba.Status {
	p := r.addressed(r.Modifier)
	if p == nil {
		return r.badModifier()
	}
	var info iba.MellanoxPortInfo
	info.Decode(r.data[:])
	if r.isSet() && info.StateChangeEnable != 0 {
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

// Quirks are habits that some real devices have. They outlast a reboot.
type Quirks struct {
	// RefusesPortInfo, if set, picks the Sets that are refused whole.
	RefusesPortInfo func(held, asked *iba.PortInfo) bool
	// NeedsReset makes it a broken rule to arm a host's port whose MTU or lanes have changed since its link came up.
	NeedsReset bool
	// Port0Time is how long a Set of a switch's port 0 takes.
	Port0Time time.Duration
	// LocksSpeeds hides a switch's extended speeds until its port 0 has been read with bit 31.
	LocksSpeeds bool
}

// Vendor is the state of the attributes that NVIDIA's devices have.
type Vendor struct {
	Capabilities iba.SMPCapabilities
	// Blocks holds each attribute's data, whatever the modifier. A Set replaces it.
	Blocks map[iba.AttributeID]*[iba.SMPDataSize]byte
}

// An Agent is one node's subnet management agent, for changing its habits.
type Agent struct {
	guard *guard
	node  fabric.NodeIndex
}

// Agent returns a node's.
func (n *Network) Agent(node fabric.NodeIndex) Agent { return Agent{n.guard, node} }

// SetQuirks replaces the quirks.
func (a Agent) SetQuirks(q Quirks) {
	a.guard.editDevice(a.node, func(d *device) { d.habits.quirks = &q })
}

// SetVendor gives the node NVIDIA's attributes.
func (a Agent) SetVendor(v Vendor) {
	a.guard.editDevice(a.node, func(d *device) { d.habits.vendor = &v })
}

// VendorBlock returns what one of them holds.
func (a Agent) VendorBlock(attribute iba.AttributeID) (data [iba.SMPDataSize]byte) {
	a.guard.editDevice(a.node, func(d *device) { data = *d.habits.vendor.Blocks[attribute] })
	return data
}

// MostWaiting is the most SMPs that the agent has held at once since the last call, if it has a service time.
func (a Agent) MostWaiting() (most int) {
	a.guard.editDevice(a.node, func(d *device) { most, d.processor.mostWaiting = d.processor.mostWaiting, 0 })
	return most
}

func (r *request) vendorAttribute(v *Vendor) iba.Status {
	data := v.Blocks[r.Attribute]
	switch {
	case r.Attribute == iba.AttrSMPCapabilities && r.Modifier == iba.SMPCapabilitiesModifier && !r.isSet():
		v.Capabilities.Append(r.reply())
	case data == nil:
		return iba.StatusUnsupportedAttribute
	case r.isSet():
		*data = *r.data
	default:
		*r.data = *data
	}
	return 0
}
