// Package umad opens an InfiniBand port through Linux's ib_umad driver.
//
// SMPs and general MADs use separate opens, so that a flood of SA queries does
// not delay the responses to a sweep. The kernel segments and reassembles RMPP
// messages. When the adapter's driver is reloaded, the port waits for it and
// registers again: its user sees only that packets were lost meanwhile.
package umad

import (
	"log/slog"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// Options say which port to open, and for what.
type Options struct {
	// GUID is the port's. With 0, it is the first port that has a link.
	GUID   iba.GUID
	Agents []mad.Agent
	// Timeout is how long the kernel accepts the response to a request that has no Timeout of its own; then the
	// request comes back undelivered. The default is 2 s. Some losses are never
	// reported, so the caller needs a deadline of its own.
	Timeout time.Duration
	// Log is told when the port is awaited, lost and regained. It may be nil.
	Log *slog.Logger
}
