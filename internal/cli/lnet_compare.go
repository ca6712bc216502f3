package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/lnet"
)

const lnetMaxFailuresShown = 20

// lnetComparison is the outcome of a selftest of more than one way.
type lnetComparison struct {
	Results []lnettool.Measurement `json:"results"`
	lnettool.Verdict
	Paths []*lnetPath `json:"paths,omitempty"`
}

// trace asks for the paths that failed, and then for the slowest.
func (c *lnetComparison) trace(ctx context.Context, paths *lnetPaths) {
	suspects := slices.DeleteFunc(slices.Clone(c.Results), func(m lnettool.Measurement) bool { return m.Failure == nil && !m.Slow })
	slices.SortStableFunc(suspects, func(a, b lnettool.Measurement) int { return cmp.Compare(a.RequestsPerSecond, b.RequestsPerSecond) })
	for _, m := range suspects {
		if way := paths.trace(ctx, m.From, m.Target); way != nil {
			c.Paths = append(c.Paths, way)
		}
	}
}

// lnetUnit is MiB/s for transfers, and requests/s for pings.
type lnetUnit struct{ size int }

func (u lnetUnit) String() string {
	if u.size == 0 {
		return "requests/s"
	}
	return "MiB/s"
}

func (u lnetUnit) of(requestsPerSecond float64) string {
	rate := requestsPerSecond
	if u.size > 0 {
		rate *= float64(u.size) / (1 << 20)
	}
	if rate < 100 {
		return fmt.Sprintf("%.1f", rate)
	}
	return fmt.Sprintf("%.0f", rate)
}

// print has no sources where this host sent the load.
func (c *lnetComparison) print(t *table, sources, targets []lnet.NID, unit lnetUnit) {
	if sources == nil {
		c.printServers(t, unit)
	} else {
		c.printMatrix(t, sources, targets, unit)
	}
	c.printVerdict(t, unit)
}

func (c *lnetComparison) printServers(t *table, unit lnetUnit) {
	t.row("SERVER", unit, "REQUESTS", "P50", "P99", "VERDICT")
	for _, m := range c.Results {
		switch verdict := "ok"; {
		case m.Failure != nil:
			t.row(m.Target, "", nonZero(m.Requests), "", "", "FAILED")
		case m.Slow:
			verdict = fmt.Sprintf("SLOW, %.0f%% of the median", 100*m.RequestsPerSecond/c.Median)
			fallthrough
		default:
			t.row(m.Target, unit.of(m.RequestsPerSecond), m.Requests, lnetRound(m.Latency.P50), lnetRound(m.Latency.P99), verdict)
		}
	}
}

// printMatrix has a row for each source. It numbers the targets, whose NIDs would be too wide.
func (c *lnetComparison) printMatrix(t *table, sources, targets []lnet.NID, unit lnetUnit) {
	cells := map[[2]lnet.NID]string{}
	for _, m := range c.Results {
		cell := unit.of(m.RequestsPerSecond)
		if m.Failure != nil {
			cell = "FAILED"
		} else if m.Slow {
			cell += "*"
		}
		cells[[2]lnet.NID{m.From, m.NID}] = cell
	}
	heading, numbers := []any{unit}, map[lnet.NID]string{}
	for i, nid := range targets {
		heading, numbers[nid] = append(heading, fmt.Sprint("to ", i+1)), fmt.Sprintf(" (%d)", i+1)
		if !slices.Contains(sources, nid) {
			t.line("Target %d is %v.", i+1, nid)
		}
	}
	t.row(heading...)
	for _, from := range sources {
		row := []any{from.String() + numbers[from]}
		for _, to := range targets {
			row = append(row, cells[[2]lnet.NID{from, to}])
		}
		t.row(row...)
	}
}

func (c *lnetComparison) printVerdict(t *table, unit lnetUnit) {
	slow := 0
	for _, m := range c.Results {
		if m.Slow {
			slow++
		}
	}
	t.line("\n%d tested, %d slow, %d failed; the median is %s %v.", len(c.Results), slow, c.Failed, unit.of(c.Median), unit)
	for _, node := range c.SlowNodes {
		t.line("%v is slow as a %s: %.0f%% of the median.", node.NID, node.Role, 100*node.Share)
	}
	shown := map[*lnettool.Failure]bool{nil: true} // a node that is down fails all its pairs alike
	for _, m := range c.Results {
		if shown[m.Failure] || len(shown) > lnetMaxFailuresShown {
			continue
		}
		shown[m.Failure] = true
		if m.From.IsZero() {
			t.line("%v failed: %v", m.Target, m.Failure)
		} else {
			t.line("%v to %v failed: %v", m.From, m.Target, m.Failure)
		}
	}
	for _, way := range c.Paths {
		way.print(t)
	}
}
