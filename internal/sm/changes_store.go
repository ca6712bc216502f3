package sm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	// mostChanges is above a virtual function for each of 16 pods on 8,000 adapters.
	mostChanges = 1 << 17
	// maxChangesSize has room for those of two managers that have merged, each with a long note.
	maxChangesSize = 256 << 20
)

// A changeSet is changes with the memberships that they grant.
type changeSet struct {
	changes changes.List
	grants  []partition.Grant
}

// changesFileName has our port in it, since managers on several ports may share a folder.
func (m *Manager) changesFileName() string {
	return fmt.Sprintf("heddle-changes-%v.json", m.cfg.Port.GUID())
}

// Changes returns what has been changed through the API.
func (m *Manager) Changes() changes.List {
	if set := m.ops.inForce.Load(); set != nil {
		return set.changes
	}
	return nil
}

func (m *Manager) grants() []partition.Grant {
	if set := m.ops.inForce.Load(); set != nil {
		return set.grants
	}
	return nil
}

func (m *Manager) enact(cs changes.List) {
	m.ops.inForce.Store(&changeSet{cs, cs.Grants()})
}

// loadChanges reads the stored changes. A file that cannot be used is set aside
// for an operator, and the fabric comes up without it.
func (m *Manager) loadChanges() error {
	if m.files.dir == "" {
		return nil
	}
	m.ops.editing.Lock()
	defer m.ops.editing.Unlock()
	path := filepath.Join(m.files.dir, m.changesFileName())
	stored, err := readChanges(path)
	if err == nil {
		merged, _ := changes.Merge(stored, m.Changes())
		m.enact(merged)
	} else if !errors.Is(err, fs.ErrNotExist) {
		aside := fmt.Sprintf("%s.unusable-%d", path, time.Now().Unix())
		m.alarm("changes", errors.Join(fmt.Errorf("drains and partition members made through the API are not in force: %s: %w", aside, err), os.Rename(path, aside)))
	}
	return nil
}

func readChanges(path string) (changes.List, error) {
	content, err := textfile.Read(path, maxChangesSize)
	if err != nil {
		return nil, err
	}
	return changes.Parse(content.Text)
}

func (m *Manager) writeChanges(cs changes.List) error {
	content, err := cs.Format()
	if err == nil {
		err = m.files.write(m.changesFileName(), 0o600, content)
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", filepath.Join(m.files.dir, m.changesFileName()), rootCause(err))
	}
	return nil
}

// edit stores the changes that decide returns, and waits until the loop has written them to the fabric.
func (m *Manager) edit(ctx context.Context, decide func(changes.List) ([]changes.Change, error)) error {
	if err := m.store(decide); err != nil {
		return err
	}
	m.shareChanges(ctx)
	if err := m.Sync(ctx); err != nil {
		return fmt.Errorf("%w: %w", subnet.ErrUnconfirmed, err)
	}
	return nil
}

func (m *Manager) store(decide func(changes.List) ([]changes.Change, error)) error {
	m.ops.editing.Lock()
	defer m.ops.editing.Unlock()
	if !m.Status().Up {
		return subnet.Refusal{Cause: errors.New("only a master with the subnet up takes changes")}
	}
	edits, err := decide(m.Changes())
	if err != nil || len(edits) == 0 {
		return err
	}
	next := m.Changes().With(m.cfg.Port.GUID(), time.Now(), edits)
	if len(next) > max(mostChanges, len(m.Changes())) {
		return subnet.Refusal{Cause: fmt.Errorf("there are already %d changes, counting recent removals", len(m.Changes()))}
	}
	if err := m.writeChanges(next); err != nil {
		return err
	}
	m.enact(next)
	return nil
}

// MergeChanges takes in another manager's changes. They are in force even if
// they cannot be saved, which is the error.
func (m *Manager) MergeChanges(other changes.List) error {
	m.ops.editing.Lock()
	defer m.ops.editing.Unlock()
	merged, conflicts := changes.Merge(m.Changes(), other)
	if reflect.DeepEqual(merged, m.Changes()) {
		return nil
	}
	each(m.log, conflicts, "conflicting changes", func(c changes.Change) {
		m.log.Warn("two managers made different changes, and the narrower stands", "event", "change_conflict", "guid", c.GUID, "pkey", c.PKey)
	})
	m.enact(merged)
	m.replan()
	return m.writeChanges(merged)
}

// Grant makes ports or aliases members of a partition, on the terms in grant.
func (m *Manager) Grant(ctx context.Context, grant partition.Grant, guids []iba.GUID) error {
	return m.edit(ctx, func(changes.List) (edits []changes.Change, err error) {
		for _, guid := range guids {
			edits = append(edits, changes.Change{Subject: changes.Subject{PKey: grant.PKey.Base(), GUID: guid}, Full: grant.Full, Index0: grant.Index0, IPoIB: grant.IPoIB})
		}
		return edits, nil
	})
}

// Revoke ends memberships that Grant gave, and passes over any other GUID.
func (m *Manager) Revoke(ctx context.Context, key iba.PKey, guids []iba.GUID) error {
	return m.edit(ctx, func(cs changes.List) (edits []changes.Change, err error) {
		for _, guid := range guids {
			if c, granted := cs.Find(changes.Subject{PKey: key.Base(), GUID: guid}); granted {
				edits = append(edits, changes.Change{Subject: c.Subject, Removed: true})
			}
		}
		return edits, nil
	})
}
