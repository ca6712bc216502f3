package subnet

import (
	"errors"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/mad"
)

// Status says what a manager is doing and has done.
type Status struct {
	GUID     iba.GUID
	State    iba.SMState
	Since    time.Time // in that state
	Priority uint8
	Up       bool // master, and SUBNET UP has been logged
	Sweeping bool
	Busy     bool // a repair, an activation or a sweep that was asked for is under way
	Standbys []Standby
	Losses   flap.Losses // the links that went down within the last day
	// Alarms are the conditions that need an operator, by kind.
	Alarms map[string]string

	Sweeps, Repairs, Traps uint64
	// Setbacks counts the times that routes could not be made, repaired or evened out.
	Setbacks              uint64
	BringUp               time.Duration // from the start of discovery to SUBNET UP
	LastSweep, LastRepair time.Duration
	SMPs                  mad.Stats
}

// A Standby is another manager, as a master sees it.
type Standby struct {
	GUID    iba.GUID
	Current bool // it has a copy of our state, and is keeping up
}

// A Refusal is the outcome of a command that was understood, and has changed nothing.
type Refusal struct{ Cause error }

func (r Refusal) Error() string { return r.Cause.Error() }

// ErrUnconfirmed is wrapped by the outcome of a change that is stored, but that
// some device has yet to confirm. The manager keeps trying.
var ErrUnconfirmed = errors.New("the change is stored, but not yet in the fabric")
