package smp

import (
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

var (
	// ErrNoPath is the cause where no directed route leads to a port.
	ErrNoPath = errors.New("no directed route leads there")
	// ErrStale ends a request whose port has gone or restarted since it was made.
	// The port may be another device's by now, so the callback must not touch it.
	ErrStale = errors.New("the port has changed")
)

// An Error is a request that failed. Err is an iba.Status, mad.NoResponse,
// ErrNoPath, or what was wrong with the answer.
type Error struct {
	Method iba.Method
	Op
	Place string
	Path  Path
	Err   error
}

func (e *Error) Error() string {
	if e.Congestion {
		return fmt.Sprintf("%v(%s) on %s at LID %d: %v", e.Method, e.Attribute.CongestionName(), e.Place, e.LID, e.Err)
	}
	where := "on"
	if e.Beyond {
		where = "beyond"
	}
	return fmt.Sprintf("%v(%s) %s %s via %v: %v", e.Method, e.Attribute.SMName(), where, e.Place, e.Path, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Unanswered reports whether a request failed with no word from the device.
func Unanswered(err error) bool {
	_, silent := errors.AsType[mad.NoResponse](err)
	return silent
}

// Refused reports whether a device answered with an error.
func Refused(err error) bool {
	_, refused := errors.AsType[iba.Status](err)
	return refused
}
