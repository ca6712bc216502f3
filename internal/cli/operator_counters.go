package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
)

func countersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "counters [PLACES]", Short: "Show ports' traffic and errors", Args: cobra.MaximumNArgs(1),
		Long:    "Read ports' counters, and show their totals and rates. For one port, show every counter." + placeHelp,
		Example: "  heddle counters --errors\n  heddle counters --threshold 100\n  heddle counters leaf3:7",
	}
	onlyErrors := cmd.Flags().Bool("errors", false, "only ports that have counted errors, the worst first")
	threshold := cmd.Flags().Uint64("threshold", 0, "like --errors, for ports on which an error counter has reached `N`")
	cmd.AddCommand(pollCommand(), clearCommand(), sampleCommand(), dumpCountersCommand())
	return asking(cmd, func(s *session, args []string) error {
		ports, err := api.List[inspect.Counters](s.ctx, s.client, "counters", query("place", firstArg(args), "errors", *onlyErrors, "threshold", nonZero(*threshold), "fresh", true))
		if err != nil {
			return err
		}
		sortByName(ports, func(c *inspect.Counters) string { return c.Node })
		ranked := *onlyErrors || *threshold > 0
		if ranked {
			slices.SortStableFunc(ports, func(a, b inspect.Counters) int { return cmp.Compare(b.MostErrors, a.MostErrors) })
		}
		return s.show(ports, func(t *table) {
			if len(args) > 0 && len(ports) == 1 && !ranked {
				printEveryCounter(t, &ports[0])
				return
			}
			t.row("NODE", "PORT", "SENDING", "RECEIVING", "SENT", "RECEIVED", "WAITING", "ERRORS")
			for _, c := range ports {
				t.row(c.Node, c.Port, withPrefix(8*c.Xmit, "b/s"), withPrefix(8*c.Rcv, "b/s"),
					withPrefix(4*float64(c.Totals["PortXmitData"]), "B"), withPrefix(4*float64(c.Totals["PortRcvData"]), "B"),
					fmt.Sprintf("%.0f%%", 100*c.Stalled), errorSummary(&c))
			}
		})
	})
}

// totalText marks a total that has stopped growing only because its counter is full.
func totalText(c *inspect.Counters, counter iba.Counter) string {
	if slices.Contains(c.Saturated, counter.String()) {
		return fmt.Sprint(c.Totals[counter.String()], " (saturated)")
	}
	return fmt.Sprint(c.Totals[counter.String()])
}

// oldCounters is the age from which a row says when it was read.
const oldCounters = 15 * time.Second

func errorSummary(c *inspect.Counters) string {
	var counted []string
	for counter := range iba.NumCounters {
		if perf.IsError(counter) && c.Totals[counter.String()] > 0 {
			counted = append(counted, counter.String()+" "+totalText(c, counter))
		}
	}
	if time.Since(c.PolledAt) > oldCounters {
		counted = append(counted, "(read "+ago(c.PolledAt)+")")
	}
	return strings.Join(counted, ", ")
}

func printEveryCounter(t *table, c *inspect.Counters) {
	t.line("%v, read %s: sending %s, receiving %s", c.Place, ago(c.PolledAt), withPrefix(8*c.Xmit, "b/s"), withPrefix(8*c.Rcv, "b/s"))
	if c.Redirect != nil {
		t.line("Redirected to LID %d, QP %#x", c.Redirect.LID, c.Redirect.QP)
	}
	for counter := range iba.NumCounters {
		if _, has := c.Totals[counter.String()]; has {
			t.row(counter, totalText(c, counter))
		}
	}
}

func pollCommand() *cobra.Command {
	return asking(&cobra.Command{Use: "poll", Short: "Read every port's counters now", Args: cobra.NoArgs}, func(s *session, _ []string) error {
		status, err := post[api.Status](s, "counters/poll", struct{}{})
		if err != nil {
			return err
		}
		return s.show(status, func(t *table) {
			t.line("Read %d ports in %s; %d did not answer.", status.PolledPorts, secondsText(status.LastPoll), status.SilentPorts)
		})
	})
}

func clearCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clear [PLACES]", Short: "Count from zero again", Args: cobra.MaximumNArgs(1),
		Long: "Read the counters, and set the manager's totals to zero, at some places or everywhere. The ports' own counters are not touched." + placeHelp,
	}
	what := choiceFlag(cmd, "what", "totals", "forget the totals, where ports redirect to, or nodes that have gone", "totals", "redirections", "absent")
	return asking(cmd, func(s *session, args []string) error {
		return s.do("counters/clear", api.ClearRequest{What: *what, Place: firstArg(args)})
	})
}

func dumpCountersCommand() *cobra.Command {
	return asking(&cobra.Command{Use: "dump", Short: "Have the manager write all counters to event_db_dump_file", Args: cobra.NoArgs}, func(s *session, _ []string) error {
		dump, err := post[api.Dump](s, "counters/dump", struct{}{})
		if err != nil {
			return err
		}
		return s.show(dump, func(t *table) { t.line("Wrote %s.", dump.File) })
	})
}

func sampleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sample PLACE", Short: "Measure one port over short intervals", Args: cobra.ExactArgs(1),
		Long: "Have a port count its traffic by its own timer, which shows bursts that polls average away." + placeHelp,
	}
	interval := cmd.Flags().Duration("interval", 10*time.Millisecond, "the length of each sample")
	count := cmd.Flags().Uint("count", 10, "how many samples to take")
	return asking(cmd, func(s *session, args []string) error {
		samples := []perf.Sample{}
		for range *count {
			sample, err := post[perf.Sample](s, "counters/sample", api.SampleRequest{Place: args[0], Seconds: interval.Seconds()})
			if err != nil {
				return err
			}
			samples = append(samples, sample)
		}
		return s.show(samples, func(t *table) {
			t.row("TIME", "SENDING", "RECEIVING", "PACKETS OUT", "PACKETS IN", "WAIT TICKS", "REMARKS")
			for _, sample := range samples {
				t.row(sampleCells(&sample)...)
			}
		})
	})
}

func sampleCells(sample *perf.Sample) []any {
	cells := []any{sample.Time.Local().Format("15:04:05.000")}
	for c := iba.PortXmitData; c <= iba.PortXmitWait; c++ {
		switch count, has := sample.Counts[c.String()]; {
		case !has:
			cells = append(cells, "")
		case c <= iba.PortRcvData:
			cells = append(cells, withPrefix(32*float64(count)/sample.Seconds, "b/s"))
		default:
			cells = append(cells, count)
		}
	}
	return append(cells, remarks(map[string]bool{"saturated": sample.Saturated}))
}
