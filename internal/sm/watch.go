package sm

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

const (
	// sweepChunk is how many switches a sweep asks at once, and so the most
	// that a repair finds ahead of it in the queue.
	sweepChunk = 128
	// auditBudget is roughly how many table blocks, and how many ports, each sweep
	// compares with what we believe. Large fabrics take more sweeps to cover.
	auditBudget = 256
	// A link that would not come up is tried again after 1 and 4 sweeps, since the
	// cause may have been a burst of loss, and then every refusedRetry.
	refusedRetry = 30
)

// watch is the safety net for lost traps and for changes made behind our back.
// It reads a snapshot's devices beside the loop, writes nothing, and posts what
// looks wrong, so a device that is slow to answer delays no repair.
func (m *Manager) watch(ctx context.Context, now <-chan struct{}) {
	w := watcher{Manager: m}
	for {
		// With sweeps off, the timer only notices that a reload has turned them on.
		interval := m.Settings().SweepInterval
		select {
		case <-ctx.Done():
			return
		case <-now:
		case <-time.After(max(interval, time.Second)):
			if interval == 0 || !m.Status().Sweeping {
				continue
			}
			if m.Settings().ForceHeavySweep {
				m.inbox.post(func(w *work) { w.everything, w.reload = true, true })
			}
		}
		if w.view = m.current.Load(); w.view != nil {
			w.sweep(ctx)
		}
	}
}

type watcher struct {
	*Manager
	view *view
	s    *smp.Session
	// refusedFor counts the sweeps in a row that have met each refusal.
	refusedFor map[fabric.PortRef]int
	// The audit goes round the switches, each time with another block and port.
	audited int
}

func (w *watcher) suspect(r fabric.PortRef, what suspicion) {
	// After a pass, the difference is more likely its doing. The next sweep will tell.
	if what&suspectTables == 0 || w.current.Load() == w.view && !w.Busy() {
		w.inbox.post(func(work *work) { work.suspect(r, what) })
	}
}

func (w *watcher) sweep(ctx context.Context) {
	began, f := time.Now(), w.view.Fabric
	w.s = w.newSession(ctx, f, w.view.paths)
	w.checkPort(f.Origin)
	var switches []fabric.NodeIndex
	for sw := range f.Switches() {
		if switches = append(switches, sw); len(switches)%sweepChunk == 0 && w.s.Wait() != nil {
			return
		}
		w.checkSwitch(sw)
	}
	if w.needsNeighbors() && slices.ContainsFunc(w.view.Findings, func(found fabric.Finding) bool { return found.Kind == fabric.SilentPort }) {
		w.keys.Guess(func(guid iba.GUID, _ int) bool { return !f.IsEndPort(f.ByPortGUID(guid)) })
	}
	before := w.refusedFor
	w.refusedFor = map[fabric.PortRef]int{}
	for _, found := range w.view.Findings {
		if found.Kind == fabric.Refused {
			w.refusedFor[found.Port] = before[found.Port] + 1
		}
		w.checkFinding(found)
	}
	for i := 0; i < auditBudget && len(switches) > 0 && w.view.Routing != nil; i++ {
		w.audit(switches[w.audited%len(switches)], w.audited/len(switches), i/len(switches))
		w.audited++
	}
	if w.s.Wait() == nil {
		w.updateStatus(func(s *subnet.Status) { s.Sweeps, s.LastSweep = s.Sweeps+1, time.Since(began) })
	}
	w.view, w.s = nil, nil // so that an old snapshot can be freed
}

func (w *watcher) checkSwitch(sw fabric.NodeIndex) {
	r := fabric.PortRef{Node: sw}
	smp.Get(w.s, smp.Op{Port: r, Attribute: iba.AttrSwitchInfo, Optional: true}, func(info iba.SwitchInfo, err error) {
		// Joins move the multicast top between snapshots. A look then only costs a new snapshot.
		if held := &w.view.Fabric.Nodes[sw].Switch; err != nil || info.PortStateChange || info.LinearFDBTop != held.LinearFDBTop ||
			info.MulticastFDBTop != held.MulticastFDBTop || info.LifeTimeValue != held.LifeTimeValue {
			w.suspect(r, suspectSwitch)
		}
	})
}

// checkPort compares a port's state and addresses with what it last showed.
func (w *watcher) checkPort(r fabric.PortRef) {
	f := w.view.Fabric
	op := smp.Op{Port: r, Attribute: iba.AttrPortInfo, Modifier: f.PortInfoModifier(r), Optional: true}
	smp.Get(w.s, op, func(info iba.PortInfo, err error) {
		held := f.Port(r).Info
		if err != nil || info.PortState != held.PortState || info.LID != held.LID || info.LMC != held.LMC ||
			info.MasterSMLID != held.MasterSMLID || info.CapabilityMask != held.CapabilityMask ||
			info.MKey != held.MKey || info.MKeyProtectBits != held.MKeyProtectBits ||
			info.PartitionEnforcementInbound != held.PartitionEnforcementInbound ||
			info.PartitionEnforcementOutbound != held.PartitionEnforcementOutbound {
			w.suspect(r, suspectPort)
		}
	})
}

func (w *watcher) checkFinding(found fabric.Finding) {
	switch r, sweeps := found.Port, w.refusedFor[found.Port]; {
	case found.Kind == fabric.NoLID || found.Kind == fabric.PKeyOverflow:
	case found.Kind == fabric.BadDevice && r.Num == 0:
		w.suspect(r, suspectSwitch)
	case found.Kind == fabric.SilentPort:
		smp.Get(w.s, smp.Op{Port: r, Attribute: iba.AttrNodeInfo, Beyond: true, Optional: true}, func(_ iba.NodeInfo, err error) {
			if err == nil {
				w.suspect(r, suspectPort)
			}
		})
	case found.Kind != fabric.Refused || sweeps == 1 || sweeps == 4 || sweeps%refusedRetry == 0:
		w.suspect(r, suspectPort)
	}
}

// audit reads one block of each table and one port of a switch. turn picks them, and lap
// counts how often this sweep has come to the switch, so that it reads none twice.
func (w *watcher) audit(sw fabric.NodeIndex, turn, lap int) {
	f, row := w.view.Fabric, w.view.Routing.Routes.LFT
	if int(sw) < len(row) && lap < len(row[sw])/iba.LFTBlockSize {
		index := turn % (len(row[sw]) / iba.LFTBlockSize)
		op := smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrLFT, Modifier: uint32(index), Optional: true}
		w.s.Do(iba.MethodGet, op, nil, func(data []byte, err error) {
			if err == nil && !bytes.Equal(data, row[sw][index*iba.LFTBlockSize:][:iba.LFTBlockSize]) {
				w.suspect(op.Port, suspectTables)
			}
		})
	}
	w.auditGroups(sw, turn, lap)
	if ports := f.Nodes[sw].Ports; lap < len(ports) {
		r := fabric.PortRef{Node: sw, Num: uint8(turn % len(ports))}
		w.checkPort(r)
		if peer := f.Port(r).Peer; peer.Valid() && !f.Nodes[peer.Node].IsSwitch() {
			w.checkPort(peer)
			w.checkPKeys(peer)
			w.checkDescription(peer)
		} else if r.Num == 0 {
			w.checkDescription(r)
		}
	}
}

// auditGroups also finds a block that a late or repeated Set has put back.
func (w *watcher) auditGroups(sw fabric.NodeIndex, turn, lap int) {
	row := func() fabric.MFT {
		if held := w.SA().Multicast(); int(sw) < len(held) {
			return held[sw]
		}
		return nil
	}
	before := row()
	if lap >= len(before) || before[turn%len(before)] == nil {
		return
	}
	index := turn % len(before)
	op := program.MulticastOp(w.view.Fabric, mcast.Block{Switch: sw, Index: index})
	op.Optional = true
	smp.Get(w.s, op, func(table iba.MulticastForwardingTable, err error) {
		if err == nil && table != *before[index] && row().At(index) == before[index] {
			w.suspect(op.Port, suspectTables)
		}
	})
}

func (w *watcher) checkPKeys(r fabric.PortRef) {
	if tables := w.view.Fabric.Port(r).Tables; tables != nil && tables.PKeys != nil {
		smp.Get(w.s, smp.Op{Port: r, Attribute: iba.AttrPKeyTable, Optional: true}, func(table iba.PKeyTable, err error) {
			if n := min(len(tables.PKeys), iba.PKeyBlockSize); err == nil && !slices.Equal(table.Keys[:n], tables.PKeys[:n]) {
				w.suspect(r, suspectTables)
			}
		})
	}
}

// checkDescription is for the devices that change theirs without a trap.
func (w *watcher) checkDescription(r fabric.PortRef) {
	smp.Get(w.s, smp.Op{Port: r, Attribute: iba.AttrNodeDescription, Optional: true}, func(d iba.NodeDescription, err error) {
		if err == nil && d.Text() != w.view.Fabric.Nodes[r.Node].Description {
			w.suspect(r, suspectPort)
		}
	})
}
