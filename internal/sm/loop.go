package sm

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm/core"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/mad"
)

// A loop steps the core, and does what it asks.
type loop struct {
	mux    *mad.Mux
	turn   func()
	inbox  *inbox
	closed chan struct{}
	jobs   sync.WaitGroup

	// stepping is held by whoever takes a step: the loop's goroutine or, since waking
	// that would cost more than an SMP does, a reader of the wire that finds it free.
	stepping sync.Mutex
	core     *core.Core // nil before it has begun and after it has ended
	tell     func(core.News)
	timer    *time.Timer
	timerAt  time.Time // zero while it is not running
	started  uint64    // jobs
	exit     *core.Exit
}

func newLoop(mux *mad.Mux, turn func()) *loop {
	l := &loop{mux: mux, turn: turn, inbox: newInbox(), closed: make(chan struct{})}
	for _, class := range []iba.Class{iba.ClassDirectedSMP, iba.ClassSMP} {
		mux.HandleResponses(class, l.receiver(answerLane))
		mux.Handle(class, l.receiver(requestLane))
	}
	mux.HandleResponses(iba.ClassCongestion, l.receiver(answerLane))
	mux.HandleResponses(replica.Class, l.receiver(copyLane))
	mux.Handle(replica.Class, l.receiver(copyLane))
	return l
}

func (l *loop) receiver(lane int) mad.Handler {
	return func(batch []mad.Packet) {
		steps := l.turn == nil && lane != copyLane && l.stepping.TryLock()
		l.inbox.add(!steps || l.core == nil, func(d *delivery) { d.addPackets(lane, batch) })
		if steps {
			l.step()
			l.stepping.Unlock()
		}
	}
}

// run returns when the core has ended, which ctx asks it to, or when the wire has.
func (l *loop) run(ctx, wire context.Context, tell func(core.News), newCore func(time.Time) *core.Core) core.Exit {
	defer l.jobs.Wait()
	defer context.AfterFunc(ctx, func() { l.inbox.add(true, func(d *delivery) { d.stop = true }) })()
	l.stepping.Lock()
	defer l.stepping.Unlock()
	l.core, l.tell, l.timer = newCore(time.Now()), tell, time.NewTimer(0)
	defer l.timer.Stop()
	for l.exit == nil {
		l.stepping.Unlock()
		fired := false
		select {
		case <-l.inbox.ready:
		case <-l.timer.C:
			fired = true
		case <-wire.Done():
		}
		if l.turn != nil {
			l.turn()
		}
		l.stepping.Lock()
		if fired {
			l.timerAt = time.Time{}
		}
		if wire.Err() != nil {
			l.core.Abandon()
			l.core, l.exit = nil, &core.Exit{}
		}
		l.step()
	}
	return *l.exit
}

func (l *loop) step() {
	if l.core == nil {
		return
	}
	now := time.Now()
	actions := l.core.Step(now, l.inbox.take()...)
	_ = l.mux.Send(actions.Packets) // a port that has ended also ends the wire's context
	for _, job := range actions.Jobs {
		l.started++
		serial := l.started
		l.jobs.Go(func() {
			then := job()
			l.inbox.add(true, func(d *delivery) { d.finished = append(d.finished, finished{serial, then}) })
		})
	}
	if actions.News != (core.News{}) {
		l.tell(actions.News)
	}
	if wake := actions.Wake; !wake.IsZero() && (!l.timerAt.After(now) || wake.Before(l.timerAt)) {
		l.timerAt = wake
		l.timer.Reset(wake.Sub(now))
	}
	if actions.Exit != nil {
		l.core.Abandon()
		l.core, l.exit = nil, actions.Exit
		l.inbox.ready.Raise()
	}
}

func (l *loop) close() { close(l.closed) }

// request adds an event, unless one that is equal already waits.
func (l *loop) request(event core.Event) {
	l.inbox.add(true, func(d *delivery) {
		if !slices.Contains(d.requests, event) {
			d.requests = append(d.requests, event)
		}
	})
}

func (l *loop) post(event core.Event) {
	l.inbox.add(true, func(d *delivery) { d.calls = append(d.calls, event) })
}

// call posts an event, and waits for what it is answered.
func (l *loop) call(ctx context.Context, event func(done func(error)) core.Event) error {
	answer := make(chan error, 1)
	l.post(event(func(err error) { answer <- err }))
	return l.await(ctx, answer)
}

// ask posts an event, and waits for the value that it is answered with.
func ask[T any](ctx context.Context, l *loop, event func(done func(T)) core.Event) (value T, err error) {
	var answer T // the core may still write it once we have given up
	err = l.call(ctx, func(done func(error)) core.Event {
		return event(func(v T) {
			answer = v
			done(nil)
		})
	})
	if err != nil {
		return value, err
	}
	return answer, nil
}

func (l *loop) await(ctx context.Context, answer <-chan error) error {
	select {
	case err := <-answer:
		return err
	case <-l.closed:
		return mad.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// relay tells the core when the SA has work for the devices.
func (l *loop) relay(ctx context.Context, hasWork <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hasWork:
			l.inbox.add(true, func(d *delivery) { d.registered = true })
		}
	}
}

// observe holds back the SA's acknowledgements until the standbys have the changes.
func (l *loop) observe(ctx context.Context, records []state.Record) error {
	answer := make(chan error, 1)
	event := core.Observed{Records: records, Done: func(err error) { answer <- err }}
	l.inbox.add(true, func(d *delivery) { d.observed = append(d.observed, event) })
	return l.await(ctx, answer)
}

// readPatience bounds the SA's wait for a device's tables, which a term that ends leaves unanswered.
const readPatience = 10 * time.Second

// read reads a device's tables for the SA. What does not arrive is left out.
func (l *loop) read(ctx context.Context, port fabric.PortRef, attribute iba.AttributeID, modifiers []uint32, each func(int, []byte)) {
	ctx, stop := context.WithTimeout(ctx, readPatience)
	defer stop()
	blocks := make([][]byte, len(modifiers))
	err := l.call(ctx, func(done func(error)) core.Event {
		return core.Read{Port: port, Attribute: attribute, Modifiers: modifiers, Each: func(i int, data []byte) { blocks[i] = slices.Clone(data) }, Done: done}
	})
	for i := 0; err == nil && i < len(blocks); i++ {
		if blocks[i] != nil {
			each(i, blocks[i])
		}
	}
}
