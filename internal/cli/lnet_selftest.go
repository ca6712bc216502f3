package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/selftest"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

type lnetSelftestFlags struct {
	lnetFlags
	opts        selftest.Options
	size, check string
	json        bool
}

func lnetSelftestCommand() *cobra.Command {
	var f lnetSelftestFlags
	cmd := &cobra.Command{
		Use:   "selftest {ping|read|write} NID",
		Short: "Measure latency and throughput to a node, and check the data",
		Long: `Measure latency and throughput to a node, and check the data.

The node runs 'heddle lnet serve', or Lustre with lnet_selftest loaded.
If it is in another's selftest session, it is left alone.`,
		Example:   "  heddle lnet selftest ping 10.0.0.2@tcp\n  heddle lnet selftest write 10.0.0.2@tcp --conns 4 --concurrency 16",
		Args:      cobra.ExactArgs(2),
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
	flags.DurationVar(&f.opts.Duration, "duration", 0, "stop after this long (default 10s, without --count)")
	flags.DurationVar(&f.opts.Timeout, "timeout", 10*time.Second, "wait for each reply")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *lnetSelftestFlags) options(test string) (opts selftest.Options, err error) {
	opts = f.opts
	var known bool
	if opts.Direction, known = map[string]selftest.Direction{"ping": 0, "read": selftest.Read, "write": selftest.Write}[test]; !known {
		return opts, fmt.Errorf("unknown test %q: want ping, read or write", test)
	}
	if conns := f.network.BulkConns; conns < 1 || conns > socklnd.MaxBulkConns {
		return opts, fmt.Errorf("--conns %d: want 1 to %d", conns, socklnd.MaxBulkConns)
	}
	if opts.Check, err = selftest.ParseCheck(f.check); err != nil {
		return opts, err
	}
	if opts.Size, err = lnetParseSize(f.size); err != nil {
		return opts, err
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
	network, err := f.parse()
	if err != nil {
		return err
	}
	opts, err := f.options(args[0])
	if err != nil {
		return usageError{err}
	}
	server, err := lnet.ParseNID(args[1])
	if err != nil {
		return usageError{err}
	}
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	progress := lnetProgress{w: cmd.ErrOrStderr(), terminal: term.IsTerminal(int(os.Stderr.Fd()))}
	opts.Progress = progress.show
	result, failure := lnettool.Selftest(ctx, network, server, opts)
	progress.clear()

	w := cmd.OutOrStdout()
	if f.json {
		err = printJSON(w, struct {
			selftest.Result
			Failure *lnettool.Failure `json:"failure,omitempty"`
		}{result, failure})
	} else if result.Requests > 0 {
		lnetPrintResult(w, result, opts)
	}
	if failure != nil {
		return failure
	}
	return err
}

// lnetProgress shows the rate since it last showed one: in place on a terminal,
// and otherwise on a new line each second.
type lnetProgress struct {
	w        io.Writer
	terminal bool
	last     selftest.Result
}

func (p *lnetProgress) show(now selftest.Result) {
	seconds := (now.Elapsed - p.last.Elapsed).Seconds()
	if !p.terminal && seconds < 0.9 {
		return
	}
	p.clear()
	rate := lnetRate(float64(now.Requests-p.last.Requests)/seconds, float64(now.Bytes-p.last.Bytes)/seconds)
	fmt.Fprintf(p.w, "%5.1fs  %s, p99 %v", now.Elapsed.Seconds(), rate, lnetRound(now.Latency.P99))
	if p.last = now; !p.terminal {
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
