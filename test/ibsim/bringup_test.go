// Package ibsim_test runs heddle on ibsim, beside OpenSM and the standard diagnostics.
package ibsim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func startIBSim(t *testing.T, shape string) *testkit.Lab {
	t.Helper()
	f, err := topo.Load(shape)
	var text strings.Builder
	if err != nil || topo.Write(&text, f) != nil {
		t.Fatal(err)
	}
	return testkit.StartIBSim(t, testkit.WriteFile(t, "topology", text.String()))
}

func discover(t *testing.T, lab *testkit.Lab) *fabric.Fabric {
	t.Helper()
	f, err := topo.Parse(textfile.File{Name: "ibnetdiscover", Text: lab.Run("H-1", "ibnetdiscover")})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// dumped waits for one of a manager's dump files to have the text.
func dumped(t *testing.T, sm *testkit.Process, name, text string) (dump string) {
	t.Helper()
	testkit.Eventually(t, name, func() bool {
		content, _ := os.ReadFile(filepath.Join(sm.Dir, name))
		dump = string(content)
		return strings.Contains(dump, text)
	})
	return dump
}

var routeRow = regexp.MustCompile(`(?m)^0x([0-9a-f]{4}) (\d{3})`)

// exits reads the rows that ibroute and the table dump have in common.
func exits(table string) map[iba.LID]int {
	all := map[iba.LID]int{}
	for _, row := range routeRow.FindAllStringSubmatch(table, -1) {
		lid, _ := strconv.ParseUint(row[1], 16, 16)
		all[iba.LID(lid)], _ = strconv.Atoi(row[2])
	}
	return all
}

func TestDiagnosticsAgreeWithWhatHeddleBelieves(t *testing.T) {
	lab := startIBSim(t, "fattree3:4,cut=0.05,shuffle")
	sm := lab.StartSM("H-0", "-D", "0x43")
	sm.WaitFor("SUBNET UP")
	f := discover(t, lab)

	links, lids := dumped(t, sm, "opensm-subnet.lst", "LOG=ACT"), dumped(t, sm, "guid2lid", "0x")
	ends := 0
	for i, n := range f.Present() {
		for num, p := range n.Ports {
			r := fabric.PortRef{Node: i, Num: uint8(num)}
			if f.IsEndPort(r) && !strings.Contains(lids, fmt.Sprintf("%v 0x%04x", p.GUID, uint16(p.Info.LID))) {
				t.Errorf("%s has LID %d, which is not in guid2lid", f.PortName(r), p.Info.LID)
			}
			if !p.Peer.Valid() {
				continue
			}
			ends++
			link := fmt.Sprintf(`(?mi)^{[^{]*NodeGUID:%016x.*PN:%02x } {.*NodeGUID:%016x.*PN:%02x }`,
				uint64(n.Info.NodeGUID), num, uint64(f.Nodes[p.Peer.Node].Info.NodeGUID), p.Peer.Num)
			if !regexp.MustCompile(link).MatchString(links) {
				t.Errorf("heddle lacks the link at %s", f.PortName(r))
			}
		}
	}
	if listed := strings.Count(links, "\n"); listed != ends {
		t.Errorf("heddle lists %d link ends, and ibnetdiscover %d", listed, ends)
	}

	believed := map[fabric.NodeIndex]map[iba.LID]int{}
	tables := strings.SplitAfter(dumped(t, sm, "opensm-lfts.dump", "lids dumped"), "lids dumped")
	for sw, n := range f.Switches() {
		believed[sw] = exits(tables[slices.IndexFunc(tables, func(table string) bool { return strings.Contains(table, " guid "+n.Info.NodeGUID.String()) })])
		if held := exits(lab.Run("H-1", "ibroute", fmt.Sprint(n.Ports[0].Info.LID))); fmt.Sprint(held) != fmt.Sprint(believed[sw]) || len(held) != 36 {
			t.Errorf("%s holds %v, and heddle believes %v", f.Name(sw), held, believed[sw])
		}
	}

	from, _ := topo.Find(f, "H-2:1")
	to, _ := topo.Find(f, "H-15:1")
	want := []string{"1"}
	for at := f.Port(from).Peer.Node; at != to.Node; {
		exit := believed[at][f.Port(to).Info.LID]
		want, at = append(want, fmt.Sprint(exit)), f.Nodes[at].Ports[exit].Peer.Node
	}
	var got []string
	trace := lab.Run("H-1", "ibtracert", fmt.Sprint(f.Port(from).Info.LID), fmt.Sprint(f.Port(to).Info.LID))
	for _, hop := range regexp.MustCompile(`(?m)^\[(\d+)\] ->`).FindAllStringSubmatch(trace, -1) {
		got = append(got, hop[1])
	}
	if !slices.Equal(got, want) {
		t.Errorf("ibtracert leaves by ports %v, and heddle believes %v", got, want)
	}
}
