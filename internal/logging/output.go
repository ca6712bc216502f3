package logging

import (
	"fmt"
	"io"
	"log/slog"
	"log/syslog"
	"os"
	"time"
)

// An output is a standard stream, or a file that is rotated.
type output struct {
	stream io.Writer

	path        string
	file        *os.File
	size, limit int64
	complaints  io.Writer
	failing     bool
}

func (o *output) open(empty bool) error {
	mode := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if empty {
		mode |= os.O_TRUNC
	}
	file, err := os.OpenFile(o.path, mode, 0o644)
	if err != nil {
		return err
	}
	if o.file != nil {
		o.file.Close() // every write has been checked
	}
	o.file, o.stream, o.size = file, file, 0
	if info, err := file.Stat(); err == nil {
		o.size = info.Size()
	}
	return nil
}

func (o *output) write(line []byte) {
	var err error
	if o.file != nil && o.limit > 0 && o.size > 0 && o.size+int64(len(line)) > o.limit {
		err = o.rotate()
	}
	n, writeErr := o.stream.Write(line)
	if o.size += int64(n); writeErr != nil {
		err = writeErr
	}
	if err != nil && !o.failing && o.complaints != nil {
		fmt.Fprintf(o.complaints, "heddle: log: %v\n", err)
	}
	o.failing = err != nil
}

func (o *output) rotate() error {
	// A name such as /dev/stdout must not be moved, and another program may have emptied the file.
	if info, err := os.Lstat(o.path); err == nil && (!info.Mode().IsRegular() || info.Size() < o.size/2) {
		o.size = 0
		return nil
	}
	if err := os.Rename(o.path, o.path+".1"); err != nil && !os.IsNotExist(err) {
		return err
	}
	return o.open(false)
}

// A systemLog hands lines to syslog without ever waiting for it. When its queue is full, lines are dropped.
type systemLog struct {
	queue         chan systemLine
	stopped, done chan struct{}
}

type systemLine struct {
	level slog.Level
	text  string
}

func startSystemLog(socket string) *systemLog {
	s := &systemLog{make(chan systemLine, 1024), make(chan struct{}), make(chan struct{})}
	go s.run(socket)
	return s
}

func (s *systemLog) send(level slog.Level, text string) {
	select {
	case s.queue <- systemLine{level, text}:
	default:
	}
}

func (s *systemLog) run(socket string) {
	defer close(s.done)
	network := ""
	if socket != "" {
		network = "unixgram"
	}
	var w *syslog.Writer
	for {
		var line systemLine
		select {
		case line = <-s.queue:
		case <-s.stopped:
			if len(s.queue) > 0 {
				continue
			}
			if w != nil {
				w.Close()
			}
			return
		}
		if w == nil {
			if w, _ = syslog.Dial(network, socket, syslog.LOG_DAEMON, "heddle"); w == nil {
				continue // the system may have no syslog, or none yet
			}
		}
		switch {
		case line.level >= slog.LevelError:
			w.Err(line.text)
		case line.level >= slog.LevelWarn:
			w.Warning(line.text)
		default:
			w.Info(line.text)
		}
	}
}

func (s *systemLog) stop() {
	close(s.stopped)
	select {
	case <-s.done:
	case <-time.After(time.Second):
	}
}
