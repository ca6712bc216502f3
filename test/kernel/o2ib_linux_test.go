package kernel

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/drivertest"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/rdma/verbs"
	"github.com/heddle-fabric/heddle/lnet/selftest"
)

// The guest's Soft-RoCE device has the addresses 192.0.2.1 to 192.0.2.4.
const (
	fromFirst = " --source 192.0.2.1 --timeout 1m"
	server    = "192.0.2.2@o2ib"
)

func TestO2IB(t *testing.T) {
	needGuest(t)
	r := &rig{t: t}
	r.refused(r.command("heddle lnet serve "+server), "no RDMA device")
	r.run("ip link set lo up")
	r.run("ip link add roce mtu 9000 type dummy")
	r.run("ip link set roce arp on up")
	for host := 1; host <= 4; host++ {
		r.run("ip address add 192.0.2.%d/24 dev roce", host)
	}
	r.run("rdma link add rxe0 type rxe netdev roce")
	defer r.checkKernel()
	idle := held(t)
	for _, part := range []struct {
		name string
		test func(*rig)
	}{
		{"conformance", (*rig).conformsOverVerbs}, {"commands", (*rig).commandsReachO2IB},
		{"killed peer", (*rig).killedPeerLeaksNothing}, {"speed", (*rig).compareWithPerftest},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(&rig{t: t}) })
		if left := held(t); left != idle {
			t.Errorf("after %q the kernel holds %+v, and before it %+v", part.name, left, idle)
		}
	}
}

func (r *rig) conformsOverVerbs() {
	stack, err := verbs.Open()
	if err != nil {
		r.t.Fatal(err)
	}
	drivertest.Run(r.t, func(t *testing.T) (client, server lnet.Driver) {
		open := func(nid string) lnet.Driver {
			d, err := o2iblnd.New(stack, o2iblnd.Config{NID: lnet.MustParseNID(nid), Listen: true})
			if err != nil {
				t.Fatal(err)
			}
			return d
		}
		return open("192.0.2.1@o2ib"), open("192.0.2.2@o2ib")
	})
}

func (r *rig) serve(nid string) *testkit.Process {
	p := testkit.Start(r.t, r.command("heddle lnet serve %s", nid))
	p.WaitFor("ready")
	return p
}

func (r *rig) commandsReachO2IB() {
	for host := 2; host <= 4; host++ {
		r.serve(fmt.Sprintf("192.0.2.%d@o2ib", host))
	}
	r.expect(1, "3 of 3 answered", "heddle lnet ping 192.0.2.2@o2ib:192.0.2.[3-4]@o2ib:/scratch -c 3"+fromFirst)
	r.expect(1, "up, answered", "heddle lnet discover "+server+fromFirst)
	imported := r.command("heddle lnet ping --import -" + fromFirst)
	imported.Stdin = strings.NewReader("peer:\n- primary nid: " + server)
	if out, err := imported.CombinedOutput(); err != nil {
		r.t.Errorf("NIDs from a pipe: %v\n%s", err, out)
	}
	r.expect(1, "200 pings in", "heddle lnet selftest ping -c 200 "+server+fromFirst)
	for _, test := range []string{"read", "write"} {
		r.expect(1, "50 "+test+"s of 1048576 bytes, check full", "heddle lnet selftest %s -c 50 --concurrency 32 "+server+fromFirst, test)
	}
	r.expect(1, " 0 failed", "heddle lnet selftest read 192.0.2.[2-4]@o2ib -c 10"+fromFirst)
	r.expect(1, "6 tested", "heddle lnet selftest write 192.0.2.[2-4]@o2ib --mesh --duration 1s"+fromFirst)

	r.refused(r.command("heddle lnet ping 192.0.2.2@o2ib1"+fromFirst), "is not one of its NIDs")
	r.refused(r.command("heddle lnet ping --service 986 "+server+fromFirst), "nothing listens there")
	r.refused(r.command("heddle lnet ping --source 192.0.2.3 "+server), "in use by another process")
	r.refused(r.command("heddle lnet serve 192.0.2.9@o2ib"), "no RDMA device of this host has the address")
	unprivileged := r.command("heddle lnet ping " + server + fromFirst)
	unprivileged.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	r.refused(unprivileged, "takes only privileged ports")
}

// resources are what the kernel holds for all processes.
type resources struct{ regions, queuePairs, completionQueues, domains, identifiers int }

func held(t *testing.T) resources {
	out, err := exec.Command("rdma", "--json", "resource").Output()
	var devices []struct {
		MR, QP, CQ, PD int
		ID             int `json:"cm_id"`
	}
	if err != nil || json.Unmarshal(out, &devices) != nil || len(devices) != 1 {
		t.Fatalf("rdma resource: %v: %s", err, out)
	}
	d := devices[0]
	return resources{d.MR, d.QP, d.CQ, d.PD, d.ID}
}

// killedPeerLeaksNothing kills a client of a server that goes on running, while each
// end is the sink of the other's writes.
func (r *rig) killedPeerLeaksNothing() {
	r.serve(server)
	before := held(r.t)
	for _, test := range []string{"write", "read", "write", "read"} {
		client := testkit.Start(r.t, r.command("heddle lnet selftest %s --duration 10m "+server+fromFirst, test))
		testkit.Eventually(r.t, "transfer under way", func() bool {
			const forMessages = 2 // a region at each end
			return held(r.t).regions > before.regions+forMessages+1
		})
		client.Kill()
		testkit.Eventually(r.t, "release of the server's registrations", func() bool { return held(r.t) == before })
	}
	r.expect(1, "5 writes", "heddle lnet selftest write -c 5 "+server+fromFirst)
}

// compareWithPerftest prints rates side by side. It judges none, since they depend on
// what else the machine is doing.
func (r *rig) compareWithPerftest() {
	const rounds, transfers = 5, 300
	r.serve(server)
	rates := map[string][]float64{}
	tests := []string{"write --check none", "read --check none", "write --check full"}
	for range rounds {
		rates["ib_write_bw"] = append(rates["ib_write_bw"], r.perftest(transfers))
		for _, test := range tests {
			out, err := r.command("heddle lnet selftest %s --json -c %d "+server+fromFirst, test, transfers).Output()
			var result selftest.Result
			if err != nil || json.Unmarshal(out, &result) != nil || result.Requests != transfers {
				r.t.Fatalf("%v: %s", err, out)
			}
			rates[test] = append(rates[test], result.BytesPerSecond/(1<<20))
		}
	}
	for _, name := range append([]string{"ib_write_bw"}, tests...) {
		var shares []float64
		for round, rate := range rates[name] {
			shares = append(shares, rate/rates["ib_write_bw"][round])
		}
		slices.Sort(shares)
		fmt.Printf("%-20s %.2f of ib_write_bw in the median round; MiB/s: %.0f\n", name, shares[rounds/2], rates[name])
	}
}

// perftest returns the MiB/s of 1 MiB writes, with as many in flight as a selftest has.
func (r *rig) perftest(transfers int) float64 {
	line := fmt.Sprintf("ib_write_bw -d rxe0 -x 1 -F -s 1048576 -t 8 -n %d", transfers)
	listener := testkit.Start(r.t, r.command("%s", line))
	var out []byte
	testkit.Eventually(r.t, "run of ib_write_bw", func() bool {
		var err error
		out, err = r.command("%s 192.0.2.2", line).CombinedOutput()
		return err == nil
	})
	listener.Wait()
	row := regexp.MustCompile(`(?m)^ *1048576 +\d+ +[\d.]+ +([\d.]+)`).FindSubmatch(out)
	if row == nil {
		r.t.Fatalf("ib_write_bw printed:\n%s", out)
	}
	rate, _ := strconv.ParseFloat(string(row[1]), 64)
	return rate
}
