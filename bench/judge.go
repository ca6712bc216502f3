package main

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// judgeSubnet ends the trial unless every host is Active and reaches every other.
func judgeSubnet(t *trial, f *fabric.Fabric, routes *fabric.Routes) {
	active := 0
	for _, port := range f.Hosts() {
		if port.Info.PortState == iba.PortActive {
			active++
		}
	}
	if active != len(t.hosts) {
		t.Fatalf("%d of %d hosts are Active", active, len(t.hosts))
	}
	judgeRoutes(t, f, routes)
}

// judgeRoutes asks of the peer only that hosts reach each other.
func judgeRoutes(t *trial, f *fabric.Fabric, routes *fabric.Routes) {
	if report := verify.Routes(f, routes); t.side == heddle || report.UnreachablePairs > 0 {
		check(t, report.Err())
	}
}

// judgeGroups ends the trial unless, in some of the groups, a packet would reach each member once.
func judgeGroups(t *trial, network *sim.Network, members map[iba.LID][]int) {
	judged := 0
	for mlid, hosts := range members {
		if slices.Min(hosts) == slices.Max(hosts) {
			continue // a lone member needs no tree
		}
		exits := fabric.Exits{}
		for sw := range t.fabric.Switches() {
			for _, port := range network.MulticastExits(sw, mlid) {
				set := exits[sw]
				set.Add(port)
				exits[sw] = set
			}
		}
		check(t, verify.MulticastTree(t.fabric, exits))
		reached := map[fabric.PortRef]bool{}
		for port := range verify.Receivers(t.fabric, exits) {
			reached[port] = true
		}
		if i := slices.IndexFunc(hosts, func(host int) bool { return !reached[t.hosts[host]] }); i >= 0 {
			t.Fatalf("MLID %#x does not reach %s", uint16(mlid), t.hostName(hosts[i]))
		}
		judged++
		if judged == 100 {
			return
		}
	}
}
