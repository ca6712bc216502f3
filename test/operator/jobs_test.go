package operator

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestSlurmRunsThePrologAndTheEpilog(t *testing.T) {
	t.Parallel()
	salloc, scancel := testkit.Need(t, "salloc"), testkit.Need(t, "scancel")
	m := simulate(t, "rail:16,2,8")
	// Slurm gives its scripts no environment, so these say where the manager is.
	var hooks []any
	for _, name := range []string{"prolog", "epilog"} {
		script := fmt.Sprintf("#!/bin/sh\nOSM_CACHE_DIR=%q PATH=%q exec %q\n", m.Dir, filepath.Dir(m.Cmd.Path)+":"+os.Getenv("PATH"), filepath.Join(testkit.Root(t), "packaging", "slurm", name))
		path := testkit.WriteFile(t, name, script)
		if err := os.Chmod(path, 0o700); err != nil {
			t.Fatal(err)
		}
		hooks = append(hooks, path)
	}
	slurm := testkit.StartSlurm(t, m.ask("topology", "--format", "slurm"), "NodeName=gpu[0-15] NodeAddr=127.0.0.[2-17] State=IDLE\nSlurmdTimeout=0\n"+fmt.Sprintf("PrologSlurmctld=%s\nEpilogSlurmctld=%s\n", hooks...))
	allocate := func(hosts string) {
		t.Helper()
		output(t, slurm.Command(salloc, "--no-shell", "--immediate=30", "-w", hosts))
	}
	listed := func() (text string) {
		for _, job := range askJSON[[]inspect.Job](m, "job", "list") {
			text += fmt.Sprintln(job.ID, job.Ports, job.Hosts)
		}
		return text
	}
	allocate("gpu[2-9]")
	testkit.Eventually(t, "the job in heddle's list", func() bool { return listed() == "1 16 gpu[2-9]\n" })
	output(t, slurm.Command(scancel, "1"))
	testkit.Eventually(t, "its end", func() bool { return listed() == "" })

	m.Signal(syscall.SIGSTOP)
	defer m.Signal(syscall.SIGCONT)
	allocate("gpu[10-13]")
	testkit.Eventually(t, "a job that runs although the manager is frozen", func() bool {
		time.Sleep(100 * time.Millisecond)
		return strings.Contains(output(t, slurm.Command("squeue", "-h", "-j2", "-o%T %r")), "RUNNING None")
	})
}

func TestThePageLightsAJobUp(t *testing.T) {
	t.Parallel()
	m, white := simulate(t, "fattree2:8"), [3]int{255, 255, 255}
	const id = "<img src=x onerror=hit=1>&job=2"
	if m.command("job", "start", hostileName, "H-0").Run() == nil {
		t.Error("an ID may have control characters")
	}
	m.ask("job", "start", id, "H-[0-9]")
	b := visit(t, m)
	b.await("#jobs", id)
	b.await("#jobs", "H-[0-9]")
	b.awaitColour("overlay", white, false)
	b.press("#jobs button")
	b.awaitColour("overlay", white, true)
	m.ask("job", "end", id)
	b.awaitColour("overlay", white, false)
	b.awaitGone("#jobs")
}
