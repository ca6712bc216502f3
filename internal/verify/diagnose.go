package verify

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// diagnose follows every route that matters, to count and name the faults.
func diagnose(v *view, tree []uint8) Report {
	report := Report{fabric: v.fabric, RepeatedLIDs: slices.Compact(slices.Sorted(slices.Values(v.repeated)))}
	piece := v.pieces()
	waits := newDependencies(v)
	var owners []*fabric.Port
	for _, p := range v.fabric.EndPorts() {
		owners = append(owners, p)
	}

	var tracers []*tracer
	batches := slices.Collect(slices.Chunk(owners, batchSize))
	parallel.Jobs(len(batches), func() func(int) {
		t := &tracer{view: v, piece: piece, fate: make([]fate, len(v.switches)), lost: make([]bool, len(v.switches))}
		tracers = append(tracers, t)
		recorder := waits.newRecorder()
		return func(job int) {
			for _, p := range batches[job] {
				t.tracePort(p, recorder)
			}
		}
	})
	for _, t := range tracers {
		report.UnreachablePairs += t.hostPairs
		report.UnreachableSwitchPairs += t.switchPairs
		report.Failures = firstFailures(append(report.Failures, t.failures...))
	}
	if tree != nil {
		waits.addTree(tree)
	}
	report.CreditLoop = waits.cycle()
	return report
}

func firstFailures(failures []Failure) []Failure {
	slices.SortFunc(failures, func(a, b Failure) int { return cmp.Or(cmp.Compare(a.LID, b.LID), cmp.Compare(a.From, b.From)) })
	return failures[:min(len(failures), maxExamples)]
}

// pieces gives the same number to switches that cables connect.
func (v *view) pieces() []int32 {
	piece := make([]int32, len(v.switches))
	for first := range int32(len(piece)) {
		if piece[first] != 0 {
			continue
		}
		piece[first] = first
		for queue := []int32{first}; len(queue) > 0; queue = queue[1:] {
			sw := &v.switches[queue[0]]
			for _, next := range v.leadsTo[sw.base:][:sw.ports] {
				if next != 0 && piece[next] == 0 {
					piece[next], queue = first, append(queue, next)
				}
			}
		}
	}
	return piece
}

// A fate is how the route from a switch ends. It is zero until known.
type fate struct {
	at      int32 // the last switch, or one on the loop
	arrives bool
	loops   bool
}

// A tracer follows the routes to one port after another.
type tracer struct {
	*view
	piece []int32
	fate  []fate // by switch, for the current LID
	lost  []bool // by switch: a route to the current port fails
	path  []int32

	hostPairs, switchPairs int
	failures               []Failure
}

func (t *tracer) tracePort(p *fabric.Port, waits *recorder) {
	clear(t.lost)
	for lid := range p.LIDs() {
		if int(lid) >= len(t.targets) || t.targets[lid].sw == 0 {
			continue
		}
		to := t.targets[lid]
		clear(t.fate)
		waits.begin(lid)
		for s := range int32(len(t.switches)) {
			if t.piece[s] != t.piece[to.sw] || !to.wide && !t.switches[s].talks {
				continue
			}
			waits.follow(s)
			if end := t.trace(s, lid); !end.arrives && !t.lost[s] {
				t.lost[s] = true
				t.countFailure(s, lid, end)
			}
		}
	}
}

// trace finds the fate of the route from a switch, and notes it for all on the way.
func (t *tracer) trace(from int32, lid iba.LID) fate {
	t.path = t.path[:0]
	s := from
	for t.fate[s].at == 0 {
		_, next := t.step(s, lid)
		if next == 0 {
			t.fate[s] = fate{at: s, arrives: t.delivers(s, lid)}
			break
		}
		// Only a loop comes back to read this.
		t.fate[s], t.path = fate{at: s, loops: true}, append(t.path, s)
		s = next
	}
	for _, earlier := range t.path {
		t.fate[earlier] = t.fate[s]
	}
	return t.fate[from]
}

func (t *tracer) countFailure(s int32, lid iba.LID, end fate) {
	to, hosts := t.targets[lid], int(t.switches[s].hosts)
	if to.port == 0 {
		t.switchPairs += max(hosts, 1)
	} else {
		if s == to.sw {
			hosts--
		}
		t.hostPairs += hosts
		t.switchPairs++
	}
	if len(t.failures) < maxExamples || lid <= t.failures[maxExamples-1].LID {
		t.failures = firstFailures(append(t.failures, Failure{t.switches[s].node, lid, t.switches[end.at].node, end.loops}))
	}
}
