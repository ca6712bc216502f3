package manual

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the output in the task pages")

// A step of a task page is a console block, or a comment that does what the reader would do by other means:
// "fabric: SHAPE", "host: NAME", "simulator: COMMAND", "run: LINE", "start: LINE" or "stop".
var step = regexp.MustCompile("(?ms)^ *<!-- (\\w+):? ?(.*?) ?-->$|^( *)```console\n(.*?)^ *```$")

// varying matches what differs from run to run: dates, times, rates and counts of work.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|[\d.]+ ?([µm]?s|[kMG]i?B(/s)?|[kMG]?b/s)\b|\d+ (SMPs|traps|sweeps|repairs|requests)|\b\d+%|via [\d,]+|heddle \S+ on port`)

// A reader follows a task page on a simulated fabric. Each host has a folder of its own.
type reader struct {
	t       *testing.T
	lab     *testkit.Lab
	root    string
	host    string
	port    string
	network string
	running map[string]*testkit.Process
}

func TestTaskPagesShowRealOutput(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(testkit.Root(t), "docs", "tasks", "*.md"))
	if len(paths) == 0 {
		t.Fatal("there are no task pages")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			r := &reader{t: t, root: t.TempDir(), host: "H-0", port: freePort(t), network: ownNetwork(), running: map[string]*testkit.Process{}}
			shown := step.ReplaceAllStringFunc(string(text), func(found string) string {
				parts := step.FindStringSubmatch(found)
				if parts[1] == "" {
					return r.transcript(parts[3], parts[4])
				}
				r.prepare(parts[1], parts[2])
				return found
			})
			if *update {
				if err := os.WriteFile(path, []byte(shown), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func (r *reader) command(line string) *exec.Cmd {
	dir := filepath.Join(r.root, r.host)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		r.t.Fatal(err)
	}
	cmd := r.lab.Exec(r.host, "bash", "-c", strings.NewReplacer("--port 9988", "--port "+r.port, "@tcp", r.network).Replace(line))
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, "OSM_CACHE_DIR="+dir, "OSM_TMP_DIR="+dir, "PATH="+filepath.Dir(testkit.Heddle(r.t))+":"+os.Getenv("PATH")+":/usr/sbin")
	return cmd
}

func (r *reader) prepare(verb, rest string) {
	switch verb {
	case "fabric":
		r.lab = testkit.StartServe(r.t, rest)
	case "host":
		r.host = rest
	case "simulator":
		r.lab.Console("%s", rest)
	case "run":
		if out, err := r.command(rest).CombinedOutput(); err != nil {
			r.t.Fatalf("%s: %v\n%s", rest, err, out)
		}
	case "start":
		r.start(rest)
	case "stop":
		r.running[r.host].Stop()
	default:
		r.t.Fatalf("there is no step %q", verb)
	}
}

func (r *reader) start(line string) {
	switch {
	case strings.HasPrefix(line, "opensm"):
		testkit.Need(r.t, "opensm")
		line += " -F /dev/null -d2 -f stdout"
	case strings.HasPrefix(line, "heddle sm"):
		line = strings.Replace(line, "heddle sm", "heddle sm -F /dev/null -f stdout", 1)
	}
	p := testkit.Start(r.t, r.command("exec "+line))
	r.t.Cleanup(func() { p.Stop() })
	r.running[r.host] = p
	testkit.Eventually(r.t, line, func() bool {
		return slices.ContainsFunc([]string{"SUBNET UP", "Entering STANDBY", "ready\n"}, func(sign string) bool { return strings.Contains(p.Output(), sign) })
	})
}

// transcript runs a block's commands until each prints what the page shows, and returns the block with that.
func (r *reader) transcript(indent, block string) string {
	shown := "```console\n"
	for _, part := range strings.Split("\n"+block, "\n"+indent+"$ ")[1:] {
		line, want, _ := strings.Cut(part, "\n")
		var got string
		for deadline := time.Now().Add(testkit.Patience); ; time.Sleep(100 * time.Millisecond) {
			if *update {
				time.Sleep(2 * time.Second)
			}
			out, _ := r.command(line).CombinedOutput() // the status of a command that reports a fault is 1
			got = strings.ReplaceAll(strings.TrimRight(string(out), "\n"), r.network, "@tcp")
			if matches(got, want) {
				got = strings.TrimRight(strings.ReplaceAll("\n"+want, "\n"+indent, "\n")[1:], "\n")
				break
			}
			if *update {
				break
			}
			if time.Now().After(deadline) {
				r.t.Fatalf("%s prints\n%s\nand the page shows\n%s", line, got, want)
			}
		}
		shown += strings.TrimSuffix(fmt.Sprintf("$ %s\n%s", line, got), "\n") + "\n"
	}
	return regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(shown+"```", indent+"$1")
}

// matches leaves out what varies, and the widths of columns. In a page, "..." stands for any text.
func matches(got, want string) bool {
	words := func(text string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(text, "#")), " ")
	}
	pattern := regexp.MustCompile(` ?\\\.\\\.\\\. ?`).ReplaceAllString(regexp.QuoteMeta(words(want)), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(words(got))
}
