package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func TestPagesHoldEachItemOnceWhileTheListChanges(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		seen := map[string]int{}
		for after := "0"; after != ""; {
			page := call[api.Page[inspect.Node]](r, "GET /api/v1/nodes?limit=5&type=adapter&after="+after)
			for _, node := range page.Items {
				seen[node.Name]++
			}
			r.inject("PowerOff " + page.Items[len(page.Items)-1].Name)
			after = page.Next
		}
		for i := range 32 {
			if name := fmt.Sprint("H-", i); seen[name] != 1 {
				t.Errorf("%s was listed %d times", name, seen[name])
			}
		}
	})
}

func withPartitions(t *testing.T, text string) func(*sm.Config) {
	return func(c *sm.Config) {
		policy, err := partition.Parse(textfile.File{Name: "partitions.conf", Text: text}, c.Settings.Partitions.Options, nil)
		if err != nil {
			t.Fatal(err)
		}
		c.Settings.Partitions = policy
	}
}

func (r *rig) guid(host string) iba.GUID { return r.Plan.Port(r.Port(host + ":1")).GUID }

func TestAPathIsTheOneThatPacketsTake(t *testing.T) {
	run(t, "fattree3:4", func(t *testing.T, r *rig) {
		r.inject("Degrade H-13[1] 1x")
		path := call[inspect.Path](r, "GET /api/v1/path?from=H-2&to=H-13")
		journey := r.Inject(sim.Datagram{From: r.Port("H-2:1"), DLID: path.DLID})
		if len(path.Hops) != 6 || len(journey.Hops) != 6 || path.Gbps != 25 || path.MTU != 4096 || path.Partition != "Default" {
			t.Fatalf("path %+v, journey %+v", path, journey)
		}
		for i, hop := range journey.Hops {
			if want := r.Plan.PortName(hop.Exit); path.Hops[i].From.String() != want {
				t.Errorf("hop %d leaves by %v, want %s", i, path.Hops[i].From, want)
			}
		}
		r.inject("PowerOff H-13")
		path = call[inspect.Path](r, "GET /api/v1/path?from=H-2&to=H-13")
		if !strings.Contains(path.Reason, "H-13 has no link") {
			t.Errorf("to a host that is off: %+v", path)
		}
	})
}

// The requests are those of ib-kubernetes's UFM plugin, byte for byte.
func TestKubernetesIsolatesTenants(t *testing.T) {
	const unknown = "02000000000000a1"
	type listing map[string]struct {
		GUIDs []struct{ GUID, State string }
	}
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		hex := func(host string) string { return fmt.Sprintf("%016x", uint64(r.guid(host))) }
		talk := func(from, to string) bool {
			lid := r.PortStatus(r.Port(to + ":1")).Info.LID
			return len(r.Inject(sim.Datagram{From: r.Port(from + ":1"), DLID: lid, PKey: 0x8005}).Receivers) > 0
		}
		call[map[string]string](r, "GET /ufmRest/app/ufm_version")
		if reason := call[inspect.Path](r, "GET /api/v1/path?from=H-2&to=H-5").Reason; !strings.Contains(reason, "partition") {
			t.Errorf("two limited members have no path because %q", reason)
		}
		call[any](r, fmt.Sprintf(`POST /ufmRest/resources/pkeys {"pkey": "0x0005", "index0": true, "ip_over_ib": true, "membership": "full", "guids": [%q,%q,%q]}`,
			hex("H-2"), hex("H-5"), unknown))
		if !talk("H-2", "H-5") || talk("H-3", "H-5") || r.PortStatus(r.Port("H-2:1")).PKeys[0] != 0x8005 {
			t.Errorf("once it is acknowledged, H-2 has the keys %v", r.PortStatus(r.Port("H-2:1")).PKeys[:3])
		}
		want := fmt.Sprintf("[{%s applied} {%s applied} {%s pending}]", hex("H-2"), hex("H-5"), unknown)
		if got := call[listing](r, "GET /ufmRest/resources/pkeys/?guids_data=true"); fmt.Sprint(got["0x5"].GUIDs) != want {
			t.Errorf("listed %v, want %s", got, want)
		}
		time.Sleep(time.Second)
		if groups := call[api.Page[inspect.Group]](r, "GET /api/v1/groups").Items; !slices.ContainsFunc(groups, func(g inspect.Group) bool { return g.PKey == "0x8005" }) {
			t.Errorf("no broadcast group among %v", groups)
		}

		remove := fmt.Sprintf(`POST /ufmRest/actions/remove_guids_from_pkey {"pkey": "0x0005", "guids": [%q,%q]}`, hex("H-2"), unknown)
		call[any](r, remove)
		call[any](r, remove) // it repeats a call whose answer was lost
		if got := call[listing](r, "GET /ufmRest/resources/pkeys/?guids_data=true"); talk("H-2", "H-5") || len(got["0x5"].GUIDs) != 1 {
			t.Errorf("after the removal, listed %v", got)
		}
		response := r.send(fmt.Sprintf(`POST /ufmRest/actions/remove_guids_from_pkey {"pkey": "0x0009", "guids": [%q]}`, hex("H-3")))
		if response.Code != http.StatusConflict {
			t.Errorf("removing a member of the file gives %d: %s", response.Code, response.Body)
		}
		events := call[api.Page[event.Event]](r, "GET /api/v1/events").Items
		if !slices.ContainsFunc(events, func(e event.Event) bool { return e.Kind == "change" && strings.Contains(e.Details["request"], unknown) }) {
			t.Errorf("no change was logged: %v", events)
		}
	}, withPartitions(t, "storage=0x9: ALL_CAS=limited;"))
}

func TestAMemberThatArrivesLaterIsApplied(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.inject("PowerOff H-5")
		added := call[[]inspect.Member](r, fmt.Sprintf(`POST /api/v1/partitions/add {"pkey":"0x20","guids":["%v"]}`, r.guid("H-5")))
		r.inject("PowerOn H-5")
		later := call[api.Page[inspect.Member]](r, "GET /api/v1/partitions/0x20/members").Items
		if added[0].State != "pending" || len(later) != 1 || later[0].State != "applied" || !slices.Contains(r.PortStatus(r.Port("H-5:1")).PKeys, 0x20) {
			t.Errorf("at first %+v, and later %+v", added, later)
		}
	})
}

func TestADrainSaysWhetherTrafficRemains(t *testing.T) {
	run(t, "fattree3:4", func(t *testing.T, r *rig) {
		for place, remains := range map[string]bool{"core0-0": false, "spine1-0:3": false, "leaf3-1": true} {
			drain := call[inspect.Drain](r, fmt.Sprintf(`POST /api/v1/drain {"place":%q,"force":true}`, place))
			if (drain.Routes > 0) != remains {
				t.Errorf("%s: %+v", place, drain)
			}
		}
		call[any](r, `POST /api/v1/undrain {"place":"core0-0"}`)
		farEnd := r.Plan.Port(r.Port("spine1-0:3")).Peer
		call[any](r, fmt.Sprintf(`POST /api/v1/undrain {"place":"%s:%d"}`, r.Plan.Name(farEnd.Node), farEnd.Num))
		if left := call[[]inspect.Drain](r, "GET /api/v1/drains"); len(left) != 1 || left[0].Node != "leaf3-1" {
			t.Errorf("left: %+v", left)
		}
	})
}

func TestMistakesAreRefusedWithTheirCause(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		for line, want := range map[string]string{
			"GET /api/v1/ports?place=nowhere":                                   "404 no node is called",
			"GET /api/v1/ports?place=leaf1:9":                                   "404 ports 1 to 4",
			"GET /api/v1/ports?place=lid=999":                                   "404 no port has LID 999",
			"GET /api/v1/nodes?match=(":                                         "422 missing closing )",
			"GET /api/v1/nodes?match=cn[1-4]":                                   "404 put it in parentheses",
			"GET /api/v1/ports?place=H-[7-8]":                                   "404 H-8",
			"GET /api/v1/nodes?limit=0":                                         "422 limit",
			"GET /api/v1/nodes?typo=1":                                          "422 unknown query parameter",
			"GET /api/v1/path?from=H-1&to=":                                     "422 required",
			"GET /api/v1/groups/12/members":                                     "422 not a GID",
			"GET /api/v1/partitions/0x44/members":                               "404 no partition 0x0044",
			"GET /metrics?ports=some":                                           "422 all, switch or none",
			`POST /api/v1/drain {"place":"leaf1"}`:                              "409 would strand 2 host ports",
			`POST /api/v1/drain {"place":"spine0"`:                              "400 unexpected end",
			`POST /api/v1/drain {"place":"spine[0-1]"}`:                         "404 where one place is needed",
			`POST /api/v1/undrain {"place":"spine0"}`:                           "409 no drain",
			`POST /api/v1/partitions/add {"pkey":"10","guids":[]}`:              "422 not a P_Key",
			`POST /api/v1/partitions/add {"pkey":"0x8000","guids":[]}`:          "422 not a P_Key",
			`POST /api/v1/partitions/add {"pkey":"0xffff","guids":["0x1"]}`:     "422 default partition",
			`POST /api/v1/partitions/add {"pkey":"0x10","guids":["0x1","H-1"]}`: "422 not a GUID",
			`POST /api/v1/counters/sample {"place":"leaf1","seconds":0.1}`:      "422 name one",
			`POST /api/v1/keys/rotate {}`:                                       "409 m_key_per_port",
			`PATCH /api/v1/settings {"sm_priority":16}`:                         "422 sm_priority",
			`POST /api/v1/drain {"place":"` + strings.Repeat("x", 2<<20) + `"}`: "413 too large",
		} {
			status, text, _ := strings.Cut(want, " ")
			if response := r.send(line); fmt.Sprint(response.Code) != status || !strings.Contains(response.Body.String(), text) {
				t.Errorf("%.80s gives %d %.300s, want %s", line, response.Code, response.Body, want)
			}
		}
		if changes := r.manager.Changes(); len(changes) > 0 {
			t.Errorf("refused requests changed %v", changes)
		}
	})
}

func TestEveryReadIsAnsweredInEveryState(t *testing.T) {
	readAll := func(r *rig, state string, mayBeUnavailable bool) {
		paths := call[struct{ Paths map[string]struct{ Get any } }](r, "GET /api/v1/openapi.json").Paths
		examples := strings.NewReplacer("/jobs/links", "/jobs/links?hosts=H-1,H-3", "/path", "/path?from=H-1&to=H-3", "{node}", "H-0", "{pkey}", "0x7fff", "{mgid}", "ff12:401b:ffff::ffff:ffff", "/path", "/path?from=H-0&to=spine1")
		for path, methods := range paths {
			if methods.Get == nil || strings.HasSuffix(path, "/stream") {
				continue
			}
			if code := r.send("GET " + examples.Replace(path)).Code; code != http.StatusOK && (code != http.StatusServiceUnavailable || !mayBeUnavailable) {
				r.t.Errorf("%s, %s gives %d", state, path, code)
			}
		}
		if code := r.send("GET /metrics").Code; code != http.StatusOK || len(paths) < 20 {
			r.t.Errorf("%s, /metrics gives %d, and OpenAPI has %d paths", state, code, len(paths))
		}
	}
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{})
		s.Unlink(s.Port("H-0:1"))
		master := serve(t, s, "H-0")
		time.Sleep(time.Second)
		readAll(master, "without a link", true)
		if got := named(master.findings()); got != "local_port; not_up" {
			t.Errorf("without a link, found %q", got)
		}
		s.Relink(s.Port("H-0:1"))
		time.Sleep(time.Minute)
		readAll(master, "as master", false)

		standby := serve(t, s, "H-7")
		time.Sleep(time.Minute)
		readAll(standby, "as standby", true)
		if status := call[api.Status](master, "GET /api/v1/status"); len(status.Managers) != 1 || !status.Managers[0].Warm {
			t.Errorf("the master knows of %+v", status.Managers)
		}
		if advice := named(call[api.Diagnosis](master, "GET /api/v1/findings").Advice); advice != "default_keys" {
			t.Errorf("with a standby, the advice is %q", advice)
		}
		if code := standby.send(`POST /api/v1/drain {"place":"spine0"}`).Code; code != http.StatusConflict {
			t.Errorf("a standby answers a drain with %d", code)
		}
	})
}

func FuzzCalls(f *testing.F) {
	f.Add(false, "ports", "place=leaf1:3&limit=2&after=1", "")
	f.Add(false, "path", "from=lid=3&to=H-1", "")
	f.Add(false, "nodes", "match=H-.&type=adapter&after=0x5", "")
	f.Add(true, "drain", "", `{"place":"leaf1:3","note":"x"}`)
	f.Add(true, "partitions/add", "", `{"pkey":"0x42","guids":["0x0002c90300000009"],"index0":true}`)
	f.Fuzz(func(t *testing.T, post bool, path, query, body string) {
		target := (&url.URL{Path: "/api/v1/" + path, RawQuery: query}).String()
		if _, err := url.ParseRequestURI(target); err != nil || strings.Contains(target, " ") || strings.Contains(target, "stream") {
			t.Skip("no request, or one that does not end")
		}
		run(t, "fattree2:4", func(t *testing.T, r *rig) {
			method := map[bool]string{false: "GET ", true: "POST "}[post]
			if response := r.send(method + target + " " + body); response.Code == http.StatusInternalServerError {
				t.Errorf("status 500: %s", response.Body)
			}
		})
	})
}

func TestNoAnswerOrLogLineShowsAKey(t *testing.T) {
	const key = 0x5ec2e75ec2e70000
	keyed := func(c *sm.Config) { c.Settings.MKey, c.Settings.SMKey, c.Settings.SAKey = key+1, key+2, key+3 }
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.Defects.RaiseTrap(r.Port("H-3:1"), iba.TrapBadMKey)
		r.inject("Unlink leaf1[3]")
		if held := r.PortStatus(r.Port("H-3:1")).Info.MKey; held != key+1 {
			t.Fatalf("a port has key %#x", uint64(held))
		}
		described := call[struct{ Paths map[string]map[string]any }](r, "GET /api/v1/openapi.json")
		said := r.send("GET /metrics").Body.String()
		fill := strings.NewReplacer("{node}", "H-3", "{pkey}", "0x7fff", "{mgid}", "ff12:401b:ffff::ffff:ffff")
		for path, methods := range described.Paths {
			if methods["get"] != nil && !strings.HasSuffix(path, "/stream") {
				said += r.send("GET " + fill.Replace(path)).Body.String()
			}
		}
		said = strings.ToLower(said + r.manager.Log())
		if !strings.Contains(said, "sa_key ") || strings.Contains(said, "5ec2e75ec2e7") || strings.Contains(said, fmt.Sprint(uint64(key))[:12]) {
			t.Errorf("the options are missing, or a key shows:\n%s", said)
		}
	}, keyed)
}
