package cli

import (
	"fmt"
	"io"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
)

// maxWorst bounds --worst, since each failure that is tried takes a repair.
const maxWorst = 100

type failureReport struct {
	Lost           string  `json:"lost"`
	Alike          int     `json:"alike"`
	HostsCutOff    int     `json:"hosts_cut_off"`
	MaxLinkLoad    int     `json:"max_link_load"`
	MaxLoadPerGbps float64 `json:"max_load_per_gbps"`
	Bisection      float64 `json:"bisection"`
}

func reportFailures(f *fabric.Fabric, failures []plan.Failure) (reports []failureReport) {
	for _, failure := range failures {
		lost := f.Name(failure.Place.Node)
		if failure.Place.Num != 0 {
			lost = cableName(f, failure.Place)
		}
		after := failure.After
		reports = append(reports, failureReport{lost, failure.Alike, failure.CutOff, after.MaxLoad, after.MaxLoadPerGbps, after.Bisection})
	}
	return reports
}

func printFailures(w io.Writer, reports []failureReport) {
	fmt.Fprintln(w, "worst single failures:\n  CUT OFF  BUSIEST LINK  BISECTION  LOST")
	for _, r := range reports {
		fmt.Fprintf(w, "  %7d  %12d  %9.3f  %s", r.HostsCutOff, r.MaxLinkLoad, r.Bisection, r.Lost)
		if r.Alike > 0 {
			fmt.Fprintf(w, ", or one of %d like it", r.Alike)
		}
		fmt.Fprintln(w)
	}
}
