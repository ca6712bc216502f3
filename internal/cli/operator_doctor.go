package cli

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/doctor/cabling"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	// findingsPerKind keeps one kind of fault from pushing the others off the screen.
	findingsPerKind = 10
	topologyLimit   = 1 << 30
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor [HOSTS]", Short: "Say what is wrong, where, and what to do", Args: cobra.MaximumNArgs(1),
		Long: "Read every port's counters, and say what is wrong, where, and what to do, the worst first.\n" +
			"With hosts or a job, say only what touches them or the routes between them, and which links those share.\n" +
			"The exit status is 1 if any finding is critical or a warning, and not acknowledged.",
	}
	plan := cmd.Flags().String("plan", "", "also compare the cabling with this topology file, or list of cables in CSV")
	all := cmd.Flags().Bool("all", false, "print every finding, not only the ten worst of each kind")
	job := cmd.Flags().String("job", "", "say only what touches this job")
	return asking(cmd, func(s *session, args []string) error {
		if *plan != "" && *job+firstArg(args) != "" {
			return usagef("--plan compares the whole fabric, so it takes neither hosts nor --job")
		}
		diagnosis, err := fetch[api.Diagnosis](s, "findings", query("fresh", true, "limit", math.MaxInt32, "job", *job, "hosts", firstArg(args)))
		if err == nil && *plan != "" {
			err = compareCabling(s, *plan, &diagnosis)
		}
		if err != nil {
			return err
		}
		return s.showDiagnosis(diagnosis, *all)
	})
}

func (s *session) showDiagnosis(diagnosis api.Diagnosis, all bool) error {
	err := s.show(diagnosis, func(t *table) { printDiagnosis(t, &diagnosis, all) })
	if err == nil && slices.ContainsFunc(diagnosis.Findings, func(f doctor.Finding) bool { return f.Alarming() }) {
		return exitFault
	}
	return err
}

// compareCabling works on this side, so that the manager never opens a file that a client names.
func compareCabling(s *session, path string, diagnosis *api.Diagnosis) error {
	plan, err := cabling.Load(path)
	if err != nil {
		return err
	}
	export, err := s.client.Open(s.ctx, http.MethodGet, "topology", nil, nil)
	if err != nil {
		return err
	}
	defer export.Close()
	text, err := textfile.Decode("the manager's topology", export, topologyLimit)
	if err != nil {
		return err
	}
	actual, err := topo.Parse(text)
	if err != nil {
		return err
	}
	// The export has descriptions only.
	nodes, err := api.List[inspect.Node](s.ctx, s.client, "nodes", nil)
	if err != nil {
		return err
	}
	names, positions := map[iba.GUID]string{}, map[iba.GUID]string{}
	for _, node := range nodes {
		positions[node.GUID] = node.Position
		if node.Name != node.Description {
			names[node.GUID] = node.Name
		}
	}
	actual.Names = names
	findings := doctor.Cabling(plan, actual, diagnosis.Replacements)
	doctor.AddPositions(findings, positions)
	diagnosis.Findings = append(diagnosis.Findings, findings...)
	diagnosis.Total = len(diagnosis.Findings)
	doctor.Rank(diagnosis.Findings)
	return nil
}

func printDiagnosis(t *table, d *api.Diagnosis, all bool) {
	if d.Footprint != nil {
		printFootprint(t, d.Footprint, all)
	}
	printed, leftOut := map[string]int{}, 0
	for _, f := range d.Findings {
		printed[f.Kind]++
		if !all && printed[f.Kind] > findingsPerKind {
			leftOut++
			continue
		}
		if !all && f.Kind != string(inspect.CreditLoop) && len(f.List) > findingsPerKind+1 {
			f.List = append(f.List[:findingsPerKind:findingsPerKind], fmt.Sprintf("and %d more, which --all shows", len(f.List)-findingsPerKind))
		}
		printFinding(t, f)
	}
	counters := "no counters have been read"
	if !d.PolledAt.IsZero() {
		counters = "counters were read " + ago(d.PolledAt)
	}
	if !d.TablesRead.IsZero() {
		counters += "; tables were read " + ago(d.TablesRead)
	}
	switch {
	case d.Total == 0:
		t.line("Nothing is wrong (%s).", counters)
	case leftOut > 0:
		t.line("Findings: %d, of which --all shows %d more (%s).", d.Total, leftOut, counters)
	default:
		t.line("Findings: %d (%s).", d.Total, counters)
	}
	for _, f := range d.Advice {
		t.line("\nAdvice: %s.\n  %s %s", f.Summary, f.Evidence, f.Remedy)
	}
}

func printFinding(t *table, f doctor.Finding) {
	t.line("%-8s  %s [%s]", strings.ToUpper(string(f.Severity)), f.Summary, f.Kind)
	if f.Peer != nil {
		t.line("  Where:  %v, cabled to %v", withPosition(f.Place), withPosition(f.Peer))
	} else if f.Place != nil {
		t.line("  Where:  %v", withPosition(f.Place))
	}
	t.line("  Seen:   %s", f.Evidence)
	for _, item := range f.List {
		t.line("          %s", item)
	}
	if ack := f.Acknowledged; ack != nil {
		t.line("  Known:  since %s", strings.TrimSuffix(ack.Time.Local().Format(time.DateTime)+": "+ack.Note, ": "))
	}
	t.line("  Do:     %s\n", f.Remedy)
}

func withPosition(place *inspect.Place) string {
	if place.Position == "" {
		return place.String()
	}
	return fmt.Sprintf("%v (%s)", place, place.Position)
}
