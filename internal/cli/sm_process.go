package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// backgroundVariable marks the process that -B has started.
	backgroundVariable = "HEDDLE_BACKGROUND"
	// backgroundPatience is how long -B waits for the port, which may have no link for hours.
	backgroundPatience = 2 * time.Second
	// started is what the background process says when all is well.
	started = "started"
)

// startInBackground runs this command again in a session of its own, since Go
// cannot fork. It returns once that process has started, or with its error.
func startInBackground() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	outcome, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer outcome.Close()
	child := exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), backgroundVariable+"=1"),
		ExtraFiles: []*os.File{childEnd}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := errors.Join(child.Start(), childEnd.Close()); err != nil {
		return err
	}
	switch said, err := io.ReadAll(outcome); {
	case err != nil || string(said) == started:
		return err
	case len(said) > 0:
		return errors.New(string(said))
	}
	return fmt.Errorf("the background process ended: %w", child.Wait())
}

// A parent is the foreground process that waits to hear how our start went.
type parent struct {
	pipe *os.File
	once sync.Once
}

// attachToParent returns nil unless -B started this process.
func attachToParent() *parent {
	if os.Getenv(backgroundVariable) == "" {
		return nil
	}
	// Linux names a process after the file that was run, and -B has run the binary, not the
	// link to it. Scripts signal "opensm" by name. Other systems have no such file.
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
	return &parent{pipe: os.NewFile(3, "parent")}
}

// report tells the parent, if there is one and it has not been told.
func (p *parent) report(err error) {
	if p == nil {
		return
	}
	p.once.Do(func() {
		outcome := started
		if err != nil {
			outcome = err.Error()
		}
		io.WriteString(p.pipe, outcome) // a parent that has gone needs no answer
		p.pipe.Close()
	})
}

// holdPIDFile writes our process ID, and keeps a lock so that a second manager
// cannot take the file. One left by a crash is not locked.
func holdPIDFile(path string) (release func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return nil, fmt.Errorf("pidfile: %w", err)
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		holder, _ := io.ReadAll(io.LimitReader(file, 32))
		err = fmt.Errorf("process %s is still running", strings.TrimSpace(string(holder)))
	}
	if err == nil {
		err = file.Truncate(0)
	}
	if err == nil {
		_, err = fmt.Fprintln(file, os.Getpid())
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("pidfile %s: %w", path, err)
	}
	return func() {
		os.Remove(path)
		file.Close()
	}, nil
}
