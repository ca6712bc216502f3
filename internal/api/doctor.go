package api

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/doctor/cabling"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
)

// A Diagnosis is what is wrong with the fabric.
type Diagnosis struct {
	Findings     []doctor.Finding      `json:"findings" doc:"The worst first"`
	Total        int                   `json:"total" doc:"Of findings, including those past the limit"`
	Advice       []doctor.Finding      `json:"advice"`
	Replacements []history.Replacement `json:"replacements,omitempty" doc:"Devices that stand in for those of a cabling plan"`
	Footprint    *inspect.Footprint    `json:"footprint,omitempty" doc:"Where a job or hosts are named"`
	PolledAt     time.Time             `json:"polled_at,omitzero" required:"false" doc:"When the counters that it rests on were read"`
	TablesRead   time.Time             `json:"tables_read_at,omitzero" required:"false" doc:"When an observer read the tables that it rests on"`
}

// An examiner finds what is wrong.
type examiner struct {
	views   *viewer
	source  source
	monitor *perf.Monitor
	memory  *history.Memory
	joins   refusedJoins
	plan    planCache
}

func (s *examiner) routes(r router) {
	get(r, "/findings", "Say what is wrong, where, and what to do", func(ctx context.Context, in *struct {
		Freshness
		Scope
		Limit int `query:"limit" default:"1000" minimum:"1"`
	}) (Diagnosis, error) {
		in.Freshness.poll(ctx, s.monitor)
		diagnosis := s.diagnose()
		if in.Scope != (Scope{}) {
			v, hosts, rails, err := in.Scope.resolve(s.views)
			if err != nil {
				return Diagnosis{}, err
			}
			used := v.Footprint(rails)
			used.Suspect = used.Suspect[:min(len(used.Suspect), in.Limit)]
			diagnosis.Findings = doctor.Touching(diagnosis.Findings, v, hosts, used.Exits)
			diagnosis.Total, diagnosis.Advice, diagnosis.Footprint = len(diagnosis.Findings), []doctor.Finding{}, used
		}
		diagnosis.Findings = diagnosis.Findings[:min(diagnosis.Total, in.Limit)]
		return diagnosis, nil
	})
}

func (s *examiner) diagnose() Diagnosis {
	status := s.source.Status()
	diagnosis := Diagnosis{Findings: doctor.Manager(status), Advice: []doctor.Finding{}, PolledAt: s.monitor.Stats().Finished}
	observation := s.source.Observation()
	if observation != nil {
		diagnosis.Findings, diagnosis.TablesRead = doctor.Observer(status), observation.TablesRead
	}
	if v, err := s.views.view(); err == nil && status.Up {
		diagnosis.Replacements = s.memory.Replacements()
		refusals, _ := s.joins.list()
		plan, err := s.plan.load(v.Settings.CablingPlan)
		if err != nil {
			diagnosis.Findings = append(diagnosis.Findings, doctor.UnreadablePlan(err))
		}
		diagnosis.Findings = append(diagnosis.Findings, doctor.Examine(doctor.Patient{View: v, Refusals: refusals, Groups: s.source.groups(v), Plan: plan, Replacements: diagnosis.Replacements})...)
		if observation == nil {
			diagnosis.Advice = doctor.Advise(v.Settings, status.Standbys)
		}
	}
	// Findings on rates take two polls.
	s.markAcknowledged(diagnosis.Findings, status.Up && asOf(s.source).IsZero() && (s.monitor.Stats().Polls > 1 || !s.monitor.Options().PerfMgrPoll))
	doctor.Rank(diagnosis.Findings)
	diagnosis.Total = len(diagnosis.Findings)
	return diagnosis
}

// A planCache holds the cabling plan for as long as its file stays the same.
type planCache struct {
	mu   sync.Mutex
	file os.FileInfo
	plan cabling.Plan
	err  error
}

func (c *planCache) load(path string) (cabling.Plan, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !os.SameFile(file, c.file) || !file.ModTime().Equal(c.file.ModTime()) || file.Size() != c.file.Size() {
		c.file = file
		c.plan, c.err = cabling.Load(path)
	}
	return c.plan, c.err
}

// markAcknowledged also ends the acknowledgements of findings that have gone, if all has been examined.
func (s *examiner) markAcknowledged(findings []doctor.Finding, complete bool) {
	acks, used := s.memory.Acknowledgements(), map[string]bool{}
	for i := 0; i < len(findings) && len(acks) > 0; i++ {
		identity := findings[i].Identity()
		findings[i].Acknowledged, used[identity] = acks[identity], true
	}
	for identity := range acks {
		if complete && !used[identity] {
			s.memory.Acknowledge(identity, nil)
		}
	}
}
