package discover

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

func (rd *reading) note(feature fabric.Features, has bool) {
	if has {
		rd.features |= feature
	}
}

// readFeatures finds out what another manager has turned on in one of NVIDIA's switches.
// One that does not list its capabilities, as on ibsim, has none.
func (rd *reading) readFeatures() {
	if rd.node.VendorID != iba.VendorNVIDIA || !hasVendorAttributes(rd.node) {
		return
	}
	if rd.ports[0].CapabilityMask.Has(iba.CapHierarchyInfo) {
		askOptional(rd, iba.AttrHierarchyInfo, 1, fabric.Unread, func(h *iba.HierarchyInfo) { rd.note(fabric.Planes, h.HasPlanes()) })
	}
	askOptional(rd, iba.AttrSMPCapabilities, iba.SMPCapabilitiesModifier, 0, func(has *iba.SMPCapabilities) {
		rd.note(fabric.Planes, has.Has(iba.FeaturePlaneFilter))
		if has.Has(iba.FeatureAdaptiveRouting) || has.Has(iba.FeatureAdaptiveRouting2) {
			rd.features |= fabric.CanAdapt
			askOptional(rd, iba.AttrAdaptiveRoutingInfo, 0, fabric.Unread, func(a *iba.AdaptiveRoutingInfo) { rd.note(fabric.AdaptiveRouting, a.On()) })
		}
		if has.Has(iba.FeaturePrivateLFT) {
			askOptional(rd, iba.AttrPrivateLFTInfo, 0, fabric.Unread, func(p *iba.PrivateLFTInfo) { rd.note(fabric.PrivateTables, p.ActiveMode != 0) })
		}
		if has.Has(iba.FeatureExtendedNodeInfo) {
			askOptional(rd, iba.AttrExtendedNodeInfo, 0, fabric.Unread, func(n *iba.ExtendedNodeInfo) { rd.note(fabric.Planes, n.MostPlanes > 1) })
		}
		if has.Has(iba.FeatureCongestion) {
			rd.readCongestion()
		}
		if has.Has(iba.FeatureSHARP) && has.Has(iba.FeatureExtendedPortInfo) {
			askOptional(rd, iba.AttrMellanoxPortInfo, 0, 0, func(p *iba.ExtendedPortInfo) { rd.note(fabric.SHARP, p.SHARP) })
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
	askOptional(rd, iba.AttrMellanoxPortInfo, uint32(rd.node.LocalPortNum), 0, func(p *iba.ExtendedPortInfo) {
		rd.note(fabric.AggregationNode, p.IsAggregationNode())
	})
}
