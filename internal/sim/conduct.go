package sim

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// A Conduct is what a device's SMA does with one attribute. It outlasts a reboot.
type Conduct uint8

// The conducts.
const (
	Obeys    Conduct = iota
	Refuses          // a Set changes nothing, and is answered with an error
	Discards         // a Set changes nothing, and is answered as a Get is
	Ignores          // neither a Get nor a Set is answered
)

func (c Conduct) String() string { return [...]string{"obeys", "refuses", "discards", "ignores"}[c] }

// habits are those of a device's subnet management agent.
type habits struct {
	conduct map[iba.AttributeID]Conduct
	service time.Duration
	quirks  *Quirks
	vendor  *Vendor

	unlocked bool           // see LocksSpeeds
	unreset  map[uint8]bool // see NeedsReset
}

// takes is how long the agent needs for a request.
func (a *habits) takes(h *iba.Header) time.Duration {
	if a.quirks != nil && h.Method == iba.MethodSet && h.Attribute == iba.AttrPortInfo && uint8(h.Modifier) == 0 {
		return max(a.service, a.quirks.Port0Time)
	}
	return a.service
}
