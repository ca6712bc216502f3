// Package agenda is how code that must never wait gets things done later: by
// timers, and by jobs that run beside it. It reads no clock and starts no
// goroutine, so the same calls always give the same order. It is for one goroutine.
package agenda

import (
	"container/heap"
	"context"
	"slices"
	"time"
)

// A Job runs on another goroutine, and so touches nothing of its owner's but
// what it was handed. It returns what the owner is to do with the result, or nil.
type Job func() (then func())

// An Agenda holds timers and jobs.
type Agenda struct {
	*shared
	ctx context.Context
	end context.CancelFunc
}

// shared is what an agenda has in common with its parts.
type shared struct {
	now    time.Time
	timers timerHeap
	added  uint64
	jobs   []Job
}

// New returns an empty agenda.
func New(now time.Time) *Agenda { return newAgenda(&shared{now: now}, context.Background()) }

func newAgenda(s *shared, parent context.Context) *Agenda {
	ctx, end := context.WithCancel(parent)
	return &Agenda{shared: s, ctx: ctx, end: end}
}

// Part returns an agenda within this one, which can be ended by itself.
func (a *Agenda) Part() *Agenda { return newAgenda(a.shared, a.ctx) }

// End drops the timers and the results of the jobs, of its parts too.
func (a *Agenda) End() {
	a.end()
	for _, t := range slices.Clone(a.timers) {
		if t.agenda.ctx.Err() != nil {
			t.Stop()
		}
	}
}

// Context ends with the agenda. It tells a long job that nobody wants its result.
func (a *Agenda) Context() context.Context { return a.ctx }

// Now is the time that SetNow last gave.
func (a *Agenda) Now() time.Time { return a.now }

// SetNow moves the clock, and runs nothing.
func (a *Agenda) SetNow(now time.Time) { a.now = now }

// RunDue runs the timers whose time has come, the earliest first.
func (a *Agenda) RunDue() {
	for len(a.timers) > 0 && !a.timers[0].due.After(a.now) {
		heap.Pop(&a.timers).(*Timer).run()
	}
}

// Next is when RunDue next has something to do, or zero.
func (a *Agenda) Next() time.Time {
	if len(a.timers) == 0 {
		return time.Time{}
	}
	return a.timers[0].due
}

// After has run called once, after a wait.
func (a *Agenda) After(wait time.Duration, run func()) *Timer {
	a.added++
	t := &Timer{agenda: a, due: a.now.Add(wait), order: a.added, run: run, at: -1}
	if a.ctx.Err() == nil {
		heap.Push(&a.timers, t)
	}
	return t
}

// Beside starts a job.
func (a *Agenda) Beside(job Job) {
	a.jobs = append(a.jobs, func() func() {
		then := job()
		return func() {
			if then != nil && a.ctx.Err() == nil {
				then()
			}
		}
	})
}

// TakeJobs returns the jobs to be started. What each returns is never nil, and
// must be called by the agenda's goroutine.
func (a *Agenda) TakeJobs() (jobs []Job) {
	jobs, a.jobs = a.jobs, nil
	return jobs
}

// A Line runs jobs one after another, each once the result of the last has been taken in.
type Line struct {
	Agenda  *Agenda
	waiting []Job
}

// Add puts a job at the end of the line.
func (l *Line) Add(job Job) {
	l.waiting = append(l.waiting, job)
	if len(l.waiting) == 1 {
		l.start()
	}
}

// Idle reports whether no job is running or waiting.
func (l *Line) Idle() bool { return len(l.waiting) == 0 }

func (l *Line) start() {
	job := l.waiting[0]
	l.Agenda.Beside(func() func() {
		then := job()
		return func() {
			l.waiting = slices.Delete(l.waiting, 0, 1)
			if len(l.waiting) > 0 {
				l.start()
			}
			if then != nil {
				then()
			}
		}
	})
}
