package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/mad"
)

func TestAHostThatIsStuckInInitIsNotShownAsDown(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.inject("Silence H-5 on", "Unlink H-5", "ReLink H-5", "PowerOff H-4")
		for place, want := range map[string]string{"H-5": "Init 4x true", "leaf2:2": "Init 4x true", "H-4": "Down  false", "leaf2:1": "Down  false"} {
			port := call[api.Page[inspect.Port]](r, "GET /api/v1/ports?problems=true&place="+place).Items[0]
			if got := fmt.Sprintf("%s %s %v", port.State, port.Width, port.KeptOut); got != want {
				t.Errorf("%s is %s, want %s", place, got, want)
			}
		}
	})
}

func TestHostListsPickExactlyTheirHosts(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		r.inject(`Describe H-20 "gpu1 mlx5_0"`, `Describe H-21 "gpu1 mlx5_1"`)
		for call, want := range map[string]string{
			"nodes?match=H-[10-12]":              "H-10,H-11,H-12",
			"ports?match=H-[30-41]":              "H-30,H-31",
			"nodes?match=(H-3[0-9]*)":            "H-3,H-30,H-31",
			"nodes?match=spine[0-9]&type=router": "",
			"nodes?match=lid=1":                  "spine0",
			"nodes?place=gpu1,spine3":            "gpu1 mlx5_0,gpu1 mlx5_1,spine3",
			"ports?place=leaf1:[1-2],leaf1:2":    "leaf1,leaf1",
			"counters?fresh=true&place=gpu1":     "gpu1 mlx5_0,gpu1 mlx5_1",
			"balance?place=leaf[2-3]":            "leaf2,leaf3",
		} {
			if got := r.listed(call); got != want {
				t.Errorf("%s lists %s, want %s", call, got, want)
			}
		}
		if path := call[inspect.Path](r, "GET /api/v1/path?from=gpu1&to=H-1"); path.From.Node != "gpu1 mlx5_0" {
			t.Errorf("a host's path starts at %v", path.From)
		}
	})
}

func (r *rig) listed(path string) string {
	var names []string
	for _, item := range call[api.Page[struct{ Name, Node string }]](r, "GET /api/v1/"+path).Items {
		names = append(names, item.Name+item.Node)
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

func TestAHostCannotCaptureOrBlockADrain(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		guid := r.Plan.Nodes[r.Port("spine0").Node].Info.NodeGUID.String()
		r.inject(`Describe H-3 "`+guid+`"`, `Describe H-4 "spine1"`, `Describe H-5 "leaf1:7"`)
		for place, want := range map[string]string{guid: "spine0", "spine1": "spine1", "leaf1:7": "leaf1 port 7"} {
			if drain := call[inspect.Drain](r, fmt.Sprintf(`POST /api/v1/drain {"place":%q}`, place)); drain.Place.String() != want {
				t.Errorf("%s drains %v", place, drain.Place)
			}
		}
	})
}

func TestAPathRemarksOnErrorsAtEitherEnd(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.findings()
		time.Sleep(time.Second)
		r.Traffic.AddCounter(r.Port("leaf1:1"), iba.SymbolErrorCounter, 500)
		r.Traffic.AddCounter(r.Port("H-2:1"), iba.PortRcvErrors, 3)
		r.Traffic.AddCounter(r.Port("H-3:1"), iba.LinkDownedCounter, 1)
		hops := call[inspect.Path](r, "GET /api/v1/path?from=H-2&to=H-3&fresh=true").Hops
		if want := []string{"PortRcvErrors 3 at H-2 port 1", "SymbolErrorCounter 500 at leaf1 port 1"}; !slices.Equal(hops[0].Remarks, want) || hops[1].Remarks != nil {
			t.Errorf("the hops are %+v", hops)
		}
	})
}

func TestClearedErrorsDoNotComeBack(t *testing.T) {
	for _, place := range []string{"", "leaf1"} {
		run(t, "fattree2:4", func(t *testing.T, r *rig) {
			r.findings()
			r.Traffic.AddCounter(r.Port("leaf1:1"), iba.SymbolErrorCounter, 500)
			call[any](r, fmt.Sprintf(`POST /api/v1/counters/clear {"what":"totals","place":%q}`, place))
			if found, ports := r.findings(), call[api.Page[inspect.Counters]](r, "GET /api/v1/counters?errors=true&place=leaf1").Items; len(found)+len(ports) > 0 {
				t.Errorf("after clearing %q, found %q and %+v", place, named(found), ports)
			}
		})
	}
}

func TestADrainIsAdvisedOnlyWhereItIsTaken(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.inject("Unlink leaf3[3]")
		r.findings()
		for _, place := range []string{"leaf1:1", "H-3:1", "H-0:1", "leaf2:3", "leaf3:4"} {
			r.Traffic.AddCounter(r.Port(place), iba.SymbolErrorCounter, 500)
		}
		taken := 0
		for _, finding := range r.findings() {
			if finding.Kind != "link_errors" {
				continue
			}
			status := r.send(fmt.Sprintf(`POST /api/v1/drain {"place":"%v:%d"}`, finding.Place.NodeGUID, finding.Place.Port)).Code
			if advised := strings.Contains(finding.Remedy, "Drain"); advised != (status == 200) {
				t.Errorf("%v: the remedy is %q, and a drain gives %d", finding.Place, finding.Remedy, status)
			} else if advised {
				taken++
			}
		}
		if found := fmt.Sprint(r.findings()); taken != 1 || strings.Contains(found, "Drain") {
			t.Errorf("after %d drains, found %s", taken, found)
		}
	})
}

func TestADisabledPortIsNoBrokenCable(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.disable("leaf0", 2)
		r.disable("leaf0", 4)
		got := r.findings()
		if named(got) != "port_disabled H-1 port 1, leaf0 port 2; port_disabled leaf0 port 4, spine1 port 1" || got[1].Severity != "notice" || !strings.Contains(got[1].Remedy, "enable") {
			t.Errorf("found %+v", got)
		}
	})
}

func TestAggregationNodesAreNoHosts(t *testing.T) {
	run(t, smtest.WithAggregationNode(t, "fattree2:4", "H-5"), func(t *testing.T, r *rig) {
		r.inject(`Describe H-2 "Mellanox Technologies Aggregation Node"`) // any host can say so
		destinations := 0
		for _, link := range call[api.Page[inspect.Balance]](r, "GET /api/v1/balance?place=leaf0").Items[0].Links {
			destinations += link.Destinations
		}
		if hosts := call[api.Status](r, "GET /api/v1/status").Hosts; hosts != 7 || destinations != 5 {
			t.Errorf("%d hosts, of which %d are beyond leaf0", hosts, destinations)
		}
		r.inject("Describe H-2 H-2", "PowerOff leaf2")
		if got := r.findings(); len(got) != 1 || !strings.Contains(got[0].Evidence, "with 1 host port") {
			t.Errorf("found %+v", got)
		}
	})
}

// disable does what ibportstate would, from the switch itself.
func (r *rig) disable(sw string, num uint32) {
	r.t.Helper()
	port, err := r.Attach(sw, []mad.Agent{{Class: iba.ClassDirectedSMP, Version: iba.SMPVersion}})
	if err != nil {
		r.t.Fatal(err)
	}
	defer port.Close()
	var request iba.SMP
	request.Address(iba.MethodSet, iba.AttrPortInfo, num, "")
	info := r.PortStatus(r.Port(fmt.Sprintf("%s:%d", sw, num))).Info
	info = info.ForSet()
	info.PhysicalState = iba.PhysicalDisabled
	info.Append(request.Data[:0])
	smps, _ := port.Transports()
	if err := smps.Send([]mad.Packet{{Address: mad.Address{LID: iba.PermissiveLID}, Data: request.Append(nil)}}); err != nil {
		r.t.Fatal(err)
	}
	time.Sleep(time.Second)
}
