package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/logging"
	"github.com/heddle-fabric/heddle/internal/outfile"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/ibsim"
	"github.com/heddle-fabric/heddle/mad/umad"
)

func smCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sm",
		Short: "Manage the subnet",
		Long: "Manage the subnet, with OpenSM's flags and files. Long flags may be abbreviated.\n" +
			"SIGHUP reloads the configuration and sweeps, SIGUSR1 reopens the log, and SIGTERM leaves the fabric running.",
		Example: "  heddle sm --simulate fattree:648\n  heddle sm -F /etc/opensm/opensm.conf --dry-run\n  heddle sm -B -g 0x0002c90300001234",
		Version: "heddle " + version(),
		Args:    cobra.NoArgs,
	}
	source := registerOptions(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("create-config") {
			return createConfig(source, cmd.OutOrStdout())
		}
		background := attachToParent()
		err := manage(cmd, source, background)
		background.report(err)
		return err
	}
	return cmd
}

func createConfig(source *config.Source, out io.Writer) error {
	options, err := source.Options()
	if err != nil {
		return err
	}
	path, text := options.CreateConfig, []byte(options.Template())
	if path == "-" || path == "/dev/stdout" {
		_, err := out.Write(text)
		return err
	}
	mode := os.FileMode(0o644)
	if options.HasSecrets() {
		mode = outfile.Private
	}
	return outfile.Write(path, mode, outfile.Bytes(text))
}

// A daemon is one run of heddle sm.
type daemon struct {
	source   *config.Source
	settings *config.Settings // at start
	parent   *parent
	screen   *screen
	logs     *logging.Log
	log      *slog.Logger
	events   *event.Journal
	network  *sim.Network // nil unless it is simulated
	notifier notifier
	helpers  sync.WaitGroup
}

func manage(cmd *cobra.Command, source *config.Source, parent *parent) (err error) {
	// From here on these signals wait for the manager, instead of ending the process.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGCONT, syscall.SIGUSR1, syscall.SIGPIPE)
	defer signal.Stop(signals)
	ctx, stop := untilInterrupted(cmd)
	defer stop()

	tuneCollector()
	settings, err := source.Load(nil)
	if err != nil {
		return err
	}
	if settings.Daemon && !settings.DryRun && parent == nil {
		return startInBackground()
	}
	d := &daemon{source: source, settings: settings, parent: parent, screen: newScreen(cmd.OutOrStdout(), cmd.ErrOrStderr())}
	if settings.PIDFile != "" && !settings.DryRun {
		release, err := holdPIDFile(settings.PIDFile)
		if err != nil {
			return err
		}
		defer release()
	}
	logErr := d.openLog()
	if logErr != nil && settings.IsSet(&settings.LogFile) {
		return logErr
	}
	defer d.logs.Close()
	defer d.helpers.Wait()
	defer stop()
	defer time.AfterFunc(backgroundPatience, func() { parent.report(nil) }).Stop()
	d.helpers.Go(func() { d.notifier.run(ctx) })
	port, err := d.openPort(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		d.logs.Farewell(err)
		return err
	}
	if err := settings.CheckRecords(port.GUID()); err != nil { // while a launcher still waits for our status
		d.logs.Farewell(err)
		return errors.Join(err, port.Close())
	}
	if logErr != nil {
		d.log.Warn(fmt.Sprintf("logging to standard error: %v", logErr))
	}
	parent.report(nil)
	return d.run(ctx, port, signals)
}

// openLog falls back to standard error if it returns an error.
func (d *daemon) openLog() error {
	s := d.settings
	options := logging.Options{
		Path: s.LogFile, Append: s.AccumLogFile, JSON: s.LogFormat == "json",
		Syslog: s.Simulate == "" && s.Transport == "umad", Stdout: d.screen.out(), Stderr: d.screen.errors(), Console: d.screen.out(),
	}
	switch {
	case s.DryRun: // the log is the running manager's
		options.Path, options.Syslog = "stderr", false
	case s.JSON: // standard output is for the report
		options.Stdout, options.Console = options.Stderr, options.Stderr
	}
	var failure error
	d.logs, failure = logging.Open(options)
	if failure != nil {
		options.Path = "stderr"
		d.logs, _ = logging.Open(options) // a standard stream cannot fail
	}
	d.tuneLog(s, nil)
	d.events = event.NewJournal()
	d.log = slog.New(d.events.Handler(d.logs.Handler()))
	return failure
}

// tuneLog applies the log options that differ from old, so that a level set through the API outlasts a reload.
func (d *daemon) tuneLog(s, old *config.Settings) {
	d.logs.Tune(s.LogPrefix, s.LogMaxSize)
	if old == nil || s.LogFlags != old.LogFlags {
		d.logs.SetFlags(s.LogFlags)
	}
}

func (d *daemon) openPort(ctx context.Context) (mad.Port, error) {
	s, agents := d.settings, sm.Agents()
	if s.DryRun {
		// Serving nothing lets a dry run share its port with the running manager.
		for i := range agents {
			agents[i].Methods = nil
		}
	}
	switch {
	case s.Simulate != "":
		f, err := topo.Load(s.Simulate)
		if err != nil {
			return nil, err
		}
		d.network = sim.New(f, sim.Options{})
		if err := restoreReading(d.network, s.Simulate); err != nil {
			return nil, err
		}
		d.network.SetNameMap(s.NodeNames)
		d.helpers.Go(func() { d.network.Run(ctx) })
		host := os.Getenv("SIM_HOST")
		if s.GUID != 0 {
			host = s.GUID.String()
		}
		return d.network.Attach(host, agents)
	case s.Transport == "ibsim":
		port, err := ibsim.Open(ibsim.Options{})
		if err == nil && s.GUID != 0 && s.GUID != port.GUID() {
			return nil, errors.Join(fmt.Errorf("ibsim attached us to port %v, not to %v: choose the node with SIM_HOST", port.GUID(), s.GUID), port.Close())
		}
		return port, err
	}
	port, err := umad.Open(ctx, umad.Options{GUID: s.GUID, Agents: agents, Log: d.log})
	if errors.Is(err, umad.ErrNoAdapter) {
		err = fmt.Errorf("%w\nWithout hardware, try: heddle sm --simulate fattree:648", err)
	}
	return port, err
}

func (d *daemon) run(ctx context.Context, port mad.Port, signals <-chan os.Signal) error {
	s := d.settings
	if s.DryRun {
		return d.dryRun(ctx, port)
	}
	d.log.Info(fmt.Sprintf("heddle starts on port %v", port.GUID()), "files", s.Files())
	var manager *sm.Manager
	tuned, summarized := s, false
	memory := d.openMemory(s.CacheDir, "heddle-history", port.GUID())
	manager = sm.New(sm.Config{
		Port: port, Settings: s, History: memory, Log: d.log, Progress: d.screen.progress(), Repairing: makeRoom,
		Reload: func() (*config.Settings, error) { return d.source.Load(manager.Settings()) },
		Published: func(snapshot *subnet.Snapshot, up bool) {
			if snapshot.Settings != tuned {
				d.tuneLog(snapshot.Settings, tuned)
				tuned = snapshot.Settings
			}
			if up && !summarized {
				summarized = true
				d.screen.summarize(snapshot, manager.Status(), s.JSON)
			}
		},
	})
	d.notifier.manager.Store(manager)
	serving, stop := context.WithCancel(ctx)
	var servers sync.WaitGroup
	servers.Go(func() { d.obey(serving, signals, manager) })
	servers.Go(func() { d.serveOperators(serving, manager, memory) })
	err := manager.Run(ctx)
	stop()
	servers.Wait()
	d.screen.endProgress()
	if err != nil {
		d.logs.Farewell(err)
	}
	d.log.Info("Exiting SM")
	return err
}

// obey acts on signals as OpenSM does.
func (d *daemon) obey(ctx context.Context, signals <-chan os.Signal, manager *sm.Manager) {
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-signals:
			switch received {
			case syscall.SIGHUP, syscall.SIGCONT:
				manager.Resweep(true)
			case syscall.SIGUSR1:
				d.logs.Reopen()
			}
		}
	}
}
