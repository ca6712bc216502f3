package route

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestAggregationNodesAreNoHosts(t *testing.T) {
	site, dumps := smtest.WithAggregationNode(t, "fattree2:4", "H-5"), t.TempDir()
	route(t, site, "-o", dumps)
	tables := filepath.Join(dumps, "opensm-lfts.dump")
	for want, args := range map[string][]string{
		`^fabric: 7 hosts, 6 switches\n.*\nunreachable pairs: 0\n`:                    nil,
		`^fabric: 6 hosts, 5 switches\n.*\nunreachable pairs: 12\n.*\n  H-4 .*\nunre`: {"--without", "leaf2"},
		`\n +1 .* leaf2\n`:         {"--worst", "20"},
		`\nunreachable pairs: 7\n`: {"--tables", tables, "--without", "leaf2:3"},
	} {
		out, _ := exec.Command(testkit.Heddle(t), append([]string{"route", site}, args...)...).CombinedOutput() // some are faults
		if !regexp.MustCompile(want).Match(out) {
			t.Errorf("with %q, want %s in\n%s", args, want, out)
		}
	}
}
