package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// damage plants what a restart would lose sight of.
func (r *rig) damage() {
	r.findings()
	r.Traffic.AddCounter(r.Port("leaf7:1"), iba.PortRcvErrors, 2000)
	r.findings()
	r.Traffic.SetCounter(r.Port("leaf7:1"), iba.PortRcvErrors, 0) // as perfquery -R would
	r.inject("PowerOff spine3", "Unlink leaf1[5]", "PowerOff H-9", "PowerOff leaf5")
	for range 3 {
		r.inject("Unlink leaf2[6]", "ReLink leaf2[6]")
	}
	call[[]doctor.Finding](r, `POST /api/v1/findings/acknowledge {"kind":"link_down","note":"cable ordered"}`)
	time.Sleep(3 * time.Second)
}

// memories is all that should outlast the process.
func (r *rig) memories() string {
	var lines []string
	for _, f := range r.findings() {
		line := fmt.Sprint(named([]doctor.Finding{f}), f.Severity, f.Evidence)
		if f.Acknowledged != nil {
			line += f.Acknowledged.Note
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	counters := call[api.Page[inspect.Counters]](r, "GET /api/v1/counters?place=leaf7:1").Items
	lines = append(lines, fmt.Sprint("total ", counters[0].Totals["PortRcvErrors"]))
	for _, e := range call[api.Page[event.Event]](r, "GET /api/v1/events?place=spine3").Items {
		if e.Kind == "node_lost" {
			lines = append(lines, e.Time.UTC().String()+e.Message)
		}
	}
	return strings.Join(lines, "\n")
}

func (r *rig) expectMemories(want string) {
	r.t.Helper()
	for _, part := range []string{"switch_lost spine3", "switch_lost leaf5", "with 4 host ports", "flapping", "cable ordered", "host_lost", "link_errors", "total 2000", "spine3 has gone"} {
		if !strings.Contains(want, part) {
			r.t.Fatalf("there is no %q in\n%s", part, want)
		}
	}
	if got := r.memories(); got != want {
		r.t.Errorf("before:\n%s\nafterwards:\n%s", want, got)
	}
}

func (r *rig) expectFlappingLinkAvoided() {
	r.t.Helper()
	_, routes := r.ReadBack()
	if at := r.Port("leaf2:6"); slices.Contains(routes.LFT[at.Node], at.Num) {
		r.t.Error("leaf2 routes over its flapping link")
	}
}

func keepingState(dir string) func(*sm.Config) {
	return func(c *sm.Config) { c.Settings.CacheDir = dir }
}

func (r *rig) restart(configure ...func(*sm.Config)) *rig {
	r = serve(r.t, r.Subnet, "", configure...)
	r.manager.Await("SUBNET UP", func() bool { return r.manager.Status().Up })
	return r
}

func TestFindingsOutlastARestart(t *testing.T) {
	keep := keepingState(t.TempDir())
	state := func(c *sm.Config) {
		keep(c)
		c.Settings.SweepInterval = time.Hour // two days pass
	}
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		r.damage()
		before := r.memories()
		r.kill()
		r = r.restart(state)
		r.expectMemories(before)
		r.expectFlappingLinkAvoided()

		time.Sleep(48 * time.Hour)
		if got := named(r.findings()); got != "switch_lost leaf5; switch_lost spine3; link_down leaf1 port 5, spine0 port 2" {
			t.Errorf("two days later: %s", got)
		}
		for _, place := range []string{"spine3", "leaf5,leaf1:5"} {
			call[api.Forgotten](r, `POST /api/v1/forget {"place":"`+place+`"}`)
		}
		if got := r.send(`POST /api/v1/forget {"place":"leaf0"}`); got.Code != http.StatusConflict {
			t.Errorf("forgetting a sound switch: status %d", got.Code)
		}
		r.kill()
		if got := named(r.restart(state).findings()); got != "uneven_uplinks" {
			t.Errorf("once they are forgotten: %s", got)
		}
	}, state)
}

func TestAnObserversFindingsOutlastARestart(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, managed *rig) {
		path := filepath.Join(t.TempDir(), "history")
		r, stop := managed.watchKeeping("H-31", path)
		r.damage()
		before := r.memories()
		stop()
		r, _ = managed.watchKeeping("H-31", path)
		r.expectMemories(before)
	})
}

func TestFindingsOutlastAFailover(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		standby := serve(t, r.Subnet, "H-31")
		time.Sleep(5 * time.Second)
		r.damage()
		before := r.memories()
		if got := standby.send("GET /api/v1/ports"); got.Header().Get("Heddle-As-Of") == "" || standby.send("GET /api/v1/counters").Code != http.StatusServiceUnavailable {
			t.Errorf("the standby passes what it has off as current: %v", got.Header())
		}
		r.kill()
		standby.manager.Await("SUBNET UP", func() bool { return standby.manager.Status().Up })
		standby.expectMemories(before)
		standby.expectFlappingLinkAvoided()
	})
}

func TestARefusedJoinOutlastsTheMasterUntilItSucceeds(t *testing.T) {
	const mgid = "ff12:7777:ffff::7"
	state := keepingState(t.TempDir())
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		expect := func(r *rig, times string) {
			t.Helper()
			if got := r.findings(); named(got) != "join_refused H-2 port 1" || !strings.Contains(got[0].Evidence, times) {
				t.Fatalf("want %s, found %+v", times, got)
			}
		}
		r.join("H-2", mgid)
		expect(r, "1 time")
		r.kill()
		r = r.restart(state)
		expect(r, "1 time")
		standby := serve(t, r.Subnet, "H-7")
		r.join("H-2", mgid)
		time.Sleep(10 * time.Second)
		r.kill()
		standby.manager.Await("SUBNET UP", func() bool { return standby.manager.Status().Up })
		expect(standby, "2 times")

		r = serve(t, r.Subnet, "", state)
		host := satest.Attach(t, r.Network, r.Port("H-2:1"))
		time.Sleep(10 * time.Second)
		record, _ := host.JoinBroadcast()
		_ = record.MGID.UnmarshalText([]byte(mgid))
		if _, status := host.Member(iba.MethodSet, satest.JoinIPoIB, record); status != 0 {
			t.Fatal(status)
		}
		time.Sleep(10 * time.Second)
		r.kill()
		standby.kill()
		if got := r.restart(state).findings(); len(got) > 0 {
			t.Errorf("once it has joined: %+v", got)
		}
	}, state)
}

func TestWhatGoesWhileNobodyLooksIsMissed(t *testing.T) {
	state := keepingState(t.TempDir())
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		time.Sleep(time.Minute)
		r.kill()
		r.inject("PowerOff spine2")
		if got := r.restart(state).findings(); named(got) != "switch_lost spine2" || !strings.Contains(got[0].Evidence, "unseen") {
			t.Errorf("found %+v", got)
		}
	}, state)
}

func TestAnAcknowledgementEndsWithItsFinding(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		r.findings()
		r.inject("Unlink leaf2[5]", "Unlink leaf3[5]")
		call[[]doctor.Finding](r, `POST /api/v1/findings/acknowledge {"kind":"link_down","place":"spine0:3"}`)
		got, metrics := r.findings(), r.send("GET /metrics").Body.String()
		if !got[0].Alarming() || got[1].Alarming() || named(got[1:]) != "link_down leaf2 port 5, spine0 port 3" || !strings.Contains(metrics, `{kind="link_down",severity="warning"} 1`) {
			t.Errorf("found %+v", got)
		}
		if got := r.send(`POST /api/v1/findings/acknowledge {"kind":"flapping"}`); got.Code != http.StatusNotFound {
			t.Errorf("for no finding: status %d", got.Code)
		}
		r.inject("ReLink leaf2[5]")
		r.findings()
		r.inject("Unlink leaf2[5]")
		if got := r.findings(); len(got) != 2 || !got[1].Alarming() {
			t.Errorf("when it is lost again: %+v", got)
		}
	})
}

func TestAReplacedDeviceLeavesOneNotice(t *testing.T) {
	planned, err := topo.Load("fattree2:8")
	var text strings.Builder
	if err != nil || topo.Write(&text, planned) != nil {
		t.Fatal(err)
	}
	plan := testkit.WriteFile(t, "plan.topo", text.String())
	for _, device := range []string{"spine1", "leaf3", "H-9"} {
		for _, restarts := range []bool{false, true} {
			state := keepingState(t.TempDir())
			withPlan := func(c *sm.Config) { c.Settings.CablingPlan = plan }
			run(t, "fattree2:8", func(t *testing.T, r *rig) {
				time.Sleep(time.Minute)
				if restarts {
					r.kill()
				}
				at := r.Port(device)
				r.inject("PowerOff " + device)
				r.Setup.SetGUID(at, 0x77000)
				if device == "H-9" {
					r.Setup.SetGUID(r.Port("H-9:1"), 0x77001)
				}
				r.Setup.Describe(at.Node, "spare")
				r.PowerOn(at.Node)
				if restarts {
					r = r.restart(state, withPlan)
				}
				time.Sleep(5 * time.Second)
				if got := r.findings(); named(got) != "replaced spare" || got[0].Alarming() || !strings.Contains(got[0].Evidence, device) {
					t.Errorf("%s, with a restart %v: %+v", device, restarts, got)
				}
			}, state, withPlan)
		}
	}
}

func TestEventsAreSelectedByTimeAndPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, smtest.New(t, "fattree2:8", sim.Options{}), "")
		time.Sleep(time.Minute)
		r.inject("Unlink H-1", "Unlink H-11")
		middle := url.QueryEscape(time.Now().Add(-time.Second).Format(time.RFC3339))
		r.inject("Unlink leaf2[5]", "Unlink H-12")
		for query, want := range map[string]int{
			"": 4, "place=H-1": 1, "place=H-[1,11-13]": 3, "place=spine0:3": 1, "place=leaf2:5": 1, "place=leaf2": 2, "place=leaf2:1": 0,
			"since=" + middle: 2, "until=" + middle: 2, "place=leaf2&since=" + middle: 1,
		} {
			events := slices.DeleteFunc(call[api.Page[event.Event]](r, "GET /api/v1/events?"+query).Items, func(e event.Event) bool { return e.Kind != "link_down" })
			if len(events) != want {
				t.Errorf("%s: %+v", query, events)
			}
		}
	})
}
