package testkit

import (
	"os/exec"
	"strings"
)

// Exec prepares a program to run on host under "heddle sim exec". The lab must
// come from StartServe.
func (l *Lab) Exec(host, program string, args ...string) *exec.Cmd {
	l.t.Helper()
	cmd := exec.Command(Heddle(l.t), append([]string{"sim", "exec", "--", Need(l.t, program)}, args...)...)
	cmd.Env, cmd.Dir = l.Env(host), l.t.TempDir()
	return cmd
}

// ExecOutput runs a program under "heddle sim exec" to its end and returns what
// it printed. The test fails if the program does.
func (l *Lab) ExecOutput(host, program string, args ...string) string {
	l.t.Helper()
	p := Start(l.t, l.Exec(host, program, args...))
	if status := p.Wait(); status != 0 {
		l.t.Fatalf("%s %s: exit status %d", program, strings.Join(args, " "), status)
	}
	return p.Output()
}
