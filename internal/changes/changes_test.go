package changes

import (
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

var (
	member, link       = Subject{PKey: 5, GUID: 1}, Subject{GUID: 2, Port: 3}
	full, limited      = Change{Subject: member, Terms: partition.Terms{Full: true}}, Change{Subject: member}
	revoked            = Change{Subject: member, Removed: true}
	drained, undrained = Change{Subject: link}, Change{Subject: link, Removed: true}
)

type clock struct{ time.Time }

func (c *clock) edit(s State, writer uint64, edits ...Change) State {
	for _, e := range edits {
		c.Time = c.Add(time.Second)
		s = s.With(writer, c.Time, []Change{e})
	}
	return s
}

func TestMergeAfterASplit(t *testing.T) {
	for name, c := range map[string]struct {
		before, a, b []Change
		want         Change
		conflict     bool
	}{
		"a later edit may widen":            {before: []Change{limited}, a: []Change{full}, want: full},
		"a member may return":               {before: []Change{full, revoked}, b: []Change{full}, want: full},
		"limited beats full":                {a: []Change{full}, b: []Change{limited}, want: limited, conflict: true},
		"a removal beats many later edits":  {before: []Change{full}, a: []Change{revoked}, b: []Change{limited, full, full}, want: revoked, conflict: true},
		"a removal beats an unknown grant":  {a: []Change{full}, b: []Change{revoked}, want: revoked, conflict: true},
		"equal edits are no conflict":       {a: []Change{full}, b: []Change{full}, want: full},
		"a renewed drain beats its removal": {before: []Change{drained}, a: []Change{drained}, b: []Change{undrained}, want: drained, conflict: true},
	} {
		t.Run(name, func(t *testing.T) {
			now := &clock{time.Unix(1e9, 0)}
			shared := now.edit(State{}, 1, c.before...)
			merged, conflicts := Merge(now.edit(shared, 1, c.a...), now.edit(shared, 2, c.b...))
			if got := merged.List; len(got) != 1 || got[0].Removed != c.want.Removed || got[0].Full != c.want.Full || (len(conflicts) > 0) != c.conflict {
				t.Errorf("merged %+v with conflicts %+v, want %+v", got, conflicts, c.want)
			}
		})
	}
}

func TestHistoryIsForgottenAndStaysUndone(t *testing.T) {
	now, unknown := &clock{time.Unix(1e9, 0)}, Subject{PKey: 6, GUID: 1}
	away := now.edit(State{}, 1, full)
	s := now.edit(away, 2, revoked, Change{Subject: unknown, Removed: true})
	away = now.edit(away, 1, Change{Subject: unknown})
	for batch := range 200 {
		var pods []Change
		for i := range 1000 {
			pods = append(pods, Change{Subject: Subject{PKey: 7, GUID: iba.GUID(1 + 1000*batch + i)}})
		}
		s = s.With(2, now.Time, pods)
		for i := range pods {
			pods[i].Removed = true
		}
		s = s.With(2, now.Time, pods)
	}
	if len(s.List) > 2*keptRemovals+1001 || s.List.Latest(member).Removed {
		t.Errorf("%d entries are kept, the first removal among them: %t", len(s.List), s.List.Latest(member).Removed)
	}
	if merged, _ := Merge(s, away); merged.List.InForce() != 0 {
		t.Errorf("a manager that was away brings back %+v", merged.List.Grants())
	}
}

func drawChange(t *rapid.T) Change {
	c := Change{Subject: Subject{PKey: iba.PKey(rapid.IntRange(0, 2).Draw(t, "pkey")), GUID: 1}, Removed: rapid.Bool().Draw(t, "removed")}
	if !c.Removed {
		c.Full, c.Note, c.Host = !c.IsDrain() && rapid.Bool().Draw(t, "full"), rapid.SampledFrom([]string{"", "a"}).Draw(t, "note"), rapid.SampledFrom([]iba.GUID{0, 9}).Draw(t, "host")
	}
	return c
}

func TestManagersThatExchangeChangesAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var managers [3]State
		var stored [3]map[string]string
		pick, now := rapid.IntRange(0, 2), &clock{time.Unix(1e9, 0)}
		set := func(i int, next State) {
			stored[i] = maps.Collect(maps.All(stored[i]))
			for key, value := range next.Since(managers[i]) {
				stored[i][string(key)] = string(value)
				if value == nil {
					delete(stored[i], string(key))
				}
			}
			var r Reader
			for key, value := range stored[i] {
				if err := r.Add([]byte(key), []byte(value)); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(next, r.State(true), cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("the records differ:\n%s", diff)
			}
			managers[i] = next
		}
		for range 30 {
			i := pick.Draw(t, "manager")
			if !rapid.Bool().Draw(t, "exchange") {
				set(i, now.edit(managers[i], uint64(i+1), drawChange(t)))
				continue
			}
			other := managers[pick.Draw(t, "other")]
			one, _ := Merge(managers[i], other)
			swapped, _ := Merge(other, managers[i])
			if diff := cmp.Diff(one, swapped); diff != "" {
				t.Fatalf("order matters:\n%s", diff)
			}
			set(i, one)
		}
		for i := range 9 {
			managers[i%3], _ = Merge(managers[i%3], managers[(i+1)%3])
		}
		for _, other := range managers[1:] {
			if diff := cmp.Diff(managers[0], other); diff != "" {
				t.Fatalf("managers disagree:\n%s", diff)
			}
		}
	})
}

// The files were written by the release that had format 1. The second is that of a standby which missed the last edits.
func readVersion1(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVersion1Migrates(t *testing.T) {
	var states [2]State
	for i, name := range []string{"version1.json", "version1-behind.json"} {
		var err error
		states[i], err = ReadVersion1(strings.NewReader(readVersion1(t, name)))
		if err != nil {
			t.Fatal(err)
		}
	}
	merged, conflicts := Merge(states[1], states[0])
	want := []partition.Grant{
		{PKey: 0x10, GUID: 0xa1, Terms: partition.Terms{Full: true, Index0: true, IPoIB: true}}, {PKey: 0x10, GUID: 0xa3, Terms: partition.Terms{Full: true}},
	}
	if diff := cmp.Diff(want, merged.List.Grants()); diff != "" || len(conflicts) > 0 {
		t.Errorf("conflicts %v, and grants:\n%s", conflicts, diff)
	}
	if drain, _ := merged.List.Find(Subject{GUID: 0xb1, Port: 7}); drain.Note != "new cable" || drain.Time.Year() != 2027 {
		t.Errorf("the drain is %+v", drain)
	}
	text := readVersion1(t, "version1.json")
	if cut, err := ReadVersion1(strings.NewReader(text[:len(text)-1])); err == nil || len(cut.List) != len(states[0].List) || cut.Seen != nil {
		t.Errorf("a file that has lost a byte gives %+v, %v", cut, err)
	}
	if empty, err := ReadVersion1(strings.NewReader(`{"format":1,"changes":null}`)); err != nil || len(empty.List) > 0 {
		t.Errorf("an empty file gives %+v, %v", empty, err)
	}
}

func FuzzVersion1(f *testing.F) {
	f.Add(readVersion1(f, "version1.json"))
	f.Fuzz(func(t *testing.T, text string) {
		stored, _ := ReadVersion1(strings.NewReader(text))
		var r Reader
		for key, value := range stored.Since(State{}) {
			if err := r.Add(key, value); err != nil {
				t.Fatal(err)
			}
		}
		if merged, _ := Merge(r.State(true), State{}); len(merged.List) != len(stored.List) {
			t.Errorf("%d of %d entries are left", len(merged.List), len(stored.List))
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add(full.key(), full.record()[:len(full.record())-4])
	f.Fuzz(func(t *testing.T, key, value []byte) {
		var r Reader
		if r.Add(key, Seal(key, value)) != nil {
			return
		}
		for got := range r.State(true).Since(State{}) {
			if string(got) != string(key) {
				t.Errorf("the key %x becomes %x", key, got)
			}
		}
	})
}
