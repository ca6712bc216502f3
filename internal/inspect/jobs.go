package inspect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/hostlist"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Job is a set of hosts that a scheduler has announced.
type Job struct {
	ID      string    `json:"id"`
	Since   time.Time `json:"since"`
	Hosts   string    `json:"hosts" doc:"In Slurm's syntax, without those that later jobs have taken"`
	Ports   int       `json:"ports"`
	Strides []int     `json:"strides,omitempty"`
	Flows   int       `json:"flows,omitempty"`
	Routed  bool      `json:"routed" doc:"False under an engine whose routes do not move for jobs"`
}

// Job describes one.
func (v View) Job(job plan.Job) Job {
	var names []string
	for _, ports := range job.Ranks {
		at := slices.IndexFunc(ports, func(guid iba.GUID) bool { return guid != 0 })
		if at < 0 {
			continue
		}
		name, _, named := HostAndAdapter(v.Fabric, v.Fabric.ByPortGUID(ports[at]).Node)
		if !named || !v.Fabric.ByPortGUID(ports[at]).Valid() {
			name = ports[at].String()
		}
		names = append(names, name)
	}
	return Job{textfile.Printable(job.ID), job.Since, hostlist.Compress(names), len(job.Ports()), job.Strides, len(job.Flows), v.Routing != nil && v.Routing.FitsJobs()}
}

// A Footprint is the part of the fabric that some hosts use among themselves.
type Footprint struct {
	Links   int            `json:"links" doc:"How many their routes cross, the hosts' own included"`
	Suspect []CrossedLink  `json:"suspect" doc:"Those with errors, waits, a lower width or speed, or other jobs; the worst first"`
	Shared  map[string]int `json:"shared" doc:"By other job, the links that it crosses in the same direction"`

	// Exits are the ports by which the traffic leaves a node.
	Exits map[fabric.PortRef]bool `json:"-"`
}

// A CrossedLink is one direction of a link in a footprint.
type CrossedLink struct {
	Hop
	Stalled float64  `json:"stalled" doc:"Of the time that the port had data to send, the least share that it could not"`
	Jobs    []string `json:"jobs,omitempty" doc:"The other jobs on it"`
}

// noticeableWait is the least share of waiting that makes a link suspect.
const noticeableWait = 0.01

// Footprint follows the routes within each rail. Jobs that have one of its ports are not counted as others.
func (v View) Footprint(rails [][]fabric.PortRef) *Footprint {
	f := v.Fabric
	fp := &Footprint{Exits: v.Traffic().Exits(rails), Suspect: []CrossedLink{}, Shared: map[string]int{}}
	jobs := map[fabric.PortRef][]string{}
	for _, job := range v.Changes.Jobs() {
		theirs := job.Rails(f)
		if slices.ContainsFunc(slices.Concat(theirs...), func(r fabric.PortRef) bool { return fp.Exits[r] }) {
			continue
		}
		id := textfile.Printable(job.ID)
		for exit := range v.Traffic().Exits(theirs) {
			if fp.Exits[exit] {
				jobs[exit] = append(jobs[exit], id)
				fp.Shared[id]++
			}
		}
	}
	for _, exit := range slices.SortedFunc(maps.Keys(fp.Exits), fabric.PortRef.Compare) {
		peer := f.Port(exit).Peer
		if !fp.Exits[peer] || exit.Compare(peer) < 0 {
			fp.Links++
		}
		reading, _ := v.Monitor.Read(f, exit)
		link := CrossedLink{v.hop(exit), reading.Stalled, jobs[exit]}
		if fp.Exits[peer] && exit.Compare(peer) > 0 {
			link.Remarks = nil // the other direction has them
		}
		if len(link.Remarks)+len(link.Jobs) > 0 || link.Stalled >= noticeableWait {
			fp.Suspect = append(fp.Suspect, link)
		}
	}
	slices.SortStableFunc(fp.Suspect, func(a, b CrossedLink) int {
		return cmp.Or(cmp.Compare(len(b.Remarks), len(a.Remarks)), cmp.Compare(b.Stalled, a.Stalled), cmp.Compare(len(b.Jobs), len(a.Jobs)))
	})
	return fp
}
