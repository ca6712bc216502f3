package watch

import (
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/perf"
)

// NewHealth returns the reader of cables, which shares the observer's port and budget.
func (o *Observer) NewHealth(counters *perf.Monitor, options health.Options) *health.Monitor {
	return health.New(health.Config{
		Mux: o.mux, Perf: counters.Client(), Log: o.cfg.Log, Memory: o.cfg.Memory, Subnet: o.addressable,
		Options: func() health.Options { return options },
		Losses:  func() flap.Losses { return o.Status().Losses },
		Busy:    o.budget.isSpent,
	})
}
