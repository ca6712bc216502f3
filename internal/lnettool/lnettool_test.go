package lnettool

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/lnet"
)

func TestParseExport(t *testing.T) {
	sample, err := textfile.Read("testdata/export.yaml", ExportLimit)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		sample.Text: "[192.0.2.2@o2ib 192.0.2.9@o2ib 192.0.2.1@o2ib 198.51.100.1@tcp] <nil>",
		"peer:\n- nid: 1@gni\npeer:\n- nid: 2@gni\n---\nroute:\n- gateway: 10.0.0.[1-2]@tcp\n": "[1@gni 2@gni 10.0.0.1@tcp 10.0.0.2@tcp] <nil>",
		"peer:\n- nid: 10.0.0.1@ib\n":           `lnet.yaml:2: NID "10.0.0.1@ib": unknown network`,
		"peer:\n- nid:\n":                       "lnet.yaml:2: want a NID here",
		"peer:\n- nid: 1@gni\n\t- x":            "lnet.yaml:3: YAML is indented with blanks",
		"global:\n  discovery: 1\n":             "lnet.yaml: no NID found",
		strings.Repeat("- nid: 10.0.*.*\n", 99): "lnet.yaml:5: more than 65536 NIDs",
	} {
		if got := fmt.Sprint(ParseExport(textfile.File{Name: "lnet.yaml", Text: text})); !strings.Contains(got, want) {
			t.Errorf("%.60q: got %.200s, want %s", text, got, want)
		}
	}
}

func FuzzParseExport(f *testing.F) {
	f.Add("a: &a {nid: 1@gni}\npeer: [*a, {gateway: *a}]\n")
	f.Fuzz(func(t *testing.T, text string) {
		nids, err := ParseExport(textfile.File{Name: "f", Text: text})
		if (err == nil) != (len(nids) > 0) || len(nids) > lnet.MaxNIDs || err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("%d NIDs, %v", len(nids), err)
		}
	})
}

func TestJudgeFindsTheOneSlowNodeOfAMesh(t *testing.T) {
	nid := func(n int) lnet.NID { return lnet.NumberNID(uint32(n), lnet.Net{Type: lnet.GM}) }
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.IntRange(4, 10).Draw(t, "nodes")
		slow, receives := rapid.IntRange(0, nodes-1).Draw(t, "slow"), rapid.Bool().Draw(t, "also as a target")
		var all []Measurement
		for i := range nodes * nodes {
			from, to := i/nodes, i%nodes
			m := Measurement{From: nid(from), Target: Target{NID: nid(to)}}
			m.RequestsPerSecond = rapid.Float64Range(90, 110).Draw(t, "rate")
			if from == slow || receives && to == slow {
				m.RequestsPerSecond /= 2
			}
			if from == to {
				m.Failure, m.RequestsPerSecond = new(Failure), 0
			}
			all = append(all, m)
		}
		v := Judge(all, 0.25)
		if v.Failed != nodes || (len(v.SlowNodes) == 2) != receives || len(v.SlowNodes) == 0 ||
			slices.ContainsFunc(v.SlowNodes, func(n SlowNode) bool { return n.NID != nid(slow) }) {
			t.Errorf("%+v", v)
		}
		for _, m := range all {
			if m.Slow != (m.Failure == nil && m.RequestsPerSecond < 60) {
				t.Errorf("%+v", m)
			}
		}
	})
}

func TestEachRouterIsAWayToOtherNetworks(t *testing.T) {
	nids := func(list string) []lnet.NID { all, _ := lnet.ParseNIDs(list); return all }
	targets := nids("10.0.0.7@tcp 10.1.0.7@o2ib")
	for routers, want := range map[string]string{
		"":                 "[10.0.0.7@tcp 10.1.0.7@o2ib] [10.0.0.7@tcp 10.1.0.7@o2ib]",
		"10.0.0.1@tcp":     "[10.0.0.7@tcp 10.1.0.7@o2ib] [10.0.0.1@tcp 10.0.0.7@tcp]",
		"10.0.0.[1-2]@tcp": "[10.0.0.7@tcp 10.1.0.7@o2ib via 10.0.0.1@tcp 10.1.0.7@o2ib via 10.0.0.2@tcp] [10.0.0.1@tcp 10.0.0.2@tcp 10.0.0.7@tcp]",
	} {
		n := Network{Routers: nids(routers)}
		if got := fmt.Sprint(n.targets(targets), n.Neighbours(targets)); got != want {
			t.Errorf("with %q: %s, want %s", routers, got, want)
		}
	}
}

func TestShortNames(t *testing.T) {
	for host, want := range map[string]string{"oss1-ib0.example.org.": "[oss1-ib0 oss1]", "oss1-ib": "[oss1-ib oss1]", "oss1": "[oss1]"} {
		if got := fmt.Sprint(shortNames(host)); got != want {
			t.Errorf("%s: %s, want %s", host, got, want)
		}
	}
}
