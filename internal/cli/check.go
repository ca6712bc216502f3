package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A checkReport is what heddle check found. Problems make it fail.
type checkReport struct {
	Valid    bool            `json:"valid"`
	Problems []string        `json:"problems"`
	Files    []string        `json:"files"`
	Summary  *config.Summary `json:"without_effect,omitempty"`
	Reach    *reachReport    `json:"reach,omitempty"`
}

func checkCommand() *cobra.Command {
	var topology, current string
	cmd := &cobra.Command{
		Use:   "check [sm's flags] [FABRIC]",
		Short: "Validate options and policy files, sending nothing",
		Long: "Check reads every file that heddle sm would read with the same flags, and fails on any mistake, even one that would not stop the start.\n" +
			"Given a topology file or a shape, it also shows who can reach whom, and what differs from the partitions in force.",
		Example: "  heddle check -F /etc/opensm/opensm.conf\n  heddle check -P new.conf --current partitions.conf site.topo",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&topology, "topology", "", "The same as the `FABRIC` argument.")
	cmd.Flags().StringVar(&current, "current", "", "The partition file at `PATH` to compare with, if not the one that the manager last applied.")
	source := registerOptions(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			topology = args[0]
		}
		if current != "" && topology == "" && !cmd.Flags().Changed("simulate") {
			return usagef("--current needs a topology to compare on")
		}
		report := check(source, topology, current)
		if cmd.Flags().Changed("json") {
			if err := printJSON(cmd.OutOrStdout(), report); err != nil {
				return err
			}
		} else {
			report.print(cmd.OutOrStdout(), cmd.ErrOrStderr())
		}
		if !report.Valid {
			return exitFault
		}
		return nil
	}
	return cmd
}

// registerOptions gives a command the flags of heddle sm.
func registerOptions(cmd *cobra.Command) *config.Source {
	source := &config.Source{Dirs: config.SystemDirs()}
	source.Register(cmd.Flags())
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return source.ExplainFlagError(err) })
	return source
}

func check(source *config.Source, topology, current string) *checkReport {
	report := &checkReport{Problems: []string{}, Files: []string{}}
	settings, err := source.Load(nil)
	if err == nil {
		report.Files, report.Summary = append(report.Files, settings.Files()...), &settings.Summary
		err = cmp.Or(settings.CheckRecords(settings.LikelyPorts()...), checkOperatorOptions(&settings.Options))
	}
	if err == nil && cmp.Or(topology, settings.Simulate) != "" {
		report.Reach, err = findReach(settings, cmp.Or(topology, settings.Simulate), current)
	}
	if err != nil {
		report.Problems = strings.Split(err.Error(), "\n")
	} else if report.Reach != nil {
		report.Problems = append(report.Problems, report.Reach.overflows...)
	}
	if settings != nil {
		// They are told once, as problems.
		report.Problems, settings.Summary.Mistakes = append(report.Problems, settings.Summary.Mistakes...), nil
	}
	report.Valid = len(report.Problems) == 0
	return report
}

func (r *checkReport) print(out, errOut io.Writer) {
	for _, path := range r.Files {
		fmt.Fprintln(out, "Read", textfile.Printable(path))
	}
	if r.Summary != nil {
		for _, line := range r.Summary.Lines(true) {
			fmt.Fprintln(out, line)
		}
	}
	if r.Reach != nil {
		r.Reach.print(out)
	}
	for _, problem := range r.Problems {
		fmt.Fprintln(errOut, problem)
	}
	if r.Valid {
		fmt.Fprintln(out, "The configuration is valid.")
	}
}
