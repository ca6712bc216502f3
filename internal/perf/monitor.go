// Package perf is the performance manager. It polls every port's counters on a
// client of its own, and stands back while the subnet is being repaired. Unless
// it is told to clear counters or to take a sample, it only reads.
package perf

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/wake"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// settleTime after bring-up belongs to the hosts, which all call the SA then.
	// The second poll follows as soon, so that there are rates.
	settleTime = 5 * time.Second
	// Readers can ask for new counters. One node is read at most once in freshFor.
	// Whole polls take at most one part in dutyCycle of the time, after a burst.
	freshFor  = 100 * time.Millisecond
	dutyCycle = 3
	burst     = 5 * time.Second
	// mostPerPort bounds what counts as a poll's time. Waiting for lost requests loads nothing, and comes when counters are most wanted.
	mostPerPort = time.Millisecond
	// forgetAfter lets the totals of a node outlast its repair.
	forgetAfter = 24 * time.Hour
	maxWindow   = 64
	pacedPorts  = 8
	// pacedPatience is how long their answers may hold up the next ports.
	pacedPatience = 50 * time.Millisecond
)

// ErrNotMaster says that counters cannot be read now.
var ErrNotMaster = errors.New("counters are read only by a master with the subnet up, or by heddle watch on an Active port")

// Config is what a Monitor works with.
type Config struct {
	Mux     *mad.Mux
	Options config.CounterOptions
	Log     *slog.Logger
	Memory  *history.Memory // if set, totals outlast the process
	// Subnet returns nil unless this manager is master and the subnet is up.
	Subnet func() *subnet.Snapshot
	// Busy reports whether a sweep or a repair is under way.
	Busy func() bool
	// Paced, if set, reports whether Busy must be asked after every few ports, once those have been answered or are overdue.
	Paced func() bool
}

// Stats describe the polls of the whole fabric.
type Stats struct {
	Polls    uint64
	Finished time.Time // the latest
	Took     time.Duration
	Ports    int // that answered
	Failed   int
}

// A Monitor keeps the counters of a subnet's ports.
type Monitor struct {
	cfg    Config
	client *mad.Client
	wake   wake.Signal

	mu        sync.RWMutex
	options   config.CounterOptions
	nodes     map[iba.GUID]*node
	stats     Stats
	paidUntil time.Time     // when the polls so far will have been within dutyCycle
	wanted    bool          // a reader waits for a poll
	nextPoll  chan struct{} // closed when the next poll to start has ended
}

// A node holds the state of one device.
type node struct {
	ports    []tally // by number, less 1
	agents   []agent // one for a switch, otherwise one for each port
	open     int     // ports being read; one reader at a time keeps samples in order
	lastSeen time.Time
}

// New returns a monitor that has read nothing yet.
func New(cfg Config) *Monitor {
	window := min(cfg.Options.PerfMgrMaxOutstanding, maxWindow)
	return &Monitor{
		cfg:      cfg,
		client:   mad.NewClient(cfg.Mux, mad.ClientOptions{Window: min(window, 8), MaxWindow: window}, iba.ClassPerf),
		wake:     wake.New(),
		options:  cfg.Options,
		nodes:    map[iba.GUID]*node{},
		nextPoll: make(chan struct{}),
	}
}

// Run polls until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var upSince time.Time
	for {
		snapshot := m.cfg.Subnet()
		if snapshot == nil {
			upSince = time.Time{}
		} else if upSince.IsZero() {
			upSince = time.Now()
		}
		wait := time.Second // between looks at whether we are master
		if snapshot != nil {
			wait = min(wait, m.untilDue(upSince))
		}
		if wait <= 0 {
			m.pollAll(ctx, snapshot)
			wait = freshFor
		}
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-time.After(wait):
		}
	}
}

func (m *Monitor) untilDue(upSince time.Time) time.Duration {
	m.mu.RLock()
	defer m.mu.RUnlock()
	interval := m.options.PerfMgrSweepTime
	switch {
	case m.wanted:
		return min(time.Until(m.paidUntil)-burst, time.Until(m.stats.Finished.Add(interval)))
	case !m.options.PerfMgrPoll:
		return interval
	case m.stats.Polls < 2:
		interval = min(interval, settleTime)
	}
	return max(time.Until(m.stats.Finished.Add(interval)), time.Until(upSince.Add(settleTime)))
}

// Refresh polls the whole fabric, even if polling is off, and waits for the end of that poll.
func (m *Monitor) Refresh(ctx context.Context) error {
	if m.cfg.Subnet() == nil {
		return ErrNotMaster
	}
	m.mu.Lock()
	done := m.nextPoll
	m.wanted = true
	m.mu.Unlock()
	m.wake.Raise()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RefreshNodes polls some nodes, except those that were polled a moment ago.
func (m *Monitor) RefreshNodes(ctx context.Context, guids ...iba.GUID) error {
	return m.pollNodes(ctx, guids, freshFor)
}

// PollNodes polls some nodes, however lately that was done.
func (m *Monitor) PollNodes(ctx context.Context, guids ...iba.GUID) error {
	// A poll passes over a node that another is reading.
	for m.isReading(guids) && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return m.pollNodes(ctx, guids, 0)
}

func (m *Monitor) isReading(guids []iba.GUID) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.ContainsFunc(guids, func(guid iba.GUID) bool { return m.nodes[guid] != nil && m.nodes[guid].open > 0 })
}

func (m *Monitor) pollNodes(ctx context.Context, guids []iba.GUID, unlessWithin time.Duration) error {
	snapshot := m.cfg.Subnet()
	if snapshot == nil {
		return ErrNotMaster
	}
	p := m.newPoll(ctx, snapshot)
	for _, guid := range guids {
		p.node(snapshot.Fabric.ByNodeGUID(guid), unlessWithin)
	}
	return p.finish()
}

func (m *Monitor) pollAll(ctx context.Context, snapshot *subnet.Snapshot) {
	m.mu.Lock()
	done := m.nextPoll
	m.wanted, m.nextPoll = false, make(chan struct{})
	m.mu.Unlock()
	defer close(done)

	start, p := time.Now(), m.newPoll(ctx, snapshot)
	queued := 0
	for i, n := range snapshot.Fabric.Present() {
		if m.cfg.Busy() || queued >= pacedPorts && m.cfg.Paced != nil && m.cfg.Paced() {
			queued = 0
			if !m.standBack(ctx, p) {
				return
			}
		}
		queued += len(n.Ports) - 1
		p.node(i, 0)
	}
	if p.finish() != nil {
		return
	}
	m.mu.Lock()
	m.stats = Stats{Polls: m.stats.Polls + 1, Finished: time.Now(), Took: time.Since(start), Ports: p.read, Failed: p.failed}
	m.paidUntil = start.Add(max(m.paidUntil.Sub(start), 0) + dutyCycle*min(m.stats.Took, time.Duration(p.read+p.failed)*mostPerPort))
	m.mu.Unlock()
	if p.options.PerfMgrRemoveNodes {
		m.ForgetAbsent(snapshot.Fabric, forgetAfter)
	}
}

// standBack waits for the manager to finish, and reports whether the poll should go on.
func (m *Monitor) standBack(ctx context.Context, p *poll) bool {
	if p.batch.WaitUntil(time.After(pacedPatience)) != nil {
		return false
	}
	for m.cfg.Busy() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return m.cfg.Subnet() != nil
}

// Stats describes the latest poll.
func (m *Monitor) Stats() Stats {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.stats
}

// Options returns the options in force.
func (m *Monitor) Options() config.CounterOptions {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.options
}

// Configure edits the options, for the polls to come.
func (m *Monitor) Configure(edit func(*config.CounterOptions)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit(&m.options)
}

// tally returns nil for a port that was never read. The caller holds the lock.
func (m *Monitor) tally(f *fabric.Fabric, r fabric.PortRef) *tally {
	n := m.nodes[f.Nodes[r.Node].Info.NodeGUID]
	if n == nil || r.Num == 0 || int(r.Num) > len(n.ports) || n.ports[r.Num-1].readAt == 0 {
		return nil
	}
	return &n.ports[r.Num-1]
}

// Read returns a port's counters, if it was ever polled.
func (m *Monitor) Read(f *fabric.Fabric, r fabric.PortRef) (Reading, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if t := m.tally(f, r); t != nil {
		return t.reading(time.Now()), true
	}
	return Reading{}, false
}

// Suspects lists the nodes that have ever counted an error or a wait on some port.
func (m *Monitor) Suspects() (nodes []iba.GUID) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for guid, n := range m.nodes {
		if slices.ContainsFunc(n.ports, func(t tally) bool { return t.rare != nil || t.lastRead()[iba.PortXmitWait] > 0 }) {
			nodes = append(nodes, guid)
		}
	}
	return nodes
}

// Load is the share of its link that a port was sending at the last poll.
func (m *Monitor) Load(f *fabric.Fabric, r fabric.PortRef) float64 {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if t, p := m.tally(f, r), f.Port(r); t != nil && p.Peer.Valid() {
		return share(t.xmit, p.Mbps())
	}
	return 0
}

// Restart counts a port from zero again. The port itself is not touched.
func (m *Monitor) Restart(f *fabric.Fabric, r fabric.PortRef) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t := m.tally(f, r); t != nil {
		t.restart()
		m.keep(f.Nodes[r.Node].Info.NodeGUID, r.Num, t)
	}
}

// ForgetAbsent drops the counters of nodes that are not in f and were last polled at least that long ago.
func (m *Monitor) ForgetAbsent(f *fabric.Fabric, after time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for guid, n := range m.nodes {
		if f.Nodes[f.ByNodeGUID(guid)].Absent && time.Since(n.lastSeen) >= after {
			m.forget(guid)
		}
	}
}
