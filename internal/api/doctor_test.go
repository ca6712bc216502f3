package api_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/doctor/doctortest"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
)

func (r *rig) findings() []doctor.Finding {
	r.t.Helper()
	time.Sleep(time.Second)
	return call[api.Diagnosis](r, "GET /api/v1/findings?fresh=true").Findings
}

var named = doctortest.Named

// plantedFaults are for fattree2:8, by what named makes of their findings.
func plantedFaults() map[string]func(*rig) {
	f, _ := topo.Load("fattree2:8")
	faults := map[string]func(*rig){"join_refused H-9 port 1": func(r *rig) { r.join("H-9", "ff12:7777:ffff::7") }}
	for _, fault := range doctortest.Faults(f) {
		faults[fault.Finding] = func(r *rig) {
			if fault.Prepare != nil {
				fault.Prepare(r.Network)
				call[struct{}](r, `POST /api/v1/counters/clear {"what":"redirections"}`)
			}
			r.inject(fault.Steps...)
		}
	}
	return faults
}

func TestPlantedFaultsAreNamedAtTheirPort(t *testing.T) {
	for want, plant := range plantedFaults() {
		t.Run(want, func(t *testing.T) {
			run(t, "fattree2:8", func(t *testing.T, r *rig) {
				r.findings()
				plant(r)
				if got := r.findings(); named(got) != want || got[0].Evidence == "" || got[0].Remedy == "" {
					t.Errorf("found %q: %+v", named(got), got)
				}
			})
		})
	}
}

// join asks for a group as IPoIB asks for the broadcast group, which cannot create one.
func (r *rig) join(host, mgid string) {
	r.t.Helper()
	port, err := r.Attach(host, []mad.Agent{{Class: iba.ClassSA, Version: iba.SAVersion}})
	record := iba.MCMemberRecord{PKey: 0xffff, JoinState: iba.JoinFull}
	if err != nil || record.MGID.UnmarshalText([]byte(mgid)) != nil {
		r.t.Fatal(host, mgid, err)
	}
	defer port.Close()
	record.PortGID = iba.MakeGID(iba.DefaultSubnetPrefix, port.GUID())
	header := iba.SAHeader{ComponentMask: 0x10083, Header: iba.Header{
		BaseVersion: iba.BaseVersion, Class: iba.ClassSA, ClassVersion: iba.SAVersion, Method: iba.MethodSet, Attribute: iba.AttrMCMemberRecord,
	}}
	request, f := make([]byte, iba.MADSize), r.manager.Snapshot().Fabric
	record.Append(header.Append(request[:0]))
	_, general := port.Transports()
	if err := general.Send([]mad.Packet{{Address: mad.Address{LID: f.Port(f.Origin).LID, QP: 1}, Data: request}}); err != nil {
		r.t.Fatal(err)
	}
	time.Sleep(time.Second)
}

func TestAHealthyFabricHasNoFinding(t *testing.T) {
	for _, shape := range []string{"fattree3:4", "torus:3,3,2,2", "dragonfly+:3,4", "random:12,3,2"} {
		run(t, shape, func(t *testing.T, r *rig) {
			r.findings()
			r.inject("Traffic H-1[1] 12e9", "Rate H-1[1] PortXmitWait 1e8", "Reboot H-2", "PerformanceSet H-3[1] PortCounters.SymbolErrorCounter=3")
			r.join("H-3", "ff12:401b:ffff::ffff:ffff")
			time.Sleep(10 * time.Minute)
			diagnosis := call[api.Diagnosis](r, "GET /api/v1/findings?fresh=true")
			if len(diagnosis.Findings) > 0 || named(diagnosis.Advice) != "default_keys; no_standby" {
				t.Errorf("%s: %+v", shape, diagnosis)
			}
		})
	}
}

func TestFindingsAreRankedAndPass(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		r.findings()
		r.Traffic.AddCounter(r.Port("leaf1:1"), iba.PortRcvErrors, 20)
		r.Traffic.AddCounter(r.Port("leaf7:1"), iba.PortRcvErrors, 2000)
		r.inject("PowerOff H-9", "PowerOff spine3")
		want := "switch_lost spine3; link_errors leaf7 port 1, H-28 port 1; link_errors leaf1 port 1, H-4 port 1; host_lost H-9 port 1, leaf2 port 2"
		if named(r.findings()) != want {
			t.Errorf("found %q", named(r.findings()))
		}
		r.inject("PowerOn H-9")
		call[any](r, `POST /api/v1/drain {"place":"spine3"}`)
		time.Sleep(61 * time.Minute)
		if len(r.findings()) > 0 {
			t.Errorf("an hour later: %q", named(r.findings()))
		}
	})
}

func TestARoutingFallbackIsFound(t *testing.T) {
	run(t, "torus:4,4,1,1", func(t *testing.T, r *rig) {
		if got := r.findings(); named(got) != "routing_fallback" || !strings.Contains(got[0].Summary, "minhop") {
			t.Errorf("found %+v", got)
		}
	}, func(c *sm.Config) { c.Settings.Routing.Engines = []string{"minhop"} })
}

func TestASkippedOptionIsFound(t *testing.T) {
	const mistake = "o:1:5: lmc: 9 is not between 0 and 7"
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		if got := r.findings(); named(got) != "option_skipped" || !strings.Contains(got[0].Evidence, mistake) {
			t.Errorf("found %+v", got)
		}
	}, func(c *sm.Config) { c.Settings.Summary.Mistakes = []string{mistake} })
}

func TestCablingIsComparedWithThePlan(t *testing.T) {
	planned, err := topo.Load("fattree2:8,4")
	var text strings.Builder
	if err != nil || topo.Write(&text, planned) != nil {
		t.Fatal(err)
	}
	plan := testkit.WriteFile(t, "plan.topo", text.String())
	run(t, "fattree2:8,4", func(t *testing.T, r *rig) {
		if got := r.findings(); len(got) > 0 {
			t.Fatalf("as planned, found %q", named(got))
		}
		r.inject("Unlink H-5", "Unlink H-9", "Link H-5[1] leaf2[2]", "Link H-9[1] leaf1[2]", "Link spine0[8] spine1[8]", "Unlink H-13")
		got := strings.Split(named(r.findings()), "; ")
		slices.Sort(got)
		want := []string{
			"cable_missing leaf3 port 2", "cable_unplanned spine0 port 8, spine1 port 8", "host_lost H-13 port 1, leaf3 port 2",
			"miscabled H-5 port 1, leaf2 port 2", "miscabled H-9 port 1, leaf1 port 2",
		}
		if !slices.Equal(got, want) {
			t.Errorf("found %q", got)
		}
	}, func(c *sm.Config) { c.Settings.CablingPlan = plan })
}
