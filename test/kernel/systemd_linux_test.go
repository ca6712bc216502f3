package kernel

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// startSystemd runs it as the first process of a namespace of its own, and returns the command line of its systemctl.
func (r *rig) startSystemd() (systemctl string) {
	files := map[string]string{
		"/etc/passwd": "root:x:0:0::/:/bin/sh\n", "/etc/group": "root:x:0:\n",
		"/etc/systemd/system.conf": "[Manager]\nDefaultTimeoutStartSec=50s\nDefaultStandardOutput=null\nLogTarget=console\nShowStatus=no\n",
	}
	for _, target := range []string{"sysinit", "basic", "shutdown"} {
		files["/etc/systemd/system/"+target+".target"] = "[Unit]\nDefaultDependencies=no\n"
	}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			r.t.Fatal(err)
		}
	}
	// A service's sandbox needs a root that can be moved, which the initial one cannot.
	const script = `mount --make-rprivate / && mkdir -p /sandbox /var/tmp /var/log /var/cache && mount --rbind / /sandbox && cd /sandbox && mount --move . / &&
		exec chroot . sh -c 'mount -t proc proc /proc && exec /usr/lib/systemd/systemd --system --unit=heddle.service'`
	cmd := exec.Command("sh", "-c", script)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "container=rig"), &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
	if err := cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	return "nsenter -t " + strconv.Itoa(cmd.Process.Pid) + " -p -m -r -w env SYSTEMD_IGNORE_CHROOT=1 systemctl"
}

// TestSystemd starts the packaged unit on a host that boots before its switch.
func TestSystemd(t *testing.T) {
	r := newRig(t)
	r.network.Unlink(r.port("H-0"))
	r.plug("H-0")
	systemctl := r.startSystemd()
	show := func() string {
		out, _ := r.command("%s show -p ActiveState -p NRestarts -p StatusText -p MainPID heddle", systemctl).CombinedOutput()
		return string(out)
	}
	for began := time.Now(); !strings.Contains(show(), "ActiveState=active"); time.Sleep(2 * time.Second) {
		if time.Since(began) > 80*time.Second {
			t.Fatalf("the unit has not started:\n%s", show())
		}
	}
	waiting := show()
	if !strings.Contains(waiting, "NRestarts=0") || !strings.Contains(waiting, "waiting for a link") {
		t.Errorf("without a link, the unit has:\n%s", waiting)
	}
	r.network.Relink(r.port("H-0"))
	r.awaitSound()
	r.run("%s reload heddle", systemctl)
	testkit.Eventually(t, "reload", func() bool {
		log, _ := os.ReadFile("/var/log/heddle/heddle.log")
		return strings.Contains(string(log), "configuration reloaded")
	})
	r.expect(1, "NRestarts=0", "%s show -p NRestarts heddle", systemctl)
	r.run("%s stop heddle", systemctl)
	r.expect(1, "Result=success", "%s show -p Result heddle", systemctl)
	r.expect(1, "guid2lid", "ls /var/cache/opensm")
	r.checkRules()
}
