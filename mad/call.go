package mad

import (
	"fmt"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/pace"
)

// A Request is a MAD that awaits a response.
type Request struct {
	To  Address
	MAD []byte // at most iba.MADSize bytes; copied, padded, and given a transaction ID
	// Target names the device that does the work, for pacing. Zero means To.LID.
	Target uint64
	// Urgent requests, which must be few, skip the queue and the window.
	Urgent bool
	// Timeout and Tries replace the client's where they are not zero.
	Timeout time.Duration
	Tries   int
}

// NoResponse is the error of a request that was never answered. It may have
// taken effect all the same.
type NoResponse struct{ Tries int }

func (e NoResponse) Error() string {
	switch e.Tries {
	case 0:
		return "not sent: the device has stopped responding"
	case 1:
		return "no response"
	}
	return fmt.Sprintf("no response after %d tries", e.Tries)
}

// A call is a request from Batch.Do until its callback has run.
type call = pace.Call[exchange]

type exchange struct {
	batch *Batch
	done  func(reply []byte, err error)
	err   error
	to    Address
	size  int
	buf   [iba.MADSize]byte // the request, and then the reply
}

var callPool = sync.Pool{New: func() any { return new(call) }}
