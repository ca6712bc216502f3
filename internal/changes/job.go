package changes

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan"
)

const (
	// jobKey is no partition's. Under it, a subject's GUID stands for a job's ID, and its port numbers the parts of the job's text.
	jobKey iba.PKey = 0x8000
	// partSize keeps a record within what managers can send each other.
	partSize = 30 << 10
	// MostJobs and mostJobBytes bound what is kept for jobs that nobody ends. Past either, the oldest do.
	MostJobs, mostJobBytes = 8192, 16 << 20
)

// IsJob reports whether the subject is a part of a job.
func (s Subject) IsJob() bool { return s.PKey == jobKey }

func jobSubject(id string) Subject {
	sum := sha256.Sum256([]byte(id))
	return Subject{PKey: jobKey, GUID: iba.GUID(binary.BigEndian.Uint64(sum[:]))}
}

// SplitJobs returns the changes that are not about jobs, and those that are.
func (cs List) SplitJobs() (others, jobs List) {
	at, _ := cs.search(Subject{PKey: jobKey})
	return cs[:at], cs[at:]
}

// Jobs lists the jobs that run, the oldest first. One that has lost a part is left out.
func (cs List) Jobs() (jobs []plan.Job) {
	for _, parts := cs.SplitJobs(); len(parts) > 0; {
		own := parts.partsOf(parts[0].Subject)
		var text strings.Builder
		for _, part := range own {
			if part.Stamp == own[0].Stamp {
				text.WriteString(part.Note)
			}
		}
		if job, ok := decodeJob([]byte(text.String())); ok {
			jobs = append(jobs, job)
		}
		parts = parts[len(own):]
	}
	slices.SortFunc(jobs, func(a, b plan.Job) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID)) })
	return jobs
}

// Job returns the running job with that ID.
func (cs List) Job(id string) (plan.Job, bool) {
	if jobs := cs.partsOf(jobSubject(id)).Jobs(); len(jobs) > 0 {
		return jobs[0], true
	}
	return plan.Job{}, false
}

func (cs List) partsOf(s Subject) List {
	from, _ := cs.search(Subject{PKey: jobKey, GUID: s.GUID})
	to := from
	for to < len(cs) && cs[to].GUID == s.GUID {
		to++
	}
	return cs[from:to]
}

// EndJob returns the edits that end a job.
func (cs List) EndJob(id string) (edits []Change) {
	for _, part := range cs.partsOf(jobSubject(id)) {
		edits = append(edits, Change{Subject: part.Subject, Removed: true})
	}
	return edits
}

// StartJob returns the edits that make a job the latest, in place of one with its ID. Its ports leave other jobs, and one that has none left ends.
func (cs List) StartJob(job plan.Job, now time.Time) (edits []Change, err error) {
	if err := job.Check(); err != nil {
		return nil, fmt.Errorf("job %q: %w", job.ID, err)
	}
	running, taken := cs.Jobs(), job.Ports()
	job.Since = now
	if last := len(running) - 1; last >= 0 && !now.After(running[last].Since) {
		job.Since = running[last].Since.Add(1)
	}
	count, size := 1, len(encodeJob(job))
	for _, other := range slices.Backward(running) {
		if other.ID == job.ID {
			continue
		}
		for _, part := range cs.partsOf(jobSubject(other.ID)) {
			size += len(part.Note)
		}
		count++
		if count > MostJobs || size > mostJobBytes {
			edits = append(edits, cs.EndJob(other.ID)...)
		} else if other.HasAny(taken) {
			edits = append(edits, cs.putJob(other.Without(taken))...)
		}
	}
	return append(edits, cs.putJob(job)...), nil
}

func (cs List) putJob(job plan.Job) []Change {
	edits, s := cs.EndJob(job.ID), jobSubject(job.ID)
	if job.IsEmpty() {
		return edits
	}
	for part := range slices.Chunk(encodeJob(job), partSize) {
		edits = append(edits, Change{Subject: s, Note: string(part)})
		s.Port++
	}
	return edits
}

// encodeJob writes varints: the start in nanoseconds, and then the bytes of the ID,
// the strides, the flows, the ranks and each rank's ports, each list after its length.
func encodeJob(job plan.Job) (b []byte) {
	put := func(n int) { b = binary.AppendVarint(b, int64(n)) }
	b = binary.AppendVarint(b, job.Since.UnixNano())
	put(len(job.ID))
	for _, c := range []byte(job.ID) {
		put(int(c))
	}
	put(len(job.Strides))
	for _, stride := range job.Strides {
		put(stride)
	}
	put(len(job.Flows))
	for _, flow := range job.Flows {
		put(flow.From)
		put(flow.To)
	}
	put(len(job.Ranks))
	for _, ports := range job.Ranks {
		put(len(ports))
		for _, guid := range ports {
			b = binary.AppendVarint(b, int64(guid))
		}
	}
	return b
}

type varints struct {
	rest []byte
	bad  bool
}

func (v *varints) next() int64 {
	value, n := binary.Varint(v.rest)
	v.rest, v.bad = v.rest[max(n, 0):], v.bad || n <= 0
	return value
}

func listOf[T any](v *varints, item func() T) (list []T) {
	n := v.next()
	list = slices.Grow(list, int(min(max(n, 0), int64(len(v.rest)))))
	for ; n > 0 && !v.bad; n-- {
		list = append(list, item())
	}
	return list
}

func decodeJob(b []byte) (job plan.Job, ok bool) {
	v := &varints{rest: b}
	job.Since = time.Unix(0, v.next()).UTC()
	job.ID = string(listOf(v, func() byte { return byte(v.next()) }))
	job.Strides = listOf(v, func() int { return int(v.next()) })
	job.Flows = listOf(v, func() plan.Flow { return plan.Flow{From: int(v.next()), To: int(v.next())} })
	job.Ranks = listOf(v, func() []iba.GUID { return listOf(v, func() iba.GUID { return iba.GUID(v.next()) }) })
	return job, !v.bad && len(v.rest) == 0 && job.ID != ""
}
