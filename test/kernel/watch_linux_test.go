package kernel

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// umad is the device of our first port. Those of software RoCE may come before it.
func (r *rig) umad() string {
	paths, _ := filepath.Glob("/sys/class/infiniband_mad/umad*/ibdev")
	for _, path := range paths {
		if name, _ := os.ReadFile(path); string(name) == "simhca0\n" {
			return "/dev/infiniband/" + filepath.Base(filepath.Dir(path))
		}
	}
	r.t.Fatal("simhca0 has no umad device")
	return ""
}

// TestWatch shares OpenSM's own port, and stays when OpenSM has gone.
func TestWatch(t *testing.T) {
	r := newRig(t, "H-0")
	opensm := r.manager(0, "opensm -d2")
	opensm.WaitFor("SUBNET UP")
	r.awaitSound()
	r.expect(1, "Nothing is wrong (counters were read", "heddle watch --once -F /dev/null")

	const nobody = 65534
	r.run("chmod 666 %s", r.umad()) // as the udev rule would for one group
	defer r.run("chmod 600 %s", r.umad())
	unprivileged := r.command("heddle watch --once -F /dev/null")
	unprivileged.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := unprivileged.CombinedOutput(); err != nil {
		t.Errorf("without root: %v\n%s", err, out)
	}

	socket := t.TempDir() + "/watch.sock"
	watcher := r.manager(0, "heddle watch --api-socket "+socket)
	watcher.WaitFor("WATCHING")
	r.expect(1, "master, priority 0", "heddle status --manager %s", socket)
	r.expect(1, "ff12:401b:ffff::ffff:ffff", "heddle groups --manager %s", socket)
	await := func(kind string) {
		testkit.Eventually(t, kind, func() bool {
			out, _ := r.command("heddle doctor --manager %s", socket).Output()
			return strings.Contains(string(out), "["+kind+"]")
		})
		_, _ = r.try("heddle doctor --manager %s", socket) // its status is 1
	}
	leaf := r.fabric.Port(r.port("H-49")).Peer.Node
	far := r.network.PortStatus(r.port("H-5")).Info.LID
	lost := r.network.Exit(leaf, far)
	r.network.Unlink(fabric.PortRef{Node: leaf, Num: lost})
	await("link_down")
	testkit.Eventually(t, "repair by OpenSM", func() bool { return r.network.Exit(leaf, far) != lost })
	fmt.Println("OpenSM has routed around the link")

	opensm.Kill()
	time.Sleep(time.Second) // for what it had sent
	var others atomic.Int64
	r.network.OnSend(func(_ fabric.PortRef, data []byte) {
		if method := iba.Method(data[3]); method != iba.MethodGet && method != iba.MethodGetTable && !method.IsResponse() {
			others.Add(1)
		}
	})
	sets := r.network.Stats().Sets
	await("no_master")
	time.Sleep(15 * time.Second)
	if more := r.network.Stats().Sets - sets; more > 0 || others.Load() > 0 || r.network.PortStatus(r.port("H-0")).Info.CapabilityMask.Has(iba.CapIsSM) {
		t.Errorf("without OpenSM there were %d Sets and %d other requests, or the port announces a manager", more, others.Load())
	}
	if status := watcher.Stop(); status != 0 {
		t.Errorf("heddle watch ended with status %d", status)
	}
}
