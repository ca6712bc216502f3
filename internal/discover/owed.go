package discover

import "github.com/heddle-fabric/heddle/internal/fabric"

// owed is what each switch has yet to report of something that we already know.
type owed map[fabric.NodeIndex]reports

type reports uint8

const (
	stateChange reports = 1 << iota // for a link that we have found down, or have reset
	resetTrap                       // for a link that we have reset
)

// settle takes a report, and says whether it was owed.
func (o owed) settle(sw fabric.NodeIndex, r reports) (was bool) {
	was = o[sw]&r != 0
	o[sw] &^= r
	if o[sw] == 0 {
		delete(o, sw)
	}
	return was
}
