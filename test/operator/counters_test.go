package operator

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

func onIBSim(t testing.TB, shape string, flags ...string) (*testkit.Lab, manager) {
	t.Helper()
	f, err := topo.Load(shape)
	var text strings.Builder
	if err != nil || topo.Write(&text, f) != nil {
		t.Fatal(shape, err)
	}
	lab := testkit.StartIBSim(t, testkit.WriteFile(t, "fabric.topo", text.String()))
	return lab, awaitUp(t, lab.StartSM("", flags...))
}

func TestCountersEqualPerfquerys(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "perfquery")
	lab, m := onIBSim(t, "fattree2:4", "--sweep", "0", "-F", testkit.WriteFile(t, "opensm.conf", "perfmgr_ignore_cas TRUE\n"))
	// Nothing is sent to the host behind this port, so its counters stand still.
	port := askJSON[[]inspect.Port](m, "ports", "leaf2:1")[0]
	planted := []string{
		"SymbolErrorCounter=65535", "LinkErrorRecoveryCounter=2", "LinkDownedCounter=3", "PortRcvErrors=404", "PortRcvRemotePhysicalErrors=505",
		"PortRcvSwitchRelayErrors=606", "PortXmitDiscards=707", "PortXmitConstraintErrors=88", "PortRcvConstraintErrors=99",
		"LocalLinkIntegrityErrors=10", "ExcessiveBufferOverrunErrors=11", "VL15Dropped=1212", "PortXmitWait=1313131",
	}
	for _, counter := range planted {
		lab.Console(`PerformanceSet "leaf2"[1] PortCounters.%s`, counter)
	}
	for i, counter := range []string{"XmitData", "RcvData", "XmitPkts", "RcvPkts", "UnicastXmitPkts", "UnicastRcvPkts", "MultiCastXmitPkts"} {
		lab.Console(`PerformanceSet "leaf2"[1] PortCountersExtended.Port%s=%d`, counter, 1000+i)
	}
	query := func(flags ...string) string {
		return lab.Run("", "perfquery", append(flags, fmt.Sprint(port.LID), "1")...)
	}
	testkit.Eventually(t, "the last counter", func() bool { return strings.Contains(query("-x"), "1006") })
	m.ask("counters", "poll")

	got, want := askJSON[[]inspect.Counters](m, "counters", "leaf2:1")[0].Totals, map[string]uint64{}
	for _, line := range regexp.MustCompile(`(?m)^(\w+):\.+(\d+)$`).FindAllStringSubmatch(query()+query("-x"), -1) {
		want[line[1]], _ = strconv.ParseUint(line[2], 10, 64)
	}
	for name, total := range got {
		if theirs, printed := want[name]; !printed || theirs != total {
			t.Errorf("%s is %d, and perfquery says %d", name, total, want[name])
		}
	}
	if len(got) != len(planted)+8 {
		t.Errorf("heddle has %d counters: %v", len(got), got)
	}
}
