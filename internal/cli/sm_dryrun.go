package cli

import (
	"context"
	"fmt"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/mad"
)

func (d *daemon) dryRun(ctx context.Context, port mad.Port) error {
	preview, err := sm.New(sm.Config{Port: port, Settings: d.settings, Log: d.log, Progress: d.screen.progress()}).DryRun(ctx)
	if d.screen.endProgress(); err != nil {
		return err
	}
	out, summary := d.screen.out(), d.settings.Summary
	summary.Unmanaged = config.Unmanaged
	if d.settings.JSON {
		return printJSON(out, struct {
			*sm.Preview
			Summary config.Summary `json:"without_effect"`
		}{preview, summary})
	}
	fmt.Fprintf(out, "Read %d hosts and %d switches, and sent no Set.\n", preview.Hosts, preview.Switches)
	list := func(title string, items []string) {
		if fmt.Fprintf(out, "%s: %d\n", title, len(items)); len(items) > 0 {
			fmt.Fprintf(out, "  %s\n", someOf(items, 20, "\n  "))
		}
	}
	list("Other managers", preview.Managers)
	list("Faults", preview.Findings)
	list("LIDs in use that would change", preview.MovedLIDs)
	fmt.Fprintf(out, "Ports that would get a LID: %d\nPorts that would become Active: %d\n", preview.NewLIDs, preview.Activated)
	fmt.Fprintf(out, "Routes in use that would move: %d of %d (%s)\n", preview.MovedRoutes, preview.LiveRoutes, preview.Routing)
	list("P_Key tables that would change", preview.PKeys)
	list("Active ports whose settings would change", preview.Settings)
	list("Ports whose QoS tables would be written", preview.QoS)
	for _, line := range summary.Lines(false) {
		fmt.Fprintln(out, line)
	}
	return nil
}
