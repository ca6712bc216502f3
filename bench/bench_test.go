package main

import (
	"encoding/json"
	"encoding/xml"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/verify"
)

var long = flag.Bool("long", false, "give the scenarios the benchmark's own workload")

func TestMain(m *testing.M) {
	testkit.SideBySide()
	m.Run()
}

// OpenSM is left out where it takes long.
func TestEveryScenarioGivesFigures(t *testing.T) {
	for _, program := range []string{"ibsim", "opensm", "ibqueryerrors"} {
		testkit.Need(t, program)
	}
	work := workload{groups: 300, pastPods: 1 << 13, idle: time.Second}
	if *long {
		work = usualWork
	}
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			alone := s.quick.both == nil || s.name == "groups" || s.name == "idle"
			opts := options{scenarios: []scenario{s}, fabrics: []string{"fattree:32"}, work: work, alone: alone, seed: 1, runs: 1, format: "json"}
			var out strings.Builder
			if err := run(opts, &out); err != nil {
				t.Fatal(err)
			}
			var got report
			if err := json.Unmarshal([]byte(out.String()), &got); err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(got.Rows, func(r row) bool { return r.Heddle != nil && *r.Heddle > 0 && (alone || r.Ratio != nil) }) {
				t.Errorf("no row compares anything:\n%s", &out)
			}
		})
	}
}

func sampleReport() *report {
	var r results
	for _, f := range []struct {
		name        string
		unit        unit
		ours, peers []float64
	}{
		{"time", seconds, []float64{9, 0.002, 0.001}, []float64{0.01}},
		{"no peer", bytesUsed, []float64{3 << 20}, nil},
		{"busiest link", pairs, []float64{630}, []float64{630}},
		{"paths", perSecond, []float64{30e3}, []float64{20e3}},
	} {
		*r.figure("up", ft648, f.name) = figure{"up", ft648, f.name, 648, f.unit, "OpenSM", [3][]float64{f.ours, f.peers}}
	}
	return r.report(1, 0)
}

func TestWorstGapComesFirst(t *testing.T) {
	var got []string
	for _, r := range sampleReport().worstFirst() {
		got = append(got, strings.Join(r.cells()[3:7], "|"))
	}
	want := []string{"paths|30.0k/s|20.0k/s|1.50×", "busiest link|630|630|1.00×", "time|2.00 ms|10.0 ms|5.00×", "no peer|3.00 MiB||"}
	if !slices.Equal(got, want) {
		t.Errorf("rows are %q, want %q", got, want)
	}
}

func TestMarkdownAndPlot(t *testing.T) {
	var text, plot strings.Builder
	if err := writeMarkdown(&text, sampleReport()); err != nil || !strings.HasPrefix(text.String(), "1 of 3 ratios are short") {
		t.Errorf("error %v with:\n%s", err, &text)
	}
	if err := writePlot(&plot, sampleReport()); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Points []string `xml:"g>circle>title"`
	}
	want := []string{"heddle, 648 hosts: 2.00 ms", "OpenSM, tuned, 648 hosts: 10.0 ms"}
	if err := xml.Unmarshal([]byte(plot.String()), &svg); err != nil || !slices.Equal(svg.Points, want) || strings.Contains(plot.String(), "%!") {
		t.Errorf("error %v and points %q in:\n%s", err, svg.Points, &plot)
	}
}

func TestFailedTrialIsReportedAndCleansUp(t *testing.T) {
	var scratch string
	failing := scenario{name: "failing", quick: both(ft8), measure: func(t *trial) {
		scratch = t.TempDir()
		complete(t, exec.Command("false"))
	}}
	err := run(options{scenarios: []scenario{failing}, seed: 1, format: "text"}, new(strings.Builder))
	if err == nil || !strings.Contains(err.Error(), "exit status 1") {
		t.Errorf("got %v, want the command's failure", err)
	}
	if _, err := os.Stat(scratch); err == nil {
		t.Errorf("%s is left behind", filepath.Base(scratch))
	}
}

func TestAllArriveAgreesWithTheChecker(t *testing.T) {
	f, err := topo.Load("fattree3:4")
	if err != nil {
		t.Fatal(err)
	}
	lid.Assign(f, nil, lid.Options{})
	routing, err := plan.NewRouter(route.Options{}).Route(f.Clone())
	if err != nil {
		t.Fatal(err)
	}
	for sw, node := range f.Switches() {
		for exit := range uint8(len(node.Ports)) {
			spoiled := write{Set: sim.Set{Port: fabric.PortRef{Node: sw}, Data: [64]byte(routing.Routes.LFT[sw])}}
			for _, host := range f.Hosts() {
				spoiled.Data[host.LID] = exit
				routes := replay(routing.Routes, []write{spoiled})
				if got, want := allArrive(f, routes), verify.Routes(f, routes).UnreachablePairs == 0; got != want {
					t.Fatalf("%s sends LIDs by port %d: got %t, want %t", f.Name(sw), exit, got, want)
				}
			}
		}
	}
}
