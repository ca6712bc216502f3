package logging

import (
	"fmt"
	"io"
	"log/slog"
	"log/syslog"
	"os"
	"sync/atomic"
)

// An output is a standard stream, or a file that is rotated.
type output struct {
	stream io.Writer

	path       string
	file       *os.File
	size       int64
	limit      atomic.Int64
	complaints io.Writer
	failing    bool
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
	o.close()
	o.file, o.stream, o.size = file, file, 0
	if info, err := file.Stat(); err == nil {
		o.size = info.Size()
	}
	return nil
}

func (o *output) write(line []byte) {
	var err error
	if limit := o.limit.Load(); o.file != nil && limit > 0 && o.size > 0 && o.size+int64(len(line)) > limit {
		err = o.rotate()
	}
	n, writeErr := o.stream.Write(line)
	o.size += int64(n)
	if writeErr != nil {
		err = writeErr
	}
	if err != nil && !o.failing && o.complaints != nil {
		fmt.Fprintf(o.complaints, "heddle: log: %v\n", err)
	}
	o.failing = err != nil
}

func (o *output) close() {
	if o.file != nil {
		o.file.Close() // every write has been checked
	}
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

// A systemLog connects to syslog when it first has a line.
type systemLog struct {
	socket string // the system's if empty
	writer *syslog.Writer
}

func (s *systemLog) write(level slog.Level, text string) {
	if s.writer == nil {
		network := ""
		if s.socket != "" {
			network = "unixgram"
		}
		s.writer, _ = syslog.Dial(network, s.socket, syslog.LOG_DAEMON, "heddle")
	}
	switch {
	case s.writer == nil: // the system may have no syslog, or none yet
	case level >= slog.LevelError:
		s.writer.Err(text)
	case level >= slog.LevelWarn:
		s.writer.Warning(text)
	default:
		s.writer.Info(text)
	}
}

func (s *systemLog) close() {
	if s.writer != nil {
		s.writer.Close()
	}
}
