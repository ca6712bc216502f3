package program

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// limitHighPriority sets VLHighLimit in info, which is about to be written to port.
func limitHighPriority(info *iba.PortInfo, f *fabric.Fabric, port fabric.PortRef, policy *qos.Policy) {
	if class, ok := qos.ClassOf(f, port); ok && policy.Enabled && info.VLCap.Count() > 1 {
		info.VLHighLimit = policy.Tables[class].HighLimit
	}
}

// A laneWriter brings a port's SL-to-VL and arbitration tables to what is wanted.
// That comes after OperationalVLs is confirmed and before the port is armed.
//
// Routes on one lane have no credit loop whatever lanes their SLs take. Routes
// that need lanes get their own SL-to-VL tables in place of the site's.
type laneWriter struct {
	*PortPolicy
	*smp.Session

	arbitrations map[[4]iba.VLArbitration]*[4]iba.VLArbitration
	uniform      map[iba.SLtoVL][]iba.SLtoVL
}

// keeps reports whether a port has tables of ours.
func (w *laneWriter) keeps(port fabric.PortRef) bool {
	if !w.Settings.QoS.Enabled && w.Lanes == nil {
		return false
	}
	_, ok := qos.ClassOf(w.Fabric, port)
	return ok
}

// inputs is the number of SL-to-VL tables for the packets that leave by a port.
func (w *laneWriter) inputs(port fabric.PortRef) int {
	switch n := w.Fabric.Nodes[port.Node]; {
	case !w.Fabric.Port(w.Fabric.EndPort(port)).Info.CapabilityMask.Has(iba.CapSLMapping):
		return 0
	case n.IsSwitch():
		return len(n.Ports)
	}
	return 1
}

// atOnce reports whether one Set may give a port the same table for every input.
func (w *laneWriter) atOnce(port fabric.PortRef) bool {
	return w.Settings.UseOptimizedSLtoVL && w.Fabric.Nodes[port.Node].Switch.OptimizedSLtoVL&1 != 0
}

// arbitrationSizes are the entries that the port has in each of the four blocks.
func arbitrationSizes(info *iba.PortInfo) (sizes [4]int) {
	const block = len(iba.VLArbitration{}.Entries)
	if info.VLCap.Count() > 1 {
		for half, capacity := range []int{int(info.VLArbitrationLowCap), int(info.VLArbitrationHighCap)} {
			sizes[2*half], sizes[2*half+1] = min(capacity, block), min(max(capacity-block, 0), block)
		}
	}
	return sizes
}

func (w *laneWriter) mappingOp(port fabric.PortRef, input int, u smp.Urgency) smp.Op {
	op := smp.Op{Port: port, Attribute: iba.AttrSLtoVL, Urgency: u}
	if w.Fabric.Nodes[port.Node].IsSwitch() {
		op.Modifier = uint32(input)<<8 | uint32(port.Num)
	}
	return op
}

func (w *laneWriter) arbitrationOp(port fabric.PortRef, block int, u smp.Urgency) smp.Op {
	op := smp.Op{Port: port, Attribute: iba.AttrVLArbitration, Modifier: uint32(block+1) << 16, Urgency: u}
	if w.Fabric.Nodes[port.Node].IsSwitch() {
		op.Modifier |= uint32(port.Num)
	}
	return op
}

// step reads or writes a port's tables, unless they are right.
func (w *laneWriter) step(port fabric.PortRef, u smp.Urgency, ended func(error)) progress {
	p := w.Fabric.Port(port)
	held, sizes, live := tablesOf(p.Tables), arbitrationSizes(p.Info), p.Info.PortState == iba.PortActive
	mapping, needed := w.wantedMapping(port)
	// The tables of a port that carries traffic are read, so that only a difference is written.
	switch {
	case sizes == [4]int{}:
	case live && held.VLArb == nil:
		w.readArbitration(port, u, func(blocks *[4]iba.VLArbitration, err error) { w.recordArbitration(port, blocks, err, ended) })
		return busy
	default:
		class, _ := qos.ClassOf(w.Fabric, port)
		if blocks := w.shareArbitration(w.Settings.QoS.Tables[class].ArbitrationFor(p.Info, needed)); held.VLArb == nil || *held.VLArb != *blocks {
			w.writeArbitration(port, held.VLArb, blocks, u, ended)
			return busy
		}
	}
	switch {
	case slices.Equal(held.SLtoVL, mapping):
		return finished
	case live && held.SLtoVL == nil && (w.Withhold != nil || !w.atOnce(port)):
		w.readMapping(port, u, func(tables []iba.SLtoVL, err error) { w.recordMapping(port, tables, err, ended) })
	default:
		w.writeMapping(port, held.SLtoVL, mapping, u, ended)
	}
	return busy
}

// audit reads the tables that are known, and says whether they differ.
func (w *laneWriter) audit(port fabric.PortRef, u smp.Urgency, differs func()) {
	before := tablesOf(w.Fabric.Port(port).Tables)
	if before.SLtoVL != nil && w.inputs(port) > 0 {
		w.readMapping(port, u, func(tables []iba.SLtoVL, err error) {
			if err == nil && !slices.Equal(tables, before.SLtoVL) && slices.Equal(before.SLtoVL, tablesOf(w.Fabric.Port(port).Tables).SLtoVL) {
				w.recordMapping(port, tables, nil, func(error) { differs() })
			}
		})
	}
	if before.VLArb != nil {
		w.readArbitration(port, u, func(blocks *[4]iba.VLArbitration, err error) {
			if err == nil && *blocks != *before.VLArb && before.VLArb == tablesOf(w.Fabric.Port(port).Tables).VLArb {
				w.recordArbitration(port, blocks, nil, func(error) { differs() })
			}
		})
	}
}

func (w *laneWriter) readMapping(port fabric.PortRef, u smp.Urgency, done func([]iba.SLtoVL, error)) {
	tables := make([]iba.SLtoVL, w.inputs(port))
	all := &countdown{pending: len(tables) + 1, done: func(err error) { done(w.shareMapping(tables), err) }}
	for input := range tables {
		smp.Get(w.Session, w.mappingOp(port, input, u), func(table iba.SLtoVL, err error) {
			tables[input] = table
			all.count(err)
		})
	}
	all.count(nil)
}

func (w *laneWriter) readArbitration(port fabric.PortRef, u smp.Urgency, done func(*[4]iba.VLArbitration, error)) {
	var blocks [4]iba.VLArbitration
	all := &countdown{pending: 1, done: func(err error) { done(w.shareArbitration(blocks), err) }}
	for block, size := range arbitrationSizes(w.Fabric.Port(port).Info) {
		if size > 0 {
			all.pending++
			smp.Get(w.Session, w.arbitrationOp(port, block, u), func(reply iba.VLArbitration, err error) {
				copy(blocks[block].Entries[:size], reply.Entries[:])
				all.count(err)
			})
		}
	}
	all.count(nil)
}

func (w *laneWriter) writeArbitration(port fabric.PortRef, held, wanted *[4]iba.VLArbitration, u smp.Urgency, ended func(error)) {
	all := &countdown{pending: 1, done: func(err error) { w.recordArbitration(port, wanted, err, ended) }}
	for block, size := range arbitrationSizes(w.Fabric.Port(port).Info) {
		if size > 0 && (held == nil || held[block] != wanted[block]) {
			all.pending++
			smp.Set(w.Session, w.arbitrationOp(port, block, u), &wanted[block], func(_ iba.VLArbitration, err error) { all.count(err) })
		}
	}
	all.count(nil)
}

// wantedMapping also returns the lanes that the routing relies on.
func (w *laneWriter) wantedMapping(port fabric.PortRef) ([]iba.SLtoVL, qos.LaneSet) {
	class, _ := qos.ClassOf(w.Fabric, port)
	site, running := &w.Settings.QoS.Tables, w.Fabric.Port(port).Info.OperationalVLs
	own := site[class].LanesFor(running)
	tables := make([]iba.SLtoVL, w.inputs(port))
	var needed qos.LaneSet
	for input := range tables {
		switch {
		case w.Lanes != nil:
			tables[input] = w.routedMapping(port, uint8(input))
			needed = needed.With(tables[input])
		case class == qos.SwitchPort0 && input != 0:
			tables[input] = site[qos.SwitchExternal].LanesFor(running)
		default:
			tables[input] = own
		}
	}
	return w.shareMapping(tables), needed
}

// routedMapping is the routing's table, fitted to the lanes that the port runs.
func (w *laneWriter) routedMapping(port fabric.PortRef, input uint8) iba.SLtoVL {
	f, p := w.Fabric, w.Fabric.Port(port)
	table, running := w.Lanes.SLtoVL(port.Node, input, port.Num), iba.VL(max(1, p.Info.OperationalVLs.Count()))
	betweenSwitches := f.Nodes[port.Node].IsSwitch() && f.Nodes[p.Peer.Node].IsSwitch()
	for sl, vl := range table.VL {
		switch {
		case vl < running || vl == iba.DropVL:
		case betweenSwitches:
			table.VL[sl] = iba.DropVL // sharing a lane here could close a credit loop
		default:
			table.VL[sl] = vl % running
		}
	}
	return table
}

func (w *laneWriter) writeMapping(port fabric.PortRef, held, wanted []iba.SLtoVL, u smp.Urgency, ended func(error)) {
	at := func(tables []iba.SLtoVL, input int) *iba.SLtoVL { return &tables[min(input, len(tables)-1)] }
	all := &countdown{pending: 1, done: func(err error) { w.recordMapping(port, wanted, err, ended) }}
	confirm := func(_ []byte, err error) { all.count(err) }
	var buf [iba.SLtoVLSize]byte
	if len(wanted) == 1 && w.atOnce(port) {
		op := w.mappingOp(port, 0, u)
		op.Modifier, op.Timeout = op.Modifier|iba.SLtoVLAllInputs, w.Settings.LongTransactionTimeout
		all.pending++
		w.Do(iba.MethodSet, op, wanted[0].Append(buf[:0]), confirm)
	} else {
		for input := range w.inputs(port) {
			if held == nil || *at(held, input) != *at(wanted, input) {
				all.pending++
				w.Do(iba.MethodSet, w.mappingOp(port, input, u), at(wanted, input).Append(buf[:0]), confirm)
			}
		}
	}
	all.count(nil)
}

// shareMapping returns a single table, shared with other ports, if all are the same.
func (w *laneWriter) shareMapping(tables []iba.SLtoVL) []iba.SLtoVL {
	if len(tables) == 0 || slices.ContainsFunc(tables, func(t iba.SLtoVL) bool { return t != tables[0] }) {
		return tables
	}
	if w.uniform[tables[0]] == nil {
		w.uniform[tables[0]] = []iba.SLtoVL{tables[0]}
	}
	return w.uniform[tables[0]]
}

func (w *laneWriter) shareArbitration(blocks [4]iba.VLArbitration) *[4]iba.VLArbitration {
	if w.arbitrations[blocks] == nil {
		w.arbitrations[blocks] = new(blocks)
	}
	return w.arbitrations[blocks]
}

func (w *laneWriter) recordMapping(port fabric.PortRef, tables []iba.SLtoVL, err error, ended func(error)) {
	if err != nil {
		tables = nil
	}
	w.record(port, err, ended, func(held *fabric.PortTables) { held.SLtoVL = tables })
}

func (w *laneWriter) recordArbitration(port fabric.PortRef, blocks *[4]iba.VLArbitration, err error, ended func(error)) {
	if err != nil {
		blocks = nil
	}
	w.record(port, err, ended, func(held *fabric.PortTables) { held.VLArb = blocks })
}

func (w *laneWriter) record(port fabric.PortRef, err error, ended func(error), edit func(*fabric.PortTables)) {
	if err != smp.ErrStale {
		p := w.Fabric.EditPort(port)
		p.Tables = new(tablesOf(p.Tables))
		edit(p.Tables)
	}
	ended(err)
}
