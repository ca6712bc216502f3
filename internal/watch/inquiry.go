package watch

import (
	"context"
	"errors"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/mad"
)

// saRest is how many times as long as the SA took for an answer it is then left alone.
const saRest = 9

var errNoSA = errors.New("this port knows of no SA")

// An inquirer asks about lanes, one question at a time and within the budget. It is for one job, and its methods wait.
type inquirer struct {
	// step runs a function in the core, which alone may use s.
	step   func(func())
	s      *smp.Session
	sa     *saClient
	budget *budget

	to mad.Address
	// saFailure spares an SA that has not answered any more questions in this pass.
	saFailure error
	saDue     time.Time
}

// begin starts a pass.
func (q *inquirer) begin(f *fabric.Fabric) {
	to, known := saAddress(f)
	q.to, q.saFailure = to, nil
	if !known {
		q.saFailure = errNoSA
	}
}

func (q *inquirer) awaitTurn(ctx context.Context, due time.Time) {
	for (time.Now().Before(due) || q.budget.isSpent()) && ctx.Err() == nil {
		time.Sleep(min(max(time.Until(due), time.Millisecond), tick))
	}
}

// askSA reports whether the question got any answer.
func (q *inquirer) askSA(ctx context.Context, question func() (time.Duration, error)) bool {
	if q.saFailure == nil {
		q.awaitTurn(ctx, q.saDue)
		took, err := question()
		q.saDue, q.saFailure = time.Now().Add(saRest*min(took, slowSA)), err
	}
	return q.saFailure == nil
}

// level returns the SL that the SA gives one path.
func (q *inquirer) level(ctx context.Context, slid, dlid iba.LID) (sl iba.SL, given bool) {
	q.askSA(ctx, func() (time.Duration, error) {
		record, took, err := q.sa.path(ctx, q.to, slid, dlid)
		if record != nil {
			sl, given = record.SL, true
		}
		return took, err
	})
	return sl, given
}

func (q *inquirer) pathsFrom(ctx context.Context, slid iba.LID, visit func(*iba.PathRecord)) (answered bool) {
	return q.askSA(ctx, func() (time.Duration, error) {
		mads, took, err := q.sa.pathsFrom(ctx, q.to, slid, visit)
		q.budget.charge(mads)
		return took, err
	})
}

// laneTable reads the table of the packets that enter a switch by in and leave by out.
func (q *inquirer) laneTable(ctx context.Context, f *fabric.Fabric, in uint8, out fabric.PortRef) (table iba.SLtoVL, read bool) {
	if f.Port(out).Info.OperationalVLs.Count() == 1 {
		return table, true
	}
	q.awaitTurn(ctx, time.Time{})
	got := make(chan *iba.SLtoVL, 1)
	q.step(func() {
		if !q.s.Fabric.Has(out) {
			got <- nil
			return
		}
		op := smp.Op{Port: out, Attribute: iba.AttrSLtoVL, Modifier: uint32(in)<<8 | uint32(out.Num), Urgency: smp.Routine}
		smp.Get(q.s, op, func(held iba.SLtoVL, err error) {
			if err == nil {
				got <- &held
			}
			close(got)
		})
	})
	select {
	case held := <-got:
		if held != nil {
			return *held, true
		}
	case <-ctx.Done():
	}
	return table, false
}
