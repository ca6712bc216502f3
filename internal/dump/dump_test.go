package dump

import (
	"iter"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func routed(spec string, lmc uint8) Subnet {
	f := must(topo.Load(spec))
	must(lid.Assign(f, nil, lid.Options{LMC: lmc}))
	return Subnet{Fabric: f, Routes: must(route.Compute(f, route.Options{})).Routes()}
}

func dumped(t testing.TB, subnet Subnet, name string) textfile.File {
	dir := t.TempDir()
	if err := Write(dir, subnet, true); err != nil {
		t.Fatal(err)
	}
	return textfile.File{Name: "f", Text: string(must(os.ReadFile(filepath.Join(dir, name))))}
}

func TestTablesFollowTheirPortsToNewLIDs(t *testing.T) {
	subnet := routed("fattree:8", 1)
	saved := must(ParseLFTs(dumped(t, subnet, "opensm-lfts.dump")))
	moved := subnet.Fabric.Clone()
	for r, p := range subnet.Fabric.EndPorts() {
		moved.SetLID(r, p.LID+100, p.LMC)
	}
	routes := saved.For(moved)
	for sw := range moved.Switches() {
		for _, p := range subnet.Fabric.EndPorts() {
			for lid := range p.LIDs() {
				if got, want := routes.Exit(sw, lid+100), subnet.Routes.Exit(sw, lid); got != want {
					t.Fatalf("%s sends what was LID %d by port %d, want %d", moved.Name(sw), lid, got, want)
				}
			}
		}
	}
}

func TestFDBsHoldTheSameTables(t *testing.T) {
	subnet := routed("fattree:8", 1)
	sw := subnet.Fabric.Port(subnet.Fabric.Origin).Peer.Node
	subnet.Routes.LFT[sw][subnet.Routes.Top] = fabric.NoRoute
	file := dumped(t, subnet, "opensm.fdbs")
	if got := must(ParseLFTs(file)).For(subnet.Fabric); !reflect.DeepEqual(got.LFT, subnet.Routes.LFT) || !strings.Contains(file.Text, "UNREACHABLE") {
		t.Errorf("read %v from\n%s", got.LFT, file.Text)
	}
}

func TestMulticast(t *testing.T) {
	subnet := routed("mesh:1,1,1,20", 0)
	subnet.Multicast = func(fabric.NodeIndex) iter.Seq2[iba.LID, []uint8] {
		return maps.All(map[iba.LID][]uint8{0xc001: {1, 17}})
	}
	const want = "\nSwitch 0x0002c90200000001\nLID    : Out Port(s)\n0xC001 : 0x001  0x011 \n"
	if got := dumped(t, subnet, "opensm.mcfdbs").Text; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLIDMatrixGivesTheNearestExits(t *testing.T) {
	exits := must(ParseLIDMatrix(dumped(t, routed("fattree2:4", 0), "opensm-lid-matrix.dump")))
	const spine1, leaf0, leaf1 = 0x2c90200000002, 0x2c90200000003, 0x2c90200000004
	got := [][]uint8{exits[leaf0][leaf1], exits[leaf0][spine1], exits[leaf0][leaf0]}
	if want := [][]uint8{{3, 4}, {4}, {0}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBadTables(t *testing.T) {
	const heading = "Unicast lids [0-9] of switch Lid 1 guid 0x1 ('a'):\n"
	for text, want := range map[string]string{
		"a title\n":                           "f: holds no table",
		"0x0001 001\n":                        "f:1: expected a unicast LID",
		heading + "0xc000 001\n":              "f:2: expected a unicast LID",
		heading + "0x0001 256\n":              "f:2: expected a unicast LID",
		"Unicast lids of switch\n":            "f:1: the heading names no switch",
		heading + "9 lids dumped\n" + heading: "f:3: the file is cut off",
	} {
		if _, err := ParseLFTs(textfile.File{Name: "f", Text: text}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	subnet := routed("fattree:2", 0)
	f.Add(dumped(f, subnet, "opensm-lfts.dump").Text)
	f.Add(dumped(f, subnet, "opensm-lid-matrix.dump").Text)
	f.Add(dumped(f, subnet, "opensm.fdbs").Text)
	f.Fuzz(func(t *testing.T, text string) {
		file := textfile.File{Name: "f", Text: text}
		if saved, err := ParseLFTs(file); err == nil && saved.For(subnet.Fabric).Top != subnet.Routes.Top {
			t.Error("the file changed the range of LIDs")
		}
		if exits, err := ParseLIDMatrix(file); err == nil && len(exits) == 0 {
			t.Error("a file with no switch was accepted")
		}
	})
}
