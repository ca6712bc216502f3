package health

import (
	"errors"
	"math/bits"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// A back-off doubles from the first to the longest.
const (
	firstBackoff   = time.Minute
	longestBackoff = 4 * time.Hour
)

// parts is a set of the things that are read, each of which can fail alone.
type parts uint8

const (
	modulePart parts = 1 << iota
	bitErrorsPart
	lastDownPart
	fecPart
	generalPart
	labelPart
	sensorsPart
	fansPart

	registerParts = ^(fecPart | generalPart)
)

// A cause is why something could not be read.
type cause uint8

const (
	noCause cause = iota
	silent
	busy
	refused
	unsupported
	nonsense
	// interrupted is no fault of the device's: it has gone, or we have to stop.
	interrupted
)

func (c cause) Error() string {
	return [...]string{
		"not read yet", "the device does not answer", "the device is busy", "the device refuses",
		"the device does not have it", "the device's answer makes no sense", "not read yet",
	}[c]
}

func causeOf(err error) cause {
	if c, ok := errors.AsType[cause](err); ok {
		return c
	}
	if _, ok := errors.AsType[mad.NoResponse](err); ok {
		return silent
	}
	switch status, answered := errors.AsType[iba.Status](err); {
	case err == nil:
		return noCause
	case errors.Is(err, iba.ErrShort):
		return nonsense
	case !answered:
		return interrupted
	case status&iba.StatusBusy != 0:
		return busy
	case status == iba.StatusUnsupportedAttribute || status == iba.StatusUnsupportedRegister:
		return unsupported
	}
	return refused
}

// A backoff keeps us from asking again what has failed. The zero value has not.
type backoff struct {
	until    stamp
	failures uint8
	cause    cause
}

func (b backoff) isOver() bool { return stampOf(time.Now()) >= b.until }

func (b backoff) after(failure cause) backoff {
	const doublings = 10
	wait := min(firstBackoff<<b.failures, longestBackoff)
	return backoff{until: stampOf(time.Now().Add(wait)), failures: min(b.failures+1, doublings), cause: failure}
}

// progress says which parts of a device or a port are known, and why others are not.
type progress struct {
	failed *[8]backoff // by part; nil unless one has; replaced, never edited
	known  parts
}

func (p *progress) knows(part parts) bool { return p.known&part != 0 }

func (p *progress) backoff(part parts) backoff {
	if p.failed == nil {
		return backoff{}
	}
	return p.failed[bits.TrailingZeros8(uint8(part))]
}

func (p *progress) setBackoff(part parts, b backoff) {
	if p.backoff(part) == b {
		return
	}
	var all [8]backoff
	if p.failed != nil {
		all = *p.failed
	}
	all[bits.TrailingZeros8(uint8(part))] = b
	p.failed = nil
	if all != [8]backoff{} {
		p.failed = new(all)
	}
}
