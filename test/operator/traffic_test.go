package operator

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestADrainIsSeenToWorkInCountersAndOnThePage(t *testing.T) {
	t.Parallel()
	m := simulate(t, "fattree2:4")
	sent := func(place string) uint64 {
		time.Sleep(100 * time.Millisecond)
		m.ask("counters", "poll")
		return askJSON[[]inspect.Counters](m, "counters", place)[0].Totals["PortXmitData"]
	}
	expect := func(when, place string, busy bool) {
		t.Helper()
		if before, after := sent(place), sent(place); (after > before) != busy {
			t.Errorf("%s, %s has sent %d words and then %d", when, place, before, after)
		}
	}
	expect("at first", "leaf1:3", true)
	m.ask("drain", "spine0")
	expect("after the drain", "leaf1:3", false)
	expect("after the drain", "leaf1:4", true)
	m.ask("undrain", "spine0", "--wait")
	expect("after the undrain", "leaf1:3", true)

	m.ask("set", "perfmgr_sweep_time_s=1")
	b := visit(t, m)
	b.find("leaf1:3", "leaf1")
	b.await(".rate", "Gb/s")
	m.ask("drain", "spine0")
	b.until(`[...document.querySelectorAll(".rate")].filter(e => /(^|\D)0 b\/s/.test(e.textContent)).length == 2`)
}

func TestInjectAndSimHostTakeTheNamesOfTheCommands(t *testing.T) {
	t.Parallel()
	names := testkit.WriteFile(t, "names", "0x0002c90200000004 \"rack b\"\n0x0002c9030000000c \"head\"\n")
	cmd := exec.Command(testkit.Heddle(t), "sm", "--simulate", "fattree2:4", "--node-name-map", names)
	cmd.Env = append(cmd.Environ(), "SIM_HOST=head")
	m := start(t, cmd)
	if guid := askJSON[api.Status](m, "status").GUID; guid != 0x0002c9030000000d {
		t.Errorf("the manager is on %v", guid)
	}
	m.ask("inject", "Describe", "H-7", "gpu1 mlx5_0")
	m.ask("inject", "Unlink", "rack b[3]")
	m.ask("inject", "PowerOff", "gpu1,H-[4-5]")
	testkit.Eventually(t, "the losses", func() bool {
		return askJSON[api.Status](m, "status").Hosts == 5 && strings.Contains(m.ask("ports", "rack b:3"), "was spine0")
	})
}
