package rehearsal

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestExitStatusPassesThrough(t *testing.T) {
	t.Parallel()
	lab := testkit.StartServe(t, "fattree:8")
	for script, want := range map[string]string{
		"true":            "exit status 0",
		"exit 42":         "exit status 42",
		"kill -TERM $$":   "signal: terminated",
		"kill -KILL $$":   "signal: killed",
		"false & exit 3":  "exit status 3",
		"kill -USR1 $$ ;": "signal: user defined signal 1",
	} {
		cmd := lab.Exec("", "sh", "-c", script)
		cmd.Run()
		if cmd.ProcessState.String() != want {
			t.Errorf("%s: got %v, want %s", script, cmd.ProcessState, want)
		}
	}
}

func TestSignalsPassThrough(t *testing.T) {
	t.Parallel()
	lab := testkit.StartServe(t, "fattree:8")
	p := testkit.Start(t, lab.Exec("", "sh", "-c", `trap "echo reload" HUP; trap "exit 5" TERM; echo ready; while :; do sleep 0.01; done`))
	p.WaitFor("ready")
	p.Signal(syscall.SIGHUP)
	p.WaitFor("reload")
	if status := p.Stop(); status != 5 {
		t.Errorf("got status %d, want the 5 of the program's own handler", status)
	}
}

func TestDaemonsAreServedAndSignalled(t *testing.T) {
	t.Parallel()
	lab := testkit.StartServe(t, "fattree:8")
	p := testkit.Start(t, lab.Exec("H-2", "sh", "-c",
		`(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; cat /sys/class/infiniband/sim0/node_desc; exec sleep 1000) & exit 4`))
	p.WaitFor("H-2\n")
	if status := p.Stop(); status != 4 {
		t.Errorf("got status %d, want 4", status)
	}
}

func TestKillingReleasesThePort(t *testing.T) {
	t.Parallel()
	lab := testkit.StartServe(t, "fattree:8")
	scratch := t.TempDir()
	holder := func(script string) *exec.Cmd {
		cmd := lab.Exec("", "sh", "-c", "exec 3<>/dev/infiniband/issm0; ls /dev/infiniband; "+script)
		cmd.Env = append(cmd.Env, "TMPDIR="+scratch)
		return cmd
	}
	first := testkit.Start(t, holder("exec sleep 1000"))
	first.WaitFor("umad0")
	first.Kill()
	if status := testkit.Start(t, holder("")).Wait(); status != 0 {
		t.Errorf("the next holder ended with status %d", status)
	}
	if left, _ := filepath.Glob(scratch + "/*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestStateStaysOutOfTheSystemsFolders(t *testing.T) {
	t.Parallel()
	lab := testkit.StartServe(t, "fattree:8")
	scratch := t.TempDir()
	cmd := lab.Exec("", "sh", "-c", `touch "$OSM_CACHE_DIR/guid2lid" && echo "$OSM_CACHE_DIR $OSM_TMP_DIR"`)
	cmd.Env = append(cmd.Env, "TMPDIR="+scratch, "OSM_CACHE_DIR=", "OSM_TMP_DIR=chosen")
	out, _ := cmd.CombinedOutput()
	wantMatch(t, string(out), `%s/\S+ chosen\n$`, filepath.Base(scratch))
}

func TestManyProgramsAtOnce(t *testing.T) {
	t.Parallel()
	const programs, hosts = 32, 8
	lab := testkit.StartServe(t, "fattree:8")
	name := func(i int) string { return "H-" + string(rune('0'+i%hosts)) }
	var all []*testkit.Process
	for i := range programs {
		all = append(all, testkit.Start(t, lab.Exec(name(i), "sh", "-c", `"$0" -D nodedesc 0 && exec cat`, testkit.Need(t, "smpquery"))))
	}
	for i, p := range all {
		p.WaitFor("..." + name(i) + "\n")
	}
	for _, p := range all {
		p.Stdin.Close()
		p.Wait()
	}
}

func TestHostNamesAPort(t *testing.T) {
	t.Parallel()
	lab := testkit.StartServe(t, testkit.WriteFile(t, "dual.topo", `Switch 8 "leaf"
[1] "dual"[1]
[2] "dual"[2]

Ca 2 "dual"
[1] "leaf"[1]
[2] "leaf"[2]
`))
	for host, want := range map[string]string{"dual": "1\n2\n", "dual:2": "2\n", "leaf": "0\n"} {
		if got := lab.ExecOutput(host, "ls", "/sys/class/infiniband/sim0/ports"); got != want {
			t.Errorf("%s has ports %q, want %q", host, got, want)
		}
	}
	wantMatch(t, lab.ExecOutput("dual", "smpquery", "-P", "2", "-D", "nodeinfo", "0,2"), `LocalPort:\.+2\n`)
	wantMatch(t, lab.ExecOutput("leaf", "smpquery", "-D", "nodeinfo", "0,2"), `(?s)Channel Adapter.*LocalPort:\.+2\n`)
}

func TestErrorsNameTheCause(t *testing.T) {
	t.Parallel()
	lab := testkit.StartServe(t, "fattree:8")
	heddle := testkit.Heddle(t)
	for _, c := range []struct {
		env, program string
		status       int
		want         string
	}{
		{"IBSIM_SOCKNAME=" + lab.Name + "-absent", "true", 1, "start 'heddle sim serve'"},
		{"SIM_HOST=nobody", "true", 1, `SIM_HOST: the simulated fabric has no node "nobody"`},
		{"SIM_HOST=", "no-such-program", 127, "not found"},
		{"SIM_HOST=", os.DevNull, 126, "permission denied"},
		{"SIM_HOST=", heddle + " sim exec true", 1, "outside of another one"},
	} {
		cmd := exec.Command(heddle, append([]string{"sim", "exec"}, strings.Fields(c.program)...)...)
		cmd.Env = append(lab.Env(""), c.env)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(out), c.want) {
			t.Errorf("%s %s: %v, %q; want status %d and %q", c.env, c.program, cmd.ProcessState, out, c.status, c.want)
		}
	}
}
