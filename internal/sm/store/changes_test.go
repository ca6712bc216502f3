package store

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
)

// open starts a manager's store on a folder. alarm gets the latest.
func open(dir string, writer uint64, alarm *error) *Changes {
	c := NewChanges(NewFiles(dir, slog.New(slog.DiscardHandler), func(_ string, cause error) { *alarm = cause }), 1, writer)
	c.Load()
	return c
}

func member(guid int) changes.Change {
	return changes.Change{Subject: changes.Subject{PKey: 5, GUID: iba.GUID(guid)}}
}

func TestAllThatIsAcknowledgedIsOnDisk(t *testing.T) {
	var alarm error
	dir := t.TempDir()
	c := open(dir, 1, &alarm)
	var clients sync.WaitGroup
	for client := range 16 {
		clients.Go(func() {
			for i := range 20 {
				if err := c.Put([]changes.Change{member(1 + 100*client + i)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
	if err := os.Remove(c.path(1)); err != nil { // the next change writes it afresh
		t.Fatal(err)
	}
	if err := c.Put([]changes.Change{member(9999)}); err != nil {
		t.Fatal(err)
	}
	if again := open(dir, 2, &alarm); alarm != nil || len(again.List()) != 321 || !slices.Equal(again.List(), c.List()) {
		t.Errorf("a restart finds %d changes: %v", len(again.List()), alarm)
	}
}

func TestPastPodsTakeNoRoom(t *testing.T) {
	var alarm error
	c := open(t.TempDir(), 1, &alarm)
	const batch = 1 << 14
	for first := 1; first < MostChanges+batch; first += batch {
		edits := make([]changes.Change, batch)
		for _, removed := range []bool{false, true} {
			for i := range edits {
				edits[i] = member(first + i)
				edits[i].Removed = removed
			}
			if err := c.Put(edits); err != nil {
				t.Fatalf("after %d pods: %v", first, err)
			}
		}
	}
	if err := c.Put([]changes.Change{member(1)}); err != nil || len(c.List()) > 5000 {
		t.Errorf("%d entries are kept: %v", len(c.List()), err)
	}
}

func TestDamageIsHarmlessOrAnAlarm(t *testing.T) {
	var alarm error
	sound := open(t.TempDir(), 1, &alarm)
	for i := range 300 {
		if err := sound.Put([]changes.Change{member(1 + i)}); err != nil {
			t.Fatal(err)
		}
	}
	content, err := os.ReadFile(sound.path(1))
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(rt *rapid.T) {
		damaged := slices.Clone(content)
		// Pages say most about each other at their start.
		at := 4096*rapid.IntRange(0, 15).Draw(rt, "page") + rapid.OneOf(rapid.IntRange(0, 96), rapid.IntRange(0, 4095)).Draw(rt, "offset")
		switch rapid.IntRange(0, 2).Draw(rt, "kind") {
		case 0:
			damaged[at] ^= rapid.ByteMin(1).Draw(rt, "bits")
		case 1:
			damaged = slices.Delete(damaged, at, at+1)
		case 2:
			damaged = damaged[:at]
		}
		dir := t.TempDir()
		if err := os.WriteFile(open(dir, 2, &alarm).path(1), damaged, 0o600); err != nil {
			rt.Fatal(err)
		}
		alarm = nil
		c := open(dir, 2, &alarm)
		if whole := slices.Equal(c.List(), sound.List()); !whole && (alarm == nil || !c.Standing().Unsure) {
			rt.Fatalf("%d changes are left, with no alarm", len(c.List()))
		}
		for _, change := range c.List() {
			if change != sound.List().Latest(change.Subject) {
				rt.Fatalf("%+v was never stored", change)
			}
		}
		if err := c.Put([]changes.Change{member(9999)}); err != nil || !slices.Equal(open(dir, 3, &alarm).List(), c.List()) {
			rt.Fatalf("a further change is not stored: %v, %v", err, alarm)
		}
	})
}

func TestAFileThatTheSystemWillNotOpenIsLeftAsItIs(t *testing.T) {
	for _, name := range []string{stateName, version1Name} {
		var alarm error
		dir := t.TempDir()
		path := filepath.Join(dir, fmt.Sprintf(name, iba.GUID(1)))
		if err := os.Symlink(path, path); err != nil { // as with too many open files, the error says nothing of its content
			t.Fatal(err)
		}
		c := open(dir, 1, &alarm)
		if _, err := os.Readlink(path); err != nil || !strings.Contains(fmt.Sprint(alarm), path) || !c.Standing().Unsure {
			t.Errorf("%v, and the alarm is %v", err, alarm)
		}
	}
}
