package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

func jobCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "job", Short: "Tell the manager of a job, so that its routes suit it"}
	cmd.AddCommand(jobStartCommand(), asking(&cobra.Command{
		Use: "end ID", Short: "Give a job's hosts their earlier routes", Args: cobra.ExactArgs(1),
	}, func(s *session, args []string) error { return s.do("jobs/end", api.JobEnd{ID: args[0]}) }), asking(&cobra.Command{
		Use: "list", Short: "List the running jobs, the oldest first", Args: cobra.NoArgs,
	}, listJobs))
	return cmd
}

func jobStartCommand() *cobra.Command {
	var request api.JobStart
	cmd := &cobra.Command{
		Use: "start ID HOSTS", Short: "Fit the routes toward a job's hosts to its traffic", Args: cobra.ExactArgs(2),
		Long: "Fit the routes toward a job's hosts to a ring in rank order, to all-to-all and to shifts, and return once the switches hold them. " +
			"HOSTS lists names or port GUIDs as Slurm does. They leave any job that they were in.",
		Example: "  heddle job start 4711 'cn[01-40],gpu7'",
	}
	cmd.Flags().IntSliceVar(&request.Strides, "strides", nil, "in place of the ring, let each rank send to the one that many further round, one stride after the other")
	flows := cmd.Flags().StringSlice("flows", nil, "in place of the ring, these pairs of ranks send at once, as 0:4,1:5")
	cmd.Flags().BoolVar(&request.SkipUnknown, "skip-unknown", false, "leave out hosts that the fabric lacks")
	return asking(cmd, func(s *session, args []string) error {
		request.ID, request.Hosts = args[0], args[1]
		for _, flow := range *flows {
			first, second, _ := strings.Cut(flow, ":")
			from, badFrom := strconv.Atoi(first)
			to, badTo := strconv.Atoi(second)
			if badFrom != nil || badTo != nil {
				return usagef("the flow %q is not two ranks, as 0:4", flow)
			}
			request.Flows = append(request.Flows, [2]int{from, to})
		}
		job, err := post[inspect.Job](s, "jobs/start", request)
		if err != nil {
			return err
		}
		return s.show(job, func(t *table) {
			if job.Routed {
				t.line("Job %s has its routes, to %d ports.", job.ID, job.Ports)
			} else {
				t.line("Job %s is listed, with %d ports. This routing engine moves no routes for jobs.", job.ID, job.Ports)
			}
		})
	})
}

func listJobs(s *session, _ []string) error {
	jobs, err := fetch[[]inspect.Job](s, "jobs", nil)
	if err != nil {
		return err
	}
	return s.show(jobs, func(t *table) {
		t.row("JOB", "SINCE", "PORTS", "HOSTS")
		for _, job := range jobs {
			t.row(job.ID, job.Since.Local().Format(time.DateTime), job.Ports, job.Hosts)
		}
	})
}

func printFootprint(t *table, fp *inspect.Footprint, all bool) {
	t.line("Their routes cross %d links.", fp.Links)
	var others []string
	for _, id := range slices.SortedFunc(maps.Keys(fp.Shared), func(a, b string) int { return cmp.Or(fp.Shared[b]-fp.Shared[a], cmp.Compare(a, b)) }) {
		others = append(others, fmt.Sprintf("%s (%d)", id, fp.Shared[id]))
	}
	if len(others) > 0 {
		t.line("Other jobs on them, with the links that they share: %s.", strings.Join(others, ", "))
	}
	for i, link := range fp.Suspect {
		if i == findingsPerKind && !all {
			t.line("and %d more, which --all shows", len(fp.Suspect)-i)
			break
		} else if i == 0 {
			t.row("FROM", "TO", "LINK", "LOAD", "WAITS", "OTHER JOBS", "REMARKS")
		}
		t.row(link.From, link.To, link.Width+" "+link.Speed, fmt.Sprintf("%.0f%%", 100*link.Load), fmt.Sprintf("%.0f%%", 100*link.Stalled), strings.Join(link.Jobs, ","), strings.Join(link.Remarks, "; "))
	}
	t.line("")
}
