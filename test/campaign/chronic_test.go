package campaign

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
)

// These faults are never cured. The rest of the fabric has to work all the same.
var chronicEvents = []event{sickenHost, sickenSwitch, slowDown}

const mostSick = 3

// sicken spares the managers and their switches, without which nothing is healthy.
func (w *world) sicken(node fabric.NodeIndex, attribute iba.AttributeID, d dice) {
	f := w.cabling.Load()
	if len(w.sick) >= mostSick || slices.ContainsFunc(w.managers, func(m *manager) bool { return m.port.Node == node || f.Port(m.port).Peer.Node == node }) {
		return
	}
	w.sick = append(w.sick, node)
	if attribute == 0 {
		w.fail("the agent of %s hangs for good", f.Name(node))
		w.net.Defects.Silence(node, true)
		return
	}
	conduct := pick(d, sim.Refuses, sim.Discards, sim.Ignores)
	w.fail("%s %v each %s for good", f.Name(node), conduct, attribute.SMName())
	w.net.Defects.SetConduct(node, attribute, conduct)
}

func sickenHost(w *world, d dice) {
	w.sicken(pick(d, w.ports...).Node, pick(d, 0, iba.AttrPKeyTable, iba.AttrPortInfo), d)
}

func sickenSwitch(w *world, d dice) {
	w.sicken(pick(d, w.switches...), pick(d, 0, iba.AttrLFT, iba.AttrLFT, iba.AttrMFT, iba.AttrPKeyTable), d)
}

func slowDown(w *world, d dice) {
	r, took := w.anyNode(d), d.between(time.Millisecond, 40*time.Millisecond)
	w.note("%s answers in %v for good", w.name(r), took)
	w.net.Defects.SetServiceTime(r.Node, took)
}

// checkHealthyPart judges what the master can reach without crossing a sick device.
func (p *part) checkHealthyPart() error {
	isSick := func(r fabric.PortRef) bool { return slices.Contains(p.sick, r.Node) }
	healthy := reach(p.f, p.members()[0].port.Node, isSick)
	if len(healthy) == 1 || slices.ContainsFunc(p.members(), func(m *manager) bool { return !slices.Contains(healthy, m.port.Node) }) {
		return nil // each may be master, or one of them
	}
	for i := range p.f.Present() {
		if !slices.Contains(healthy, i) {
			p.f.Remove(i)
		}
	}
	p.talkers = slices.DeleteFunc(p.talkers, func(h *host) bool { return !slices.Contains(healthy, h.port.Node) })
	return firstFault(p.checkElection, p.checkPorts, p.checkPartitions, p.checkPairs, p.checkGroups, p.checkAnswers)
}

func (p *part) checkPairs() error {
	for from := range p.f.Hosts() {
		for to, port := range p.f.Hosts() {
			if journey := p.send(from, port.LID, iba.DefaultPKey); !slices.Equal(journey.Receivers, []fabric.PortRef{to}) {
				return fmt.Errorf("a lost packet: from %s to %s: %v, after %v", p.name(from), p.name(to), journey.Drops, journey.Hops)
			}
		}
	}
	return nil
}
