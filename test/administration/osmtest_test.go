package administration

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// The flows sleep for most of their time, and each expects to be alone on its fabric.
func TestOsmtest(t *testing.T) {
	testkit.Need(t, "osmtest")
	t.Parallel()
	var running []*testkit.Process
	for _, flow := range []string{"a", "v", "m", "e", "s"} {
		lab := testkit.StartServe(t, "fattree:8")
		lab.StartManager(lab.Exec("H-0", testkit.Heddle(t), "sm")).WaitFor("SUBNET UP")
		inventory := filepath.Join(t.TempDir(), "inventory")
		if out := lab.ExecOutput("H-5", "osmtest", "-f", "c", "-i", inventory); !strings.Contains(out, `TEST "Create Inventory" PASS`) {
			t.Fatalf("osmtest -f c:\n%s", out)
		}
		running = append(running, testkit.Start(t, lab.Exec("H-5", "osmtest", "-f", flow, "-i", inventory)))
	}
	for _, p := range running {
		if status := p.Wait(); status != 0 || !strings.Contains(p.Output(), `" PASS`) {
			t.Errorf("%v: exit status %d", p.Cmd.Args[4:], status)
		}
	}
}
