package cables

import (
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/ibsim"
)

// manage brings the lab's fabric up, and returns a monitor that has yet to read it.
func manage(t *testing.T, lab *testkit.Lab) (*fabric.Fabric, *health.Monitor) {
	port, err := ibsim.Open(ibsim.Options{Socket: lab.Name, Host: "H-0"})
	if err != nil {
		t.Fatal(err)
	}
	log, settings := slog.New(slog.DiscardHandler), config.DefaultSettings()
	settings.CacheDir, settings.DumpDir = "", ""
	m := sm.New(sm.Config{Port: port, Settings: settings, Log: log})
	monitor := health.New(health.Config{
		Mux: m.Mux(), Perf: mad.NewClient(m.Mux(), mad.ClientOptions{}, iba.ClassPerf), Log: log,
		Options: func() health.Options { return health.DefaultOptions }, Subnet: m.Serving, Busy: m.Busy, Losses: m.Losses,
	})
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(t.Context()) }) // a failure shows as a subnet that is not up
	running.Go(func() { monitor.Run(t.Context()) })
	t.Cleanup(running.Wait)
	testkit.Eventually(t, "SUBNET UP", func() bool { return m.Serving() != nil })
	return m.Serving().Fabric, monitor
}

// sum adds the numbers on the lines whose name matches.
func sum(t *testing.T, output, name string) (total uint64) {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^`+name+`:[. ]*(\w+)$`).FindAllStringSubmatch(output, -1)
	if lines == nil {
		t.Fatalf("no %s in:\n%s", name, output)
	}
	for _, line := range lines {
		value, err := strconv.ParseUint(line[1], 0, 64)
		if err != nil {
			t.Fatal(err)
		}
		total += value
	}
	return total
}

func TestPerfqueryAndVendstatPrintWhatHeddleDoes(t *testing.T) {
	testkit.Need(t, "perfquery")
	lab := testkit.StartServe(t, "fattree2:4,2,speed=HDR,hostspeed=EDR")
	lab.Console(`BitErrors "leaf1" [1] 1.9e-4 lane 1`)
	lab.Console(`BitErrors "leaf1" [3] 1.9e-4 lane 2`)
	lab.Console(`Firmware "leaf1" 27.2010.6102`)
	f, monitor := manage(t, lab)
	var leaf fabric.NodeIndex
	for i := range f.Switches() {
		if f.Name(i) == "leaf1" {
			leaf = i
		}
	}
	lid := fmt.Sprint(f.Nodes[leaf].Ports[0].LID)
	tools := func() [3]string {
		return [...]string{
			lab.ExecOutput("H-1", "perfquery", "-T", lid, "1"), lab.ExecOutput("H-1", "perfquery", "-T", lid, "3"), lab.ExecOutput("H-1", "vendstat", "-N", lid),
		}
	}
	// The counters run on, so heddle's must lie between two of the tools' readings.
	var before [3]string
	testkit.Eventually(t, "an uncorrectable block", func() bool {
		before = tools()
		return sum(t, before[0], `FECUncorrectableBlockCtrLane\d+`) > 0
	})
	if err := monitor.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	plain, rs, device := monitor.End(f, fabric.PortRef{Node: leaf, Num: 1}).FEC, monitor.End(f, fabric.PortRef{Node: leaf, Num: 3}).FEC, monitor.Device(f, leaf)
	after := tools()
	if plain == nil || rs == nil || device.Uptime == nil {
		t.Fatalf("heddle has %v, %v and %+v", plain, rs, device)
	}
	for _, c := range []struct {
		tool        int
		name        string
		ours, slack uint64
	}{
		{0, `FECCorrectableBlockCtrLane\d+`, uint64(plain.CorrectedBlocks), 0},
		{0, `FECUncorrectableBlockCtrLane\d+`, uint64(plain.UncorrectableBlocks), 0},
		{1, "PortFECCorrectableBlockCtr", uint64(rs.CorrectedBlocks), 0},
		{1, "PortFECUncorrectableBlockCtr", uint64(rs.UncorrectableBlocks), 0},
		{2, "hw_dev_id", uint64(device.DeviceID), 0},
		{2, "hw_uptime", uint64(*device.Uptime), 1}, // heddle counts on from its reading, in whole seconds
	} {
		if low, high := sum(t, before[c.tool], c.name), sum(t, after[c.tool], c.name); c.ours < low || c.ours > high+c.slack {
			t.Errorf("%s went from %d to %d, and heddle has %d", c.name, low, high, c.ours)
		}
	}
	for _, want := range []string{"fw_version:  " + device.Firmware + "\n", "fw_psid:     '" + device.PSID + "'\n", "27.2010.6102"} {
		if !strings.Contains(after[2], want) {
			t.Errorf("no %q in:\n%s", want, after[2])
		}
	}
}
