// Package store is what a manager keeps on disk. Nothing in it is called by the
// core itself, except what says that it does not wait.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	// LIDFile holds the reservations.
	LIDFile = "guid2lid"
	// mostLines bounds what one file or one merge may log.
	mostLines = 64
	// saveRetry is the wait after a state file could not be written.
	saveRetry = 10 * time.Second
)

// Files is the cache folder. Any goroutine may call it.
type Files struct {
	// ReadOnly has nothing written.
	ReadOnly bool

	dir   string // empty where no state is kept
	log   *slog.Logger
	alarm func(kind string, cause error)

	mu      sync.Mutex
	unsaved map[string]stateFile // by name; only the newest version waits
	again   func()               // a write of the changes that has failed, or nil
	wake    chan struct{}
}

type stateFile struct {
	mode    fs.FileMode
	content func() []byte
}

// NewFiles returns the folder dir, or with an empty name one that keeps nothing.
func NewFiles(dir string, log *slog.Logger, alarm func(string, error)) *Files {
	return &Files{dir: dir, log: log, alarm: alarm, unsaved: map[string]stateFile{}, wake: make(chan struct{}, 1)}
}

// write replaces a file at once. A crash leaves the old version or the new one.
func (f *Files) write(name string, mode fs.FileMode, content []byte) error {
	if f.dir == "" || f.ReadOnly {
		return nil
	}
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(f.dir, name), content, mode, renameio.WithTempDir(f.dir), renameio.WithStaticPermissions(mode)); err != nil {
		return err
	}
	return syncFolder(f.dir)
}

// syncFolder makes a new name durable.
func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Save has a file replaced soon, and does not wait. content is called on another goroutine.
func (f *Files) Save(name string, mode fs.FileMode, content func() []byte) {
	if f.dir == "" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unsaved[name] = stateFile{mode, content}
	f.rouse()
}

// retry has write called after a while. It does not wait.
func (f *Files) retry(write func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.again = write
	f.rouse()
}

func (f *Files) rouse() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Run writes what is saved until ctx ends, and once more then.
func (f *Files) Run(ctx context.Context) {
	var retry <-chan time.Time
	for ended := false; !ended; {
		select {
		case <-f.wake:
		case <-retry:
			retry = nil
			f.mu.Lock()
			again := f.again
			f.again = nil
			f.mu.Unlock()
			if again != nil {
				again()
			}
		case <-ctx.Done():
			ended = true
		}
		if !f.flush() && retry == nil {
			retry = time.After(saveRetry)
		}
	}
}

func (f *Files) flush() (ok bool) {
	f.mu.Lock()
	files := f.unsaved
	f.unsaved = map[string]stateFile{}
	ok = f.again == nil
	f.mu.Unlock()
	for name, file := range files {
		err := f.write(name, file.mode, file.content())
		if err != nil {
			ok, err = false, fmt.Errorf("cannot save %s: %w", filepath.Join(f.dir, name), RootCause(err))
			f.mu.Lock()
			if _, newer := f.unsaved[name]; !newer {
				f.unsaved[name] = file
			}
			f.mu.Unlock()
		}
		f.alarm("state_file:"+name, err)
	}
	return ok
}

// RootCause leaves out the name of the temporary file, which differs at each try.
func RootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// load passes a state file, if there is one, to a parser that drops bad lines.
// A file that cannot be used is reported, and the fabric comes up without it.
func (f *Files) load(name string, parse func(textfile.File) (dropped []error)) {
	if f.dir == "" {
		return
	}
	file, err := textfile.Read(filepath.Join(f.dir, name), textfile.DefaultLimit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.log.Warn(fmt.Sprintf("going on without %s: %v", name, err), "event", "state_file")
	}
	dropped := parse(file)
	for _, reason := range dropped[:min(len(dropped), mostLines)] {
		f.log.Warn(fmt.Sprintf("dropped a stored entry: %v", reason), "event", "state_file")
	}
	if len(dropped) > mostLines {
		f.log.Warn(fmt.Sprintf("%d more entries dropped", len(dropped)-mostLines))
	}
}

// ReadLIDs returns the stored reservations that can be used.
func (f *Files) ReadLIDs(lmc uint8) *lid.Book {
	book := new(lid.Book)
	f.load(LIDFile, func(file textfile.File) (dropped []error) {
		book, dropped = lid.Parse(file, lmc)
		return dropped
	})
	return book
}
