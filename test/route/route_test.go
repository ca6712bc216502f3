// Package route tests heddle route as a command, and its files against the programs that share them.
package route

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestScripts(t *testing.T) {
	bin := filepath.Dir(testkit.Heddle(t))
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		return nil
	}})
}

type report struct {
	Hosts, Switches int
	Engine, Reason  string
	Unreachable     int  `json:"unreachable_pairs"`
	CreditLoop      bool `json:"credit_loop"`
	Load            int  `json:"max_link_load"`
}

func route(t *testing.T, args ...string) (r report) {
	t.Helper()
	cmd := exec.Command(testkit.Heddle(t), append([]string{"route", "--json"}, args...)...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, _ := cmd.Output() // the report says whether there is a fault
	if err := json.Unmarshal(out, &r); err != nil {
		t.Fatalf("heddle route %q: %s", args, complaint.String())
	}
	return r
}

func TestRealSites(t *testing.T) {
	for name, size := range map[string][2]int{
		"fabrics/fdr-145.topo": {145, 8}, "fabrics/ndr-dgx.topo": {542, 40}, "fabrics/plafrim.topo": {125, 9},
		"fabrics/plafrim2.topo": {96, 7}, "fabrics/psmn-x5.topo": {89, 11}, "fabrics/tiny.topo": {6, 2}, "saved/plafrim.ports": {125, 9},
	} {
		if r := route(t, testkit.Shared(t, "samples/"+name)); [2]int{r.Hosts, r.Switches} != size || r.Unreachable != 0 || r.CreditLoop {
			t.Errorf("%s: got %+v, want %v hosts and switches", name, r, size)
		}
	}
}

// ibdmchk returns its verdict on the dump files in dir. It often crashes on the way out, so its status says nothing.
func ibdmchk(t *testing.T, dir string) string {
	cmd := exec.Command(testkit.Need(t, "ibdmchk"), "-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs", "-a")
	cmd.Dir = dir
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func TestIbdmchkAcceptsTheDumps(t *testing.T) {
	for _, spec := range []string{"fattree:50,cut=0.1,shuffle", "torus:4,3,2,2"} {
		dir := t.TempDir()
		route(t, spec, "-o", dir)
		if out := ibdmchk(t, dir); !strings.Contains(out, "no credit loops found") || strings.Contains(out, "-E-") {
			t.Errorf("%s:\n%s", spec, out)
		}
	}
}

// underOpenSM runs OpenSM on ibsim, and returns the lab, the topology file and the folder of its dumps.
func underOpenSM(t *testing.T, spec, engine string) (lab *testkit.Lab, topology, dumps string) {
	topology = filepath.Join(t.TempDir(), "topo")
	route(t, spec, "--save-topology", topology)
	lab = testkit.StartIBSim(t, topology)
	opensm := lab.StartOpenSM("", "-R", engine, "-D", "0x43")
	opensm.WaitFor("SUBNET UP")
	opensm.Stop()
	return lab, topology, opensm.Dir
}

func TestJudgesOpenSMsLoopAsIbdmchkDoes(t *testing.T) {
	_, topology, dumps := underOpenSM(t, "torus:5,5,1,1", "minhop")
	if r := route(t, topology, "--tables", filepath.Join(dumps, "opensm-lfts.dump")); !r.CreditLoop || r.Unreachable != 0 {
		t.Errorf("got %+v, want a loop and nothing unreachable", r)
	}
	if out := ibdmchk(t, dumps); !strings.Contains(out, "credit loops in routing") {
		t.Errorf("ibdmchk finds no loop:\n%s", out)
	}
}

func TestSharesFilesWithOpenSMAndTheDiagnostics(t *testing.T) {
	lab, topology, dumps := underOpenSM(t, "fattree3:4,shuffle", "ftree")
	want := report{Hosts: 16, Switches: 20, Engine: "auto", Load: 14}
	var discovered string
	for _, args := range [][]string{{"-p"}, {"-g"}, {"-s"}, {"-f"}, {}} {
		discovered = testkit.WriteFile(t, "discovered", lab.Run("", "ibnetdiscover", args...))
		if got := route(t, discovered); got != want {
			t.Errorf("ibnetdiscover %s: got %+v, want %+v", args, got, want)
		}
	}

	want.Engine = "file"
	lfts := filepath.Join(dumps, "opensm-lfts.dump")
	for _, args := range [][]string{
		{"--tables", lfts},
		{"--tables", testkit.WriteFile(t, "fts", lab.Run("", "dump_fts"))},
		{"-R", "file", "-U", lfts},
	} {
		if got := route(t, append(args, topology)...); got != want {
			t.Errorf("%s: got %+v, want %+v", args, got, want)
		}
	}

	ours := t.TempDir()
	route(t, discovered, "--tables", lfts, "-o", ours)
	if diff := cmp.Diff(sortedLines(t, lfts), sortedLines(t, filepath.Join(ours, "opensm-lfts.dump"))); diff != "" {
		t.Errorf("the same tables are dumped differently: %s", diff)
	}
}

func sortedLines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Sorted(strings.Lines(string(text)))
}
