package operator

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// differences lists what heddle diff finds, each as its kind and place. Routes count once.
func differences(t *testing.T, diff *exec.Cmd) string {
	t.Helper()
	diff.Args = append(diff.Args, "--json")
	out, _ := diff.Output()
	var report struct{ Differences []inspect.Difference }
	if err := json.Unmarshal(out, &report); err != nil || diff.ProcessState.ExitCode() != min(len(report.Differences), 1) {
		t.Fatalf("%v: %v: %s", err, diff.ProcessState, out)
	}
	var found []string
	for _, d := range report.Differences {
		if d.Place == nil || d.Kind == "routes" {
			found = append(found, d.Kind)
		} else {
			found = append(found, d.Kind+" "+d.Place.String())
		}
	}
	return strings.Join(slices.Compact(found), "; ")
}

func TestReadingsAreSavedLoadedAndCompared(t *testing.T) {
	t.Parallel()
	s := newWatchedSite(t, "torus:5,5,1,1", "")
	heddle, dir := testkit.Heddle(t), t.TempDir()
	before, after, replayed := filepath.Join(dir, "before"), filepath.Join(dir, "after"), filepath.Join(dir, "replayed")
	s.diagnose("H-3", "watch", "-F", os.DevNull, "--save", before)
	if got := differences(t, s.heddle("H-7", "diff", before)); got != "" {
		t.Errorf("from another host: %s", got)
	}
	if out, _ := exec.Command(heddle, "route", before, "--tables", before).Output(); !strings.Contains(string(out), "unreachable pairs: 0") || strings.Contains(string(out), "credit loop: none") {
		t.Errorf("heddle route:\n%s", out)
	}
	if out, _ := exec.Command(heddle, "watch", "--simulate", before, "--save", replayed).Output(); !strings.Contains(string(out), "[credit_loop]") {
		t.Errorf("on the simulator:\n%s", out)
	}
	if got := differences(t, exec.Command(heddle, "diff", before, replayed)); got != "master" {
		t.Errorf("on the simulator: %s", got)
	}
	if out, _ := exec.Command(heddle, "sm", "-F", os.DevNull, "--simulate", before, "--dry-run").Output(); !strings.Contains(string(out), "[credit_loop]") {
		t.Errorf("a dry run on the simulator:\n%s", out)
	}

	dryRun, _ := s.heddle("", "sm", "-F", os.DevNull, "--dry-run").Output()
	for _, want := range []string{"Other managers: 1\n", "Faults: 1\n", "[credit_loop]", "the routes in use close a credit loop"} {
		if !strings.Contains(string(dryRun), want) {
			t.Errorf("the dry run lacks %q:\n%s", want, dryRun)
		}
	}

	for _, fault := range []string{"PowerOff H-9", "Degrade H-4[1] 1x", "PerformanceSet H-5[1] PortCounters.PortRcvErrors=3", "Unlink H-6", "Guid H-6 0x77000", "Guid H-6[1] 0x77001", "ReLink H-6"} {
		if _, err := s.network.Console(fault); err != nil {
			t.Fatal(err)
		}
	}
	testkit.Eventually(t, "the new adapter in service", func() bool {
		diagnosis, _ := s.diagnose("H-3", "watch", "-F", os.DevNull, "--save", after)
		return !hasKind(diagnosis, "link_inactive")
	})
	got := differences(t, exec.Command(heddle, "diff", before, after))
	for _, want := range []string{"replaced H-6;", "node_lost H-9;", "link_rate ", "lid H-6 port 1;", "errors H-5 port 1"} {
		if !strings.Contains(got, want) || strings.Contains(got, "link_down") || strings.Contains(got, "node_found") {
			t.Errorf("want %q in %s", want, got)
		}
	}
	testkit.StartIBSim(t, before).Run("", "ibnetdiscover")
}
