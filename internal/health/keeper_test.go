package health_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
)

// succeed ends the manager, and starts another with a copy of its memory.
func (r *rig) succeed(meanwhile ...string) {
	r.manager.Kill()
	r.stop()
	for _, command := range meanwhile {
		r.console("%s", command)
	}
	records := r.memory.ForStandby().Export()
	r.memory = history.Open("", 2, slog.Default())
	r.memory.Merge(records)
	r.manage()
	r.watch()
	wait(0)
}

func (r *rig) verdict() (text string) {
	for _, f := range r.Findings(r.fabric()) {
		text += fmt.Sprintln(f.Kind, f.Notice, r.fabric().PortName(f.Port), f.Work)
	}
	return text
}

func TestFindingsOutlastTheManager(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.console(`BitErrors "leaf0"[8] 4e-4`) // and then they are over
		r.readings(1)
		for _, command := range []string{
			`BitErrors "leaf0"[8] 0`, `Fade "leaf1"[6] tx 3.5`, `BitErrors "leaf2"[5] 8e-5 lane 3`, `BitErrors "leaf2"[1] 3e-5 lane 1`, `Heat "spine2" 108`,
		} {
			r.console("%s", command)
		}
		r.readings(2)
		r.wantFindings("switch_hot at spine2:0", "light_falling at leaf1:6", "ber_high at leaf2:5", "ber_rising at leaf2:1")
		before, module := r.verdict(), fmt.Sprint(r.end("leaf1:6").Module.Faults)
		r.log.Reset()
		for range 2 {
			r.succeed()
			equal(t, "at once", r.verdict(), before)
			r.readings(1)
			equal(t, "after the first reading", r.verdict(), before)
		}
		r.readings(1)
		equal(t, "after the next", r.verdict(), before)
		equal(t, "the module's faults", fmt.Sprint(r.end("leaf1:6").Module.Faults), module)
		equal(t, "what is logged as new", r.log.String(), "")
	})
}

func TestWhatHappensToCablesBetweenTwoManagersIsSeen(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.console(`Fade "leaf1"[6] tx 3.5`)
		r.console(`Fade "leaf0"[6] tx 3.5`)
		r.console(`Fade "H-5"[1] tx 3.5`)
		r.readings(1)
		r.console(`PowerOff "H-5"`)
		r.readings(1)
		worn := r.serial("leaf1:6")
		r.succeed(`Unlink "leaf1"[4]`, `Move "leaf1"[6] "leaf1"[4]`, `Swap "leaf0"[6]`, `Fade "leaf2"[7] tx 3`)
		r.readings(1)
		r.console(`PowerOn "H-5"`)
		wait(30 * time.Second)
		if got := r.verdict(); strings.Count(got, health.LightFalling) != 3 || strings.Count(got, "\n") != 3 {
			t.Fatalf("found\n%s", got)
		}
		contains(t, r.verdict(), "leaf1 port 4", "leaf2 port 7", "H-5 port 1")
		if m := r.end("leaf1:4").Module; m.SerialNumber != worn || len(m.Earlier) != 1 || m.Earlier[0].Place != "leaf1 port 6" || len(m.Faults) != 1 {
			t.Errorf("the module is %+v", m)
		}
	})
}

func TestADamagedMemoryCostsOnlyItself(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.console(`BitErrors "leaf2"[5] 8e-5`)
		r.console(`Fade "leaf1"[6] tx 3.5`)
		random := rand.New(rand.NewPCG(1, 1))
		for range 20 {
			r.readings(1)
			damaged := map[string]string{}
			r.memory.Modules().Each(func(key, value string) {
				data := []byte(value)
				data[random.IntN(len(data))] = byte(random.Uint32())
				damaged[key[:len(key)-random.IntN(8)/7*9]] = string(data[:len(data)-random.IntN(2)])
			})
			r.memory.Modules().Replace(maps.All(damaged))
			r.succeed()
			r.readings(1)
			if _, err := json.Marshal(r.cables()); err != nil {
				t.Fatal(err)
			}
		}
	})
}
