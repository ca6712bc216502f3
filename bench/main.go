// Bench measures heddle beside OpenSM, ibsim and infiniband-diags, in one run on
// one machine, and prints the worst ratio first. It needs Linux. A peer that is
// not installed is left out. docs/benchmarks.md says what each figure means.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A quick measurement is repeated, up to mostRuns times, until it has had this long.
const (
	enoughTime = 1500 * time.Millisecond
	mostRuns   = 5
)

type options struct {
	scenarios   []scenario
	fabrics     []string // replace each scenario's own
	work        workload
	full, alone bool
	seed        uint64
	runs        int
	within      time.Duration
	format      string
	json, plot  string
}

func main() {
	log.SetFlags(0)
	opts, err := parse(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	_ = os.Setenv("CGO_ENABLED", "0") // measure the static binary that the packages hold
	if err := run(opts, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func parse(args []string) (opts options, err error) {
	opts.work = usualWork
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.Func("fabric", "a `shape` or topology file to use in place of the usual ones; may be repeated", func(spec string) error {
		opts.fabrics = append(opts.fabrics, spec)
		return nil
	})
	flags.BoolVar(&opts.full, "full", false, "add the large fabrics and the slow peers")
	flags.BoolVar(&opts.alone, "alone", false, "run no peer")
	flags.Uint64Var(&opts.seed, "seed", 0, "seed of the first run's irregular fabrics, victims and queries (default a fresh one)")
	flags.IntVar(&opts.runs, "runs", 0, "runs of each measurement, each with the next seed (default 1, and up to 5 of a quick one)")
	flags.DurationVar(&opts.within, "within", 0, "start no measurement after this long, and report what there is")
	flags.StringVar(&opts.format, "format", "text", "text, markdown or json")
	flags.StringVar(&opts.json, "json", "", "also write JSON to this `file`")
	flags.StringVar(&opts.plot, "plot", "", "draw time against size in this SVG `file`, such as docs/scaling.svg")
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "Usage: go run ./bench [flags] [SCENARIO...]")
		flags.PrintDefaults()
		fmt.Fprintln(flags.Output(), "Scenarios:")
		for _, s := range scenarios() {
			fmt.Fprintf(flags.Output(), "  %-11s %s\n", s.name, s.about)
		}
	}
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	if formats[opts.format] == nil {
		return opts, fmt.Errorf("-format takes text, markdown or json, not %q", opts.format)
	}
	if opts.seed == 0 {
		opts.seed = 1 + rand.Uint64N(99999)
	}
	opts.scenarios, err = choose(flags.Args())
	return opts, err
}

func choose(names []string) (chosen []scenario, err error) {
	all := scenarios()
	if len(names) == 0 {
		return all, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q; -h lists them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func run(opts options, out io.Writer) error {
	began, results := time.Now(), new(results)
	// An interrupt lets the present measurement clean up, and a second one does not.
	wanted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(wanted, stop)
	for _, b := range schedule(opts) {
		if wanted.Err() != nil || opts.within > 0 && time.Since(began) > opts.within {
			results.fail(b.name+" on "+b.spec, "the run was cut short")
		} else {
			repeat(opts, b, results)
		}
	}
	report := results.report(opts.seed, time.Since(began))
	err := errors.Join(formats[opts.format](out, report), save(opts.json, report, writeJSON), save(opts.plot, report, writePlot))
	if len(report.Failures) > 0 {
		return errors.Join(err, fmt.Errorf("measurements failed:\n%s", strings.Join(report.Failures, "\n")))
	}
	return err
}

// repeat has the contenders take turns, so that a change in the machine's load falls on both.
func repeat(opts options, b bout, results *results) {
	began := time.Now()
	for runs := 0; runs < max(opts.runs, 1) || opts.runs == 0 && runs < mostRuns && time.Since(began) < enoughTime; runs++ {
		subject, err := newSubject(b.spec, opts.seed+uint64(runs))
		if err != nil {
			results.fail(b.name, err.Error())
			return
		}
		for _, side := range b.sides {
			t := &trial{subject: subject, scenario: b.name, side: side, hasPeer: len(b.sides) > 1, work: opts.work, results: results}
			t.run(b.measure)
			if t.Failed() {
				return
			}
		}
	}
	log.Printf("%-11s %-36s %.1f s", b.name, b.spec, time.Since(began).Seconds())
}

func save(path string, r *report, write func(io.Writer, *report) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file, r), file.Close())
}
