package api

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sa/group"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// joinPause keeps hosts that try again and again from costing a write to the disk each second.
const joinPause = 5 * time.Second

// refusedJoins carries the SA's refusals over restarts and failovers.
type refusedJoins struct {
	manager *sm.Manager // nil on an observer
	memory  *history.Memory
}

// list returns the joins that this master or an earlier one has refused. It is false unless the subnet is ours and up.
func (s refusedJoins) list() ([]group.Refusal, bool) {
	if s.manager == nil || !s.manager.Status().Up {
		return nil, false
	}
	return s.manager.SA().RefusalsAfter(func() (earlier []group.Refusal) {
		s.memory.Joins().Each(func(_, value string) {
			var r group.Refusal
			if json.Unmarshal([]byte(value), &r) == nil {
				earlier = append(earlier, r)
			}
		})
		return earlier
	})
}

// keep reports whether the memory of them has changed.
func (s refusedJoins) keep() bool {
	refusals, serving := s.list()
	joins := s.memory.Joins()
	before := joins.Version()
	if serving {
		joins.Replace(func(yield func(key, value string) bool) {
			for _, r := range refusals {
				value, _ := json.Marshal(r) // it has nothing that cannot be
				if time.Since(r.Last) > perf.RecentPeriod || !yield(fmt.Sprint(r.Port, r.MGID, r.Reason), string(value)) {
					return
				}
			}
		})
	}
	return joins.Version() != before
}
