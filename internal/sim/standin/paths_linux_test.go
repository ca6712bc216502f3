//go:build linux && (amd64 || arm64)

package standin

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/sim"
)

func TestARehearsalCannotWriteTheSystemsLog(t *testing.T) {
	defer func(path string) { systemLog = path }(systemLog)
	systemLog = filepath.Join(t.TempDir(), "opensm.log")
	if err := os.WriteFile(systemLog, []byte("real\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("OSM_CACHE_DIR", "") // Exec sets them
	t.Setenv("OSM_TMP_DIR", "")
	f, err := topo.Load("fattree:8")
	if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprint("log-test-", os.Getpid())
	server, err := Listen(name)
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(t.Context(), sim.New(f, sim.Options{})) })
	t.Cleanup(serving.Wait)

	const script = `exec 2>/dev/null; echo more >>"$0"; echo other >"$0"; read line <"$0"`
	status, err := Exec(name, "", "/bin/sh", []string{"sh", "-c", script, systemLog}, nil)
	if err != nil {
		t.Skip(err)
	}
	if text, _ := os.ReadFile(systemLog); string(text) != "real\n" || status != 0 {
		t.Errorf("the log holds %q, and reading it gave status %d", text, status)
	}
}
