package smp

import "github.com/heddle-fabric/heddle/internal/pace"

// An Urgency says how a request or a task ranks.
type Urgency struct {
	Priority pace.Priority
	// Unawaited work is routine, or another try at a known fault. The subnet is at rest in spite of it.
	Unawaited bool
}

// The usual urgencies.
var (
	Look      = Urgency{Priority: pace.Look}
	Repair    = Urgency{Priority: pace.Repair}
	Activate  = Urgency{Priority: pace.Activate}
	Join      = Urgency{Priority: pace.Join}
	Rebalance = Urgency{Priority: pace.Rebalance}
	Audit     = Urgency{Priority: pace.Audit}
	Routine   = Urgency{Priority: pace.Audit, Unawaited: true}
)

// A backlog is the work that has yet to end: tasks that have not begun, and a count of those and of requests.
type backlog struct {
	tasks   [pace.Priorities][]task
	awaited [pace.Priorities]int
}

type task struct {
	run       func()
	unawaited bool
}

// tasksAtOnce keeps a long run of tasks that send nothing from holding up the loop.
const tasksAtOnce = 64

func (b *backlog) count(u Urgency, sign int) {
	if !u.Unawaited {
		b.awaited[u.Priority] += sign
	}
}

func (b *backlog) add(u Urgency, run func()) {
	b.count(u, 1)
	b.tasks[u.Priority] = append(b.tasks[u.Priority], task{run, u.Unawaited})
}

func (b *backlog) admit(hungry func(pace.Priority) bool) (ran bool) {
	for p := range pace.Priorities {
		for n := 0; n < tasksAtOnce && len(b.tasks[p]) > 0 && hungry(p); n++ {
			next := b.tasks[p][0]
			b.tasks[p][0], b.tasks[p] = task{}, b.tasks[p][1:]
			b.count(Urgency{p, next.unawaited}, -1)
			next.run()
			ran = true
		}
		if ran && len(b.tasks[p]) == 0 {
			b.tasks[p] = nil
		}
	}
	return ran
}
