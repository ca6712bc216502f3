package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// The limits of a job.
const (
	MaxJobID    = 255 // bytes
	MaxJobPorts = int(iba.MaxUnicastLID)
	MaxRails    = 64
	MaxStrides  = 8
	MaxFlows    = 1 << 16
)

// A Job is a set of ports that talk among themselves. The n-th ports of all
// ranks form a rail, and each rail talks by itself. With neither strides nor
// flows it is a ring, in which each rank sends to the next.
type Job struct {
	ID    string
	Since time.Time    // tells it from an earlier job with its ID
	Ranks [][]iba.GUID // by rank, the GUIDs of its ports. One that is 0 or not in the fabric is left out
	// Strides run one after the other. In each, every rank sends to the one that many further round.
	Strides []int
	// Flows run at once, between ranks.
	Flows []Flow
}

// A Flow goes from one rank to another.
type Flow = route.Flow

// Check reports what is wrong with the job, whatever the fabric.
func (j Job) Check() error {
	switch {
	case j.ID == "" || len(j.ID) > MaxJobID:
		return fmt.Errorf("a job's ID has 1 to %d bytes", MaxJobID)
	case len(j.Strides) > MaxStrides || len(j.Flows) > MaxFlows:
		return fmt.Errorf("a job has at most %d strides and %d flows", MaxStrides, MaxFlows)
	}
	seen, places := map[iba.GUID]bool{}, 0
	for rank, ports := range j.Ranks {
		places += max(len(ports), 1)
		if len(ports) > MaxRails || places > MaxJobPorts {
			return fmt.Errorf("a job has at most %d ports, and %d for a rank", MaxJobPorts, MaxRails)
		}
		for _, guid := range ports {
			if seen[guid] {
				return fmt.Errorf("rank %d repeats the port %v", rank, guid)
			}
			seen[guid] = guid != 0
		}
	}
	if j.IsEmpty() {
		return errors.New("a job needs a port")
	}
	for _, f := range j.Flows {
		if min(f.From, f.To) < 0 || max(f.From, f.To) >= len(j.Ranks) {
			return fmt.Errorf("there is a flow from rank %d to %d, and the ranks are 0 to %d", f.From, f.To, len(j.Ranks)-1)
		}
	}
	return nil
}

// IsEmpty reports whether the job has no port.
func (j Job) IsEmpty() bool {
	return !slices.ContainsFunc(slices.Concat(j.Ranks...), func(guid iba.GUID) bool { return guid != 0 })
}

// Ports returns the set of the job's ports.
func (j Job) Ports() map[iba.GUID]bool {
	ports := make(map[iba.GUID]bool, len(j.Ranks))
	for _, guid := range slices.Concat(j.Ranks...) {
		ports[guid] = true
	}
	delete(ports, 0)
	return ports
}

// HasAny reports whether one of those ports is the job's.
func (j Job) HasAny(ports map[iba.GUID]bool) bool {
	return slices.ContainsFunc(j.Ranks, func(rank []iba.GUID) bool {
		return slices.ContainsFunc(rank, func(guid iba.GUID) bool { return ports[guid] })
	})
}

// Rails returns, for each rail, each rank's port, or no port.
func (j Job) Rails(f *fabric.Fabric) (rails [][]fabric.PortRef) {
	for rank, ports := range j.Ranks {
		for rail, guid := range ports {
			if rail == len(rails) {
				rails = append(rails, make([]fabric.PortRef, len(j.Ranks)))
			}
			if port := f.ByPortGUID(guid); port.Num != 0 {
				rails[rail][rank] = port
			}
		}
	}
	return rails
}

// Phases returns the sets of flows that each rail runs in turn.
func (j Job) Phases() (phases [][]Flow) {
	strides, n := j.Strides, len(j.Ranks)
	if len(j.Flows) > 0 {
		phases = append(phases, j.Flows)
	} else if len(strides) == 0 {
		strides = []int{1}
	}
	for _, stride := range strides {
		flows := make([]Flow, n)
		for rank := range flows {
			flows[rank] = Flow{From: rank, To: (rank + stride%n + n) % n}
		}
		phases = append(phases, flows)
	}
	return phases
}

// Without returns a copy of the job that shares nothing with it, and has 0 in place of some ports.
func (j Job) Without(taken map[iba.GUID]bool) Job {
	j.Ranks, j.Strides, j.Flows = slices.Clone(j.Ranks), slices.Clone(j.Strides), slices.Clone(j.Flows)
	for rank, ports := range j.Ranks {
		j.Ranks[rank] = slices.Clone(ports)
		for rail, guid := range ports {
			if taken[guid] {
				j.Ranks[rank][rail] = 0
			}
		}
	}
	return j
}

// lids returns, for each rail, the first LID of each rank's port, or 0.
func (j Job) lids(f *fabric.Fabric) (rails [][]iba.LID) {
	for _, ports := range j.Rails(f) {
		lids := make([]iba.LID, len(ports))
		for rank, port := range ports {
			if port.Valid() {
				lids[rank] = f.Port(port).LID
			}
		}
		rails = append(rails, lids)
	}
	return rails
}
