package kernel

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// The partitions of hosts a and b. Each has its own subnets, 10.0.N.0/24 and fd00:N::/64.
const (
	defaultPartition = 0xffff
	both             = 0x8010
	onlyA            = 0x8020
	onlyB            = 0x8030
	bothLimited      = 0x8040
)

const partitions = `Default=0x7fff, ipoib: ALL=full;
both=0x10, ipoib: %[1]v=full, %[2]v=full;
only_a=0x20, ipoib: %[1]v=full;
only_b=0x30, ipoib: %[2]v=full;
both_limited=0x40, ipoib: %[1]v=limited, %[2]v=limited;
`

// A namespace holds the IPoIB interfaces of one adapter.
type namespace struct {
	*rig
	name, parent string
	host         int // the last part of its addresses
}

func (r *rig) namespace(name string, adapter int) namespace {
	n := namespace{r, name, fmt.Sprint("ib", adapter), adapter}
	r.run("ip netns add %s", name)
	r.t.Cleanup(func() { r.run("ip netns delete %s", name) })
	r.run("ip link set %s netns %s", n.parent, name)
	return n
}

func (n namespace) device(pkey int) string {
	if pkey == defaultPartition {
		return n.parent
	}
	return fmt.Sprintf("%s.%x", n.parent, pkey)
}

func (n namespace) addresses(subnet int) []string {
	return []string{fmt.Sprintf("10.0.%d.%d", subnet, n.host), fmt.Sprintf("fd00:%d::%d", subnet, n.host)}
}

func (n namespace) configure(pkey, subnet int) {
	device := n.device(pkey)
	if pkey != defaultPartition {
		n.run("ip -n %s link add link %s name %s type ipoib pkey %#x", n.name, n.parent, device, pkey)
	}
	n.run("ip -n %s address add %s/24 dev %s", n.name, n.addresses(subnet)[0], device)
	n.run("ip -n %s address add %s/64 dev %s nodad", n.name, n.addresses(subnet)[1], device)
	n.run("ip -n %s link set %s up", n.name, device)
}

// joined reports whether the interface has carrier, which it gets by joining its broadcast group.
func (n namespace) joined(pkey int) bool {
	out, _ := n.command("ip -n %s link show %s", n.name, n.device(pkey)).Output()
	return strings.Contains(string(out), "LOWER_UP")
}

func (n namespace) awaitJoin(pkey int) {
	n.t.Helper()
	testkit.Eventually(n.t, "carrier on "+n.device(pkey), func() bool { return n.joined(pkey) })
}

func (n namespace) reaches(other namespace, subnet int) {
	n.t.Helper()
	for _, address := range other.addresses(subnet) {
		// The first answer waits for neighbour discovery, joins and paths; after it none may be lost.
		n.run("ip netns exec %s ping -q -c 1 -w 30 %s", n.name, address)
		n.expect(1, " 3 received", "ip netns exec %s ping -c 3 -i 0.2 -s 1800 %s", n.name, address)
	}
}

func (n namespace) cannotReach(other namespace, subnet int) {
	n.t.Helper()
	for _, address := range other.addresses(subnet) {
		if out, _ := n.try("ip netns exec %s ping -q -c 3 -W 1 %s", n.name, address); !strings.Contains(out, " 0 received") {
			n.t.Errorf("%s was not kept from %s", n.name, address)
		}
	}
}

func TestIPoIB(t *testing.T) {
	r := newRig(t, "H-0", "H-25", "H-7", "H-49")
	policy := testkit.WriteFile(t, "partitions.conf", fmt.Sprintf(partitions, r.adapters[2].guid(), r.adapters[3].guid()))
	master := r.manager(0, "heddle sm -p 10 -P "+policy)
	master.WaitFor("SUBNET UP")
	standby := r.manager(1, "heddle sm -p 5 -P "+policy)
	standby.WaitFor("Entering STANDBY state")
	a, b := r.namespace("a", 2), r.namespace("b", 3)

	for subnet, pkeys := range [][2]int{{defaultPartition, defaultPartition}, {both, both}, {onlyA, onlyB}, {bothLimited, bothLimited}} {
		a.configure(pkeys[0], subnet)
		b.configure(pkeys[1], subnet)
		a.awaitJoin(pkeys[0])
		b.awaitJoin(pkeys[1])
	}
	b.configure(onlyA, 4) // a partition that b was not given
	check := func() {
		t.Helper()
		a.reaches(b, 0)
		b.reaches(a, 1)
		a.cannotReach(b, 2)
		a.cannotReach(b, 3)
		if b.joined(onlyA) {
			t.Error("b has joined a partition that it is no member of")
		}
	}
	check()
	// The addresses have no names, so only IPoIB's link addresses can lead to the ports.
	silent := r.command("env OSM_CACHE_DIR=%s ip netns exec a heddle lnet ping %s@o2ib", master.Cmd.Dir, b.addresses(0)[0])
	r.refused(silent, "H-7 port 1 (LID")

	fmt.Println("killing the master while a pings b")
	ping := testkit.Start(t, r.command("ip netns exec a ping -i 0.2 %s", b.addresses(1)[0]))
	ping.WaitFor("icmp_seq=2 ")
	master.Kill()
	standby.WaitFor("Entering MASTER state")
	standby.WaitFor("SUBNET UP")
	const answer, secondsAfter = "bytes from", 5
	ping.WaitForCount(answer, strings.Count(ping.Log(), answer)+5*secondsAfter)
	ping.Stop()
	checkGaps(t, ping.Log())

	// With nothing remembered, joins and paths must come from the new master.
	for _, n := range []namespace{a, b} {
		r.run("ip netns exec %s sysctl -w net.ipv6.conf.all.keep_addr_on_down=1", n.name)
		for _, pkey := range []int{both, defaultPartition} {
			r.run("ip -n %s link set %s down", n.name, n.device(pkey))
		}
		for _, pkey := range []int{defaultPartition, both} {
			r.run("ip -n %s link set %s up", n.name, n.device(pkey))
			n.awaitJoin(pkey)
		}
	}
	check()
	r.checkRules()
}

// checkGaps allows for the moment in which IPoIB, told of a new manager, leaves its groups and joins again.
func checkGaps(t *testing.T, pingOutput string) {
	t.Helper()
	const mostLost = 5 // one second
	last, answered := 0, 0
	for _, part := range strings.Split(pingOutput, "icmp_seq=")[1:] {
		if strings.Contains(part, "ttl=") {
			fmt.Sscan(part, &last)
			answered++
		}
	}
	fmt.Printf("through the failover, %d of %d pings were answered\n", answered, last)
	if last-answered > mostLost {
		t.Errorf("%d pings were lost", last-answered)
	}
}
