package perf

import "github.com/heddle-fabric/heddle/mad"

// Client is for others who ask performance agents, since a port has one client of a class.
func (m *Monitor) Client() *mad.Client { return m.client }
