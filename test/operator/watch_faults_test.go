package operator

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/doctor/doctortest"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

func (s *watchedSite) watch(args ...string) {
	testkit.Start(s.t, s.heddle("", append([]string{"watch", "-F", os.DevNull}, args...)...)).WaitFor("WATCHING")
}

func (s *watchedSite) ask(into any, args ...string) {
	s.t.Helper()
	out, _ := s.heddle("", append(args, "--json")...).Output()
	if err := json.Unmarshal(out, into); err != nil {
		s.t.Fatalf("%v: %v: %s", args, err, out)
	}
}

func (s *watchedSite) inject(commands ...string) {
	s.t.Helper()
	for _, command := range commands {
		if _, err := s.network.Console(command); err != nil {
			s.t.Fatal(err)
		}
	}
	time.Sleep(time.Second)
}

func (s *watchedSite) port(name string) fabric.PortRef {
	r, err := topo.Find(s.plan, name)
	if err != nil {
		s.t.Fatal(err)
	}
	return r
}

// findingPatience outlasts a sweep of OpenSM's during which a spine dies. It then leaves the fabric broken for most of a minute.
const findingPatience = 3 * time.Minute

// awaitFindings takes the beginnings of their names, and returns the names of all others.
func (s *watchedSite) awaitFindings(wanted []string, args ...string) (others []string) {
	s.t.Helper()
	for began := time.Now(); ; time.Sleep(time.Second) {
		diagnosis, _ := s.diagnose("", append([]string{"doctor"}, args...)...)
		found := strings.Split(doctortest.Named(diagnosis.Findings), "; ")
		missing := slices.DeleteFunc(slices.Clone(wanted), func(want string) bool {
			return slices.ContainsFunc(found, func(got string) bool { return isNamed(got, want) })
		})
		if len(missing) == 0 {
			return slices.DeleteFunc(found, func(got string) bool {
				return slices.ContainsFunc(wanted, func(want string) bool { return isNamed(got, want) })
			})
		}
		if time.Since(began) > findingPatience {
			s.t.Fatalf("%q are not among %q", missing, found)
		}
	}
}

func isNamed(finding, start string) bool { return strings.HasPrefix(finding+" ", start+" ") }

func TestWatchFindsEachPlantedFaultBesideOpenSM(t *testing.T) {
	t.Parallel()
	for name, inherent := range map[string][]string{"tree": nil, "site": {"credit_loop", "placeholder_names"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := "fattree2:16"
			if name == "site" {
				spec = testkit.Shared(t, "samples/fabrics/ndr-dgx.topo")
			}
			s := newWatchedSite(t, spec, "")
			faults := doctortest.Faults(s.plan)
			var wanted []string
			var steps [][]string
			for _, fault := range faults {
				wanted = append(wanted, fault.Finding)
				if fault.Prepare != nil {
					fault.Prepare(s.network)
				}
				steps = append(steps, make([][]string, max(len(fault.Steps)-len(steps), 0))...)
				for i, step := range fault.Steps {
					steps[i] = append(steps[i], step)
				}
			}
			s.watch()
			before := s.awaitFindings(inherent)
			for _, commands := range steps {
				s.inject(commands...)
			}
			// What OpenSM has yet to mend is rightly found too, but must end.
			for began := time.Now(); ; time.Sleep(time.Second) {
				others := slices.DeleteFunc(s.awaitFindings(slices.Concat(wanted, inherent)), func(other string) bool {
					// minhop's routes around the lost links are OpenSM's own faults.
					return slices.Contains([]string{"credit_loop", "unbalanced", "uneven_uplinks"}, strings.Fields(other)[0]) || slices.Contains(before, other)
				})
				if len(others) == 0 {
					return
				}
				if time.Since(began) > findingPatience {
					t.Fatalf("it also finds %q", others)
				}
			}
		})
	}
}

func TestWatchFindsWhatIsMiscabledMisnamedAndWornBesideOpenSM(t *testing.T) {
	t.Parallel()
	s := newWatchedSite(t, "fattree2:10,8,speed=NDR", "routing_engine updn\n")
	plan := filepath.Join(t.TempDir(), "plan.topo")
	for i := range 40 { // each leaf is one rail of five hosts
		host := s.port(fmt.Sprintf("H-%d:1", i))
		s.network.Setup.Describe(host.Node, fmt.Sprintf("gpu%d mlx5_%d", i/20*5+i%5, i/5%4))
		if i%5 != 4 || i < 20 { // gpu9 has no IPoIB
			if _, status := satest.Attach(t, s.network, host).JoinBroadcast(); status != 0 {
				t.Fatal(status)
			}
		}
	}
	s.inject(`Unlink "leaf7"[8]`)
	s.watch()
	s.awaitFindings([]string{"ipoib_missing", "uneven_uplinks"})
	if err := os.WriteFile(plan, []byte(output(t, s.heddle("", "topology"))), 0o644); err != nil {
		t.Fatal(err)
	}
	output(t, s.heddle("", "cables"))
	output(t, s.Exec("", "ibportstate", "-D", "0,1", "7", "disable"))
	s.network.Setup.Describe(s.port("H-31").Node, "localhost HCA-1")
	s.network.Setup.Describe(s.port("H-37").Node, "gpu8 mlx5_3")
	s.inject(`Unlink "H-6"`, `Unlink "H-11"`, `Unlink "H-18"`, `PowerOff "spine4"`, `Fade "leaf3"[6] tx 4`, `Heat "spine0" 110`)
	s.awaitFindings([]string{"switch_lost spine4", "host_lost"})
	s.network.Setup.SetGUID(s.port("spine4"), 0x77000)
	s.inject(`Link "H-6"[1] "leaf2"[2]`, `Link "H-11"[1] "leaf1"[2]`, `Link "spine0"[10] "spine2"[10]`, `PowerOn "spine4"`)
	s.awaitFindings([]string{"replaced spine4", "port_disabled", "miscabled", "cable_missing", "cable_unplanned", "wrong_rail", "placeholder_names", "repeated_names"}, "--plan", plan)
	output(t, s.heddle("", "cables", "--fresh"))
	s.awaitFindings([]string{"light_falling", "switch_hot spine0"})
}

// OpenSM's lash deals out the SLs anew at each heavy sweep, and traps that waited for it cause one after SUBNET UP.
func TestWatchTakesSLsFromOpenSM(t *testing.T) {
	t.Parallel()
	s := newWatchedSite(t, "torus:5,5,1,2", "qos TRUE\nrouting_engine lash,no_fallback\n")
	s.watch()
	levels := func() (all []iba.SL) {
		for host := 2; host < 50; host += 6 {
			all = append(all, s.agreedSL("H-25", fmt.Sprint("H-", host)))
		}
		return all
	}
	first := levels()
	testkit.Eventually(t, "other SLs after a sweep", func() bool {
		s.sweep()
		return !slices.Equal(levels(), first)
	})
	s.opensm.Kill()
	if text := output(t, s.heddle("", "path", "H-25", "H-2")); !strings.Contains(text, "SL unknown (the SA does not answer)") {
		t.Errorf("without OpenSM: %s", text)
	}
}

// agreedSL fails unless the observer gives the SL that saquery shows just before or just after.
func (s *watchedSite) agreedSL(from, to string) iba.SL {
	s.t.Helper()
	gid := func(host string) string {
		return iba.MakeGID(iba.DefaultSubnetPrefix, s.plan.Port(s.port(host+":1")).GUID).String()
	}
	saquery := func() string { return output(s.t, s.Exec("", "saquery", "--sgid-to-dgid", gid(from)+"-"+gid(to))) }
	var path inspect.Path
	before := saquery()
	s.ask(&path, "path", from, to)
	if path.SL == nil {
		s.t.Fatalf("no SL in %+v", path)
	}
	if line := fmt.Sprintf("sl......................0x%X\n", *path.SL); !strings.Contains(before, line) && !strings.Contains(saquery(), line) {
		s.t.Fatalf("heddle has SL %d, and saquery %s", *path.SL, before)
	}
	return *path.SL
}

func (s *watchedSite) sweep() {
	sweeps := strings.Count(s.opensm.Log(), "SUBNET UP")
	s.opensm.Signal(syscall.SIGHUP)
	s.opensm.WaitForCount("SUBNET UP", sweeps+1)
}
