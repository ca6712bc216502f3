package api

import (
	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/dump"
)

// Read returns the fabric with its tables and counters, as GET topology?format=reading would.
func Read(cfg Config) (*dump.Reading, error) { return newServer(cfg).reading() }

func (s *server) reading() (*dump.Reading, error) {
	v, err := s.routedView()
	switch {
	case err != nil:
		return nil, err
	case v.Observation != nil && v.Observation.TablesRead.IsZero():
		return nil, huma.Error503ServiceUnavailable("the tables have not been read yet; see heddle status")
	}
	return v.Reading(s.source.multicast(v)), nil
}
