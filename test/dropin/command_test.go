package dropin

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A folder is where a command runs, and keeps its state and dumps.
type folder struct {
	t   *testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	t.Parallel()
	needNoSystemPolicy(t)
	return folder{t, t.TempDir()}
}

func (f folder) write(name, text string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

// read returns "" for a file that is not there.
func (f folder) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(text)
}

func (f folder) await(name, text string) {
	f.t.Helper()
	testkit.Eventually(f.t, text+" in "+name, func() bool { return strings.Contains(f.read(name), text) })
}

// run runs a program to its end, which must have that status and print each of wanted.
func (f folder) run(status int, program, args string, wanted ...string) string {
	f.t.Helper()
	cmd := exec.Command(program, strings.Fields(args)...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "OSM_CACHE_DIR="+f.dir, "OSM_TMP_DIR="+f.dir, "IBSIM_SOCKNAME="+f.t.Name())
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		f.t.Fatalf("%s: exit status %d, want %d\n%s", args, got, status, out)
	}
	for _, want := range wanted {
		if !strings.Contains(string(out), want) {
			f.t.Errorf("%s: no %q in\n%s", args, want, out)
		}
	}
	return string(out)
}

func (f folder) heddle(status int, args string, wanted ...string) string {
	f.t.Helper()
	return f.run(status, testkit.Heddle(f.t), args, wanted...)
}

const once = "sm --simulate fattree:8 --once "

func TestTheSampleConfigsStart(t *testing.T) {
	f := newFolder(t)
	site, err := os.ReadFile(testkit.Shared(t, "samples/configs/nvidia-site-opensm.conf"))
	if err != nil {
		t.Fatal(err)
	}
	partitions, err := os.ReadFile(testkit.Shared(t, "samples/configs/five-partitions.conf"))
	if err != nil {
		t.Fatal(err)
	}
	f.write("opensm.conf", strings.NewReplacer("/etc/opensm", f.dir, "/var/log", f.dir).Replace(string(site)))
	f.write("partitions.conf", string(partitions))
	f.write("root_guid.conf", "")
	f.write("prefix-routes.conf", "")
	f.heddle(0, once+"-F opensm.conf", "SUBNET UP", "partitions  5", "ar_updn gets the static engine updn", "SHARP")
	if lines := strings.Count(f.read("opensm.log"), "\n"); lines > 12 {
		t.Errorf("the summary is not short:\n%s", f.read("opensm.log"))
	}
}

func TestAMistakeThatOpenSMStartsWithFailsOnlyTheCheck(t *testing.T) {
	f := newFolder(t)
	f.write("roots", "tops\n")
	f.write("o", "partition_config_file /nowhere/etc/opensm/partitions.conf\nvs_key_enable 1\nmax_op_vls 8\n"+
		"routing_engine updn\nroot_guid_file roots\npgrp_policy_file groups\n")
	f.heddle(0, "check -F o")
	f.heddle(0, once+"-F o", "SUBNET UP", "max_op_vls 8 is no limit", "routing does without root_guid_file")
	f.write("o", "lmc 9\nnode_name_map_name gone\n")
	f.heddle(1, "check -F o", "o:1:5: lmc", "gone: no such file")
	f.heddle(0, once+"-F o", "SUBNET UP", "o:1:5: lmc", "gone: no such file")
}

func TestEachReadsTheOthersTemplate(t *testing.T) {
	f, opensm := newFolder(t), testkit.Need(t, "opensm")
	f.run(0, opensm, "-F /dev/null -c theirs -p 7 -l 1 -A --dump_files_dir .")
	if out := f.heddle(0, once+"-F theirs", "SUBNET UP"); strings.Contains(out, "unknown") || strings.Contains(out, "Not supported") {
		t.Errorf("complaints about OpenSM's own template:\n%s", out)
	}
	f.heddle(0, "sm -c ours -p 7 -l 1 -A --dump_files_dir .")
	// max_rate_enum is newer than Debian's OpenSM.
	f.write("ours", strings.Replace(f.read("ours"), "\nmax_rate_enum", "\n#", 1))
	if out := f.run(0, opensm, "-F ours -c again"); strings.Contains(out, "Unrecognized") || strings.Contains(out, "Invalid") {
		t.Errorf("OpenSM complains:\n%s", out)
	}
	// That one default is NVIDIA's, since switches can be slower than OpenSM allows for.
	if f.read("again") != strings.Replace(f.read("theirs"), "long_transaction_timeout 500", "long_transaction_timeout 1000", 1) {
		t.Error("heddle's defaults are not OpenSM's")
	}
}

func TestAsADaemonNamedOpenSM(t *testing.T) {
	f := newFolder(t)
	opensm := filepath.Join(f.dir, "opensm")
	if err := os.Symlink(testkit.Heddle(t), opensm); err != nil {
		t.Fatal(err)
	}
	f.write("p", "red=1: ALL=full;")
	const flags = "--simulate fattree:8 -B --pidfile pid -f log -P p -D 0x43"
	f.run(0, opensm, flags)
	pid, err := strconv.Atoi(strings.TrimSpace(f.read("pid")))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if f.read("pid") != "" {
			syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	f.await("log", "SUBNET UP")
	if name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); err == nil && string(name) != "opensm\n" {
		t.Errorf("the process is named %q", name)
	}
	f.await("opensm-subnet.lst", "PHY=4x LOG=ACT")
	f.await("opensm-lfts.dump", "lids dumped")
	f.run(1, opensm, flags, fmt.Sprintf("process %d is still running", pid))

	os.Rename(filepath.Join(f.dir, "log"), filepath.Join(f.dir, "log.old"))
	syscall.Kill(pid, syscall.SIGUSR1)
	testkit.Eventually(t, "a new log", func() bool { _, err := os.Stat(filepath.Join(f.dir, "log")); return err == nil })
	f.write("p", "red=1: ALL=ful;")
	syscall.Kill(pid, syscall.SIGHUP)
	f.await("log", `the last good configuration stays in force: p:1:12: unknown membership "ful"`)
	syscall.Kill(pid, syscall.SIGTERM)
	f.await("log", "Exiting SM")
	testkit.Eventually(t, "the end of the pidfile", func() bool { return f.read("pid") == "" })

	f.run(1, opensm, flags, "p:1:12")
	f.run(1, opensm, "--simulate fattree:8 --once", "shows that the subnet is partitioned")
	f.write("p", "Default=0x7fff, ipoib : ALL=full;")
	f.heddle(0, once+"-P p")
	f.heddle(0, once)
}

func TestJSONLogs(t *testing.T) {
	out := newFolder(t).heddle(0, once+"--log-format json", `"msg":"SUBNET UP"`)
	for line := range strings.Lines(out) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestCheck(t *testing.T) {
	f := newFolder(t)
	f.write("site.topo", topology)
	f.write("old", hostGUIDs.Replace("red=1: <1>=full, <2>;"))
	f.write("new", hostGUIDs.Replace("red=1: <1>=full, <3>, 0x120;"))
	f.heddle(0, "check -P new --current old site.topo", "4 of 6 pairs", "1 limited: h3 port 1", "the node GUID of h2",
		"2 ports change, 1 pairs gain a path and 1 lose theirs", "h2 port 1 loses 0x0001", "h3 port 1 gains 0x0001")
	f.heddle(0, "sm --once --simulate site.topo -P old")
	f.heddle(0, "check -P new site.topo --json", `"pairs_gained": 1`)
	f.write("new", "red=1:\n ALL=fool;")
	f.heddle(1, "check -P new --prefix_routes_file gone", "new:2:6: unknown membership", "gone: no such file")
	f.heddle(2, "check --lmc 9")
}

func TestAReportIsAloneOnStandardOutput(t *testing.T) {
	f := newFolder(t)
	for _, args := range []string{once + "--json", "sm --simulate fattree:8 --dry-run --json"} {
		cmd := exec.Command(testkit.Heddle(t), strings.Fields(args)...)
		cmd.Dir = f.dir
		out, err := cmd.Output()
		if err != nil || !json.Valid(out) || !strings.Contains(string(out), `"hosts": 8`) {
			t.Errorf("%s: %v\n%s", args, err, out)
		}
	}
}

func TestOneManagerOnEachRailStarts(t *testing.T) {
	f := newFolder(t)
	f.write("rails.topo", "Switch 2 \"a\"\n[1] \"head\"[1]\n\nSwitch 2 \"b\"\n[1] \"head\"[2]\n\nHca 2 \"head\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n")
	f.write("p", "red=1: ALL=full;")
	const run, first, second = "sm --simulate rails.topo --once -f log", " -g 0x100001", " -g 0x100002"
	f.heddle(0, run+first+" -P p")
	f.heddle(0, run+second)
	f.heddle(0, "check"+second)
	for _, refused := range []string{run + first, run + first + " -B", "check" + first, "check"} {
		f.heddle(1, refused, "heddle-partitions-0x0000000000100001 shows that the subnet is partitioned")
	}
	if entries := strings.Count(f.read("guid2lid"), "\n\n"); entries != 4 {
		t.Errorf("guid2lid has %d entries", entries)
	}
}
