package socklnd

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/drivertest"
)

// testNet is some drivers on loopback. Their NIDs are only names: every call
// goes to a socket that the test opened.
type testNet struct {
	t    *testing.T
	net  lnet.Net
	host netip.Addr
	addr sync.Map // NID to netip.AddrPort
}

func newNet(t *testing.T, host string) *testNet {
	// A random network keeps tests that run at once from claiming each other's NIDs.
	return &testNet{t: t, net: lnet.Net{Type: lnet.TCP, Number: uint16(rand.Uint32())}, host: netip.MustParseAddr(host)}
}

func (n *testNet) nid(last byte) lnet.NID {
	addr := n.host.AsSlice()
	addr[len(addr)-1] = last
	ip, _ := netip.AddrFromSlice(addr)
	return lnet.IPNID(ip, n.net)
}

func (n *testNet) driver(last byte, cfg Config) *Driver {
	cfg.NID, cfg.Listen = n.nid(last), netip.AddrPortFrom(n.host, 0)
	cfg.Locate = func(nid lnet.NID) netip.AddrPort {
		addr, _ := n.addr.Load(nid)
		return addr.(netip.AddrPort)
	}
	d, err := New(cfg)
	if err != nil {
		n.t.Fatal(err)
	}
	n.addr.Store(cfg.NID, d.Addr())
	return d
}

func (n *testNet) node(last byte, cfg Config) (*lnet.Node, *Driver) {
	d := n.driver(last, cfg)
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{d}})
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { node.Close() })
	return node, d
}

var trusting = Config{TrustLoopback: true}

func conformance(t *testing.T, host string, bulkConns int) {
	drivertest.Run(t, func(t *testing.T) (client, server lnet.Driver) {
		n, cfg := newNet(t, host), Config{TrustLoopback: true, BulkConns: bulkConns}
		return n.driver(1, cfg), n.driver(2, cfg)
	})
}

func TestConformanceIPv4(t *testing.T) { conformance(t, "127.0.0.1", 3) }

func needIPv6(t *testing.T) {
	l, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("no IPv6 loopback: ", err)
	}
	l.Close()
}

func TestConformanceIPv6(t *testing.T) {
	needIPv6(t)
	conformance(t, "::1", 1)
}

func (d *Driver) census() (kinds [BulkOut + 1]int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.peers {
		for _, c := range p.conns {
			kinds[c.kind]++
		}
	}
	return kinds
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: ", what)
		}
	}
}

func TestBulkConnectionsOpenOnlyForBulkData(t *testing.T) {
	n := newNet(t, "127.0.0.1")
	client, server := n.driver(1, Config{TrustLoopback: true, BulkConns: 3}), n.driver(2, trusting)
	pair, r := drivertest.NewPair(t, client, server), rand.New(rand.NewPCG(1, 1))
	if err := pair.Exchange(t.Context(), r, 2000); err != nil || client.census() != [...]int{0, 1, 0, 0} {
		t.Fatalf("after small messages: connections %v, error %v", client.census(), err)
	}
	if err := pair.Exchange(t.Context(), r, widenAt); err != nil {
		t.Fatal(err)
	}
	want := [...]int{0, 1, 3, 3}
	eventually(t, "three connections each way", func() bool { return client.census() == want && server.census() == want })
}

func TestCallsThatCrossLeaveOneConnection(t *testing.T) {
	for range 30 {
		n := newNet(t, "127.0.0.1")
		a, lower := n.node(1, trusting)
		b, higher := n.node(2, trusting)
		var both sync.WaitGroup
		for node, other := range map[*lnet.Node]lnet.NID{a: n.nid(2), b: n.nid(1)} {
			both.Go(func() {
				if _, err := node.Ping(t.Context(), other); err != nil {
					t.Error(err)
				}
			})
		}
		both.Wait()
		eventually(t, "one connection", func() bool { return lower.census()[Control] == 1 && higher.census()[Control] == 1 })
		a.Close()
		b.Close()
	}
}

func TestAnIdentityHasOneProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the lock")
	}
	n := newNet(t, "127.0.0.1")
	n.node(1, Config{})
	for _, c := range []struct {
		cfg  Config
		want error
	}{
		{Config{NID: n.nid(1)}, ErrTaken},
		{Config{NID: n.nid(1), OnlyPeers: []lnet.NID{n.nid(8)}}, ErrTaken},
		{Config{NID: n.nid(1), PID: lnet.UserPID | 7}, nil},
		{Config{NID: n.nid(2), OnlyPeers: []lnet.NID{n.nid(8)}}, nil},
		{Config{NID: n.nid(2), OnlyPeers: []lnet.NID{n.nid(9)}}, nil},
		{Config{NID: n.nid(2), OnlyPeers: []lnet.NID{n.nid(7), n.nid(9)}}, ErrTaken},
		{Config{NID: n.nid(2), OnlyPeers: []lnet.NID{n.nid(7)}}, nil},
	} {
		d, err := New(c.cfg)
		if !errors.Is(err, c.want) {
			t.Errorf("New(%+v): %v, want %v", c.cfg, err, c.want)
		}
		if err == nil {
			defer d.Close()
		}
	}
}

func TestNegativeTimesAreRefused(t *testing.T) {
	nid := newNet(t, "127.0.0.1").nid(1)
	for _, cfg := range []Config{{NID: nid, Stall: -time.Second}, {NID: nid, Keepalive: -time.Second}} {
		if d, err := New(cfg); err == nil {
			d.Close()
			t.Errorf("a stall of %v and a keepalive of %v were taken", cfg.Stall, cfg.Keepalive)
		}
	}
}
