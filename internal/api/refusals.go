package api

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sa/group"
)

// joinPause keeps hosts that try again and again from costing a write to the disk each second.
const joinPause = 5 * time.Second

// refusals lists the joins that this master or an earlier one has refused. It is false unless the subnet is ours and up.
func (s *server) refusals() ([]group.Refusal, bool) {
	if s.Observer != nil || !s.Manager.Status().Up {
		return nil, false
	}
	return s.Manager.SA().RefusalsAfter(func() (earlier []group.Refusal) {
		s.Memory.Joins().Each(func(_, value string) {
			var r group.Refusal
			if json.Unmarshal([]byte(value), &r) == nil {
				earlier = append(earlier, r)
			}
		})
		return earlier
	})
}

// keepRefusals reports whether the memory of them has changed.
func (s *server) keepRefusals() bool {
	refusals, serving := s.refusals()
	joins := s.Memory.Joins()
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
