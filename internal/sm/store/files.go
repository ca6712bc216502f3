// Package store is what a manager keeps on disk. Nothing in it is called by the
// core itself, except what says that it does not wait.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/outfile"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/internal/wake"
)

const (
	// LIDFile holds the reservations.
	LIDFile = "guid2lid"
	// mostLines bounds what one file or one merge may log.
	mostLines = 64
	// saveRetry is the wait after a state file could not be written.
	saveRetry = 10 * time.Second
	// lossCheck is how often the files are looked for, as somebody may clear the folder out.
	lossCheck = 5 * time.Second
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
	wake    wake.Signal
	restore map[string]func() // by name, for the files that have been there

	share share
}

type stateFile struct {
	mode    fs.FileMode
	content func() []byte
}

// NewFiles returns the folder dir, or with an empty name one that keeps nothing.
func NewFiles(dir string, log *slog.Logger, alarm func(string, error)) *Files {
	return &Files{
		dir: dir, log: log, alarm: alarm, unsaved: map[string]stateFile{}, wake: wake.New(),
		restore: map[string]func(){}, share: share{turn: make(chan struct{}, 1), own: map[iba.GUID]bool{}, checked: map[string]os.FileInfo{}},
	}
}

// write stores a file at once, and again if it is ever deleted.
func (f *Files) write(name string, mode fs.FileMode, content func() []byte) error {
	if f.dir == "" || f.ReadOnly {
		return nil
	}
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return err
	}
	write := f.replace
	if isShared(name) {
		write = f.writeShared
	}
	if err := write(name, mode, content()); err != nil {
		return err
	}
	f.guardFile(name, mode, content)
	return nil
}

// replace leaves the old version or the new one, even in a crash.
func (f *Files) replace(name string, mode fs.FileMode, content []byte) error {
	path := filepath.Join(f.dir, name)
	_, absent := os.Lstat(path)
	err := outfile.Replace(path, mode, func(file *os.File) error {
		if absent != nil {
			_ = file.Chmod(mode) // whatever the umask, as other users' tools read some; not every file system has modes
		}
		return outfile.Bytes(content)(file)
	})
	if err != nil {
		return err
	}
	return outfile.SyncFolder(f.dir)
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

// guard has restore called if a file goes missing. It does not wait.
func (f *Files) guard(name string, restore func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.restore[name] = restore
}

// guardFile is guard for a file that is written whole.
func (f *Files) guardFile(name string, mode fs.FileMode, content func() []byte) {
	f.guard(name, func() { f.queueAgain(name, stateFile{mode, content}) })
}

func (f *Files) queueAgain(name string, file stateFile) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, newer := f.unsaved[name]; !newer {
		f.unsaved[name] = file
	}
}

// guardRead is guardFile for a file that has been read, unless a later version has been written meanwhile.
func (f *Files) guardRead(name string, mode fs.FileMode, content func() []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.restore[name] == nil {
		f.restore[name] = func() { f.queueAgain(name, stateFile{mode, content}) }
	}
}

// restoreMissing reports whether any file was missing. Each is guarded again once it has been written.
func (f *Files) restoreMissing() bool {
	f.mu.Lock()
	guarded := maps.Clone(f.restore)
	f.mu.Unlock()
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(guarded)) {
		if info, err := os.Lstat(filepath.Join(f.dir, name)); errors.Is(err, fs.ErrNotExist) || err == nil && isShared(name) && f.lacksOurs(name, info) {
			missing = append(missing, name)
			f.mu.Lock()
			restore := f.restore[name]
			delete(f.restore, name)
			f.mu.Unlock()
			restore()
		}
	}
	if missing != nil {
		f.log.Warn(fmt.Sprintf("writing again what has been deleted from %s: %s", f.dir, strings.Join(missing, ", ")), "event", "state_file")
	}
	return missing != nil
}

// retry has write called after a while. It does not wait.
func (f *Files) retry(write func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.again = write
	f.rouse()
}

func (f *Files) rouse() {
	f.wake.Raise()
}

// Run writes what is saved until ctx ends, and once more then.
func (f *Files) Run(ctx context.Context) {
	var retry, check <-chan time.Time
	if f.dir != "" {
		check = time.Tick(lossCheck)
	}
	for ended := false; !ended; {
		select {
		case <-f.wake:
		case <-check:
			if !f.restoreMissing() {
				continue
			}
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
			f.restoreMissing()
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
		err := f.write(name, file.mode, file.content)
		if err != nil {
			ok, err = false, fmt.Errorf("cannot save %s: %w", filepath.Join(f.dir, name), RootCause(err))
			f.queueAgain(name, file)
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
func (f *Files) load(name string, parse func(textfile.File) (dropped []error)) (found bool) {
	if f.dir == "" {
		return false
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
	return err == nil
}

// ReadLIDs returns the stored reservations that can be used, without those of other subnets.
func (f *Files) ReadLIDs(lmc uint8) *lid.Book {
	book := new(lid.Book)
	found := f.load(LIDFile, func(file textfile.File) (dropped []error) {
		file.Text = without(file.Text, f.foreignPorts())
		book, dropped = lid.Parse(file, lmc)
		return dropped
	})
	f.share.mu.Lock()
	f.share.read = book
	f.share.mu.Unlock()
	if found {
		f.guardRead(LIDFile, 0o644, book.Format)
	}
	return book
}
