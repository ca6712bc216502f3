package subnet

import (
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/internal/config"
)

// A Board is where a manager posts what any goroutine may read.
type Board struct {
	log      *slog.Logger
	settings atomic.Pointer[config.Settings]
	snapshot atomic.Pointer[Snapshot]

	mu     sync.Mutex
	status Status
}

// NewBoard returns one without a snapshot.
func NewBoard(log *slog.Logger, settings *config.Settings, status Status) *Board {
	b := &Board{log: log, status: status}
	b.settings.Store(settings)
	return b
}

// Settings are those in force.
func (b *Board) Settings() *config.Settings { return b.settings.Load() }

// PostSettings replaces them.
func (b *Board) PostSettings(s *config.Settings) { b.settings.Store(s) }

// Snapshot is the subnet as last posted, or nil before it was first read.
func (b *Board) Snapshot() *Snapshot { return b.snapshot.Load() }

// Post numbers a snapshot and gives it to readers. One goroutine calls it.
func (b *Board) Post(s *Snapshot) {
	s.Version = 1
	if last := b.Snapshot(); last != nil {
		s.Version += last.Version
	}
	b.snapshot.Store(s)
}

// Status returns the state and the counts so far.
func (b *Board) Status() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.status
}

// Update edits the status. Its maps and slices are replaced, never edited.
func (b *Board) Update(edit func(*Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit(&b.status)
}

// Alarm raises a condition, logging it once however long it lasts. A nil cause clears it.
func (b *Board) Alarm(kind string, cause error) {
	var text, was string
	if cause != nil {
		text = cause.Error()
	}
	b.Update(func(s *Status) {
		was = s.Alarms[kind]
		if was == text {
			return
		}
		alarms := map[string]string{}
		maps.Copy(alarms, s.Alarms)
		alarms[kind] = text
		if cause == nil {
			delete(alarms, kind)
		}
		s.Alarms = alarms
	})
	switch {
	case was == text:
	case cause != nil:
		b.log.Error(text, "event", "alarm", "alarm", kind)
	default:
		b.log.Info("cleared: "+was, "event", "alarm_cleared", "alarm", kind)
	}
}
