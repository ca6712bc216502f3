package sim

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
)

// virtualAttribute serves the attributes of virtual ports.
func (r *request) virtualAttribute(v *virtualization) iba.Status {
	index, block := int(r.Modifier>>16), int(uint16(r.Modifier))
	if v.IndexInLowBits {
		index, block = block, 0
	}
	switch {
	case r.Attribute == iba.AttrVirtualizationInfo:
		return r.virtualizationInfo(v)
	case r.Attribute == iba.AttrVPortState && !r.isSet():
		var states iba.VPortState
		for i := range states.States {
			states.States[i] = iba.PortDown
			if at := int(r.Modifier)*len(states.States) + i; at < len(v.ports) && v.ports[at] != nil {
				states.States[i] = v.ports[at].info.State
			}
		}
		states.Append(r.reply())
		return 0
	case index >= len(v.ports) || v.ports[index] == nil:
		return iba.StatusInvalidField // a function may end while a request is on its way
	case r.Attribute == iba.AttrVPortInfo:
		return r.vPortInfo(v, v.ports[index])
	case r.Attribute == iba.AttrVPortPKeyTable && block*iba.PKeyBlockSize < virtualPKeys:
		return r.keyBlock(&v.ports[index].pKeys, block*iba.PKeyBlockSize, virtualPKeys)
	case r.isSet():
		return r.badModifier()
	case r.Attribute == iba.AttrVNodeInfo:
		(&iba.VNodeInfo{PartitionCap: virtualPKeys, LocalPortNum: 1, NumPorts: 1, NodeGUID: v.ports[index].info.PortGUID}).Append(r.reply())
		return 0
	case r.Attribute == iba.AttrVNodeDescription:
		*r.data = iba.Describe(fmt.Sprintf("%s vf%d", r.device.description, index)).Bytes
		return 0
	}
	return iba.StatusUnsupportedAttribute
}

func (r *request) virtualizationInfo(v *virtualization) iba.Status {
	var asked iba.VirtualizationInfo
	asked.Decode(r.data[:])
	if r.isSet() {
		if v.enabled != asked.Enabled {
			v.enabled = asked.Enabled
			v.restart()
		}
		for _, function := range v.functions(0) {
			if asked.ClientReregister {
				function.reregistrations++
			}
		}
	}
	(&iba.VirtualizationInfo{Capacity: virtualCapacity, Top: uint16(len(v.ports) - 1), Enabled: v.enabled, StateChange: v.changed}).Append(r.reply())
	return 0
}

func (r *request) vPortInfo(v *virtualization, function *virtualPort) iba.Status {
	var asked iba.VPortInfo
	asked.Decode(r.data[:])
	if r.isSet() {
		switch from := function.info.State; {
		case asked.State == iba.PortStateNoChange:
		case from == iba.PortDown || asked.State <= from || asked.State > iba.PortActive || v.NeedsArmed && asked.State != from+1:
			return iba.StatusInvalidField
		default:
			function.info.State = asked.State
		}
		if function.info.NeedsLID {
			function.info.LID = asked.LID
		}
		if asked.ClientReregister {
			function.reregistrations++
		}
	}
	if function == v.ports[0] {
		function.info.PortGUID = r.end.guid
	}
	function.info.Append(r.reply())
	return 0
}
