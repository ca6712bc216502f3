package kernel

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim/standin"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// TestOpenSM shows that the rig is sound: no code of heddle's manager takes part.
func TestOpenSM(t *testing.T) {
	r := newRig(t, "H-0", "H-49")
	r.manager(0, "opensm -d2").WaitFor("SUBNET UP")
	r.awaitSound()
	r.expect(2, "State: Active", "ibstat")
	r.expect(hosts, "\nCa\t", "ibnetdiscover -C simhca1")
	r.expect(1, "SMINFO_MASTER", "sminfo -C simhca1")
	r.expect(hosts+switches, "NodeRecord dump", "saquery -C simhca1 NR")
}

func TestHeddle(t *testing.T) {
	r := newRig(t, "H-0")
	// Without periodic sweeps, only a trap can tell of a cut.
	manager := r.manager(0, "heddle sm -s 0")
	manager.WaitFor("SUBNET UP")
	r.awaitSound()
	r.expect(1, "State: Active", "ibstat")
	r.expect(2, "/dev/infiniband/umad0", "ls -l /proc/%d/fd", manager.Cmd.Process.Pid)
	const rival, nobody = "heddle sm -F /dev/null -f stdout", 65534
	r.refused(r.command(rival), "another subnet manager runs on simhca0 port 1")
	unprivileged := r.command("env OSM_CACHE_DIR=/tmp OSM_TMP_DIR=/tmp " + rival)
	unprivileged.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	r.refused(unprivileged, "run as root, or let this user")
	r.cutAndAwaitRepair("H-49")
	if status := manager.Stop(); status != 0 {
		t.Errorf("heddle sm ended with status %d", status)
	}

	manager = r.manager(0, "heddle sm")
	manager.WaitFor("SUBNET UP")
	r.adapters[0].unplug()
	r.adapters = nil
	r.network.PowerOff(r.port("H-0").Node)
	r.run("rmmod simhca")
	manager.WaitFor("waiting for its driver")
	r.run("rmmod ib_umad") // fails while any of its files is open
	r.refused(r.command(rival), "modprobe ib_umad")
	r.run("insmod /modules/ib_umad.ko")
	r.run("insmod /modules/simhca.ko")
	r.network.PowerOn(r.port("H-0").Node)
	r.plug("H-0")
	r.awaitSound()
	r.plug("H-49")
	r.expect(1, "SMINFO_MASTER", "sminfo -C simhca1")
	r.cutAndAwaitRepair("H-20")
	r.expect(hosts+switches, "NodeRecord dump", "saquery -C simhca1 NR")
	if manager.Exited() || !r.network.PortStatus(r.port("H-0")).Info.CapabilityMask.Has(iba.CapIsSM) {
		t.Error("the manager did not keep its port")
	}
	r.checkRules()
}

// cutAndAwaitRepair cuts the uplink by which a host's leaf reaches H-5.
func (r *rig) cutAndAwaitRepair(host string) {
	r.t.Helper()
	leaf := r.fabric.Port(r.port(host)).Peer.Node
	uplink := fabric.PortRef{Node: leaf, Num: r.network.Exit(leaf, r.network.PortStatus(r.port("H-5")).Info.LID)}
	traps, represses := r.adapters[0].traps.Load(), r.adapters[0].represses.Load()
	fmt.Println("cutting the cable at", r.fabric.PortName(uplink))
	r.network.Unlink(uplink)
	r.awaitSound()
	testkit.Eventually(r.t, "trap and its repression", func() bool {
		return r.adapters[0].traps.Load() > traps && r.adapters[0].represses.Load() > represses
	})
}

func TestRMPP(t *testing.T) {
	r := newRig(t, "H-0", "H-49")
	r.manager(0, "heddle sm").WaitFor("SUBNET UP")
	r.awaitSound()
	const paths, pathRecordSize = (hosts + switches) * (hosts + switches), 64
	r.expect(paths, "PathRecord dump", "saquery -C simhca1 -t 20000 -p")
	fmt.Printf("that table has %d records, or %d kB\n", paths, paths*pathRecordSize/1000)
	r.expect(hosts+switches, "NodeRecord dump", "saquery -C simhca1 NR")
	for _, flow := range []string{"c", "a"} {
		r.expect(1, `" PASS`, "osmtest -g %v -f %s", r.adapters[1].guid(), flow)
	}
	r.checkRules()
}

func TestConformance(t *testing.T) {
	r := newRig(t, "H-0")
	manager := r.manager(0, "opensm -d2")
	manager.WaitFor("SUBNET UP")
	manager.Stop()
	server, err := standin.Listen("rig")
	if err != nil {
		t.Fatal(err)
	}
	go server.Serve(t.Context(), r.network)

	const simExec = "env IBSIM_SOCKNAME=rig SIM_HOST=H-49 heddle sim exec -- "
	const test = "conformance.test -umad0=/dev/infiniband/umad0 -test.v -test.run ^TestInterface$"
	for name, prefix := range map[string]string{"kernel": "", "stand-in": simExec} {
		t.Run(name, func(t *testing.T) {
			out, err := r.command("%s", prefix+test).CombinedOutput()
			os.Stdout.Write(out)
			if err != nil || !strings.Contains(string(out), "--- PASS: TestInterface ") {
				t.Errorf("%s: %v", name, err)
			}
		})
	}

	// A rehearsal must not reach the kernel's adapter, even by a path that the stand-in does not know.
	link := t.TempDir() + "/link"
	r.run("ln -s /dev/infiniband/umad0 %s", link)
	r.refused(r.command("%sconformance.test -umad0=%s -test.run ^TestInterface$/reads", simExec, link), "inappropriate ioctl")
}
