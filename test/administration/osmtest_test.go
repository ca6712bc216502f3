package administration

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SideBySide()
	m.Run()
}

// The flows sleep for most of their time, and each expects to be alone on its fabric.
func TestOsmtest(t *testing.T) {
	testkit.Need(t, "osmtest")
	t.Parallel()
	for _, flow := range []string{"a", "v", "m", "e", "s"} {
		t.Run(flow, func(t *testing.T) {
			t.Parallel()
			lab := testkit.StartServe(t, "fattree:8")
			lab.StartManager(lab.Exec("H-0", testkit.Heddle(t), "sm")).WaitFor("SUBNET UP")
			inventory := filepath.Join(t.TempDir(), "inventory")
			if out := lab.ExecOutput("H-5", "osmtest", "-f", "c", "-i", inventory); !strings.Contains(out, `TEST "Create Inventory" PASS`) {
				t.Fatalf("osmtest -f c:\n%s", out)
			}
			if out := lab.ExecOutput("H-5", "osmtest", "-f", flow, "-i", inventory); !strings.Contains(out, `" PASS`) {
				t.Errorf("osmtest -f %s:\n%s", flow, out)
			}
		})
	}
}
