package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// routeReport is the output of heddle route.
type routeReport struct {
	Hosts    int    `json:"hosts"`
	Switches int    `json:"switches"`
	Asked    string `json:"asked"`
	Engine   string `json:"engine"`
	Reason   string `json:"reason,omitempty"`

	// UnreachablePairs includes DisconnectedPairs, which no routing could join.
	UnreachablePairs       int        `json:"unreachable_pairs"`
	DisconnectedPairs      int        `json:"disconnected_pairs"`
	UnreachableSwitchPairs int        `json:"unreachable_switch_pairs"`
	StrandedHosts          []string   `json:"stranded_hosts,omitempty"`
	Failures               []string   `json:"failures,omitempty"`
	CreditLoop             bool       `json:"credit_loop"`
	Loop                   []loopLink `json:"loop,omitempty"`

	MaxLinkLoad    int      `json:"max_link_load"`
	BusiestLink    string   `json:"busiest_link,omitempty"`
	MaxLoadPerGbps float64  `json:"max_load_per_gbps"`
	Bisection      float64  `json:"bisection"`
	BisectionGbps  float64  `json:"bisection_gbps"`
	MeanHops       float64  `json:"mean_hops"`
	MaxHops        int      `json:"max_hops"`
	IdleLinks      []string `json:"idle_links"`
	EntriesMoved   *int     `json:"entries_moved,omitempty"`

	Jobs  *jobsReport     `json:"jobs,omitempty"`
	Worst []failureReport `json:"worst_failures,omitempty"`
}

type loopLink struct {
	Switch string   `json:"switch"`
	GUID   iba.GUID `json:"guid"`
	Port   uint8    `json:"port"`
	VL     iba.VL   `json:"vl"`
}

// faultsOf counts an aggregation node with its switch: it must be reached, but is no host.
func faultsOf(whole, hosts *fabric.Fabric, routes *fabric.Routes) verify.Report {
	faults := verify.Routes(whole, routes)
	if hosts != whole && faults.UnreachablePairs > 0 {
		pairs := verify.Routes(hosts, routes).UnreachablePairs
		faults.UnreachablePairs, faults.UnreachableSwitchPairs = pairs, faults.UnreachableSwitchPairs+faults.UnreachablePairs-pairs
	}
	return faults
}

// judge looks for faults unless the routes are verified, as a router's are.
func judge(whole *fabric.Fabric, routing *plan.Routing, stranded []fabric.PortRef, verified bool) *routeReport {
	f := whole.WithoutAggregators()
	stranded = slices.DeleteFunc(stranded, func(r fabric.PortRef) bool { return whole.Nodes[r.Node].IsAggregator() })
	var faults verify.Report
	if !verified {
		faults = faultsOf(whole, f, routing.Routes)
	}
	r := &routeReport{Asked: routing.Asked, Engine: routing.Engine, Reason: routing.Reason}
	for _, p := range f.Hosts() {
		if p.Peer.Valid() {
			r.Hosts++
		}
	}
	for range f.Switches() {
		r.Switches++
	}
	for _, host := range stranded {
		r.StrandedHosts = append(r.StrandedHosts, f.PortName(host))
	}
	all := r.Hosts + len(stranded)
	r.DisconnectedPairs = all*(all-1) - verify.ConnectedPairs(f)

	r.UnreachablePairs, r.UnreachableSwitchPairs = faults.UnreachablePairs+r.DisconnectedPairs, faults.UnreachableSwitchPairs
	for _, failure := range faults.Failures {
		r.Failures = append(r.Failures, failure.Describe(whole))
	}
	for _, c := range faults.CreditLoop {
		r.CreditLoop, r.Loop = true, append(r.Loop, loopLink{f.Name(c.Port.Node), f.Nodes[c.Port.Node].Info.NodeGUID, c.Port.Num, c.VL})
	}

	quality := verify.Quality(f, routing.Routes)
	r.MaxLinkLoad, r.MaxLoadPerGbps, r.Bisection = quality.MaxLoad, quality.MaxLoadPerGbps, quality.Bisection
	r.BisectionGbps, r.MeanHops, r.MaxHops = quality.BisectionGbps, quality.MeanHops, quality.MaxHops
	r.IdleLinks = []string{}
	for _, end := range quality.Idle {
		r.IdleLinks = append(r.IdleLinks, cableName(f, end))
	}
	if quality.Busiest.Valid() {
		r.BusiestLink = f.PortName(quality.Busiest)
	}
	return r
}

func cableName(f *fabric.Fabric, end fabric.PortRef) string {
	return f.PortName(end) + " to " + f.PortName(f.Port(end).Peer)
}

// entriesMoved counts the entries that differ, for the switches and LIDs that f has.
func entriesMoved(f *fabric.Fabric, before, after *fabric.Routes) (moved int) {
	for sw := range f.Switches() {
		for lid := range f.TopLID() + 1 {
			if before.Exit(sw, lid) != after.Exit(sw, lid) && f.ByLID(lid).Valid() {
				moved++
			}
		}
	}
	return moved
}

func (r *routeReport) sound() bool {
	return r.UnreachablePairs == 0 && r.UnreachableSwitchPairs == 0 && !r.CreditLoop
}

func (r *routeReport) print(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "fabric: %d hosts, %d switches\nengine: %s", r.Hosts, r.Switches, r.Engine)
	if r.Reason != "" {
		fmt.Fprintf(&out, ", not %s", r.Reason)
	}
	fmt.Fprintf(&out, "\nunreachable pairs: %d\n", r.UnreachablePairs)
	if r.DisconnectedPairs > 0 {
		fmt.Fprintf(&out, "  no cables join %d of them\n", r.DisconnectedPairs)
	}
	for _, host := range r.StrandedHosts {
		fmt.Fprintf(&out, "  %s is stranded\n", host)
	}
	fmt.Fprintf(&out, "unreachable between hosts and switches: %d\n", r.UnreachableSwitchPairs)
	for _, failure := range r.Failures {
		fmt.Fprintf(&out, "  %s\n", failure)
	}
	if r.CreditLoop {
		fmt.Fprintf(&out, "credit loop: %d links\n", len(r.Loop))
	} else {
		out.WriteString("credit loop: none\n")
	}
	for _, link := range r.Loop {
		fmt.Fprintf(&out, "  %s (%v) port %d, VL %d\n", link.Switch, link.GUID, link.Port, link.VL)
	}
	if r.BusiestLink != "" {
		fmt.Fprintf(&out, "busiest link: %d host pairs, from %s\nhighest load per Gb/s: %.2f\n", r.MaxLinkLoad, r.BusiestLink, r.MaxLoadPerGbps)
	}
	fmt.Fprintf(&out, "bisection: %.3f\nbisection in Gb/s for a flow: %.1f\n", r.Bisection, r.BisectionGbps)
	fmt.Fprintf(&out, "switches on a route: mean %.2f, most %d\n", r.MeanHops, r.MaxHops)
	fmt.Fprintf(&out, "links between switches that carry nothing: %d\n", len(r.IdleLinks))
	const examples = 8
	for _, link := range r.IdleLinks[:min(len(r.IdleLinks), examples)] {
		fmt.Fprintf(&out, "  %s\n", link)
	}
	if more := len(r.IdleLinks) - examples; more > 0 {
		fmt.Fprintf(&out, "  and %d more\n", more)
	}
	if r.EntriesMoved != nil {
		fmt.Fprintf(&out, "table entries moved: %d\n", *r.EntriesMoved)
	}
	if r.Jobs != nil {
		r.Jobs.print(&out)
	}
	if r.Worst != nil {
		printFailures(&out, r.Worst)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
