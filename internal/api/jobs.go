package api

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/hostlist"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func (s *server) jobRoutes() {
	get(s, "/jobs", "List jobs", func(context.Context, *none) ([]inspect.Job, error) {
		v, err := s.view()
		jobs := []inspect.Job{}
		for _, job := range v.Changes.Jobs() {
			jobs = append(jobs, v.Job(job))
		}
		return jobs, err
	})
	get(s, "/jobs/links", "List the links that a job crosses", s.jobLinks)
	if s.Manager != nil {
		announce(s, "/jobs/start", "Start a job", s.startJob)
		announce(s, "/jobs/end", "End a job", func(ctx context.Context, in JobEnd) (none, error) { return none{}, s.Manager.EndJob(ctx, in.ID) })
	}
}

// announce is change without an event, since a busy scheduler would push all others out of the journal.
func announce[In interface{ job() string }, Out any](s *server, path, summary string, apply func(context.Context, In) (Out, error)) {
	register(s, http.MethodPost, prefix+path, summary, func(ctx context.Context, in *withBody[In]) (Out, error) {
		out, err := apply(ctx, in.Body)
		if err != nil {
			s.Log.Warn(summary+": "+err.Error(), "job", in.Body.job(), "by", caller(ctx))
		} else {
			s.Log.Info(summary, "job", in.Body.job(), "by", caller(ctx))
		}
		return out, err
	})
}

func (in JobStart) job() string { return in.ID }
func (in JobEnd) job() string   { return in.ID }

// A JobStart announces a job.
type JobStart struct {
	ID          string   `json:"id" minLength:"1" maxLength:"255"`
	Hosts       string   `json:"hosts" minLength:"1" doc:"Names or port GUIDs in Slurm's syntax, in rank order. A host's name covers all of its adapters"`
	Strides     []int    `json:"strides,omitempty" doc:"In place of the ring: in each, every rank sends to the one that many further round"`
	Flows       [][2]int `json:"flows,omitempty" doc:"In place of the ring: pairs of ranks that send at once, from and to"`
	SkipUnknown bool     `json:"skip_unknown,omitempty" doc:"Leave out hosts that the fabric lacks, in place of an error"`
}

// A JobEnd names a job.
type JobEnd struct {
	ID string `json:"id" minLength:"1"`
}

func (s *server) startJob(ctx context.Context, in JobStart) (inspect.Job, error) {
	v, err := s.routedView()
	if err != nil {
		return inspect.Job{}, err
	}
	if textfile.Printable(in.ID) != in.ID {
		return inspect.Job{}, huma.Error422UnprocessableEntity("a job's ID has no control characters and no backslash")
	}
	job := plan.Job{ID: in.ID, Strides: in.Strides}
	job.Ranks, err = ranksOf(v.Fabric, in.Hosts, in.SkipUnknown)
	if err != nil {
		return inspect.Job{}, err
	}
	for _, flow := range in.Flows {
		job.Flows = append(job.Flows, plan.Flow{From: flow[0], To: flow[1]})
	}
	if err := job.Check(); err != nil {
		return inspect.Job{}, huma.Error422UnprocessableEntity(err.Error())
	}
	err = s.Manager.StartJob(ctx, job)
	if stored, runs := s.source.Changes().Job(job.ID); runs {
		job = stored
	}
	return v.Job(job), err
}

func ranksOf(f *fabric.Fabric, list string, skipUnknown bool) (ranks [][]iba.GUID, err error) {
	names, err := hostlist.Parse(list)
	if err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	resolver := resolve.New(f)
	for _, name := range names {
		ports, err := orNotFound(resolver.Host(name))
		if err != nil && !skipUnknown {
			return nil, err
		}
		guids := make([]iba.GUID, len(ports))
		for rail, port := range ports {
			guids[rail] = f.Port(port).GUID
		}
		ranks = append(ranks, guids)
	}
	return ranks, nil
}

// A Scope narrows a question to some hosts.
type Scope struct {
	Job   string `query:"job" doc:"Only what touches this job's hosts, or the routes between them"`
	Hosts string `query:"hosts" doc:"The same for a list of hosts"`
}

// footprint also returns the hosts' nodes, which may have no link.
func (s *server) footprint(in Scope) (v inspect.View, hosts []fabric.PortRef, used *inspect.Footprint, err error) {
	v, hosts, err = viewIn(s.routedView, in.Hosts)
	if err != nil {
		return v, nil, nil, err
	}
	job, runs := v.Changes.Job(in.Job)
	switch {
	case (in.Job == "") == (in.Hosts == ""):
		err = huma.Error422UnprocessableEntity("name either a job or hosts")
	case in.Hosts != "":
		job.Ranks, err = ranksOf(v.Fabric, in.Hosts, false)
	case !runs:
		err = huma.Error404NotFound(fmt.Sprintf("job %q: %v", in.Job, plan.ErrNoSuchJob))
	}
	if err != nil {
		return v, nil, nil, err
	}
	rails := job.Rails(v.Fabric)
	return v, append(hosts, slices.Concat(rails...)...), v.Footprint(rails), nil
}

// A Link is a cable that a job's traffic crosses, in either direction.
type Link struct {
	From inspect.Place `json:"from"`
	To   inspect.Place `json:"to"`
}

func (s *server) jobLinks(_ context.Context, in *Scope) ([]Link, error) {
	v, _, used, err := s.footprint(*in)
	if err != nil {
		return nil, err
	}
	links := []Link{}
	for _, exit := range slices.SortedFunc(maps.Keys(used.Exits), fabric.PortRef.Compare) {
		if peer := v.Fabric.Port(exit).Peer; !used.Exits[peer] || exit.Compare(peer) < 0 {
			links = append(links, Link{*inspect.PlaceOf(v.Fabric, exit), *inspect.PlaceOf(v.Fabric, peer)})
		}
	}
	return links, nil
}
