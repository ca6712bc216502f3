package testkit

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Patience is how long anything is waited for. It suits a heavily loaded machine.
const Patience = 2 * time.Minute

// A Process is a program running in the background until its test ends.
type Process struct {
	Cmd *exec.Cmd
	// Dir is its working folder, and for a manager also its cache and dump folder.
	Dir   string
	Stdin io.WriteCloser
	// Started is the moment before its launch, and Ended is valid once it has exited.
	Started, Ended time.Time

	t    T
	logs []string // what Output reads
	done chan struct{}
}

// Start runs cmd, in a scratch folder unless it has one, and keeps its output.
// A test that fails shows the end of that output.
func Start(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	if cmd.Dir == "" {
		cmd.Dir = t.TempDir()
	}
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	p := &Process{Cmd: cmd, Dir: cmd.Dir, t: t, logs: []string{output.Name()}, done: make(chan struct{})}
	p.Stdin, err = cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	endWithTests(cmd)
	p.Started = time.Now()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		cmd.Wait() // Wait reports the status
		p.Ended = time.Now()
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Kill()
		if text := p.Output(); t.Failed() {
			t.Logf("%v ended with:\n%s", cmd, text[max(0, len(text)-4000):])
		}
	})
	return p
}

// Output returns what the process has printed, followed by a manager's log.
func (p *Process) Output() string {
	var all strings.Builder
	for _, path := range p.logs {
		text, _ := os.ReadFile(path) // a log appears only once its program has opened it
		all.Write(text)
	}
	return all.String()
}

// Log returns a manager's log file, or the output of any other program.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logs[len(p.logs)-1])
	return string(text)
}

// WaitFor waits until Log contains text.
func (p *Process) WaitFor(text string) {
	p.t.Helper()
	p.WaitForCount(text, 1)
}

// WaitForCount waits until Log contains text count times.
func (p *Process) WaitForCount(text string, count int) {
	p.t.Helper()
	p.await(text, func() bool { return strings.Count(p.Log(), text) >= count })
}

// await is Eventually, but gives up as soon as the process has ended.
func (p *Process) await(what string, holds func() bool) {
	p.t.Helper()
	Eventually(p.t, what, func() bool { return p.Exited() || holds() })
	if p.Exited() && !holds() {
		p.t.Fatalf("%v: %v before %q", p.Cmd, p.Cmd.ProcessState, what)
	}
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal to the process, if it still runs.
func (p *Process) Signal(signal os.Signal) { p.Cmd.Process.Signal(signal) }

// Wait waits for the end of the process and returns its exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("%v still runs after %v", p.Cmd, Patience)
	}
	return p.Cmd.ProcessState.ExitCode()
}

// Stop asks the process to end and returns its exit status.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process without warning.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Eventually polls until holds is true, and fails the test after Patience.
func Eventually(t T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond + time.Since(start)/100) {
		if time.Since(start) > Patience {
			t.Fatalf("no %q after %v", what, Patience)
		}
	}
}
