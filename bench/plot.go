package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// Both axes are logarithmic. The panels share them, so that they can be compared.
const (
	panelWidth, panelHeight = 280, 260
	leftMargin, topMargin   = 56, 52
	panelGap, bottomMargin  = 28, 48

	fewestHostsPower, mostHostsPower = 0.7, 4.8
	shortestPower, longestPower      = -4, 2
)

var panels = []struct{ title, scenario, figure string }{
	{"Cold bring-up", "up", "time"},
	{"Repair of a lost link", "repair", "link: time"},
	{"Repair of a lost switch", "repair", "switch: time"},
}

var curves = []struct {
	name, colour string
	value        func(row) *float64
}{
	{"heddle", "#0072b2", func(r row) *float64 { return r.Heddle }},
	{"OpenSM, tuned", "#d55e00", func(r row) *float64 { return r.Peer }},
}

func xOf(hosts int) float64 {
	return panelWidth * (math.Log10(float64(hosts)) - fewestHostsPower) / (mostHostsPower - fewestHostsPower)
}

func yOf(seconds float64) float64 {
	return panelHeight * min(1, (longestPower-math.Log10(seconds))/(longestPower-shortestPower))
}

// writePlot draws time against size, on whole fat trees.
func writePlot(w io.Writer, r *report) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#222">
<title>Time against the number of hosts in a fat tree</title>
<rect width="100%%" height="100%%" fill="#fff"/>
`, leftMargin+len(panels)*(panelWidth+panelGap), topMargin+panelHeight+bottomMargin)
	for i, c := range curves {
		fmt.Fprintf(out, `<text x="%d" y="18" fill="%s" font-weight="bold">● %s</text>`+"\n", leftMargin+i*90, c.colour, c.name)
	}
	for i, p := range panels {
		rows := slices.DeleteFunc(slices.Clone(r.Rows), func(line row) bool {
			return line.Scenario != p.scenario || line.Figure != p.figure || !isWholeTree(line.Fabric)
		})
		slices.SortFunc(rows, func(a, b row) int { return a.Hosts - b.Hosts })
		fmt.Fprintf(out, `<g transform="translate(%d %d)">`+"\n", leftMargin+i*(panelWidth+panelGap), topMargin)
		drawAxes(out, p.title, i == 0)
		drawCurves(out, rows)
		fmt.Fprintln(out, "</g>")
	}
	fmt.Fprintln(out, "</svg>")
	return out.Flush()
}

func drawAxes(out io.Writer, title string, nameTimes bool) {
	fmt.Fprintf(out, `<text y="-12" font-weight="bold">%s</text>`+"\n", title)
	for i, name := range []string{"0.1 ms", "1 ms", "10 ms", "0.1 s", "1 s", "10 s", "100 s"} {
		y := yOf(math.Pow10(shortestPower + i))
		fmt.Fprintf(out, `<path d="M0 %.1fh%d" stroke="#ddd"/>`+"\n", y, panelWidth)
		if nameTimes {
			fmt.Fprintf(out, `<text x="-8" y="%.1f" text-anchor="end">%s</text>`+"\n", y+4, name)
		}
	}
	for hosts := 10; hosts <= 10000; hosts *= 10 {
		fmt.Fprintf(out, `<path d="M%.1f 0v%d" stroke="#ddd"/><text x="%.1[1]f" y="%[3]d" text-anchor="middle">%d</text>`+"\n",
			xOf(hosts), panelHeight, panelHeight+18, hosts)
	}
	fmt.Fprintf(out, `<text x="%d" y="%d" text-anchor="middle">hosts</text>`+"\n", panelWidth/2, panelHeight+36)
}

func drawCurves(out io.Writer, rows []row) {
	for _, c := range curves {
		var points []string
		for _, line := range rows {
			if v := c.value(line); v != nil {
				x, y := xOf(line.Hosts), yOf(*v)
				points = append(points, fmt.Sprintf("%.1f,%.1f", x, y))
				fmt.Fprintf(out, `<circle cx="%.1f" cy="%.1f" r="3.5" fill="%s"><title>%s, %d hosts: %s</title></circle>`+"\n",
					x, y, c.colour, c.name, line.Hosts, seconds.format(v))
			}
		}
		fmt.Fprintf(out, `<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`+"\n", strings.Join(points, " "), c.colour)
	}
}
