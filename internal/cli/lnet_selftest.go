package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/selftest"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

type lnetSelftestFlags struct {
	lnetFlags
	opts        selftest.Options
	size, check string
	from        []string
	tolerance   float64
	mesh, json  bool
}

func lnetSelftestCommand() *cobra.Command {
	var f lnetSelftestFlags
	cmd := &cobra.Command{
		Use:   "selftest {ping|read|write} NID...",
		Short: "Measure latency and throughput to nodes, and check the data",
		Long: `Measure latency and throughput to nodes, and check the data.

This host loads all the nodes at once. With --from or --mesh other nodes send the
load, and the result is a matrix. Outliers are marked.

Each node runs 'heddle lnet serve', or Lustre with lnet_selftest loaded.
If Lustre is in another's selftest session, it is left alone.`,
		Example: `  heddle lnet selftest write 10.0.0.2@tcp --conns 4 --concurrency 16
  heddle lnet selftest read '10.1.0.[2-9]@o2ib'
  heddle lnet selftest write '10.1.1.[1-32]@o2ib' --mesh
  heddle lnet selftest write 10.1.0.2@o2ib --from '10.1.1.[1-32]@o2ib'`,
		Args:      cobra.MinimumNArgs(1),
		ValidArgs: []string{"ping", "read", "write"},
		RunE:      f.run,
	}
	f.declareCaller(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.size, "size", "1M", "`bytes` in a transfer: a multiple of 8, up to 1M")
	flags.StringVar(&f.check, "check", "full", "data check: none, simple or full")
	flags.IntVar(&f.opts.Concurrency, "concurrency", 0, "requests in flight (default 8; 1 for ping)")
	flags.IntVar(&f.network.BulkConns, "conns", 1, "TCP connections for bulk data in each direction")
	flags.Int64VarP(&f.opts.Count, "count", "c", 0, "stop after this many requests")
	flags.DurationVar(&f.opts.Duration, "duration", 0, "stop after this long (default 10s without --count; in a matrix, 2s for each round)")
	flags.DurationVar(&f.opts.Timeout, "timeout", 10*time.Second, "wait for each reply")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.StringArrayVar(&f.from, "from", nil, "`NIDs` that send the load in place of this host; to one target they send at once")
	flags.BoolVar(&f.mesh, "mesh", false, "have each node load each other one, in rounds")
	flags.Float64Var(&f.tolerance, "tolerance", 25, "mark a rate that is this many `percent` below the median")
	cmd.MarkFlagsMutuallyExclusive("from", "mesh", "count")
	return cmd
}

func (f *lnetSelftestFlags) options(test string) (opts selftest.Options, err error) {
	opts = f.opts
	var known bool
	opts.Direction, known = map[string]selftest.Direction{"ping": 0, "read": selftest.Read, "write": selftest.Write}[test]
	if !known {
		return opts, fmt.Errorf("unknown test %q: want ping, read or write", test)
	}
	if conns := f.network.BulkConns; conns < 1 || conns > socklnd.MaxBulkConns {
		return opts, fmt.Errorf("--conns %d: want 1 to %d", conns, socklnd.MaxBulkConns)
	}
	opts.Check, err = selftest.ParseCheck(f.check)
	if err != nil {
		return opts, err
	}
	opts.Size, err = lnetParseSize(f.size)
	if err != nil {
		return opts, err
	}
	if !(f.tolerance > 0 && f.tolerance < 100) {
		return opts, fmt.Errorf("--tolerance %v: want a percentage above 0 and below 100", f.tolerance)
	}
	if f.mesh || len(f.from) > 0 {
		opts.Duration = cmp.Or(opts.Duration, 2*time.Second)
	}
	return opts.WithDefaults()
}

// lnetParseSize reads 4096, 4k or 1M, in powers of two as lst does.
func lnetParseSize(text string) (int, error) {
	digits := strings.TrimRight(strings.ToLower(text), "kmib")
	unit := map[string]int{"": 1, "k": 1 << 10, "kib": 1 << 10, "m": 1 << 20, "mib": 1 << 20}[strings.ToLower(text)[len(digits):]]
	n, err := strconv.Atoi(digits)
	if err != nil || unit == 0 || n <= 0 || n > math.MaxInt32 {
		return 0, fmt.Errorf("--size %q: want a size such as 4096, 64k or 1M", text)
	}
	return n * unit, nil
}

func (f *lnetSelftestFlags) run(cmd *cobra.Command, args []string) error {
	opts, err := f.options(args[0])
	if err != nil {
		return usageError{err}
	}
	network, targets, err := f.parse(cmd, args[1:])
	if err != nil {
		return err
	}
	sources, err := f.sources(targets)
	if err != nil {
		return usageError{err}
	}
	network.QueueDepth = min(max(opts.Concurrency, o2iblnd.MinQueueDepth), o2iblnd.MaxQueueDepth)
	network.RDMA = f.rdma(cmd, network.Neighbours(slices.Concat(sources, targets)))
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	progress := lnetProgress{w: cmd.ErrOrStderr(), terminal: term.IsTerminal(int(os.Stderr.Fd()))}
	var c lnetComparison
	if sources == nil {
		opts.Progress = progress.show
		c.Results = lnettool.Selftest(ctx, network, targets, opts)
	} else {
		c.Results, err = lnettool.Matrix(ctx, network, sources, targets, opts, func(round, of int) { progress.print("round %d of %d", round, of) })
	}
	progress.clear()
	if len(c.Results) == 0 {
		return err
	}
	c.Verdict = lnettool.Judge(c.Results, f.tolerance/100)
	c.trace(ctx, f.paths(&network))
	s := &session{out: cmd.OutOrStdout(), json: f.json}
	var unwritten error
	if sources == nil && len(c.Results) == 1 {
		unwritten = lnetShowOne(s, &c, opts)
		if c.Failed > 0 {
			err = c.Results[0].Failure
		}
	} else {
		unwritten = s.show(c, func(t *table) { c.print(t, sources, targets, lnetUnit{opts.Size}) })
	}
	if err != nil { // not returned, or --json would print a second document
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %v\n", cmd.CommandPath(), err)
	}
	if unwritten == nil && (err != nil || c.Failed > 0) {
		return exitFault
	}
	return unwritten
}

// sources is nil if this host sends the load.
func (f *lnetSelftestFlags) sources(targets []lnet.NID) ([]lnet.NID, error) {
	sources, err := lnetNIDs(f.from)
	if f.mesh {
		sources = targets
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("--from: %w", err)
	case max(len(sources), len(targets)) > lnettool.MaxTestNodes:
		return nil, fmt.Errorf("%d nodes, over the limit of %d for one test", max(len(sources), len(targets)), lnettool.MaxTestNodes)
	case (f.mesh || len(f.from) > 0) && len(selftest.Rounds(sources, targets)) == 0:
		return nil, errors.New("a matrix needs a source, and a target that is another node")
	}
	return sources, nil
}

func lnetShowOne(s *session, c *lnetComparison, opts selftest.Options) error {
	only := c.Results[0]
	return s.show(struct {
		lnettool.Measurement
		Paths []*lnetPath `json:"paths,omitempty"`
	}{only, c.Paths}, func(t *table) {
		if only.Requests > 0 {
			lnetPrintResult(s.out, only.Result, opts)
		}
		for _, way := range c.Paths {
			way.print(t)
		}
	})
}

// lnetProgress shows the rate since it last showed one: in place on a terminal,
// and otherwise on a new line each second.
type lnetProgress struct {
	w        io.Writer
	terminal bool
	last     selftest.Result
}

func (p *lnetProgress) show(now selftest.Result) {
	if now.Elapsed <= p.last.Elapsed { // the next router, or group of servers
		p.last = selftest.Result{}
	}
	seconds := (now.Elapsed - p.last.Elapsed).Seconds()
	if !p.terminal && seconds < 0.9 {
		return
	}
	rate := lnetRate(float64(now.Requests-p.last.Requests)/seconds, float64(now.Bytes-p.last.Bytes)/seconds)
	p.last = now
	p.print("%5.1fs  %s, p99 %v", now.Elapsed.Seconds(), rate, lnetRound(now.Latency.P99))
}

func (p *lnetProgress) print(format string, args ...any) {
	p.clear()
	fmt.Fprintf(p.w, format, args...)
	if !p.terminal {
		fmt.Fprintln(p.w)
	}
}

func (p *lnetProgress) clear() {
	if p.terminal {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}

func lnetRate(requests, bytes float64) string {
	if bytes == 0 {
		return fmt.Sprintf("%.0f requests/s", requests)
	}
	return fmt.Sprintf("%.1f MiB/s, %.0f requests/s", bytes/(1<<20), requests)
}

func lnetPrintResult(w io.Writer, r selftest.Result, opts selftest.Options) {
	what := "pings"
	if opts.Direction != 0 {
		what = fmt.Sprintf("%vs of %d bytes, check %v,", opts.Direction, opts.Size, opts.Check)
	}
	l := r.Latency
	fmt.Fprintf(w, "%d %s in %v\n", r.Requests, what, lnetRound(r.Elapsed))
	fmt.Fprintf(w, "rate     %s\n", lnetRate(r.RequestsPerSecond, r.BytesPerSecond))
	fmt.Fprintf(w, "latency  min %v, p50 %v, p90 %v, p99 %v, p99.9 %v, max %v\n",
		lnetRound(l.Min), lnetRound(l.P50), lnetRound(l.P90), lnetRound(l.P99), lnetRound(l.P999), lnetRound(l.Max))
}
