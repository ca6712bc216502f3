// Package simserve_test judges the simulator by programs that know nothing of it.
package simserve_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// ask runs a console command and returns what it printed.
func ask(t *testing.T, lab *testkit.Lab, command string) string {
	t.Helper()
	before := len(lab.Log())
	lab.Console("%s\nend-of-answer", command)
	var answer string
	testkit.Eventually(t, "an answer to "+command, func() (found bool) {
		answer, _, found = strings.Cut(lab.Log()[before:], `# unknown command "end-of-answer"; try Help`+"\n")
		return found
	})
	return answer
}

func mustMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no %q in:\n%s", pattern, text)
		}
	}
}

func bringUp(t *testing.T, fabric string, args ...string) (*testkit.Lab, *testkit.Process) {
	t.Helper()
	testkit.Need(t, "opensm")
	lab := testkit.StartServe(t, fabric)
	opensm := lab.StartOpenSM("", args...)
	opensm.WaitFor("SUBNET UP")
	return lab, opensm
}

func checkUp(t *testing.T, fabric string, args ...string) {
	lab, opensm := bringUp(t, fabric, args...)
	if dump := ask(t, lab, "Dump"); strings.Contains(dump, "Init/") || strings.Contains(dump, "Armed/") {
		t.Errorf("some ports are not Active:\n%.2000s", dump)
	}
	mustMatch(t, ask(t, lab, "Violations"), `^violations: 0\n`)
	mustMatch(t, ask(t, lab, "Stats"), `\(0 for want of a VL15 buffer\)`)
	if log := opensm.Log(); strings.Contains(log, " ERR ") {
		t.Errorf("OpenSM complained:\n%.3000s", log)
	}
}

func TestOpenSMBringsUpShapes(t *testing.T) {
	for _, c := range [][]string{{"fattree:648"}, {"fattree2:8", "--qos"}, {"torus:3,3,3,1", "--lmc", "2"}} {
		t.Run(strings.Join(c, " "), func(t *testing.T) { checkUp(t, c[0], c[1:]...) })
	}
}

func TestOpenSMBringsUpRealSites(t *testing.T) {
	for _, name := range []string{"tiny", "fdr-145", "ndr-dgx", "plafrim", "plafrim2", "psmn-x5"} {
		t.Run(name, func(t *testing.T) { checkUp(t, testkit.Shared(t, "samples/fabrics/"+name+".topo")) })
	}
}

func TestOpenSMRepairsAfterTrap(t *testing.T) {
	lab, opensm := bringUp(t, "fattree2:8", "--sweep", "0")
	ask(t, lab, `Reboot "spine0"`)
	opensm.WaitForCount("SUBNET UP", 2)
	testkit.Eventually(t, "an Active spine", func() bool { return !strings.Contains(ask(t, lab, `Dump "spine0"`), "Init/") })
	mustMatch(t, opensm.Log(), `num:128`)
}

func TestDiagnostics(t *testing.T) {
	testkit.Need(t, "ibnetdiscover")
	lab, _ := bringUp(t, "fattree2:8")
	seen, err := topo.Load(testkit.WriteFile(t, "seen.topo", lab.Run("H-3", "ibnetdiscover")))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := len(seen.Nodes)-1, 32+8+4; got != want {
		t.Errorf("ibnetdiscover saw %d nodes, want %d", got, want)
	}
	lid := regexp.MustCompile(`LID (\d+)`).FindStringSubmatch(ask(t, lab, `Dump "H-20"`))[1]
	mustMatch(t, lab.Run("H-3", "smpquery", "portinfo", lid), `LinkState:\.+Active`, `NeighborMTU:\.+4096`, `LinkSpeedExtActive:\.+25\.78`)
	mustMatch(t, lab.Run("H-3", "sminfo"), `SMINFO_MASTER`)
	mustMatch(t, lab.Run("H-3", "saquery", "NodeRecord", lid), `NodeDescription\.+H-20`)

	ask(t, lab, `PerformanceSet "H-20"[1] PortCounters.SymbolErrorCounter=70000`)
	ask(t, lab, `PerformanceSet "H-20"[1] PortCountersExtended.PortRcvData=5000000000`)
	ask(t, lab, `Redirect "H-20" on`)
	mustMatch(t, lab.Run("H-3", "perfquery", "-r", lid, "1"), `SymbolErrorCounter:\.+65535`)
	mustMatch(t, lab.Run("H-3", "perfquery", lid, "1"), `SymbolErrorCounter:\.+0\n`)
	mustMatch(t, lab.Run("H-3", "perfquery", "-x", lid, "1"), `PortRcvData:\.+5000000000`, `SymbolErrorCounter:\.+70000`)
}

func TestKilledManagerGivesUpItsPort(t *testing.T) {
	lab, opensm := bringUp(t, "fattree2:4")
	opensm.Kill()
	lab.StartOpenSM("").WaitFor("SUBNET UP")
	mustMatch(t, ask(t, lab, "Attached"), `^client 0: .*\n$`)
}

func TestConsoleFiles(t *testing.T) {
	lab := testkit.StartServe(t, "fattree2:4")
	script := testkit.WriteFile(t, "script", "\ufeff# a comment\r\nunlink \"H-0\"[1]\r\n\r\nUnlink \"nobody\"\r\n")
	mustMatch(t, ask(t, lab, "!"+script), `script:4: .*no node "nobody"`)
	mustMatch(t, ask(t, lab, `Dump "H-0"`), `Down/Polling`)
	lab.Console("Quit")
	if lab.Wait() != 0 {
		t.Errorf("Quit ended with %v", lab.Cmd.ProcessState)
	}
}
