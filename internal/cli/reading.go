package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/outfile"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func saveReading(path string, reading *dump.Reading) error {
	if !reading.Fits() {
		return fmt.Errorf("--save: %w", dump.ErrTooLarge)
	}
	if err := outfile.Write(path, 0o644, func(file *os.File) error { return reading.Write(file) }); err != nil {
		return fmt.Errorf("--save: %w", err)
	}
	return nil
}

// restoreReading has a network that was built from spec hold what it held when it was saved, if spec is a reading.
func restoreReading(network *sim.Network, spec string) error {
	if !dump.IsReading(spec) {
		return nil
	}
	reading, err := dump.LoadReading(spec)
	if err != nil {
		return err
	}
	f := reading.Fabric
	if f.TopLID() > 0 {
		network.Setup.Preload(f, reading.Routes, cmp.Or(reading.Master, f.Origin))
	}
	for i := range f.Present() {
		for r, p := range f.PortsOf(i) {
			restorePort(network, r, p.Tables, reading.Counters(r), !f.IsEndPort(r))
		}
	}
	for mlid, exits := range reading.Multicast {
		for sw, ports := range exits {
			network.Setup.SetMulticastExits(sw, mlid, slices.Collect(ports.All())...)
		}
	}
	return nil
}

func restorePort(network *sim.Network, r fabric.PortRef, tables *fabric.PortTables, counters iba.CounterValues, guards bool) {
	if tables != nil {
		network.Setup.SetPKeys(r, tables.PKeys...)
	}
	if tables != nil && guards {
		network.Setup.EditPortInfo(r, func(info *iba.PortInfo) {
			info.PartitionEnforcementInbound, info.PartitionEnforcementOutbound = true, true
		})
	}
	for c, value := range counters {
		if value != 0 {
			network.Traffic.SetCounter(r, iba.Counter(c), value)
		}
	}
}

// A diffReport is the output of heddle diff.
type diffReport struct {
	From        time.Time            `json:"from"`
	To          time.Time            `json:"to"`
	Differences []inspect.Difference `json:"differences"`
}

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diff OLD [NEW]", Short: "Compare two saved readings, or one with the present", Args: cobra.RangeArgs(1, 2),
		Long: "Compare two files of heddle watch --save. Without NEW, ask the manager or observer that runs here,\n" +
			"or else read the fabric from the first usable port. The exit status is 1 if anything differs.",
		Example: "  heddle watch --save before.topo\n  heddle diff before.topo",
	}
	manager := cmd.Flags().String("manager", "", "the manager's port GUID, socket or URL, if not the only one here ($HEDDLE_MANAGER)")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	all := cmd.Flags().Bool("all", false, "print every difference, not only the first ten of each kind")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		old, err := dump.LoadReading(args[0])
		if err != nil {
			return err
		}
		var now *dump.Reading
		if len(args) == 2 {
			now, err = dump.LoadReading(args[1])
		} else {
			now, err = readPresent(cmd, cmp.Or(*manager, os.Getenv("HEDDLE_MANAGER")))
		}
		if err != nil {
			return err
		}
		report := diffReport{old.Taken, now.Taken, inspect.Compare(old, now)}
		err = (&session{out: cmd.OutOrStdout(), json: *asJSON}).show(report, func(t *table) { report.print(t, *all) })
		if err == nil && len(report.Differences) > 0 {
			return exitFault
		}
		return err
	}
	return cmd
}

// readPresent goes by way of the text even for a reading of its own, so that both sides have lost the same to it.
func readPresent(cmd *cobra.Command, manager string) (*dump.Reading, error) {
	var text io.Reader
	client, err := findManager(cmd.Context(), manager)
	switch {
	case manager == "" && errors.As(err, new(api.Unreachable)):
		text, err = readOnce(cmd)
	case err == nil:
		var export io.ReadCloser
		export, err = client.Open(cmd.Context(), http.MethodGet, "topology", query("format", "reading", "fresh", true), nil)
		if err == nil {
			defer export.Close()
		}
		text = export
	}
	if err != nil {
		return nil, err
	}
	file, err := textfile.Decode("the present", text, topo.MaxFileSize)
	if err != nil {
		return nil, err
	}
	return dump.ParseReading(file)
}

func readOnce(cmd *cobra.Command) (io.Reader, error) {
	var text bytes.Buffer
	w := newWatcher()
	w.report = func(cfg api.Config) error {
		reading, err := api.Read(cfg)
		if err != nil {
			return err
		}
		return reading.Write(&text)
	}
	return &text, w.start(cmd)
}

func (r *diffReport) print(t *table, all bool) {
	printed, leftOut := map[string]int{}, 0
	for _, d := range r.Differences {
		printed[d.Kind]++
		if !all && printed[d.Kind] > findingsPerKind {
			leftOut++
		} else {
			t.row(d.Kind, placeText(d.Place), d.Text)
		}
	}
	span := fmt.Sprintf("between %s and %s", r.From.Local().Format(time.DateTime), r.To.Local().Format(time.DateTime))
	switch {
	case len(r.Differences) == 0:
		t.line("Nothing has changed %s.", span)
	case leftOut > 0:
		t.line("Differences: %d %s, of which --all shows %d more.", len(r.Differences), span, leftOut)
	default:
		t.line("Differences: %d %s.", len(r.Differences), span)
	}
}
