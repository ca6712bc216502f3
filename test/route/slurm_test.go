package route

import (
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// gpuCluster has 8 servers of 2 rails on radix 4, storage on its cores, and descriptions as sites have them.
func gpuCluster() *fabric.Fabric {
	f := must(topo.Load("rail:8,2,4,storage=1,shuffle"))
	for name, description := range map[string]string{
		"leaf0-0": "MF0;A09-LEAF-04:MQM9701/U1", "leaf0-1": "rack 7 [top]\nSwitchName=x",
		"spine0-0": "Quantum Mellanox Technologies", "spine0-1": "Quantum Mellanox Technologies",
	} {
		f.Edit(must(topo.Find(f, name)).Node).Description = description
	}
	return f
}

func TestSlurmBlocksHoldEachServerOnce(t *testing.T) {
	var out strings.Builder
	if err := must(inspect.NewSlurmExport(gpuCluster(), "gpu[0-7]")).WriteBlocks(&out); err != nil {
		t.Fatal(err)
	}
	want := `BlockName=A09-LEAF-04 Nodes=gpu[0-1]
BlockName=rack_7_top_nSwitchName_x Nodes=gpu[2-3]
BlockName=leaf1-0 Nodes=gpu[4-5]
BlockName=leaf1-1 Nodes=gpu[6-7]
BlockSizes=2,4,8
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestSlurmctldLoadsTheTree(t *testing.T) {
	scontrol := testkit.Need(t, "scontrol")
	var tree strings.Builder
	if err := must(inspect.NewSlurmExport(gpuCluster(), "gpu[0-7]")).WriteTree(&tree); err != nil {
		t.Fatal(err)
	}
	slurm := testkit.StartSlurm(t, tree.String(), "NodeName=gpu[0-7] NodeAddr=127.0.0.[1-8] State=DOWN")
	shown := string(must(slurm.Command(scontrol, "show", "topology").Output()))
	if got, want := strings.Count(shown, "SwitchName="), strings.Count(tree.String(), "SwitchName="); got != want {
		t.Errorf("Slurm has %d switches of %d", got, want)
	}
	for _, want := range [][]string{{"SwitchName=A09-LEAF-04", "Level=0", "Nodes=gpu[0-1]"}, {"SwitchName=core0-0", "Level=2", "Nodes=gpu[0-7]"}} {
		if !slices.ContainsFunc(strings.Split(shown, "\n"), func(line string) bool {
			return !slices.ContainsFunc(want, func(word string) bool { return !slices.Contains(strings.Fields(line), word) })
		}) {
			t.Errorf("Slurm shows no line with %q:\n%s", want, shown)
		}
	}
}
