package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// jobsReport says what share of its link each host of the jobs gets.
type jobsReport struct {
	Unannounced jobShares  `json:"unannounced"`
	Announced   *jobShares `json:"announced,omitempty"` // nil where the routes do not move for jobs
}

type jobShares struct {
	verify.Shares
	Strides *float64 `json:"strides,omitempty"` // in the worst of them
}

// readJobs makes a job of each list of hosts.
func readJobs(f *fabric.Fabric, lists []string, strides []int) (jobs []plan.Job, err error) {
	names, jobOf := resolve.New(f), map[fabric.PortRef]int{}
	for i, list := range lists {
		hosts, err := names.Hosts(list)
		if err != nil {
			return nil, err
		}
		job := plan.Job{ID: strconv.Itoa(i + 1), Ranks: hosts.GUIDs(f), Strides: strides}
		for _, port := range hosts.Ports() {
			if other, taken := jobOf[port]; taken {
				return nil, fmt.Errorf("%s is in job %d already", f.PortName(port), other+1)
			}
			jobOf[port] = i
		}
		if err := job.Check(); err != nil {
			return nil, err
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

func judgeJobs(f *fabric.Fabric, routes *fabric.Routes, jobs []plan.Job) jobShares {
	var all []verify.Job
	phases := make([][][2]fabric.PortRef, len(jobs[0].Strides))
	for _, job := range jobs {
		var rails verify.Job
		for _, ports := range job.Rails(f) {
			rails = append(rails, slices.DeleteFunc(ports, func(r fabric.PortRef) bool { return !r.Valid() }))
		}
		all = append(all, rails)
		for i, flows := range job.Phases()[:len(phases)] {
			for _, flow := range flows {
				from, to := job.Ranks[flow.From], job.Ranks[flow.To]
				for rail := range min(len(from), len(to)) {
					phases[i] = append(phases[i], [2]fabric.PortRef{f.ByPortGUID(from[rail]), f.ByPortGUID(to[rail])})
				}
			}
		}
	}
	shares := jobShares{Shares: verify.JobShares(f, routes, all)}
	var byStride []float64
	for _, flows := range phases {
		byStride = append(byStride, verify.FlowShare(f, routes, flows))
	}
	if byStride != nil {
		shares.Strides = new(slices.Min(byStride))
	}
	return shares
}

func (r *jobsReport) print(w io.Writer) {
	fmt.Fprintln(w, "share of its link that a job's host gets, by a flow model:")
	r.Unannounced.print(w, "unannounced")
	if r.Announced != nil {
		r.Announced.print(w, "announced")
	}
}

func (s jobShares) print(w io.Writer, title string) {
	fmt.Fprintf(w, "  %-12s ring %.2f, shift %.2f, all-to-all %.2f", title+":", s.Ring, s.Shift, s.AllToAll)
	if s.Strides != nil {
		fmt.Fprintf(w, ", strides %.2f", *s.Strides)
	}
	fmt.Fprintln(w)
}
