package api

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// jobCalls take a scheduler's jobs, and show their links.
type jobCalls struct {
	views   *viewer
	manager *sm.Manager // nil on an observer
}

func (s jobCalls) routes(r router) {
	get(r, "/jobs", "List jobs", func(context.Context, *none) ([]inspect.Job, error) {
		v, err := s.views.view()
		jobs := []inspect.Job{}
		for _, job := range v.Changes.Jobs() {
			jobs = append(jobs, v.Job(job))
		}
		return jobs, err
	})
	get(r, "/jobs/links", "List the links that a job crosses", s.jobLinks)
	if s.manager != nil {
		change(r, http.MethodPost, prefix+"/jobs/start", "Start a job", s.startJob)
		change(r, http.MethodPost, prefix+"/jobs/end", "End a job", func(ctx context.Context, in *JobEnd) (none, error) { return none{}, s.manager.EndJob(ctx, in.ID) })
	}
}

func (in *JobStart) job() string { return in.ID }
func (in *JobEnd) job() string   { return in.ID }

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

func (s jobCalls) startJob(ctx context.Context, in *JobStart) (inspect.Job, error) {
	v, err := s.views.routedView()
	if err != nil {
		return inspect.Job{}, err
	}
	if textfile.Printable(in.ID) != in.ID {
		return inspect.Job{}, huma.Error422UnprocessableEntity("a job's ID has no control characters and no backslash")
	}
	// There are hosts beside an error if the list is sound, but some of its names are not.
	hosts, err := resolve.New(v.Fabric).Hosts(in.Hosts)
	switch {
	case err != nil && hosts == nil:
		return inspect.Job{}, invalid("%v", err)
	case err != nil && !in.SkipUnknown:
		return orNotFound(inspect.Job{}, err)
	}
	job := plan.Job{ID: in.ID, Ranks: hosts.GUIDs(v.Fabric), Strides: in.Strides}
	for _, flow := range in.Flows {
		job.Flows = append(job.Flows, plan.Flow{From: flow[0], To: flow[1]})
	}
	if err := job.Check(); err != nil {
		return inspect.Job{}, huma.Error422UnprocessableEntity(err.Error())
	}
	err = s.manager.StartJob(ctx, job)
	if stored, runs := s.manager.Changes().Job(job.ID); runs {
		job = stored
	}
	return v.Job(job), err
}

// A Scope narrows a question to some hosts.
type Scope struct {
	Job   string `query:"job" doc:"Only what touches this job's hosts, or the routes between them"`
	Hosts string `query:"hosts" doc:"The same for a list of hosts"`
}

// resolve returns the ports of each rail, and the places that a finding may be at: those, and hosts that have no link.
func (in Scope) resolve(views *viewer) (v inspect.View, places []fabric.PortRef, rails [][]fabric.PortRef, err error) {
	v, err = views.routedView()
	if err != nil {
		return v, nil, nil, err
	}
	job, runs := v.Changes.Job(in.Job)
	switch {
	case (in.Job == "") == (in.Hosts == ""):
		err = invalid("name either a job or hosts")
	case in.Hosts != "":
		var hosts resolve.Hosts
		hosts, err = orNotFound(resolve.New(v.Fabric).Hosts(in.Hosts))
		job.Ranks, places = hosts.GUIDs(v.Fabric), hosts.Places()
	case !runs:
		err = huma.Error404NotFound(fmt.Sprintf("job %q: %v", in.Job, plan.ErrNoSuchJob))
	}
	if err != nil {
		return v, nil, nil, err
	}
	rails = job.Rails(v.Fabric)
	return v, append(places, slices.Concat(rails...)...), rails, nil
}

// A Link is a cable that a job's traffic crosses, in either direction.
type Link struct {
	From inspect.Place `json:"from"`
	To   inspect.Place `json:"to"`
}

func (s jobCalls) jobLinks(_ context.Context, in *Scope) ([]Link, error) {
	v, _, rails, err := in.resolve(s.views)
	if err != nil {
		return nil, err
	}
	links, exits := []Link{}, v.Traffic().Exits(rails)
	for _, exit := range slices.SortedFunc(maps.Keys(exits), fabric.PortRef.Compare) {
		if peer := v.Fabric.Port(exit).Peer; !exits[peer] || exit.Compare(peer) < 0 {
			links = append(links, Link{*inspect.PlaceOf(v.Fabric, exit), *inspect.PlaceOf(v.Fabric, peer)})
		}
	}
	return links, nil
}
