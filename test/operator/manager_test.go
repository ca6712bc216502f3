package operator

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SideBySide()
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

// A manager is a running heddle sm, which the commands find by its cache folder.
type manager struct {
	*testkit.Process
	t testing.TB
}

func simulate(t testing.TB, fabric string, flags ...string) manager {
	t.Helper()
	return start(t, exec.Command(testkit.Heddle(t), append([]string{"sm", "--simulate", fabric}, flags...)...))
}

func start(t testing.TB, cmd *exec.Cmd) manager {
	t.Helper()
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Environ(), "OSM_CACHE_DIR="+cmd.Dir)
	return awaitUp(t, testkit.Start(t, cmd))
}

func awaitUp(t testing.TB, p *testkit.Process) manager {
	t.Helper()
	m := manager{p, t}
	t.Cleanup(func() { p.Stop() }) // a kill would leave its socket behind
	p.WaitFor("SUBNET UP")
	testkit.Eventually(t, "an answer to heddle status", func() bool { return m.command("status").Run() == nil })
	return m
}

func (m manager) command(args ...string) *exec.Cmd {
	cmd := exec.Command(m.Cmd.Path, args...)
	cmd.Env = append(os.Environ(), "OSM_CACHE_DIR="+m.Dir)
	return cmd
}

// ask runs a command that must succeed.
func (m manager) ask(args ...string) string {
	m.t.Helper()
	return output(m.t, m.command(args...))
}

func askJSON[T any](m manager, args ...string) (result T) {
	m.t.Helper()
	if err := json.Unmarshal([]byte(m.ask(append(args, "--json")...)), &result); err != nil {
		m.t.Fatal(err)
	}
	return result
}

// page returns the address that a simulation prints.
func (m manager) page() string {
	m.t.Helper()
	m.WaitFor("Web page: ")
	return regexp.MustCompile(`Web page: (\S+)`).FindStringSubmatch(m.Output())[1]
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// hostileName would run in a page, clear a terminal, and end a quoted string.
const hostileName = "<script>hit=1</script><img src=x onerror=hit=1>\x1b[2J\\\a"

// escapedName is how it must be shown.
const escapedName = `<script>hit=1</script><img src=x onerror=hit=1>\x1b[2J\\\a`

// simulateHostile is simulate on a small tree whose host H-5 has hostileName.
func simulateHostile(t testing.TB, flags ...string) manager {
	t.Helper()
	m := simulate(t, "fattree2:4", flags...)
	m.ask("inject", `Describe H-5 "`+hostileName+`"`)
	testkit.Eventually(t, "the new description", func() bool { return strings.Contains(m.ask("nodes"), escapedName) })
	return m
}
