package pace

import "time"

// timing learns how long answers take, and so says how long to wait for one.
type timing struct {
	roundTrip time.Duration
	// slow holds the round trips of the devices that take longer than the rest.
	slow    map[uint64]time.Duration
	longest time.Duration // that a call with a long timeout has taken
	silence int           // times that the window has run out since an answer
}

// mostSlow bounds the devices whose own round trip is remembered.
const mostSlow = 1 << 16

// measure takes the time of an answer. One that came after its call had left the window speaks only of its device.
func (t *timing) measure(device uint64, took time.Duration, inWindow bool) {
	switch {
	case inWindow:
		t.roundTrip += (took - t.roundTrip) / 8
		if len(t.slow) > 0 {
			delete(t.slow, device)
		}
	case took > t.patience() && len(t.slow) < mostSlow:
		t.slow[device] = max(took, t.slow[device]*7/8)
	}
}

// patience is how long a request stays in the window when nothing overtakes it.
func (t *timing) patience() time.Duration { return max(8*t.roundTrip, 2*time.Millisecond) }

// windowWait is patience, doubled while nothing at all answers, as when our own link is down.
func (t *timing) windowWait(timeout time.Duration) time.Duration {
	return min(t.patience()<<min(t.silence, 10), timeout)
}

// quickWait is how long a device gets before a call counts as overdue.
func (t *timing) quickWait(device uint64, perTarget int) time.Duration {
	return max(5*t.patience(), time.Duration(perTarget+1)*t.slow[device])
}
