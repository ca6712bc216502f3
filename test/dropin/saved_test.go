package dropin

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// portsOf describes each cabled port of a saved fabric by what every form keeps.
func portsOf(t *testing.T, path string) (lines []string) {
	t.Helper()
	f, err := topo.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range f.Present() {
		for num, p := range n.Ports {
			if p.Peer.Valid() {
				far := f.Port(f.EndPort(p.Peer))
				lines = append(lines, fmt.Sprintln(n.Description, n.IsSwitch(), num, p.Width, p.Speed, f.PortName(p.Peer), far.GUID, far.Info.LID))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func TestEverySavedFormOfAFabricReadsTheSame(t *testing.T) {
	f := newFolder(t)
	f.heddle(0, "route fattree2:4 --save-topology site.topo")
	lab := testkit.StartIBSim(t, filepath.Join(f.dir, "site.topo"))
	opensm := lab.StartOpenSM("", "--once", "-D", "0x43")
	opensm.Wait()
	f.write("discovered", lab.Run("", "ibnetdiscover"))
	want := portsOf(t, filepath.Join(f.dir, "discovered"))

	saved := []string{filepath.Join(opensm.Dir, "opensm-subnet.lst")}
	for _, flags := range []string{"", "-l", "-p"} {
		saved = append(saved, testkit.WriteFile(t, "iblinkinfo"+flags, lab.Run("", "iblinkinfo", strings.Fields(flags)...)))
	}
	for _, path := range saved {
		if diff := cmp.Diff(want, portsOf(t, path)); diff != "" || len(want) != 32 {
			t.Errorf("%s, of %d ports: %s", path, len(want), diff)
		}
		tables := "route " + path + " --json --tables " + opensm.Dir
		if diff := cmp.Diff(f.heddle(0, tables+"/opensm-lfts.dump"), f.heddle(0, tables+"/opensm.fdbs")); diff != "" {
			t.Errorf("%s is judged differently with opensm.fdbs: %s", path, diff)
		}
	}
}
