package cli

import (
	"context"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/lnet"
)

func TestASlowPeerIsShownWithItsPathAndItsFindings(t *testing.T) {
	binary := testkit.Heddle(t)
	t.Setenv("OSM_CACHE_DIR", t.TempDir())
	t.Setenv("HEDDLE_MANAGER", "")
	hosts := map[string][]string{"127.0.0.1": {"n0"}, "127.0.0.2": {"n1-ib0", "n1"}, "127.0.0.3": {"n2"}, "127.0.0.4": {"n3"}, "127.0.0.5": {"n9"}}
	report := func(slow string) string {
		paths := &lnetPaths{network: &lnettool.Network{Source: netip.MustParseAddr("127.0.0.1")},
			names: func(_ context.Context, addr netip.Addr) []string { return hosts[addr.String()] }}
		c := lnetComparison{Results: []lnettool.Measurement{
			{Target: lnettool.Target{NID: lnet.MustParseNID(slow)}, Slow: true}, {Target: lnettool.Target{NID: lnet.MustParseNID("127.0.0.4@o2ib")}},
		}}
		c.trace(t.Context(), paths)
		var text strings.Builder
		out := newTable(&text)
		for _, way := range c.Paths {
			way.print(out)
		}
		out.flush()
		return text.String()
	}
	if text := report("127.0.0.2@o2ib"); text != "" {
		t.Errorf("without a manager:\n%s", text)
	}

	topology := "Switch 8 \"sw\"\n[1] \"n0\"[1]\n[2] \"n1\"[1]\n[3] \"n2\"[1]\n[4] \"n3\"[1]\n"
	for _, port := range []string{"0\"\n[1] \"sw\"[1]", "1\"\n[1] \"sw\"[2]", "2\"\n[1] \"sw\"[3]", "3\"\n[1] \"sw\"[4]"} {
		topology += "\nHca 1 \"n" + port + "\n"
	}
	manager := testkit.Start(t, exec.Command(binary, "sm", "--simulate", testkit.WriteFile(t, "lab.topo", topology)))
	defer manager.Stop()
	manager.WaitFor("SUBNET UP")
	testkit.Eventually(t, "bad cable", func() bool {
		return exec.Command(binary, "inject", "Rate", "sw[2]", "SymbolErrorCounter", "5000").Run() == nil
	})
	testkit.Eventually(t, "finding on the path", func() bool { return strings.Contains(report("127.0.0.2@o2ib"), "sw port 2, cabled to n1") })
	for nid, want := range map[string]string{
		"127.0.0.2@o2ib": "Path from 127.0.0.1@o2ib to 127.0.0.2@o2ib:\nn0 port 1 (LID",
		"127.0.0.3@o2ib": "no findings on this path",
		"127.0.0.5@o2ib": `by none of the names ["n9"]`,
		"127.0.0.6@o2ib": "neither a host name nor an entry",
	} {
		if text := report(nid); !strings.Contains(text, want) || strings.Contains(text, "n3") {
			t.Errorf("%s: want %q in:\n%s", nid, want, text)
		}
	}
	if text := report("127.0.0.2@tcp"); text != "" {
		t.Errorf("for a tcp NID:\n%s", text)
	}
}
