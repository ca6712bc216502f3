package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/lnet"
)

const lnetMaxPings = 1 << 20

// lnetPingFlags are shared by ping and discover.
type lnetPingFlags struct {
	lnetFlags
	count   int
	timeout time.Duration
	json    bool
	tracer  *lnetPaths
}

// command completes cmd so that it calls run with a pinger and the targets.
func (f *lnetPingFlags) command(cmd *cobra.Command, run func(context.Context, *lnettool.Pinger, []lnet.NID) error) *cobra.Command {
	f.declareCaller(cmd)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 3*time.Second, "wait for each answer")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		network, targets, err := f.parse(cmd, args)
		if err != nil {
			return err
		}
		if f.count < 1 || f.count > lnetMaxPings || f.timeout <= 0 {
			return usagef("want a count from 1 to %d, and a timeout above zero", lnetMaxPings)
		}
		network.RDMA = f.rdma(cmd, network.Neighbours(targets))
		f.tracer = f.paths(&network)
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		pinger := lnettool.NewPinger(network, f.count, f.timeout)
		defer pinger.Close()
		return run(ctx, pinger, targets)
	}
	return cmd
}

// report prints the outcome one way or the other, and fails if a NID was silent.
func (f *lnetPingFlags) report(w io.Writer, answers []lnetAnswer, outcome any, printText func()) error {
	err := (&session{out: w, json: f.json}).show(outcome, func(t *table) {
		printText()
		for _, a := range answers {
			a.Path.print(t)
		}
	})
	if err == nil && slices.ContainsFunc(answers, func(a lnetAnswer) bool { return !a.Up }) {
		return exitFault
	}
	return err
}

// lnetAnswer adds the path to a peer that was silent.
type lnetAnswer struct {
	lnettool.Answer
	Path *lnetPath `json:"fabric,omitempty"`
}

func (f *lnetPingFlags) trace(ctx context.Context, answers []lnettool.Answer) []lnetAnswer {
	traced := make([]lnetAnswer, len(answers))
	for i, a := range answers {
		traced[i].Answer = a
		if !a.Up {
			traced[i].Path = f.tracer.trace(ctx, lnet.NID{}, a.Target)
		}
	}
	return traced
}

func lnetPingCommand() *cobra.Command {
	var flags lnetPingFlags
	var metrics string
	cmd := &cobra.Command{
		Use:   "ping NID...",
		Short: "Ask whether nodes answer, and how quickly",
		Example: `  heddle lnet ping '10.0.[1-4].[2-20/2]@tcp'
  heddle lnet ping mds1@o2ib:mds2@o2ib:/scratch
  heddle lnet ping 10.1.0.7@o2ib --via '10.0.0.[1-2]@tcp'
  ssh mds1 lnetctl export | heddle lnet ping --import -
  heddle lnet ping '10.0.0.[2-9]@tcp' --metrics 127.0.0.1:9815`,
	}
	flags.command(cmd, func(ctx context.Context, pinger *lnettool.Pinger, targets []lnet.NID) error {
		w := cmd.OutOrStdout()
		if metrics == "" {
			answers := pinger.Ping(ctx, targets)
			traced := flags.trace(ctx, answers)
			return flags.report(w, traced, traced, func() { lnetPrintAnswers(w, answers) })
		}
		listener, err := net.Listen("tcp", metrics)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "serving http://%v/metrics\n", listener.Addr())
		return pinger.ServeMetrics(ctx, listener, targets)
	})
	cmd.Flags().IntVarP(&flags.count, "count", "c", 1, "pings for each NID")
	cmd.Flags().StringVar(&metrics, "metrics", "", "ping for each Prometheus scrape of this `HOST:PORT`")
	cmd.MarkFlagsMutuallyExclusive("metrics", "json")
	return cmd
}

func lnetDiscoverCommand() *cobra.Command {
	flags := lnetPingFlags{count: 1}
	cmd := &cobra.Command{
		Use:     "discover NID...",
		Short:   "List the nodes behind some NIDs, with all their interfaces",
		Long:    "List the nodes behind some NIDs, with all their interfaces.\nUnlike lnetctl discover, it pushes nothing into their peer tables.",
		Example: "  heddle lnet discover 10.0.0.0/24@tcp",
	}
	return flags.command(cmd, func(ctx context.Context, pinger *lnettool.Pinger, targets []lnet.NID) error {
		w, found := cmd.OutOrStdout(), lnettool.Discover(pinger.Ping(ctx, targets))
		silent := flags.trace(ctx, found.Unreachable)
		outcome := map[string]any{"nodes": found.Nodes, "unreachable": silent}
		return flags.report(w, silent, outcome, func() { lnetPrintDiscovery(w, found) })
	})
}

func lnetPrintAnswers(w io.Writer, answers []lnettool.Answer) {
	up := 0
	for _, a := range answers {
		if !a.Up {
			fmt.Fprintf(w, "%-22v failed: %v\n", a.Target, a.Failure)
			continue
		}
		up++
		times := slices.Sorted(slices.Values(a.RoundTrips))
		took := lnetRound(times[0]).String()
		if n := len(times); n > 1 {
			took = fmt.Sprintf("min %s, median %v, max %v", took, lnetRound(times[n/2]), lnetRound(times[n-1]))
		}
		var nids []string
		for _, ni := range a.Interfaces {
			nids = append(nids, strings.TrimSuffix(fmt.Sprintf("%v (%v)", ni.NID, ni.Status), " (up)"))
		}
		fmt.Fprintf(w, "%-22v up  %s  %s\n", a.Target, took, strings.Join(nids, " "))
	}
	if len(answers) > 1 {
		fmt.Fprintf(w, "%d of %d answered\n", up, len(answers))
	}
}

func lnetPrintDiscovery(w io.Writer, found lnettool.Discovery) {
	for _, node := range found.Nodes {
		fmt.Fprintf(w, "%v  multi-rail: %t  router: %t\n", node.Primary, node.MultiRail, node.Router)
		for _, ni := range node.Interfaces {
			note := ""
			if slices.Contains(node.ReachedAt, ni.NID) {
				note = ", answered"
			}
			fmt.Fprintf(w, "    %-22v %v%s\n", ni.NID, ni.Status, note)
		}
	}
	for _, a := range found.Unreachable {
		fmt.Fprintf(w, "%v  failed: %v\n", a.Target, a.Failure)
	}
}

// lnetRound keeps three digits.
func lnetRound(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
