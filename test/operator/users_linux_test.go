package operator

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestTheSimulatorTakesOnlyItsOwnUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can be another user")
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "heddle")
	content, err := os.ReadFile(testkit.Heddle(t))
	if err != nil || os.Chmod(filepath.Dir(dir), 0o755) != nil || os.Chmod(dir, 0o777) != nil {
		t.Fatal(err)
	}
	syscall.ForkLock.Lock() // a child that inherited the open file would make it busy
	err = os.WriteFile(program, content, 0o755)
	syscall.ForkLock.Unlock()
	if err != nil {
		t.Fatal(err)
	}
	for _, flags := range [][]string{nil, {"--any-user"}} {
		lab := testkit.StartServe(t, "fattree2:4", flags...)
		for _, args := range [][]string{{"sm", "--transport", "ibsim"}, {"sim", "exec", "--", program, "sm"}} {
			cmd := exec.CommandContext(t.Context(), program, append(args, "--once", "-f", "stdout")...)
			cmd.Dir, cmd.Env = dir, []string{"IBSIM_SOCKNAME=" + lab.Name, "OSM_CACHE_DIR=" + dir, "OSM_TMP_DIR=" + dir, "TMPDIR=" + dir}
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			if out, err := cmd.CombinedOutput(); (err == nil) != (flags != nil) {
				t.Errorf("with %v, another user's %v ends with %v: %s", flags, args, err, out)
			}
		}
	}
}
