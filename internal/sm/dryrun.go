package sm

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/program"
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
}

// DryRun is used in place of Run, with the DryRun option. It reads the fabric
// and plans as a new master would, but sends no Set, announces no manager and
// saves nothing.
func (m *Manager) DryRun(ctx context.Context) (*Preview, error) {
	group, reading := errgroup.WithContext(ctx)
	reading, stop := context.WithCancel(reading)
	group.Go(func() error { return m.mux.Run(reading) })
	preview, err := m.newTerm(reading).preview()
	stop()
	return preview, errors.Join(group.Wait(), err)
}

func (t *term) preview() (*Preview, error) {
	t.f.Names = t.Settings().NodeNames
	t.loadKeys()
	_, err := t.look(discover.Scope{Everything: true})
	if err = errors.Join(err, t.whyIsolated()); err != nil {
		return nil, err
	}
	t.meetAll()
	if err := t.loadChanges(); err != nil {
		return nil, err
	}
	t.book, t.files.dir = t.files.readLIDs(t.Settings().LMC), ""
	t.adoptSettings()
	t.steer(t.f)
	t.assignLIDs()
	p := &Preview{Switches: t.countSwitches(), Managers: []string{}, Findings: []string{}, MovedLIDs: []string{}, PKeys: []string{}, Settings: []string{}, QoS: []string{}}
	routing, err := t.previewRoutes(p)
	if err != nil {
		return nil, err
	}
	if err := t.previewTables(p, routing); err != nil {
		return nil, err
	}
	t.previewPorts(p)
	for _, other := range t.listManagers(t.f)[1:] {
		p.Managers = append(p.Managers, fmt.Sprintf("%s is %v, with priority %d", t.f.PortName(other.Port), other.Info.State, other.Info.Priority))
	}
	for _, found := range t.findings() {
		p.Findings = append(p.Findings, found.Text)
	}
	for _, failure := range t.s.Failures {
		p.Findings = append(p.Findings, failure.Error())
	}
	return p, nil
}

func (t *term) previewRoutes(p *Preview) (*plan.Routing, error) {
	wait, err := t.startRouting()
	if err != nil {
		return nil, err
	}
	result := wait()
	if result.err != nil {
		return nil, result.err
	}
	routing, live := result.routing, t.unicast.Live(t.f)
	if p.Routing = routing.Engine; routing.Reason != "" {
		p.Routing += ", because " + routing.Reason
	}
	var inUse []iba.LID
	for _, port := range t.f.EndPorts() {
		if port.Info.LID == port.LID {
			for lid := range port.LIDs() {
				inUse = append(inUse, lid)
			}
		}
	}
	for sw := range t.f.Switches() {
		for _, lid := range inUse {
			if exit := live.Exit(sw, lid); exit != fabric.NoRoute {
				if p.LiveRoutes++; exit != routing.Routes.Exit(sw, lid) {
					p.MovedRoutes++
				}
			}
		}
	}
	t.ports.Lanes = routing.Routes.Lanes
	return routing, nil
}

func (t *term) previewTables(p *Preview, routing *plan.Routing) error {
	partitions, changes, err := t.pkeys.Preview(t.s, t.applied.Partitions, t.grants())
	if err != nil {
		return err
	}
	t.partitions = partitions
	for _, c := range changes {
		what := "is set to " + partition.List(c.Wanted)
		if c.Held != nil {
			what = partition.DescribeChange(c.Held, c.Wanted)
		}
		p.PKeys = append(p.PKeys, t.f.PortName(c.Port)+" "+what)
	}
	ports, err := program.PreviewQoS(t.s, t.applied, routing.Routes.Lanes)
	for _, port := range ports {
		p.QoS = append(p.QoS, t.f.PortName(port))
	}
	return err
}

func (t *term) previewPorts(p *Preview) {
	for i, n := range t.f.Present() {
		for num := range n.Ports {
			r, port := fabric.PortRef{Node: i, Num: uint8(num)}, &n.Ports[num]
			isEnd, active := t.f.IsEndPort(r), port.Info.PortState == iba.PortActive
			if isEnd && num != 0 {
				p.Hosts++
			}
			switch {
			case !isEnd || port.LID == 0 || port.LID == port.Info.LID && port.LMC == port.Info.LMC:
			case active && port.Info.LID != 0:
				p.MovedLIDs = append(p.MovedLIDs, fmt.Sprintf("%s: LID %d, LMC %d becomes LID %d, LMC %d", t.f.PortName(r), port.Info.LID, port.Info.LMC, port.LID, port.LMC))
			default:
				p.NewLIDs++
			}
			if !active && port.Peer.Valid() {
				p.Activated++
			} else if active && t.f.Port(t.f.EndPort(r)).Info.LID != 0 && (isEnd || port.Peer.Valid()) {
				if wanted := t.ports.Wanted(t.s, r); t.ports.Differs(t.s, r, &wanted) {
					p.Settings = append(p.Settings, t.f.PortName(r)+": "+differences(port.Info.ForSet(), wanted))
				}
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
