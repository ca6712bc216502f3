// Lnet measures heddle's LNet beside iperf3 and a bare Go echo, between two
// processes on this host. The contenders take turns, and each figure is the
// median of its rounds. A ratio compares measurements of the same round.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// contender is one thing to measure. It returns bytes or round trips a second.
type contender struct {
	measure func(time.Duration) (float64, error)
	// For each round: the rate, the cores that it kept busy, and those that other work did.
	rates, cores, others []float64
}

func (c *contender) run(length time.Duration, serverPID int) error {
	start, before := time.Now(), readCPUTimes(serverPID)
	rate, err := c.measure(length)
	took, after := time.Since(start).Seconds(), readCPUTimes(serverPID)
	cores := (after.ours - before.ours) / took
	c.rates, c.cores = append(c.rates, rate), append(c.cores, cores)
	c.others = append(c.others, max((after.all-before.all)/took-cores, 0))
	return err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// comparison is one line of the table.
type comparison struct {
	what, peerName string
	heddle, peer   *contender
	latency        bool
	target         float64 // for heddle's figure over the peer's; zero if none
}

// ratios has heddle's figure over the peer's, for each round.
func (c comparison) ratios() (ratios []float64) {
	for round, rate := range c.heddle.rates {
		ratio := rate / c.peer.rates[round]
		if c.latency {
			ratio = 1 / ratio
		}
		ratios = append(ratios, ratio)
	}
	return ratios
}

func main() {
	log.SetFlags(0)
	each := flag.Duration("time", 500*time.Millisecond, "length of one measurement (bulk TCP runs for a second, which is iperf3's least)")
	rounds := flag.Int("rounds", 5, "measurements of each contender")
	only := flag.String("only", "", "measure just the lines that have this `text`")
	serving := flag.String("serve", "", "be the other process, on this shared-memory `fabric`")
	flag.Parse()
	var err error
	if *serving != "" {
		err = serve(*serving)
	} else {
		err = compare(*each, max(*rounds, 1), *only)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(each time.Duration, rounds int, only string) error {
	s, err := startServer()
	if err != nil {
		return err
	}
	defer s.stop()
	var all []*contender
	enter := func(measure func(time.Duration) (float64, error)) *contender {
		all = append(all, &contender{measure: measure})
		return all[len(all)-1]
	}
	var table []comparison
	var tcp []*contender
	for _, streams := range []int{1, 4} {
		heddle := enter(func(time.Duration) (float64, error) { return s.bulk(overTCP, streams)(time.Second) })
		tcp = append(tcp, heddle)
		if _, err := exec.LookPath("iperf3"); err != nil {
			log.Print("leaving out iperf3: ", err)
			continue
		}
		table = append(table, comparison{fmt.Sprintf("1 MiB over TCP, %d at once", streams), "iperf3", heddle, enter(iperf(streams)), false, 0.9})
	}
	echo := enter(s.echo)
	table = append(table,
		comparison{"64-byte GET over TCP", "Go echo", enter(s.roundTrip(overTCP)), echo, true, 1.3},
		comparison{"64-byte GET over shared memory", "Go echo", enter(s.roundTrip(inPlace)), echo, true, 0})
	for i, streams := range []int{1, 4} {
		table = append(table,
			comparison{fmt.Sprintf("1 MiB over shared memory, %d at once", streams), "heddle's TCP", enter(s.bulk(inPlace, streams)), tcp[i], false, 2},
			comparison{fmt.Sprintf("  from Go's heap, %d at once", streams), "heddle's TCP", enter(s.bulk(staged, streams)), tcp[i], false, 2})
	}
	table = slices.DeleteFunc(table, func(c comparison) bool { return !strings.Contains(c.what, only) })
	all = slices.DeleteFunc(all, func(c *contender) bool {
		return !slices.ContainsFunc(table, func(line comparison) bool { return line.heddle == c || line.peer == c })
	})
	for range rounds {
		for _, c := range all {
			if err := c.run(each, s.pid); err != nil {
				return err
			}
		}
	}
	return printTable(table)
}

func printTable(table []comparison) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\theddle\tcores\tpeer\tcores\t\tratio\trange\tcores of other work\ttarget")
	for _, c := range table {
		ratios := c.ratios()
		ours, theirs, ratio := median(c.heddle.rates)/1e9, median(c.peer.rates)/1e9, median(ratios)
		format, bound, met := "%.2f GB/s\t%.1f\t", "at least", ratio >= c.target
		if c.latency {
			ours, theirs = 1e-3/ours, 1e-3/theirs
			format, bound, met = "%.1f µs\t%.1f\t", "at most", ratio <= c.target
		}
		verdict := ""
		if c.target != 0 {
			verdict = fmt.Sprintf("%s %v: %s", bound, c.target, map[bool]string{true: "met", false: "MISSED"}[met])
		}
		others := slices.Concat(c.heddle.others, c.peer.others)
		fmt.Fprintf(w, "%s\t"+format+format, c.what, ours, median(c.heddle.cores), theirs, median(c.peer.cores))
		fmt.Fprintf(w, "%s\t%.2f\t%.2f to %.2f\t%.1f to %.1f\t%s\n", c.peerName,
			ratio, slices.Min(ratios), slices.Max(ratios), slices.Min(others), slices.Max(others), verdict)
	}
	return w.Flush()
}
