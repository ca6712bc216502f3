package main

import (
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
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
	lab := hostRig(t)
	m := lab.bringUp(l)
	r := &repair{t: t, lab: lab, manager: m}
	link, sw := chooseVictims(t)
	r.measure("link", func() { lab.network.Unlink(link) })
	r.measure("switch", func() { lab.network.Unlink(fabric.PortRef{Node: sw}) })
}

// chooseVictims picks a cable between switches, and a switch away from it that
// has no hosts if there is such a one.
func chooseVictims(t *trial) (link fabric.PortRef, sw fabric.NodeIndex) {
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

// A repair follows a manager from a fault until all hosts reach each other again.
type repair struct {
	t       *trial
	lab     hostedRig
	manager *manager
	// Reading the tables back stops the simulator, which is no wait of the SA's making.
	simulator sync.Mutex
}

func (r *repair) measure(kind string, cause func()) {
	t, lab := r.t, r.lab
	_, before := lab.network.ReadBack()
	var written []write
	stopWatching, sent := lab.watchWrites(iba.AttrLFT, func(w write) { written = append(written, w) }), lab.network.Stats().SMPs
	longestWait := r.probeSA()
	began := time.Now()
	cause()
	f, after := r.await()
	stall := longestWait()
	judgeRoutes(t, f, after)

	stopWatching()
	needed := sort.Search(len(written), func(n int) bool { return allArrive(f, replay(before, written[:n])) })
	if needed > 0 { // else no route between hosts went that way
		t.record(kind+": time", seconds, written[needed-1].at.Sub(began).Seconds())
	}
	t.record(kind+": SMPs", count, float64(lab.network.Stats().SMPs-sent))
	t.record(kind+": longest SA wait", seconds, stall.Seconds())
	t.record(kind+": busiest link", pairs, float64(verify.Quality(f, after).MaxLoad))
}

func (r *repair) await() (f *fabric.Fabric, routes *fabric.Routes) {
	testkit.Eventually(r.t, "repair", func() bool {
		sent := r.lab.network.Stats().SMPs
		r.manager.awaitRest(repairLull)
		if r.lab.network.Stats().SMPs != sent {
			r.manager.awaitRest(briefLull)
		}
		r.simulator.Lock()
		f, routes = r.lab.network.ReadBack()
		r.simulator.Unlock()
		return allArrive(f, routes)
	})
	return f, routes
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
func (r *repair) probeSA() func() time.Duration {
	c := newSAClient(r.lab, 0)
	request, stop, done := c.pathQuery(0, 1), make(chan struct{}), make(chan error, 1)
	var longest time.Duration
	go func() {
		for {
			r.simulator.Lock()
			asked := time.Now()
			_, err := roundTrip(c.stream, request)
			longest = max(longest, time.Since(asked))
			r.simulator.Unlock()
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
		check(r.t, <-done)
		return longest
	}
}
