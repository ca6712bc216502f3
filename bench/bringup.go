package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/verify"
)

func measureBringUp(t *trial) {
	f, routes := coldStart(t, launch{side: t.side})
	quality := verify.Quality(f, routes)
	t.record("busiest link", pairs, float64(quality.MaxLoad))
	t.record("bisection", share, quality.Bisection)
}

func measureLMC(t *trial) {
	l := launch{side: t.side, flags: []string{"--lmc", "3"}}
	if isWholeTree(t.spec) {
		l.engine = "updn" // ftree refuses an LMC
	}
	if f, _ := coldStart(t, l); int(f.TopLID()) < 8*len(t.hosts) {
		t.Fatalf("%d LIDs are too few for LMC 3", f.TopLID())
	}
}

func measurePartitions(t *trial) {
	const partitions, eachHostIn = 1000, 16
	members, random := make([][]string, partitions), t.random()
	for _, host := range t.hosts {
		for _, p := range random.Perm(partitions)[:eachHostIn] {
			members[p] = append(members[p], fmt.Sprintf("%#x=full", uint64(t.fabric.Port(host).GUID)))
		}
	}
	var policy strings.Builder
	policy.WriteString("Default=0x7fff, ipoib : ALL=full;\n")
	for p, guids := range members {
		fmt.Fprintf(&policy, "tenant%d=%#x :\n%s;\n", p, p+1, strings.Join(guids, ",\n"))
	}
	coldStart(t, launch{side: t.side, flags: []string{"-P", testkit.WriteFile(t, "partitions.conf", policy.String())}})
}

// coldStart times a bring-up, and returns what the devices hold at its end.
func coldStart(t *trial, l launch) (*fabric.Fabric, *fabric.Routes) {
	lab := startRig(t)
	simulator := newMeter(t, lab.Process)
	loading := simulator.cpu()
	m := lab.startManager(l)
	m.WaitFor("SUBNET UP")
	took, cpu, peak, simulating := time.Since(m.Started), m.cpu(), m.peakMemory(), simulator.cpu()-loading
	m.Kill() // what it has left undone stays undone

	f, routes := lab.readBack()
	judgeSubnet(t, f, routes)
	t.record("time", seconds, took.Seconds())
	t.record("CPU", seconds, cpu)
	t.record("peak memory", bytesUsed, peak)
	if t.side == heddle {
		t.recordFor(limit, "time", seconds, simulating)
	}
	return f, routes
}
