package testkit

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// A Lab is a simulator that speaks ibsim's protocol. Its methods take the name
// of the host to run on, where "" is the simulator's default.
type Lab struct {
	*Process
	// Name is the value of IBSIM_SOCKNAME.
	Name string

	t T
}

// NewLab names a simulator that the caller runs itself. The lab has no Process.
func NewLab(t T) *Lab {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skipf("ibsim's protocol needs Linux's abstract sockets")
	}
	return &Lab{t: t, Name: "heddle-" + rand.Text()[:10]}
}

// StartIBSim runs ibsim on a topology file, with room for whatever it holds.
func StartIBSim(t T, topology string) *Lab {
	t.Helper()
	l := NewLab(t)
	text, err := os.ReadFile(topology)
	if err != nil {
		t.Fatal(err)
	}
	switches := bytes.Count(text, []byte("\nSwitch")) + 8
	nodes := switches + 64
	for _, kind := range []string{"\nCa", "\nHca", "\nRt"} {
		nodes += bytes.Count(text, []byte(kind))
	}
	cmd := exec.Command(Need(t, "ibsim"), "-s", "-L", "49152", "-N", strconv.Itoa(nodes),
		"-S", strconv.Itoa(switches), "-P", strconv.Itoa(4*nodes+130*switches), absolute(t, topology))
	cmd.Env = l.Env("")
	l.Process = Start(t, cmd)
	// ibsim binds its control socket once the topology is loaded, and its last data socket after that.
	l.await("ibsim's sockets", func() bool {
		sockets, _ := os.ReadFile("/proc/net/unix")
		return bytes.Contains(sockets, []byte("@"+l.Name+":out9"))
	})
	return l
}

// StartServe runs "heddle sim serve" on a topology file or a shape.
func StartServe(t T, fabric string, args ...string) *Lab {
	t.Helper()
	l := NewLab(t)
	if _, err := os.Stat(fabric); err == nil {
		fabric = absolute(t, fabric)
	}
	cmd := exec.Command(Heddle(t), append([]string{"sim", "serve", fabric}, args...)...)
	cmd.Env = l.Env("")
	l.Process = Start(t, cmd)
	l.WaitFor("ready\n")
	return l
}

func absolute(t T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Env returns the environment of a program that is to run on host.
func (l *Lab) Env(host string) []string {
	return append(os.Environ(), "IBSIM_SOCKNAME="+l.Name, "SIM_HOST="+host)
}

// Console gives the simulator a command, without waiting for its effect.
func (l *Lab) Console(format string, args ...any) {
	l.t.Helper()
	if _, err := fmt.Fprintf(l.Stdin, format+"\n", args...); err != nil {
		l.t.Fatalf("simulator console: %v", err)
	}
}

// Command prepares a stock InfiniBand program to run under ibsim's preload library.
func (l *Lab) Command(ctx context.Context, host, program string, args ...string) *exec.Cmd {
	l.t.Helper()
	cmd := exec.CommandContext(ctx, Need(l.t, "ibsim-run"), append([]string{Need(l.t, program)}, args...)...)
	cmd.Env, cmd.Dir = l.Env(host), l.t.TempDir() // the library builds its sysfs in the working folder
	return cmd
}

// Run runs a stock program to its end and returns its standard output. The test
// fails if the program does.
func (l *Lab) Run(host, program string, args ...string) string {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), Patience)
	defer cancel()
	cmd := l.Command(ctx, host, program, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		l.t.Fatalf("%s %v: %v\n%s%s", program, args, err, out, &stderr)
	}
	return string(out)
}

// StartOpenSM runs OpenSM on host, with no options file and its log flushed at once.
func (l *Lab) StartOpenSM(host string, args ...string) *Process {
	l.t.Helper()
	return l.StartManager(l.Command(l.t.Context(), host, "opensm", append([]string{"-F", os.DevNull, "-d2"}, args...)...))
}

// StartSM runs "heddle sm" on host, over ibsim's protocol.
func (l *Lab) StartSM(host string, args ...string) *Process {
	l.t.Helper()
	cmd := exec.Command(Heddle(l.t), append([]string{"sm", "--transport", "ibsim"}, args...)...)
	cmd.Env = l.Env(host)
	return l.StartManager(cmd)
}

// StartManager runs a command that ends in OpenSM's flags. It adds a log file,
// and keeps state and dumps in cmd.Dir: give an earlier Process.Dir to restart.
func (l *Lab) StartManager(cmd *exec.Cmd) *Process {
	l.t.Helper()
	if cmd.Dir == "" {
		cmd.Dir = l.t.TempDir()
	}
	log := filepath.Join(l.t.TempDir(), "sm.log")
	cmd.Args = append(cmd.Args, "-f", log)
	cmd.Env = append(cmd.Environ(), "OSM_CACHE_DIR="+cmd.Dir, "OSM_TMP_DIR="+cmd.Dir)
	p := Start(l.t, cmd)
	p.logs = append(p.logs, log)
	return p
}
