// Package event keeps what has lately happened to a fabric. An event is a log
// record with an "event" attribute, so the code that decides something reports
// it once, and the log and the API cannot disagree.
package event

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

// capacity is how many events are kept. The oldest goes first.
const capacity = 4096

// An Event is one thing that happened. Its text is safe to print.
type Event struct {
	Seq     uint64            `json:"seq" doc:"Counts from 1 in each run of the manager; a gap means that events were missed"`
	Time    time.Time         `json:"time"`
	Level   string            `json:"level" enum:"info,warning,error"`
	Kind    string            `json:"kind" example:"link_down"`
	Message string            `json:"message"`
	Details map[string]string `json:"details,omitempty"`
}

// A Journal holds the latest events. Writers never wait for readers.
type Journal struct {
	mu      sync.Mutex
	ring    []Event // event n is at (n-1) % capacity
	last    uint64
	arrived chan struct{} // closed by the next event; nil while nobody waits
}

// NewJournal returns an empty journal.
func NewJournal() *Journal { return &Journal{} }

func (j *Journal) add(e Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Seq = j.last + 1
	if len(j.ring) < capacity {
		j.ring = append(j.ring, e)
	} else {
		j.ring[j.last%capacity] = e
	}
	j.last++
	if j.arrived != nil {
		close(j.arrived)
		j.arrived = nil
	}
}

// Recall adds an event of an earlier run or of another manager. It is numbered as a new one.
func (j *Journal) Recall(e Event) {
	e.Level, e.Kind, e.Message = textfile.Printable(e.Level), textfile.Printable(e.Kind), textfile.Printable(e.Message)
	details := map[string]string{}
	for name, value := range e.Details {
		details[textfile.Printable(name)] = textfile.Printable(value)
	}
	e.Details = details
	j.add(e)
}

// After returns the kept events that follow number seq, and a channel that is
// closed when there are more. A number from an earlier run, which this one has
// not reached, selects them all.
func (j *Journal) After(seq uint64) ([]Event, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if oldest := j.last - uint64(len(j.ring)); seq < oldest || seq > j.last {
		seq = oldest
	}
	events := make([]Event, 0, j.last-seq)
	for ; seq < j.last; seq++ {
		events = append(events, j.ring[seq%capacity])
	}
	if j.arrived == nil {
		j.arrived = make(chan struct{})
	}
	return events, j.arrived
}

// Handler returns a log handler that keeps events, however quiet next is, and
// passes on every record that next wants.
func (j *Journal) Handler(next slog.Handler) slog.Handler { return handler{journal: j, next: next} }

type handler struct {
	journal *Journal
	next    slog.Handler
	attrs   []slog.Attr
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo || h.next.Enabled(ctx, level)
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	h.keep(record)
	if !h.next.Enabled(ctx, record.Level) {
		return nil
	}
	return h.next.Handle(ctx, record)
}

func (h handler) keep(record slog.Record) {
	attrs := slices.AppendSeq(slices.Clip(h.attrs), record.Attrs)
	kind := slices.IndexFunc(attrs, func(a slog.Attr) bool { return a.Key == "event" })
	if kind < 0 {
		return
	}
	e := Event{
		Time:    record.Time,
		Level:   levelName(record.Level),
		Kind:    attrs[kind].Value.String(),
		Message: textfile.Printable(record.Message),
		Details: map[string]string{},
	}
	for i, a := range attrs {
		if i != kind {
			e.Details[a.Key] = textfile.Printable(a.Value.Resolve().String())
		}
	}
	h.journal.add(e)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.journal, h.next.WithAttrs(attrs), slices.Concat(h.attrs, attrs)}
}

// WithGroup groups the log's attributes only: an event's details are flat.
func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.journal, h.next.WithGroup(name), h.attrs}
}

func levelName(level slog.Level) string {
	switch {
	case level >= slog.LevelError:
		return "error"
	case level >= slog.LevelWarn:
		return "warning"
	}
	return "info"
}
