package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A meter reads what a running process has used.
type meter struct {
	t   testkit.T
	pid int
}

func newMeter(t testkit.T, p *testkit.Process) meter { return meter{t, p.Cmd.Process.Pid} }

// child is the program that a wrapper has started.
func (m meter) child() meter {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", m.pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread may end meanwhile
		if _, err := fmt.Sscan(string(text), &m.pid); err == nil {
			return m
		}
	}
	m.t.Fatalf("process %d has no child", m.pid)
	return m
}

// cpu is how long its threads have run, in seconds.
func (m meter) cpu() float64 {
	const schedulerClock = 2 // with the process ID, as clock_getcpuclockid(3) makes it
	var used unix.Timespec
	check(m.t, unix.ClockGettime(int32(^m.pid<<3|schedulerClock), &used))
	return time.Duration(used.Nano()).Seconds()
}

func (m meter) peakMemory() float64     { return m.status("VmHWM:") }
func (m meter) residentMemory() float64 { return m.status("VmRSS:") }

// status is 0 for a process that has ended.
func (m meter) status(key string) (bytes float64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.pid))
	_, rest, _ := strings.Cut(string(text), key)
	fmt.Sscan(rest, &bytes)
	return bytes * 1024
}

// awaitRest returns once the process has been all but idle for the time of lull.
func (m meter) awaitRest(lull time.Duration) {
	// Answering the probe of the SA alone can take a tenth of a core.
	const step, busyShare = 50 * time.Millisecond, 0.3
	used, busy := m.cpu(), time.Now()
	testkit.Eventually(m.t, "rest", func() bool {
		time.Sleep(step)
		now := m.cpu()
		if now-used > busyShare*step.Seconds() {
			busy = time.Now()
		}
		used = now
		return time.Since(busy) >= max(lull, step/2)
	})
}

// complete runs a command that must succeed, and returns the seconds that it took.
func complete(t testkit.T, cmd *exec.Cmd) float64 { return finish(t, testkit.Start(t, cmd)) }

func finish(t testkit.T, p *testkit.Process) float64 {
	if status := p.Wait(); status != 0 {
		t.Fatalf("%v: exit status %d", p.Cmd, status)
	}
	return p.Ended.Sub(p.Started).Seconds()
}

// startAndWeigh runs a command to its end. Its peak memory is watched from outside, because that of wait(2) includes our own.
func startAndWeigh(t testkit.T, cmd *exec.Cmd) (p *testkit.Process, peak float64) {
	p = testkit.Start(t, cmd)
	testkit.Eventually(t, "exit", func() bool {
		peak = max(peak, newMeter(t, p).peakMemory())
		return p.Exited()
	})
	return p, peak
}
