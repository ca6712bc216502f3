package discover

import (
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A gate keeps a link from being probed from both ends: a probe waits while one
// from nearer the manager is out, since that one may arrive by the same link.
// Reading goes on meanwhile, and a silent port shuts the gate for milliseconds only.
type gate struct {
	out  [iba.MaxHops + 1]int
	held [iba.MaxHops + 1][]probe
}

type probe struct {
	from fabric.PortRef
	// patient probes get the full timeout after the hasty tries. The others would
	// delay a repair for the sake of a port that is not in service.
	patient bool
}

// probe asks who is at the far end of a link.
func (w *walk) probe(from fabric.PortRef, patient bool) {
	if path, ok := w.s.Paths.To(w.f, from); ok {
		w.gate.held[len(path)] = append(w.gate.held[len(path)], probe{from, patient || w.scope.Everything})
		w.release()
	}
}

func (w *walk) release() {
	for depth := range w.gate.held {
		held := w.gate.held[depth]
		w.gate.held[depth] = nil
		for _, p := range held {
			if !w.visit(p.from.Node).confirmed.has(p.from.Num) {
				w.gate.out[depth]++
				w.cross(p, 3, func() { w.gate.out[depth]--; w.release() })
			}
		}
		if w.gate.out[depth] > 0 {
			return
		}
	}
}

func (w *walk) cross(p probe, hastyTries uint8, then func()) {
	op := smp.Op{Port: p.from, Attribute: iba.AttrNodeInfo, Beyond: true, Optional: true, HastyTries: hastyTries}
	smp.Get(w.s, op, func(info iba.NodeInfo, err error) {
		defer then()
		switch {
		case err == nil:
			w.arrive(arrival{from: p.from, info: info})
		case hastyTries > 0 && p.patient:
			w.cross(p, 0, func() {})
		case !w.visit(p.from.Node).confirmed.has(p.from.Num):
			w.report(fabric.SilentPort, p.from, err.Error())
		}
	})
}

// An arrival is the answer to a probe.
type arrival struct {
	from     fabric.PortRef
	info     iba.NodeInfo
	disputed bool // it has waited for the older link to be checked
}

func plausible(info *iba.NodeInfo, local bool) error {
	switch {
	case info.NodeType < iba.NodeCA || info.NodeType > iba.NodeRouter:
		return fmt.Errorf("node type %d", info.NodeType)
	case info.NodeGUID == 0 || info.PortGUID == 0:
		return errors.New("a GUID of zero")
	case info.NumPorts == fabric.NoRoute || info.LocalPortNum > info.NumPorts,
		info.LocalPortNum == 0 && !(local && info.NodeType == iba.NodeSwitch):
		return fmt.Errorf("port %d of %d", info.LocalPortNum, info.NumPorts)
	}
	return nil
}

// arrive records the link that a probe crossed, and reads what is new behind it.
func (w *walk) arrive(a arrival) {
	if err := plausible(&a.info, false); err != nil {
		w.report(fabric.BadDevice, a.from, fmt.Sprintf("the device on %s reports %v", w.f.PortName(a.from), err))
		return
	}
	path, reachable := w.s.Paths.To(w.f, a.from)
	if !reachable || !w.undisputed(a) {
		return
	}
	to := fabric.PortRef{Node: w.admit(&a.info), Num: a.info.LocalPortNum}
	w.join(a.from, to)
	switch {
	case a.info.NodeType != iba.NodeSwitch:
		w.f.SetGUID(to, a.info.PortGUID)
		w.describe(to)
		w.rereadPort(to, probeNever)
	case !w.s.Paths.Has(to.Node):
		w.s.Paths.Set(to.Node, path.Then(a.from.Num))
		w.readSwitch(to.Node, 0)
	case !w.visit(to.Node).reading: // it may have restarted
		w.readSwitch(to.Node, 1)
	case w.f.Port(to).Info.PortState == iba.PortDown:
		w.rereadPort(to, probeNever)
	}
}

func (w *walk) join(a, b fabric.PortRef) {
	if w.f.Port(a).Peer != b {
		w.disown(a, b)
		for _, r := range [...]fabric.PortRef{a, b} {
			w.cut(r)
			w.f.EditPort(r).Tables = nil
		}
		w.f.Link(a, b)
		w.Up = append(w.Up, Link{A: a, B: b})
	}
	for _, r := range [...]fabric.PortRef{a, b} {
		w.visit(r.Node).confirmed.add(r.Num)
		delete(w.findings, r)
	}
}

// keptAbsent is how many absent nodes are remembered before new ones take their
// places, so that a device that keeps changing its GUID cannot exhaust memory.
const keptAbsent = 4096

// admit returns the node that info describes, adding or reviving it.
func (w *walk) admit(info *iba.NodeInfo) fabric.NodeIndex {
	i := w.f.ByNodeGUID(info.NodeGUID)
	switch n := w.f.Nodes[i]; {
	case i == 0:
		i = w.place(info)
	case !n.Absent:
		w.refresh(i, info)
		return i
	default:
		w.f.Replace(i, *info)
		w.f.Edit(i).Description = n.Description
	}
	if w.Appeared = append(w.Appeared, i); info.NodeType == iba.NodeSwitch {
		w.reset(i)
	}
	return i
}

// refresh takes in what new firmware may have changed about a known node.
func (w *walk) refresh(i fabric.NodeIndex, info *iba.NodeInfo) {
	if w.f.Nodes[i].Info.SystemImageGUID != info.SystemImageGUID {
		w.f.Edit(i).Info.SystemImageGUID = info.SystemImageGUID
	}
	if w.f.Nodes[i].Info.PartitionCap != info.PartitionCap {
		n := w.f.Edit(i)
		n.Info.PartitionCap = info.PartitionCap
		for num := range n.Ports {
			n.Ports[num].Tables = nil
		}
	}
}

func (w *walk) place(info *iba.NodeInfo) fabric.NodeIndex {
	if w.vacancies == nil {
		w.vacancies = []fabric.NodeIndex{}
		for i, n := range w.f.Nodes[1:] {
			if n.Absent {
				w.vacancies = append(w.vacancies, fabric.NodeIndex(i+1))
			}
		}
	}
	for len(w.vacancies) > keptAbsent {
		i := w.vacancies[0]
		if w.vacancies = slices.Delete(w.vacancies, 0, 1); w.f.Nodes[i].Absent {
			w.f.Replace(i, *info)
			return i
		}
	}
	return w.f.Add(*info)
}
