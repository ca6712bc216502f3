package discover

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
)

// gatePatience is how long nothing may happen before the probes that are out stop holding others back.
const gatePatience = 20 * time.Millisecond

// A gate keeps a link from being probed from both ends: the probes from a new
// switch wait while one from nearer the manager is out, since that one may
// arrive by the same link.
type gate struct {
	agenda   *agenda.Agenda
	held     [iba.MaxHops + 1][]func(ticket)
	out      [iba.MaxHops + 1]int
	total    int // held or out
	era      int // tickets of an earlier one no longer count
	progress time.Time
	timer    *agenda.Timer
	// stalled reports whether waiting longer would be for slow devices only.
	stalled func() bool
}

// A ticket counts as out until it is handed back. The zero value never does.
type ticket struct{ depth, era int }

func (g *gate) busy() bool { return g.total > 0 }

// hold calls start once nothing nearer is out.
func (g *gate) hold(depth int, start func(ticket)) {
	g.held[depth] = append(g.held[depth], start)
	g.total++
}

// issue counts work at a depth as out.
func (g *gate) issue(depth int) ticket {
	g.out[depth]++
	g.total++
	g.era, g.progress = max(g.era, 1), g.agenda.Now()
	if !g.timer.Pending() {
		g.timer = g.agenda.After(gatePatience, g.watch)
	}
	return ticket{depth, g.era}
}

func (g *gate) handBack(t ticket) {
	if t.era == 0 {
		return
	}
	if t.era == g.era {
		g.out[t.depth]--
		g.total--
	}
	g.progress = g.agenda.Now()
	g.release()
}

func (g *gate) release() {
	for depth := range g.held {
		held := g.held[depth]
		g.held[depth], g.total = nil, g.total-len(held)
		for _, start := range held {
			start(g.issue(depth))
		}
		if g.out[depth] > 0 {
			return
		}
	}
}

func (g *gate) watch() {
	if g.agenda.Now().Sub(g.progress) >= gatePatience && g.stalled() {
		for depth, n := range g.out {
			g.out[depth], g.total = 0, g.total-n
		}
		g.era++
		g.release()
	}
	if g.busy() && !g.timer.Pending() {
		g.timer = g.agenda.After(gatePatience, g.watch)
	}
}
