package traps

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// culprit is the port that a trap from the end port r is about.
func culprit(f *fabric.Fabric, r fabric.PortRef, notice *iba.Notice) fabric.PortRef {
	var details iba.PortDetails
	if r.Num == 0 && notice.TrapNumber >= iba.TrapLinkIntegrity && notice.TrapNumber <= iba.TrapFlowControl &&
		details.Decode(notice.Details[:]) == nil && int(details.PortNum) < len(f.Nodes[r.Node].Ports) {
		r.Num = details.PortNum
	}
	return r
}

// describeTrap leaves out the details, which may hold a key.
func describeTrap(notice *iba.Notice) string {
	switch notice.VendorTrap() {
	case iba.TrapVPortBadPKey:
		return "a wrong P_Key at a virtual port (trap 1257)"
	case iba.TrapVPortBadQKey:
		return "a wrong Q_Key at a virtual port (trap 1258)"
	}
	if !notice.IsGeneric {
		return fmt.Sprintf("a trap of vendor 0x%06x", notice.ProducerType)
	}
	var offender iba.PortDetails // the security traps have the offender's LID in the same place
	_ = offender.Decode(notice.Details[:])
	switch notice.TrapNumber {
	case iba.TrapLinkIntegrity:
		return "too many physical errors (trap 129)"
	case iba.TrapBufferOverrun:
		return "too many buffer overruns (trap 130)"
	case iba.TrapFlowControl:
		return "flow control updates have stopped (trap 131)"
	case iba.TrapBadMKey:
		return fmt.Sprintf("a wrong M_Key from LID %d (trap 256)", offender.LID)
	case iba.TrapBadPKey:
		return fmt.Sprintf("a wrong P_Key from LID %d (trap 257)", offender.LID)
	case iba.TrapBadQKey:
		return fmt.Sprintf("a wrong Q_Key from LID %d (trap 258)", offender.LID)
	case iba.TrapBadPKeyAtSwitch:
		return "a wrong P_Key at a switch port (trap 259)"
	}
	return fmt.Sprintf("trap %d", notice.TrapNumber)
}
