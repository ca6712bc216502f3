package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	// MostChanges is above a virtual function for each of 16 pods on 8,000 adapters.
	MostChanges = 1 << 17
	// maxChangesSize has room for those of two managers that have merged, each with a long note.
	maxChangesSize = 256 << 20
)

// Changes keeps what operators have changed. Any goroutine may call it, and all methods but List wait for the disk.
type Changes struct {
	Files *Files
	Self  iba.GUID

	editing sync.Mutex // held from checking a change until it is on disk
	inForce atomic.Pointer[changes.List]
}

// fileName has our port in it, since managers on several ports may share a folder.
func (c *Changes) fileName() string { return fmt.Sprintf("heddle-changes-%v.json", c.Self) }

// List returns the changes that are in force.
func (c *Changes) List() changes.List {
	if list := c.inForce.Load(); list != nil {
		return *list
	}
	return nil
}

// Load reads the stored changes. A file that cannot be used is set aside for an
// operator, and the fabric comes up without it.
func (c *Changes) Load() {
	if c.Files.dir == "" {
		return
	}
	c.editing.Lock()
	defer c.editing.Unlock()
	path := filepath.Join(c.Files.dir, c.fileName())
	stored, err := readChanges(path)
	switch {
	case err == nil:
		merged, _ := changes.Merge(stored, c.List())
		c.inForce.Store(&merged)
	case errors.Is(err, fs.ErrNotExist):
	case c.Files.ReadOnly:
		c.Files.alarm("changes", fmt.Errorf("drains and partition members made through the API are not in force: %w", err))
	default:
		aside := fmt.Sprintf("%s.unusable-%d", path, time.Now().Unix())
		c.Files.alarm("changes", errors.Join(fmt.Errorf("drains and partition members made through the API are not in force: %s: %w", aside, err), os.Rename(path, aside)))
	}
}

func readChanges(path string) (changes.List, error) {
	content, err := textfile.Read(path, maxChangesSize)
	if err != nil {
		return nil, err
	}
	return changes.Parse(content.Text)
}

func (c *Changes) write(list changes.List) error {
	content, err := list.Format()
	if err == nil {
		err = c.Files.write(c.fileName(), 0o600, content)
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", filepath.Join(c.Files.dir, c.fileName()), RootCause(err))
	}
	return nil
}

// Edit puts the changes that decide returns in force, once they are on disk.
func (c *Changes) Edit(decide func(changes.List) ([]changes.Change, error)) error {
	c.editing.Lock()
	defer c.editing.Unlock()
	edits, err := decide(c.List())
	if err != nil || len(edits) == 0 {
		return err
	}
	next := c.List().With(c.Self, time.Now(), edits)
	if len(next) > max(MostChanges, len(c.List())) {
		return subnet.Refusal{Cause: fmt.Errorf("there are already %d changes, counting recent removals", len(c.List()))}
	}
	if err := c.write(next); err != nil {
		return err
	}
	c.inForce.Store(&next)
	return nil
}

// Merge takes in another manager's changes. They are in force even if they cannot be saved, which is an alarm.
func (c *Changes) Merge(other changes.List) {
	c.editing.Lock()
	defer c.editing.Unlock()
	merged, conflicts := changes.Merge(c.List(), other)
	if reflect.DeepEqual(merged, c.List()) {
		return
	}
	for _, conflict := range conflicts[:min(len(conflicts), mostLines)] {
		c.Files.log.Warn("two managers made different changes, and the narrower stands", "event", "change_conflict", "guid", conflict.GUID, "pkey", conflict.PKey)
	}
	c.inForce.Store(&merged)
	c.Files.alarm("changes", c.write(merged))
}
