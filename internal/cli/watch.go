package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/trace"
	"github.com/heddle-fabric/heddle/internal/watch"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// keyReload is how often the manager's guid2mkey is read again, for the ports that it has given a key since.
	keyReload = 5 * time.Minute
	// oncePatience is how long --once waits for its own port to have a link.
	oncePatience = 5 * time.Second
)

// A watcher is one run of heddle watch.
type watcher struct {
	daemon
	budget int
	first  int // the budget of the first reading; 0 is none
	save   string
	state  string
	cables bool // are read by --once
	// report, if set, gets the one reading in place of the user.
	report func(api.Config) error

	signals  chan os.Signal
	observer *watch.Observer
	monitor  *perf.Monitor
}

func newWatcher() *watcher {
	return &watcher{daemon: daemon{source: &config.Source{Dirs: config.SystemDirs()}}, budget: watch.DefaultBudget}
}

func watchCommand() *cobra.Command {
	w := newWatcher()
	cmd := &cobra.Command{
		Use: "watch", Short: "Observe a fabric beside any manager, and change nothing", Args: cobra.NoArgs,
		Long: "Observe a fabric that another manager runs, or none, from any host. It sends only Get and GetTable,\n" +
			"judges the tables that the switches hold, and answers heddle doctor and the other commands that only ask.",
		Example: "  heddle watch --once\n  heddle watch --save before.topo\n  heddle watch --api 127.0.0.1:9684",
	}
	cmd.Flags().IntVar(&w.budget, "budget", watch.DefaultBudget, "Send at most `N` MADs a second after the first reading.")
	cmd.Flags().IntVar(&w.first, "first-budget", 0, "Send at most `N` MADs a second in the first reading. 0 is no limit. (default 5 times --budget; with --once, 0)")
	cmd.Flags().StringVar(&w.save, "save", "", "As --once, and write the fabric with its tables and counters to this `FILE`.")
	cmd.Flags().StringVar(&w.state, "state", "", "Keep the history in this `FOLDER`. Without it, --once keeps none. (default $STATE_DIRECTORY, $OSM_CACHE_DIR or ~/.cache/heddle)")
	cmd.Flags().BoolVar(&w.cables, "cables", false, "With --once, also read cables, optics and firmware, which takes longer.")
	w.source.RegisterForWatching(cmd.Flags())
	for name, usage := range map[string]string{
		"once":     "Read the fabric, print what heddle doctor would, and exit as it does.",
		"config":   "Take the keys, the port and the node names from this options file. Without it, opensm.conf in /etc/opensm or /etc/rdma is read if it can be.",
		"guid":     "The local port to watch from. 0 is the first usable one.",
		"log_file": "The log, or stdout, stderr or syslog. (default stderr)",
		"simulate": "Watch a simulated fabric: a file that --save wrote, a topology file or a shape.",
		"maxsmps":  "The most SMPs in flight. (default 8; in the first reading 2, or 16 if that has no budget)",
	} {
		cmd.Flags().Lookup(name).Usage = usage
	}
	cmd.Flags().Lookup("flap-limit").Usage = "Report a link that was lost this often in ten minutes. 0 is never. (default 3)"
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return w.source.ExplainFlagError(err) })
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return w.start(cmd) }
	return cmd
}

func (w *watcher) start(cmd *cobra.Command) (err error) {
	if w.budget < watch.LeastBudget || w.budget > watch.MostBudget {
		return usagef("--budget is from %d to %d", watch.LeastBudget, watch.MostBudget)
	}
	if w.first != 0 && (w.first < watch.LeastBudget || w.first > watch.FirstFactor*watch.MostBudget) {
		return usagef("--first-budget is 0, or from %d to %d", watch.LeastBudget, watch.FirstFactor*watch.MostBudget)
	}
	tuneCollector()
	w.settings, err = w.source.LoadForWatching()
	if err != nil {
		return err
	}
	s := w.settings
	s.Once = s.Once || w.save != "" || w.report != nil
	if !s.Once && !cmd.Flags().Changed("first-budget") {
		w.first = watch.FirstFactor * w.budget
	}
	if s.Once && s.LogFile == "stderr" && !s.IsSet(&s.LogFlags) {
		s.LogFlags = 0 // the findings say it all
	}
	w.screen = newScreen(cmd.OutOrStdout(), cmd.ErrOrStderr())
	err = w.openLog()
	defer w.logs.Close()
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(cmd)
	defer w.helpers.Wait()
	defer stop()
	if !s.Once { // a reload must not end it while it waits for a link
		w.signals = make(chan os.Signal, 2)
		signal.Notify(w.signals, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGPIPE)
		defer signal.Stop(w.signals)
	}
	notifySystemd(systemd.SdNotifyReady + "\nSTATUS=reading the fabric")
	port, err := w.open(ctx)
	switch {
	case err == nil:
		return w.watch(ctx, port)
	case s.Once && s.Simulate == "":
		return api.Unreachable{Cause: err}
	case ctx.Err() != nil:
		return nil
	}
	return err
}

// open serves nothing on the port, as a dry run does, so that it can be a manager's own.
func (w *watcher) open(ctx context.Context) (mad.Port, error) {
	w.settings.DryRun = true
	defer func() { w.settings.DryRun = false }()
	if w.settings.Simulate != "" || !w.settings.Once {
		return w.openPort(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, oncePatience)
	defer cancel()
	port, err := w.openPort(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no local port has a link")
	}
	return port, err
}

func (w *watcher) watch(ctx context.Context, port mad.Port) error {
	s := w.settings
	if s.Trace != "" {
		var recorder trace.Recorder
		failed := func(err error) { w.log.Warn(fmt.Sprintf("the trace has ended: %v", err), "event", "trace") }
		if err := recorder.Start(s.Trace, int64(s.TraceSize)<<20, failed); err != nil {
			return errors.Join(fmt.Errorf("trace: %w", err), port.Close())
		}
		defer recorder.Stop()
		port = recorder.Tap(port)
	}
	keys := &store.Keys{Files: store.NewFiles(s.CacheDir, w.log, func(string, error) {}), Ring: &keyring.Ring{Local: port.GUID()}}
	keys.Files.ReadOnly = true
	keys.Load(s)
	memory := w.openMemory(w.stateDir(), "heddle-watch", port.GUID())
	w.observer = watch.New(watch.Config{Port: port, Settings: s, Log: w.log, Memory: memory, Keys: keys.Ring, Budget: w.budget, FirstBudget: w.first})
	counters := s.CounterOptions
	counters.PerfMgrPoll = counters.PerfMgrPoll && !s.Once
	w.monitor = w.observer.NewMonitor(counters)
	cfg := api.Config{Observer: w.observer, Monitor: w.monitor, Events: w.events, Memory: memory, Log: w.log, Logs: w.logs, Simulator: w.network, Version: version()}
	if !s.Once || w.cables {
		cfg.Health = w.observer.NewHealth(w.monitor, w.cableOptions(s))
	}
	w.log.Info(fmt.Sprintf("heddle watches from port %v", port.GUID()))

	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop(nil)
	running.Go(func() { stop(w.observer.Run(ctx)) })
	running.Go(func() { w.monitor.Run(ctx) })
	if cfg.Health != nil {
		running.Go(func() { cfg.Health.Run(ctx) })
	}
	if s.Once {
		running.Go(func() { api.Remember(ctx, cfg) })
		return w.once(ctx, cfg)
	}
	running.Go(func() { w.serve(ctx, cfg, port.GUID()) })
	running.Go(func() { w.obeySignals(ctx, func() { keys.Load(s) }) })
	if w.readAll(ctx) == nil {
		w.announce()
		<-ctx.Done()
	}
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		w.logs.Farewell(err)
		return err
	}
	return nil
}

func (w *watcher) stateDir() string {
	if w.state != "" || w.settings.Once {
		return w.state
	}
	own, err := os.UserCacheDir()
	if err == nil {
		own = filepath.Join(own, "heddle")
	}
	return cmp.Or(os.Getenv("STATE_DIRECTORY"), os.Getenv("OSM_CACHE_DIR"), own)
}

// readAll returns when the fabric, its tables and its counters have been read once.
func (w *watcher) readAll(ctx context.Context) error {
	await := func(stage <-chan struct{}) {
		select {
		case <-stage:
		case <-ctx.Done():
		}
	}
	await(w.observer.Discovered())
	if w.settings.PerfMgrPoll {
		_ = w.monitor.Refresh(ctx) // without a LID there are no counters to be had
	}
	await(w.observer.Watching())
	return context.Cause(ctx)
}

func (w *watcher) announce() {
	w.observer.Pace()
	f := w.observer.Snapshot().Fabric
	w.log.Info("WATCHING", "event", "watching", "hosts", inspect.CountHosts(f), "mads", w.observer.Observation().MADs, "budget", w.budget)
	notifySystemd("STATUS=watching")
}

func (w *watcher) obeySignals(ctx context.Context, reloadKeys func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(keyReload):
			reloadKeys()
		case received := <-w.signals:
			if received != syscall.SIGPIPE {
				w.logs.Reopen()
				reloadKeys()
			}
		}
	}
}
