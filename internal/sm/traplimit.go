package sm

import (
	"fmt"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// Each source has trapBurst traps in a trapPeriod acted on at once, which covers
	// every link of a switch changing. More become one look each stormPause.
	trapPeriod = time.Minute
	trapBurst  = 128
	stormPause = time.Second
	// babbling is how many traps in a period get a port disabled, where that is asked for.
	babbling = 250
)

// A trapLimiter counts each source's traps in the current period.
type trapLimiter struct {
	mu      sync.Mutex
	began   time.Time
	sources map[iba.LID]trapSource
	held    map[iba.LID]trapKind
}

type trapSource struct {
	count int
	seen  uint64 // a bit for each trap number, folded
}

// count also says whether this is the period's first trap of its number from the source.
func (l *trapLimiter) count(from iba.LID, number iba.TrapNumber) (count int, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); now.Sub(l.began) > trapPeriod {
		l.began, l.sources = now, map[iba.LID]trapSource{}
	}
	source, bit := l.sources[from], uint64(1)<<(number%61)
	l.sources[from] = trapSource{source.count + 1, source.seen | bit}
	return source.count + 1, source.seen&bit == 0
}

// pace calls act now or, in a storm, once for all that comes within stormPause.
func (l *trapLimiter) pace(from iba.LID, count int, kind trapKind, act func(trapKind)) {
	if count <= trapBurst {
		act(kind)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[iba.LID]trapKind{}
	}
	if l.held[from] == 0 {
		time.AfterFunc(stormPause, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			act(l.held[from])
			delete(l.held, from)
		})
	}
	l.held[from] |= kind
}

// silence disables the switch ports that babble, or that face a host which does.
func (t *term) silence(suspects map[fabric.PortRef]suspicion) {
	for r, what := range suspects {
		if what&suspectBabbling == 0 || int(r.Node) >= len(t.f.Nodes) || int(r.Num) >= len(t.f.Nodes[r.Node].Ports) {
			continue
		}
		if !t.f.Nodes[r.Node].IsSwitch() {
			r = t.f.Port(r).Peer
		}
		if r.Num == 0 || !t.f.Nodes[r.Node].IsSwitch() || t.f.Port(r).Peer == t.f.Origin {
			continue
		}
		t.log.Warn(fmt.Sprintf("disabling %s for its flood of traps; ibportstate enables it again", t.f.PortName(r)),
			"event", "port_disabled", "node", t.f.Name(r.Node), "port", int(r.Num))
		info := t.f.Port(r).Info.ForSet()
		info.PortState, info.PhysicalState = iba.PortDown, iba.PhysicalDisabled
		op := smp.Op{Port: r, Attribute: iba.AttrPortInfo, Modifier: t.f.PortInfoModifier(r), Optional: true, HastyTries: 3}
		smp.Set(t.s, op, &info, func(iba.PortInfo, error) { // there is no answer if our path ran over that link
			t.inbox.post(func(w *work) { w.suspect(r, suspectSwitch) })
		})
	}
}
