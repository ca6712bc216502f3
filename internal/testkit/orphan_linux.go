package testkit

import (
	"os/exec"
	"syscall"
)

// endWithTests covers a test binary that dies without cleaning up, as after a
// timeout. An ibsim that has lost its console would spin for ever.
func endWithTests(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
