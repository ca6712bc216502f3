package lnd

import "time"

const (
	// pollFor outlasts the other end's copy of the largest message. Sleeping and waking would cost as much again.
	pollFor = 250 * time.Microsecond
	// maxPollRest bounds the waits that go without polling after it has failed, as
	// it does when messages are rare or the processors are all busy.
	maxPollRest = 256
)

// Poller waits a moment for something without sleeping, unless that has lately been
// in vain. It has one user at a time.
type Poller struct{ rest, backoff int }

// Poll calls arrived until it is true, and reports whether it was in time.
func (p *Poller) Poll(arrived func() bool) bool {
	if p.rest > 0 {
		p.rest--
		return false
	}
	for start := time.Now(); time.Since(start) < pollFor; {
		if arrived() {
			p.backoff /= 2
			return true
		}
	}
	p.rest, p.backoff = p.backoff, min(2*p.backoff+1, maxPollRest)
	return false
}
