package sm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// The first release wrote testdata/version1 on this fabric. It ran with m_key 0xaaa, and then
// with the secret of keyed, took grants, a removal and a drain, and rotated its keys twice.
func TestTheFirstReleasesStateOpensWhole(t *testing.T) {
	inSite(t, "fattree2:4", sim.Options{}, func(t *testing.T, s *site) {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("testdata/version1")); err != nil {
			t.Fatal(err)
		}
		released := readFolder(t, dir)
		if err := os.Remove(filepath.Join(dir, "guid2mkey")); err != nil { // the keys must follow from the epoch
			t.Fatal(err)
		}
		if err := s.Start("H-0", s.files("--once"), keyed(dir, 1)).Wait(); !strings.Contains(fmt.Sprint(err), "shows that the subnet is partitioned") {
			t.Errorf("a start without the partition file ends with %v", err)
		}

		// Only the stored m_key opens these ports.
		s.Excused = []sim.Rule{sim.RuleMKey}
		s.write("partitions.conf", released[config.PartitionRecord])
		s.Up("H-0", s.files(), func(c *sm.Config) {
			c.Settings.MKey, c.Settings.MKeyProtectionLevel, c.Settings.CacheDir = 0xaaa, 1, ""
		}).Stop()

		for range 2 { // the second manager reads what the first has migrated
			m := s.Up("H-0", s.files(), keyed(dir, 1))
			time.Sleep(time.Minute)
			s.Check(m)
			for host, tenant := range map[int][]iba.PKey{1: {0x8001}, 2: {0x8010}, 3: {0x0010}, 4: {0x8001}, 5: {0x8010}, 6: nil} {
				s.expectKeys(host, append([]iba.PKey{0x7fff}, tenant...)...)
			}
			if m.Changes().InForce() != 5 {
				t.Errorf("the changes are %v", m.Changes())
			}
			held, routes := s.ReadBack()
			for r, p := range held.Hosts() {
				if drained := s.Port("leaf2:3"); routes.Exit(drained.Node, p.Info.LID) == drained.Num {
					t.Errorf("the route to %s crosses the drained link", held.PortName(r))
				}
			}
			for r, p := range held.EndPorts() {
				if !strings.Contains(released["guid2mkey"], fmt.Sprintf("%v %#016x\n", p.GUID, uint64(p.Info.MKey))) {
					t.Errorf("%s has another M_Key than the release gave it", held.PortName(r))
				}
			}
			if alarms := m.Status().Alarms; len(alarms) > 0 {
				t.Errorf("alarms: %v", alarms)
			}
			m.Kill()
		}
	})
}
