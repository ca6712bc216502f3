package partition_test

import (
	"runtime"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

func TestOneHostsChangeCopiesLittleOfAPlan(t *testing.T) {
	f, err := topo.Load("fattree3:36")
	if err != nil {
		t.Fatal(err)
	}
	plan := partition.Resolve(f, partition.Open(partition.Options{}), nil)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	plan.Update(f, []fabric.NodeIndex{f.Origin.Node})
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(len(f.Nodes)) {
		t.Errorf("it takes %d bytes, with %d nodes", used, len(f.Nodes))
	}
}
