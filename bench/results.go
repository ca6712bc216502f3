package main

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"
)

// A unit says how a figure is printed and compared.
type unit string

const (
	seconds   unit = "s"
	bytesUsed unit = "B"
	count     unit = ""
	perSecond unit = "/s"
	pairs     unit = "pairs" // on the busiest link
	share     unit = "share" // of a link, for one flow
)

func (u unit) moreIsBetter() bool { return u == perSecond || u == share }

// goal is the ratio to reach. Routes cannot be twice as good as good ones.
func (u unit) goal() float64 {
	if u == pairs || u == share {
		return 0.99
	}
	return 2
}

// A figure gathers the samples of one measure on one fabric.
type figure struct {
	scenario, spec, name string
	hosts                int
	unit                 unit
	peerName             string
	samples              [limit + 1][]float64
}

func (f *figure) median(s side) *float64 {
	sorted := slices.Sorted(slices.Values(f.samples[s]))
	if len(sorted) == 0 {
		return nil
	}
	return new((sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2)
}

type results struct {
	figures  []*figure
	failures []string
}

// figure returns the figure of that name, which may have no samples yet.
func (r *results) figure(scenario, spec, name string) *figure {
	for _, f := range r.figures {
		if f.scenario == scenario && f.spec == spec && f.name == name {
			return f
		}
	}
	r.figures = append(r.figures, &figure{scenario: scenario, spec: spec, name: name})
	return r.figures[len(r.figures)-1]
}

func (r *results) fail(what, why string) { r.failures = append(r.failures, what+": "+why) }

// A report is what a run found. Its values are medians.
type report struct {
	Version  int      `json:"version"`
	Machine  string   `json:"machine"`
	Seed     uint64   `json:"seed"`
	Seconds  float64  `json:"seconds"`
	Rows     []row    `json:"rows"`
	Failures []string `json:"failures,omitempty"`
}

type row struct {
	Scenario string   `json:"scenario"`
	Fabric   string   `json:"fabric"`
	Hosts    int      `json:"hosts"`
	Figure   string   `json:"figure"`
	Unit     unit     `json:"unit"`
	Runs     int      `json:"runs"`
	Heddle   *float64 `json:"heddle,omitempty"`
	PeerName string   `json:"peer_name,omitempty"`
	Peer     *float64 `json:"peer,omitempty"`
	Limit    *float64 `json:"limit,omitempty"`
	// Ratio is above 1 where heddle is ahead.
	Ratio *float64 `json:"ratio,omitempty"`
}

// attainment is 1 at the goal. A row without a peer comes after all others.
func (r row) attainment() float64 {
	if r.Ratio == nil {
		return math.Inf(1)
	}
	return *r.Ratio / r.Unit.goal()
}

func (r *results) report(seed uint64, took time.Duration) *report {
	out := &report{
		Version: 1, Machine: fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version()),
		Seed: seed, Seconds: took.Seconds(), Failures: r.failures,
	}
	for _, f := range r.figures {
		line := row{
			Scenario: f.scenario, Fabric: f.spec, Hosts: f.hosts, Figure: f.name, Unit: f.unit, Runs: len(f.samples[heddle]),
			Heddle: f.median(heddle), PeerName: f.peerName, Peer: f.median(peer), Limit: f.median(limit),
		}
		if line.Heddle == nil && line.Peer == nil {
			continue
		}
		if over, under := line.Peer, line.Heddle; over != nil && under != nil {
			if f.unit.moreIsBetter() {
				over, under = under, over
			}
			if *under != 0 {
				line.Ratio = new(*over / *under)
			}
		}
		out.Rows = append(out.Rows, line)
	}
	return out
}

func (r *report) worstFirst() []row {
	return slices.SortedStableFunc(slices.Values(r.Rows), func(a, b row) int { return cmp.Compare(a.attainment(), b.attainment()) })
}
