package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/internal/verify"
	"github.com/heddle-fabric/heddle/internal/watch"
	"github.com/heddle-fabric/heddle/mad"
)

func (d *daemon) dryRun(ctx context.Context, port mad.Port) error {
	preview, err := sm.New(sm.Config{Port: port, Settings: d.settings, Log: d.log, Progress: d.screen.progress()}).DryRun(ctx)
	d.screen.endProgress()
	if err != nil {
		return err
	}
	out, summary := d.screen.out(), d.settings.Summary
	reasons := judgeLive(preview, d.settings)
	if d.settings.JSON {
		return printJSON(out, struct {
			*sm.Preview
			Reasons []string       `json:"why_routes_change"`
			Summary config.Summary `json:"without_effect"`
		}{preview, reasons, summary})
	}
	fmt.Fprintf(out, "Read %d hosts and %d switches, and sent no Set.\n", preview.Hosts, preview.Switches)
	list := func(title string, items []string) {
		fmt.Fprintf(out, "%s: %d\n", title, len(items))
		if len(items) > 0 {
			fmt.Fprintf(out, "  %s\n", someOf(items, 20, "\n  "))
		}
	}
	list("Other managers", preview.Managers)
	list("Faults", preview.Findings)
	list("LIDs in use that would change", preview.MovedLIDs)
	fmt.Fprintf(out, "Ports that would get a LID: %d\nPorts that would become Active: %d\n", preview.NewLIDs, preview.Activated)
	fmt.Fprintf(out, "Routes in use that would move: %d of %d (%s)\n", preview.MovedRoutes, preview.LiveRoutes, preview.Routing)
	for _, reason := range reasons {
		fmt.Fprintf(out, "  %s\n", reason)
	}
	list("P_Key tables that would change", preview.PKeys)
	list("Active ports whose settings would change", preview.Settings)
	list("Ports whose QoS tables would be written", preview.QoS)
	for _, line := range summary.Lines(false) {
		fmt.Fprintln(out, line)
	}
	return nil
}

// judgeLive adds to a preview what is wrong with the fabric as it is, and returns why routes would move.
func judgeLive(p *sm.Preview, s *config.Settings) (reasons []string) {
	f := p.Fabric
	if own := f.Port(f.Origin).Info; own.CapabilityMask.Has(iba.CapIsSM) {
		role := "announces a manager"
		if own.LID != 0 && own.MasterSMLID == own.LID {
			role = "has the master"
		}
		p.Managers = append(p.Managers, fmt.Sprintf("%s, this very port, %s", f.PortName(f.Origin), role))
	}
	// Links that are not Active are a new master's ordinary work. Only the entries of the LIDs that it would give out were read.
	faults := slices.DeleteFunc(watch.Judge(f, p.Live, nil), func(fault inspect.Fault) bool {
		return fault.Kind == inspect.InactiveLink || fault.Kind == inspect.BlackHole && len(p.MovedLIDs) > 0
	})
	findings := append(doctor.Faults(f, faults), doctor.Wiring(f)...)
	doctor.Rank(findings)
	for _, finding := range findings {
		if finding.Severity != doctor.Notice {
			p.Findings = append(p.Findings, finding.Line())
		}
	}
	return whyRoutesMove(p, s, faults)
}

func whyRoutesMove(p *sm.Preview, s *config.Settings, faults []inspect.Fault) []string {
	reasons := []string{}
	if p.MovedRoutes == 0 {
		return reasons
	}
	has := func(kind inspect.FaultKind) bool {
		return slices.ContainsFunc(faults, func(fault inspect.Fault) bool { return fault.Kind == kind })
	}
	if has(inspect.CreditLoop) {
		reasons = append(reasons, "the routes in use close a credit loop on one lane")
	}
	if has(inspect.BlackHole) {
		reasons = append(reasons, "some of the routes in use do not arrive")
	}
	if s.RoutingEngine != "" {
		reasons = append(reasons, fmt.Sprintf("routing_engine asks for %s, whose routes may differ from the last manager's", textfile.Printable(s.RoutingEngine)))
	}
	if len(p.MovedLIDs) > 0 {
		return append(reasons, "LIDs would change")
	}
	if len(reasons) == 0 {
		reasons = append(reasons, "heddle keeps only routes that fit its own order of the switches, in which it can repair them without a credit loop")
	}
	serving := watch.InService(p.Fabric)
	serving = serving.WithoutAggregators()
	live, _ := verify.MaxLoad(serving, p.Live)
	planned, _ := verify.MaxLoad(serving, p.Planned)
	return append(reasons, fmt.Sprintf("the busiest link carries %d pairs of hosts, and would carry %d", live, planned))
}
