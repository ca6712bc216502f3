package api

import (
	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A viewer puts together what is known of the subnet at one moment.
type viewer struct {
	source  source
	memory  *history.Memory
	monitor *perf.Monitor
	health  *health.Monitor
}

// view returns the subnet as last read, also on a standby.
func (s *viewer) view() (inspect.View, error) {
	observation, snapshot := s.source.Observation(), s.source.Snapshot()
	if snapshot == nil {
		return inspect.View{}, huma.Error503ServiceUnavailable("the manager has not read the fabric yet; see heddle status")
	}
	s.memory.Observe(snapshot, s.source.Status().Losses)
	snapshot, losses := s.memory.Recall(snapshot)
	return inspect.View{Snapshot: snapshot, Changes: s.source.Changes(), Losses: losses, Monitor: s.monitor, Health: s.health, Observation: observation}, nil
}

// routedView is view for the questions that need routes or partitions.
func (s *viewer) routedView() (inspect.View, error) {
	v, err := s.view()
	if err == nil && (v.Routing == nil || v.Partitions == nil) {
		err = huma.Error503ServiceUnavailable("only a master with the subnet up knows this; see heddle status")
	}
	return v, err
}

// viewForChange has an empty fabric where we are not master, so that the change itself says why it is refused.
func (s *viewer) viewForChange() inspect.View {
	v, err := s.routedView()
	if err != nil {
		f := fabric.New()
		v = inspect.View{Snapshot: &subnet.Snapshot{Fabric: f, Partitions: partition.Resolve(f, partition.Open(partition.Options{}), nil)}}
	}
	return v
}

func (s *viewer) reading() (*dump.Reading, error) {
	v, err := s.routedView()
	switch {
	case err != nil:
		return nil, err
	case v.Observation != nil && v.Observation.TablesRead.IsZero():
		return nil, huma.Error503ServiceUnavailable("the tables have not been read yet; see heddle status")
	}
	return v.Reading(s.source.multicast(v)), nil
}

// find resolves one place. The empty name is no place.
func find(v inspect.View, name string) (fabric.PortRef, error) {
	if name == "" {
		return fabric.PortRef{}, nil
	}
	return orNotFound(resolve.New(v.Fabric).One(name))
}

func orNotFound[T any](found T, err error) (T, error) {
	if err != nil {
		err = huma.Error404NotFound(err.Error())
	}
	return found, err
}

// viewIn is viewAt for a list of places. The empty list is the whole fabric.
func viewIn(view func() (inspect.View, error), list string) (v inspect.View, places []fabric.PortRef, err error) {
	v, err = view()
	if err == nil && list != "" {
		places, err = orNotFound(resolve.New(v.Fabric).All(list))
	}
	return v, places, err
}

// viewAt combines one of the views with find.
func viewAt(view func() (inspect.View, error), name string) (v inspect.View, r fabric.PortRef, err error) {
	v, err = view()
	if err == nil {
		r, err = find(v, name)
	}
	return v, r, err
}
