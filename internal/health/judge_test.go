package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/sim"
)

func TestAFadingOpticIsNamedBeforeAPacketIsLost(t *testing.T) {
	for _, c := range []struct{ name, before, fade, end string }{
		{"laser", "", `"leaf1"[6] tx 12 lane 2`, "leaf1:6"},
		{"far laser", "", `"spine1"[2] tx 12`, "spine1:2"},
		{"receiver", "", `"leaf1"[6] rx 12 lane 0`, "leaf1:6"},
		{"active cable", "", `"H-5"[1] tx 12 lane 3`, "H-5:1"},
		{"old firmware", "coarse", `"leaf1"[6] tx 12 lane 1`, "leaf1:6"},
		{"receiver, old firmware", "coarse", `"spine1"[2] rx 12`, "spine1:2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onFabric(t, small, sim.Options{}, func(t *testing.T, r *rig) {
				if c.before != "" {
					r.console(`Registers "leaf1" %s`, c.before)
					r.console(`Registers "spine1" %s`, c.before)
				}
				r.watch()
				r.readings(2)
				r.console("Fade %s over 4h", c.fade)
				near := r.Port(c.end)
				lost := func() uint64 {
					return r.Counters(near)[iba.PortRcvErrors] + r.Counters(r.Plan.Port(near).Peer)[iba.PortRcvErrors]
				}
				var named time.Time
				for began := time.Now(); lost() == 0; r.readings(1) {
					for _, found := range r.Findings(r.fabric()) {
						if found.Port != r.at(c.end) || !strings.Contains(found.Work, r.serial(c.end)) {
							t.Fatalf("the wrong part is blamed: %+v", found)
						}
						if named.IsZero() {
							named = time.Now()
						}
					}
					if time.Since(began) > 4*time.Hour {
						t.Fatal("the link never lost a packet")
					}
				}
				if named.IsZero() || time.Since(named) < time.Hour {
					t.Errorf("it was named at %v, and lost a packet by %v", named, time.Now())
				}
				equal(t, "reports of falling light", strings.Count(r.log.String(), "event=light_falling"), 1)
			})
		})
	}
}

func TestEachFaultIsFound(t *testing.T) {
	for _, c := range []struct {
		console, finding, text string
	}{
		{`Fade "leaf1"[6] fibre 3.5`, "light_falling at spine1:2", "replace the fibre"},
		{`Fade "leaf1"[6] tx 3.5`, "light_falling at leaf1:6", "replace the transceiver at leaf1 port 6 (Simulated SR4-NDR"},
		{`BitErrors "leaf2"[5] 4e-4 lane 3`, "ber_high at leaf2:5", "more bit errors than FEC corrects"},
		{`BitErrors "leaf2"[5] 8e-5 lane 3`, "ber_high at leaf2:5", "lane 3 has a raw BER of 8.0e-05"},
		{`BitErrors "leaf2"[1] 3e-5 lane 1`, "ber_rising at leaf2:1", "replace the cable at leaf2 port 1"},
		{`Heat "leaf0"[7] 77`, "module_hot at leaf0:7", "77 °C, and its alarm is at 80"},
		{`Heat "spine2" 108`, "switch_hot at spine2:0", "Sensor 0 (asic) is at 108 °C"},
		{`Fan "spine2" 4 1200`, "fan at spine2:0", "Fan 4 is too slow, at 1200 rpm"},
		{`Firmware "H-3" 28.36.1010`, "firmware_differs at H-3:0", "ConnectX-7 with PSID SIM_000004129: 28.39.1002 on 11; 28.36.1010 on H-3."},
	} {
		t.Run(c.console, func(t *testing.T) {
			watching(t, func(t *testing.T, r *rig) {
				r.wantFindings()
				r.console("%s", c.console)
				r.readings(2)
				found := r.wantFindings(c.finding)[0]
				contains(t, found.Summary+found.Evidence+found.Work, c.text)
			})
		})
	}
}

func TestOneReadingFindsWhatIsAlreadyBad(t *testing.T) {
	onFabric(t, small, sim.Options{}, func(t *testing.T, r *rig) {
		r.console(`Fade "leaf0"[5] tx 6`)
		r.console(`Fade "leaf1"[5] rx 4.8 lane 2`)
		r.console(`Fade "spine3"[3] tx 4.6 lane 1`)
		r.console(`BitErrors "leaf2"[5] 9e-5`)
		r.watch()
		if err := r.Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
		findings := r.wantFindings("light_low at leaf0:5", "light_uneven at leaf1:5", "light_uneven at spine3:3", "ber_high at leaf2:5")
		equal(t, "errors from before our time are a notice", findings[3].Notice, true)
	})
}

func TestASuddenFadeBetweenTwoReadsIsLaidToItsLaser(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		// A switch is read before its hosts, and this host takes until the switch is done.
		r.console(`Slow "H-5" 600ms`)
		for replies := r.countReplies("leaf1"); replies.Load() == 0; {
			wait(100 * time.Millisecond)
		}
		wait(500 * time.Millisecond)
		r.console(`Fade "leaf1"[2] tx 3.5`)
		r.readings(1)
		r.wantFindings("light_falling at leaf1:2")
	})
}

func TestAModuleKeepsItsHistoryInAnotherPort(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		worn := r.serial("leaf1:6")
		r.console(`Fade "leaf1"[6] tx 3.5`)
		r.readings(1)
		r.console(`Unlink "leaf1"[4]`)
		// Its old port is last read with the link down and the module still in it.
		r.console(`BitErrors "spine1"[2] 0.1`)
		wait(30 * time.Second)
		r.console(`BitErrors "spine1"[2] 0`)
		r.console(`Move "leaf1"[6] "leaf1"[4]`)
		wait(30 * time.Second)
		r.wantFindings("light_falling at leaf1:4")
		m := r.end("leaf1:4").Module
		if m.SerialNumber != worn || len(m.Earlier) != 1 || m.Earlier[0].Place != "leaf1 port 6" || len(m.Faults) != 1 || m.Faults[0].Kind != health.LightFalling {
			t.Errorf("the module is %+v", m)
		}

		r.console(`Swap "leaf1"[4]`)
		wait(30 * time.Second)
		r.wantFindings()
		if m := r.end("leaf1:4").Module; m.SerialNumber != r.serial("leaf1:4") || m.Earlier != nil || m.Faults != nil {
			t.Errorf("the new module is %+v", m)
		}
	})
}

func TestACableKeepsItsHistoryWhileItsHostIsOff(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.console(`Fade "H-5"[1] tx 3.5`)
		r.readings(1)
		r.console(`PowerOff "H-5"`)
		r.readings(1)
		r.wantFindings()
		r.console(`PowerOn "H-5"`)
		wait(30 * time.Second)
		r.wantFindings("light_falling at H-5:1")
	})
}

func TestNewPartsAreNotHeldToTheOldOnes(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.console(`BitErrors "leaf0"[6] 1e-4`)
		r.readings(1)
		r.console(`Swap "leaf0"[6]`)
		r.console(`Fade "leaf0"[6] tx 3.5`) // it is weaker from the start, and steady
		r.readings(2)
		r.wantFindings()
		equal(t, "the far end's bit errors are known", r.end("spine1:1").Unknown, "")
	})
}

func TestASwapThatGoesUnseenStartsBothEndsAfresh(t *testing.T) {
	onFabric(t, small, sim.Options{}, func(t *testing.T, r *rig) {
		r.blind = true
		r.watch()
		r.readings(1)
		r.console(`BitErrors "leaf0"[6] 1.5e-4`)
		r.console(`Fade "leaf0"[6] tx 7.2`)
		r.readings(1)
		wait(interval * 9 / 10)
		r.console(`Swap "leaf0"[6]`)
		r.readings(1)
		r.wantFindings()
	})
}

func TestALostLinkHasTheFirmwaresReason(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		equal(t, "before any loss", r.WhyDown(r.fabric(), r.at("leaf1:6")), "")
		r.console(`Fade "leaf1"[6] tx 4`)
		r.readings(1)
		r.console(`Fade "leaf1"[6] tx 10`)
		r.console(`Unlink "leaf2"[7]`)
		wait(15 * time.Second)
		contains(t, r.WhyDown(r.fabric(), r.at("spine1:2")), "at spine1 port 2: high bit error rate; at the other end: remote fault.", r.serial("leaf1:6"))
		contains(t, r.WhyDown(r.fabric(), r.at("leaf2:7")), "cable unplugged")
		cables := r.cables()
		health.Rank(cables, "health")
		equal(t, "the first three cables", cables[0].Status+cables[1].Status+cables[2].Status, "downdownok")

		r.manager.Kill()
		r.stop()
		r.manage()
		r.watch()
		r.readings(1)
		contains(t, r.WhyDown(r.fabric(), r.at("spine2:3")), "cable unplugged")
	})
}
