package pace

import (
	"maps"
	"time"
)

// slots count what the port counts: each send, until it is answered or has had its time.
// Linux holds back whatever is sent beyond its limit, which would look like loss.
type slots struct {
	limit int // 0 is none
	// stale are the sends that no call waits for any more, by transaction ID, with their ends.
	stale map[uint32]time.Duration
}

// A share is the sixteenths of the slots that may be in use when something is sent.
// So silent devices never take those that are needed to find out, nor those of SMInfo.
type share int

const (
	forQuickTries share = 10
	forCalls      share = 13
	forLooks      share = 15
)

// free reports whether a send fits beside those of the open calls.
func (s *slots) free(open int, within share, now time.Duration) bool {
	most := max(s.limit*int(within)/16, 1)
	if s.limit == 0 || open+len(s.stale) < most {
		return true
	}
	maps.DeleteFunc(s.stale, func(_ uint32, end time.Duration) bool { return end <= now })
	return open+len(s.stale) < most
}

// abandon keeps the slot of a send that may still be out.
func (s *slots) abandon(tid uint32, end, now time.Duration) {
	if s.limit > 0 && end > now {
		s.stale[tid] = end
	}
}

// nextFree is when a stale send next ends.
func (s *slots) nextFree(now time.Duration) time.Duration {
	next := never
	for _, end := range s.stale {
		if end > now {
			next = min(next, end)
		}
	}
	return next
}
