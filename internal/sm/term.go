package sm

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// quietPeriod is how long no route must have changed before load is evened out.
	quietPeriod = 100 * time.Millisecond
	// linkPoll is how often our own port is read while it has no link, when no trap can come.
	linkPoll = 250 * time.Millisecond
)

// A term is one reading of the subnet and, if we win the election, our time as
// its master. What it knows is confirmed only while nobody else writes, so it is
// never used again afterwards. One goroutine owns it.
type term struct {
	*Manager
	ctx      context.Context // nothing is sent after it ends
	began    time.Time
	s        *smp.Session
	f        *fabric.Fabric
	explorer discover.Explorer

	applied        *config.Settings // by the last pass
	book           *lid.Book
	router         *plan.Router
	planned        *plan.Routing // nil while there are no safe routes
	routing        *plan.Routing // as written
	partitions     *partition.Plan
	reportedPolicy *partition.Plan // whose overflows have been logged

	pkeys   program.PKeys
	ports   program.Ports
	unicast program.Unicast
	trees   multicastWriter

	due      due
	troubles troubles
	unserved []fabric.PortRef // have no LID
	epoch    uint32           // of the keys that ports were last given
	renumber bool             // the LIDs that ports hold are to be ignored, once
	up       bool
	// evenAt is when to even out the load that a repair has left, or zero.
	evenAt time.Time
}

// due is what has been seen and not yet made good. It outlasts a pass that fails.
type due struct {
	nodes  map[fabric.NodeIndex]bool // whose ports may need writing
	reset  []fabric.NodeIndex
	links  []fabric.PortRef // that have come up
	lids   bool
	routes bool
	afresh bool // routes are to be computed, not repaired
	// reregister are the Active hosts that have yet to be asked to join again.
	reregister map[fabric.PortRef]bool
}

func nothingDue() due {
	return due{nodes: map[fabric.NodeIndex]bool{}, reregister: map[fabric.PortRef]bool{}}
}

func (m *Manager) newTerm(ctx context.Context) *term {
	t := &term{Manager: m, ctx: ctx, began: time.Now(), f: fabric.New()}
	t.s = m.newSession(ctx, t.f, new(smp.Paths))
	t.explorer = discover.Explorer{Session: t.s, ReadOnly: true}
	t.ports.PKeys, t.pkeys.EverGranted = &t.pkeys, func(key iba.PKey) bool { return m.Changes().Mentions(key) }
	t.due, t.troubles.reported = nothingDue(), map[fabric.PortRef]time.Time{}
	return t
}

// end withdraws what only a term could ever correct.
func (t *term) end() {
	if t.ctx.Err() == nil {
		return // we are exiting, and the alarms may say why
	}
	t.walledIn.Store(false)
	for _, kind := range []string{"lids", "local_port", "routing", "partitions_withheld"} {
		t.alarm(kind, nil)
	}
}

// isolated reports whether our port has no link.
func (t *term) isolated() bool { return t.f.Origin.Num != 0 && !t.f.Port(t.f.Origin).Peer.Valid() }

// survey reads the whole subnet, sending no Set. It waits for our port to have a link.
func (t *term) survey() error {
	t.f.Names = t.Settings().NodeNames
	if t.cfg.Progress != nil {
		t.explorer.Progress = func(nodes int) { t.progress("discovering", nodes, 0) }
		defer func() { t.explorer.Progress = nil }()
	}
	for {
		t.began = time.Now()
		_, err := t.look(discover.Scope{Everything: true})
		// A port that used to answer, or whose key a master may yet tell us, is worth waiting for.
		fatal := t.Settings().ExitOnFatal && t.Snapshot() == nil && t.Settings().MKeyProtectionLevel < 2
		if err != nil && (!errors.Is(err, discover.ErrLocalPort) || fatal) {
			return err
		}
		if err == nil && !t.isolated() {
			return nil
		}
		if t.Settings().Once {
			return errors.Join(err, t.whyIsolated())
		}
		t.idle(t.ctx, time.After(linkPoll))
	}
}

func (t *term) whyIsolated() error {
	switch {
	case !t.f.Origin.Valid() || !t.isolated():
		return nil
	case len(t.explorer.Findings()) > 0:
		return errors.New(t.explorer.Findings()[0].Text)
	}
	return fmt.Errorf("the local port %v has no link", t.f.Port(t.f.Origin).GUID)
}

// rule brings a surveyed subnet up, and keeps it up until the term ends.
func (t *term) rule() error {
	ctx, stop := context.WithCancel(t.ctx)
	var watcher sync.WaitGroup
	defer func() {
		stop()
		watcher.Wait()
	}()
	if err := t.takeOver(); err != nil || t.Settings().Once && t.up {
		return err
	}
	sweepNow := make(chan struct{}, 1)
	watcher.Go(func() { t.watch(ctx, sweepNow) })
	for {
		var err error
		select {
		case <-t.ctx.Done():
			return t.ctx.Err()
		case <-t.inbox.ready:
			err = t.serve(t.inbox.take(), sweepNow)
		case <-t.groupsChanged():
			err = t.serveGroups()
		case <-t.nextChore():
			err = t.chore()
		}
		if err != nil || t.Settings().Once && t.up {
			return err
		}
	}
}

// takeOver is the first pass of a master.
func (t *term) takeOver() error {
	t.explorer.ReadOnly = false
	// The survey could not clear PortStateChange, so a link may have changed unseen.
	scope := discover.Scope{SkipInit: true}
	for sw, n := range t.f.Switches() {
		if n.Switch.PortStateChange {
			scope.Switches = append(scope.Switches, sw)
		}
	}
	if err := t.readGroups(); err != nil {
		return err
	}
	t.inherit()
	err := t.pass(scope)
	if err == nil && t.Settings().Once && !t.up {
		return errors.New("the subnet did not come up; the log says why")
	}
	return err
}

// serve does the work that was posted.
func (t *term) serve(w work, sweepNow chan<- struct{}) error {
	defer w.finish()
	if w.reload || t.filesEdited() {
		t.reloadSettings()
	}
	if w.lightSweep {
		select {
		case sweepNow <- struct{}{}:
		default:
		}
	}
	t.due.afresh = t.due.afresh || w.reroute
	t.silence(w.suspects)
	err := t.pass(t.scopeOf(&w))
	// Scripts send SIGHUP and then wait for this line, as OpenSM logs it after each heavy sweep.
	if err == nil && w.audit && t.up && t.routing == t.planned && !t.troubles.blind && !t.isolated() {
		t.log.Info("SUBNET UP", "event", "sweep")
	}
	return err
}

// nextChore fires when something that could wait is to be done.
func (t *term) nextChore() <-chan time.Time {
	switch {
	case t.troubles.blind || t.isolated():
		return time.After(linkPoll)
	case !t.evenAt.IsZero():
		return time.After(time.Until(t.evenAt))
	}
	return nil
}

func (t *term) chore() error {
	if t.troubles.blind || t.isolated() {
		return t.pass(discover.Scope{Everything: true})
	}
	return t.rebalance()
}

// scopeOf says where the work wants us to look, and forgets the tables that it doubts.
func (t *term) scopeOf(w *work) discover.Scope {
	scope := discover.Scope{Everything: w.everything}
	for from, kind := range w.trapped {
		if r := t.f.ByLID(from); r.Valid() && kind&linkChanged != 0 && r.Num == 0 {
			w.suspect(r, suspectSwitch)
		}
		if r := t.f.ByLID(from); r.Valid() && kind&portChanged != 0 {
			w.suspect(r, suspectPort)
		}
	}
	if w.audit {
		for r := range t.f.EndPorts() {
			w.suspect(r, suspectTables)
		}
	}
	for r, what := range w.suspects {
		// A suspicion may date from before its node's place was given to another.
		if int(r.Node) >= len(t.f.Nodes) || int(r.Num) >= len(t.f.Nodes[r.Node].Ports) || t.f.Nodes[r.Node].Absent {
			continue
		}
		if what&suspectSwitch != 0 && t.f.Nodes[r.Node].IsSwitch() {
			scope.Switches = append(scope.Switches, r.Node)
		}
		if what&suspectPort != 0 {
			scope.Ports = append(scope.Ports, r)
		}
		if what&suspectTables != 0 {
			t.forgetTables(r)
		}
	}
	return scope
}

func (t *term) forgetTables(r fabric.PortRef) {
	for _, end := range []fabric.PortRef{r, t.f.Port(r).Peer} {
		if end.Valid() {
			t.f.EditPort(end).Tables, t.due.nodes[end.Node] = nil, true
		}
	}
	if r.Num == 0 {
		t.unicast.Forget(r.Node)
		t.due.reset = append(t.due.reset, r.Node)
	}
}
