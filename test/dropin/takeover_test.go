package dropin

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// state is every port's LID, state, lanes and P_Keys, and a switch's routes.
func state(t *testing.T, lab *testkit.Lab) []string {
	var script strings.Builder
	smpquery := testkit.Need(t, "smpquery")
	for _, port := range append(append(hostPorts, switchPorts...), [2]string{"0,1", "0"}, [2]string{"0,1,3", "0"}) {
		script.WriteString(smpquery + " -D portinfo " + port[0] + " " + port[1] + "; " + smpquery + " -D pkeys " + port[0] + " " + port[1] + "\n")
	}
	script.WriteString(testkit.Need(t, "ibroute") + " -n -D 0,1\n")
	return regexp.MustCompile(`(?m)^(Lid:|LinkState:|OperVLs:| +\d+: 0x|0x).*`).FindAllString(lab.Run("h0", "sh", "-c", script.String()), -1)
}

func TestOpenSMThenHeddleThenOpenSM(t *testing.T) {
	needNoSystemPolicy(t)
	const stale = "0x0000000000000111 0x0020 0x0020\n\n0x0000000000000121 0x0001 0x0001\n\n0x0000000000000999 0x0003 0x0003\n\n"
	for name, guid2lid := range map[string]string{"its own cache": "", "a stale guid2lid": stale} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lab := testkit.StartIBSim(t, testkit.WriteFile(t, "topology", topology))
			flags, cache := policy{options: "qos TRUE", partitions: twoTenants}.flags(t), t.TempDir()
			run := func(cmd *exec.Cmd) *testkit.Process {
				cmd.Dir, cmd.Args = cache, append(cmd.Args, flags...)
				manager := lab.StartManager(cmd)
				manager.WaitFor("SUBNET UP")
				return manager
			}
			openSM := func() *testkit.Process {
				manager := run(lab.Command(t.Context(), "h0", "opensm", "-d2"))
				testkit.Eventually(t, "guid2lid", func() bool {
					text, _ := os.ReadFile(filepath.Join(cache, "guid2lid"))
					return strings.Contains(string(text), "0x0000000000000131")
				})
				return manager
			}
			first := openSM()
			before := state(t, lab)
			if text := strings.Join(before, "\n"); strings.Count(text, "Active") < len(hostPorts)+len(switchPorts) {
				t.Fatalf("OpenSM left:\n%s", text)
			}
			dryRun := exec.Command(testkit.Heddle(t), append([]string{"sm", "--transport", "ibsim", "--dry-run"}, flags...)...)
			dryRun.Env = append(lab.Env("h3"), "OSM_CACHE_DIR="+cache)
			out, err := dryRun.CombinedOutput()
			for _, want := range []string{"h0 port 1 is MASTER", "LIDs in use that would change: 0", "Routes in use that would move: 0 of 12", "QoS tables would be written: 0", "adaptive routes"} {
				if err != nil || !strings.Contains(string(out), want) {
					t.Errorf("the dry run does not say %q: %v\n%s", want, err, out)
				}
			}
			first.Kill()
			lab.Console("X 0")
			if guid2lid != "" {
				if err := os.WriteFile(filepath.Join(cache, "guid2lid"), []byte(guid2lid), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			// ibsim reports every change of a port's state, when asked to be verbose.
			lab.Console("Verbose 1")
			heddle := exec.Command(testkit.Heddle(t), "sm", "--transport", "ibsim")
			heddle.Env = lab.Env("h0")
			second := run(heddle)
			if diff := cmp.Diff(before, state(t, lab)); diff != "" {
				t.Errorf("-before +under heddle:\n%s", diff)
			}
			if status := second.Stop(); status != 0 {
				t.Errorf("heddle ended with status %d", status)
			}
			openSM()
			if diff := cmp.Diff(before, state(t, lab)); diff != "" {
				t.Errorf("-before +under OpenSM again:\n%s", diff)
			}
		})
	}
}
