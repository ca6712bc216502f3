package program

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// QoS brings the SL-to-VL and arbitration tables of those nodes to what is
// wanted, and sends nothing where they match or where neither QoS nor lanes are
// in use. It comes after OperationalVLs is confirmed and before ports go Active.
//
// Routes on one lane have no credit loop whatever lanes their SLs take. Routes
// that need lanes get their own SL-to-VL tables in place of the site's.
func QoS(s *smp.Session, nodes []fabric.NodeIndex, settings *config.Settings, lanes fabric.Lanes) error {
	w := laneWriter{Session: s, settings: settings, lanes: lanes}
	return w.run(nodes)
}

// PreviewQoS reads the tables of Active ports, and lists the ports that QoS would write to.
func PreviewQoS(s *smp.Session, settings *config.Settings, lanes fabric.Lanes) ([]fabric.PortRef, error) {
	w := laneWriter{Session: s, settings: settings, lanes: lanes, preview: true}
	err := w.run(slices.Collect(s.Fabric.ChangedSince(nil)))
	return w.differing, err
}

// LimitHighPriority sets VLHighLimit in info, which is about to be written to port.
func LimitHighPriority(info *iba.PortInfo, f *fabric.Fabric, port fabric.PortRef, policy *qos.Policy) {
	if class, ok := qos.ClassOf(f, port); ok && policy.Enabled && info.VLCap.Count() > 1 {
		info.VLHighLimit = policy.Tables[class].HighLimit
	}
}

type laneWriter struct {
	*smp.Session
	settings  *config.Settings
	lanes     fabric.Lanes
	preview   bool
	differing []fabric.PortRef

	arbitrations map[[4]iba.VLArbitration]*[4]iba.VLArbitration
	uniform      map[iba.SLtoVL][]iba.SLtoVL
}

func (w *laneWriter) run(nodes []fabric.NodeIndex) error {
	if !w.settings.QoS.Enabled && w.lanes == nil {
		return nil
	}
	w.arbitrations, w.uniform = map[[4]iba.VLArbitration]*[4]iba.VLArbitration{}, map[iba.SLtoVL][]iba.SLtoVL{}
	ports := w.interleaved(nodes)
	for _, step := range []func(fabric.PortRef){w.read, w.write} {
		for _, port := range ports {
			step(port)
		}
		if err := w.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// interleaved lists the ports that have tables by port number, so that neighbouring requests go to different devices.
func (w *laneWriter) interleaved(nodes []fabric.NodeIndex) (ports []fabric.PortRef) {
	f := w.Fabric
	for _, i := range nodes {
		for num := range f.Nodes[i].Ports {
			port := fabric.PortRef{Node: i, Num: uint8(num)}
			if _, ok := qos.ClassOf(f, port); ok && (f.Port(port).Peer.Valid() || f.IsEndPort(port)) {
				ports = append(ports, port)
			}
		}
	}
	slices.SortStableFunc(ports, func(a, b fabric.PortRef) int { return int(a.Num) - int(b.Num) })
	return ports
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
	return w.settings.UseOptimizedSLtoVL && w.Fabric.Nodes[port.Node].Switch.OptimizedSLtoVL&1 != 0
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

func (w *laneWriter) mappingOp(port fabric.PortRef, input int) smp.Op {
	op := smp.Op{Port: port, Attribute: iba.AttrSLtoVL, Optional: w.settings.SuppressSLtoVLErrors}
	if w.Fabric.Nodes[port.Node].IsSwitch() {
		op.Modifier = uint32(input)<<8 | uint32(port.Num)
	}
	return op
}

func (w *laneWriter) arbitrationOp(port fabric.PortRef, block int) smp.Op {
	op := smp.Op{Port: port, Attribute: iba.AttrVLArbitration, Modifier: uint32(block+1) << 16}
	if w.Fabric.Nodes[port.Node].IsSwitch() {
		op.Modifier |= uint32(port.Num)
	}
	return op
}

// A countdown calls done when as many results have come as were expected.
type countdown struct {
	pending int
	failed  bool
	done    func(good bool)
}

// count takes one result. Start with pending at 1 and end with count(nil), so
// that an early reply cannot finish it.
func (c *countdown) count(err error) {
	c.failed = c.failed || err != nil
	if c.pending--; c.pending == 0 {
		c.done(!c.failed)
	}
}

// read learns the tables of a port that carries traffic, so that only a difference is written.
func (w *laneWriter) read(port fabric.PortRef) {
	p := w.Fabric.Port(port)
	if p.Info.PortState != iba.PortActive {
		return
	}
	held, sizes := tablesOf(p.Tables), arbitrationSizes(p.Info)
	if inputs := w.inputs(port); held.SLtoVL == nil && inputs > 0 && (w.preview || !w.atOnce(port)) {
		tables := make([]iba.SLtoVL, inputs)
		all := countdown{pending: inputs, done: func(good bool) { w.recordMapping(port, w.shareMapping(tables), good) }}
		for input := range inputs {
			smp.Get(w.Session, w.mappingOp(port, input), func(table iba.SLtoVL, err error) {
				tables[input] = table
				all.count(err)
			})
		}
	}
	if held.VLArb == nil && sizes != [4]int{} {
		var blocks [4]iba.VLArbitration
		all := countdown{pending: 1, done: func(good bool) { w.recordArbitration(port, w.shareArbitration(blocks), good) }}
		for block, size := range sizes {
			if size > 0 {
				all.pending++
				smp.Get(w.Session, w.arbitrationOp(port, block), func(reply iba.VLArbitration, err error) {
					copy(blocks[block].Entries[:size], reply.Entries[:])
					all.count(err)
				})
			}
		}
		all.count(nil)
	}
}

func (w *laneWriter) write(port fabric.PortRef) {
	p := w.Fabric.Port(port)
	held, sizes := tablesOf(p.Tables), arbitrationSizes(p.Info)
	mapping, needed := w.wantedMapping(port)
	var blocks *[4]iba.VLArbitration
	if class, _ := qos.ClassOf(w.Fabric, port); sizes != [4]int{} {
		blocks = w.shareArbitration(w.settings.QoS.Tables[class].ArbitrationFor(p.Info, needed))
	}
	mapped := slices.Equal(held.SLtoVL, mapping)
	arbitrated := blocks == nil || held.VLArb != nil && *held.VLArb == *blocks
	if w.preview {
		if !mapped || !arbitrated {
			w.differing = append(w.differing, port)
		}
		return
	}
	if !arbitrated {
		all := countdown{pending: 1, done: func(good bool) { w.recordArbitration(port, blocks, good) }}
		for block, size := range sizes {
			if size > 0 && (held.VLArb == nil || held.VLArb[block] != blocks[block]) {
				all.pending++
				smp.Set(w.Session, w.arbitrationOp(port, block), &blocks[block], func(_ iba.VLArbitration, err error) { all.count(err) })
			}
		}
		all.count(nil)
	}
	if !mapped {
		w.writeMapping(port, held.SLtoVL, mapping)
	}
}

// wantedMapping also returns the lanes that the routing relies on.
func (w *laneWriter) wantedMapping(port fabric.PortRef) ([]iba.SLtoVL, qos.LaneSet) {
	class, _ := qos.ClassOf(w.Fabric, port)
	site, running := &w.settings.QoS.Tables, w.Fabric.Port(port).Info.OperationalVLs
	own := site[class].LanesFor(running)
	tables := make([]iba.SLtoVL, w.inputs(port))
	var needed qos.LaneSet
	for input := range tables {
		switch {
		case w.lanes != nil:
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
	table, running := w.lanes.SLtoVL(port.Node, input, port.Num), iba.VL(max(1, p.Info.OperationalVLs.Count()))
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

func (w *laneWriter) writeMapping(port fabric.PortRef, held, wanted []iba.SLtoVL) {
	at := func(tables []iba.SLtoVL, input int) *iba.SLtoVL { return &tables[min(input, len(tables)-1)] }
	all := countdown{pending: 1, done: func(good bool) { w.recordMapping(port, wanted, good) }}
	confirm := func(_ []byte, err error) { all.count(err) }
	var buf [iba.SLtoVLSize]byte
	if len(wanted) == 1 && w.atOnce(port) {
		op := w.mappingOp(port, 0)
		op.Modifier, op.Timeout = op.Modifier|iba.SLtoVLAllInputs, w.settings.LongTransactionTimeout
		all.pending++
		w.Do(iba.MethodSet, op, wanted[0].Append(buf[:0]), confirm)
	} else {
		for input := range w.inputs(port) {
			if held == nil || *at(held, input) != *at(wanted, input) {
				all.pending++
				w.Do(iba.MethodSet, w.mappingOp(port, input), at(wanted, input).Append(buf[:0]), confirm)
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

func (w *laneWriter) recordMapping(port fabric.PortRef, tables []iba.SLtoVL, confirmed bool) {
	if !confirmed {
		tables = nil
	}
	p := w.Fabric.EditPort(port)
	p.Tables = new(tablesOf(p.Tables))
	p.Tables.SLtoVL = tables
}

func (w *laneWriter) recordArbitration(port fabric.PortRef, blocks *[4]iba.VLArbitration, confirmed bool) {
	if !confirmed {
		blocks = nil
	}
	p := w.Fabric.EditPort(port)
	p.Tables = new(tablesOf(p.Tables))
	p.Tables.VLArb = blocks
}
