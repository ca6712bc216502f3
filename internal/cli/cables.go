package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sm"
)

const (
	// simulatedReading shows soon what was done at the console, where reading costs no real fabric anything.
	simulatedReading = 30 * time.Second
	// drainPatience is how long the next reading waits for a drain to be confirmed.
	drainPatience = time.Minute
)

func (d *daemon) cableOptions(s *config.Settings) health.Options {
	options := health.OptionsOf(s)
	if d.network != nil && !s.IsSet(&s.CableInterval) {
		options.Interval = simulatedReading
	}
	return options
}

// newHealth returns a manager's reader of cables.
func (d *daemon) newHealth(manager *sm.Manager, counters *perf.Monitor, memory *history.Memory) (monitor *health.Monitor) {
	monitor = health.New(health.Config{
		Mux: manager.Mux(), Perf: counters.Client(), Log: d.log, Memory: memory, Subnet: manager.Serving, Busy: manager.Busy, Losses: manager.Losses,
		Options: func() health.Options { return d.cableOptions(manager.Settings()) },
		Judged:  func(ctx context.Context) { d.drainFailing(ctx, manager, monitor) },
	})
	return monitor
}

// drainFailing takes repaired links back, even if no more are to be drained, and then drains those that fail.
func (d *daemon) drainFailing(ctx context.Context, manager *sm.Manager, monitor *health.Monitor) {
	snapshot := manager.Serving()
	if snapshot == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	f := snapshot.Fabric
	report := func(at fabric.PortRef, event, what string, err error) {
		if err != nil {
			what += ": " + err.Error()
		}
		d.log.Warn(fmt.Sprintf("%s: %s", f.PortName(at), what), "event", event, "node", f.Name(at.Node), "port", at.Num)
	}
	for _, link := range monitor.Repaired(f, manager.Changes()) {
		report(fabric.PortRef{Node: f.ByNodeGUID(link.GUID), Num: link.Port}, "cable_undrained", "taking the link back, as its cable has been changed", manager.Undrain(ctx, link))
	}
	for _, drain := range monitor.Drains(f, manager.Changes(), float64(manager.Settings().CableDrainShare)/100) {
		report(drain.Port, "cable_drained", "draining the link for its bit errors", manager.Drain(ctx, f, drain.Port, drain.Note, false))
	}
}
