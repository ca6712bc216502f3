package kernel

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/verify"
)

var inGuest = flag.Bool("guest", false, "this is the rig's virtual machine, whose kernel the tests may change")

// The fabric: two levels, with five hosts on each leaf.
const (
	shape    = "fattree2:10"
	hosts    = 50
	switches = 15
)

// A rig is a cold fabric, and the guest's kernel with adapters on some of its hosts.
type rig struct {
	t       *testing.T
	fabric  *fabric.Fabric
	network *sim.Network
	// adapters[i] is simhcaI, umadI and ibI.
	adapters []*adapter
}

func needGuest(t *testing.T) {
	if !*inGuest {
		t.Skip("test/kernel/run calls this test in a virtual machine")
	}
}

func newRig(t *testing.T, hosts ...string) *rig {
	needGuest(t)
	f, err := topo.Load(shape)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, fabric: f, network: sim.New(f, sim.Options{})}
	go r.network.Run(t.Context())
	r.run("insmod /modules/simhca.ko")
	t.Cleanup(func() {
		r.run("rmmod simhca")
		r.checkKernel()
	})
	for _, host := range hosts {
		r.plug(host)
	}
	return r
}

func (r *rig) port(host string) fabric.PortRef {
	r.t.Helper()
	at, err := r.network.FindPort(host)
	if err != nil {
		r.t.Fatal(err)
	}
	return at
}

func (r *rig) plug(host string) { r.adapters = append(r.adapters, plug(r.t, r.network, r.port(host))) }

func (r *rig) checkKernel() {
	const died, warned = 1 << 7, 1 << 9
	text, _ := os.ReadFile("/proc/sys/kernel/tainted")
	if taint, err := strconv.Atoi(strings.TrimSpace(string(text))); err != nil || taint&(died|warned) != 0 {
		r.run("dmesg")
		r.t.Errorf("the kernel has complained (taint %s)", text)
	}
}

func (r *rig) command(format string, args ...any) *exec.Cmd {
	words := strings.Fields(fmt.Sprintf(format, args...))
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = os.TempDir()
	return cmd
}

// try runs a command line, and shows it with the ends of its output.
func (r *rig) try(format string, args ...any) (string, error) {
	const shown = 12
	out, err := r.command(format, args...).CombinedOutput()
	lines := strings.SplitAfter(string(out), "\n")
	if len(lines) > 2*shown && err == nil {
		lines = append(append(lines[:shown:shown], "[...]\n"), lines[len(lines)-shown:]...)
	}
	fmt.Printf("$ %s\n%s", fmt.Sprintf(format, args...), strings.Join(lines, ""))
	return string(out), err
}

func (r *rig) run(format string, args ...any) string {
	r.t.Helper()
	out, err := r.try(format, args...)
	if err != nil {
		r.t.Fatal(err)
	}
	return out
}

// expect runs a command line whose output must hold text count times.
func (r *rig) expect(count int, text, format string, args ...any) {
	r.t.Helper()
	if got := strings.Count(r.run(format, args...), text); got != count {
		r.t.Errorf("the output has %q %d times, want %d", text, got, count)
	}
}

// refused runs a command that must fail, and say why.
func (r *rig) refused(cmd *exec.Cmd, why string) {
	r.t.Helper()
	out, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(out), why) {
		r.t.Errorf("%v: %v, want a failure with %q:\n%s", cmd, err, why, out)
	} else {
		fmt.Printf("%v is refused, as it should be: %s\n", cmd, why)
	}
}

// manager starts "opensm" or "heddle sm" on an adapter. Its log is shown when the test ends.
func (r *rig) manager(adapter int, commandLine string) *testkit.Process {
	cmd := r.command("%s -F /dev/null -f stdout -g %v", commandLine, r.adapters[adapter].guid())
	fmt.Printf("$ %s &\n", strings.Join(cmd.Args, " "))
	cmd.Dir = r.t.TempDir()
	cmd.Env = append(os.Environ(), "OSM_CACHE_DIR="+cmd.Dir, "OSM_TMP_DIR="+cmd.Dir)
	p := testkit.Start(r.t, cmd)
	r.t.Cleanup(func() { fmt.Printf("--- the log of %s\n%s", commandLine, p.Log()) })
	return p
}

// awaitSound waits until every linked port is Active and the switches' own tables connect all of them.
func (r *rig) awaitSound() {
	r.t.Helper()
	testkit.Eventually(r.t, "sound fabric", func() bool {
		f, routes := r.network.ReadBack()
		active := 0
		for _, p := range f.Hosts() {
			if p.Info.PortState == iba.PortActive && f.Port(p.Peer).Info.PortState == iba.PortActive {
				active++
			}
		}
		return active == hosts && verify.Routes(f, routes).OK()
	})
	fmt.Printf("all %d hosts are Active, and the switches' tables connect them\n", hosts)
}

func (r *rig) checkRules() {
	r.t.Helper()
	for _, violation := range r.network.Violations() {
		r.t.Errorf("the manager broke a rule: %v", violation)
	}
}
