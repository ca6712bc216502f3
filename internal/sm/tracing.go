package sm

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/trace"
)

const traceAlarm = "trace"

// Tracing records a manager's MADs, while it is on.
type Tracing struct {
	recorder trace.Recorder
	board    *subnet.Board
}

// Set turns it on or off. Without --trace the capture goes beside the dump files, since no caller may pick a path.
func (t *Tracing) Set(on bool) error {
	if !on {
		return t.recorder.Stop()
	}
	s := t.board.Settings()
	if s.Trace == "" && s.DumpDir == "" {
		return subnet.Refusal{Cause: errors.New("there is no folder for the trace: start the manager with --trace or OSM_TMP_DIR")}
	}
	path := cmp.Or(s.Trace, filepath.Join(s.DumpDir, "heddle-trace.pcap"))
	t.board.Alarm(traceAlarm, nil)
	return t.recorder.Start(path, int64(s.TraceSize)<<20, func(err error) { t.board.Alarm(traceAlarm, fmt.Errorf("the trace has ended: %w", err)) })
}

// Path is that of the capture, or empty while it is off.
func (t *Tracing) Path() string { return t.recorder.Path() }

// Dropped counts the messages that the disk was too slow for.
func (t *Tracing) Dropped() uint64 { return t.recorder.Dropped() }
