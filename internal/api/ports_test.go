package api_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// port runs a command such as "disable leaf1:3 force", whose answer must be "STATUS TEXT".
func (r *rig) port(command, want string) {
	r.t.Helper()
	words, force := strings.Fields(command), ""
	if len(words) > 2 {
		force = `,"force":true`
	}
	response := r.send(fmt.Sprintf(`POST /api/v1/ports/%s {"place":%q%s}`, words[0], words[1], force))
	if status, text, _ := strings.Cut(want, " "); fmt.Sprint(response.Code) != status || !strings.Contains(response.Body.String(), text) {
		r.t.Fatalf("%s gives %d %s, want %s", command, response.Code, response.Body, want)
	}
}

const nowDisabled, nowActive = `200 "state":"Disabled"`, `200 "state":"Active"`

// expectDisabled compares all simulated ports that are disabled.
func (r *rig) expectDisabled(when, want string) {
	r.t.Helper()
	var got []string
	f, _ := r.ReadBack()
	for i := range f.Present() {
		for at, p := range f.PortsOf(i) {
			if p.Info.PhysicalState == iba.PhysicalDisabled {
				got = append(got, fmt.Sprintf("%s:%d", f.Name(i), at.Num))
			}
		}
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("%s, the disabled ports are %q, want %q", when, got, want)
	}
}

func (r *rig) downs(place string) uint64 { return r.Counters(r.Port(place))[iba.LinkDownedCounter] }

func TestEveryLinkCanBeResetDisabledAndEnabledWithoutTraps(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		for sw := range r.Plan.Switches() {
			r.Defects.LoseTraps(sw, true)
		}
		for _, place := range []string{"leaf0:3", "leaf0:4", "spine0:1", "spine1:1", "leaf1:3", "leaf1:4", "spine0:3", "spine1:3"} {
			before := r.downs(place)
			r.port("reset "+place, nowActive)
			r.Check(r.manager)
			r.port("disable "+place, nowDisabled)
			r.expectDisabled("at once", place)
			r.Check(r.manager)
			r.port("enable "+place, nowActive)
			r.port("enable "+place, nowActive)
			r.Check(r.manager)
			if downs := r.downs(place) - before; downs != 2 {
				t.Errorf("%s went down %d times", place, downs)
			}
		}
	})
}

func TestRoutesLeaveALinkBeforeItIsDisabled(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		f, _ := r.ReadBack()
		r.OnSet(func(sim.Set) {
			for from := range f.Hosts() {
				for _, to := range f.Hosts() {
					if journey := r.Inject(sim.Datagram{From: from, DLID: to.LID}); len(journey.Receivers) != 1 {
						t.Errorf("a packet is lost: %v", journey.Drops)
					}
				}
			}
		})
		r.port("disable leaf1:3", nowDisabled)
	})
}

func TestPortCommandsCutNobodyOffUnlessForced(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.drain("leaf2:3")
		r.port("disable leaf1:3", nowDisabled)
		r.port("disable leaf0:3", nowDisabled)
		for place, want := range map[string]string{
			"leaf1:4": "409 2 host ports would be cut off", "spine1:2": "409 2 host ports would be cut off", "leaf0:4": "409 6 host ports would be cut off",
			"leaf3:1": "409 H-6 port 1 would be cut off", "H-0": "409 the manager's own link", "leaf0:1": "409 the manager's own link",
			"leaf2:4": "409 only drained links", "leaf2": "422 name one port", "nobody": "404 no node",
		} {
			r.port("disable "+place, want)
			r.port("reset "+place, want)
		}
		r.port("reset leaf1:3", "409 is disabled")
		r.expectDisabled("after refusals", "leaf0:3 leaf1:3")

		r.port("reset H-6", nowActive)
		r.port("disable H-6", nowDisabled)
		r.port("disable leaf1:4 force", nowDisabled)
		r.expectDisabled("at the ends that stay within reach", "spine1:2 leaf0:3 leaf1:3 leaf3:1")
		for _, place := range []string{"leaf1:4", "spine0:2", "leaf0:3", "H-6"} {
			r.port("enable "+place, nowActive)
		}
		r.expectDisabled("in the end", "")
		if drains := call[api.Status](r, "GET /api/v1/status").Drains; drains != 1 {
			t.Errorf("%d drains are left", drains)
		}
		r.Check(r.manager)
	})
}

func TestTheManagersOwnLinkIsCutOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{})
		first := serve(t, s, "H-0")
		time.Sleep(time.Minute)
		first.port("reset H-0 force", "504 lost its own link")
		time.Sleep(time.Minute)
		s.Check(first.manager)
		second := serve(t, s, "H-7")
		time.Sleep(time.Minute)
		second.port("disable leaf1:3", "409 only a master")
		first.port("disable H-0 force", "504 lost its own link")
		time.Sleep(time.Minute)
		second.expectDisabled("when forced", "leaf0:1")
		if kept := call[[]inspect.DisabledPort](second, "GET /api/v1/ports/disabled"); len(kept) != 1 || kept[0].Beyond != "H-0" {
			t.Errorf("the new master keeps %+v", kept)
		}
		second.kill()
		first.inject("Reboot leaf0")
		time.Sleep(time.Minute)
		first.expectDisabled("when it is the only way", "")
		if found := fmt.Sprint(first.findings()); !strings.Contains(found, "leaf0 port 1 is not yet disabled") {
			t.Errorf("found %s", found)
		}
	})
}

func TestAPortStaysDisabled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dir := smtest.New(t, "fattree2:4", sim.Options{}), t.TempDir()
		keep := func(c *sm.Config) { c.Settings.CacheDir = dir }
		r := serve(t, s, "H-0", keep)
		time.Sleep(time.Minute)
		r.port("disable leaf1:3", nowDisabled)
		call[any](r, `POST /api/v1/ports/disable {"place":"H-3","note":"bad\u001bcard"}`)
		s.OnSet(func(sim.Set) {
			if s.PortStatus(s.Port("H-3:1")).Info.PortState == iba.PortActive {
				t.Error("the host is Active")
			}
		})
		expect := func(when string) {
			t.Helper()
			time.Sleep(time.Minute)
			r.expectDisabled(when, "leaf1:2 leaf1:3")
			r.inject("Reboot leaf1")
			r.expectDisabled(when+" and a reboot", "leaf1:2 leaf1:3")
			s.Check(r.manager)
			time.Sleep(time.Hour)
		}
		call[any](r, `POST /api/v1/resweep {"kind":"heavy"}`)
		expect("after a reload and a sweep")
		r.kill()
		s.Reboot(s.Port("leaf1").Node)
		r = serve(t, s, "H-0", keep)
		expect("after a restart")
		standby := serve(t, s, "H-7")
		time.Sleep(time.Minute)
		r.kill()
		r = standby
		expect("after a failover")

		time.Sleep(25 * time.Hour)
		if got := r.findings(); len(got) != 2 || got[0].Alarming() || got[1].Alarming() || !strings.Contains(fmt.Sprint(got), `bad\x1bcard`) {
			t.Errorf("found %+v", got)
		}
		s.OnSet(nil)
		r.port("enable H-3", nowActive)
		r.port("enable leaf1:3", nowActive)
		r.inject("Reboot leaf1")
		r.expectDisabled("once enabled", "")
		s.Check(r.manager)
	})
}

func TestAPortThatDoesNotObeyIsUnconfirmed(t *testing.T) {
	for _, conduct := range []string{"refuses", "discards", "ignores"} {
		run(t, "fattree2:4", func(t *testing.T, r *rig) {
			r.port("disable spine1:3", nowDisabled)
			r.inject("Conduct spine1 0x15 " + conduct)
			r.port("reset spine1:4", "504 the reset is not confirmed")
			r.port("disable spine1:2", "504 on spine1 port 2")
			r.port("enable spine1:3", "504 on spine1 port 3")
			time.Sleep(time.Hour)
			if found := fmt.Sprint(r.findings()); !strings.Contains(found, "spine1 port 2 is not yet disabled") {
				t.Errorf("%s: found %s", conduct, found)
			}
			r.expectDisabled(conduct, "spine1:3")
			r.inject("Conduct spine1 0x15 obeys")
			time.Sleep(time.Minute)
			r.expectDisabled("once it obeys", "spine1:2")
			if found := named(r.findings()); r.downs("spine1:4") != 0 || found != "port_disabled leaf1 port 4, spine1 port 2" {
				t.Errorf("%s: %d late resets, and found %s", conduct, r.downs("spine1:4"), found)
			}
			r.Check(r.manager)
		})
	}
}

func TestDeliberateLossesAreNotHeldAgainstTheCable(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.findings()
		for range 6 {
			r.port("reset leaf1:3", nowActive)
			r.port("disable leaf1:3", nowDisabled)
			r.port("enable leaf1:3", nowActive)
		}
		time.Sleep(time.Second)
		if found := named(r.findings()); found != "" || !call[inspect.Use](r, "GET /api/v1/nodes/leaf1:3/use").InUse {
			t.Errorf("found %s", found)
		}
		for range 3 {
			r.inject("Unlink leaf1[3]", "ReLink leaf1[3]")
		}
		if found := named(r.findings()); !strings.HasPrefix(found, "flapping") {
			t.Errorf("after real losses, found %q", found)
		}
	})
}

func TestAPortThatAnotherToolDisabledIsEnabled(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.disable("leaf0", 4)
		remedy := strings.Fields(strings.TrimSuffix(r.findings()[0].Remedy, "."))
		r.port(strings.Join(remedy[len(remedy)-2:], " "), nowActive)
		r.Check(r.manager)
	})
}

func TestPortCommandsOnALossyFabric(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			r := serve(t, smtest.New(t, "fattree2:4", sim.Options{Seed: seed}), "")
			time.Sleep(time.Minute)
			r.Defects.SetUnreliability(0.05, 0, time.Millisecond)
			for _, place := range []string{"leaf1:3", "spine0:1", "leaf2:4"} {
				for _, step := range [][2]string{{"reset", ""}, {"disable", place}, {"enable", ""}} {
					r.port(step[0]+" "+place, "200")
					r.expectDisabled(fmt.Sprintf("with seed %d, after %s", seed, step[0]), step[1])
					time.Sleep(time.Minute)
				}
				if downs := r.downs(place); downs != 2 {
					t.Errorf("with seed %d, %s went down %d times", seed, place, downs)
				}
			}
		})
	}
}

func TestEnablingAHostFindsItsDisabledAdapter(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.inject(`Describe H-2 "gpu1 mlx5_0"`, `Describe H-4 "gpu1 mlx5_1"`)
		r.port("disable gpu1", "404 2 nodes are called")
		r.port("disable leaf1:1 force", nowDisabled)
		r.port("disable leaf2:1 force", nowDisabled)
		r.port("enable gpu1", "422 2 links are disabled")
		r.port("enable leaf1:1", nowActive)
		r.port("enable gpu1", nowActive)
		r.expectDisabled("in the end", "")
	})
}

func TestAResetIsNotSentAgainWhenItsRouteFails(t *testing.T) {
	for _, uplink := range []string{"leaf1:3", "leaf1:4"} {
		run(t, "fattree2:4", func(t *testing.T, r *rig) {
			time.Sleep(time.Minute)
			before, resets := r.downs("leaf1:1"), 0
			r.Defects.SetTamper(r.Port("leaf1").Node, func(request iba.Header, _ []byte) bool {
				return resets > 0 || request.Method != iba.MethodSet || request.Attribute != iba.AttrPortInfo
			})
			r.OnSet(func(set sim.Set) {
				var info iba.PortInfo
				if set.Attribute == iba.AttrPortInfo && info.Decode(set.Data[:]) == nil && info.PhysicalState == iba.PhysicalPolling {
					resets++
					r.Unlink(r.Port(uplink))
				}
			})
			r.port("reset leaf1:1 force", "200")
			if downs := r.downs("leaf1:1") - before; downs != 1 || resets != 1 {
				t.Errorf("without %s, %d Sets took the link down %d times", uplink, resets, downs)
			}
		})
	}
}

func TestDisablingWaitsForTheOtherWayToASwitch(t *testing.T) {
	for _, uplinks := range [][2]string{{"leaf1:3", "leaf1:4"}, {"leaf1:4", "leaf1:3"}} {
		run(t, "fattree2:4", func(t *testing.T, r *rig) {
			time.Sleep(time.Minute)
			other := r.Port(uplinks[1])
			r.Defects.SetLossRate(other, 1, 0)
			time.AfterFunc(500*time.Millisecond, func() { r.Defects.SetLossRate(other, 0, 0) })
			r.port("disable "+uplinks[0], nowDisabled)
			r.expectDisabled("once the other link works again", uplinks[0])
		})
	}
}
