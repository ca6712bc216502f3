package changes

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
)

func TestMergeAfterASplit(t *testing.T) {
	member, link := Subject{PKey: 5, GUID: 1}, Subject{GUID: 2, Port: 3}
	full, limited, revoked := Change{Subject: member, Full: true}, Change{Subject: member}, Change{Subject: member, Removed: true}
	drained, undrained := Change{Subject: link}, Change{Subject: link, Removed: true}
	for name, c := range map[string]struct {
		before, a, b []Change
		want         Change
		conflict     bool
	}{
		"a later edit may widen":            {before: []Change{limited}, a: []Change{full}, want: full},
		"a member may return":               {before: []Change{full, revoked}, b: []Change{full}, want: full},
		"limited beats full":                {a: []Change{full}, b: []Change{limited}, want: limited, conflict: true},
		"a removal beats many later edits":  {before: []Change{full}, a: []Change{revoked}, b: []Change{limited, full, full}, want: revoked, conflict: true},
		"equal edits are no conflict":       {a: []Change{full}, b: []Change{full}, want: full},
		"a renewed drain beats its removal": {before: []Change{drained}, a: []Change{drained}, b: []Change{undrained}, want: drained, conflict: true},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Unix(1e9, 0)
			edit := func(cs List, manager iba.GUID, edits []Change) List {
				for _, e := range edits {
					now = now.Add(time.Second)
					cs = cs.With(manager, now, []Change{e})
				}
				return cs
			}
			shared := edit(nil, 1, c.before)
			merged, conflicts := Merge(edit(shared, 1, c.a), edit(shared, 2, c.b))
			if len(merged) != 1 || merged[0].Removed != c.want.Removed || merged[0].Full != c.want.Full || (len(conflicts) > 0) != c.conflict {
				t.Errorf("merged %+v with conflicts %+v, want %+v", merged, conflicts, c.want)
			}
		})
	}
}

func TestManagersThatExchangeChangesAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var managers [3]List
		pick, now := rapid.IntRange(0, 2), time.Unix(1e9, 0)
		for range 30 {
			i := pick.Draw(t, "manager")
			if rapid.Bool().Draw(t, "exchange") {
				other := managers[pick.Draw(t, "other")]
				one, _ := Merge(managers[i], other)
				swapped, _ := Merge(other, managers[i])
				if diff := cmp.Diff(one, swapped); diff != "" {
					t.Fatalf("order matters:\n%s", diff)
				}
				managers[i] = one
				continue
			}
			edit := Change{Subject: Subject{PKey: iba.PKey(pick.Draw(t, "pkey")), GUID: 1}, Removed: rapid.Bool().Draw(t, "removed")}
			edit.Full = !edit.Removed && !edit.IsDrain() && rapid.Bool().Draw(t, "full")
			managers[i] = managers[i].With(iba.GUID(i+1), now, []Change{edit})
		}
		for range 3 {
			for i := range managers {
				managers[i], _ = Merge(managers[i], managers[(i+1)%3])
			}
		}
		for _, other := range managers[1:] {
			if diff := cmp.Diff(managers[0], other); diff != "" {
				t.Fatalf("managers disagree:\n%s", diff)
			}
		}
	})
}

func FuzzChangesFile(f *testing.F) {
	f.Add(`{"format":1,"changes":[{"guid":"0x2","port":5,"version":{"0x5":7},"time":"2027-01-02T10:00:00Z"},{"pkey":66,"guid":"9","full":true},{"guid":"2","port":5}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		stored, _ := Parse(text)
		merged, _ := Merge(stored, nil)
		for _, c := range stored {
			if _, found := merged.search(c.Subject); !found {
				t.Errorf("%+v is lost", c)
			}
		}
	})
}
