// Package logging writes the manager's log: OpenSM's lines or JSON, with
// rotation and syslog. Text from a device can neither forge a line nor reach a
// terminal unescaped, and a log that is slow or cannot be written stops nothing.
package logging

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

// The bits of OpenSM's log_flags.
const (
	Errors   uint8 = 0x01 // slog's errors and warnings
	Info     uint8 = 0x02
	Verbose  uint8 = 0x04 // slog.LevelDebug
	Debug    uint8 = 0x08 // any lower level
	Routing  uint8 = 0x40 // asks for the routing dumps
	always   uint8 = 0x80
	megabyte       = 1 << 20
)

// Options say where a log goes.
type Options struct {
	// Path is a file, or "stdout", "-", "stderr" or "syslog".
	Path   string
	Append bool
	JSON   bool
	// Syslog also sends errors and changes of state there.
	Syslog bool
	// Console also gets warnings, errors and changes of state, unless the log is on a standard stream. It may be nil.
	Console io.Writer
	// Stdout and Stderr are the standard streams.
	Stdout, Stderr io.Writer

	syslogSocket string // the system's if empty
}

// A Log is an open log. Its methods may be called from any goroutine.
type Log struct {
	options Options
	flags   atomic.Uint32
	// Each destination belongs to its queue, which is nil unless it is used.
	out                        *output
	system                     systemLog
	toOut, toSystem, toConsole *queue

	mu     sync.Mutex
	prefix string
	attrs  bytes.Buffer // what slog's own handlers write to
}

// Open opens a log that takes errors and events until it is tuned.
func Open(options Options) (*Log, error) {
	l := &Log{options: options}
	l.SetFlags(Errors | Info)
	switch options.Path {
	case "syslog":
	case "stdout", "-":
		l.out, l.options.Console = &output{stream: options.Stdout}, nil
	case "stderr":
		l.out, l.options.Console = &output{stream: options.Stderr}, nil
	default:
		l.out = &output{path: options.Path, complaints: options.Stderr}
		if err := l.out.open(!options.Append); err != nil {
			return nil, err
		}
	}
	if options.Syslog || l.out == nil {
		l.system.socket, l.toSystem = options.syslogSocket, startQueue(nil)
	}
	if l.out != nil {
		l.toOut = startQueue(func(dropped uint64) {
			slog.New(l.Handler()).Warn(fmt.Sprintf("%d lines were dropped, because the log did not take them in time", dropped), "event", "log_dropped")
		})
	}
	if l.options.Console != nil {
		l.toConsole = startQueue(nil)
	}
	return l, nil
}

// Flags returns what is logged, as OpenSM's log_flags.
func (l *Log) Flags() uint8 { return uint8(l.flags.Load()) }

// SetFlags changes what is logged.
func (l *Log) SetFlags(flags uint8) { l.flags.Store(uint32(flags)) }

// Tune sets the text before each message, and the size at which the file is rotated; 0 is never.
func (l *Log) Tune(prefix string, maxMegabytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.prefix = ""
	if prefix != "" {
		l.prefix = prefix + ": "
	}
	if l.out != nil {
		l.out.limit.Store(int64(maxMegabytes) * megabyte)
	}
}

// Reopen continues in the file that now has the log's name, as logrotate asks.
func (l *Log) Reopen() {
	if l.out == nil || l.out.path == "" {
		return
	}
	l.toOut.add(true, func() {
		if err := l.out.open(false); err != nil {
			slog.New(l.Handler()).Error(fmt.Sprintf("cannot reopen the log: %v", err))
		}
	})
}

// Dropped counts the lines that a destination was too slow for.
func (l *Log) Dropped() (lines uint64) {
	for _, q := range l.queues() {
		lines += q.dropped.Load()
	}
	return lines
}

func (l *Log) queues() []*queue {
	return slices.DeleteFunc([]*queue{l.toOut, l.toSystem, l.toConsole}, func(q *queue) bool { return q == nil })
}

// Flush waits until what has been logged is written, or a destination has been stuck for a second.
func (l *Log) Flush() {
	for _, q := range l.queues() {
		q.flush()
	}
}

// Farewell logs the error that ends the program, unless the log is on a
// standard stream. The caller prints it there.
func (l *Log) Farewell(err error) {
	if l.out != nil && l.out.path == "" {
		return
	}
	h := l.Handler().(*handler)
	h.console = nil
	slog.New(h).Error(err.Error())
}

// Close ends the log. Nothing may be logged afterwards.
func (l *Log) Close() {
	if l.toOut != nil {
		l.toOut.add(true, l.out.close)
	}
	if l.toSystem != nil {
		l.toSystem.add(true, l.system.close)
	}
	l.Flush()
	for _, q := range l.queues() {
		close(q.stopped)
	}
}

// Handler returns the handler that writes to the log.
func (l *Log) Handler() slog.Handler {
	h := &handler{log: l, console: l.options.Console, text: slog.NewTextHandler(&l.attrs, &slog.HandlerOptions{ReplaceAttr: onlyAttributes})}
	if l.options.JSON {
		h.json = slog.NewJSONHandler(&l.attrs, nil)
	}
	return h
}

// onlyAttributes leaves out what the start of a line already says.
func onlyAttributes(groups []string, a slog.Attr) slog.Attr {
	if len(groups) == 0 && (a.Key == slog.TimeKey || a.Key == slog.LevelKey || a.Key == slog.MessageKey || a.Key == "event") {
		return slog.Attr{}
	}
	return a
}

type handler struct {
	log        *Log
	console    io.Writer
	text, json slog.Handler
}

func (h *handler) with(change func(slog.Handler) slog.Handler) slog.Handler {
	changed := &handler{log: h.log, console: h.console, text: change(h.text)}
	if h.json != nil {
		changed.json = change(h.json)
	}
	return changed
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return h.with(func(inner slog.Handler) slog.Handler { return inner.WithAttrs(attrs) })
}

func (h *handler) WithGroup(name string) slog.Handler {
	return h.with(func(inner slog.Handler) slog.Handler { return inner.WithGroup(name) })
}

// Enabled takes every event, since only its message shows whether it is a milestone.
func (h *handler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo || h.log.Flags()&bitOf(level) != 0
}

func bitOf(level slog.Level) uint8 {
	switch {
	case level >= slog.LevelWarn:
		return Errors
	case level >= slog.LevelInfo:
		return Info
	case level >= slog.LevelDebug:
		return Verbose
	}
	return Debug
}

// isMilestone reports whether scripts wait for a message, so that no log_flags may hide it.
func isMilestone(message string) bool {
	return strings.HasPrefix(message, "SUBNET UP") || strings.HasPrefix(message, "Entering ") || strings.HasPrefix(message, "Exiting SM")
}

func (h *handler) Handle(ctx context.Context, r slog.Record) error {
	l, bit := h.log, bitOf(r.Level)
	if isMilestone(r.Message) {
		bit = always
	} else if l.Flags()&bit == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Message = l.prefix + r.Message
	l.attrs.Reset()
	if err := h.text.Handle(ctx, r); err != nil {
		return err
	}
	text := textfile.Printable(r.Message)
	if attrs := bytes.TrimSpace(l.attrs.Bytes()); len(attrs) > 0 {
		text += " " + string(attrs)
	}
	switch {
	case r.Level >= slog.LevelError:
		text = "ERR 0000: " + text // what watchers of OpenSM's log look for; its numbers do not apply
	case r.Level >= slog.LevelWarn:
		text = "WARN: " + text
	}
	line := fmt.Appendf(r.Time.AppendFormat(nil, "Jan 02 15:04:05"), " %06d [%04X] 0x%02x -> %s\n", r.Time.Nanosecond()/1000, os.Getpid(), bit, text)
	if h.json != nil {
		l.attrs.Reset()
		if err := h.json.Handle(ctx, r); err != nil {
			return err
		}
		line = append(line[:0], l.attrs.Bytes()...)
	}
	if l.out != nil {
		l.toOut.add(bit == always, func() { l.out.write(line) })
	}
	if l.toSystem != nil && (l.out == nil || bit == always || r.Level >= slog.LevelError) {
		l.toSystem.add(bit == always, func() { l.system.write(r.Level, text) })
	}
	if h.console != nil && bit&(always|Errors) != 0 {
		l.toConsole.add(bit == always, func() { fmt.Fprintln(h.console, text) })
	}
	return nil
}
