package discover

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// askVendor reads an attribute that the device may lack, which it shows by an error.
func askVendor[T any, P smp.Attribute[T]](rd *reading, attribute iba.AttributeID, modifier uint32, take func(P)) {
	rd.askIf(smp.Refused, attribute, modifier, false, func(data []byte) {
		var value T
		_ = P(&value).Decode(data) // each of these fits in an SMP
		take(&value)
	})
}

func (rd *reading) note(feature fabric.Features, has bool) {
	if has {
		rd.features |= feature
	}
}

// readFeatures finds out what another manager has turned on in one of NVIDIA's switches.
func (rd *reading) readFeatures() {
	if rd.node.VendorID != iba.VendorNVIDIA || !hasVendorAttributes(rd.node) {
		return
	}
	if rd.ports[0].CapabilityMask.Has(iba.CapHierarchyInfo) {
		askVendor(rd, iba.AttrHierarchyInfo, 1, func(h *iba.HierarchyInfo) { rd.note(fabric.Planes, h.HasPlanes()) })
	}
	askVendor(rd, iba.AttrSMPCapabilities, iba.SMPCapabilitiesModifier, func(has *iba.SMPCapabilities) {
		rd.note(fabric.Planes, has.Has(iba.FeaturePlaneFilter))
		if has.Has(iba.FeatureAdaptiveRouting) || has.Has(iba.FeatureAdaptiveRouting2) {
			rd.features |= fabric.CanAdapt
			askVendor(rd, iba.AttrAdaptiveRoutingInfo, 0, func(a *iba.AdaptiveRoutingInfo) { rd.note(fabric.AdaptiveRouting, a.On()) })
		}
		if has.Has(iba.FeaturePrivateLFT) {
			askVendor(rd, iba.AttrPrivateLFTInfo, 0, func(p *iba.PrivateLFTInfo) { rd.note(fabric.PrivateTables, p.ActiveMode != 0) })
		}
		if has.Has(iba.FeatureExtendedNodeInfo) {
			askVendor(rd, iba.AttrExtendedNodeInfo, 0, func(n *iba.ExtendedNodeInfo) { rd.note(fabric.Planes, n.MostPlanes > 1) })
		}
		if has.Has(iba.FeatureCongestion) {
			rd.readCongestion()
		}
		if has.Has(iba.FeatureSHARP) && has.Has(iba.FeatureExtendedPortInfo) {
			askVendor(rd, iba.AttrMellanoxPortInfo, 0, func(p *iba.ExtendedPortInfo) { rd.note(fabric.SHARP, p.SHARP) })
		}
	})
}

// readCongestion needs routes, so it is for a fabric that is running. A switch with a key of that class stays silent.
func (rd *reading) readCongestion() {
	f, op := rd.s.Fabric, rd.op
	if !rd.s.ReadsCongestion || !op.Port.Valid() || !rd.ports[0].LID.IsUnicast() || f.Port(f.Origin).Info.PortState != iba.PortActive || f.Port(op.Port).Info.PortState != iba.PortActive {
		return
	}
	op.Attribute, op.Congestion, op.LID, op.Tries = iba.AttrSwitchCongestion, true, rd.ports[0].LID, 1
	rd.out++
	smp.Get(rd.s, op, func(c iba.SwitchCongestion, err error) {
		rd.note(fabric.CongestionControl, err == nil && (c.Bit0 || c.Bit2))
		rd.finish()
	})
}

// hasVendorAttributes leaves out the InfiniScale switches, which may meet them with silence.
func hasVendorAttributes(info *iba.NodeInfo) bool { return info.DeviceID >= 0xc738 }

// mayBeAggregator picks the adapter on the last port of a switch that has SHARP, unless its device ID has already told.
func mayBeAggregator(f *fabric.Fabric, from fabric.PortRef, info *iba.NodeInfo) bool {
	near := f.Nodes[from.Node]
	return near.Features&fabric.SHARP != 0 && from.Num == near.Info.NumPorts && info.NodeType == iba.NodeCA &&
		info.VendorID == iba.VendorNVIDIA && info.DeviceID != iba.DeviceAggregationNode
}

func (rd *reading) readSpecialPort() {
	askVendor(rd, iba.AttrMellanoxPortInfo, uint32(rd.node.LocalPortNum), func(p *iba.ExtendedPortInfo) {
		rd.note(fabric.AggregationNode, p.IsAggregationNode())
	})
}
