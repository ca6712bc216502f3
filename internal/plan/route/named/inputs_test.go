package named

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const torusConf = `# two seeds
mesh 1 4T 5
yp_link 0x10 0x15 the rest is ignored
YM_LINK 0x10 0x1F
zp_link 0x10 0x11
next_seed
yp_link 0x1b 0x20
ym_link 0x1b 0x16
zm_link 0x1b 0x1a
y_dateline -2
portgroup_max_ports 17
port_order 7 3 7 9
`

func TestReadInputs(t *testing.T) {
	got := route.Options{Engines: []string{"TORUS-2qos"}}
	err := ReadInputs(&got, Files{
		Roots:        saved(t, "\ufeff# roots\r\n\r\n\t0XA1 spine-1\r\n0xa2# no space\r\n"),
		ComputeNodes: saved(t, "0xc1"), IONodes: saved(t, "17\n"), Order: saved(t, "0x2\n0x1\n"),
		IDs: saved(t, "0xa1 0x7"), Ignored: saved(t, "0xa1\t3"), HopWeights: saved(t, "0xa1 3 9"), PortOrder: saved(t, "0xa1 4 2"),
		Torus: saved(t, torusConf), LFTs: "not read without the file engine",
	})
	port := route.SwitchPort{Node: 0xa1, Num: 3}
	want := route.Options{
		Engines: got.Engines, Roots: []iba.GUID{0xa1, 0xa2}, ComputeNodes: []iba.GUID{0xc1}, IONodes: []iba.GUID{17}, Order: []iba.GUID{2, 1},
		IDs: map[iba.GUID]uint64{0xa1: 7}, Ignored: map[route.SwitchPort]bool{port: true}, HopWeights: map[route.SwitchPort]int{port: 9},
		PortOrder: map[iba.GUID][]uint8{0xa1: {4, 2}},
		Torus: &route.Torus{Radix: [3]int{1, 4, 5}, Open: [3]bool{true, false, true}, PortOrder: []uint8{7, 3, 9}, Seeds: []route.TorusSeed{
			{Switch: 0x10, Plus: [3]iba.GUID{0, 0x15, 0x11}, Minus: [3]iba.GUID{0, 0x1f, 0}},
			{Switch: 0x1b, Plus: [3]iba.GUID{0, 0x20, 0}, Minus: [3]iba.GUID{0, 0x16, 0x1a}, Dateline: [3]int{0, -2, 0}},
		}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestBadInputs(t *testing.T) {
	for want, files := range map[string]Files{
		"no such file":                        {Roots: "missing"},
		`f:2: "spine" is not a GUID`:          {Roots: saved(t, "0x1\nspine")},
		"write 0x before":                     {Order: saved(t, "0002000300001234")},
		"f:1: expected a weight at the end":   {HopWeights: saved(t, "0x1 3")},
		"f:1: expected a weight: 256":         {HopWeights: saved(t, "0x1 3 256")},
		"f:1: expected a port":                {PortOrder: saved(t, "0x1")},
		"f:1: the file must start":            {Torus: saved(t, "xp_link 0x1 0x2")},
		`f:2: unknown keyword "xp_lnk"`:       {Torus: saved(t, "torus 3 1 1\nxp_lnk 0x1 0x2")},
		"f:3: all links of a seed":            {Torus: saved(t, "torus 3 3 1\nxp_link 0x1 0x2\nyp_link 0x2 0x3")},
		"seed 1 needs yp_link or ym_link":     {Torus: saved(t, "torus 3 3 1\nxp_link 0x1 0x2")},
		"needs both xp_link and xm_link":      {Torus: saved(t, "torus 4 1 1\nxp_link 0x1 0x2")},
		"f:1: 1000000 switches are more than": {Torus: saved(t, "torus 100 100 100")},
	} {
		if err := ReadInputs(&route.Options{Engines: []string{Torus2QoS}}, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzInputs(f *testing.F) {
	mesh, err := topo.Load("mesh:2,3,1,1")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(torusConf)
	f.Add("mesh 2 3 1\nxp_link 0x2c90200000001 0x2c90200000004\nyp_link 0x2c90200000001 0x2c90200000002\n")
	f.Add("0x2c90200000001 2 3 4 # ports\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, opts := textfile.File{Name: "f", Text: text}, route.Options{QoS: true}
		for _, list := range guidLists(&opts, Files{}) {
			if err := list.parse(file); err != nil && !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("the error does not name the file: %v", err)
			}
		}
		opts.Torus, _ = parseTorus(file)
		if p, err := runTorus(Job{Fabric: mesh, Options: opts}); err == nil && p.Routes().Lanes == nil {
			t.Error("a torus has no lanes")
		}
	})
}
