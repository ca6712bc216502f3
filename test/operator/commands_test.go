package operator

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	binary := testkit.Heddle(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary))
			env.Setenv("OSM_CACHE_DIR", env.WorkDir)
			env.Setenv("TMPDIR", os.TempDir()) // the script's own is too long for a socket
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N ARGS... runs heddle, which must end with that status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("heddle", args[1:]...); fmt.Sprint(err) != "exit status "+args[0] {
					ts.Fatalf("got %v", err)
				}
			},
			// await TEXT ARGS... runs heddle until it prints the text.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				for deadline := time.Now().Add(testkit.Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
					_ = ts.Exec("heddle", args[1:]...)
					if strings.Contains(ts.ReadFile("stdout"), args[0]) {
						return
					}
				}
				ts.Fatalf("no %q", args[0])
			},
		},
	})
}

func TestDescriptionsStayTextInEveryCommand(t *testing.T) {
	t.Parallel()
	m := simulateHostile(t)
	follower := testkit.Start(t, m.command("events", "--follow"))
	follower.WaitFor("SUBNET UP")
	m.ask("inject", "Degrade leaf2[2] 1x")
	follower.WaitFor("link up")
	for _, line := range []string{
		"nodes", "ports", "counters", "doctor", "events", "path H-0 lid=12", "partitions 0x7fff",
		"topology", "topology --format slurm", "topology --format graphviz",
	} {
		out, _ := m.command(strings.Fields(line)...).CombinedOutput()
		if text := string(out); strings.ContainsAny(text, "\x1b\a") || !strings.Contains(text, "hit=1") && !strings.Contains(text, "left out") {
			t.Errorf("heddle %s prints %q", line, text)
		}
	}
	if text := m.Output() + follower.Output(); strings.ContainsAny(text, "\x1b\a") {
		t.Errorf("the log and the stream hold %q", text)
	}
}

func TestGraphvizDrawsTheExport(t *testing.T) {
	t.Parallel()
	dot := exec.Command(testkit.Need(t, "dot"), "-Tsvg")
	dot.Stdin = strings.NewReader(simulateHostile(t).ask("topology", "--format", "graphviz"))
	svg := output(t, dot)
	if nodes, edges := strings.Count(svg, `class="node"`), strings.Count(svg, `class="edge"`); nodes != 14 || edges != 16 || !strings.Contains(svg, "&lt;script&gt;") {
		t.Errorf("%d nodes and %d edges in\n%s", nodes, edges, svg)
	}
}

func TestSystemdHearsOfReadinessAndLife(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	systemd, err := net.ListenPacket("unixgram", filepath.Join(dir, "notify"))
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	cmd := exec.Command(testkit.Heddle(t), "sm", "--simulate", "fattree2:4")
	cmd.Env = append(os.Environ(), "NOTIFY_SOCKET="+systemd.LocalAddr().String(), "WATCHDOG_USEC=200000")
	p := testkit.Start(t, cmd)
	hear := func(want string) {
		t.Helper()
		systemd.SetDeadline(time.Now().Add(testkit.Patience))
		for message, n := make([]byte, 256), 0; !strings.Contains(string(message[:n]), want); {
			n, _, err = systemd.ReadFrom(message)
			if err != nil {
				t.Fatalf("no %s: %v", want, err)
			}
		}
	}
	hear("READY=1\nSTATUS=MASTER")
	hear("WATCHDOG=1")
	hear("WATCHDOG=1")
	p.Signal(os.Interrupt)
	hear("STOPPING=1")
	p.Wait()
}
