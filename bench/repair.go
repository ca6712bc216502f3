package main

import (
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/verify"
)

const (
	// repairLull is long enough to count the work that a manager puts off until events pause.
	repairLull = 1200 * time.Millisecond
	probeEvery = 2 * time.Millisecond
)

func measureRepair(t *trial) {
	// A sweep by the clock would be counted as part of the repair.
	l := launch{side: t.side, flags: []string{"--sweep", "3600"}}
	if t.bestEngine() == "nue" {
		l.engine = "updn" // nue takes many times as long
	}
	lab := t.hostLab()
	m := t.bringUp(lab.Lab, l)
	link, sw := t.chooseVictims()
	t.measureFault("link", lab, m, func() { lab.network.Unlink(link) })
	t.measureFault("switch", lab, m, func() { lab.network.Unlink(fabric.PortRef{Node: sw}) })
}

// chooseVictims picks a cable between switches, and a switch away from it that
// has no hosts if there is such a one.
func (t *trial) chooseVictims() (link fabric.PortRef, sw fabric.NodeIndex) {
	f, random := t.fabric, t.random()
	var links []fabric.PortRef
	var edges, cores []fabric.NodeIndex
	for i, node := range f.Switches() {
		hasHosts := false
		for num, port := range node.Ports {
			if port.Peer.Valid() && f.Nodes[port.Peer.Node].IsSwitch() {
				links = append(links, fabric.PortRef{Node: i, Num: uint8(num)})
			} else if port.Peer.Valid() {
				hasHosts = true
			}
		}
		if !hasHosts {
			cores = append(cores, i)
		} else if i != f.Port(t.hosts[0]).Peer.Node {
			edges = append(edges, i)
		}
	}
	if len(links) == 0 {
		t.Skipf("no cable joins two switches")
	}
	link = links[random.IntN(len(links))]
	ends := []fabric.NodeIndex{link.Node, f.Port(link).Peer.Node}
	if len(cores) == 0 {
		cores = edges
	}
	// Where there are just two spines, losing both would leave no way round.
	if len(cores) == 2 {
		cores = slices.DeleteFunc(cores, func(i fabric.NodeIndex) bool { return !slices.Contains(ends, i) })
	}
	if len(cores) == 0 {
		t.Skipf("no switch can be spared")
	}
	return link, cores[random.IntN(len(cores))]
}

// A write is a block of a forwarding table, and when it arrived.
type write struct {
	at time.Time
	sim.Set
}

func (t *trial) measureFault(kind string, lab hostedLab, m *manager, cause func()) {
	_, before := lab.network.ReadBack()
	writes, sent := t.watchWrites(lab, iba.AttrLFT), lab.network.Stats().SMPs
	// Reading the tables back stops the simulator, which is no wait of the SA's making.
	var simulator sync.Mutex
	longestWait := t.probeSA(lab, &simulator)
	began := time.Now()
	cause()
	f, after := t.awaitRepair(lab, m, &simulator)
	stall := longestWait()
	t.judgeRoutes(f, after)

	written := writes()
	needed := sort.Search(len(written), func(n int) bool { return allArrive(f, replay(before, written[:n])) })
	if needed > 0 { // else no route between hosts went that way
		t.record(kind+": time", seconds, written[needed-1].at.Sub(began).Seconds())
	}
	t.record(kind+": SMPs", count, float64(lab.network.Stats().SMPs-sent))
	t.record(kind+": longest SA wait", seconds, stall.Seconds())
	t.record(kind+": busiest link", pairs, float64(verify.Quality(f, after).MaxLoad))
}

func (t *trial) awaitRepair(lab hostedLab, m *manager, simulator sync.Locker) (f *fabric.Fabric, routes *fabric.Routes) {
	testkit.Eventually(t, "repair", func() bool {
		sent := lab.network.Stats().SMPs
		m.awaitRest(repairLull)
		if lab.network.Stats().SMPs != sent {
			m.awaitRest(briefLull)
		}
		simulator.Lock()
		f, routes = lab.network.ReadBack()
		simulator.Unlock()
		return allArrive(f, routes)
	})
	return f, routes
}

// watchWrites notes the Sets of an attribute, until its result is called for them.
func (t *trial) watchWrites(lab hostedLab, attribute iba.AttributeID) func() []write {
	var mu sync.Mutex
	var writes []write
	lab.network.OnSet(func(set sim.Set) {
		if set.Attribute == attribute && set.Status == 0 {
			mu.Lock()
			defer mu.Unlock()
			writes = append(writes, write{time.Now(), set})
		}
	})
	return func() []write {
		lab.network.OnSet(nil)
		mu.Lock()
		defer mu.Unlock()
		return writes
	}
}

// allArrive reports whether every host has a route to every other. It stops at
// the first that has none, where package verify takes seconds to explain them all.
func allArrive(f *fabric.Fabric, routes *fabric.Routes) bool {
	var edges []fabric.NodeIndex
	for _, host := range f.Hosts() {
		edges = append(edges, host.Peer.Node)
	}
	edges = slices.Compact(slices.Sorted(slices.Values(edges)))
	arrives := make([]iba.LID, len(f.Nodes)) // the latest LID that a switch is known to deliver
	var way []fabric.NodeIndex
	for goal, host := range f.Hosts() {
		for _, sw := range edges {
			way = way[:0]
			for at := (fabric.PortRef{Node: sw}); at != goal && arrives[at.Node] != host.LID; {
				ports, exit := f.Nodes[at.Node].Ports, routes.Exit(at.Node, host.LID)
				if int(exit) >= len(ports) || len(way) > iba.MaxHops {
					return false
				}
				way, at = append(way, at.Node), ports[exit].Peer
			}
			for _, passed := range way {
				arrives[passed] = host.LID
			}
		}
	}
	return true
}

// replay returns the tables as they were after the writes.
func replay(before *fabric.Routes, writes []write) *fabric.Routes {
	routes, copied := &fabric.Routes{LFT: slices.Clone(before.LFT), Top: before.Top}, map[fabric.NodeIndex]bool{}
	for i := range writes {
		sw, start := writes[i].Port.Node, int(writes[i].Modifier)*iba.LFTBlockSize
		if !copied[sw] {
			routes.LFT[sw], copied[sw] = slices.Clone(routes.LFT[sw]), true
		}
		if start < len(routes.LFT[sw]) {
			copy(routes.LFT[sw][start:], writes[i].Data[:])
		}
	}
	return routes
}

// probeSA keeps asking for a path, until its result is called for the longest wait.
// It asks from the manager's own host, which no fault cuts off.
func (t *trial) probeSA(lab hostedLab, simulator sync.Locker) func() time.Duration {
	c := t.newSAClient(lab, 0)
	request, stop, done := c.pathQuery(0, 1), make(chan struct{}), make(chan error, 1)
	var longest time.Duration
	go func() {
		for {
			simulator.Lock()
			asked := time.Now()
			_, err := roundTrip(c.stream, request)
			longest = max(longest, time.Since(asked))
			simulator.Unlock()
			if err != nil {
				done <- err
				return
			}
			select {
			case <-stop:
				done <- nil
				return
			case <-time.After(probeEvery):
			}
		}
	}()
	return func() time.Duration {
		close(stop)
		t.check(<-done)
		return longest
	}
}
