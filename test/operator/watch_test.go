package operator

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sim/standin"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

var orphaned = flag.Duration("orphaned", 0, "how long heddle watch is left without a manager, beyond noticing that")

// A watchedSite is a simulated fabric that stock OpenSM manages through umad.
type watchedSite struct {
	*testkit.Lab
	t       *testing.T
	plan    *fabric.Fabric
	network *sim.Network
	opensm  *testkit.Process
}

func newWatchedSite(t *testing.T, spec, options string) *watchedSite {
	f, err := topo.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	s := &watchedSite{Lab: testkit.NewLab(t), t: t, plan: f, network: sim.New(f, sim.Options{EmptyMulticast: true})}
	programs, err := standin.Listen(s.Name)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var servers errgroup.Group
	servers.Go(func() error { return s.network.Run(ctx) })
	servers.Go(func() error { return programs.Serve(ctx, s.network) })
	t.Cleanup(func() {
		stop()
		_ = servers.Wait()
	})
	if strings.Contains(options, "qos") { // its engines take only the lanes that the ports already run
		s.StartManager(s.Exec("", "opensm", "-F", os.DevNull, "--qos", "--once")).Wait()
	}
	s.opensm = s.StartManager(s.Exec("", "opensm", "-F", testkit.WriteFile(t, "opensm.conf", options), "-d2", "-D", "0x43"))
	s.opensm.WaitFor("SUBNET UP")
	return s
}

// heddle prepares a command on a host, which shares OpenSM's cache folder.
func (s *watchedSite) heddle(host string, args ...string) *exec.Cmd {
	cmd := s.Exec(host, testkit.Heddle(s.t), args...)
	cmd.Env = append(cmd.Env, "OSM_CACHE_DIR="+s.opensm.Dir)
	return cmd
}

func (s *watchedSite) diagnose(host string, args ...string) (diagnosis api.Diagnosis, status int) {
	s.t.Helper()
	cmd := s.heddle(host, append(args, "--json")...)
	out, _ := cmd.Output()
	if err := json.Unmarshal(out, &diagnosis); err != nil {
		s.t.Fatalf("%v: %v: %s", args, err, out)
	}
	return diagnosis, cmd.ProcessState.ExitCode()
}

func hasKind(d api.Diagnosis, kind string) bool {
	return slices.ContainsFunc(d.Findings, func(f doctor.Finding) bool { return f.Kind == kind })
}

// ibdmchkFindsLoop checks OpenSM's own dump of its tables.
func (s *watchedSite) ibdmchkFindsLoop(flags ...string) bool {
	dump := func(name string) string { return filepath.Join(s.opensm.Dir, name) }
	var out []byte
	// OpenSM rewrites the files in place after each sweep.
	testkit.Eventually(s.t, "verdict of ibdmchk", func() bool {
		check := exec.Command(testkit.Need(s.t, "ibdmchk"), "-s", dump("opensm-subnet.lst"), "-f", dump("opensm.fdbs"), "-m", dump("opensm.mcfdbs"))
		check.Args = append(check.Args, flags...)
		check.Dir = s.t.TempDir()
		out, _ = check.CombinedOutput() // it crashes as it exits, on any input
		return strings.Contains(string(out), "credit loop")
	})
	return !strings.Contains(string(out), "no credit loops found")
}

func TestWatchAgreesWithIbdmchkOnOpenSMsTables(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spec, options string
		loops         bool
	}{
		"tree":      {"fattree2:8", "routing_engine ftree", false},
		"torus":     {"torus:5,5,1,1", "", true},
		"protected": {"fattree2:4", "m_key 0x1234\nm_key_protection_level 2", false},
		"lash":      {"torus:5,5,1,2", "qos TRUE\nrouting_engine lash,no_fallback", false},
		"dfsssp":    {"torus:5,5,1,2", "qos TRUE\nrouting_engine dfsssp,no_fallback", false},
		"nue":       {"torus:5,5,1,2", "qos TRUE\nnue_max_num_vls 4\nrouting_engine nue,no_fallback", false},
		"site":      {"samples/fabrics/ndr-dgx.topo", "", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "site" {
				c.spec = testkit.Shared(t, c.spec)
			}
			s := newWatchedSite(t, c.spec, c.options+"\n")
			testkit.Eventually(t, "OpenSM's files", func() bool {
				_, err := os.Stat(filepath.Join(s.opensm.Dir, "neighbors"))
				return err == nil
			})
			capture := filepath.Join(t.TempDir(), "watch.pcap")
			diagnosis, status := s.diagnose("", "watch", "--once", "-F", os.DevNull, "--trace", capture)
			if info, err := os.Stat(capture); err != nil || info.Size() < 100*iba.MADSize {
				t.Errorf("the trace: %v, %v", info, err)
			}
			if hasKind(diagnosis, "credit_loop") != c.loops || (status == 1) != c.loops || status > 1 || diagnosis.PolledAt.IsZero() {
				t.Errorf("exit status %d, with %+v", status, diagnosis)
			}
			// It is not given the SLs, so it finds the loop that routes on several lanes would close on one.
			if s.ibdmchkFindsLoop() != (c.loops || strings.Contains(c.options, "qos")) || hasKind(diagnosis, "not_judged") {
				t.Errorf("ibdmchk disagrees with %+v", diagnosis)
			}
		})
	}
}

func TestWatchOutlivesOpenSMAndOnlyReads(t *testing.T) {
	t.Parallel()
	s := newWatchedSite(t, "fattree2:8", "")
	// Both are on OpenSM's port, so whatever else is sent from there after its end is the observer's.
	watcher := testkit.Start(t, s.heddle("", "watch", "-F", testkit.WriteFile(t, "opensm.conf", "log_file "+s.opensm.Dir+"/theirs.log\n")))
	watcher.WaitFor("WATCHING")
	if _, err := os.Stat(s.opensm.Dir + "/theirs.log"); err == nil {
		t.Error("it writes to the manager's log")
	}
	for _, command := range []string{"status", "doctor", "path H-1 H-30", "ports leaf2", "counters H-9", "groups", "partitions", "balance", "topology", "events"} {
		if out, err := s.heddle("", strings.Fields(command)...).Output(); err != nil || strings.Count(string(out), "\n") < 1 {
			t.Errorf("heddle %s: %v: %s", command, err, out)
		}
	}
	for _, fault := range []string{"Unlink leaf2[5]", "Degrade leaf3[6] 1x", "Rate leaf4[5] SymbolErrorCounter 200"} {
		if _, err := s.network.Console(fault); err != nil {
			t.Fatal(err)
		}
	}
	await := func(kinds ...string) {
		testkit.Eventually(t, strings.Join(kinds, ", "), func() bool {
			diagnosis, _ := s.diagnose("", "doctor")
			return !slices.ContainsFunc(kinds, func(kind string) bool { return !hasKind(diagnosis, kind) })
		})
	}
	await("link_down", "link_narrow", "link_errors")
	if once, status := s.diagnose("H-20", "watch", "--once", "-F", os.DevNull); status != 1 || !hasKind(once, "link_errors") || !hasKind(once, "link_narrow") {
		t.Errorf("--once: exit status %d, with %+v", status, once)
	}

	s.opensm.Kill()
	time.Sleep(100 * time.Millisecond) // for what it had sent
	var reads, others atomic.Int64
	s.network.OnSend(func(_ fabric.PortRef, data []byte) {
		switch h := new(iba.Header); {
		case h.Decode(data) == nil && (h.Method == iba.MethodGet || h.Method == iba.MethodGetTable):
			reads.Add(1)
		case h.Method.IsResponse() && h.Class == iba.ClassSA && h.Status == iba.StatusUnsupportedAttribute: // the kernel's, in the dead SA's place
		default:
			others.Add(1)
		}
	})
	await("no_master")
	time.Sleep(*orphaned)
	t.Logf("%d reads since OpenSM's end", reads.Load())
	if reads.Load() == 0 || others.Load() > 0 || watcher.Stop() != 0 {
		t.Errorf("%d other MADs were sent; the observer's end: %v", others.Load(), watcher.Cmd.ProcessState)
	}
}

func TestAReloadDoesNotEndAWatchThatWaitsForItsLink(t *testing.T) {
	t.Parallel()
	s := newWatchedSite(t, "fattree2:4", "")
	s.network.Unlink(s.port("H-5:1"))
	pidFile := filepath.Join(t.TempDir(), "pid")
	cmd := s.Exec("H-5", "sh", "-c", `echo $$ >"$1" && exec "$0" watch -F /dev/null --state "$2"`, testkit.Heddle(t), pidFile, t.TempDir())
	watcher := testkit.Start(t, cmd)
	watcher.WaitFor("waiting for a link")
	output(t, exec.Command("sh", "-c", `kill -HUP $(cat "$0")`, pidFile))
	s.network.Relink(s.port("H-5:1"))
	watcher.WaitFor("WATCHING")
}

func TestWatchAgreesWithIbdmchkOnOpenSMsGroups(t *testing.T) {
	t.Parallel()
	// OpenSM roots each tree at the group's own centre, whatever root the routes have.
	rooted := "routing_engine updn,no_fallback\nroot_guid_file " + testkit.WriteFile(t, "roots", "0x0002c90200000001\n")
	for spec, options := range map[string]string{"fattree3:4": "routing_engine dnup", "mesh:4,4,1,2": rooted} {
		s := newWatchedSite(t, spec, options+"\n")
		i := 0
		for host := range s.plan.Hosts() {
			client := satest.Attach(t, s.network, host)
			record, _ := client.JoinBroadcast()
			record.MGID[15], i = byte(i%3), i+1
			if _, status := client.Member(iba.MethodSet, satest.JoinIPoIB, record); status != 0 {
				t.Fatal(status)
			}
		}
		s.sweep() // OpenSM dumps its tables after one
		diagnosis, _ := s.diagnose("", "watch", "--once", "-F", os.DevNull)
		if loops := options == rooted; hasKind(diagnosis, "credit_loop") != loops || s.ibdmchkFindsLoop("-M") != loops || s.ibdmchkFindsLoop() {
			t.Errorf("%s: ibdmchk disagrees with %+v", spec, diagnosis.Findings)
		}
	}
}

func TestARunningWatchHasAFirstBudget(t *testing.T) {
	t.Parallel()
	s := newWatchedSite(t, "fattree2:16", "")
	watcher := testkit.Start(t, s.heddle("", "watch", "-F", os.DevNull, "--budget", "100"))
	watcher.WaitFor("WATCHING")
	var status api.Status
	s.ask(&status, "status")
	if rate := float64(status.Watching.MADs) / time.Since(watcher.Started).Seconds(); rate > 500 {
		t.Errorf("it has sent %.0f MADs a second", rate)
	}
}
