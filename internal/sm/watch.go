package sm

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// sweepChunk is how many switches a sweep asks at once, and so the most
	// that a repair finds ahead of it in the queue.
	sweepChunk = 128
	// auditBudget is roughly how many table blocks, and how many ports, each sweep
	// compares with what we believe. Large fabrics take more sweeps to cover.
	auditBudget = 256
	// refusedRetry is every how many sweeps a link that would not come up is tried again.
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
	view  *view
	s     *smp.Session
	round int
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
	w.round++
	w.checkPort(f.Origin)
	var switches []fabric.NodeIndex
	for sw := range f.Switches() {
		if switches = append(switches, sw); len(switches)%sweepChunk == 0 && w.s.Wait() != nil {
			return
		}
		w.checkSwitch(sw)
	}
	for _, found := range w.view.Findings {
		w.checkFinding(found)
	}
	for i := 0; i < auditBudget && len(switches) > 0 && w.view.Routing != nil; i++ {
		w.audit(switches[w.audited%len(switches)], w.audited/len(switches), i/len(switches))
		w.audited++
	}
	if w.s.Wait() == nil {
		w.updateStatus(func(s *Status) { s.Sweeps, s.LastSweep = s.Sweeps+1, time.Since(began) })
	}
	w.view, w.s = nil, nil // so that an old snapshot can be freed
}

func (w *watcher) checkSwitch(sw fabric.NodeIndex) {
	r := fabric.PortRef{Node: sw}
	smp.Get(w.s, smp.Op{Port: r, Attribute: iba.AttrSwitchInfo, Optional: true}, func(info iba.SwitchInfo, err error) {
		if held := &w.view.Fabric.Nodes[sw].Switch; err != nil || info.PortStateChange || info.LinearFDBTop != held.LinearFDBTop {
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
	switch r := found.Port; {
	case found.Kind == fabric.NoLID || found.Kind == fabric.PKeyOverflow:
	case found.Kind == fabric.SilentPort:
		smp.Get(w.s, smp.Op{Port: r, Attribute: iba.AttrNodeInfo, Beyond: true, Optional: true}, func(_ iba.NodeInfo, err error) {
			if err == nil {
				w.suspect(r, suspectPort)
			}
		})
	case found.Kind != fabric.Refused || w.round%refusedRetry == 0:
		w.suspect(r, suspectPort)
	}
}

// audit reads one table block and one port of a switch. turn picks them, and lap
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
