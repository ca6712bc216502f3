package kernel

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

const (
	heddleGroup = 900
	watchLog    = "/var/log/heddle-watch.log"
)

// startSystemd runs it as the first process of a namespace of its own, and returns what runs a command in there.
func (r *rig) startSystemd() (inside string) {
	files := map[string]string{
		"/etc/passwd": "root:x:0:0::/:/bin/sh\n", "/etc/group": "root:x:0:\nheddle:x:" + strconv.Itoa(heddleGroup) + ":\n",
		// There is no journal.
		"/etc/systemd/system/heddle-watch.service.d/log.conf": "[Service]\nStandardError=append:" + watchLog + "\n",
		"/etc/systemd/system.conf":                            "[Manager]\nDefaultTimeoutStartSec=50s\nDefaultStandardOutput=null\nLogTarget=console\nShowStatus=no\n",
	}
	for _, target := range []string{"sysinit", "basic", "shutdown"} {
		files["/etc/systemd/system/"+target+".target"] = "[Unit]\nDefaultDependencies=no\n"
	}
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			r.t.Fatal(err)
		}
	}
	// A service's sandbox needs a root that can be moved, which the initial one cannot.
	const script = `mount --make-rprivate / && mkdir -p /sandbox /var/tmp /var/log /var/cache /var/lib && mount --rbind / /sandbox && cd /sandbox && mount --move . / &&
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
	return "nsenter -t " + strconv.Itoa(cmd.Process.Pid) + " -p -m -r -w env SYSTEMD_IGNORE_CHROOT=1"
}

// TestSystemd starts the packaged units on a host that boots before its switch.
func TestSystemd(t *testing.T) {
	r := newRig(t)
	r.network.Unlink(r.port("H-0"))
	r.plug("H-0")
	inside := r.startSystemd()
	systemctl := inside + " systemctl"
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
	r.startWatchUnit(systemctl)
	r.network.Relink(r.port("H-0"))
	r.awaitSound()
	r.run("%s reload heddle", systemctl)
	testkit.Eventually(t, "reload", func() bool {
		log, _ := os.ReadFile("/var/log/heddle/heddle.log")
		return strings.Contains(string(log), "configuration reloaded")
	})
	r.expect(1, "NRestarts=0", "%s show -p NRestarts heddle", systemctl)
	testkit.Eventually(t, "first reading", func() bool { return r.shows("StatusText=watching", "%s show -p StatusText heddle-watch", systemctl) })
	r.run("%s stop heddle", systemctl)
	r.expect(1, "Result=success", "%s show -p Result heddle", systemctl)
	r.expect(1, "guid2lid", "ls /var/cache/opensm")
	r.checkWatchUnit(inside)
	r.checkRules()
}

// shows reports whether a command's output has a text, whatever its exit status.
func (r *rig) shows(text, format string, args ...any) bool {
	out, _ := r.command(format, args...).CombinedOutput()
	return strings.Contains(string(out), text)
}

// startWatchUnit is for a port that has no link yet.
func (r *rig) startWatchUnit(systemctl string) {
	device := r.umad()
	if err := errors.Join(os.Chown(device, 0, heddleGroup), os.Chmod(device, 0o660)); err != nil { // as the udev rule would
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() {
		log, _ := os.ReadFile(watchLog)
		fmt.Printf("--- the log of heddle-watch.service\n%s", log)
	})
	r.run("%s start heddle-watch", systemctl)
	r.run("%s reload heddle-watch", systemctl)
}

// checkWatchUnit is for when the manager has stopped, so that the commands find the observer.
func (r *rig) checkWatchUnit(inside string) {
	systemctl := inside + " systemctl"
	pid := strings.TrimSpace(r.run("%s show -p MainPID --value heddle-watch", systemctl))
	if status := r.run("%s grep ^Uid: /proc/%s/status", inside, pid); strings.Fields(status)[1] == "0" {
		r.t.Error("heddle watch runs as root")
	}
	await := func(kind string) {
		testkit.Eventually(r.t, kind, func() bool { return r.shows("["+kind+"]", "%s heddle doctor", inside) })
	}
	await("no_master")
	leaf := r.fabric.Port(r.port("H-49")).Peer.Node
	r.network.Unlink(fabric.PortRef{Node: leaf, Num: r.network.Exit(leaf, r.network.PortStatus(r.port("H-5")).Info.LID)})
	await("link_down")
	r.expect(1, "NRestarts=0", "%s show -p NRestarts heddle-watch", systemctl)
	// Only its state folder can tell the next run of that link.
	r.run("%s restart heddle-watch", systemctl)
	await("link_down")
	r.run("%s stop heddle-watch", systemctl)
	r.expect(1, "Result=success", "%s show -p Result heddle-watch", systemctl)
	r.expect(1, ".db", "ls /var/lib/private/heddle-watch")
}
