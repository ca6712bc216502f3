package verify

import (
	"fmt"
	"iter"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// MulticastTree checks that one MLID's exits form a single tree whose links
// forward both ways. A packet that enters at any of its switches then reaches
// each of Receivers exactly once.
func MulticastTree(f *fabric.Fabric, exits fabric.Exits) error {
	var first fabric.NodeIndex
	for sw := range exits {
		first = max(first, sw)
	}
	if first == 0 {
		return nil
	}
	// In a tree each switch is met once, so meeting more than there are means a cycle.
	queue := append(make([]fabric.PortRef, 0, len(exits)), fabric.PortRef{Node: first})
	for i := 0; i < len(queue); i++ {
		in := queue[i]
		for num := range exits[in.Node].All() {
			out := fabric.PortRef{Node: in.Node, Num: num}
			if int(num) >= len(f.Nodes[in.Node].Ports) {
				return fmt.Errorf("it is sent to %s, which does not exist", f.PortName(out))
			}
			switch next := f.Port(out).Peer; {
			case num == in.Num || !f.Nodes[next.Node].IsSwitch():
			case !exits[next.Node].Has(next.Num):
				return fmt.Errorf("it crosses the link at %s one way only", f.PortName(out))
			case len(queue) == len(exits):
				return fmt.Errorf("it circles, and passes %s again and again", f.PortName(out))
			default:
				queue = append(queue, next)
			}
		}
	}
	if len(queue) < len(exits) {
		return fmt.Errorf("from %s it reaches %d of its %d switches", f.Name(first), len(queue), len(exits))
	}
	return nil
}

// Receivers yields the end ports that an MLID's exits deliver to.
func Receivers(f *fabric.Fabric, exits fabric.Exits) iter.Seq[fabric.PortRef] {
	return func(yield func(fabric.PortRef) bool) {
		for sw, ports := range exits {
			for num := range ports.All() {
				to := fabric.PortRef{Node: sw, Num: num}
				if num != 0 {
					to = f.Port(to).Peer
				}
				if to.Valid() && f.IsEndPort(to) && !yield(to) {
					return
				}
			}
		}
	}
}

// MulticastLoop returns a credit loop that the groups close, among themselves
// or with the routes, or nil. Where the routes have lanes, it takes every
// group to use each SL that multicast may.
func MulticastLoop(f *fabric.Fabric, routes *fabric.Routes, groups map[iba.LID]fabric.Exits) []Channel {
	waits := newDependencies(newView(f, routes))
	waits.addRoutes((*recorder).follow)
	for _, sl := range qosLevels {
		if routes.Lanes != nil {
			sl = routes.Lanes.PathSL(f.Origin, iba.MinMulticastLID, sl)
		}
		for _, exits := range groups {
			waits.addGroup(exits, sl)
		}
	}
	return waits.cycle()
}

// addRoutes has follow record, for each LID, the routes from each switch whose routes to it matter.
func (d *dependencies) addRoutes(follow func(r *recorder, s int32)) {
	const lidsPerJob = 64 // neighbouring LIDs share cache lines
	piece := d.pieces()
	parallel.Jobs((len(d.targets)+lidsPerJob-1)/lidsPerJob, func() func(int) {
		recorder := d.newRecorder()
		return func(job int) {
			for lid := job * lidsPerJob; lid < min((job+1)*lidsPerJob, len(d.targets)); lid++ {
				to := d.targets[lid]
				recorder.begin(iba.LID(lid))
				for s := range int32(len(d.switches)) {
					if to.sw != 0 && piece[s] == piece[to.sw] && (to.wide || d.switches[s].talks) {
						follow(recorder, s)
					}
				}
			}
		}
	})
}

// addGroup records what a group's packets wait for. Any switch of it may have a sender.
func (d *dependencies) addGroup(exits fabric.Exits, sl iba.SL) {
	seen := map[int32]bool{}
	var spread func(s int32, in uint8, previous int32)
	spread = func(s int32, in uint8, previous int32) {
		sw := &d.switches[s]
		for out := range exits[sw.node].All() {
			channel := sw.base + int32(out)
			if out == in || d.leadsTo[channel] == 0 {
				continue
			}
			vl := d.lane(in, channel, sl)
			if previous >= 0 {
				d.add(previous, int32(out), vl)
			}
			if vertex := channel*laneCount + int32(vl); !seen[vertex] {
				seen[vertex] = true
				spread(d.leadsTo[channel], d.arrival[channel], vertex)
			}
		}
	}
	for node := range exits {
		s := d.number[node]
		for _, from := range d.senders[s] {
			if from.in != 0 || exits[node].Has(0) {
				spread(s, from.in, -1)
			}
		}
	}
}
