package program

import (
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
)

var errOtherValues = errors.New("it holds other values than were written")

// A congestionSet is one of the Sets that an end port gets.
type congestionSet struct {
	attribute iba.AttributeID
	modifier  uint32
	value     iba.Layout
	// taken judges the answer, which is as long as any attribute.
	taken func(answer []byte) bool
}

// congestionSets are in OpenSM's order. A router gets none.
func congestionSets(wanted *config.Congestion, node *iba.NodeInfo) (sets []congestionSet) {
	switch node.NodeType {
	case iba.NodeSwitch:
		ports := int(node.NumPorts)
		sets = append(sets, congestionSet{iba.AttrSwitchCongestionSetting, 0, &wanted.Switch, func(answer []byte) bool { return switchTook(&wanted.Switch, ports, answer) }})
	case iba.NodeCA:
		sets = append(sets, congestionSet{iba.AttrCACongestionSetting, 0, &wanted.Adapter, func(answer []byte) bool { return adapterTook(&wanted.Adapter, answer) }})
		for i := range wanted.Table {
			block := &wanted.Table[i]
			sets = append(sets, congestionSet{iba.AttrCongestionControlTable, uint32(i), block, func(answer []byte) bool { return tableTook(block, i, answer) }})
		}
	}
	return sets
}

// switchTook compares what the control map selects. Sites write masks of all ones, and a switch need keep only the bits of the ports that it has.
func switchTook(wanted *iba.SwitchCongestionSetting, ports int, answer []byte) bool {
	var held iba.SwitchCongestionSetting
	_ = held.Decode(answer)
	samePorts := func(a, b *[32]byte) bool {
		for port := 1; port <= ports; port++ {
			if at := len(a) - 1 - port/8; (a[at]^b[at])>>(port%8)&1 != 0 {
				return false
			}
		}
		return true
	}
	holds := func(bit uint32, same bool) bool { return same || wanted.ControlMap&bit == 0 }
	return holds(iba.ControlVictimMask, samePorts(&held.VictimMask, &wanted.VictimMask)) &&
		holds(iba.ControlCreditMask, samePorts(&held.CreditMask, &wanted.CreditMask)) &&
		holds(iba.ControlThreshold, held.Threshold == wanted.Threshold && held.PacketSize == wanted.PacketSize) &&
		holds(iba.ControlStarvation, held.StarvationThreshold == wanted.StarvationThreshold && held.StarvationDelay == wanted.StarvationDelay) &&
		holds(iba.ControlMarkingRate, held.MarkingRate == wanted.MarkingRate)
}

func adapterTook(wanted *iba.CACongestionSetting, answer []byte) bool {
	var held iba.CACongestionSetting
	_ = held.Decode(answer)
	for sl, entry := range wanted.Entries {
		if wanted.ControlMap>>sl&1 != 0 && held.Entries[sl] != entry {
			return false
		}
	}
	return held.PortControl == wanted.PortControl
}

// tableTook leaves out the entries beyond the limit, which are never used.
func tableTook(wanted *iba.CongestionControlTable, block int, answer []byte) bool {
	var held iba.CongestionControlTable
	_ = held.Decode(answer)
	used := min(int(wanted.Limit)+1-block*iba.CongestionBlockSize, iba.CongestionBlockSize)
	return held.Limit == wanted.Limit && slices.Equal(held.Entries[:used], wanted.Entries[:used])
}

// isFinal reports whether asking the same again would get the same answer.
func isFinal(err error) bool {
	status, _ := errors.AsType[iba.Status](err)
	return errors.Is(err, errOtherValues) || status == iba.StatusBadVersion || status == iba.StatusUnsupportedMethod || status == iba.StatusUnsupportedAttribute
}
