package sm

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
	lidFile = "guid2lid"
	// saveRetry is the wait after a state file could not be written.
	saveRetry = 10 * time.Second
)

// stateFiles writes files to the cache folder beside the loop, so that a slow
// or full disk never holds up the fabric.
type stateFiles struct {
	dir   string // empty where no state is kept
	log   *slog.Logger
	alarm func(kind string, cause error)

	mu      sync.Mutex
	unsaved map[string]stateFile // by name; only the newest version waits
	wake    chan struct{}
}

type stateFile struct {
	mode    fs.FileMode
	content func() []byte
}

func newStateFiles(dir string, log *slog.Logger, alarm func(string, error)) *stateFiles {
	return &stateFiles{dir: dir, log: log, alarm: alarm, unsaved: map[string]stateFile{}, wake: make(chan struct{}, 1)}
}

// write replaces a file at once. A crash leaves the old version or the new one.
func (sf *stateFiles) write(name string, mode fs.FileMode, content []byte) error {
	if sf.dir == "" {
		return nil
	}
	if err := os.MkdirAll(sf.dir, 0o755); err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(sf.dir, name), content, mode, renameio.WithTempDir(sf.dir), renameio.WithStaticPermissions(mode)); err != nil {
		return err
	}
	// The new name is durable only once its folder is.
	dir, err := os.Open(sf.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// save has a file replaced soon. content is called on another goroutine.
func (sf *stateFiles) save(name string, mode fs.FileMode, content func() []byte) {
	if sf.dir == "" {
		return
	}
	sf.mu.Lock()
	defer sf.mu.Unlock()
	sf.unsaved[name] = stateFile{mode, content}
	select {
	case sf.wake <- struct{}{}:
	default:
	}
}

// run writes what is saved until ctx ends, and once more then.
func (sf *stateFiles) run(ctx context.Context) {
	var retry <-chan time.Time
	for ended := false; !ended; {
		select {
		case <-sf.wake:
		case <-retry:
		case <-ctx.Done():
			ended = true
		}
		if retry = nil; !sf.flush() {
			retry = time.After(saveRetry)
		}
	}
}

func (sf *stateFiles) flush() (ok bool) {
	sf.mu.Lock()
	files := sf.unsaved
	sf.unsaved = map[string]stateFile{}
	sf.mu.Unlock()
	ok = true
	for name, file := range files {
		err := sf.write(name, file.mode, file.content())
		if err != nil {
			ok, err = false, fmt.Errorf("cannot save %s: %w", filepath.Join(sf.dir, name), rootCause(err))
			sf.mu.Lock()
			if _, newer := sf.unsaved[name]; !newer {
				sf.unsaved[name] = file
			}
			sf.mu.Unlock()
		}
		sf.alarm("state_file:"+name, err)
	}
	return ok
}

// rootCause leaves out the name of the temporary file, which differs at each try.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// load passes a state file, if there is one, to a parser that drops bad lines.
// A file that cannot be used is reported, and the fabric comes up without it.
func (sf *stateFiles) load(name string, parse func(textfile.File) (dropped []error)) {
	if sf.dir == "" {
		return
	}
	file, err := textfile.Read(filepath.Join(sf.dir, name), textfile.DefaultLimit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		sf.log.Warn(fmt.Sprintf("going on without %s: %v", name, err), "event", "state_file")
	}
	each(sf.log, parse(file), "entries dropped", func(reason error) {
		sf.log.Warn(fmt.Sprintf("dropped a stored entry: %v", reason), "event", "state_file")
	})
}

func (sf *stateFiles) readLIDs(lmc uint8) *lid.Book {
	book := new(lid.Book)
	sf.load(lidFile, func(file textfile.File) (dropped []error) {
		book, dropped = lid.Parse(file, lmc)
		return dropped
	})
	return book
}
