package dropin

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sim/serve"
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

// watchedLab serves the built-in simulator, since ibsim does not tell of a port
// that went down and came back. Once armed, it fails the test on any Set that
// changes a port's state or LID.
func watchedLab(t *testing.T, file string) (lab *testkit.Lab, arm func()) {
	f, err := topo.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	network, lab := sim.New(f, sim.Options{}), testkit.NewLab(t)
	server, err := serve.Listen(lab.Name, network)
	if err != nil {
		t.Skipf("cannot serve the simulator: %v", err)
	}
	var running sync.WaitGroup
	running.Go(func() { network.Run(t.Context()) })
	running.Go(func() { server.Serve(t.Context()) })
	t.Cleanup(running.Wait)
	return lab, func() {
		before, _ := network.ReadBack()
		network.OnSet(func(set sim.Set) {
			var info iba.PortInfo
			if set.Attribute != iba.AttrPortInfo || info.Decode(set.Data[:]) != nil {
				return
			}
			if info.PortState != iba.PortStateNoChange || info.PhysicalState != iba.PhysicalNoChange || network.PortStatus(set.Port).Info.LID != before.Port(set.Port).Info.LID {
				t.Errorf("%s was given %v", f.PortName(set.Port), &info)
			}
		})
	}
}

func TestOpenSMThenHeddleThenOpenSM(t *testing.T) {
	needNoSystemPolicy(t)
	const stale = "0x0000000000000111 0x0020 0x0020\n\n0x0000000000000121 0x0001 0x0001\n\n0x0000000000000999 0x0003 0x0003\n\n"
	file := testkit.WriteFile(t, "topology", topology)
	for name, guid2lid := range map[string]string{"its own cache": "", "a stale guid2lid": stale} {
		t.Run("ibsim with "+name, func(t *testing.T) {
			t.Parallel()
			thereAndBack(t, testkit.StartIBSim(t, file), func() {}, guid2lid)
		})
		t.Run("every Set with "+name, func(t *testing.T) {
			t.Parallel()
			lab, arm := watchedLab(t, file)
			thereAndBack(t, lab, arm, guid2lid)
		})
	}
}

func thereAndBack(t *testing.T, lab *testkit.Lab, onceUp func(), guid2lid string) {
	flags, cache := policy{options: "qos TRUE", partitions: twoTenants}.flags(t), t.TempDir()
	run := func(cmd *exec.Cmd) *testkit.Process {
		cmd.Dir, cmd.Args = cache, append(cmd.Args, flags...)
		manager := lab.StartManager(cmd)
		manager.WaitFor("SUBNET UP")
		return manager
	}
	heddle := func(host string, args ...string) *exec.Cmd {
		cmd := exec.Command(testkit.Heddle(t), append([]string{"sm", "--transport", "ibsim"}, args...)...)
		cmd.Env = append(lab.Env(host), "OSM_CACHE_DIR="+cache)
		return cmd
	}
	first := run(lab.Command(t.Context(), "h0", "opensm", "-d2"))
	before := state(t, lab)
	if text := strings.Join(before, "\n"); strings.Count(text, "Active") < len(hostPorts)+len(switchPorts) {
		t.Fatalf("OpenSM left:\n%s", text)
	}
	onceUp()
	out, err := heddle("h3", append(flags, "--dry-run")...).CombinedOutput()
	for _, want := range []string{
		"h0 port 1 is MASTER", "LIDs in use that would change: 0", "Routes in use that would move: 0 of 12",
		"P_Key tables that would change: 0",
	} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Errorf("the dry run does not say %q: %v\n%s", want, err, out)
		}
	}
	first.Stop()
	if guid2lid != "" {
		if err := os.WriteFile(filepath.Join(cache, "guid2lid"), []byte(guid2lid), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	second := run(heddle("h0"))
	if diff := cmp.Diff(before, state(t, lab)); diff != "" {
		t.Errorf("-before +under heddle:\n%s", diff)
	}
	if status := second.Stop(); status != 0 {
		t.Errorf("heddle ended with status %d", status)
	}
	run(lab.Command(t.Context(), "h0", "opensm", "-d2"))
	if diff := cmp.Diff(before, state(t, lab)); diff != "" {
		t.Errorf("-before +under OpenSM again:\n%s", diff)
	}
}

func TestADryRunSharesTheManagersPort(t *testing.T) {
	t.Parallel()
	needNoSystemPolicy(t)
	lab := testkit.StartServe(t, testkit.WriteFile(t, "topology", topology))
	lab.StartManager(lab.Exec("h0", "opensm", "-d2")).WaitFor("SUBNET UP")
	dryRun := lab.Exec("h0", testkit.Heddle(t), "sm", "--dry-run")
	dryRun.Env = append(dryRun.Env, "OSM_CACHE_DIR="+t.TempDir())
	out, err := dryRun.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "Active ports whose settings would change: 0") {
		t.Errorf("%v\n%s", err, out)
	}
}
