package reconcile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A Preview is what taking a fabric over would change.
type Preview struct {
	Hosts       int      `json:"hosts"`
	Switches    int      `json:"switches"`
	Managers    []string `json:"other_managers"`
	Findings    []string `json:"findings"`
	NewLIDs     int      `json:"new_lids"`
	MovedLIDs   []string `json:"changed_lids"`
	Activated   int      `json:"ports_to_activate"`
	Routing     string   `json:"routing"`
	LiveRoutes  int      `json:"routes_in_use"`
	MovedRoutes int      `json:"changed_routes"`
	PKeys       []string `json:"changed_pkey_tables"`
	Settings    []string `json:"changed_port_settings"`
	QoS         []string `json:"changed_qos_tables"`

	// Fabric and Live are the subnet and its routes as they were found, and Planned those that would replace them.
	Fabric        *fabric.Fabric `json:"-"`
	Live, Planned *fabric.Routes `json:"-"`
}

// A rehearsal answers each Set in place of its device, as if it had been taken.
type rehearsal struct {
	f      *fabric.Fabric
	before *fabric.Fabric
	keys   map[fabric.PortRef][]iba.PKey // what ports held before their first Set
	lanes  map[fabric.PortRef]bool
}

func newRehearsal(s *smp.Session) *rehearsal {
	r := &rehearsal{f: s.Fabric, keys: map[fabric.PortRef][]iba.PKey{}, lanes: map[fabric.PortRef]bool{}}
	s.Withhold = r.answer
	return r
}

func (r *rehearsal) answer(op smp.Op, data []byte) {
	p := r.f.Port(op.Port)
	switch op.Attribute {
	case iba.AttrPortInfo:
		var info iba.PortInfo
		_ = info.Decode(data) // we have encoded it
		held := p.Info
		info.PortState, info.PhysicalState = cmp.Or(info.PortState, held.PortState), held.PhysicalState
		info.LinkDownDefaultState, info.ClientReregister = cmp.Or(info.LinkDownDefaultState, held.LinkDownDefaultState), false
		info.LinkWidthEnabled, info.LinkSpeedEnabled = cmp.Or(info.LinkWidthEnabled, held.LinkWidthEnabled), cmp.Or(info.LinkSpeedEnabled, held.LinkSpeedEnabled)
		info.LinkSpeedExtEnabled, info.LinkSpeedExtEnabled2 = cmp.Or(info.LinkSpeedExtEnabled, held.LinkSpeedExtEnabled), held.LinkSpeedExtEnabled2
		info.Append(data[:0])
	case iba.AttrPKeyTable:
		if _, seen := r.keys[op.Port]; !seen {
			r.keys[op.Port] = nil
			if p.Tables != nil {
				r.keys[op.Port] = p.Tables.PKeys
			}
		}
	case iba.AttrSLtoVL, iba.AttrVLArbitration:
		r.lanes[op.Port] = true
	}
}

// Preview compares the fabric as it was read with what a dry run has made of it.
func (r *Reconciler) Preview() (*Preview, error) {
	m := r.master
	if m.router.err != nil {
		return nil, m.router.err
	}
	p := &Preview{Managers: []string{}, Findings: []string{}, MovedLIDs: []string{}, PKeys: []string{}, Settings: []string{}, QoS: []string{}}
	p.Fabric, p.Live, p.Planned = m.rehearsal.before, m.router.live, m.router.planned.Routes
	m.rehearsal.comparePorts(p)
	m.rehearsal.compareTables(p)
	m.rehearsal.compareRoutes(p, m.router.live, m.router.planned.Routes)
	p.Routing = m.router.planned.Engine
	if reason := m.router.planned.Reason; reason != "" {
		p.Routing += ", because " + reason
	}
	snapshot := r.Board.Snapshot()
	for _, other := range snapshot.Managers[1:] {
		p.Managers = append(p.Managers, fmt.Sprintf("%s is %v, with priority %d", r.f.PortName(other.Port), other.Info.State, other.Info.Priority))
	}
	for _, found := range snapshot.Findings {
		p.Findings = append(p.Findings, found.Text)
	}
	if err := r.Obstacle(); err != nil {
		p.Findings = append(p.Findings, err.Error())
	}
	p.Findings = append(p.Findings, leftRunning(r.f, r.Board.Settings())...)
	if r.Board.Settings().CongestionControl {
		p.Findings = append(p.Findings, "every switch and adapter would get the settings of congestion_control, whatever it holds")
	}
	return p, nil
}

func (r *rehearsal) comparePorts(p *Preview) {
	for i, n := range r.before.Present() {
		if n.IsSwitch() {
			p.Switches++
		}
		for at, port := range r.before.PortsOf(i) {
			was, now := port.Info, r.f.Port(at).Info
			isEnd, active := r.before.IsEndPort(at), was.PortState == iba.PortActive
			if isEnd && at.Num != 0 && !n.IsAggregator() {
				p.Hosts++
			}
			switch {
			case !isEnd || now.LID == was.LID && now.LMC == was.LMC:
			case active && was.LID != 0:
				p.MovedLIDs = append(p.MovedLIDs, fmt.Sprintf("%s: LID %d, LMC %d becomes LID %d, LMC %d", r.f.PortName(at), was.LID, was.LMC, now.LID, now.LMC))
			default:
				p.NewLIDs++
			}
			switch {
			case !active && now.PortState == iba.PortActive && port.Peer.Valid():
				p.Activated++
			case active && r.before.Port(r.before.EndPort(at)).Info.LID != 0 && *was != *now:
				p.Settings = append(p.Settings, r.f.PortName(at)+": "+differences(*was, *now))
			}
		}
	}
}

func (r *rehearsal) compareTables(p *Preview) {
	for at, held := range r.keys {
		wanted := r.f.Port(at).Tables.PKeys
		what := "is set to " + partition.List(wanted)
		if held != nil {
			what = partition.DescribeChange(held, wanted)
		}
		p.PKeys = append(p.PKeys, r.f.PortName(at)+" "+what)
	}
	for at := range r.lanes {
		p.QoS = append(p.QoS, r.f.PortName(at))
	}
	slices.Sort(p.PKeys)
	slices.Sort(p.QoS)
}

func (r *rehearsal) compareRoutes(p *Preview, live, planned *fabric.Routes) {
	var inUse []iba.LID
	for at, port := range r.before.EndPorts() {
		if now := r.f.Port(at); port.Info.LID == now.LID {
			inUse = slices.AppendSeq(inUse, now.LIDs())
		}
	}
	for sw := range r.before.Switches() {
		for _, lid := range inUse {
			exit := live.Exit(sw, lid)
			if exit == fabric.NoRoute {
				continue
			}
			p.LiveRoutes++
			if exit != planned.Exit(sw, lid) {
				p.MovedRoutes++
			}
		}
	}
}

// differences names the fields that differ. A key prints without its value.
func differences(held, wanted iba.PortInfo) string {
	var changed []string
	for field, now := range reflect.ValueOf(held).Fields() {
		if next := reflect.ValueOf(wanted).FieldByIndex(field.Index); field.IsExported() && !now.Equal(next) {
			changed = append(changed, fmt.Sprintf("%s %v to %v", field.Name, now, next))
		}
	}
	return strings.Join(changed, ", ")
}
