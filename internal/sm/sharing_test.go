package sm_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// twoRails are two subnets, with a port of one host on each.
const twoRails = `Switch 8 "swA"
[1] "head"[1]
[2] "a1"[1]
[3] "a2"[1]
[4] "a3"[1]

Switch 8 "swB"
[1] "head"[2]
[2] "b1"[1]
[3] "b2"[1]
[4] "b3"[1]

Hca 2 "head"
[1] "swA"[1]
[2] "swB"[1]
`

func inTwoRails(t *testing.T, test func(*testing.T, *site)) {
	text := twoRails
	for i := range 6 {
		text += fmt.Sprintf("\nHca 1 \"%c%d\"\n[1] \"sw%c\"[%d]\n", 'a'+i/3, 1+i%3, 'A'+i/3, 2+i%3)
	}
	inSite(t, testkit.WriteFile(t, "rails.topo", text), sim.Options{}, test)
}

func (s *site) powerCycle(off ...string) {
	for node := range s.Plan.Present() {
		s.PowerOff(node)
	}
	for node := range s.Plan.Present() {
		if !slices.Contains(off, s.Plan.Name(node)) {
			s.PowerOn(node)
		}
	}
}

func readFolder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(text)
	}
	return files
}

func TestManagersOfTwoSubnetsShareACacheFolder(t *testing.T) {
	inTwoRails(t, func(t *testing.T, s *site) {
		dir := t.TempDir()
		s.write("p", "red=1: ALL=full;")
		s.PowerOff(s.Port("a1").Node)
		s.PowerOff(s.Port("b1").Node)
		start := func() (a, b *smtest.Manager) {
			a, b = s.Start("head:1", s.files("-P", filepath.Join(s.dir, "p")), keyed(dir, 2)), s.Start("head:2", s.files(), keyed(dir, 2))
			a.Await("both subnets", func() bool { return a.Status().Up && b.Status().Up })
			return a, b
		}
		a, b := start()
		for _, late := range []string{"a1", "b1"} { // so that their LIDs are not those of a cold start
			s.PowerOn(s.Port(late).Node)
			time.Sleep(time.Second)
		}
		before := lids(s.Subnet)
		for _, name := range []string{"guid2lid", "guid2mkey", "neighbors"} {
			os.Remove(filepath.Join(dir, name))
		}
		a.Stop() // and so is the first to write them again
		b.Stop()
		files := readFolder(t, dir)
		for guid := range before {
			for _, name := range []string{"guid2lid", "guid2mkey"} {
				if n := strings.Count(files[name], guid.String()); n != 1 {
					t.Errorf("%s has %d entries for %v", name, n, guid)
				}
			}
			if !strings.Contains(files["neighbors"], guid.String()) {
				t.Errorf("neighbors lacks %v", guid)
			}
		}

		s.powerCycle("a2", "b2")
		a, b = start()
		for _, late := range []string{"a2", "b2"} {
			s.PowerOn(s.Port(late).Node)
			time.Sleep(time.Second)
		}
		if after := lids(s.Subnet); !maps.Equal(before, after) || strings.Contains(a.Log()+b.Log(), "dropped") {
			t.Errorf("LIDs have changed, or entries were dropped: %s", cmp.Diff(before, after))
		}
		if onA, onB := s.keys(s.Port("a2:1")), s.keys(s.Port("b2:1")); len(onA) != 2 || len(onB) != 1 {
			t.Errorf("the subnets have the keys %v and %v", onA, onB)
		}
	})
}

func TestThePartitionRecordFollowsTheSubnet(t *testing.T) {
	inTwoRails(t, func(t *testing.T, s *site) {
		dir := t.TempDir()
		s.write("p", "red=1: ALL=full;")
		s.write("open", "Default=0x7fff, ipoib : ALL=full;")
		run := func(host string, flags ...string) error {
			s.powerCycle()
			return s.Start(host, s.files(append(flags, "--once")...), keepStateIn(dir)).Wait()
		}
		refused := func(host string) bool {
			return strings.Contains(fmt.Sprint(run(host)), "shows that the subnet is partitioned")
		}
		if err := os.WriteFile(filepath.Join(dir, config.PartitionRecord), []byte("old=2: ALL=full;"), 0o644); err != nil || !refused("head:1") {
			t.Errorf("an earlier release's record is ignored: %v", err)
		}
		if err := run("head:1", "-P", filepath.Join(s.dir, "p")); err != nil {
			t.Fatal(err)
		}
		// Another adapter on the same subnet stands for one that has been replaced.
		for host, want := range map[string]bool{"head:1": true, "a3": true, "head:2": false} {
			if refused(host) != want {
				t.Errorf("a start on %s without the file is refused: %v", host, !want)
			}
		}
		record := filepath.Join(dir, config.PartitionRecordOf(s.Plan.Port(s.Port("head:1")).GUID))
		if err := errors.Join(os.Chtimes(record, time.Now(), time.Now()), run("a3", "-P", filepath.Join(s.dir, "open")), run("head:1")); err != nil {
			t.Errorf("after the isolation was removed on purpose: %v", err)
		}
	})
}

func TestADeletedCacheFolderIsWrittenAgain(t *testing.T) {
	inSite(t, "fattree2:4", sim.Options{}, func(t *testing.T, s *site) {
		dir := filepath.Join(t.TempDir(), "cache")
		s.write("partitions.conf", "red=1: ALL=full;")
		m := s.Up("H-0", s.files(), keyed(dir, 2))
		guid := s.Plan.Port(s.hosts[3]).GUID
		if _, err := m.RotateKeys(t.Context()); errors.Join(err, m.Grant(t.Context(), partition.Grant{PKey: 5}, []iba.GUID{guid})) != nil {
			t.Fatal("no rotation or no grant")
		}
		// The second manager has only read most of them, and is stopped at once.
		for _, then := range []func(){func() { time.Sleep(6 * time.Second) }, func() { m.Stop() }} {
			time.Sleep(time.Second)
			before := readFolder(t, dir)
			os.RemoveAll(dir)
			then()
			after := readFolder(t, dir)
			for name, text := range before {
				if after[name] != text && (after[name] == "" || !strings.HasSuffix(name, ".db")) {
					t.Errorf("%s has become %.80q", name, after[name])
				}
			}
			if len(before) != 7 || !strings.Contains(m.Log(), "writing again what has been deleted") {
				t.Errorf("there were %d files, or nothing was logged", len(before))
			}
			m.Stop()
			m = s.Up("H-0", s.files(), keyed(dir, 2))
			if !slices.Contains(s.keys(s.hosts[3]), 5) || m.Changes().InForce() != 1 {
				t.Error("the grant is lost")
			}
		}
	})
}
