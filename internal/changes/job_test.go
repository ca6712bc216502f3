package changes

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan"
)

func jobOf(id string, first, count int) plan.Job {
	job := plan.Job{ID: id, Strides: []int{1, -3}, Flows: []plan.Flow{{From: count - 1}}}
	for i := range count {
		job.Ranks = append(job.Ranks, []iba.GUID{0xf000_0000_0000_0000 + iba.GUID(first+i)})
	}
	return job
}

func started(t *testing.T, s State, job plan.Job) State {
	t.Helper()
	now := time.Unix(1e9, 0)
	edits, err := s.List.StartJob(job, now)
	if err != nil {
		t.Fatal(err)
	}
	return s.With(1, now, edits)
}

func TestTheLargestJobIsReadBackFromItsRecords(t *testing.T) {
	job := jobOf("large", 0, plan.MaxJobPorts)
	s := started(t, State{}, job)
	var reader Reader
	for key, value := range s.Since(State{}) {
		if err := reader.Add(key, value); err != nil || len(key)+len(value) > 31<<10 {
			t.Fatalf("a record of %d bytes: %v", len(value), err)
		}
	}
	job.Since = time.Unix(1e9, 0).UTC()
	if got, _ := reader.State(true).List.Job("large"); !reflect.DeepEqual(got, job) || len(s.List.Grants()) > 0 {
		t.Error("the job comes back changed, or as a grant")
	}
	if got := s.List[1:].Jobs(); got != nil {
		t.Errorf("without its first part, it is %d jobs", len(got))
	}
	if small := started(t, s, jobOf("large", 0, 2)); len(small.List) != 1 {
		t.Errorf("a smaller job with its ID leaves %d records", len(small.List))
	}
}

func TestEachPortIsInItsLatestJobAlone(t *testing.T) {
	rng, s, latest := rand.New(rand.NewPCG(3, 4)), State{}, map[iba.GUID]string{}
	for n := range 500 {
		job := jobOf(fmt.Sprint(n), rng.IntN(60), 1+rng.IntN(20))
		s = started(t, s, job)
		for guid := range job.Ports() {
			latest[guid] = job.ID
		}
		holder, jobs := map[iba.GUID]string{}, s.List.Jobs()
		for _, running := range jobs {
			for guid := range running.Ports() {
				holder[guid] += running.ID
			}
		}
		if !reflect.DeepEqual(holder, latest) || len(s.List) != len(jobs) || jobs[len(jobs)-1].ID != job.ID {
			t.Fatalf("after job %d, the ports are in %v, with %d records", n, holder, len(s.List))
		}
	}
	stale := s
	for _, job := range s.List.Jobs() {
		s = s.With(1, time.Now(), s.List.EndJob(job.ID))
	}
	if merged, _ := Merge(stale, s); len(merged.List) > 0 {
		t.Errorf("a manager that missed their end brings back %d jobs", len(merged.List))
	}
}

func FuzzJob(f *testing.F) {
	f.Add(encodeJob(jobOf("j", 0, 3)))
	f.Fuzz(func(t *testing.T, text []byte) {
		job, ok := decodeJob(text)
		if again, _ := decodeJob(encodeJob(job)); ok && !reflect.DeepEqual(again, job) {
			t.Errorf("%v comes back as %v", job, again)
		}
	})
}
