package store

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// MostChanges is above a virtual function for each of 16 pods on 16,000 adapters. Removals do not count.
const MostChanges = 1 << 18

// A Standing says whether the changes may lack some that were acknowledged.
type Standing struct {
	Unsure bool
	// From is the manager that has them, or 0 if that is unknown.
	From iba.GUID
	// Saved is the time of the partition file under which memberships were kept, in nanoseconds, or 0.
	Saved int64
}

// Changes keeps what operators have changed. Any goroutine may call it, and all methods wait for the disk but those that only return what is in force.
type Changes struct {
	Files *Files
	Self  iba.GUID

	writer  uint64
	inForce atomic.Pointer[contents]

	// turn is full from checking a change until it is on disk. Whoever holds it stores all edits that wait.
	turn    chan struct{}
	onDisk  *contents // nil while the file has to be written afresh
	damage  error     // of a file that was set aside
	refusal error     // why the file must not be written

	mu      sync.Mutex
	waiting []*edit
}

type edit struct {
	changes []changes.Change
	decide  func(changes.List) ([]changes.Change, error) // unless nil, it gives them
	done    chan error
}

// NewChanges returns an empty store. writer has to differ at each start.
func NewChanges(files *Files, self iba.GUID, writer uint64) *Changes {
	c := &Changes{Files: files, Self: self, writer: writer, turn: make(chan struct{}, 1)}
	c.inForce.Store(new(contents))
	return c
}

func (c *Changes) path(port iba.GUID) string {
	return filepath.Join(c.Files.dir, fmt.Sprintf(stateName, port))
}

// State returns the changes that are in force, with what they have seen.
func (c *Changes) State() changes.State { return c.inForce.Load().State }

// List returns the changes that are in force.
func (c *Changes) List() changes.List { return c.inForce.Load().List }

// Standing returns what is known of their gaps.
func (c *Changes) Standing() Standing { return c.inForce.Load().standing }

func (c *Changes) lock()   { c.turn <- struct{}{} }
func (c *Changes) unlock() { <-c.turn }

// write puts contents on disk, and fills in their digest.
func (c *Changes) write(next *contents) error {
	if c.Files.dir == "" || c.Files.ReadOnly {
		return nil
	}
	if c.refusal != nil {
		return c.refusal
	}
	var err error
	path := c.path(c.Self)
	if c.onDisk == nil || writeState(path, c.onDisk, next) != nil {
		c.onDisk, err = nil, replaceState(path, next)
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, RootCause(err))
	}
	c.stored(next)
	return nil
}

// stored notes what the file holds, which is written again if the file is deleted.
func (c *Changes) stored(now *contents) {
	c.onDisk = now
	c.Files.guard(filepath.Base(c.path(c.Self)), c.keepAgain)
}

func (c *Changes) keepAgain() {
	c.lock()
	defer c.unlock()
	_ = c.keep(*c.inForce.Load()) // it raises its own alarm
}

// keep puts contents in force even if they cannot be saved, which is an alarm.
func (c *Changes) keep(next contents) error {
	err := c.write(&next)
	c.inForce.Store(&next)
	c.Files.alarm("changes", cmp.Or(err, c.damage))
	if err != nil {
		c.Files.retry(c.keepAgain)
	}
	return err
}

// Put puts changes in force, once they are on disk.
func (c *Changes) Put(edits []changes.Change) error { return c.submit(&edit{changes: edits}) }

// Edit is Put of what decide returns for the changes before it.
func (c *Changes) Edit(decide func(changes.List) ([]changes.Change, error)) error {
	return c.submit(&edit{decide: decide})
}

func (c *Changes) submit(e *edit) error {
	e.done = make(chan error, 1)
	c.mu.Lock()
	c.waiting = append(c.waiting, e)
	c.mu.Unlock()
	select {
	case err := <-e.done:
		return err
	case c.turn <- struct{}{}:
	}
	defer c.unlock()
	c.mu.Lock()
	batch := c.waiting
	c.waiting = nil
	c.mu.Unlock()
	c.commit(batch)
	return <-e.done
}

// commit stores a batch of edits in one transaction.
func (c *Changes) commit(batch []*edit) {
	next, now := *c.inForce.Load(), time.Now()
	var accepted []*edit
	var pending []changes.Change
	apply := func() {
		if len(pending) > 0 {
			next.State, pending = next.With(c.writer, now, pending), nil
		}
	}
	room := MostChanges - next.List.InForce()
	for _, e := range batch {
		var err error
		if e.decide != nil {
			apply()
			e.changes, err = e.decide(next.List)
		}
		if needed := newMembers(next.List, e.changes); err == nil && needed > max(room, 0) {
			err = subnet.Refusal{Cause: fmt.Errorf("there can be no more than %d members and drains", MostChanges)}
		} else if err == nil {
			room -= needed
		}
		if err != nil || len(e.changes) == 0 {
			e.done <- err
			continue
		}
		accepted, pending = append(accepted, e), append(pending, e.changes...)
	}
	if len(accepted) == 0 {
		return
	}
	apply()
	err := c.write(&next)
	if err == nil {
		c.inForce.Store(&next)
	}
	for _, e := range accepted {
		e.done <- err
	}
}

func newMembers(list changes.List, edits []changes.Change) (n int) {
	for _, e := range edits {
		if _, known := list.Find(e.Subject); !known && !e.Removed && !e.IsDrain() && !e.IsJob() {
			n++
		}
	}
	return n
}

// Merge takes in another manager's changes. If that is the master, we then know as much as it does, and master is its standing.
func (c *Changes) Merge(other changes.State, master *Standing) {
	c.lock()
	defer c.unlock()
	old := c.inForce.Load()
	next := *old
	next.State = c.merged(old.State, other)
	if master != nil {
		next.standing = Standing{Unsure: master.Unsure, From: master.From}
	}
	mended := c.damage != nil && c.refusal == nil && (len(other.Seen) > 0 || master != nil && !master.Unsure)
	if mended {
		c.damage = nil
	}
	if mended || next.standing != old.standing || !slices.Equal(next.List, old.List) || !maps.Equal(next.Seen, old.Seen) {
		_ = c.keep(next) // it raises its own alarm
	}
}

func (c *Changes) merged(ours, theirs changes.State) changes.State {
	merged, conflicts := changes.Merge(ours, theirs)
	for _, conflict := range conflicts[:min(len(conflicts), mostLines)] {
		c.Files.log.Warn("two managers made different changes, and the narrower stands", "event", "change_conflict", "guid", conflict.GUID, "pkey", conflict.PKey)
	}
	return merged
}

// Settle stores what is known of the gaps, and the subnet that Locate was last shown.
func (c *Changes) Settle(s Standing) {
	c.lock()
	defer c.unlock()
	if next := *c.inForce.Load(); next.standing != s || c.onDisk == nil || !slices.Equal(c.onDisk.landmarks, next.landmarks) {
		next.standing = s
		_ = c.keep(next) // it raises its own alarm
	}
}
