package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

var formats = map[string]func(io.Writer, *report) error{"text": writeText, "markdown": writeMarkdown, "json": writeJSON}

var columns = []string{"scenario", "fabric", "hosts", "figure", "heddle", "peer", "ratio", "rig's limit", "the peer is"}

func (r row) cells() []string {
	ratio := ""
	if r.Ratio != nil {
		ratio = threeDigits(*r.Ratio) + "×"
	}
	return []string{
		r.Scenario, r.Fabric, strconv.Itoa(r.Hosts), r.Figure,
		r.Unit.format(r.Heddle), r.Unit.format(r.Peer), ratio, r.Unit.format(r.Limit), r.PeerName,
	}
}

func (r *report) summary() string {
	compared, short := 0, 0
	for _, line := range r.Rows {
		if line.Ratio != nil {
			compared++
		}
		if line.attainment() < 1 {
			short++
		}
	}
	return fmt.Sprintf("%d of %d ratios are short of the goal: twice the peer, and routes as good as its own. Seed %d; %s; %.0f s.",
		short, compared, r.Seed, r.Machine, r.Seconds)
}

func writeText(w io.Writer, r *report) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(columns, "\t"))
	for _, line := range r.worstFirst() {
		fmt.Fprintln(table, strings.Join(line.cells(), "\t"))
	}
	fmt.Fprintf(table, "\n%s\n", r.summary())
	return table.Flush()
}

// writeMarkdown lists what is short of the goal, and then each scenario by size.
func writeMarkdown(w io.Writer, r *report) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, r.summary())
	writeSection(out, "Short of the goal", slices.DeleteFunc(r.worstFirst(), func(line row) bool { return line.attainment() >= 1 }), 0)
	for _, s := range scenarios() {
		rows := slices.DeleteFunc(slices.Clone(r.Rows), func(line row) bool { return line.Scenario != s.name })
		slices.SortStableFunc(rows, func(a, b row) int { return a.Hosts - b.Hosts })
		writeSection(out, fmt.Sprintf("`%s`: %s", s.name, s.about), rows, 1)
	}
	return out.Flush()
}

func writeSection(out io.Writer, title string, rows []row, firstColumn int) {
	if len(rows) == 0 {
		return
	}
	writeLine := func(cells []string) { fmt.Fprintf(out, "| %s |\n", strings.Join(cells[firstColumn:], " | ")) }
	fmt.Fprintf(out, "\n### %s\n\n", title)
	writeLine(columns)
	writeLine([]string{"---", "---", "--:", "---", "--:", "--:", "--:", "--:", "---"})
	for _, line := range rows {
		writeLine(line.cells())
	}
}

func writeJSON(w io.Writer, r *report) error {
	sorted := *r
	sorted.Rows = r.worstFirst()
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sorted)
}

func (u unit) format(value *float64) string {
	if value == nil {
		return ""
	}
	switch v := *value; {
	case u == seconds && v < 1e-3:
		return threeDigits(v*1e6) + " µs"
	case u == seconds && v < 1:
		return threeDigits(v*1e3) + " ms"
	case u == seconds:
		return threeDigits(v) + " s"
	case u == bytesUsed:
		return threeDigits(v/(1<<20)) + " MiB"
	case u == perSecond:
		return threeDigits(v/1e3) + "k/s"
	case u == share:
		return threeDigits(v)
	}
	return fmt.Sprintf("%.0f", *value)
}

func threeDigits(v float64) string {
	if v == 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}
