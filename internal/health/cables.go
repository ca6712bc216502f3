package health

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/flap"
)

// The statuses of a cable or a device, the worst first.
const (
	down    = "down"
	warning = "warning"
	unknown = "unknown"
	sound   = "ok"
)

func statusRank(status string) int {
	return slices.Index([]string{down, warning, unknown, sound}, status)
}

// A Cable is a link as operators are told of it. Its text is safe to print, and what is unknown is null.
type Cable struct {
	Status   string      `json:"status" enum:"down,warning,unknown,ok"`
	Findings []string    `json:"findings" doc:"The kinds, as doctor names them"`
	Rate     string      `json:"rate,omitempty" example:"4x NDR"`
	Avoided  bool        `json:"avoided" doc:"It is drained or flapping"`
	Ends     [2]CableEnd `json:"ends" doc:"The end to work on comes first, or else a switch"`
}

// A CableEnd is a port and what is in it.
type CableEnd struct {
	Node      string     `json:"node"`
	NodeGUID  iba.GUID   `json:"node_guid"`
	Port      uint8      `json:"port"`
	Module    *Module    `json:"module"`
	BitErrors *BitErrors `json:"bit_errors"`
	FEC       *FEC       `json:"fec"`
	LastDown  *LastDown  `json:"last_down"`
	Unknown   string     `json:"unknown,omitempty" doc:"Why the module or the bit errors are null"`
}

// A Module is a transceiver, or one end of a cable.
type Module struct {
	Type         string       `json:"type" example:"transceiver"`
	Vendor       string       `json:"vendor"`
	PartNumber   string       `json:"part_number"`
	Revision     string       `json:"revision"`
	SerialNumber string       `json:"serial_number"`
	Metres       *float64     `json:"metres"`
	Celsius      *float64     `json:"celsius"`
	CelsiusAlarm *float64     `json:"celsius_alarm"`
	Rx           *Light       `json:"rx"`
	Tx           *Light       `json:"tx"`
	ReadAt       time.Time    `json:"read_at"`
	Since        time.Time    `json:"since" doc:"When it was first seen in this port"`
	Earlier      []ModuleStay `json:"earlier,omitempty"`
	Faults       []Fault      `json:"faults,omitempty" doc:"The first finding of each kind, in any port"`
}

// Light is one direction's optical power, in dBm.
type Light struct {
	Lanes     []float64 `json:"lanes_dbm"`
	Best      []float64 `json:"best_dbm" doc:"The most that each lane has shown twice in a row"`
	LowAlarm  float64   `json:"low_alarm_dbm"`
	HighAlarm float64   `json:"high_alarm_dbm"`
}

// A ModuleStay is a port that a module was in.
type ModuleStay struct {
	Place string    `json:"place"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// A Fault is a finding in a module's past.
type Fault struct {
	Kind  string    `json:"kind"`
	Place string    `json:"place"`
	Since time.Time `json:"since"`
}

// BitErrors are the rates at a port's receiver.
type BitErrors struct {
	Raw          float64 `json:"raw" doc:"Before FEC"`
	WorstLane    int     `json:"worst_lane"`
	WorstLaneRaw float64 `json:"worst_lane_raw"`
	Effective    float64 `json:"effective" doc:"After FEC"`
	Symbol       float64 `json:"symbol" doc:"After retransmission too"`
	Seconds      uint32  `json:"seconds" doc:"Between the last two readings, or at the first since the counters were cleared"`
}

// FEC is the standard counters. Each sticks at 4294967295.
type FEC struct {
	CorrectedBlocks     uint32 `json:"corrected_blocks"`
	UncorrectableBlocks uint32 `json:"uncorrectable_blocks"`
}

// LastDown is the firmware's reason for the last loss of the link.
type LastDown struct {
	Here  string `json:"here" example:"cable unplugged"`
	There string `json:"there"`
}

// Links lists the cables in the order of their first end, with those that are lost.
func Links(f *fabric.Fabric, losses flap.Losses) (links []fabric.Link) {
	for i := range f.Present() {
		for r, p := range f.PortsOf(i) {
			if hasCable(f, r) && r.Compare(p.Peer) < 0 {
				links = append(links, fabric.Link{A: r, B: p.Peer})
			}
		}
	}
	for _, loss := range losses.All() {
		if a, b := loss.Ends(f); loss.IsDown(f) && !f.Nodes[a.Node].IsAggregator() && !f.Nodes[b.Node].IsAggregator() {
			links = append(links, fabric.Link{A: a, B: b})
		}
	}
	slices.SortFunc(links, func(a, b fabric.Link) int { return a.A.Compare(b.A) })
	return links
}

// Warnings returns the kinds of the warnings that are laid to a port, or with number 0 to its device. They are not to be edited.
func (m *Monitor) Warnings(f *fabric.Fabric, r fabric.PortRef) []string {
	return m.state.judged().kinds[placeOf(f, r)]
}

// Cable describes one of Links.
func (m *Monitor) Cable(f *fabric.Fabric, link fabric.Link) Cable {
	a, b := link.A, link.B
	kinds := m.state.judged().kinds
	atA, atB := placeOf(f, a), placeOf(f, b)
	if cmp.Or(cmp.Compare(len(kinds[atB]), len(kinds[atA])), cmp.Compare(f.Nodes[b.Node].Info.NodeType, f.Nodes[a.Node].Info.NodeType), cmp.Compare(atA.node, atB.node)) > 0 {
		a, b, atA, atB = b, a, atB, atA
	}
	port := f.Port(a)
	c := Cable{Status: sound, Findings: []string{}, Avoided: port.Avoid, Ends: [2]CableEnd{m.End(f, a), m.End(f, b)}}
	if !port.Peer.Valid() {
		c.Status = down
		return c
	}
	c.Rate = port.Width.String() + " " + port.Speed.String()
	for _, kind := range Kinds {
		if slices.Contains(kinds[atA], kind) || slices.Contains(kinds[atB], kind) {
			c.Findings = append(c.Findings, kind)
		}
	}
	if len(c.Findings) > 0 {
		c.Status = warning
	} else if c.Ends[0].Unknown != "" || c.Ends[1].Unknown != "" {
		c.Status = unknown
	}
	return c
}

// End describes one port.
func (m *Monitor) End(f *fabric.Fabric, r fabric.PortRef) CableEnd {
	at := placeOf(f, r)
	d := m.state.device(at.node)
	e := d.end(at.port)
	if e.link.current(f, nil, r) != e.link { // it has changed, and is yet to be read
		e = &unreadEnd
	}
	doc := CableEnd{Node: f.Name(r.Node), NodeGUID: at.node, Port: r.Num}
	if e.knows(modulePart) && e.module.isPresent() {
		doc.Module = describeModule(f, e)
	}
	if r := &e.errors.rates; e.knows(bitErrorsPart) && r.seconds != 0 {
		doc.BitErrors = &BitErrors{rounded(r.raw), int(r.lane), rounded(r.worst), rounded(r.effective), rounded(r.symbol), r.seconds}
	}
	if e.knows(fecPart) {
		doc.FEC = &FEC{e.fec.corrected, e.fec.uncorrectable}
	}
	if e.knows(lastDownPart) {
		doc.LastDown = &LastDown{e.lastDown.LocalReasonOpcode.String(), e.lastDown.RemoteReasonOpcode.String()}
	}
	switch {
	case !e.knows(modulePart):
		doc.Unknown = d.whyUnknown(f.Nodes[r.Node], &e.progress, modulePart)
	case doc.Module == nil:
		doc.Unknown = "the port shows no cable"
	case !e.link.up:
		doc.Unknown = "the link is down"
	case !e.knows(bitErrorsPart):
		doc.Unknown = d.whyUnknown(f.Nodes[r.Node], &e.progress, bitErrorsPart)
	case doc.BitErrors == nil:
		doc.Unknown = "its bit errors take another reading"
	}
	return doc
}

func (d *device) whyUnknown(n *fabric.Node, p *progress, part parts) string {
	switch {
	case n.Absent:
		return "the device is unreachable"
	case n.Info.VendorID != iba.VendorNVIDIA:
		return "the device is not NVIDIA's"
	case d.lacks&part != 0:
		return unsupported.Error()
	}
	return cmp.Or(d.vendor.cause, p.backoff(part).cause).Error()
}

// rounded keeps three digits of a rate.
func rounded(rate float32) float64 {
	value, _ := strconv.ParseFloat(strconv.FormatFloat(float64(rate), 'e', 2, 32), 64) // it reads what it wrote
	return value
}

func unlessZero(value float64) *float64 {
	if value == 0 {
		return nil
	}
	return new(math.Round(100*value) / 100)
}

func describeModule(f *fabric.Fabric, e *end) *Module {
	p, l := e.module.product.Value(), e.module.limits.Value()
	celsius, _ := e.module.celsius()
	doc := &Module{
		Type: p.kind.String(), Vendor: text(p.vendor[:]), PartNumber: text(p.number[:]), Revision: text(p.revision[:]),
		SerialNumber: e.module.serialNumber(), Metres: unlessZero(p.metres), Celsius: unlessZero(celsius), CelsiusAlarm: unlessZero(l.celsius),
		Rx: describeLight(&e.module.rx, &e.usual.rx, l.rxLow, l.rxHigh), Tx: describeLight(&e.module.tx, &e.usual.tx, l.txLow, l.txHigh),
		ReadAt: e.module.readAt.time(), Since: e.since.time(),
	}
	if e.history == nil {
		return doc
	}
	name := func(at place) string {
		if i := f.ByNodeGUID(at.node); i != 0 {
			return f.PortName(fabric.PortRef{Node: i, Num: at.port})
		}
		return at.node.String() + " port " + strconv.Itoa(int(at.port))
	}
	for _, s := range e.history.stays {
		doc.Earlier = append(doc.Earlier, ModuleStay{name(s.at), s.from.time(), s.until.time()})
	}
	for _, found := range e.history.faults {
		doc.Faults = append(doc.Faults, Fault{found.kind, name(found.at), found.since.time()})
	}
	return doc
}

func describeLight(now, usual *light, low, high level) *Light {
	if now.lanes == 0 {
		return nil
	}
	doc := &Light{Lanes: make([]float64, now.lanes), Best: make([]float64, now.lanes), LowAlarm: low.float(), HighAlarm: high.float()}
	for lane, level := range now.levels() {
		doc.Lanes[lane], doc.Best[lane] = level.float(), level.float()
		if lane < int(usual.lanes) {
			doc.Best[lane] = usual.level[lane].float()
		}
	}
	return doc
}

// RawBER is that of the worst lane. It is nil if it is unknown, as the next two are.
func (e *CableEnd) RawBER() *float64 {
	if e.BitErrors == nil {
		return nil
	}
	return &e.BitErrors.WorstLaneRaw
}

// RxDBm is the light on the weakest lane.
func (e *CableEnd) RxDBm() *float64 {
	if e.Module == nil || e.Module.Rx == nil {
		return nil
	}
	return new(slices.Min(e.Module.Rx.Lanes))
}

// Celsius is the module's temperature.
func (e *CableEnd) Celsius() *float64 {
	if e.Module == nil {
		return nil
	}
	return e.Module.Celsius
}

// Worst returns the figure of whichever end has it greater, or with sign -1 less. It is nil if neither has it.
func (c *Cable) Worst(figure func(*CableEnd) *float64, sign float64) *float64 {
	a, b := figure(&c.Ends[0]), figure(&c.Ends[1])
	if a == nil || b != nil && sign**b > sign**a {
		return b
	}
	return a
}

// Orders are the ways to rank cables.
var Orders = []string{"health", "ber", "light", "heat", "name"}

// Rank puts the worst cables first, by one of Orders. Those without the figure go last.
func Rank(cables []Cable, order string) {
	figure, sign := (*CableEnd).RawBER, 1.0
	switch order {
	case "light":
		figure, sign = (*CableEnd).RxDBm, -1
	case "heat":
		figure = (*CableEnd).Celsius
	}
	type ranked struct {
		*Cable
		status  int
		badness float64
	}
	list := make([]ranked, len(cables))
	for i, c := range cables {
		list[i] = ranked{Cable: &c, badness: math.Inf(-1)}
		if worst := c.Worst(figure, sign); worst != nil && order != "name" {
			list[i].badness = sign * *worst
		}
		if order == "health" {
			list[i].status = statusRank(c.Status)
		}
	}
	slices.SortStableFunc(list, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.status, b.status), cmp.Compare(b.badness, a.badness),
			resolve.Compare(a.Ends[0].Node, b.Ends[0].Node), cmp.Compare(a.Ends[0].Port, b.Ends[0].Port))
	})
	for i, r := range list {
		cables[i] = *r.Cable
	}
}
